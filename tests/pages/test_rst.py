from pathlib import Path
from textwrap import indent

import pytest
from docutils import nodes
from docutils.core import publish_doctree
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.pages import Tab, parse_page

PATH = Path("page.rst")
CODE = ".. code-block:: bash\n\n   ls\n\n"


def blocks(text):
    page = parse_page(text, PATH)
    assert page.faults == ()
    return page.blocks


LEAVES = [CODE, "Type::\n\n  if x; then\n     y\n\n  fi\n\n", "::\n\n\tpwd\n\n", "Words.\n\n", "::\n\n$ a\n$ b\n\n"]
LEAVES += ["..\n   Hidden::\n\n      no\n\n", "Shown::\n\n   .. code:: sh\n\n      inner\n\n"]
HOLDERS = [("- Item\n\n", 2), ("#. Item\n\n", 3), (".. note::\n\n", 4), ("Term\n  Meaning\n\n", 2), ("Quote:\n\n", 1)]


def hold(holder, text):
    return holder[0] + indent(text.expandtabs(), " " * holder[1])


def joined(parts):
    return st.lists(parts, min_size=1, max_size=3).map("Then.\n\n".join)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.recursive(st.sampled_from(LEAVES), lambda inner: st.builds(hold, st.sampled_from(HOLDERS), joined(inner))))
def test_docutils_finds_the_same_code(text):
    tree = publish_doctree(text, settings_overrides={"syntax_highlight": "none", "halt_level": 2})
    found = blocks(text)
    assert [block.text for block in found] == [node.astext() + "\n" for node in tree.findall(nodes.literal_block)]
    for block in found:
        for offset, line in enumerate(block.text.splitlines()):
            assert text.split("\n")[block.line_at(offset) - 1].endswith(line)


PIECES = ["\n", "\n", "\n\n", " ", "   ", "\t", "- ", "..", ".. ", "::", "x", "===", "+--+", "|", ":a:", "$ ", ">>> "]
PIECES += [".. code::", ".. tab:: A", ".. guidecheck: ", "id=a", ".. parsed-literal::", ".. include:: ", "\\"]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_a_page(text):
    page = parse_page(text, PATH)
    assert all(1 <= each.line <= text.count("\n") + 1 for each in (*page.blocks, *page.faults))


def test_label_title_heading_and_annotation():
    text = "=====\nSet up\n=====\n\n.. guidecheck: id=a nolint=x,y nolint=z\n\n.. sourcecode:: BASH\n"
    (block,) = blocks(text + "   :caption: ``job.sh``\n\n   ls \\  \n".replace("\n", "\r\n"))
    assert (block.line, block.first_line, block.text, block.label) == (7, 10, "ls \\\n", "bash")
    assert (block.title, block.heading, block.annotation.nolint) == ("job.sh", "set-up", ("x", "y", "z"))


def test_literal_blocks_take_the_highlight_default():
    first, second = blocks("A::\n\n  ls\n\n.. highlight:: sh\n\n.. guidecheck: id=b\n\nB\nand::\n\n  pwd\n")
    assert (first.label, second.label, second.line, second.annotation.id) == ("", "sh", 10, "b")


@pytest.mark.parametrize("comment", [".. guidecheck:: id=a", ".. guidechek: id=a", "..guidecheck: id=a"])
def test_a_mistyped_annotation_is_a_fault(comment):
    (fault,) = parse_page(f"{comment}\n\n{CODE}", PATH).faults
    assert (fault.line, "would be ignored" in fault.cause) == (1, True)


@pytest.mark.parametrize(("outer", "inner"), [("tabs", "group-tab"), ("tabs", "tab"), ("tab-set", "tab-item")])
def test_tabs(outer, inner):
    tabs = "".join(hold((f".. {inner}:: {title}\n\n", 3), CODE) for title in "AB")
    found = blocks(hold((f".. {outer}::\n\n", 2), tabs) * 2)
    assert [block.tabs for block in found] == [(Tab("A", ("A", "B"), 0),), (Tab("B", ("A", "B"), 1),)] * 2


def test_code_in_a_table():
    (block,) = blocks("+---+------+\n| a | ::   |\n|   |      |\n|   |   ls |\n+---+------+\n")
    assert (block.text, block.first_line) == ("ls\n", 4)


def test_substitutions():
    (block,) = blocks(".. |v| replace:: 3.2\n\n.. parsed-literal::\n\n   ml **a**/|v| | cat\n   ml b/|w|\n")
    assert (block.text, block.unresolved) == ("ml a/3.2 | cat\nml b/|w|\n", ("|w|",))
