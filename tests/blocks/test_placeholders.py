import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.blocks.placeholders import Placeholder, find_placeholders, substitute

seeded = settings(derandomize=True, max_examples=200, deadline=None)
FORMS = [
    *("<account>", "<PROJECT_NAME>", "<your project>", "<job.sh>", "{vsc_account_number}", "{{ macro }}", "YOUR_X"),
    *("your_username", "/path/to/data", "XXXX", "suxxx-somebudget", "[your account]", "[budget code]"),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "script",
    [
        "echo café\r\nsbatch -A @ job.sh\r\n",
        "ls\nexport A=@",
        "#!/bin/bash\n#SBATCH --account=@  # as in <other>",
        "cat > job.sh <<EOF\n#PBS -A @\nEOF",
        "cat > job.sh <<EOF\n#!/bin/bash\ncd @ # <other>\nEOF",
    ],
)
def test_forms(script, form):
    line = script[: script.index("@")].count("\n")
    assert find_placeholders(script.replace("@", form)) == [Placeholder(form, line)]


@pytest.mark.parametrize(
    ("script", "texts"),
    [
        ('cd "<PROJECT_NAME>" \'/a/<user>\' "by <your name>"', ["<PROJECT_NAME>", "<user>", "<your name>"]),
        ("echo /proj/<PROJECT>/{login}", ["<PROJECT>", "{login}"]),
        ("cat slurm-<id>.out project_<n>", ["<id>", "<n>"]),
        ("ssh <user>@<host>", ["<user>", "<host>"]),
        ("grep x <file>", ["<file>"]),
        ("python -c 'open(\"/path/to/x\")'", ["/path/to/x"]),
    ],
)
def test_in_context(script, texts):
    assert [each.text for each in find_placeholders(script)] == texts


@pytest.mark.parametrize(
    "script",
    [
        *(
            "sort <in >out",
            "cat <a.txt>b.txt",
            "a <in 2>&1",
            "cat <<EOF>f\nx\nEOF",
            "diff <(a) <(b)",
            "(( a<b && c>d ))",
        ),
        *("echo ${name} {a,b} {1..3} ${a[idx]}", "find . -exec rm {} +", "xargs -I{file} ls {file}", "{ ls; }"),
        *("awk '{print}' f", "jq '{name}'", "python3 -c \"print(f'{name} <b> {{x}}')\"", "sed 's/<NAME>/ada/' f"),
        "cat > a.cc <<EOF\n#include <stdio.h>\nvector<int> v; a[my_index]; f'{name}'\nEOF",
        *("echo 'vector<int>'", "echo '<h1>Hi</h1>' '<br>'", 'echo "usage: $0 <file>"', 'echo "[job done]"'),
        *("mktemp foo.XXXX", "[ -f x ] && [[ a ]]", "ls [abc]* [a-z]*", "grep '[a-z ]' f", "pip install jax[cuda]"),
        *(
            "# use <account>",
            "ls # /path/to/x",
            "##SBATCH -A <account>",
            "curl -w %{http_code}",
            "YOUR_X=1; ls $YOUR_X",
        ),
        "podman ps --format '{{.Names}}'",
    ],
)
def test_real_code_has_none(script):
    assert find_placeholders(script) == []


def test_other_languages_have_only_the_unmistakable():
    text = "f'{name} <b> <PAD> xxxx'\nopen('/path/to/x', YOUR_KEY)\np = '<PROJECT>'\nArray<MAX_N> your_list"
    assert find_placeholders(text, shell=False) == [
        Placeholder("/path/to/x", 1),
        Placeholder("YOUR_KEY", 1),
        Placeholder("<PROJECT>", 2),
    ]


@seeded
@given(st.lists(st.sampled_from([*FORMS, *"\n\r'\"#é<{ ", "cat <<E\n", "\nE\n", "#!/bin/sh\n", "$("])).map("".join))
def test_a_placeholder_is_on_the_line_given(text):
    assert all(each.text in text.split("\n")[each.line] for each in find_placeholders(text))


def test_substitution_is_literal_longest_first_and_one_pass():
    table = {"<a>": "<b>", "<b>": r"\1", "<a>.*": "long", "unused": "x", "": "x"}
    assert substitute("<a> <b> <a>.*", table) == (r"<b> \1 long", {"<a>": "<b>", "<b>": r"\1", "<a>.*": "long"})
    assert substitute("text", {}) == ("text", {})
