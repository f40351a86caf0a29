"""Instruments a bash job script to log what fails in it, and finds the failures that only its output shows."""

import re
import signal
from itertools import pairwise

from guidecheck.schedulers import PATTERNS, Role, any_of, commands_for
from guidecheck.shell import quote
from guidecheck.syntax.instrument import instrument
from guidecheck.syntax.statements import calls, parse, split

# After an error in an expansion, as in `$(( $UNSET / 2 ))`, bash drops the statement, and no trap hears of it.
# A sourced file, or `set +E`, may leave our trap deaf to what follows.
_ESCAPES_THE_TRAP = re.compile(r"\$(\(\(|[{\[])|(^|[\s;])(source\s|\.\s|set\s+\+)")
_BRACES = re.compile(r"""\$\{(?!_\b|PIPESTATUS)[^{}()`'"\n]*\}""")
_LOOKS_BACK = re.compile(r"\$\{?_\b|PIPESTATUS")
_LAUNCHERS = commands_for(Role.LAUNCH, supported=True)
_STEP = any_of([*_LAUNCHERS, "wait"])
_TESTS_A_STEP = re.compile(rf"\b(if|while|until|!)[ \t]+{_STEP}\b|\b{_STEP}[ \t](.|\\\n)*\|\|")
_CRASHES = {
    "Aborted": signal.SIGABRT,
    "Bus error": signal.SIGBUS,
    "Floating point exception": signal.SIGFPE,
    "Illegal instruction": signal.SIGILL,
    "Segmentation fault": signal.SIGSEGV,
}
_STEP_FAILED = re.compile(rf"(?m)^{PATTERNS.step_failed}(?:Exited with exit code (\d+)$|({'|'.join(_CRASHES)}))")


def watched(script: str, first: int, state: str, folder: str) -> str:
    """Return the script instrumented, with its line numbers kept. `first` is the line of its first command, from 0."""
    code = instrument(script)
    lines = code.text.split("\n")
    # tree-sitter gives up on a bad substitution, which is one of those errors.
    plain = _BRACES.sub("${x}", script) if parse(script).has_error else script
    for one, following in pairwise(split(plain)):
        may_escape = _ESCAPES_THE_TRAP.search(one.text) or any(name in one.text for name in code.functions)
        if may_escape and not _LOOKS_BACK.search(following.text):
            line = "''" if instrument(one.text).may_end_false else one.line + 1
            lines[following.line] = f'{{ __gc_after "$?" {line} && :; }} 2>/dev/null; {lines[following.line]}'
    lines[first] = f". {' '.join(map(quote, [f'{state}/job.sh', folder, *code.functions]))}; {lines[first]}"
    return "\n".join(lines)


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
