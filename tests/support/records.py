"""Records of runs that never took place."""

from datetime import UTC, datetime, timedelta

from guidecheck.results import Record, Result, SiteRecord
from guidecheck.results.index import LETTERS
from guidecheck.sites.snapshot import Snapshot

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


def sweep(size, statuses=(), hardware=(), name="memory", **more):
    """A task on the nodes n0, n1..., which pass but for `statuses`, by number. A failed node's figure is low."""
    nodes, metrics, statuses, hardware = {}, {}, dict(statuses), dict(hardware)
    for number in range(size):
        status = statuses.get(number, "passed")
        message = "" if status == "passed" else f"It is {status}."
        nodes[f"n{number}"] = {"status": status, "message": message, "hardware": hardware.get(number, "small")}
        if status in ("passed", "failed"):
            metrics[f"triad.n{number}"] = 100.0 + number % 7 if status == "passed" else 50.0
    status = next((each for each in ("failed", "error") if each in statuses.values()), "passed")
    more = {"path": "checks/nodes.yml", "kind": "task", "message": "A sweep.", **more}
    return result(name, status, metrics=metrics, details={"nodes": nodes, "figures": ["triad"]}, **more)


def snapshot(*modules, minutes=60):
    """The text of the snapshot of a site with these modules, and one partition."""
    empty = {"nodes": (), "default_modules": (), "aliases": {}}
    site = {"target": "live", "scheduler": "slurm", "module_system": "lmod", **empty}
    return Snapshot(**site, partitions={"short": {"max_time": minutes}}, modules={name: {} for name in modules}).text()
