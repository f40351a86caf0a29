import textwrap

import pytest

from guidecheck.errors import InputError
from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Site

from support.harness import block


@pytest.fixture
def plan(tmp_path):
    def make(*parts, **site):
        (tmp_path / "page.md").write_text("".join(parts))
        return plan_page(read_page(tmp_path / "page.md"), Site(connect="local://", **site))

    return make


def typed(plan):
    return [command.text for step in plan.steps for command in step.commands]


def test_steps_are_named_by_heading_or_id(plan):
    steps = plan("# Set up\n\n", block("a"), block("b"), block("c", "id=set-up-2"), "## Go\n\n", block("d")).steps
    assert [step.name for step in steps] == ["set-up", "set-up-3", "set-up-2", "go"]


@pytest.mark.parametrize(
    ("tabs", "actions"), [([], ["run", "none"]), (["blue"], ["none", "run"]), (["Green"], ["unchecked"] * 2)]
)
def test_tabs(plan, tabs, actions):
    parts = [f'=== "{title}"\n\n' + textwrap.indent(block("ls"), "    ") for title in ("Red", "Blue")]
    assert [row.action for row in plan(*parts, tabs=tabs).rows] == actions


def test_front_matter_fills_placeholders_longest_first_in_one_pass(plan):
    front = "---\nguidecheck:\n  vars: {n: 3}\n  replace: {AA: 'A{{ n }}'}\n---\n\n"
    found = plan(front, block("echo AA A"), replace={"A": "b", "AA": "site"})
    assert typed(found) == ["echo A3 b"]
    assert (found.steps[0].commands[0].line, len(found.steps[0].adaptations)) == (8, 2)


def test_a_digest_covers_the_steps_before_but_not_the_prose(plan):
    first = plan(block("a"), block("b")).steps[1].digest
    assert plan("Words.\n\n", block("a"), block("b")).steps[1].digest == first
    assert plan(block("c"), block("b")).steps[1].digest != first


@pytest.mark.parametrize(
    "text",
    [
        block("words", 'expect="a"', label="text"),
        block("print(1)", 'expect="a"', label="python", title="a.py"),
        "<!-- guidecheck: copy=nope.txt -->\n",
        "<!-- guidecheck: copy=../outside.txt -->\n",
    ],
)
def test_a_key_that_cannot_be_honoured_is_an_error(plan, text):
    with pytest.raises(InputError, match=r"page\.md:1"):
        plan(text)
