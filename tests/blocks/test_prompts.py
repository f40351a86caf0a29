import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.blocks.prompts import Exchange, other_prompt, split_prompts
from guidecheck.syntax.lexer import CommandReader

seeded = settings(derandomize=True, max_examples=300, deadline=None)
PROMPTS = [
    *("$ ", "$> ", "% ", "> ", "h$ ", "bash-4.2$ ", "~/src$ ", "  $ ", "$\xa0", "(env) $ ", "(env) [u@h d]$"),
    *(
        "[me@login01(x) ~]$ ",
        "[<user>@h ~]$",
        "[root@h ~]# ",
        "me@h:~> ",
        "me@h> ",
        "me@h:~$ ",
        "me@h ~ % ",
        "<me>@h:/a/b> ",
    ),
    *("login01 $ ", "login01% ", "login01> ", "cedar $ ", "h:~ me$ ", "(base) h:~ $ ", "~/lab $ ", "/scratch$ ", "❯ "),
    *("-bash-4.2$ ", "me@h lab$ ", "me@h [~] $ ", "[x] me@h:~$ ", "[me@h ~][12]$ ", "me@h:~/lab (main)$ "),
]
COMMANDS = [
    "ls",
    "sbatch -A <account> job.sh",
    "echo for if { # it's |",
    'echo "it\'s" \\" ${#x} $((1<<2)) <<<a',
    "srun \\\n  -n 2 \\\n  hostname",
    "ls |\n  wc -l",
    "true &&\n  echo done",
    "echo 'a\n$ b'",
    'x="$(echo "a\nb")"',
    "cat > f <<'END'\n$ text\n> it's\n\nEND",
    "cat <<-A <<B\n\ta\n\tA\nb\nB",
    "for i in 1 2\ndo\n  if true; then echo done; fi\ndone",
    "while read -r x; do\n  echo $x\ndone < f",
    "case $x in\n  a) echo;;\nesac",
    "f() {\n  echo }\n}",
    "function f {\n  ls\n}",
    "a=(\n  1\n)",
]


def pairs(text, label=""):
    return [(each.command, *each.shown) for each in split_prompts(text, label)]


@pytest.mark.parametrize("prompt", PROMPTS)
def test_prompt_forms(prompt):
    assert split_prompts(f"{prompt}echo $A > b\r\nout\r\n{prompt}pwd\r\n{prompt.rstrip()}\r\n") == [
        Exchange(0, "echo $A > b", ("out",), False),
        Exchange(2, "pwd", (), False),
    ]


@pytest.mark.parametrize("second", ["", "> "])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_goes_on_until_bash_would_run_it(command, second):
    typed = command.replace("\n", "\n" + second)
    assert pairs(f"$ {typed}\nout\n$ pwd\n") == [(command, "out"), ("pwd",)]


@pytest.mark.parametrize(
    "script",
    [*COMMANDS, "", "$CC a.c", "# apt install x", "ls\n> empty", "scp a \\\n  me@h:~/$D", "> library(x)", "ls\n% x"],
)
def test_scripts_have_no_prompts(script):
    assert split_prompts(script) is None


def test_another_languages_comment_is_no_prompt():
    assert split_prompts("% add them\nx = 1", "MATLAB") is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# first\n\n$ a\nout\n\n# then\n$ b\n# kept", [("a", "out"), ("b", "# kept")]),
        ("Welcome\nHere's how:\n$ a", [("", "Welcome", "Here's how:"), ("a",)]),
        ("$ cat f\n#SBATCH -n 1\n$ b", [("cat f", "#SBATCH -n 1"), ("b",)]),
        ("$ diff a b\n> new\n% Total", [("diff a b", "> new", "% Total")]),
        ("$ sort a \\\n    > b", [("sort a \\\n    > b",)]),
        ("$ cat <<E\n> quoted\nE", [("cat <<E\n> quoted\nE",)]),
        ("$ echo 'oops\n$ pwd", [("echo 'oops",), ("pwd",)]),
        ("$ for i in 1; do\n$ echo\n$ done", [("for i in 1; do\necho\ndone",)]),
        ("$\nstray", [("", "stray")]),
        (">>> print(x)\n...\n9", [("print(x)", "...", "9")]),
        (">>> for i in x:\n...     print(i)\n...\n...\n9", [("for i in x:\n    print(i)", "...", "9")]),
        (">>> if x:\n...     f()\n... else:\n...     g()\n1", [("if x:\n    f()\nelse:\n    g()", "1")]),
        (">>> f(1,\n... 2)\n... 3", [("f(1,\n2)", "... 3")]),
        (">>> f(1,\n  2)\n3", [("f(1,\n  2)", "3")]),
        (">>> f(<n>,\n... 2)", [("f(<n>,\n2)",)]),
    ],
)
def test_what_is_command_and_what_is_shown(text, expected):
    assert pairs(text) == expected


def test_python_inside_a_shell_session():
    assert split_prompts("$ python3\n>>> 6 * 7\n42\n$ ls") == [
        Exchange(0, "python3", (), False),
        Exchange(1, "6 * 7", ("42",), True),
        Exchange(3, "ls", (), False),
    ]


@seeded
@given(st.lists(st.sampled_from(["$ ", ">>> ", "... ", "> ", "\n", "\n", *"'\"\\|(){}a ", "<<a", "if ", "fi"])))
def test_every_line_of_a_command_is_on_its_line_of_the_page(pieces):
    text = "".join(pieces)
    lines = text.split("\n")
    for exchange in split_prompts(text) or []:
        for offset, typed in enumerate(exchange.command.split("\n")):
            assert lines[exchange.line + offset].endswith(typed)


@pytest.mark.parametrize("line", ["$ if x", "for x"])
def test_commands_that_never_end_are_not_each_followed_to_the_end_of_the_block(monkeypatch, line):
    read, wants_more = [], CommandReader.wants_more
    monkeypatch.setattr(CommandReader, "wants_more", lambda self, line: read.append(line) or wants_more(self, line))
    assert split_prompts(f"{line}\n" * 400 + "$ ls")[-1].command == "ls"
    assert len(read) < 400 * 40


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("module load a\n$ echo ok\nok", ["module load a", "echo ok"]),
        ("# First\ncd lab\nsbatch \\\n  job.sh\nSubmitted batch job 7\n$ ls", ["cd lab", "sbatch \\\n  job.sh", "ls"]),
        ("cat >a <<EOF\ncd b\nEOF\n$ ls", ["cat >a <<EOF\ncd b\nEOF", "ls"]),
        ("python3 -q\n>>> 1 + 1\n2", ["python3 -q", "1 + 1"]),
        ("Last login: today\ncd lab\n$ ls", ["", "ls"]),
        ("salloc: Granted job allocation 7\n$ ls", ["", "ls"]),
        ("cd to the folder, then\n$ ls", ["", "ls"]),
    ],
)
def test_a_command_above_the_first_prompt_is_not_dropped(text, commands):
    assert [each.command for each in split_prompts(text)] == commands


@pytest.mark.parametrize(
    "output",
    ["❯ GitHub Account", "US$ 3 an hour", "mesh> solver", "progress 100% done", "[me@h lab] started", "n01> 42"],
)
def test_output_that_looks_like_a_prompt_is_not_typed(output):
    assert pairs(f"$ solve\n{output}\n$ pwd") == [("solve", output), ("pwd",)]


def test_a_prompt_without_its_sign_counts_where_the_block_begins_with_it():
    assert pairs("[me@h lab] ls a\nb\n[me@h ~] pwd") == [("ls a", "b"), ("pwd",)]
    assert split_prompts("[proxy:0:0@n1] launch failed") is None


def test_a_containers_prompt_is_told_from_the_sites():
    found = split_prompts("$ singularity shell a.sif\nSingularity> \n(env) Singularity a.sif:~> ls\na\nApptainer> exit")
    assert [(each.prompt, each.command, *each.shown) for each in found] == [
        ("site", "singularity shell a.sif"),
        ("container", ""),
        ("container", "ls", "a"),
        ("container", "exit"),
    ]


def test_a_session_may_go_on_at_another_node():
    assert pairs("login01> salloc\nn042> ./solve\nok") == [("salloc",), ("./solve", "ok")]


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("Apptainer> python3 --version", ""),
        ("sftp> put a.txt", "sftp>"),
        ("dbg all> quit", "dbg all>"),
        ("(gdb) run", "(gdb)"),
        ("PS C:\\Users> dir", "PS C:\\Users>"),
        ("solver> refine 2", "solver>"),
        ("gmx2023> out.log", "gmx2023>"),
        ("$ cat session.log\nsftp> put a.txt", ""),
        ("cat> a.txt", ""),
        ("solve > a.txt", ""),
        ("(gdb) me@h:~$ ls", ""),
    ],
)
def test_another_programs_prompt_is_named(text, prompt):
    assert other_prompt(split_prompts(text) or [Exchange(0, text, (), False)]) == prompt


@seeded
@given(st.sampled_from(PROMPTS), st.sampled_from(["", "# first\n", "\n"]), st.text("abc 12.:=/-", max_size=20))
def test_no_prompt_reaches_a_command(prompt, above, output):
    found = split_prompts(f"{above}{prompt}echo 1\n{output}\n{prompt}pwd")
    assert [each.command for each in found] == ["echo 1", "pwd"] and not other_prompt(found)
