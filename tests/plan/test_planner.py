import textwrap

import pytest

from guidecheck.errors import InputError
from guidecheck.pages import read_page
from guidecheck.plan import Account, plan_again, plan_page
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


@pytest.mark.parametrize(
    ("text", "value", "is_refused"),
    [
        ("ls <DIR>", "/srv/your-wheels/maxxx", False),
        ("ls <DIR>", "<STILL_BLANK>", True),
        ("ls /path/to/<DIR>", "data", True),
        ("ls <DIR> your_file", "data", True),
    ],
)
def test_a_filled_in_value_is_no_placeholder(plan, text, value, is_refused):
    steps = plan(block(text), block(text, title="job.sh"), replace={"<DIR>": value}).steps
    assert [bool(step.refusal) for step in steps] == [is_refused] * 2


@pytest.mark.parametrize(
    "part",
    [
        block("ls"),
        block("ls /home/$USER /users/ada /scratch/ada"),
        block("ls <USER>"),
        block("$ pwd\n/users/ada", label="console"),
        block("ls", "expect='{{ user }}'"),
        block("ls", "instead='ls {{ workspace }}'"),
        block("/scratch/ada", title="notes.txt"),
    ],
)
def test_to_plan_again_is_to_plan_for_that_account(plan, part):
    site = Site(connect="local://", replace={"<USER>": "{{ user }}"})
    account = Account("ada", "/users/ada", "/users/ada/your-first-job/home", {"/scratch/ada": "own"})
    first = plan(part, replace=site.replace)
    again = plan_again(first, site, account)
    assert again.steps == plan_page(first.page, site, account).steps
    assert not again.steps[0].refusal
