import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.shell.session import watching
from guidecheck.syntax.instrument import instrument

SIMPLE = [
    "true",
    "false",
    'echo "é $?"',
    "[ -f /nope ]",
    "! true",
    "echo a | cat | cat",
    "A=$(echo a; false)",
    "echo `echo a` >&2",
    "((n++))",
    "echo $((10#0$n))",
    "{ cat <<E && echo b\n$(echo a) && c\nE\n}",
    "{ cat <<E; false\na\nE\n}",
]
PAIRS = [
    "%s && %s",
    "%s &&\n%s",
    "%s || %s",
    "%s; %s",
    "%s # why\n%s",
    "%s\n%s",
    "( %s\n%s ) 2>&1",
    "{ %s; } 2>&1 && %s",
    "if %s; then %s; fi",
    "for i in 1 2; do %s\n%s; done",
    "echo a | while read -r a; do %s; %s; done",
    "case a in a) %s;; *) %s;; esac",
    "g() { %s; }; g; %s",
    'echo "$( %s\n%s )"',
]
texts = st.recursive(
    st.sampled_from(SIMPLE),
    lambda inner: st.builds(lambda form, *two: form % two, st.sampled_from(PAIRS), inner, inner),
    max_leaves=6,
)


def bash(text, *options):
    done = subprocess.run(["bash", *options], input=text, capture_output=True, text=True, timeout=20)
    return done.returncode, done.stdout, done.stderr


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts)
def test_marked_text_keeps_its_lines_and_does_the_same(text):
    marked = instrument(text).text
    assert marked.count("\n") == text.count("\n")
    assert bash(marked, "-n") == (0, "", "")
    assert bash("__gc_report() { :; }\n" + watching() + marked) == bash(text)


def test_arithmetic_with_a_command_in_it_keeps_its_value():
    assert bash(instrument("echo $((10000 + $(echo -n 123456 | tail -c 4)))").text) == (0, "13456\n", "")
