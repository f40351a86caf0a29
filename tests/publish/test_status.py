import json
from xml.etree import ElementTree

import pytest
from markdown import markdown

from guidecheck.publish.home import comparison
from guidecheck.publish.status import generate
from guidecheck.results.history import History
from guidecheck.results.page_status import page_status
from guidecheck.sites import Project

from support.harness import block
from support.records import PAGE, night, result, steps, write_record

HOSTILE = '<script>x</script> | [a](b) *c* `d` {: .e} "\x1b[31m\n# f'
CHECKS = {"path": "checks/nodes.yml", "kind": "task"}


@pytest.fixture
def publish(local_guide):
    local_guide.page()
    local_guide.write("checks/nodes.yml", "")

    def publish(*nights):
        for number, results in enumerate(nights):
            write_record(local_guide.root / "results", number, results)
        history, project = History(local_guide.root / "results"), Project(local_guide.root)
        page_statuses = {("demo", PAGE): page_status(history, "demo", PAGE, {"a": "a", "b": "b"}, night(len(nights)))}
        files = generate(history, project, page_statuses, lambda path: "my (page).md")
        return {**files, "home": comparison(project, page_statuses, lambda path: "page.md")}

    return publish


def tree(text):
    return ElementTree.fromstring(f"<r>{markdown(text, extensions=['extra'])}</r>".replace("<br>", " "))


@pytest.mark.parametrize(
    ("results", "state", "words"),
    [
        ([], "never", "never checked"),
        (steps("pp"), "verified", "1 of 1 pages verified"),
        (steps("pp", target="rehearsal"), "rehearsed", "rehearsed only"),
        (steps("pp", kind="probe"), "never", "probed only"),
        (steps("eb"), "never", "never checked"),
        (steps("pf"), "failing", "1 failing"),
        (steps("pp") + steps("f", **CHECKS), "failing", "1 failing"),
    ],
)
def test_badge_and_json_claim_no_more_than_was_seen(publish, results, state, words):
    files = publish(*[results] * bool(results))
    data = json.loads(files["status/demo.json"])
    assert (data["state"], data["summary"]) == (state, words)
    assert ElementTree.fromstring(files["status/demo.svg"]).get("aria-label") == f"demo: {words}"


def test_the_strip_holds_the_last_thirty_runs_in_signs(publish):
    page = tree(publish(*[steps("pp")] * 30, steps("eb"), steps("pf"))["status.md"])
    assert "".join(page.find("div[@class='gc-strip']").itertext()) == "✓" * 28 + "?✗"
    assert "✗ Failing" in "".join(page.itertext())


def test_a_figure_is_drawn_against_its_reference(publish):
    bounds = {"speed": {"reference": 100.0, "tolerance": 10.0}}
    nights = [[result(status=s, metrics={"speed": v}, bounds=bounds)] for s, v in (("passed", 100.0), ("failed", 50.0))]
    svg = tree(publish(*nights)["status.md"]).find(".//svg")
    assert svg.get("aria-label") == "speed: 50 on 2026-01-02, reference 100 ± 10"
    on_reference, below = (point.split(",")[1] for point in svg.find("polyline").get("points").split())
    assert svg.find("path").get("d").startswith(f"M58 {on_reference}H")
    assert float(below) > float(svg.find("rect").get("y")) + float(svg.find("rect").get("height"))


def test_a_step_keeps_its_bounds(local_guide):
    (step,) = local_guide.follow(block("echo 95", r'metric="speed=(\d+)" reference=100 tolerance=10%'))
    assert step.bounds == {"speed": {"reference": 100, "tolerance": 10}}


def test_text_stays_text_and_one_cause_is_one_row(publish, local_guide):
    local_guide.site(title=HOSTILE)
    nodes = {"nodes": {HOSTILE: {"status": "failed", "message": HOSTILE}, "n2": {"status": "unchecked"}}}
    sweep = result(HOSTILE, "failed", message=HOSTILE, details=nodes, metrics={HOSTILE: 1.0}, **CHECKS)
    files = publish([*steps("pf", message=HOSTILE), sweep])
    for name in ("home", "status.md"):
        page = tree(files[name])
        assert not {"script", "em", "code"} & {each.tag for each in page.iter()}
        assert {each.get("href") for each in page.iter("a")} <= {"page.md", "my%20%28page%29.md"}
        assert '<script>x</script> | [a](b) *c* `d` {: .e} " # f' in "".join(page.itertext())
    rows = [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")]
    assert ["n2", "○ unchecked", ""] in rows
    assert [row[2] for row in rows if "page.md:1" in row[2]] == ["page.md:1, nodes.yml:1"]
