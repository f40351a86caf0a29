"""Gives an editor or a pager a real terminal on the login node, since a page's shell has none."""

import shlex
import subprocess
from collections.abc import Callable

from guidecheck.errors import SiteError
from guidecheck.plan.by_hand import EDITORS
from guidecheck.runner.visit import Visit
from guidecheck.shell import quote
from guidecheck.syntax.statements import calls

_PAGERS = {"less", "more", "view", "man"}
_NOT_PASSED_ON = "GUIDECHECK_MARKS GUIDECHECK_STEP GUIDECHECK_SHELL TERM PAGER MANPAGER"


def needs_screen(text: str, is_terminal: bool) -> bool:
    """Return whether the text is one call of an editor, or of a pager. Without a terminal, a pager only prints."""
    found = calls(text)
    if not found or (found[0].start, found[0].end) != (0, len(text.rstrip().encode())):
        return False
    return found[0].name in EDITORS or (is_terminal and found[0].name in _PAGERS)


def run_on_screen(text: str, visit: Visit, idle: Callable[[], None]) -> None:
    """Run the command with the shell's folder and variables. `idle` is called often meanwhile."""
    path = f"{visit.workspace.state}/screen.sh"
    # In a file, since any user of the login node can read a command line.
    settings = f'unset {_NOT_PASSED_ON}; declare -p | grep -av "^declare -[^ ]* __gc_"; printf "cd %q\\n" "$PWD"'
    done = visit.shell.capture(f"{{ {settings}; }} >|{quote(path)}")
    if done.status:
        raise SiteError(f"Cannot write in the workspace: {done.stderr.strip()}")
    visit.line.relay.check(f"printf %s {quote(text)} >|{quote(path)}.run", "write in the workspace")
    argv = ["bash", "--norc", "-c", '. "$0" 2>/dev/null; . "$0.run"', path]
    route = visit.access.route
    if route.host:
        argv = [*route.ssh("-q", "-o", "RequestTTY=force", "-o", "ControlMaster=no"), shlex.join(argv)]
    with subprocess.Popen(argv) as process:
        try:
            while process.poll() is None:
                idle()
        finally:
            process.terminate()
