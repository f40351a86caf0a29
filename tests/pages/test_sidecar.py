"""`checks/pages/PATH.yml`."""

import pytest

from guidecheck.errors import InputError
from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Project

from support.harness import block
from support.planning import actions

PAGE = (block("echo one"), block("echo two", "timeout=1m"), "Some say `mkdir w`.\n\n", block("echo two again"))


def plan(guide, sidecar, *blocks):
    guide.write("checks/pages/page.yml", sidecar)
    return plan_page(read_page(guide.page(*(blocks or PAGE))), Project(guide.root).site("demo"))


def test_it_annotates_the_block_that_it_matches_and_the_page_wins(local_guide):
    steps = plan(local_guide, "blocks:\n  - {match: echo two, nth: 1, timeout: 9m, expect: [a, b]}\n").steps
    assert [(step.annotation.timeout, step.annotation.expect) for step in steps] == [
        (None, ()),
        (60, ("a", "b")),
        (None, ()),
    ]


def test_it_adds_steps_and_makes_one_of_inline_code(local_guide):
    local_guide.write("checks/pages/data.txt", "1\n")
    found = plan(local_guide, "blocks:\n  - {match: one, copy: data.txt, hidden: date}\n  - match: mkdir w\n")
    assert actions(found) == ["> data.txt", "date", "echo one", "echo two", "mkdir w", "echo two again"]


def test_it_changes_the_digests_from_its_step_on(local_guide):
    before, after = (plan(local_guide, text).steps for text in ("", "blocks: [{match: again, expect: x}]"))
    assert [a.digest == b.digest for a, b in zip(before, after, strict=True)] == [True, True, False]


def test_it_takes_the_keys_of_front_matter_as_people_save_them(local_guide):
    found = plan(local_guide, "\ufeffinfer: [inline]\r\nreplace: {w: work}\r\n", "Run `mkdir w`.")
    assert actions(found) == ["mkdir work"]


@pytest.mark.parametrize(
    ("sidecar", "line", "words"),
    [
        ("blocks:\n  - match: gone\n", 2, "no block or inline command"),
        ("blocks:\n  - match: echo two\n", 2, "lines 8, 14"),
        ("blocks:\n  - match: echo two\n    nth: 3\n", 2, "only 2"),
        ("blocks:\n  - match: one\n    timout: 1m\n", 3, "timeout"),
        ("blocks:\n  - match: one\n    copy: ../../secret\n", 3, "outside"),
        ("owner: a\ntimeout: 1m\n", 2, "item of `blocks`"),
        ("after: [gone.md]\n", 1, "no page 'gone.md'"),
        ("after: [page.md]\n", 1, "circle"),
    ],
)
def test_a_fault_names_the_sidecars_line(local_guide, sidecar, line, words):
    with pytest.raises(InputError) as caught:
        plan(local_guide, sidecar)
    assert f"page.yml:{line}:" in str(caught.value) and words in str(caught.value)


def test_a_sidecar_whose_page_is_gone_is_an_error(local_guide):
    local_guide.page(block("true"))
    local_guide.write("checks/pages/old.yml", "infer: true\n")
    run = local_guide.pytest()
    assert run.returncode and "there is no page old.md" in run.output and "Traceback" not in run.output


def test_lint_honours_its_nolint(local_guide):
    local_guide.page(block("srun --time=1h true"))
    found = local_guide.cli("lint", "site_docs", "--format=json")
    rule = found.stdout.split('"rule": "')[1].partition('"')[0]
    local_guide.write("checks/pages/page.yml", f"blocks: [{{match: srun, nolint: {rule}}}]")
    assert (found.returncode, local_guide.cli("lint", "site_docs").returncode) == (1, 0)
