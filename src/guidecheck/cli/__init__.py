"""Provides the `guidecheck` command. It exits with 0 if all is fine, 1 for faults found, and 2 for wrong usage."""

import sys

import typer

from guidecheck.cli.adopt import adopt
from guidecheck.cli.baseline import baseline
from guidecheck.cli.clean import clean
from guidecheck.cli.doctor import doctor
from guidecheck.cli.fix import fix
from guidecheck.cli.history import history
from guidecheck.cli.init import init
from guidecheck.cli.lint import lint
from guidecheck.cli.nightly import nightly
from guidecheck.cli.report import report, status
from guidecheck.cli.schema import schema
from guidecheck.cli.shell import shell
from guidecheck.cli.snapshot import snapshot
from guidecheck.cli.steps import steps
from guidecheck.errors import GuidecheckError, SiteError
from guidecheck.secrecy import mask_streams

app = typer.Typer(
    help="Check an HPC cluster's user guide. To follow its pages on a site, run: pytest --site NAME",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    lint,
    baseline,
    init,
    doctor,
    fix,
    steps,
    adopt,
    shell,
    snapshot,
    nightly,
    status,
    report,
    history,
    clean,
    schema,
):
    app.command()(command)


def main() -> None:
    mask_streams()
    try:
        app()
    except GuidecheckError as error:
        print(f"guidecheck: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, SiteError) else 2)
