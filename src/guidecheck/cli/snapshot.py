"""Implements `guidecheck snapshot`, which saves a site's partitions and modules and reports changes."""

from collections import defaultdict
from collections.abc import Iterator

import typer

from guidecheck.cli.options import Hosts, SiteName, SshConfig, connected, find_site
from guidecheck.errors import GuidecheckError, InputError, SiteError
from guidecheck.files import write_whole, writing
from guidecheck.lint.snapshot import partitions_named, probes_of, snapshot_of
from guidecheck.pages import read_page
from guidecheck.plan.probes.mentions import mentioned_paths
from guidecheck.plan.probes.model import CommandProbe, ModuleProbe, NameProbe, PathProbe, Probe, RequestProbe
from guidecheck.results.record import name_in_record
from guidecheck.sites import Project, Site
from guidecheck.sites.snapshot import Snapshot
from guidecheck.sites.snapshot_changes import changes, loss

_MAX_UNUSED = 40


def snapshot(site: SiteName, hosts: Hosts = None, ssh_config: SshConfig = None) -> None:
    """Save a site's partitions, limits, GPUs and modules to checks/snapshots/, and say what changed."""
    from guidecheck.runner.snapshot import take_snapshot

    project, chosen = find_site(site, hosts)
    path, old = project.snapshot_file(site), snapshot_of(project, chosen)
    shown = path.relative_to(project.root)
    if chosen.is_rehearsal and old and old.target == "live":
        raise GuidecheckError(
            f"{shown} is of the live site, and a rehearsal must not replace it. Add --hosts ssh://USER@HOST."
        )
    probes = dict(_probes(project, chosen))
    try:
        # A rehearsal built from the snapshot would only give it back.
        plain = chosen.model_copy(update={"rehearsal": chosen.rehearsal.over(None)})
        with connected(project, plain, ssh_config) as access:
            new = take_snapshot(access, [probe for each in probes.values() for probe in each])
        if old and (lost := loss(old, new)):
            raise SiteError(f"The site shows only {lost}. If that is right, remove {shown} and try again.")
    except SiteError as error:
        raise SiteError(f"{error}\nNothing was saved.") from None
    if old and old.text() == new.text():
        typer.echo(f"Nothing has changed since {shown} was saved.")
        return
    with writing(path):
        write_whole(path, new.text())
    nodes = sum(group.count for group in new.nodes)
    typer.echo(f"Saved {shown}. Partitions: {len(new.partitions)}, nodes: {nodes}, modules: {len(new.modules)}.")
    if chosen.is_rehearsal:
        typer.echo("It is of a REHEARSAL, not of the live site. For that, add --hosts ssh://USER@HOST.")
    if old:
        _report(probes, old, new)


def _probes(project: Project, site: Site) -> Iterator[tuple[str, list[Probe]]]:
    """Yield the name and the probes of each of the site's pages."""
    try:
        paths = sorted(page for pages in project.pages(site) for page in pages)
    except GuidecheckError as error:
        # The partitions and modules are worth saving before the pages are in order.
        typer.echo(f"Skipped the pages: {error}")
        return
    for page in paths:
        try:
            read = read_page(page)
            mentioned = mentioned_paths(read, site.connected_by("local://")) if site.snapshot_mentions else []
            yield name_in_record(project.root, page), [*probes_of(read, site), *mentioned]
        except InputError as error:
            typer.echo(f"Skipped {error}")


def _report(pages: dict[str, list[Probe]], old: Snapshot, new: Snapshot) -> None:
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    for page, probes in pages.items():
        for probe in probes:
            for kind, used, line in sorted({*_uses(probe, old), *_uses(probe, new)}, key=lambda use: use[2]):
                places[kind, used].append(f"{page}:{line}")
    found = changes(old, new)
    unused = [change for change in found if (change.kind, change.name) not in places]
    for change in found:
        if lines := places.get((change.kind, change.name)):
            typer.echo("\n  ".join([str(change), *dict.fromkeys(lines)]))
    if unused:
        typer.echo("No page names these:")
        for change in sorted(unused, key=lambda change: change.what == "new")[:_MAX_UNUSED]:
            typer.echo(f"  {change}")
    if len(unused) > _MAX_UNUSED:
        typer.echo(f"  and {len(unused) - _MAX_UNUSED} more, which the file's diff shows")


def _uses(probe: Probe, snapshot: Snapshot) -> Iterator[tuple[str, str, int]]:
    """Yield the kind, name and page line of all that the probe depends on."""
    if isinstance(probe, PathProbe):
        yield from (("path", use.path, use.line) for use in probe.uses)
    elif isinstance(probe, CommandProbe):
        yield from (("command", use.name, use.line) for use in probe.uses)
    elif isinstance(probe, NameProbe):
        for name in probe.names:
            meant = snapshot.meanings(name) if probe.kind == "module" else [name]
            yield from ((probe.kind, each, probe.line) for each in meant if len(meant) == 1)
    elif isinstance(probe, ModuleProbe):
        for each in probe.calls:
            for name in each.call.loads:
                line, pending, seen = each.line_of(name), [name], set()
                while pending:
                    if (wanted := pending.pop()) not in seen:
                        seen.add(wanted)
                        yield "alias", wanted, line
                        meant = [module for module in snapshot.meanings(wanted) if module in snapshot.modules]
                        for module in [module for module in meant if snapshot.modules[module].default] or meant:
                            yield "module", module, line
                            pending += snapshot.modules[module].loads
    else:
        yield from _places(probe, snapshot)


def _places(probe: RequestProbe, snapshot: Snapshot) -> Iterator[tuple[str, str, int]]:
    named = list(partitions_named(probe))
    defaults = [(name, probe.line) for name, partition in snapshot.partitions.items() if partition.default]
    for name, line in named or ([] if probe.is_partial else defaults):
        yield "partition", name, line
    yield from (
        ("qos", each.value, each.line or probe.line) for each in probe.options if each.name == "qos" and each.value
    )
