import shutil
from dataclasses import replace

import pytest

from guidecheck.results import Record
from guidecheck.results.history import History
from guidecheck.results.page_status import page_status

from support.records import PAGE, night, result, steps, write_record

A, B = (f"{PAGE}::demo::{name}" for name in "ab")
DIGESTS = {name: name for name in "abc"}


def history(folder, nights, **more):
    """A word of letters for each night; `~` before it is a rehearsal."""
    for number, word in enumerate(nights.split()):
        target = "rehearsal" if word[0] == "~" else "live"
        write_record(folder, number, steps(word.lstrip("~"), target=target), **more)
    return History(folder)


@pytest.mark.parametrize(
    ("nights", "state", "label", "date", "since"),
    [
        ("", "never", "Never checked", None, None),
        ("ppp", "verified", "Verified", 0, None),
        ("ppu", "verified", "Verified in part", 0, None),
        ("ppk", "verified", "Verified in part", 0, None),
        ("uuu", "never", "Never checked", 0, None),
        ("ebb", "never", "Never checked", None, None),
        ("ppe", "never", "Not checked to its end", 0, None),
        ("ppp ebb bbb", "verified", "Verified", 0, None),
        ("ppp peb", "verified", "Verified", 0, None),
        ("ppp p--", "verified", "Verified", 0, None),
        ("ppp uuu", "verified", "Verified", 0, None),
        ("ppp ~fbb", "verified", "Verified", 0, None),
        ("ppp pfb ebb p-- ppf", "failing", "Failing", 4, 1),
        ("pfb ppp pfb", "failing", "Failing", 2, 2),
        ("pfb ~ppp", "failing", "Failing", 0, 0),
        ("ppp pfb -p-", "never", "Not checked to its end", 1, None),
        ("pfb ppp", "verified", "Verified", 1, None),
        ("~ppp", "rehearsed", "Rehearsed only", 0, None),
        ("~ppp ebb", "rehearsed", "Rehearsed only", 0, None),
        ("~pfb", "failing", "Failing (rehearsal)", 0, 0),
        ("pp-", "changed", "Changed since checked", 0, None),
    ],
)
def test_what_may_be_said_of_a_page(tmp_path, nights, state, label, date, since):
    found = page_status(history(tmp_path, nights), "demo", PAGE, DIGESTS, night(5))
    dates = [None if each is None else night(each) for each in (date, since)]
    assert [found.state, found.label, found.date, found.since] == [state, label, *dates]


def test_a_page_is_as_stale_as_its_oldest_result_and_an_edit_ends_its_claim(tmp_path):
    records = history(tmp_path, "ppp p-- peb")
    states = [page_status(records, "demo", PAGE, DIGESTS, night(number)).state for number in (-2, 7, 8)]
    assert states == ["stale", "verified", "stale"]
    edited = page_status(records, "demo", PAGE, {**DIGESTS, "c": "new"}, night(3))
    assert (edited.state, list(edited.results), edited.checked, edited.total) == ("changed", ["a", "b"], 2, 3)
    assert page_status(records, "demo", PAGE, {"renamed": "x"}, night(3)).state == "changed"


@pytest.mark.parametrize(
    ("nights", "shown"),
    [("pfb -p-", "ppu"), ("ebb p--", "puu"), ("fbb --p", "fup"), ("pfb p--", "pfb"), ("fbp", "fbp"), ("pub", "pub")],
)
def test_a_step_is_not_reached_only_while_something_is_in_its_way(tmp_path, nights, shown):
    found = page_status(history(tmp_path, nights), "demo", PAGE, DIGESTS, night(5))
    assert "".join(each.status[0] for each in found.results.values()) == shown and found.state != "verified"


def test_probes_verify_nothing_and_erase_nothing(tmp_path):
    write_record(tmp_path, 1, [result("modules", kind="probe")], whole=False)
    assert page_status(History(tmp_path), "demo", PAGE, {"modules": "modules"}, night(1)).label == "Probed only"
    assert page_status(History(tmp_path), "demo", PAGE, DIGESTS, night(1)).state == "never"
    assert page_status(history(tmp_path, "ppp"), "demo", PAGE, DIGESTS, night(1)).state == "verified"


def test_a_step_that_left_the_page_is_forgotten(tmp_path):
    records = history(tmp_path, "ppf pp", whole=True)
    assert [each.name for each in records.latest("demo", PAGE).results] == ["a", "b"]
    assert (records.failing_since("demo", PAGE), records.last_passed("demo", PAGE)) == (None, night(1))


def test_a_page_that_cannot_be_read_is_failing(tmp_path):
    history(tmp_path, "ppp", whole=True)
    bad = replace(result(status="failed", digest=""), id=f"{PAGE}::demo")
    write_record(tmp_path, 1, [bad], whole=True)
    assert page_status(History(tmp_path), "demo", PAGE, {}, night(1)).state == "failing"
    assert page_status(History(tmp_path), "demo", PAGE, DIGESTS, night(1)).state == "verified", "the edit was undone"


def test_a_pass_of_part_is_no_pass_of_the_page(tmp_path):
    records = history(tmp_path, "pp pf p- ~pp")
    assert [records.last_passed("demo", each) for each in (PAGE, A, B)] == [night(0), night(2), night(0)]
    assert [records.failing_since("demo", each) for each in (PAGE, A, B)] == [night(1), None, night(1)]
    assert records.last_passed("demo", PAGE, "rehearsal") == night(3)


@pytest.mark.parametrize(
    ("nights", "flaky"), [("p f f p", False), ("p e p e p", False), ("p f p f", True), ("r", True)]
)
def test_flakiness(tmp_path, nights, flaky):
    assert history(tmp_path, nights).flakiness(A).is_flaky is flaky


def test_machines_merge_by_date_and_bad_files_are_listed(tmp_path):
    write_record(tmp_path, 2, steps("p", metrics={"speed": 2.0}), run="a")
    first = write_record(tmp_path, 1, steps("f", metrics={"speed": 1.0}), run="b")
    write_record(tmp_path, 3, steps("p", target="rehearsal", metrics={"speed": 9.0}))
    shutil.copy(first, tmp_path / "copy.json")
    (tmp_path / "cut.json").write_text(first.read_text()[:99])
    (tmp_path / "newer.json").write_text('{"format": 2}')
    (tmp_path / "undated.json").write_text('{"format": 1, "started": "today", "results": []}')
    records = History(tmp_path)
    assert records.series(A, "speed") == [(night(1), 1, "failed"), (night(2), 2, "passed")]
    assert [run.date for run in records.runs(2)] == [night(2), night(3)]
    assert [error.path.stem for error in records.skipped] == ["cut", "newer", "undated"]


def test_the_index_follows_the_folder(tmp_path, monkeypatch):
    def statuses():
        return "".join(each.status[0] for each in History(tmp_path).latest("demo", PAGE).results)

    history(tmp_path, "p pp ppp", whole=True).runs(1)
    with monkeypatch.context() as patch:
        read, opened = Record.read, []
        patch.setattr(Record, "read", lambda path: opened.append(path) or read(path))
        assert (statuses(), len(opened)) == ("ppp", 1)
    replaced = write_record(tmp_path, 2, steps("ppf"), whole=True)
    assert History(tmp_path).failing_since("demo", PAGE) == night(2)
    replaced.unlink()
    min(tmp_path.glob("*.json")).unlink()
    assert statuses() == statuses() == "pp"
    index = tmp_path / ".index"
    index.write_text(index.read_text().replace('"pp"', '"ff"'))
    assert History(tmp_path).failing_since("demo", PAGE) is None
    index.unlink()
    index.mkdir()
    assert statuses() == "pp"


def test_the_index_takes_text_that_is_not_valid_and_no_fault_in_a_record_verifies(tmp_path):
    write_record(tmp_path, 0, steps("ppf", output="\udcff"), whole=True)
    assert page_status(History(tmp_path), "demo", PAGE, DIGESTS, night(1)).state == "failing"
    text = (path := write_record(tmp_path, 1, steps("ppp"), whole=True)).read_text()
    for good, bad in [('"format": 1', '"format": 2'), ('"step"', '"dance"'), ('"output": ""', '"output": []')]:
        path.write_text(text.replace(good, bad))
        records = History(tmp_path)
        assert page_status(records, "demo", PAGE, DIGESTS, night(1)).state != "verified"
        assert [error.path for error in records.skipped] == [path]


def test_no_folder_is_no_history(tmp_path):
    records = History(tmp_path / "none")
    assert (records.runs(5), records.latest("demo", PAGE), records.series(A, "x")) == ([], None, [])
    assert not records.folder.exists()
