"""Gathers what is known of each site today. The status page, the report, the metrics and the terminal all show this."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import quote

from guidecheck.errors import GuidecheckError
from guidecheck.publish.guide import CheckedGuide, Coverages
from guidecheck.publish.marks import mark_id
from guidecheck.publish.status_markup import PageStatuses, day
from guidecheck.publish.words import Word, result_word, status_word
from guidecheck.results import Result, Status, Target
from guidecheck.results.coverage import Coverage
from guidecheck.results.history import History
from guidecheck.results.nodes.summary import LOGIN_ALONE
from guidecheck.results.page_status import PageStatus
from guidecheck.sites import Project, Site


class Dated(NamedTuple):
    """Holds a result with the date of its run."""

    result: Result
    date: datetime
    #: Whether it is too old to go by, its task has been edited since, or a later record cannot be read.
    is_old: bool = False
    #: The day before which a node's verdict is too old, as an ISO date.
    oldest: str = ""

    @property
    def word(self) -> Word:
        return result_word(self.result, self.is_old)

    @property
    def name(self) -> str:
        return self.result.name.rpartition(f"{self.result.path}::")[2]

    @property
    def is_login_alone(self) -> bool:
        return self.result.reason == LOGIN_ALONE

    def is_old_on(self, node: Mapping[str, Any]) -> bool:
        """Return whether a node's verdict is too old. One with `since` was carried over from an earlier run."""
        return self.is_old or str(node.get("since", self.oldest))[:10] < self.oldest

    def node_word(self, node: Mapping[str, Any]) -> Word:
        return status_word(Status(node["status"]), self.result.target, self.is_old_on(node))


@dataclass(frozen=True)
class SiteStatus:
    project: Project
    site: Site
    #: By path.
    pages: dict[str, PageStatus]
    #: The latest result of each task of the checks files.
    tasks: list[Dated]
    #: The steps, probes and tasks whose last try ended in an error. A page keeps its earlier state through those.
    errors: list[Dated]
    coverage: Mapping[Target, Coverage]

    @property
    def name(self) -> str:
        return self.site.name

    @property
    def counted_pages(self) -> dict[str, PageStatus]:
        """Return the pages that have something to check: the failing first, and the probed after those that are run."""
        pages = sorted(self.pages.items(), key=lambda page: (page[1].state != "failing", page[1].probed))
        return {path: each for path, each in pages if each.is_counted}

    @property
    def results(self) -> list[Result]:
        of_pages = (result for page in self.pages.values() for result in page.results.values())
        return [*of_pages, *(task.result for task in self.tasks)]

    @property
    def failed_tasks(self) -> list[Result]:
        return [task.result for task in self.tasks if task.result.status is Status.FAILED]

    def title_of(self, path: str) -> str:
        """Return a page's path from the docs folder, or any other file's from the project's root."""
        full, docs = self.project.root / path, self.project.docs_dir
        return full.relative_to(docs).as_posix() if full.is_relative_to(docs) else path

    def id_of(self, result: Result) -> str:
        """Return the HTML id of a result's mark, unescaped. A task's holds its file, since all are on one page."""
        name = result.name if result.path in self.pages else f"{result.path}::{result.name}".replace(" ", "-")
        return mark_id(self.name, name)

    def fragment_of(self, result: Result) -> str:
        """Return the fragment that leads to a result. An unreadable page has no marks, and some errors have none."""
        page = self.pages.get(result.path)
        has_mark = not page or (page.total and result.name in page.results)
        return f"#{quote(self.id_of(result), errors='replace')}" if has_mark else ""


def sites_of(guide: CheckedGuide, names: list[str]) -> list[SiteStatus]:
    sites = read_sites(guide.history, guide.project, guide.statuses(), guide.coverages(), guide.stale_after)
    return [site for site in sites if site.name in names]


def read_sites(
    history: History, project: Project, statuses: PageStatuses, coverages: Coverages, stale_after: timedelta
) -> list[SiteStatus]:
    checks = [path.relative_to(project.root).as_posix() for path in (*project.checks_files, *project.test_files)]
    sites = []
    for name in project.site_names:
        pages = {path: each for (own, path), each in sorted(statuses.items()) if own == name and path not in checks}
        errors = {path: list(_errors(history, name, path)) for path in (*pages, *checks)}
        tasks = [
            task
            for path in checks
            for task in _with_edits(_tasks(history, name, path, errors[path], stale_after), project, name)
        ]
        unsure = [each for own in errors.values() for each in own]
        sites.append(SiteStatus(project, project.site(name), pages, tasks, unsure, coverages.get(name, {})))
    return sites


def _errors(history: History, site: str, path: str) -> Iterator[Dated]:
    """Yield each item's newest result, if that is an error. A rehearsal's count only where there is no live run."""
    seen: set[str] = set()
    for run in history.page_records(site, path, next(iter(history.targets(site, path)), "live")):
        letters = {name: letter for name, letter in run.letters_by_name() if name not in seen}
        if "e" in letters.values():
            results = history.results_of(run, site, path)
            yield from (Dated(each, run.date) for each in results if letters.get(each.name) == "e")
        seen.update(name for name, letter in letters.items() if letter != "u")
        if run.whole is not False:
            return


def _tasks(history: History, site: str, path: str, errors: list[Dated], stale_after: timedelta) -> list[Dated]:
    """Return the file's tasks. A later error takes the place of a pass, since the node that hung may be the bad one."""
    tasks, now = {}, datetime.now(UTC)
    oldest = day(now - min(stale_after, now - datetime.min.replace(tzinfo=UTC)))
    if latest := history.latest(site, path):
        for each in latest.results:
            date = latest.dates[each.name]
            tasks[each.name] = Dated(each, date, _is_old(history, date, stale_after), oldest)
    for error in errors:
        if (name := error.result.name) not in tasks or tasks[name].result.status is not Status.FAILED:
            tasks[name] = error._replace(is_old=_is_old(history, error.date, stale_after), oldest=oldest)
    return list(tasks.values())


def _with_edits(tasks: list[Dated], project: Project, site: str) -> list[Dated]:
    """Return one file's tasks, with those that have been edited since their result counted as old."""
    if not tasks or (path := project.root / tasks[0].result.path) not in project.checks_files:
        return tasks
    # These take long to import, and most guides have no checks file.
    from guidecheck.plan.tasks import plan_checks
    from guidecheck.runner.actions.registry import outline_checks

    try:
        planned = plan_checks(outline_checks(path, project.site_names), project.site(site))
    except GuidecheckError:
        # It could be read when it was run, so something has changed since.
        return [task._replace(is_old=True) for task in tasks]
    digests = {item.name: item.digest for item in planned}
    return [
        task if digests.get(task.name, task.result.digest) == task.result.digest else task._replace(is_old=True)
        for task in tasks
    ]


def _is_old(history: History, date: datetime, stale_after: timedelta) -> bool:
    return not -timedelta(days=1) <= datetime.now(UTC) - date <= stale_after or history.is_in_doubt(date)
