import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import guidecheck
from guidecheck.syntax.validity import first_fault

LINES = [
    *("if a; then", "if [ a ]", "then", "elif b; then", "else", "fi", "for a in b c; do", "for a", "while a", "do"),
    *("done", "done < a", "for ((i = 0; i < 2; i++)); do", "case $a in", "a|b) c ;;", "*)", ";;", "esac", "f() {", "{"),
    *(
        "}",
        "(",
        ")",
        "a",
        "a b # it's",
        "a |",
        "a &&",
        "a &",
        "a; b",
        'a "b',
        "a 'b'",
        'a "$(b "c")"',
        "a $(b",
        "a=(b c)",
    ),
    *("a `b`", "a ${b:-c}", "a $((1 + (2)))", "[[ a < b ]]", "a > b 2>&1", "a >", "a <(b)", "a \\", "a <<E\nb'\nE", ""),
]


def is_refused(text):
    return bool(subprocess.run(["bash", "-n"], input=text, text=True, capture_output=True).stderr)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=5))
def test_a_fault_is_one_that_bash_finds(lines):
    text = "\n".join(lines) + "\n"
    assert not first_fault(text) or is_refused(text)


@pytest.mark.parametrize(
    "test",
    [
        '[[ "a ]] b" == c ]]',
        "[[ $([[ -f a ]] || echo b) =~ c(d|e)\\ *= ]]",
        "[[ a && # it's so\n b ]]",
        "[[ $a =~ ^(b|c)$ ]]",
    ],
)
def test_a_test_ends_at_its_own_brackets(test):
    assert first_fault(f"if {test}; then :; fi") is None


def test_our_own_scripts_have_none():
    paths = list(Path(guidecheck.__file__).parent.rglob("*.sh"))
    assert paths
    assert [path for path in paths if first_fault(path.read_text())] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\nif b\nc\nfi", ("missing", 1, "if", "then")),
        ("a\nwhile b; do\nc", ("unclosed", 1, "while", "done")),
        ('a "b\nc "d"\ne', ("unclosed", 0, '"', '"')),
        ('a "b\nc"\nd "e', ("unclosed", 2, '"', '"')),
        ("a\nb | | c", ("unexpected", 1, "|", "")),
        ("if a; then\nfi", ("unexpected", 1, "fi", "")),
        ("a <<E\nb\nE ", ("here-document", 0, "<<", "E")),
    ],
)
def test_a_fault_is_placed_where_it_is_mended(text, expected):
    fault = first_fault(text + "\n")
    assert (fault.kind, fault.line, fault.token, fault.wanted) == expected
    assert is_refused(text + "\n")


def test_deep_nesting_is_let_through():
    assert first_fault("$( " * 5000) is None
