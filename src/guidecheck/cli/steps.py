"""Implements `guidecheck steps`, which shows what a run would do with each code block."""

import json
from dataclasses import asdict, replace
from typing import Annotated

import typer

from guidecheck.cli.options import Format, Paths, find_site, pages_in
from guidecheck.errors import InputError
from guidecheck.pages import Page, read_page
from guidecheck.plan import Plan, plan_page
from guidecheck.plan.coverage import unrun_scripts
from guidecheck.plan.step import Row
from guidecheck.sites import Site


def steps(
    paths: Paths,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this site's placeholders, tabs and hosts.")
    ] = None,
    form: Annotated[Format, typer.Option("--format")] = Format.TEXT,
    infer: Annotated[bool, typer.Option("--infer", help="Read the pages as with `infer: true`.")] = False,
) -> None:
    """Show what would be done with each code block, and why. Nothing is run."""
    chosen = find_site(site)[1] if site else Site(connect="local://")
    chosen = chosen.inferring() if infer else chosen
    rows, is_ok = [], True
    for path in pages_in(paths):
        page = Page(path)
        try:
            page = read_page(path)
            found = _rows(plan_page(page, chosen), chosen)
        except InputError as error:
            for fault in page.faults or [error]:
                typer.echo(fault, err=True)
            is_ok = False
            reason = f"the page cannot be followed: line {error.line}: {error.cause}"
            found = tuple(Row(block.line, "none", reason) for block in page.blocks)
        rows += [
            {"path": str(path), **{key: value for key, value in asdict(row).items() if value != "" and key != "cause"}}
            for row in found
        ]
    if form is Format.JSON:
        typer.echo(json.dumps(rows, indent=1))
    else:
        for row in rows:
            typer.echo("{path}:{line}: {action}: {reason}".format(**row).replace("\n", "\n    "))
            if "inferred" in row:
                typer.echo(f"    inferred by {row['inferred']}")
    raise typer.Exit(0 if is_ok else 1)


def _rows(plan: Plan, site: Site) -> tuple[Row, ...]:
    # There is a row for each block. Included blocks may share a line.
    unrun = {id(each.block): each.words.replace(" was ", " is ").lower() for each in unrun_scripts(plan, site)}
    return tuple(
        replace(row, reason=f"{row.reason}; {unrun[id(block)]}, so the page can be verified only in part")
        if id(block) in unrun
        else row
        for block, row in zip(plan.blocks, plan.rows, strict=True)
    )
