"""Checks the names of modules and partitions against a site's snapshot."""

from collections.abc import Iterator

from guidecheck.errors import suggest
from guidecheck.lint.finding import Finding, error_if
from guidecheck.pages import Page
from guidecheck.plan.probes.model import Reach
from guidecheck.plan.probes.planner import ModuleProbe, RequestProbe, plan_probes
from guidecheck.schedulers import DIALECTS, OWNERS
from guidecheck.sites import Project, Site
from guidecheck.sites.snapshot import Snapshot, read_snapshot
from guidecheck.syntax.catalogue import advise


def snapshot_of(project: Project, site: Site) -> Snapshot | None:
    path = project.snapshot_file(site.name)
    return read_snapshot(path) if path.exists() else None


def offline_findings(page: Page, site: Site, snapshot: Snapshot) -> list[Finding]:
    """Return the findings in line order. A block is read as the live site's probe would read it."""
    findings = [
        finding
        for probe in probes_of(page, site)
        for finding in (
            _modules(page, probe, snapshot) if isinstance(probe, ModuleProbe) else _partitions(page, probe, snapshot)
        )
        if finding.rule not in probe.block.annotation.nolint
    ]
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.line)


def probes_of(page: Page, site: Site) -> list[ModuleProbe | RequestProbe]:
    """Return the probes that the live site would be asked, with nothing replaced for a rehearsal's sake."""
    return [probe for probe in plan_probes(page, site.connected_by("local://")) if not probe.unchecked]


def partitions_named(probe: RequestProbe) -> Iterator[tuple[str, int]]:
    """Yield each partition of the request, with its line. Another cluster's or another server's are left out."""
    if any(option.name in ("clusters", "cluster") for option in probe.options):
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


def _partitions(page: Page, probe: RequestProbe, snapshot: Snapshot) -> Iterator[Finding]:
    # qsub may be a wrapper around Slurm, but nothing of Slurm's works on PBS.
    dialect = DIALECTS[probe.command]
    if not snapshot.partitions or snapshot.scheduler not in ("none", OWNERS[dialect].name, *OWNERS[dialect].may_wrap):
        return
    for name, line in partitions_named(probe):
        if name not in snapshot.partitions:
            # A module may point the scheduler's commands at another cluster.
            is_sure = not any(module.startswith("cluster/") for module in snapshot.modules)
            message = f"There is no {dialect.partition_noun} {name}. {suggest(name, snapshot.partitions)}"
            yield Finding(page.path, line, "unknown-partition", error_if(is_sure), message)
