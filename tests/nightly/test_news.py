"""What counts as a change, and who hears of it."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from guidecheck.errors import InputError
from guidecheck.publish.notify.changes import page_notices, site_notices
from guidecheck.publish.notify.deliver import Addresses, deliver, read_addresses
from guidecheck.publish.notify.state import Notice, NotifyState, SiteState, Snapshots
from guidecheck.results import Result, Status

from support.records import PAGE, result

NOW = datetime(2026, 1, 31, 2, tzinfo=UTC)
STUCK = "Not checked for 3 nights"


def night(state, statuses, **details):
    results = [
        Result(f"a.md::demo::s{line}", "demo", "live", "step", "a.md", line, Status(status), "why", details=details)
        for line, status in enumerate(statuses.split())
    ]
    return news(state, *results)


def news(state, *results):
    return page_notices("demo", state, results, Snapshots(Path()), "", lambda path: "ml", NOW)


@pytest.mark.parametrize(
    ("nights", "titles"),
    [
        (["passed", "error", "blocked", "passed"], ["", "", "", ""]),
        (["failed", "failed", "error", "failed", "passed", "passed"], ["Broken", "", "", "", "Mended", ""]),
        (["failed passed", "failed failed", "passed failed"], ["Broken", "Broken", "Partly mended"]),
        (["passed failed", "error blocked", "passed unchecked"], ["Broken", "", "No longer counted as failing"]),
        (["passed failed", "passed"], ["Broken", "No longer counted as failing"]),
        (["failed failed", "failed unchecked"], ["Broken", "No longer counted as failing"]),
        (["passed error blocked"] * 5 + ["passed passed passed"] * 2, ["", "", STUCK, "", "", "Checked again", ""]),
        (["passed error"] * 2 + ["passed passed"] + ["passed error"] * 2, [""] * 5),
        (["passed error blocked", "passed passed error"] * 3, ["", "", STUCK, "", "", ""]),
        (["passed error passed", "passed passed error"] * 3, [""] * 6),
        (["passed error"] * 3 + ["passed failed", "passed passed"], ["", "", STUCK, "Broken", "Mended"]),
        (["passed error"] * 3 + ["passed unchecked"], ["", "", STUCK, "No longer tried"]),
        (["passed error"] * 3 + ["error blocked", "passed passed"], ["", "", STUCK, "", "Checked again"]),
        (["failed blocked"] * 4, ["Broken", "", "", ""]),
        (["error blocked"] * 4, [""] * 4),  # That is news of the site.
    ],
)
def test_each_change_is_told_once(nights, titles):
    state = SiteState(checked=NOW)
    assert ["".join(each.title.split(":")[0] for each in night(state, statuses)) for statuses in nights] == titles


def test_each_check_that_stays_in_error_is_told_with_its_cause_across_restarts(tmp_path):
    path, told = tmp_path / "state.json", []
    NotifyState(sites={"demo": SiteState(checked=NOW)}).write(path)
    for letters in ["pep"] * 3 + ["pee"] * 4 + ["pep"]:
        state = NotifyState.read(path)
        tasks = [result(name, each, kind="task", message="full") for name, each in zip("abc", letters, strict=True)]
        told += [(each.owner, each.body.split("\n")[1:]) for each in news(state.sites["demo"], *tasks)]
        state.write(path)
    assert told == [("ml", [f"{PAGE}:1: b", "full"]), ("ml", [f"{PAGE}:1: c", "full"]), ("ml", ["c: passed"])]


@pytest.mark.parametrize(
    ("left", "said"),
    [
        ([result("other")], "load: removed or renamed, and not seen to work"),
        ([result("load", digest="the second step's")], "load: a step under its heading was removed"),
        ([result("load", path="other.md")], "load: removed or renamed, and not seen to work"),
    ],
    ids=["step", "the-next-takes-its-name", "page"],
)
def test_to_delete_what_fails_mends_nothing(left, said):
    state = SiteState(checked=NOW)
    news(state, result("load", "failed"), result("load-2", "blocked"))
    (notice,) = news(state, *left)
    assert notice.title == f"No longer counted as failing: {PAGE} on demo" and said in notice.body
    assert news(state, *left) == []


def test_a_step_that_passes_as_it_stands_is_mended_whatever_was_removed_below_it():
    state = SiteState(checked=NOW)
    news(state, result("load", "failed"), result("load-2", "blocked"))
    assert news(state, result("load"))[0].title.startswith("Mended")


def test_a_page_that_cannot_be_read_gives_its_place_once_and_can_be_mended():
    state, message = SiteState(checked=NOW), f"{PAGE}:3: unknown annotation key 'idd'"
    (broken,) = news(state, Result(f"{PAGE}::demo", "demo", "live", "step", PAGE, 3, Status.FAILED, message))
    assert broken.body.count(PAGE) == 1 and message in broken.body
    (mended,) = news(state, result("load"))
    assert mended.title.startswith("Mended") and "can be read again" in mended.body


def test_a_failure_comes_with_what_changed_since_the_last_pass():
    state = SiteState(checked=NOW)
    night(state, "passed", driver="550", torch="2.5", nodes={"g1": {"driver": "535"}})
    night(state, "error", driver="560", torch="2.5")
    (notice,) = night(state, "failed", driver="570", torch="2.5", nodes={"g1": {"driver": "570"}})
    assert "driver (s0): was 550, is 570" in notice.body and "driver (g1): was 535, is 570" in notice.body
    assert "torch" not in notice.body and "could not be compared" in notice.body


def test_a_long_silence_is_told_once_and_so_is_its_end():
    state = SiteState(checked=NOW)
    told = {day: site_notices("demo", state, day > 5, "refused", NOW + timedelta(days=day)) for day in range(1, 8)}
    assert {day: each.title for day in told for each in told[day]} == {
        3: "Not checked since 2026-01-31: demo",
        6: "Checked again: demo",
    }


def test_what_could_not_be_sent_goes_next_time_and_only_where_it_is_missing(inbox, tmp_path):
    addresses, path = Addresses([f"{inbox.url}/a", f"{inbox.url}/secret"]), tmp_path / "state.json"
    inbox.down.add("/secret")
    NotifyState(unsent=deliver([Notice(title="one", body="1"), Notice(title="two", body="2")], addresses)).write(path)
    inbox.down.clear()
    assert deliver(NotifyState.read(path).unsent, addresses) == [] and "secret" not in path.read_text()
    assert [(each["path"], each["message"].split()) for each in inbox.messages] == [
        (place, ["one", "1", "two", "2"]) for place in ("/a", "/secret")
    ]


def test_a_page_cannot_choose_an_address(inbox):
    deliver([Notice(title="t", body="b", owner=f"{inbox.url}/chosen")], Addresses([f"{inbox.url}/default"]))
    assert [each["path"] for each in inbox.messages] == ["/default"]


@pytest.mark.parametrize(
    ("text", "root", "said"),
    [
        ("\nowners:\n  ml: nosuch://hunter2@example.org", "project", "notify.yml:3: address 1 is not a URL"),
        ("owner: {}", "project", "Did you mean 'owners'?"),
        ("- a", "project", "is not a list of addresses"),
        ("", ".", "lies in the project"),
    ],
)
def test_a_bad_file_of_addresses_is_refused(tmp_path, text, root, said):
    (path := tmp_path / "notify.yml").write_text(text)
    with pytest.raises(InputError) as caught:
        read_addresses({"GUIDECHECK_NOTIFY_FILE": str(path)}, tmp_path / root)
    assert said in str(caught.value) and "hunter2" not in str(caught.value)


def test_format_1_is_read_and_a_later_one_is_refused(tmp_path):
    state = NotifyState.read(Path(__file__).with_name("state-format-1.json"))
    assert state.sites["demo live"].pages["docs/a.md"].failing == ["load"] and state.unsent[0].owner == "ml"
    for text, said in [('{"format": 2}', "Upgrade"), ('{"format": 1, "sit', "damaged")]:
        (tmp_path / "state.json").write_text(text)
        with pytest.raises(InputError, match=said):
            NotifyState.read(tmp_path / "state.json")


def test_a_page_that_waits_for_the_budget_is_no_news_unless_it_can_never_fit():
    def titles(needs, *statuses):
        state, note = SiteState(checked=NOW), {"budget": {"needs": needs, "total": 60}}
        waiting = result("b", "unchecked", reason="budget", details=note)
        nights = [news(state, result("a"), result("b", each) if each else waiting) for each in statuses]
        return ["".join(each.title.split(":")[0] for each in notices) for notices in nights]

    assert titles(60, "failed", "", "", "", "", "passed") == ["Broken", "", "", "", "", "Mended"]
    assert titles(61, "", "", "", "", "passed") == ["", "", STUCK, "", "Checked again"]
