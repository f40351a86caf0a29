"""Runs checks/test_*.py as ordinary testinfra tests, whose `host` is the site."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import pytest
from testinfra.host import Host

from guidecheck.errors import GuidecheckError, SiteError, suggest
from guidecheck.plugin.reports import describe
from guidecheck.plugin.worker import WORKER, Worker
from guidecheck.results import Result, Status
from guidecheck.results.record import to_json
from guidecheck.runner.actions import Context
from guidecheck.runner.budget import Share
from guidecheck.runner.failure import Failure
from guidecheck.runner.session import SiteSession
from guidecheck.shell import Done
from guidecheck.shell.backend import host_for

_SITE = "_guidecheck_site"


class PythonTests:
    """Provides the `host` fixture. It is registered after testinfra, whose own `host` would be this machine."""

    def __init__(self, worker: Worker) -> None:
        self._selection = worker.selection

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if _SITE not in metafunc.fixturenames:
            return
        marker, known = metafunc.definition.get_closest_marker("sites"), self._selection.project.site_names
        for name in marker.args if marker else ():
            if name not in known:
                pytest.fail(f"{metafunc.definition.nodeid}: there is no site '{name}'. {suggest(name, known)}", False)
        names = [name for name in self._selection.sites if not marker or name in marker.args]
        metafunc.parametrize(_SITE, names, indirect=True, scope="module")

    @pytest.fixture(scope="module", name=_SITE)
    @staticmethod
    def site(request: pytest.FixtureRequest) -> str:
        return str(request.param)

    @pytest.fixture(scope="module")
    @staticmethod
    def host(request: pytest.FixtureRequest, _guidecheck_site: str) -> Iterator[Host]:
        """Yield testinfra's host for the site."""
        worker = request.config.stash[WORKER]
        site = worker.selection.sites[_guidecheck_site]
        blank = Result("", site.name, site.target, "task", "", 1, Status.BLOCKED)
        if login_failure := worker.login_failure(blank):
            if login_failure.status is Status.BLOCKED:
                pytest.skip(login_failure.message)
            raise SiteError(login_failure.message)
        share = Share(worker.selection.relative(request.path))
        session = SiteSession(replace(worker.access(site), share=share), "tests")

        def capture(command: str, timeout: float) -> Done:
            context = Context(session, "tests", timeout)
            try:
                return context.run(command)
            finally:
                context.abandon(Failure(Status.BLOCKED, "Its command has ended."))

        try:
            session.open(isolate=False)
            yield host_for(site.name, capture, site.limits.step)
        finally:
            session.close(is_queue_checked=not session.tracker.jobs)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        params = item.callspec.params if isinstance(item, pytest.Function) and hasattr(item, "callspec") else {}
        name = params.get(_SITE)
        if name not in self._selection.sites or (report.passed and report.when != "call"):
            return report
        site, path = self._selection.sites[str(name)], self._selection.relative(item.path)
        error = call.excinfo.value if call.excinfo else None
        line = (item.location[1] or 0) + 1
        status = _status(report, error)
        within = [each.lineno + 1 for each in call.excinfo.traceback if each.path == item.path] if call.excinfo else []
        name = f"{path}::{item.nodeid.partition('::')[2]}"
        result = Result(name, site.name, site.target, "task", path, [line, *within][-1], status)
        result = replace(result, message=str(error or ""), seconds=round(report.duration, 3))
        if isinstance(error, Failure) and error.reason == "budget":
            result = replace(result, status=Status.UNCHECKED, reason=error.reason)
            report.outcome, report.longrepr = "skipped", (str(item.path), result.line, f"unchecked: {error}")
            vars(report).pop("wasxfail", None)
        elif isinstance(error, GuidecheckError | Failure):
            report.longrepr = describe(result)
            if status is Status.ERROR:
                report.outcome, report.when = "failed", "setup"
                vars(report).pop("wasxfail", None)
        vars(report).update(guidecheck=to_json(result), guidecheck_index=line)
        return report


def _status(report: pytest.TestReport, error: BaseException | None) -> Status:
    if isinstance(error, GuidecheckError) or (isinstance(error, Failure) and error.status is not Status.FAILED):
        return Status.ERROR
    if report.skipped:
        return Status.KNOWN if hasattr(report, "wasxfail") else Status.UNCHECKED
    if report.passed:
        return Status.PASSED
    return Status.FAILED if report.when == "call" else Status.ERROR
