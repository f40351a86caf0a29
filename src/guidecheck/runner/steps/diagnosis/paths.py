"""Explains a path that a command could not use, once the site has confirmed what is wrong with it."""

import posixpath
import shlex
from difflib import get_close_matches

from guidecheck.plan.probes.judgement import MOVED
from guidecheck.plan.probes.paths import may_be_an_example
from guidecheck.results.diagnosis.explanation import Explanation, Group
from guidecheck.runner.session import SiteSession
from guidecheck.runner.workspace.guard import is_within
from guidecheck.secrecy import masked
from guidecheck.shell import quote

_MOST_ENTRIES = 2000
# Prints the first part of the path that is not there, and then the names beside it. A dangling link is there.
_FIRST_MISSING = """
while [[ ! -e $place && ! -L $place ]]; do missing=$place; place=$(dirname -- "$place"); done
[[ -n $missing && -d $place && -x $place ]] && printf '%s\\n' "$missing" && ls -A -- "$place" | head -n
""".strip()


def missing(path: str, folder: str | None, session: SiteSession) -> Explanation | None:
    """Return why a path was not found, or None if it is there. `folder` is None if it is not known where it starts."""
    if (folder is None and not path.startswith("/")) or masked(path) != path:
        return not_found(path)
    code = f"cd {quote(folder or '/')} && place={quote(path.rstrip('/'))} missing= && {_FIRST_MISSING} {_MOST_ENTRIES}"
    place, *beside = session.connection.run(f"( {code} )", patient=False).stdout.splitlines() or [""]
    if not place:
        return None
    parent, name = posixpath.split(place)
    is_own = is_within(posixpath.normpath(posixpath.join(folder or "/", parent)), session.workspace.folders)
    # The names in a folder of users or projects are not ours to publish.
    alike = get_close_matches(name, beside, n=1, cutoff=0.8) if is_own or not may_be_an_example(place) else []
    if alike:
        cure = f"Did you mean `{posixpath.join(parent, alike[0])}`?"
    elif is_own:
        cure = "Create or copy it first, or correct its name."
    else:
        cure = MOVED
    what = f"`{path}`" if place == path.rstrip("/") else f"The folder `{place}`"
    return Explanation(f"{what} does not exist.", cure, groups=[Group(f"{place} does not exist")] * (not is_own))


def not_found(path: str) -> Explanation:
    """Return what can be said of a path that a command did not find, if the site cannot be asked about it."""
    return Explanation(f"`{path}` was not found.", "Correct the path, or create it first.")


def denied(path: str, folder: str | None, session: SiteSession, was_run: bool) -> Explanation | None:
    """Return why the account was kept from a path. `was_run` says that the command tried to run it."""
    if not was_run:
        cure = "Use a folder of your own, or ask its owner for access."
        return Explanation(f"The account has no permission for `{path}`.", cure)
    if folder is None and not path.startswith("/"):
        return None
    test = f"cd {quote(folder or '/')} && [[ -f {quote(path)} && -O {quote(path)} && ! -x {quote(path)} ]]"
    if session.connection.run(f"( {test} )", patient=False).status:
        return Explanation(f"The account may not run `{path}`.")
    return Explanation(f"`{path}` is not executable.", f"Run `chmod +x {shlex.quote(path)}` first.")
