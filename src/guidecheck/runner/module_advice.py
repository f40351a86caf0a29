"""Says what to do about a module that did not load."""

import re
from dataclasses import replace

from guidecheck.cluster.modules import Capture, ask_catalogue
from guidecheck.regex import lazy_regex
from guidecheck.results.diagnosis.explanation import Explanation, Group, in_code
from guidecheck.runner.failure import FailedLoad
from guidecheck.syntax.catalogue import Advice, Catalogue, advise
from guidecheck.syntax.modules import is_literal, module_calls
from guidecheck.syntax.statements import calls

# modules.sh says this. It has the names as the shell expanded them, and what a job had loaded by then.
_NOT_LOADED = lazy_regex(r"^guidecheck: not loaded: (.+) \(loaded: (.*)\)$", re.MULTILINE)
UNKNOWN_MODULE = lazy_regex(r"module\(s\) are unknown|Unable to locate a modulefile")
_FOUND_BUT_REFUSED = lazy_regex(r"While processing the following module|(?m:^Loading \S+\n +ERROR)|conflict|prereq")
_MOST_VERSIONS = 6


def module_advice(load: FailedLoad, capture: Capture) -> str:
    """Return lines to follow the message of a failed load. The site is asked only if there was one."""
    found = explain_load(load, "", capture) if load.wanted else None
    return f"\n{found.advice}" if found and found.advice else ""


def explain_load(load: FailedLoad, printed: str, capture: Capture) -> Explanation | None:
    """Return why a command did not load its modules, from the site's catalogue."""
    catalogue, (wanted, loaded) = ask_catalogue(capture), load
    # Lmod loads none of a command's modules if one fails, so those before it only look missing.
    advised = {name: advise(name, catalogue, [*loaded, *wanted[:place]]) for place, name in enumerate(wanted)}
    # The catalogue lacks a hidden module, and those in a folder that the job has added.
    is_found = _FOUND_BUT_REFUSED.search(printed) and not UNKNOWN_MODULE.search(printed)
    faults = {name: advice for name, advice in advised.items() if advice and (catalogue.named(name) or not is_found)}
    if not faults:
        return explain_module(wanted[0], None, catalogue) if len(wanted) == 1 else None
    found = [explain_module(name, advice, catalogue) for name, advice in faults.items()]
    lines = "\n".join(dict.fromkeys(advice.text for advice in faults.values()))
    return replace(found[0], groups=[group for each in found for group in each.groups], advice=lines)


def explain_module(name: str, advice: Advice | None, catalogue: Catalogue) -> Explanation:
    """Return why one module does not load, in the same words for a probe and for a step."""
    if not advice:
        return Explanation(f"The module `{name}` does not load.", groups=[Group(f"{name} does not load")])
    first = " ".join(advice.prerequisites)
    if catalogue.named(name):
        group = Group(f"{name} is not visible", f"load {first} first")
        return Explanation(f"The module `{name}` is not visible yet.", f"Run `module load {first}` first.", "", [group])
    cause, meant, package = f"There is no module `{name}`.", advice.replacement, package_of(name)
    if not meant:
        cure = "Look for what has replaced it with `module avail`, or ask the site's staff."
        return Explanation(cause, cure, groups=[Group(f"{name} does not exist")])
    after = f", after `module load {first}`" if first else ""
    if package_of(meant) != package or package == name or meant.lower() == name.lower():
        cure = f"Did you mean {in_code(advice.rivals or [meant])}{after}?"
        return Explanation(cause, cure, groups=[Group(f"{name} does not exist", f"{meant} does")])
    versions = catalogue.named(package)
    *older, newest = [each.removeprefix(f"{package}/") for each in versions][-_MOST_VERSIONS:]
    group = Group(f"{name} is gone", f"{', '.join(older)} and {newest} exist" if older else f"{newest} exists")
    others = [each for each in reversed(versions) if each != meant]
    rest = f"; {in_code(others, 'and')} also {'exist' if others[1:] else 'exists'}" if others else ""
    return Explanation(cause, f"Load `{meant}` instead{after}{rest}.", groups=[group])


def package_of(name: str) -> str:
    """Return a module's name without its version."""
    return re.split(r"/[vVrR]?\d", name)[0]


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
