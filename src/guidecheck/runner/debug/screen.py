"""Gives an editor or a pager a real terminal on the login node, since a page's shell has none."""

import shlex
import subprocess
from collections.abc import Callable

from guidecheck.errors import SiteError
from guidecheck.plan.by_hand import EDITORS
from guidecheck.runner.session import SiteSession
from guidecheck.shell import quote
from guidecheck.syntax.statements import calls

_PAGERS = {"less", "more", "view", "man"}
# Prints the commands that bring another bash to this one's variables and folder.
_SETTINGS = r"""
unset IFS TERM LINES COLUMNS PAGER MANPAGER GUIDECHECK_MARKS GUIDECHECK_STEP GUIDECHECK_SHELL
for __gc_name in $(compgen -v); do [[ $__gc_name == BASH* || $__gc_name == __gc_* ]] || declare -p "$__gc_name"; done
printf 'cd %q\n' "$PWD"
"""


def needs_screen(text: str, is_terminal: bool) -> bool:
    """Return whether the text is one call of an editor, or of a pager. Without a terminal, a pager only prints."""
    found = calls(text)
    if not found or (found[0].start, found[0].end) != (0, len(text.rstrip().encode())):
        return False
    return found[0].name in EDITORS or (is_terminal and found[0].name in _PAGERS)


def run_on_screen(text: str, session: SiteSession, idle: Callable[[], None]) -> None:
    """Run the command with the shell's folder and variables. `idle` is called often meanwhile."""
    path = f"{session.workspace.state}/screen.sh"
    # In a file, since any user of the login node can read a command line.
    done = session.shell.capture(f"{{ {_SETTINGS} }} >|{quote(path)}")
    if done.status:
        raise SiteError(f"Cannot write in the workspace: {done.stderr.strip()}")
    session.connection.relay.check(f"printf %s {quote(text)} >|{quote(path)}.run", "write in the workspace")
    argv = ["bash", "--norc", "-c", '. "$1" 2>/dev/null; eval "$(<"$1.run")"', "bash", path]
    route = session.access.route
    if route.host:
        argv = [*route.ssh("-q", "-o", "RequestTTY=force", "-o", "ControlMaster=no"), shlex.join(argv)]
    with subprocess.Popen(argv) as process:
        try:
            while process.poll() is None:
                idle()
        finally:
            process.terminate()
