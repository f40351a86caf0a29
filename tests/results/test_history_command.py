import json

import pytest
from typer.testing import CliRunner

from guidecheck.cli import app

from support.records import PAGE, steps, write_record


@pytest.fixture
def ask(local_guide, monkeypatch):
    local_guide.page()
    monkeypatch.chdir(local_guide.root / "site_docs")
    for number, letters in enumerate(["pp", "rf", "pf"]):
        results = steps(letters, metrics={"speed": 790.0 + number})
        write_record(local_guide.root / ".guidecheck/results", number, results)
    return lambda *args: CliRunner().invoke(app, ["history", *args])


def test_a_page_says_when_it_broke(ask):
    line = f"{PAGE} on demo (live): failing since 2026-01-02 02:00 UTC; last passed 2026-01-01 02:00 UTC; flaky\n"
    assert ask().stdout == line
    assert ask("page.md").stdout.startswith(line)
    assert "2026-01-03 02:00 UTC  792" in ask(PAGE).stdout


def test_a_step_as_json(ask):
    (page,) = json.loads(ask(f"{PAGE}::demo::b", "--format=json", "--site=demo").stdout)
    (item,) = page["items"]
    assert (item["status"], item["failing_since"], item["flaky"]) == ("failed", "2026-01-02T02:00:00Z", False)
    assert [point["value"] for point in item["metrics"]["speed"]] == [790, 791, 792]


@pytest.mark.parametrize(("given", "said"), [("other.md", "No record in"), ("--site=dem", "Did you mean 'demo'")])
def test_what_no_record_holds_is_an_error(ask, given, said):
    assert said in str(ask(given).exception)
