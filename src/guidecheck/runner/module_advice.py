"""Says what to do about a module that did not load."""

import re

from guidecheck.cluster.modules import Capture, ask_catalogue
from guidecheck.runner.failure import FailedLoad
from guidecheck.syntax.catalogue import advise
from guidecheck.syntax.modules import is_literal, module_calls
from guidecheck.syntax.statements import calls

# modules.sh says this. It has the names as the shell expanded them, and what a job had loaded by then.
_NOT_LOADED = re.compile(r"^guidecheck: not loaded: (.+) \(loaded: (.*)\)$", re.MULTILINE)


def module_advice(load: FailedLoad, capture: Capture) -> str:
    """Return lines to follow the message of a failed load. The site is asked only if there was one."""
    wanted, loaded = load
    if not wanted:
        return ""
    catalogue, lines = ask_catalogue(capture), []
    for place, name in enumerate(wanted):
        # Lmod loads none of a command's modules if one fails, so those before it only look missing.
        if advice := advise(name, catalogue, [*loaded, *wanted[:place]]):
            lines.append(f"\n{advice.text}")
    return "".join(dict.fromkeys(lines))


def failed_load(command: str, output: str) -> FailedLoad:
    """Return what a failed command did not load, given what it printed."""
    if not re.search(r"(?<![\w./-])(module|ml)\s", command):
        return FailedLoad()
    named = [name for call in module_calls(command) for name in call.loads]
    reports = [FailedLoad(wanted.split(), loaded.split()) for wanted, loaded in _NOT_LOADED.findall(output)]
    if own := [report for report in reports if set(report[0]) & set(named)]:
        return own[-1]
    # The line may be a piece of a longer statement, or hold variables.
    if reports and (not named or command.endswith("\\") or not all(map(is_literal, named))):
        return reports[-1]
    # The page sent the report elsewhere. With another command on the line, that one may have failed.
    is_alone = len(calls(command)) == len(module_calls(command))
    return FailedLoad([name for name in named if is_alone and is_literal(name)])
