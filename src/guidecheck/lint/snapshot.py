"""Checks a page's modules and requests against a site's snapshot."""

from collections.abc import Iterator
from contextlib import suppress

from guidecheck.errors import suggest
from guidecheck.lint.finding import Finding, error_if
from guidecheck.pages import Page
from guidecheck.plan import Account, variables
from guidecheck.plan.probes.model import Reach
from guidecheck.plan.probes.planner import ModuleProbe, RequestProbe, plan_probes
from guidecheck.plan.probes.requests import PLACES
from guidecheck.schedulers import DIALECTS, OWNERS
from guidecheck.schedulers.base import Scheduler
from guidecheck.schedulers.inventory import OWN_NAME
from guidecheck.sites import Project, Site
from guidecheck.sites.snapshot import Snapshot, read_snapshot
from guidecheck.sites.templates import TemplateError, render
from guidecheck.syntax.catalogue import advise
from guidecheck.syntax.options import last_values


def snapshot_of(project: Project, site: Site) -> Snapshot | None:
    path = project.snapshot_file(site.name)
    return read_snapshot(path) if path.exists() else None


def offline_findings(page: Page, site: Site, snapshot: Snapshot) -> list[Finding]:
    """Return the findings in line order. A block is read as the live site's probe would read it."""
    findings = [
        finding
        for probe in probes_of(page, site)
        for finding in (
            _modules(page, probe, snapshot) if isinstance(probe, ModuleProbe) else _request(page, probe, site, snapshot)
        )
        if finding.rule not in probe.block.annotation.nolint
    ]
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.line)


def probes_of(page: Page, site: Site) -> list[ModuleProbe | RequestProbe]:
    """Return the probes that the live site would be asked, with nothing replaced for a rehearsal's sake."""
    return [probe for probe in plan_probes(page, site.connected_by("local://")) if not probe.unchecked]


def partitions_named(probe: RequestProbe) -> Iterator[tuple[str, int]]:
    """Yield each partition of the request, with its line. Another cluster's or another server's are left out."""
    if _is_elsewhere(probe):
        return
    for option in probe.options:
        if option.name == DIALECTS[probe.command].partition and "@" not in (option.value or ""):
            yield from ((name, option.line or probe.line) for name in (option.value or "").split(",") if name)


def _modules(page: Page, probe: ModuleProbe, snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.modules:
        return
    uses = [each.line for each in (*probe.history, *probe.calls) if "use" in each.words]
    for each in probe.calls:
        # Environment Modules lets a swap name a module that is not there.
        swapped = each.call.unloads if each.call.is_swap and snapshot.module_system == "lmod" else ()
        for name in () if each.may_fail or each.call.is_optional else (*swapped, *each.call.loads):
            if snapshot.meanings(name) or not (advice := advise(name, snapshot.catalogue)):
                continue
            line = each.line_of(name)
            needed = Reach.ANYTHING if advice.replacement else Reach.PACKAGE
            # Such a line may bring modules that the snapshot has never seen.
            doubts = [*uses, *(gap.line for gap in probe.gaps if gap.reach >= needed)]
            doubt = max((other for other in doubts if other <= line), default=None)
            message = advice.text + (f" Line {doubt} may provide it." if doubt else "")
            yield Finding(page.path, line, "unknown-module", error_if(not doubt), message)


def _request(page: Page, probe: RequestProbe, site: Site, snapshot: Snapshot) -> Iterator[Finding]:
    yield from _partitions(page, probe, snapshot)
    owner = OWNERS[DIALECTS[probe.command]]
    if owner.name == snapshot.scheduler and not _is_elsewhere(probe):
        yield from _qos(page, probe, snapshot)
        yield from _limits(page, probe, owner.load(), _account(site), snapshot)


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
    found = None if probe.is_partial else scheduler.saved_obstacle(snapshot.limits, values)
    if not found or found.is_spent or found.options[:1] == ("account",):
        return
    if {*probe.left_out} & {*found.options, "qos"} - {"account"}:
        return

    def cures(name: str) -> bool:
        return not scheduler.saved_obstacle(snapshot.limits, {key: values[key] for key in values if key != name})

    lines = {option.name: option.line for option in probe.options}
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
    dialect = DIALECTS[probe.command]
    if not snapshot.partitions or snapshot.scheduler not in ("none", OWNERS[dialect].name, *OWNERS[dialect].may_wrap):
        return
    for name, line in partitions_named(probe):
        if name not in snapshot.partitions:
            message = f"There is no {dialect.partition_noun} {name}. {suggest(name, snapshot.partitions)}"
            yield Finding(page.path, line, "unknown-partition", error_if(not _has_clusters(snapshot)), message)
