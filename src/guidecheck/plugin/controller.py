"""Does what a run needs only once: logs in, gathers the results, cleans up and writes the record."""

import json
import os
import sys
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.plugin import budgeting, masks, recap
from guidecheck.plugin.coverage import coverage_of
from guidecheck.plugin.display import Display
from guidecheck.plugin.importing import fast_imports
from guidecheck.plugin.known import baseline_notes
from guidecheck.plugin.reports import describe
from guidecheck.plugin.selection import Selection
from guidecheck.plugin.sweeps import junit
from guidecheck.plugin.sweeps.checkpoints import Checkpoints, last_failed, mark_for_last_failed
from guidecheck.plugin.sweeps.recap import unswept
from guidecheck.plugin.work import lost_results
from guidecheck.plugin.worker import Login, Worker
from guidecheck.results import Record, Result, SiteRecord, Status
from guidecheck.results.coverage import Unit
from guidecheck.results.dating import dated_from
from guidecheck.results.machines import machines
from guidecheck.results.record import from_json, now, to_json
from guidecheck.results.result import node_verdicts
from guidecheck.results.scratch import is_in_scratch, scratch
from guidecheck.runner import Access, Ledger, Run, clear
from guidecheck.shell import Route, logged_in
from guidecheck.sites import Site

if TYPE_CHECKING:
    from guidecheck.plugin.scheduling import PageScheduling
    from guidecheck.rehearsal import Cluster


class Controller:
    def __init__(self, config: pytest.Config, selection: Selection, worker: Worker) -> None:
        self._config, self._selection, self._worker = config, selection, worker
        for site in selection.sites.values():
            masks.check_secrets(site)
        self._stack = ExitStack()
        config.add_cleanup(self._stack.close)
        self._run = Run(Run.new_id(), selection.project.root, self._stack.enter_context(scratch("run")).folder)
        self._started = now()
        self._follows = dated_from(selection.results, self._started)
        self._host_names: dict[str, str] = {}
        self._logins: dict[str, Login] = {}
        self._clusters: dict[str, Cluster] = {}
        self._results: dict[str, tuple[int, Result]] = {}
        self._reported: set[str] = set()
        self._display = Display(config, self._run.scratch)
        config.pluginmanager.register(self._display, "guidecheck-display")
        self._record: Record | None = None
        self._cleanups: list[Result] = []
        self._notes: list[str] = []
        self._last_failed: dict[str, bool] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        # Under xdist no page runs here, and a connection would take one of the few sessions that sshd allows.
        if not self._config.pluginmanager.has_plugin("dsession"):
            self._worker.keep_connections(self._run)
        for site in self._selection.sites.values():
            try:
                self._logins[site.name] = self._log_in(site)
            except GuidecheckError as error:
                self._logins[site.name] = Login(error=str(error))
        self._worker.join(self._worker_input())
        if self._selection.checks:
            self._last_failed = last_failed(self._config)
            Checkpoints(self._run.scratch).begin(self._masked(replace(self._gather(is_interrupted=True), whole=False)))

    def _log_in(self, site: Site) -> Login:
        if site.is_rehearsal:
            with fast_imports():
                from guidecheck.rehearsal import Cluster

            cluster = self._clusters[site.name] = Cluster.of(site).start()
            self._stack.callback(lambda: cluster.stop(keep=self._keeps_workspace(site)))
            route, root = cluster.route, str(cluster.root)
        else:
            config, identity = (self._config.getoption(name, None) for name in ("ssh_config", "ssh_identity_file"))
            route, root = Route.to(site.connection, config and Path(config), identity and Path(identity)), ""
        self._host_names[site.name] = route.host_name
        route = self._stack.enter_context(logged_in(route))
        user, parent = masks.ask_account(Access(self._run, site, route))
        return Login(route.host, route.options, root=root, user=user, parent=parent, sockets=route.sockets)

    def _keeps_workspace(self, site: Site) -> bool:
        return any(result.workspace for _, result in self._results.values() if result.site == site.name)

    def _worker_input(self) -> str:
        sites = {name: asdict(login) for name, login in self._logins.items()}
        run, is_watched = self._run, self._display.is_live
        return json.dumps({"run": run.id, "scratch": str(run.scratch), "sites": sites, "is_watched": is_watched})

    def pytest_report_header(self) -> list[str]:
        return [recap.heading(site) for site in self._selection.sites.values()]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["guidecheck"] = self._worker_input()

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> "PageScheduling":
        from guidecheck.plugin.scheduling import PageScheduling

        if config.getoption("failedfirst", False) or any(site.limits.budget for site in self._selection.sites.values()):
            config.option.loadscopereorder = False
        return PageScheduling(config, log)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: pytest.TestReport, sched: "PageScheduling") -> None:
        # A page's last item runs during the teardown of the one before it, which has its result by then.
        lost = [nodeid for nodeid in sched.lost if nodeid not in self._reported] or sched.lost
        if lost[0].partition("::")[0].endswith(".py"):
            return
        (index, first), *rest = lost_results(self._selection, self._config.rootpath, lost)
        self._results.update({result.id: (place, result) for place, result in rest})
        report.nodeid, report.when, report.longrepr = lost[0], "setup", describe(first)
        vars(report).update(guidecheck=to_json(first), guidecheck_index=index)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        masks.mask_report(report, self._worker.secrets)
        if text := getattr(report, "guidecheck", None):
            result = from_json(text)
            if result.path.endswith(".py"):  # The workers have masked all others.
                result = self._worker.secrets.result(result)
            self._results[result.id] = (vars(report)["guidecheck_index"], result)
            self._reported.add(report.nodeid)
            self._display.add(result)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._display.stop()
        self._clean_up()
        is_interrupted = self._worker.is_interrupted or session.exitstatus == pytest.ExitCode.INTERNAL_ERROR
        self._record = record = self._gather(is_interrupted)
        for site in self._selection.sites.values() if self._selection.may_submit else ():
            self._notes += budgeting.summary(self._worker.access(site), record.results)
        masked = self._masked(replace(record, whole=self._is_whole(session)))
        self._notes += baseline_notes(self._selection, masked)
        is_saved = self._save(masked)
        is_swept = self._report_sweeps(record)
        is_narrowed = self._selection.unchanged is not None
        if is_narrowed:
            self._notes.append(recap.unchanged(self._selection, self._config.option.site_changed, record))
            if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
                session.exitstatus = pytest.ExitCode.OK
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            failure_reasons = recap.failure_reasons(record, self._config.option.site_strict, is_narrowed)
            self._notes += failure_reasons
            if session.exitstatus == pytest.ExitCode.OK and (failure_reasons or not is_saved or not is_swept):
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _report_sweeps(self, record: Record) -> bool:
        """Give the sweeps' nodes to --lf and JUnit. Return False if that failed, or a named node is in none."""
        mark_for_last_failed(self._config, self._run.root, record.results, self._last_failed)
        faults = [] if record.interrupted else [unswept(self._selection.nodes, record.results)]
        try:
            junit.add_nodes(self._config, record.results)
        except OSError as error:
            faults.append(f"Cannot add the nodes to the JUnit file: {error.strerror}.")
        self._notes += filter(None, faults)
        return not any(faults)

    def _clean_up(self) -> None:
        """Cancel the jobs and remove the folders that a killed or disconnected worker left behind."""
        ledger = Ledger(self._run.root)
        for entry in ledger.entries(self._run.id):
            site = self._selection.sites[entry.site]
            try:
                clear(self._worker.access(site), entry)
            except GuidecheckError as error:
                if site.is_rehearsal:
                    ledger.strike(entry)
                else:
                    cure = f"Run `guidecheck clean --site {site.name}` once it can be reached."
                    self._notes.append(f"Jobs or folders may be left on {site.name}: {error} {cure}")

    def _gather(self, is_interrupted: bool) -> Record:
        """Return the run's record, unmasked, from the reports and from the logs that the workers wrote."""
        blocks: dict[str, dict[str, int]] = {name: {} for name in self._selection.sites}
        units: dict[str, dict[str, list[Unit]]] = {name: {} for name in self._selection.sites}
        lines = (line for log in self._run.scratch.glob("log-*") for line in log.read_text().splitlines())
        for entry in map(json.loads, lines):
            if "result" in entry:
                result = from_json(entry["result"])
                if "is_shown" not in entry:
                    self._cleanups.append(result)
                self._results[result.id] = (entry["index"], result)
            else:
                blocks[entry["site"]][entry["page"]] = entry["blocks"]
                units[entry["site"]][entry["page"]] = [Unit(*each) for each in entry["units"]]
        for result in Checkpoints(self._run.scratch).results():
            # Of a sweep that was cut short, or whose worker died, only this is left.
            index, reported = self._results.get(result.id, (sys.maxsize, None))
            if (reported.status is Status.ERROR and not node_verdicts(reported)) if reported else is_interrupted:
                self._results[result.id] = (index, result)
        names = list(self._selection.sites)
        ordered = sorted(self._results.values(), key=lambda pair: (names.index(pair[1].site), pair[1].path, pair[0]))
        results = tuple(result for _, result in ordered)
        sites = {
            name: SiteRecord(
                site.title,
                site.target,
                tuple(self._clusters[name].adaptations if name in self._clusters else ()),
                sum(blocks[name].values()),
                machines(
                    self._selection.project, site, self._config.getoption("hosts", None), self._host_names.get(name, "")
                ),
                None if is_interrupted else coverage_of(self._selection, site, units[name], results),
            )
            for name, site in self._selection.sites.items()
        }
        return Record(self._run.id, self._started, now(), results, sites, is_interrupted, follows=self._follows)

    def _is_whole(self, session: pytest.Session) -> bool:
        """Return whether the run covered its files completely: no option or early stop left an item out."""
        choices = ("keyword", "markexpr", "deselect", "lf", "stepwise", "site_nodes")
        # Collection has rewritten pytest's own list of paths by now. `@FILE` may hold node ids.
        given = [*map(str, self._config.invocation_params.args), *self._config.getini("addopts")]
        is_named = any("::" in arg or arg.startswith("@") for arg in (*given, os.environ.get("PYTEST_ADDOPTS", "")))
        is_chosen = is_named or any(self._config.getoption(name, None) for name in choices)
        is_cut = session.shouldfail or (session.testsfailed and self._config.getoption("maxfail", None))
        has_ended = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        return self._selection.may_submit and has_ended and not is_chosen and not is_cut

    def _masked(self, record: Record) -> Record:
        """Return the record with the account's name and folders masked, since a record is published."""
        own = {name: self._worker.record_mask(name) for name in self._logins}
        sites = {
            name: replace(site, adaptations=tuple(map(own[name].text, site.adaptations))) if name in own else site
            for name, site in record.sites.items()
        }
        return replace(record, results=tuple(own[each.site].result(each) for each in record.results), sites=sites)

    def _save(self, record: Record) -> bool:
        option, here = self._config.option, self._config.invocation_params.dir
        # An empty run is not added to the history. Its report is still written, or an older one would be taken for it.
        paths = [self._selection.results / f"{record.run}.json"] if record.results or record.interrupted else []
        paths += [here / option.site_report] if option.site_report else []
        is_saved = True
        for path in paths:
            try:
                record.write(path)
                if not is_in_scratch(path):
                    self._notes.append(f"Record: {self._selection.relative(path)}")
            except OSError as error:
                self._notes.append(f"Cannot write the record to {path}: {error.strerror}. Check its folder.")
                is_saved = False
        return is_saved

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter, exitstatus: int) -> None:
        if self._record and exitstatus != pytest.ExitCode.USAGE_ERROR:
            recap.write(terminalreporter, self._record, self._cleanups, [*map(self._worker.secrets.text, self._notes)])
