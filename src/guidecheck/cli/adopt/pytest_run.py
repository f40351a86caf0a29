"""Follows pages in a pytest subprocess, which gets to cancel its jobs however this process is stopped."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from guidecheck.cli.children import Children, whole_run_options
from guidecheck.errors import GuidecheckError
from guidecheck.results import Record
from guidecheck.results.baseline import as_found
from guidecheck.results.scratch import scratch

_STDERR = 2


def follow(root: Path, pages: Sequence[Path], options: Sequence[str]) -> Record:
    """Return the record of a run of these pages, whose progress goes to stderr.

    Raises KeyboardInterrupt if it was stopped, and GuidecheckError if it did not come to its end for another reason.
    """
    with scratch("run") as own, ExitStack() as stack:
        children, report = Children(root, stack), own.folder / "record.json"
        arguments = [*options, "--site-depth=run", *whole_run_options(report), *map(str, pages)]
        status = children.call(["pytest", *arguments], [own.lock], stdout=_STDERR)
        record = Record.read(report) if report.exists() else None
    if children.is_stopped:
        raise KeyboardInterrupt
    if not record or record.interrupted or status not in (0, 1):
        raise GuidecheckError(f"pytest ended with status {status}, so nothing is adopted. See its output above.")
    return replace(record, results=tuple(map(as_found, record.results)))
