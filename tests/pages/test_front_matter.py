from pathlib import Path

import pytest

from guidecheck.pages import parse_page


def page(front):
    return parse_page(f"---\n{front}\n---\n```bash\nls\n```\n", Path("page.md"))


def test_our_section():
    read = page("# Note\ntitle: T\nguidecheck:\n  owner: me\n  replace: {<A>: b, 12: 4}\n  vars: {n: [1]}")
    assert (read.owner, read.replace, read.vars, read.faults) == ("me", {"<A>": "b", "12": "4"}, {"n": [1]}, ())
    assert (read.blocks[0].line, read.blocks[0].heading) == (9, "step")


def test_other_front_matter_may_be_broken():
    assert page("title: a: b").faults == ()
    read = page("title: a: b\nguidecheck:\n  owner: me\ntitle: c")
    assert (read.owner, read.faults) == ("me", ())


@pytest.mark.parametrize(
    ("front", "line", "words"),
    [
        ("guidecheck:\n  onwer: me", 3, "Did you mean 'owner'"),
        ("a: 1\nguidechek: {owner: me}", 3, "Did you mean 'guidecheck'"),
        ("guidecheck:\nowner: me", 2, "not a mapping"),
        ("guidecheck:\n\towner: me", 3, "tab"),
        ("guidecheck: {}\nguidecheck: {}", 3, "duplicate"),
        ("guidecheck:\n  owner: [a]", 3, "not text"),
        ("guidecheck:\n  vars: [a]", 3, "not a mapping"),
        ("guidecheck:\n  replace:\n    V: 3.10", 4, "quotes"),
        ("guidecheck:\n  replace:\n    V: 0755", 4, "quotes"),
        ("guidecheck:\n  replace:\n    '': x", 4, "empty"),
        ("guidecheck: {owner: me}\n\n```\n```", 1, "never closed"),
    ],
)
def test_faults(front, line, words):
    read = page(front)
    (fault,) = read.faults
    assert fault.line == line
    assert words in str(fault)
    assert read.blocks[-1].text == "ls\n"
