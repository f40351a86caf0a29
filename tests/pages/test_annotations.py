from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.pages import Annotation, Block, Metric, parse_page

PATH = Path("page.md")
FENCE = "```bash\nls\n```\n"


def note(body):
    return f"<!-- guidecheck: {body} -->\n"


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        ("id=a skip='not \"here\"'", {"id": "a", "skip": 'not "here"'}),
        ("file=~/a.sh needs=gpu", {"file": "~/a.sh", "needs": "gpu"}),
        (r'input="a\" always', {"input": "a\\", "always": True}),
        (r'expect=a expect="b c" expect-re="\w"', {"expect": ("a", "b c"), "expect_re": (r"\w",)}),
        ("reject=`x` output=ignore exit=nonzero", {"reject": ("`x`",), "ignore_output": True, "exit": "nonzero"}),
        ("strict=false wait=False always exit=2", {"strict": False, "wait": False, "always": True, "exit": 2}),
        ("timeout=90s walltime=1h retries=2", {"timeout": 90, "walltime": 3600, "retries": 2}),
        ("instead=x input=y gpu=t.py known=z", {"instead": "x", "input": "y", "gpu": "t.py", "known": "z"}),
        ("metric=v=v=(.+) reference=-790 tolerance=10%", {"metric": Metric("v", "v=(.+)", -790, 79)}),
        ("metric=v=(.+) reference=5 tolerance=2", {"metric": Metric("v", "(.+)", 5, 2)}),
        ("metric=v=(.+) min=0 max=1e3", {"metric": Metric("v", "(.+)", min=0, max=1000)}),
    ],
)
def test_keys(body, fields):
    page = parse_page(note(body) + FENCE, PATH)
    assert page.faults == ()
    assert page.blocks[0].annotation == Annotation(line=1, **fields)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("ab '\\=`<>$é\t#-").filter(lambda value: "-->" not in value))
def test_a_quoted_value_is_kept_exactly(value):
    page = parse_page(note(f'input="{value}" always') + FENCE, PATH)
    assert (page.faults, page.blocks[0].annotation) == ((), Annotation(line=1, input=value, always=True))


def test_stacked_comments_merge_for_one_block():
    page = parse_page(note("expect=a") + "\n<!-- other tool -->\n" + note("expect=b always") + FENCE * 2, PATH)
    assert [block.annotation for block in page.blocks] == [Annotation(1, expect=("a", "b"), always=True), Annotation()]


def test_a_step_with_no_block_stands_alone():
    hidden, copy, fence = parse_page(note("hidden=pwd exit=1") + note("copy=a.py") + FENCE, PATH).blocks
    assert hidden == Block(1, 1, "", annotation=Annotation(1, hidden="pwd", exit=1), fenced=False)
    assert copy == Block(2, 2, "", annotation=Annotation(2, copy="a.py"), fenced=False)
    assert fence == Block(3, 4, "ls\n", "bash")


@pytest.mark.parametrize(
    "text",
    [f"```markdown\n{note('x')}```\n", "Write `<!-- guidecheck: x -->` there.\n", "<!-- guidecheck runs this -->\n"],
)
def test_only_text(text):
    page = parse_page(text + FENCE, PATH)
    assert (page.faults, page.blocks[-1].annotation) == ((), Annotation())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (note(""), "empty"),
        (note("timout=2s"), "Did you mean 'timeout'"),
        (note("exit=1 exit=2"), "twice"),
        (note("skip"), "no value"),
        (note('expect=""'), "empty"),
        (note('expect="a'), "cannot read"),
        (note("expect=“a”"), "straight quotes"),
        (note("expect-re=("), "not a regular expression"),
        (note("expect-re=a|"), "checks nothing"),
        (note("timeout=soon"), "length of time"),
        (note("timeout=0"), "longer than"),
        (note("exit=256"), "0 to 255"),
        (note("retries=-1"), "whole number"),
        (note("needs=cpu"), "gpu or live"),
        (note("strict=no"), "true or false"),
        (note("id=a::b"), "not a name"),
        (note("metric=v"), "NAME=REGEX"),
        (note("metric=v=x"), "one (group)"),
        (note("metric=v=(x) min=nan"), "not a number"),
        (note("metric=v=(x) min=2 max=1"), "above"),
        (note("metric=v=(x) reference=2"), "without 'tolerance'"),
        (note("min=2"), "without 'metric'"),
        (note("file=a expect=b"), "cannot go with"),
        (note("hidden=a copy=b"), "cannot go with"),
        (note("skip=a known=b"), "cannot go with"),
        (note("expect=ab reject=a"), "both expected and rejected"),
        (note("always") + "Prose.\n", "no code block follows"),
        (note("always") + note("hidden=x"), "no code block follows"),
        (note("always") + f"<!--\n{FENCE}-->\n", "no code block follows"),
        (note("always") + '=== "A"\n', "no code block follows"),
        (note('expect="a --> b"'), "would be ignored"),
        ("Run: " + note("always"), "would be ignored"),
        ("## Run " + note("always"), "would be ignored"),
        ("<!-- guidecheck: always\nexit=1 -->\n", "would be ignored"),
        ("<!--\nguidecheck: always\n-->\n", "would be ignored"),
        ("<!-- guidecheck timeout=2s -->\n", "would be ignored"),
        ("<!-- guidecheck always -->\n", "would be ignored"),
        ("<!-- Guide-Check: always -->\n", "would be ignored"),
        ("<!-- guidechek: always -->\n", "would be ignored"),
        ("<!— guidecheck: always —>\n", "would be ignored"),
        ("[//]: # (guidecheck: always)\n", "would be ignored"),
        ("<!-- guidecheck: always\n", "never closed"),
    ],
)
def test_faults(text, words):
    (fault,) = parse_page(f"# Title\n\n{text}{FENCE}", PATH).faults
    assert fault.line == 3
    assert words in str(fault)


def test_every_fault_and_every_block_is_reported():
    page = parse_page(note("id=a nope=1") + FENCE + note("id=a") + FENCE + note("always"), PATH)
    assert [fault.line for fault in page.faults] == [1, 5, 9]
    assert "already used on line 1" in page.faults[1].cause
    assert [block.line for block in page.blocks] == [2, 6]
