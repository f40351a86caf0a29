"""Finds a failed job step in a job's log, where no check has seen it: the script has none, or the step never ended."""

import signal
from typing import NamedTuple

from guidecheck.regex import lazy_regex
from guidecheck.schedulers import PATTERNS, Role, any_of, commands_for
from guidecheck.syntax.statements import calls

_LAUNCHERS = commands_for(Role.LAUNCH, supported=True)
_STEP = any_of([*_LAUNCHERS, "wait"])
_TESTS_A_STEP = lazy_regex(rf"\b(if|while|until|!)[ \t]+{_STEP}\b|\b{_STEP}[ \t](.|\\\n)*\|\|")
_CRASHES = {
    "Aborted": signal.SIGABRT,
    "Bus error": signal.SIGBUS,
    "Floating point exception": signal.SIGFPE,
    "Illegal instruction": signal.SIGILL,
    "Segmentation fault": signal.SIGSEGV,
}
_STEP_FAILED = lazy_regex(rf"(?m)^{PATTERNS.step_failed}(?:Exited with exit code (\d+)$|({'|'.join(_CRASHES)}))")
#: After such words, a task may have ended because it was told to.
_IS_STOPPED = lazy_regex(r"(?i)cancel|interrupt|terminat|step aborted|time limit")


class DeadTask(NamedTuple):
    said: str
    status: int
    #: The line of the script that started it, if only one can have.
    line: int | None


def dead_task(script: str, log: str) -> DeadTask | None:
    """Return the first task that failed before its job was stopped, or None. The script must not allow for that."""
    said = _STEP_FAILED.search(_IS_STOPPED.split(log, maxsplit=1)[0])
    if not said or _TESTS_A_STEP.search(script):
        return None
    lines = [each.line + 1 for each in calls(script.encode(errors="replace").decode()) if each.name in _LAUNCHERS]
    return DeadTask(said[0], int(said[1] or 128 + _CRASHES[said[2]]), lines[0] if len(lines) == 1 else None)


def failed_in_background(script: str, log: str) -> tuple[int, int] | None:
    """Return the status and likely line of a failed `srun ... &`, or None. A bare `wait` hides it, but srun logs it."""
    if not (said := _STEP_FAILED.search(log)) or _TESTS_A_STEP.search(script):
        return None
    for each in calls(script.encode(errors="replace").decode()):
        parent = each.node.parent
        whole = parent if parent and parent.type == "redirected_statement" else each.node
        if each.name in _LAUNCHERS and whole.next_sibling and whole.next_sibling.type == "&":
            return int(said[1] or 128 + _CRASHES[said[2]]), each.line + 1
    return None
