"""Mends the name of a module that is retired or plainly misspelt, where the site shows that the new one loads."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field

from guidecheck.errors import SiteError
from guidecheck.lint.fix.corrections import with_module
from guidecheck.lint.fix.source import Source
from guidecheck.plan.probes.model import NameProbe
from guidecheck.plan.probes.planner import ModuleProbe, page_calls, plan_probes
from guidecheck.results import Result, Status
from guidecheck.runner.access import Access
from guidecheck.runner.probes.run import ProbeRun
from guidecheck.syntax.spellings import undoubled

# One retired module may hide the next, as a compiler does its libraries.
_MOST_ROUNDS = 10


@dataclass(frozen=True)
class _Retired:
    line: int
    name: str
    #: What might take its place, nearest first.
    alternatives: tuple[str, ...]
    #: The spellings that it may mean, if there are several.
    rivals: tuple[str, ...] = ()

    @property
    def fault(self) -> str:
        others = {each.lower() for each in self.alternatives}
        if self.rivals:
            return f"{self.name} does not exist"
        if self.name.lower() in others:
            return f"{self.name} has the wrong case"
        return f"{self.name} {'has a doubled prefix' if others & undoubled(self.name) else 'is gone'}"


@dataclass
class _Trial:
    """Holds a page with one block's retired modules replaced, and what its probes then say."""

    source: Source
    results: dict[str, Result]
    changes: dict[_Retired, str] = field(default_factory=dict)
    withheld: dict[_Retired, str] = field(default_factory=dict)

    def unwell(self, names: list[str]) -> list[Result]:
        return [self.results[name] for name in names if self.results[name].status is not Status.PASSED]


def upgraded(access: Access, source: Source, tell: Callable[[int, str], None]) -> Source:
    """Return the page with its modules mended. `tell` is given each change, made or withheld. Raises SiteError."""
    now = _Trial(source, _probed(access, source))
    chosen: dict[str, str] = {}
    for name in list(now.results):
        needed = [name, *(other for other, result in now.results.items() if result.status is Status.PASSED)]
        trial = _best(access, now, name, needed)
        for old, why in trial.withheld.items():
            tell(old.line, f"{old.fault}, but {why}")
        if unwell := trial.unwell(needed):
            verb = "fails" if unwell[0].status is Status.FAILED else "cannot be checked"
            why = f"line {unwell[0].line} {verb}: " + unwell[0].message.partition("\n")[0]
            for old, new in trial.changes.items():
                tell(old.line, f"{old.fault}, and is left as it is. With {new}, {why}")
        else:
            now = trial
            for old, new in trial.changes.items():
                chosen[old.name] = new
                tell(old.line, f"{old.fault}. {new} loads in its place.")
    return _in_text(access, now.source, chosen, tell)


def _in_text(access: Access, source: Source, chosen: Mapping[str, str], tell: Callable[[int, str], None]) -> Source:
    """Return the page with the module commands in its running text mended. `chosen` holds the blocks' new names."""
    page = source.page
    probes = plan_probes(page, access.site)
    # A sentence that only names a module says something of that version, so it is left to its author.
    named = [each for each in probes if isinstance(each, NameProbe) and each.kind == "module"]
    with closing(ProbeRun(access, page, str(source.path), probes)) as run:
        for probe in named:
            code = probe.block.text.strip()
            for old in _retired(run.result(probe.name)) if " " in code and not probe.block.source else ():
                line, words = source.lines[old.line - 1], code.split(" ")
                if old.alternatives and not old.rivals and old.name in words and line.count(f"`{code}`") == 1:
                    new = chosen.get(old.name, old.alternatives[0])
                    mended = " ".join(new if word == old.name else word for word in words)
                    source = source.spliced(old.line, line.index(f"`{code}`") + 1, code, mended)
                    tell(old.line, f"{old.fault}. {new} exists in its place.")
    return source


def _best(access: Access, start: _Trial, name: str, needed: list[str]) -> _Trial:
    """Return the trial with the nearest versions, unless another version of one module lets more of the page load."""
    best = nearest = _tried(access, start, name, {})
    everything = list(start.results)
    choices = [{old.name: other} for old in nearest.changes for other in old.alternatives[1:]]
    for choice in choices:
        # What is itself retired has its own turn.
        left = [each for each in best.unwell(everything) if each.status is Status.FAILED and not any(_retired(each))]
        if not left and not best.unwell(needed):
            break
        trial = _tried(access, start, name, choice)
        is_better = best.unwell(needed) or len(trial.unwell(everything)) < len(best.unwell(everything))
        if is_better and not trial.unwell(needed):
            best = trial
    return best


def _tried(access: Access, start: _Trial, name: str, chosen: Mapping[str, str]) -> _Trial:
    trial = _Trial(start.source, start.results)
    for _ in range(_MOST_ROUNDS):
        before = trial.source
        for old in _retired(trial.results[name]):
            if old.rivals:
                trial.withheld[old] = f"it may mean {' or '.join(old.rivals)}. Choose one yourself."
                continue
            if not old.alternatives:
                trial.withheld[old] = "no other version is clearly the same variant. Choose one yourself."
                continue
            new = chosen.get(old.name, old.alternatives[0])
            if changed := with_module(trial.source, old.line, old.name, new):
                trial.source = _with_unloads(access, changed, old, new)
                trial.changes[old] = new
            elif not with_module(before, old.line, old.name, new):  # Or else it was changed along with its load.
                trial.withheld[old] = "is not written on this line. Change it where it comes from."
        if trial.source is before:
            break
        trial.results = _probed(access, trial.source)
    return trial


def _with_unloads(access: Access, source: Source, old: _Retired, new: str) -> Source:
    """Return the page with the new name in each later swap or unload too."""
    for each in page_calls(source.page, access.site):
        if old.name in each.call.unloads and each.line >= old.line:
            source = with_module(source, each.line_of(old.name), old.name, new, only_unloads=True) or source
    return source


def _probed(access: Access, source: Source) -> dict[str, Result]:
    """Return the results of the page's module probes. Only what has changed since the last time costs a question."""
    page = source.page
    probes = plan_probes(page, access.site, with_lookups=False)
    with closing(ProbeRun(access, page, str(source.path), probes)) as run:
        results = {each.name: run.result(each.name) for each in probes if isinstance(each, ModuleProbe)}
    for result in results.values():
        if result.status is Status.ERROR:
            raise SiteError(result.message)
    return results


def _retired(result: Result) -> Iterator[_Retired]:
    """Yield the modules that can be replaced. One with only a like name may be other software, so it is left."""
    if result.status is Status.FAILED:
        for fault in (result.details, *result.details.get("others", ())):
            old, new = fault.get("module"), fault.get("replacement")
            if old and new and _is_same_software(old, new):
                yield _Retired(fault["line"], old, tuple(fault.get("alternatives", ())), tuple(fault.get("rivals", ())))


def _is_same_software(old: str, new: str) -> bool:
    is_other_version = old != _package(old) and _package(new).lower() in undoubled(_package(old))
    return is_other_version or new.lower() in undoubled(old.rstrip("/").removesuffix("/default"))


def _package(name: str) -> str:
    return re.split(r"[/@][vVrR]?\d", name)[0]
