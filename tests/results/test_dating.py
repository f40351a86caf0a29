"""A wrong clock or a damaged record never makes a page look better than it was last seen to be."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.cli.nightly.prune import prune
from guidecheck.publish.guide import CheckedGuide
from guidecheck.results.dating import claimed_date, corrected, dated_from
from guidecheck.results.history import History
from guidecheck.results.page_status import page_status

from support.harness import block
from support.published import Published
from support.records import PAGE, night, steps, write_record

DAMAGE = {
    "empty": lambda text: "",
    "cut": lambda text: text[:-40],
    "zeros": lambda text: "\0" * len(text),
    "later release": lambda text: text.replace('"format": 1', '"format": 2'),
    "wrong within": lambda text: text.replace('"output": ""', '"output": []'),
}


def state(folder, now):
    return page_status(History(folder), "demo", PAGE, {"a": "a"}, now).state


def run_at(folder, when, letters):
    return write_record(folder, when, steps(letters), follows=dated_from(folder, when.isoformat()))


@pytest.mark.parametrize(("ahead", "later", "expected"), [("p", "f", "failing"), ("f", "p", "verified")])
def test_a_later_run_outranks_a_record_from_the_future_even_when_its_date_has_come(tmp_path, ahead, later, expected):
    run_at(tmp_path, night(3), ahead)
    run_at(tmp_path, night(0), later)
    assert [state(tmp_path, night(number)) for number in (0, 4)] == [expected, expected]
    prune(tmp_path, night(9))
    assert state(tmp_path, night(4)) == expected


@pytest.mark.parametrize("letters", ["pf", "fp"])
def test_a_record_that_is_copied_in_from_the_future_may_show_a_failure_but_hides_none(tmp_path, letters):
    now = datetime.now(UTC)
    write_record(tmp_path, now + timedelta(hours=12), steps(letters[0]))
    write_record(tmp_path, now, steps(letters[1]))
    assert state(tmp_path, now) == "failing"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=1, max_size=8))
def test_runs_are_in_their_true_order_whatever_their_clocks_said(clocks):
    dates = {str(number): night(clock) for number, clock in enumerate(clocks)}
    follows = {name: [each for each in dates if each < name and dates[each] >= dates[name]] for name in dates}
    found = list(corrected(dates, follows).values())
    assert found == sorted(set(found))


def test_records_that_name_each_other_are_still_read():
    assert corrected({"a": night(0), "b": night(0)}, {"a": ["b", "gone"], "b": ["a", "b"]}).keys() == {"a", "b"}


def test_an_unreadable_record_is_dated_by_its_start_its_name_or_its_file(tmp_path):
    path = write_record(tmp_path, 1, steps("p"))
    (cut := tmp_path / "cut.json").write_text(path.read_text()[:-40])
    path.write_text("")
    (empty := tmp_path / "empty.json").touch()
    os.utime(empty, (0, night(1).timestamp()))
    assert [claimed_date(each) for each in (cut, path, empty)] == [night(1)] * 3


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_an_unreadable_record_leaves_no_page_verified_until_a_later_run(tmp_path, damage):
    run_at(tmp_path, night(0), "p")
    newest = run_at(tmp_path, night(1), "f")
    newest.write_text(damage(newest.read_text()))
    assert state(tmp_path, night(1)) in ("stale", "never")
    run_at(tmp_path, night(2), "p")
    assert state(tmp_path, night(2)) == "verified"


def test_an_unreadable_record_hides_no_earlier_failure(tmp_path):
    run_at(tmp_path, night(0), "f")
    run_at(tmp_path, night(1), "p").write_text("")
    assert state(tmp_path, night(1)) == "failing"


def test_the_guide_says_why_a_pass_is_in_doubt(tmp_path):
    guide = Published(tmp_path, "# Page\n\n" + block("true"))
    guide.record(days_ago=1)
    write_record(tmp_path / ".guidecheck/results", datetime.now(UTC), steps("f")).write_text("")
    text = guide.build().get_text()
    assert "The record of a later run cannot be read" in text and "Passed earlier" in text and "Verified" not in text
    assert json.loads((tmp_path / "site/status/demo.json").read_text())["pages"][0]["state"] == "stale"


def test_a_real_run_notes_the_records_that_are_ahead_of_it(local_guide):
    local_guide.page(block("true"))
    ahead = write_record(local_guide.root / ".guidecheck/results", datetime.now(UTC) + timedelta(days=400), steps("f"))
    assert local_guide.pytest().record["follows"] == [ahead.stem]
    (check,) = CheckedGuide(local_guide.root).report(local_guide.root / PAGE).checks
    assert check.status.state == "verified"
