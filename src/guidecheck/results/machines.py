"""Note which machine a live run checked, so that its verdicts lapse when `connect` is pointed at another.

One cluster has many addresses: an alias, a second login node, local:// under scrontab. So two runs' addresses are never
compared. A record notes what each file said at the time, and counts until one of those same files says otherwise.
What an ssh alias stands for is known only to a run, so there the newest run from the same folder has the last word.
"""

import hashlib
from collections.abc import Iterable, Mapping

from guidecheck.errors import InputError
from guidecheck.sites import Project, Site
from guidecheck.sites.connection import parse_connection
from guidecheck.syntax.document import Document

_USED, _SITE_FILE, _ALIAS = "used", "site file", "alias "


def machines(project: Project, site: Site, hosts: str | None, host_name: str = "") -> dict[str, str]:
    """Return the machine digests to store in a record.

    `site` is as the run used it, `hosts` is --hosts, and `host_name` is what ssh's config made of the host.
    """
    if site.is_rehearsal:
        return {}
    used = _machine(site.connect)
    shared, own = _in_files(project, site.name) or (used, used)
    if not hosts:  # The files may have been edited since the run began.
        shared, own = used if shared == own else shared, used
    behind = {f"{_ALIAS}{used} {project.root.stat().st_ino}": _digest(host_name.lower())} if host_name else {}
    return {_USED: used, _SITE_FILE: shared, _own_file(project): own, **behind}


def behind_aliases(noted: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Return the machine that each ssh alias last stood for, given what a site's runs noted, the newest first."""
    return {key: machine for each in reversed(list(noted)) for key, machine in each.items() if key.startswith(_ALIAS)}


def named_today(project: Project, name: str) -> dict[str, str]:
    """Return the machine that each file now names for the site. A rehearsal names none, so it voids no record."""
    shared, own = _in_files(project, name) or ("", "")
    named = {_SITE_FILE: shared, _own_file(project): own if own != shared else ""}
    return {file: machine for file, machine in named.items() if machine}


def has_moved(noted: Mapping[str, str], today: Mapping[str, str]) -> bool:
    """Return whether a file now names a machine other than the one it named then and the one that the run used."""
    return any(file in noted and machine not in (noted[file], noted.get(_USED)) for file, machine in today.items())


def _in_files(project: Project, name: str) -> tuple[str, str] | None:
    """Return the machine in the site file, and that with checks/local.yml applied; None if they cannot be read."""
    try:
        own = project.site(name).connect
        return _machine(Document.read(project.site_file(name)).values["connect"]), _machine(own)
    except InputError:
        return None


def _own_file(project: Project) -> str:
    """Return a key for this copy's local.yml. The inode tells copies apart, where a path would name a user."""
    return f"local.yml {project.root.stat().st_ino}"


def _machine(url: str) -> str:
    """Return a digest of the host and port. Records are published, so they hold neither the host nor the user."""
    to = parse_connection(url)
    address = f"{to.kind} {(to.host or '').lower()} {to.port or 22}"
    return "" if to.kind == "rehearsal" else _digest(address)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
