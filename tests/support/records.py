"""Records of runs that never took place."""

from datetime import UTC, datetime, timedelta

from guidecheck.results import Record, Result, SiteRecord
from guidecheck.results.index import LETTERS

PAGE = "site_docs/page.md"


def night(number):
    return datetime(2026, 1, 1, 2, tzinfo=UTC) + timedelta(days=number)


def result(name="a", status="passed", site="demo", path=PAGE, target="live", kind="step", **more):
    """Its digest is its name, unless one is given."""
    more = {"digest": name, "line": 1, **more}
    return Result(f"{path}::{site}::{name}", site, target, kind, path, status=LETTERS[status[0]], **more)


def steps(letters, **more):
    """The steps a, b, c...: `pfb` is passed, failed, blocked. `r` passed on a retry, and `-` was left out."""
    named = zip("abcdefghij", letters, strict=False)
    return [result(name, letter, flaky=letter == "r", **more) for name, letter in named if letter != "-"]


def write_record(folder, when, results, run=None, **more):
    """`when` is a date, or a night's number."""
    when = night(when) if isinstance(when, int) else when
    run, started = run or f"{when:%Y%m%d-%H%M%S}-0000", f"{when:%Y-%m-%dT%H:%M:%SZ}"
    sites = {each.site: SiteRecord(each.site, each.target) for each in results}
    Record(run, started, started, tuple(results), sites, **more).write(folder / f"{run}.json")
    return folder / f"{run}.json"
