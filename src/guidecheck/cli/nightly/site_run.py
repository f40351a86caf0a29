"""Run one site's nightly checks. Each site has its own pytest process, so that a fault in one cannot stop another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from guidecheck.cli.children import whole_run_options
from guidecheck.cli.nightly.processes import ChildProcesses, log_tail
from guidecheck.files import write_whole
from guidecheck.publish.notify.changes import is_checked
from guidecheck.publish.notify.messages import cause
from guidecheck.results import Record, Result, Target
from guidecheck.results.baseline import as_found
from guidecheck.results.causes import for_notices
from guidecheck.results.history import History
from guidecheck.results.scratch import Scratch, scratch
from guidecheck.runner import Ledger
from guidecheck.sites import Project, Site

#: The exit status of maintenance.py if the login was refused.
REFUSED = 3


@dataclass(frozen=True)
class Settings:
    """Hold the options that every site of a nightly run shares."""

    project: Project
    results: Path
    hosts: str | None
    ssh_config: Path | None
    #: The most sites that are run at once.
    at_once: int = 8

    @property
    def folder(self) -> Path:
        return self.project.root / ".guidecheck" / "nightly"

    @property
    def state_file(self) -> Path:
        return self.folder / "state.json"


@dataclass
class SiteOutcome:
    """Hold what the nightly run of one site produced."""

    site: str
    target: Target
    #: Empty unless the run came to its end.
    results: tuple[Result, ...] = ()
    run: str = ""
    #: The text of the site's snapshot, if one could be taken.
    snapshot: str = ""
    problems: list[str] = field(default_factory=list)
    #: What on our own side, such as a mistake in the site file, kept the run from its end.
    fault: str = ""


def run_site(settings: Settings, children: ChildProcesses, site: Site) -> SiteOutcome:
    """Clean up after earlier runs, run pytest, and take a snapshot of the site."""
    outcome, log = SiteOutcome(site.name, site.target), settings.folder / f"{site.name}.log"
    if children.is_stopped:
        return outcome
    log.write_text("")

    def maintenance(*words: str, held: Sequence[int] = ()) -> int:
        connection = [site.name, settings.hosts or "", str(settings.ssh_config or "")]
        return children.run(["guidecheck.cli.nightly.maintenance", *connection, *words], log, held=held)

    has_leftovers = any(entry.site == site.name for entry in Ledger(settings.project.root).entries())
    if has_leftovers and (status := maintenance("clean")):
        outcome.problems.append(f"Cannot clear up after an earlier run. {log_tail(log)}")
        if status == REFUSED:  # A second refusal could lock the account.
            return outcome
    with scratch("nightly") as own:
        _run_pytest(settings, children, outcome, own, log)
        # Notices and the status page say so if it is missing. A site may well have no modules or scheduler.
        if is_checked(outcome.results) and not maintenance("snapshot", str(own.folder / "snapshot"), held=[own.lock]):
            outcome.snapshot = (own.folder / "snapshot").read_text()
            _keep_snapshot(settings, outcome)
    return outcome


def _keep_snapshot(settings: Settings, outcome: SiteOutcome) -> None:
    """Save the snapshot beside the run's record, so that the status page can say what changed between two runs."""
    path = History(settings.results).snapshot_file(outcome.site, f"{outcome.run}.json")
    try:
        write_whole(path, outcome.snapshot)
    except OSError as error:
        outcome.problems.append(f"Cannot write {path}: {error.strerror}.")


def _run_pytest(settings: Settings, children: ChildProcesses, outcome: SiteOutcome, own: Scratch, log: Path) -> None:
    report = own.folder / "record.json"
    options = [
        f"--guidecheck-site={outcome.site}",
        f"--site-results={settings.results}",
        *whole_run_options(report),
        "--color=no",
        *([f"--hosts={settings.hosts}"] if settings.hosts else []),
        *([f"--ssh-config={settings.ssh_config}"] if settings.ssh_config else []),
    ]
    status = children.run(["pytest", *options], log, held=[own.lock])
    record = Record.read(report) if report.exists() else None
    if record and not record.interrupted:
        outcome.run = record.run
        outcome.results = tuple(map(as_found, record.results))  # or a known failure would be announced as mended
    else:
        outcome.fault = log_tail(log) or f"pytest ended with status {status}."
    reported = for_notices(record.results) if record and outcome.results else ()
    bad = [f"{each.path}:{each.line}: {each.status}: {cause(each)}" for each in reported if each.status.is_bad]
    if bad or status or not outcome.results:
        outcome.problems += [*(bad or [f"pytest ended with status {status}.\n{log_tail(log)}"]), f"See {log}"]
