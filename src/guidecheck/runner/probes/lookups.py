"""Looks up a page's paths, commands and names on the site. Nothing of the page's is run."""

from collections.abc import Iterator, Sequence

from guidecheck.errors import suggest
from guidecheck.plan.probes.judgement import GUESSED, Fault, command_fault, path_fault
from guidecheck.plan.probes.model import CommandProbe, CommandUse, NameProbe, PathProbe, RequestProbe
from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation, Group
from guidecheck.runner.probes.modules import missing_module, states_after
from guidecheck.runner.probes.prober import Prober
from guidecheck.runner.probes.refusals import choose_from
from guidecheck.runner.probes.requests import probe_request
from guidecheck.runner.probes.verdict import Verdict, worst
from guidecheck.schedulers import SUPPORTED, dialect_of
from guidecheck.syntax.options import Option


def probe_paths(prober: Prober, probe: PathProbe) -> Verdict:
    """Return whether each of the site's paths exists and can be read."""

    def verdicts() -> Iterator[Verdict]:
        for use in probe.uses:
            state, place = prober.path_state(use.path)
            if state == "found":
                yield Verdict(Status.PASSED)
            elif prober.access.site.is_rehearsal:
                yield Verdict(Status.UNCHECKED, "A rehearsal does not have the site's files.", use.line)
            else:
                yield _verdict(path_fault(use, state, place), use.line, use.path, "path")

    return worst(list(verdicts()))


def probe_commands(prober: Prober, probe: CommandProbe) -> Verdict:
    """Return whether each command is found once the page's modules are loaded."""
    return worst([command_verdict(prober, probe, use) for use in probe.uses])


def command_verdict(prober: Prober, probe: CommandProbe, use: CommandUse) -> Verdict:
    """Return whether one command is found, after the module commands that come before it."""
    if not prober.has("module"):
        return Verdict(Status.UNCHECKED, "The site's login shell has no `module` command.")
    calls = probe.calls[: use.calls]
    states = states_after(prober, calls)
    if states[-1] is None:
        return Verdict(Status.UNCHECKED, "A module that may bring the block's commands did not load.", use.line)
    if prober.finds(states[-1], use.name):
        return Verdict(Status.PASSED)
    if prober.finds((), use.name):
        return Verdict(Status.UNCHECKED, f"{use.name} is found at login, but not after the page's modules.", use.line)
    brought = [
        prober.brought(state) if each.call.loads and state else [] for each, state in zip(calls, states, strict=True)
    ]
    if use.name in brought[-1]:
        # It is a function or an alias, which a saved state does not keep.
        return Verdict(Status.PASSED)
    return _verdict(command_fault(use, calls, brought), use.line, use.name, "program")


def probe_names(prober: Prober, probe: NameProbe) -> Verdict:
    """Return whether the modules, partitions or QoS that the running text names exist."""
    check = {"module": _module, "partition": _partition, "qos": _qos}[probe.kind]
    return worst([check(prober, probe, name) for name in probe.names])


def qos_names(prober: Prober) -> Sequence[str]:
    """Return every QoS of the site, or none if it does not show them."""
    command = _submit_command(prober)
    return prober.scheduler_of(command).qos_names(prober.ask) if command else ()


def _module(prober: Prober, probe: NameProbe, name: str) -> Verdict:
    verdict = missing_module(prober, name, probe.line, probe.calls, probe.gaps) or Verdict(Status.PASSED)
    if probe.is_guess and verdict.status is Status.FAILED:
        return Verdict(Status.UNCHECKED, f"{verdict.message} {GUESSED}", probe.line)
    return verdict


def _partition(prober: Prober, probe: NameProbe, name: str) -> Verdict:
    command = probe.command or _submit_command(prober)
    if not command or prober.access.site.scheduler == "none" or not prober.has(command):
        return Verdict(Status.UNCHECKED, f"The site has no {command or 'scheduler'}.")
    scheduler = prober.scheduler_of(command)
    dialect = dialect_of(command, preferred=scheduler.name)
    listed = prober.once(["partitions", scheduler.name], lambda: scheduler.partition_names(prober.ask))
    if name in listed:
        return Verdict(Status.PASSED)
    # The list may leave out a partition that is closed to this account, and a plugin may know further names.
    flag = next(flag for flag, meaning in dialect.letters.items() if meaning == "partition")
    option = Option(dialect.partition, name, (flag, name), line=probe.line)
    request = RequestProbe(block=probe.block, line=probe.line, command=command, options=(option,), is_partial=True)
    verdict = probe_request(prober, request)
    if verdict.status is not Status.FAILED:
        return verdict
    message = f"There is no {dialect.partition_noun} {name}. {suggest(name, listed)}".strip()
    return Verdict(Status.FAILED, message, probe.line, name, verdict.output, (), verdict.details, verdict.explanation)


def _qos(prober: Prober, probe: NameProbe, name: str) -> Verdict:
    listed, site = qos_names(prober), prober.access.site
    if name.lower() in listed:
        return Verdict(Status.PASSED)
    if not listed or (site.is_rehearsal and site.rehearsal.snapshot_file):
        return Verdict(Status.UNCHECKED, "The site does not show all its QoS.")
    details = {"cause": f"QoS {name} does not exist"}
    explanation = Explanation(f"There is no QoS `{name}`.", choose_from(name, listed, "QoS"))
    message = f"There is no QoS {name}. {suggest(name, listed)}"
    return Verdict(Status.FAILED, message, probe.line, name, details=details, explanation=explanation)


def _submit_command(prober: Prober) -> str:
    chosen = prober.access.site.scheduler
    commands = (spec.dialects[0].command for name, spec in SUPPORTED.items() if chosen in (None, name))
    return next(filter(prober.has, commands), "")


def _verdict(fault: Fault | None, line: int, subject: str, key: str) -> Verdict:
    if not fault:
        return Verdict(Status.PASSED)
    if not fault.cause:
        return Verdict(Status.UNCHECKED, fault.message, line)
    details = {"cause": fault.cause, key: subject} | ({"cure": fault.cure} if fault.cure else {})
    explanation = Explanation(cure=fault.advice, groups=[Group(fault.cause, fault.cure)])
    return Verdict(Status.FAILED, fault.message, line, subject, details=details, explanation=explanation)
