import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.syntax.shown import clean, count_found

seeded = settings(derandomize=True, max_examples=200, deadline=None)


def first_missing(shown, output):
    return next(iter(shown[count_found(shown, output) :]), None)


@pytest.mark.parametrize(
    ("shown", "output", "missing"),
    [
        (["one", "two ...", "four"], "one\ntwo   2\nthree\nfour\n", None),
        (["a  b", "", "  c"], "a\tb\r\nc", None),
        (["...", "[...]", "…"], "", None),
        (["a ... b", "x [...]", "v1.…"], "a b\nx\nv1.22", None),
        (["ok"], "\x1b[32mok\x1b[0m", None),
        (["True"], "Not True", "True"),
        (["6"], "16", "6"),
        (["two ..."], "twofold", "two ..."),
        (["ab...ba"], "aba", "ab...ba"),
        (["b", "a"], "a\nb", "a"),
        (["a", "a"], "a", "a"),
        (["a.*"], "abc", "a.*"),
    ],
)
def test_first_missing(shown, output, missing):
    assert first_missing(shown, output) == missing


def test_many_ellipses_on_a_megabyte_do_not_backtrack():
    line = "a..." * 50 + "b...a"
    assert first_missing([line], "a" * 1_000_000) == line


@seeded
@given(st.lists(st.text("ab", max_size=2), min_size=1, max_size=4).filter(any), st.text("ab", max_size=7))
def test_an_ellipsis_agrees_with_a_regular_expression(parts, line):
    assert (first_missing(["...".join(parts)], line) is None) == bool(re.fullmatch(".*".join(parts), line))


@pytest.mark.parametrize(
    ("output", "plain"),
    [
        ("\x1b[1;31mred\x1b(B\x1b[m\n", "red\n"),
        ("\x1b]0;title\x07a\x1b]8;;x\x1b\\b", "ab"),
        (" 10%\r 50%\r100%\r\nnext", "100%\nnext"),
        ("12345\rab", "ab345"),
        ("working\r\x1b[Kok", "ok"),
        ("a\x00\x07\tb", "a\tb"),
    ],
)
def test_clean(output, plain):
    assert clean(output) == plain


@seeded
@given(st.text("a [K;1m]\x1b\r\n\x07\x9b"))
def test_cleaning_leaves_no_control_character_and_every_line(output):
    assert clean(output).replace("\n", "").isprintable()
    assert clean(output).count("\n") == output.count("\n")
