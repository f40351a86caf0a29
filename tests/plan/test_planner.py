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


def test_python_i_with_its_input_from_a_pipe_is_left_alone(plan):
    assert typed(plan(block("echo 1 | python3 -i"))) == ["echo 1 | python3 -i"]


@pytest.mark.parametrize(
    "command", ["srun --pty ./a.out", "salloc -N1 ./mesh", "salloc bash run.sh", "srun gcc -I inc a.c", "srun -I id"]
)
def test_the_output_of_a_program_in_an_allocation_is_compared(plan, command):
    shown = "salloc: Granted job allocation 7\nsalloc: Nodes n1 are ready for job\n42\nsalloc: Relinquishing job"
    (found,) = plan(block(f"$ {command}\n{shown}")).steps[0].commands
    assert (found.shown, found.opens_session) == (("42",), False)


@pytest.mark.parametrize(
    "command",
    ["qsub -I -V", "qsub -IX", "salloc", "salloc zsh", "salloc srun --pty bash", "srun --pty /bin/bash --rcfile x"],
)
def test_the_greeting_of_a_session_is_not_compared(plan, command):
    (found,) = plan(block(f"$ {command}\nWelcome")).steps[0].commands
    assert (found.shown, found.opens_session) == ((), True)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("srun --gres gpu:1 nvidia-smi", ()),
        ("salloc -G 1 srun --pty nvidia-smi", ()),
        ("ssh login.example.org 'squeue --me'", ()),
        ("srun -J date cat a", ("42",)),
        ("ssh login.example.org cat date", ("42",)),
    ],
)
def test_a_listing_is_one_wherever_it_runs(plan, command, shown):
    assert plan(block(f"$ {command}\n42"), hosts=["login.example.org"]).steps[0].commands[0].shown == shown


def test_watch_runs_once_whatever_options_its_command_has(plan):
    assert typed(plan(block("watch nvcc --version")))[0].startswith("sh -c")


def test_what_follows_an_editor_is_the_next_block_of_the_sites_own_tabs(plan):
    def tabs(*blocks):
        return [f'=== "{number}"\n\n' + textwrap.indent(each, "    ") for number, each in enumerate(blocks)]

    steps = plan(*tabs(block("nano a.py"), block("vi a.py")), block("print(1)", label="python")).steps
    assert [(step.refusal, step.file and step.file.name) for step in steps] == [(None, None), (None, "a.py")]
    steps = plan(*tabs(block("nano a.py"), block("print(1)", label="python")), block("python a.py")).steps
    assert steps[0].refusal
    assert [command.text for command in steps[1].commands] == ["python a.py"]


def test_a_copy_that_cannot_be_read_is_an_error_of_the_page(plan):
    with pytest.raises(InputError, match="cannot be read"):
        plan(f"<!-- guidecheck: copy={'a' * 300} -->\n")


@pytest.mark.parametrize(
    ("title", "text", "action"),
    [
        ("login.example.org", "ls", "run"),
        ("ada@example.org", "ls", "run"),
        ("water.com", "ls", "write"),
        ("run.gpu.sh", "ls", "write"),
        ("run.gpu.de", "#!/bin/bash\nls", "write"),
    ],
)
def test_a_title_that_names_a_host_names_no_file(plan, title, text, action):
    assert [row.action for row in plan(block(text, title=title)).rows] == [action]


def test_timings_and_sshs_farewell_are_not_held_to_the_letter(plan):
    text = "$ time make\nbuilt\nreal\t0m1.003s\n$ exit\nConnection to login.example.org closed."
    [step] = plan(block(text, label="console")).steps
    assert [command.shown for command in step.commands] == [("built", "real ..."), ()]
