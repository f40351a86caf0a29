import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.syntax.statements import calls, split

seeded = settings(derandomize=True, max_examples=300, deadline=None)

STATEMENTS = [
    "ls",
    "a | b | c",
    "a | b | c >f # why",
    "a | b | export c",
    "d && e",
    "d >f 2>&1",
    "\\rm é",
    "A=1",
    "A=1 B=2",
    "export A",
    "a; b &",
    "a \\\n  --b",
    "a &&\n  b",
    "a |\n  b",
    "echo 'a\n\n# b'",
    "cat <<EOF >f\n$a\n\nfi\nEOF",
    "time {\n  a\n}",
    "time for a in b; do\n  c\ndone",
    "f() {\n  a | b | c\n  d && e\n}",
    "[ -f a ] || b",
    "A=(\n  b\n)",
]


@seeded
@given(st.lists(st.tuples(st.sampled_from(["", "\n", "# it's\n"]), st.sampled_from(STATEMENTS)), max_size=6))
def test_statements_come_apart_as_they_were_put_together(parts):
    text, expected = "", []
    for gap, statement in parts:
        expected.append(((text + gap).count("\n"), statement))
        text += f"{gap}{statement}\n"
    assert [(each.line, each.text) for each in split(text)] == expected


@seeded
@given(st.lists(st.sampled_from([*"ab é\n\n\\'\"`$(){}<>|&;#", "<<E", "\nE\n", "time "]), max_size=20).map("".join))
def test_any_text_is_cut_into_its_own_lines(text):
    lines, reached = text.split("\n"), 0
    for statement in split(text):
        assert statement.line >= reached
        reached = statement.line + statement.text.count("\n") + 1
        assert statement.text == "\n".join(lines[statement.line : reached])
    assert all(call.words for call in calls(text))


@pytest.mark.parametrize(
    "before",
    ["a | b | c", ": $((10#$n)) ${a:$i:1} !(b) 3<>c", "cat <<A <<B\nit's\nA\nb\nB", "cat <<END\nENDIF\nEND"],
)
def test_a_command_is_found_on_its_line_after_hard_syntax(before):
    found = calls(f"{before}\n\\rm 'a b' && ls")[-2]
    assert (found.words, found.line) == (("rm", "a b"), before.count("\n") + 1)
