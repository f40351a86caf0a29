"""Checks a page's modules, requests and look-ups against a site's snapshot."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from guidecheck.errors import suggest
from guidecheck.lint.finding import Finding, error_if
from guidecheck.lint.hierarchy import invisible
from guidecheck.lint.lookups import missing_commands, missing_paths, missing_qos
from guidecheck.lint.mentions import mentioned_findings
from guidecheck.pages import Page
from guidecheck.plan import Account, variables
from guidecheck.plan.probes.judgement import GUESSED
from guidecheck.plan.probes.model import CommandProbe, Gap, PageCall, PathProbe, Probe, Reach
from guidecheck.plan.probes.planner import ModuleProbe, RequestProbe, plan_probes
from guidecheck.plan.probes.requests import PLACES
from guidecheck.schedulers import OWNERS, SUPPORTED, dialect_of
from guidecheck.schedulers.base import Scheduler
from guidecheck.schedulers.inventory import OWN_NAME
from guidecheck.sites import Project, Site
from guidecheck.sites.snapshot import Snapshot, read_snapshot
from guidecheck.sites.templates import TemplateError, render
from guidecheck.syntax.catalogue import advise
from guidecheck.syntax.options import Option, last_values


def snapshot_of(project: Project, site: Site) -> Snapshot | None:
    path = project.snapshot_file(site.name)
    return read_snapshot(path) if path.exists() else None


def offline_findings(page: Page, site: Site, snapshot: Snapshot) -> list[Finding]:
    """Return the findings in line order. A block is read as the live site's probe would read it."""
    findings = [
        finding
        for probe in probes_of(page, site)
        for finding in _findings(page, probe, site, snapshot)
        if finding.rule not in probe.block.annotation.nolint
    ]
    taken = {(each.line, each.rule) for each in findings}
    doubts = mentioned_findings(page, site.connected_by("local://"), snapshot)
    findings += [each for each in doubts if (each.line, each.rule) not in taken]
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.line)


def probes_of(page: Page, site: Site) -> list[Probe]:
    """Return the probes that the live site would be asked, with nothing replaced for a rehearsal's sake."""
    return [probe for probe in plan_probes(page, site.connected_by("local://")) if not probe.unchecked]


def partitions_named(probe: RequestProbe) -> Iterator[tuple[str, int]]:
    """Yield each partition of the request, with its line. Another cluster's, and patterns, are left out."""
    if _is_elsewhere(probe):
        return
    for option in probe.options:
        if option.name == probe.dialect_on(None).partition and not {*"@*?![|&"} & {*(option.value or "")}:
            yield from ((name, option.line or probe.line) for name in (option.value or "").split(",") if name)


def _findings(page: Page, probe: Probe, site: Site, snapshot: Snapshot) -> Iterator[Finding]:
    if isinstance(probe, ModuleProbe):
        yield from _modules(page, probe, snapshot)
        for name, line in probe.packages:
            gaps = [gap for gap in probe.gaps if gap.line <= line]
            yield from _module(page, name, line, (*probe.history, *probe.calls), gaps, snapshot)
    elif isinstance(probe, RequestProbe):
        yield from _request(page, probe, site, snapshot)
    elif isinstance(probe, PathProbe):
        yield from missing_paths(page, probe, snapshot)
    elif isinstance(probe, CommandProbe):
        yield from missing_commands(page, probe, snapshot)
    elif probe.kind == "qos":
        yield from missing_qos(page, probe, snapshot)
    elif probe.kind == "module":
        for name in probe.names:
            for found in _module(page, name, probe.line, probe.calls, probe.gaps, snapshot):
                yield (
                    replace(found, severity="warning", message=f"{found.message} {GUESSED}")
                    if probe.is_guess
                    else found
                )
    elif spec := SUPPORTED.get(snapshot.scheduler):
        command = probe.command or spec.dialects[0].command
        options = tuple(Option(dialect_of(command, preferred=spec.name).partition, name, ()) for name in probe.names)
        request = RequestProbe(block=probe.block, line=probe.line, command=command, options=options)
        yield from _partitions(page, request, snapshot)


def _modules(page: Page, probe: ModuleProbe, snapshot: Snapshot) -> Iterator[Finding]:
    for each in probe.calls:
        # Environment Modules lets a swap name a module that is not there.
        swapped = each.call.unloads if each.call.is_swap and snapshot.module_system == "lmod" else ()
        for name in () if each.may_fail or each.call.is_optional else (*swapped, *each.call.loads):
            line = each.line_of(name)
            calls = [other for other in (*probe.history, *probe.calls) if other.line <= line]
            gaps = [gap for gap in probe.gaps if gap.line <= line]
            yield from _module(page, name, line, calls, gaps, snapshot)
            if name in each.call.loads and (found := invisible(name, each, probe, snapshot)):
                source = _last_source(calls, gaps, Reach.PREREQUISITE)
                doubt = f"Line {source}" if source else found.doubt
                message = found.message + f" {doubt} may have made it visible." * bool(doubt)
                yield Finding(page.path, line, "unknown-module", error_if(not doubt), message)


def _last_source(calls: Sequence[PageCall], gaps: Sequence[Gap], needed: Reach) -> int | None:
    """Return the last line that may bring modules in a way that the snapshot has never seen."""
    uses = (each.line for each in calls if "use" in each.words)
    return max([*uses, *(gap.line for gap in gaps if gap.reach >= needed)], default=None)


def _module(
    page: Page, name: str, line: int, calls: Sequence[PageCall], gaps: Sequence[Gap], snapshot: Snapshot
) -> Iterator[Finding]:
    """Yield a finding if the snapshot lacks the module. `calls` and `gaps` are those that may bring it."""
    if not snapshot.meanings(name) and (advice := advise(name, snapshot.catalogue)):
        doubt = _last_source(calls, gaps, Reach.ANYTHING if advice.replacement else Reach.PACKAGE)
        message = advice.text + (f" Line {doubt} may provide it." if doubt else "")
        yield Finding(page.path, line, "unknown-module", error_if(not doubt), message)


def _request(page: Page, probe: RequestProbe, site: Site, snapshot: Snapshot) -> Iterator[Finding]:
    yield from _partitions(page, probe, snapshot)
    owner = OWNERS[probe.dialect_on(snapshot.scheduler)]
    if owner.name == snapshot.scheduler and not _is_elsewhere(probe):
        yield from _unplaced(page, probe, snapshot) if owner.needs_partition else ()
        yield from _qos(page, probe, snapshot)
        yield from _limits(page, probe, owner.load(), _account(site), snapshot)


def _unplaced(page: Page, probe: RequestProbe, snapshot: Snapshot) -> Iterator[Finding]:
    """Yield a finding if a whole request names no partition, on a site that has no default one."""
    dialect = probe.dialect_on(snapshot.scheduler)
    is_placed = probe.is_partial or snapshot.submit_plugin or dialect.partition in last_values(probe.options)
    if snapshot.partitions and not is_placed and not any(each.default for each in snapshot.partitions.values()):
        # The site's login may name one in a variable.
        message = f"The request names no {dialect.partition_noun}, and the site has no default one."
        yield Finding(page.path, probe.line, "unknown-partition", "warning", message)


def _qos(page: Page, probe: RequestProbe, snapshot: Snapshot) -> Iterator[Finding]:
    usable = {name for each in snapshot.associations for name in each.limits.get("QOS", "").split(",") if name}
    if not usable or "qos" not in snapshot.settings.get("AccountingStorageEnforce", ""):
        return
    for option in (each for each in probe.options if each.name == "qos"):
        for name in (option.value or "").split(","):
            if name and name.lower() not in usable:
                message = f"None of the snapshot's accounts may use a QoS {name}. {suggest(name, usable)}"
                yield Finding(page.path, option.line or probe.line, "unknown-qos", "warning", message)


def _limits(
    page: Page, probe: RequestProbe, scheduler: Scheduler, account: str, snapshot: Snapshot
) -> Iterator[Finding]:
    """Yield the limit that a whole request is over. One that a probe would leave unchecked is passed over."""
    values = last_values(probe.options) | ({"account": account} if account else {})
    if probe.dialect_on(snapshot.scheduler).resources and "l" in values:
        values["l"] = ",".join(option.value or "" for option in probe.options if option.name == "l")
    found = None if probe.is_partial else scheduler.saved_obstacle(snapshot.limits, values)
    if not found or found.is_spent or found.options[:1] == ("account",):
        return
    if {*probe.left_out} & {*found.options, "qos"} - {"account"}:
        return

    def cures(name: str) -> bool:
        return not scheduler.saved_obstacle(snapshot.limits, {key: values[key] for key in values if key != name})

    lines = {option.name: option.line for option in probe.options}
    for option in (each for each in probe.options if each.name == "l"):
        rest = ",".join(each.value or "" for each in probe.options if each.name == "l" and each is not option)
        if not scheduler.saved_obstacle(snapshot.limits, values | {"l": rest}):
            lines["l"] = option.line
    suspects = found.options or filter(cures, sorted(lines, key=lambda name: name in PLACES))
    line = next((lines[name] for name in suspects if name in lines), None) or probe.line
    # A reader's account may have other limits, and a plugin may choose the job's partition or QoS.
    may_move = found.is_guess or (snapshot.submit_plugin and "partition" not in values) or _has_clusters(snapshot)
    is_sure = not may_move and "account" not in found.options
    yield Finding(page.path, line, "over-limit", error_if(is_sure), f"The job can never start. {found.message}")


def _account(site: Site) -> str:
    """Return `submit.account`, filled in. One that cannot be stays as it is, and so is no account of the snapshot."""
    with suppress(TemplateError):
        return render(site.submit.account or "", variables(site, Account(user=OWN_NAME)))
    return site.submit.account or ""


def _is_elsewhere(probe: RequestProbe) -> bool:
    return any(option.name in ("clusters", "cluster") for option in probe.options)


def _has_clusters(snapshot: Snapshot) -> bool:
    """Return whether a module may point the scheduler's commands at another cluster."""
    return any(module.startswith("cluster/") for module in snapshot.modules)


def _partitions(page: Page, probe: RequestProbe, snapshot: Snapshot) -> Iterator[Finding]:
    # qsub may be a wrapper around Slurm, but nothing of Slurm's works on PBS.
    dialect = probe.dialect_on(snapshot.scheduler)
    if not snapshot.partitions or snapshot.scheduler not in ("none", OWNERS[dialect].name, *OWNERS[dialect].may_wrap):
        return
    for name, line in partitions_named(probe):
        if name not in snapshot.partitions:
            message = f"There is no {dialect.partition_noun} {name}. {suggest(name, snapshot.partitions)}"
            yield Finding(page.path, line, "unknown-partition", error_if(not _has_clusters(snapshot)), message)
