"""Implements `guidecheck init`, which writes a first site file."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from guidecheck.errors import GuidecheckError, InputError
from guidecheck.files import folders_up_from
from guidecheck.pages import find_pages, read_page
from guidecheck.sites import Project, parse_connection
from guidecheck.sites.checks.includes import LIBRARY

_IGNORED = (".guidecheck/", "checks/local.yml")


def init(
    site: Annotated[str, typer.Option(metavar="NAME", help="What to call the site.")] = "mycluster",
    connect: Annotated[
        str, typer.Option(metavar="URL", help="ssh://[user@]host, local:// or rehearsal.")
    ] = "rehearsal",
    no_pages: Annotated[
        bool, typer.Option("--no-pages", help="Start a project here that has checks and no guide.")
    ] = False,
) -> None:
    """Write a first site file for the docs in this repository. Nothing is contacted or overwritten."""
    from guidecheck.plan.first_site import first_site, site_without_pages
    from guidecheck.plan.survey import Survey

    if site == "all" or not re.fullmatch(r"\w[\w.-]*", site):
        raise GuidecheckError(f"--site: a site cannot be called '{site}'. Use letters, digits, - or _.")
    connect = connect if "://" in connect or connect == "rehearsal" else f"ssh://{connect}"
    try:
        is_rehearsal = parse_connection(connect).kind == "rehearsal"
    except ValueError as error:
        raise GuidecheckError(f"--connect: {error}.") from None
    project, pages = (Project(Path.cwd()), []) if no_pages else _project(Path.cwd())
    path = project.root / "checks" / "sites" / f"{site}.yml"
    if site in project.site_names:
        raise InputError(path.parent, None, f"the site '{site}' exists already", "Edit it, or give another --site.")
    survey = Survey()
    for page in pages:
        try:
            survey.add(read_page(page))
        except InputError as error:
            typer.echo(error, err=True)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(site_without_pages(connect) if no_pages else first_site(survey, site, connect))
        starter = project.root / "checks" / "starter.yml"
        if is_first := not os.path.lexists(starter):
            starter.write_text(_starter(), encoding="utf-8")
        added = _ignore(project.root / ".gitignore")
    except OSError as error:
        place = error.filename or path
        raise InputError(place, None, f"cannot be written ({error.strerror})", "Check its folder.") from None

    docs, shown = shlex.quote(os.path.relpath(project.docs_dir)), os.path.relpath(path)
    typer.echo(f"Wrote {shown}." + f" Pages in {docs}: {survey.pages}. Code blocks: {survey.blocks}." * (not no_pages))
    if is_first:
        typer.echo(
            f"Wrote {os.path.relpath(starter)}, with checks of the cluster itself. Each is off until you take it."
        )
    if added:
        typer.echo(f"Added {' and '.join(added)} to .gitignore.")
    if no_pages:
        typer.echo(f"\nNext, take some checks, and then:\n  guidecheck doctor --site {site}\n  pytest --site {site}")
        return
    typer.echo(f"\nNext, with no login:\n  guidecheck lint {docs}")
    if is_rehearsal:
        typer.echo(f"Then set `connect: ssh://HOST` in {shown}: a rehearsal has none of your modules or partitions.")
    typer.echo(f"With a login, and no job:\n  guidecheck doctor --site {site}\n  pytest --site {site}")
    typer.echo(f"To see the corrections:\n  guidecheck fix --site {site}")
    typer.echo(f"To see what following a page would run:\n  guidecheck steps PAGE --site {site}")
    typer.echo(f"To follow it, jobs and all, and list it if it passes:\n  guidecheck adopt PAGE --site {site} --write")


def _starter() -> str:
    """Return a checks file that offers each check of the library in a comment, with the first line of its file."""
    head = (
        "# Checks of the cluster itself, from guidecheck's library. Remove the # before an entry to take it.\n"
        "# Most submit a job to each node. Choose the nodes in the site file, as with `vars: {partition: short}`.\n"
    )
    about = {path.stem: path.read_text(encoding="utf-8").partition("\n")[0] for path in sorted(LIBRARY.glob("*.yml"))}
    return head + "".join(f"\n{line}\n# - include_tasks: guidecheck.{name}\n" for name, line in about.items())


def _project(start: Path) -> tuple[Project, list[Path]]:
    """Return the project whose docs folder is in `start` or contains it, and its pages."""
    for folder in folders_up_from(start):
        project = Project(folder)
        docs = project.docs_dir
        if (folder == start or start.is_relative_to(docs)) and docs.is_dir() and (pages := find_pages(docs)):
            return project, pages
    raise InputError(
        start,
        None,
        "found no pages in docs/, nor by a mkdocs.yml, conf.py or _config.yml",
        "Go to the top of the docs' repository, or name their folder in mkdocs.yml, as `docs_dir: FOLDER`. "
        "To check only the cluster itself, give --no-pages.",
    )


def _ignore(path: Path) -> list[str]:
    """Append our missing entries to a .gitignore, with its own line ends, and return them."""
    content = path.read_bytes() if path.exists() else b""
    lines = {line.strip().strip("/") for line in content.decode("utf-8-sig", "replace").splitlines()}
    missing = [entry for entry in _IGNORED if entry.strip("/") not in lines]
    if missing:
        end = "\r\n" if b"\r\n" in content else "\n"
        lead = end if content and not content.endswith(b"\n") else ""
        with path.open("ab") as file:
            file.write((lead + end.join(missing) + end).encode())
    return missing
