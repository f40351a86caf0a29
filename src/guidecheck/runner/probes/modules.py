"""Loads a block's modules, and tells a fault of the block from one of what came before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from guidecheck.plan.probes.model import Gap, ModuleProbe, PageCall, Reach
from guidecheck.results import Status
from guidecheck.runner.failure import last_lines
from guidecheck.runner.module_advice import explain_module, package_of
from guidecheck.runner.probes.prober import Prober, State, Words
from guidecheck.runner.probes.verdict import Verdict, worst
from guidecheck.syntax.catalogue import Advice, advise
from guidecheck.syntax.modules import read_call


@dataclass(frozen=True)
class _FailedModule:
    call: PageCall
    module: str
    output: str
    state: State
    loaded: tuple[str, ...]

    @property
    def line(self) -> int:
        return self.call.line_of(self.module)


@dataclass
class _Shell:
    """Loads modules in a throw-away shell. A command that fails leaves it as it was."""

    prober: Prober
    #: Load what the catalogue advises in the place of a module that fails.
    mends: bool = False
    state: State = ()
    loaded: tuple[str, ...] = ()
    failures: list[_FailedModule] = field(default_factory=list)
    output: str = ""

    def follow(self, calls: Sequence[PageCall]) -> "_Shell":
        for each in calls:
            names = each.call.loads
            if self._run(each.words) or not names:
                if each.call.is_optional and not any(
                    package_of(name) in map(package_of, self.loaded) for name in names
                ):
                    self.failures.append(_FailedModule(each, names[0], self.output, self.state, self.loaded))
            elif each.call.is_swap:
                # A page may explain `swap` without having loaded anything.
                if any(not self._run(("module", "load", name)) for name in each.call.unloads):
                    self._fail(each, each.call.unloads[0])
                elif not self._run(each.words):
                    self._fail(each, names[0])
            else:
                self._narrow(each)
        return self

    def _narrow(self, each: PageCall) -> None:
        """Find which of a failed command's modules are at fault, by loading them one by one."""
        names, output, is_found = each.call.loads, self.output, False
        for name in names:
            if len(names) == 1 or not self._run(("module", "load", name)):
                self._fail(each, name)
                is_found = True
        if not is_found:
            self.failures.append(_FailedModule(each, names[-1], output, self.state, self.loaded))

    def _run(self, words: Words) -> bool:
        loading = self.prober.load(self.state, words)
        self.output = loading.output
        if loading.worked:
            self.state, self.loaded = (*self.state, words), tuple(loading.loaded)
        return loading.worked

    def _fail(self, each: PageCall, name: str) -> None:
        failure = _FailedModule(each, name, self.output, self.state, self.loaded)
        advice = _advice(self.prober, failure) if self.mends else None
        mended = (*advice.prerequisites, advice.replacement or name) if advice else ()
        if not mended or not all(self._run(("module", "load", module)) for module in mended):
            self.failures.append(failure)


def probe_modules(prober: Prober, probe: ModuleProbe) -> Verdict:
    """Return whether the block's modules load. One whose version is left open must exist in some version."""
    if not prober.has("module"):
        return Verdict(Status.UNCHECKED, "The site's login shell has no `module` command.")
    if any(each.call.loads for each in probe.calls):
        loaded = _loaded(prober, probe)
    else:
        loaded = Verdict(Status.UNCHECKED, "It names no module's version literally, so nothing was loaded.")
    calls = (*probe.history, *probe.calls)
    found = (
        missing_module(prober, name, line, calls, [gap for gap in probe.gaps if gap.line <= line])
        for name, line in probe.packages
    )
    # The failed loads come first, since their details say what `fix` can replace.
    return worst([loaded, *(each for each in found if each and each.status is Status.FAILED)])


def missing_module(
    prober: Prober, name: str, line: int, calls: Sequence[PageCall], gaps: Sequence[Gap]
) -> Verdict | None:
    """Return None if the site has the module, visible or not. `calls` and `gaps` are the page's, and may bring it."""
    if not prober.has("module"):
        return Verdict(Status.UNCHECKED, "The site's login shell has no `module` command.")
    words = ("module", "load", name)
    if prober.catalogue(()).named(name) or prober.load((), words).worked:
        return None
    # A hidden module is in no list, and without Lmod's spider, nor is one that another makes visible.
    states = [*dict.fromkeys(_Shell(prober).follow(calls[:end]).state for end in range(len(calls) + 1))]
    catalogue = prober.catalogue(states[-1])
    if catalogue.named(name) or any(prober.load(state, words).worked for state in states):
        return None
    if not (advice := advise(name, catalogue)):
        return Verdict(Status.UNCHECKED, f"{name} did not load, but may need another module first.", line)
    for gap in gaps:
        if gap.reach >= (Reach.ANYTHING if advice.replacement else Reach.PACKAGE):
            message = f"{name} is not found, but may depend on line {gap.line}, which a probe cannot run."
            return Verdict(Status.UNCHECKED, message, line)
    explanation = explain_module(name, advice, catalogue)
    cause, cure = explanation.groups[0]
    details: dict[str, object] = {"cause": cause, "module": name, "line": line} | ({"cure": cure} if cure else {})
    if advice.alternatives and package_of(name) != name:
        details |= {"replacement": advice.replacement, "alternatives": list(advice.alternatives)}
        details |= {"rivals": list(advice.rivals)} if advice.rivals else {}
    return Verdict(Status.FAILED, advice.text, line, f"module load {name}", details=details, explanation=explanation)


def states_after(prober: Prober, calls: Sequence[PageCall]) -> list[State | None]:
    """Return the shell's state after each call. From a load that fails until the next purge, that is None."""
    shell = _Shell(prober)
    states: list[State | None] = []
    for each in calls:
        if each.call.clears:
            shell.failures.clear()
        before = shell.state
        shell.follow([each])
        # Only a call that worked as it stands is the last of its state.
        is_whole = not each.call.loads or shell.state == (*before, each.words)
        states.append(shell.state if is_whole and not shell.failures else None)
    return states


def _loaded(prober: Prober, probe: ModuleProbe) -> Verdict:
    shell = _Shell(prober).follow(probe.history)
    earlier = len(shell.failures)
    shell.follow(probe.calls)
    own = [failure for failure in shell.failures[earlier:] if not failure.call.may_fail]
    if not own:
        return _passed(probe, shell.failures[earlier:])
    tries = [(how, _Shell(prober).follow(before), calls) for how, before, calls in _other_readings(probe)]
    for how, other, calls in tries:
        other.failures.clear()
        failing = {(each.line, each.module) for each in other.follow(calls).failures}
        own = [each for each in own if each.call not in calls or (each.line, each.module) in failing]
        if not own:
            return Verdict(Status.PASSED, adaptations=(how,))
    excuses = [_excuse(prober, probe, failure, shell.failures) for failure in own]
    faults = [failure for failure, excuse in zip(own, excuses, strict=True) if not excuse]
    return _failed(prober, faults) if faults else next(filter(None, excuses))


def _passed(probe: ModuleProbe, allowed: Sequence[_FailedModule]) -> Verdict:
    notes = tuple(f"{each.module} did not load, which the page allows for" for each in allowed)
    if len(allowed) >= sum(len(each.call.loads) for each in probe.calls):
        return Verdict(Status.UNCHECKED, f"{'; '.join(notes)}.")
    return Verdict(Status.PASSED, adaptations=notes)


def _other_readings(probe: ModuleProbe) -> Iterator[tuple[str, Sequence[PageCall], Sequence[PageCall]]]:
    """Yield other ways in which a reader may come to the block: a note, what goes before, and what is run."""
    typed = [each for each in probe.history if not each.in_script]
    paths = [each for each in probe.history if "use" in each.words]
    if probe.history:
        yield "it is loaded in a fresh shell, since the page's earlier loads are in its way", paths, probe.calls
    if len(typed) < len(probe.history):
        yield "the loads of the page's earlier job scripts are left out", typed, probe.calls
    packages = [{package_of(name) for name in each.call.loads} for each in probe.calls]
    for place, own in enumerate(packages):
        if any(own & other for other in packages[:place]):
            calls = [each for each, other in zip(probe.calls[:place], packages, strict=False) if not own & other]
            yield "versions of one package are taken as alternatives", paths, [*calls, probe.calls[place]]


def _excuse(
    prober: Prober, probe: ModuleProbe, failure: _FailedModule, failures: Sequence[_FailedModule]
) -> Verdict | None:
    """Return a verdict if the failure may be no fault of its own line, or else None."""
    advice, catalogue = _advice(prober, failure), prober.catalogue(failure.state)
    may_exist = not advice or bool(catalogue.named(failure.module))
    before = [each for each in failures[: failures.index(failure)] if _may_need(probe, failure, each)]
    if before and may_exist:
        place = probe.calls.index(failure.call)
        names = failure.call.call.loads
        ahead = names[: names.index(failure.module)] if failure.module in names else ()
        start = replace(failure.call, words=("module", "load", *ahead), call=read_call(("module", "load", *ahead)))
        mended = _Shell(prober, mends=True).follow([*probe.history, *probe.calls[:place], *([start] if ahead else [])])
        is_unknown = any(not each.call.may_fail and _may_need(probe, failure, each) for each in mended.failures)
        if is_unknown or prober.load(mended.state, ("module", "load", failure.module)).worked:
            message = f"{failure.module} may need {before[-1].module}, which did not load on line {before[-1].line}."
            is_reported = any(not each.call.may_fail for each in before)
            return Verdict(Status.BLOCKED if is_reported else Status.UNCHECKED, message, failure.line)
    needed = Reach.PREREQUISITE if may_exist else Reach.ANYTHING if advice and advice.replacement else Reach.PACKAGE
    for gap in reversed(probe.gaps):
        if gap.reach >= needed and gap.line <= failure.line:
            message = f"{failure.module} did not load, but may depend on line {gap.line}, which a probe cannot run."
            return Verdict(Status.UNCHECKED, message, failure.line, output=failure.output)
    return None


def _may_need(probe: ModuleProbe, failure: _FailedModule, earlier: _FailedModule) -> bool:
    """Return whether a load may need an earlier one. It needs no other version of itself, nor another script's load."""
    is_apart = failure.call.in_script and earlier.call.in_script and earlier.call not in probe.calls
    return not is_apart and package_of(earlier.module) != package_of(failure.module)


def _failed(prober: Prober, faults: Sequence[_FailedModule]) -> Verdict:
    messages: list[str] = []
    details, explanations = [], []
    for fault in faults:
        advice = _advice(prober, fault)
        where = f"Line {fault.line}: " if messages else ""
        messages.append(where + (advice.text if advice else f"{fault.module} did not load.{last_lines(fault.output)}"))
        explanations.append(explain_module(fault.module, advice, prober.catalogue(fault.state)))
        cause, cure = explanations[-1].groups[0]
        found = {"cause": cause, "cure": cure, "module": fault.module, "replacement": advice and advice.replacement}
        alike = {"alternatives": list(advice.alternatives)} if advice and advice.alternatives else {}
        alike |= {"rivals": list(advice.rivals)} if advice and advice.rivals else {}
        details.append({**{key: value for key, value in found.items() if value}, **alike, "line": fault.line})
    first, others = faults[0], {"others": details[1:]} if details[1:] else {}
    command = " ".join(first.call.words)
    verdict = Verdict(Status.FAILED, "\n".join(messages), first.line, command, first.output)
    return replace(verdict, details=details[0] | others, explanation=explanations[0])


def _advice(prober: Prober, failure: _FailedModule) -> Advice | None:
    return advise(failure.module, prober.catalogue(failure.state), failure.loaded)
