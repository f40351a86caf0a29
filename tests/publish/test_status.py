import json
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from markdown import markdown

from guidecheck.publish.home import comparison
from guidecheck.publish.status import generate
from guidecheck.results.history import History
from guidecheck.results.nodes.ranges import expand
from guidecheck.results.page_status import page_status
from guidecheck.sites import Project

from support.harness import block
from support.records import PAGE, night, result, snapshot, steps, sweep, write_record

HOSTILE = '<script>x</script> | [a](b) *c* {: .e} "\x1b[31m\n```\n# f\n\n```'
CHECKS = {"path": "checks/nodes.yml", "kind": "task"}


@pytest.fixture
def publish(local_guide):
    local_guide.page()
    local_guide.write("checks/nodes.yml", "")

    def publish(*nights, snapshots=()):
        history, project = History(local_guide.root / "results"), Project(local_guide.root)
        for number, results in enumerate(nights):
            record = write_record(history.folder, number, results, whole=True)
            if text := dict(snapshots).get(number):
                local_guide.write(history.snapshot_file("demo", record.name), text)
        page_statuses = {("demo", PAGE): page_status(history, "demo", PAGE, {"a": "a", "b": "b"}, night(len(nights)))}
        files = generate(history, project, page_statuses, lambda path: "page/" * (path == PAGE))
        return {**files, "home": comparison(project, page_statuses, lambda path: "page/")}

    return publish


def tree(files, name="status.md"):
    return BeautifulSoup(markdown(files[name], extensions=["extra"]), "html.parser")


def texts(page, selector):
    return [" ".join(each.get_text(" ").split()) for each in page.select(selector)]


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


def test_the_json_keeps_format_1(publish):
    dates = {"date": "2026-01-02T02:00:00Z", "since": "2026-01-01T02:00:00Z"}
    page = {"path": PAGE, "state": "failing", "label": "Failing", "target": "live", **dates, "checked": 2, "total": 2}
    site = {"format": 1, "site": "demo", "state": "failing", "summary": "2 failing"}
    files = publish(*[steps("pf") + steps("f", **CHECKS)] * 2)
    assert json.loads(files["status/demo.json"]) == site | {
        "pages": [page],
        "failed_checks": ["checks/nodes.yml::demo::a"],
    }


def test_the_strip_holds_the_last_thirty_runs_in_signs(publish):
    page = tree(publish(*[steps("pp")] * 30, steps("eb"), steps("pf")))
    assert page.select_one(".gc-strip").text == "✓" * 28 + "?✗"
    assert "✗Failing" in page.text


def test_a_figure_is_drawn_against_its_reference(publish):
    bounds = {"speed": {"reference": 100.0, "tolerance": 10.0}}
    nights = [[result(status=s, metrics={"speed": v}, bounds=bounds)] for s, v in (("passed", 100.0), ("failed", 50.0))]
    svg = tree(publish(*nights)).svg
    assert svg["aria-label"] == "speed: 50 on 2026-01-02, reference 100 ± 10"
    on_reference, below = (point.split(",")[1] for point in svg.polyline["points"].split())
    assert svg.path["d"].startswith(f"M58 {on_reference}H")
    assert float(below) > float(svg.rect["y"]) + float(svg.rect["height"])


def test_a_nodes_figure_is_drawn_against_its_peers_and_its_past(publish):
    nights = [[sweep(5, hardware={4: "big"})], [sweep(5, {2: "failed"}, hardware={4: "big"})]]
    captions = texts(tree(publish(*nights)), "figcaption")
    assert [each.partition(" checks/")[0] for each in captions] == [
        "triad on 4 nodes (small): median 100 to 101, lowest 50 on n2, highest 103 on n3",
        "triad, median of those nodes , shaded from lowest to highest. Median of 1 earlier run: 101.5",
        "triad on n2: 50 (no reference). Median of 1 earlier run: 102",
        "triad on 1 node (big): median 104, lowest 104 on n4, highest 104 on n4",
        "triad, median of those nodes , shaded from lowest to highest. Median of 1 earlier run: 104",
    ]


def test_a_step_keeps_its_bounds(local_guide):
    (step,) = local_guide.follow(block("echo 95", r'metric="speed=(\d+)" reference=100 tolerance=10%'))
    assert step.bounds == {"speed": {"reference": 100, "tolerance": 10}}


def test_text_stays_text_and_one_cause_is_one_card(publish, local_guide):
    local_guide.site(title=HOSTILE)
    nodes = {"nodes": {HOSTILE: {"status": "failed", "message": HOSTILE}, "n2": {"status": "unchecked"}}}
    task = result(HOSTILE, "failed", message=HOSTILE, details=nodes, metrics={HOSTILE: 1.0}, **CHECKS)
    files = publish([*steps("pf", message=HOSTILE), task])
    for name in ("home", "status.md"):
        page = tree(files, name)
        assert not page.select("script, em, pre")
        assert all(each["href"].startswith(("page/", "#gc-demo-")) for each in page.select("a"))
        assert '<script>x</script> | [a](b) *c* {: .e} " ``` # f' in page.text
    assert "n2 – Not checked : 1" in texts(page, "tr")
    assert texts(page, ".gc-where") == ["page.md:1 , checks/nodes.yml:1"]


def test_causes_that_show_in_the_same_steps_share_a_card(publish):
    def probe(name, *modules):
        first, *others = ({"cause": f"{each} is gone", "line": line} for line, each in modules)
        return result(name, "failed", kind="probe", details={**first, "others": others})

    told = {"cause": "There is no z.", "cure": "Load w.", "detail": ""}
    last = result("b", "failed", details={"cause": "z is gone", "line": 9, "diagnosis": told})
    page = tree(publish([probe("a", (3, "x"), (4, "y"), (5, "z")), last]))
    assert [texts(card, "p:not(.gc-onset p), a")[1:] for card in page.select(".gc-card")] == [
        ["x is gone", "y is gone", "page.md:3"],
        ["There is no z.", "Cure: Load w.", "page.md:5", "page.md:9"],
    ]


def onset(files):
    (found,) = texts(tree(files), ".gc-onset")
    return found


def test_a_failure_says_what_changed_between_its_last_pass_and_its_first_failure(publish):
    def gpu(driver):
        nodes = {name: {"status": "passed", "driver": driver, "torch": "2.5"} for name in ("g1", "g2")}
        return [result("gpus", details={"nodes": nodes}, **CHECKS)]

    nights = [steps(letters) + gpu(driver) for letters, driver in (("pp", 1), ("pp", 550), ("pf", 570), ("pf", 2))]
    snapshots = enumerate([snapshot("old/1"), snapshot("wave/5.1"), snapshot("wave/5.4", minutes=30), snapshot("x/9")])
    assert onset(publish(*nights, snapshots=list(snapshots))) == (
        "Since 2026-01-03. It last passed on 2026-01-02. In between: driver (g[1-2]): was 550, is 570 "
        "partition short: max_time was 1h, is 30m module wave/5.1: gone module wave/5.4: new "
        "These are differences, not known causes. "
        "Modules, partitions and limits were compared on 2026-01-02 and 2026-01-03. Not known: the scheduler's version."
    )


@pytest.mark.parametrize(
    ("nights", "snapshots", "said"),
    [
        ("pf pf", {}, "Since 2026-01-01. No pass is recorded, so there is nothing to compare with."),
        (
            "pp pe pf",
            {},
            "Since 2026-01-03. It last passed on 2026-01-01. Nothing is known of what changed on the site.",
        ),
        ("pp pf", {0: snapshot("a/1")}, "Nothing is known of what changed"),
        ("pp pf", {0: snapshot("a/1"), 1: "{"}, "Nothing is known of what changed"),
        (
            "pp pp pf pf",
            {0: snapshot("a/1"), 3: snapshot("a/1")},
            "were the same on 2026-01-01 and 2026-01-04. Not known",
        ),
        ("pp fb pf", {}, "Since 2026-01-03. It last passed on 2026-01-01."),
    ],
)
def test_a_failure_claims_no_more_than_is_known(publish, nights, snapshots, said):
    assert said in onset(publish(*map(steps, nights.split()), snapshots=snapshots))


def test_an_edit_before_a_failure_is_named_and_a_rehearsals_pass_is_not_its_last(publish):
    said = onset(publish([result("a"), result("b", digest="old")], steps("pp", target="rehearsal"), steps("pf")))
    assert "last passed on 2026-01-01. In between: the step, or something that it rests on, was edited" in said


def test_an_error_is_shown_and_takes_the_place_of_a_tasks_pass(publish):
    page = tree(publish([*steps("pp"), sweep(2)], [*steps("pe", message="No queue."), sweep(2, {1: "error"})]))
    assert texts(page, ".gc-card > p") == ["? Could not be checked", "No queue.", "? Could not be checked", "A sweep."]
    assert texts(page, ".gc-grid li")[1] == "? n1 : Could not be checked"
    assert "Verified" in page.text


def test_an_old_pass_of_a_task_is_no_longer_a_plain_pass(publish):
    assert texts(tree(publish([sweep(1)])), "[data-head=Result]") == ["! Passed earlier", "! Passed earlier : 1"]


def test_ten_thousand_nodes_make_a_small_grid_and_every_one_is_named(publish):
    files = publish([sweep(10_000, {17: "failed", 4242: "failed", 9000: "unchecked"})])
    page = tree(files)
    assert len(page.select(".gc-grid li")) == 100 and len(files["status.md"]) < 50_000
    assert texts(page, ".gc-grid a") == [
        "✗ n[0-99] 1 failed",
        "✗ n[4200-4299] 1 failed",
        "– n[9000-9099] 1 not checked",
    ]
    failed, unchecked, passed = map(expand, texts(page, ".gc-sweep tbody th"))
    assert (failed, len(passed), unchecked) == (["n17", "n4242"], 9997, ["n9000"])
