"""Runs the example of docs/library.md, and plans that of the longer PyTorch tests."""

import re

from manual.examples import PAGES, code, examples, table

from guidecheck.sites import templates
from guidecheck.sites.checks.includes import LIBRARY, read_source

from support.checks import running


@examples("library.md", play="After maintenance")
def test_the_example_passes(guide, play):
    with running(guide, play.text) as (run, names):
        results = [run.result(name) for name in names]
    assert [each.status for each in results] == ["passed"] * 5, [each.message for each in results]


@examples("gpu.md", play="burn: 2m")
def test_the_longer_tests_are_a_valid_play(local_guide, play):
    with running(local_guide, play.text) as (_, names):
        assert names == ["every-gpu-works-under-load", "every-node-sums-with-another"]


def test_each_check_has_a_row_with_its_variables():
    shared = {"workspace", *code(PAGES["library.md"].read_text().partition("## The checks")[0].partition("|")[2])}
    rows = {code(row[0])[0]: set(code(row[2])) for row in table("library.md", "The checks")}
    assert rows.keys() == {path.stem for path in LIBRARY.glob("*.yml")}
    for name, listed in rows.items():
        used = templates.names_in(read_source(LIBRARY / f"{name}.yml")[1])
        assert {each for each in used - shared - listed if not re.match("guidecheck_", each)} == set(), name
