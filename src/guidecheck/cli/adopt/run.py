"""Follows the pages that `adopt` is given, and decides which of them to list."""

from collections.abc import Sequence
from os.path import normpath, relpath
from pathlib import Path

import typer

from guidecheck.cli.adopt.changes import Changes
from guidecheck.cli.adopt.coverage import guide_coverage
from guidecheck.cli.adopt.pytest_run import follow
from guidecheck.cli.adopt.report import guide_lines, page_lines
from guidecheck.cli.adopt.verdict import Followed, has_steps
from guidecheck.errors import InputError
from guidecheck.pages import read_page
from guidecheck.plan import Plan, plan_page
from guidecheck.results.record import name_in_record
from guidecheck.sites import Project, Site


class Adoption:
    """Carries out one `adopt` command. `options` are for pytest, and choose the same site."""

    def __init__(self, project: Project, site: Site, options: Sequence[str], write: bool) -> None:
        self._project, self._site, self._options, self._write = project, site, options, write
        self._listed = set(project.pages(site)[0])
        self._is_ok = True

    def run(self, places: Sequence[Path]) -> bool:
        """Report on every page, and return whether some have steps and all of those are adopted."""
        followed, stepless = self._follow(self._pages(places))
        changes = Changes(self._project, self._site, self._listed, self._write)
        passing = {each.path for each in followed if not each.failure_reason}
        adopted = [each.path for each in followed if self._decide(each, changes, passing)]
        if stepless:
            which = f"{relpath(stepless[0].path)} has" if len(stepless) == 1 else f"{len(stepless)} pages have"
            typer.echo(f"{which} no step. `guidecheck steps --infer` says why.")
        try:
            changes.list_pages(adopted)
        except InputError as error:
            self._report_error(error)
        if adopted and changes.is_run_overridden:
            typer.echo("checks/local.yml has a `run` of its own, which hides the site file's on this machine.")
        self._show(changes)
        coverage = guide_coverage(self._project, self._site, [*followed, *stepless], self._listed)
        typer.echo("\n".join(["", *guide_lines(coverage, self._site)]))
        return self._is_ok and 0 < len(adopted) == len(followed)

    def _pages(self, places: Sequence[Path]) -> list[Path]:
        """Return the guide's pages in these places. Raises InputError for a place that has none."""
        docs, pages = self._project.docs_dir, set()
        for place in places:
            # The project's root is a real path, while a page may be a link, and is known by the link's name.
            ways = [Path(normpath(place.absolute())), place.parent.resolve() / place.name, place.resolve()]
            found = next(filter(None, (self._project.pages_named(self._site, [way]) for way in ways)), None)
            if not found:
                cure = f"Name pages below {relpath(docs)}/, or a folder whose pages `run` does not leave out."
                raise InputError(place, None, "holds no page of the guide to follow", cure)
            pages.update(found)
        return sorted(pages)

    def _follow(self, pages: Sequence[Path]) -> tuple[list[Followed], list[Followed]]:
        """Return the pages that have steps, with their results, and those that have none."""
        root, plans = self._project.root, [plan for page in pages if (plan := self._plan(page))]
        wanted = [plan.page.path for plan in plans if has_steps(plan)]
        results = follow(root, wanted, self._options).results if wanted else ()
        found = []
        for plan in plans:
            name = name_in_record(root, plan.page.path)
            own = tuple(each for each in results if (each.site, each.path) == (self._site.name, name))
            found.append(Followed(name, plan, own))
        return [each for each in found if has_steps(each.plan)], [each for each in found if not has_steps(each.plan)]

    def _plan(self, page: Path) -> Plan | None:
        try:
            plan = plan_page(read_page(page), self._site.inferring())
            if has_steps(plan) and ("::" in str(page) or "[" in str(page)):
                cure = "Rename it, or list it by hand."
                raise InputError(page, None, "pytest takes no path with [ or :: in it", cure)
        except InputError as error:
            self._is_ok = False
            typer.echo(f"{relpath(page)}: cannot be followed.\n  {error}")
            return None
        return plan

    def _decide(self, followed: Followed, changes: Changes, passing: set[Path]) -> bool:
        """Report on the page, update its sidecar, and return whether to list it."""
        typer.echo("\n".join(page_lines(followed, self._site)))
        try:
            if not followed.failure_reason:
                changes.prepare(followed, passing)
                return True
            if changes.advise(followed):
                typer.echo(f"  What is missing is suggested in {relpath(changes.sidecar(followed.path))}.")
        except InputError as error:
            self._report_error(error)
        return False

    def _report_error(self, error: InputError) -> None:
        self._is_ok = False
        typer.echo(f"  Not adopted: {error}")

    def _show(self, changes: Changes) -> None:
        typer.echo()
        for file in changes.files:
            typer.echo(f"Wrote {relpath(file.path)}.\n" if self._write else file.diff(), nl=False)
        if not changes.files:
            typer.echo("There is nothing to change.")
        elif not self._write:
            typer.echo("\nNothing is changed. Give --write to make these changes.")
