import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.errors import InputError
from guidecheck.files import load_yaml
from guidecheck.syntax.yaml_edits import Suggestion, quoted, with_items, with_suggestions, with_true

PATH = Path("s.yml")
RUNS = [
    ("a: 1\n", 'a: 1\nrun:\n  - "n"\n'),
    ("a: 1  # no end", 'a: 1  # no end\nrun:\n  - "n"\n'),
    ("---\n  a: 1\n...\n", '---\n  a: 1\n  run:\n    - "n"\n...\n'),
    ("a: |\n  run: x\n", 'a: |\n  run: x\nrun:\n  - "n"\n'),
    ("run:  # none\n\n# of a\na: 1\n", 'run:  # none\n  - "n"\n\n# of a\na: 1\n'),
    ("run: []  # none\na: 1\n", 'run:  # none\n  - "n"\na: 1\n'),
    ("run: ~\n", 'run:\n  - "n"\n'),
    ("'run': x,y  # one\n", '\'run\': ["x,y", "n"]  # one\n'),
    ("run: >-  # one\n  x\na: 1\n", 'run: ["x", "n"]  # one\na: 1\n'),
    ("run: [x, '!y' ]  # two ]\n", "run: [x, '!y', \"n\" ]  # two ]\n"),
    ("run: [x,]\n", 'run: [x, "n",]\n'),
    ("run: [  # none\n]\n", 'run: ["n"  # none\n]\n'),
    ("run: [\n    x  # one, only\n]\n", 'run: [\n    x,  # one, only\n    "n",\n]\n'),
    ("run: [\n  x,\n  # y,\n]\n", 'run: [\n  x,\n  # y,\n  "n",\n]\n'),
    ("run:\n- x  # one\n# of a\na: 1\n", 'run:\n- x  # one\n- "n"\n# of a\na: 1\n'),
    ("run:\n    - x\n    # - y\n\na: 1\n", 'run:\n    - x\n    # - y\n    - "n"\n\na: 1\n'),
    ("run:\n  -\n    x", 'run:\n  -\n    x\n  - "n"\n'),
    ("run: &r\n  - x\n", 'run: &r\n  - x\n  - "n"\n'),
    ("probe: &p [x]\nrun: *p  # same\n", 'probe: &p [x]\nrun: ["x", "n"]  # same\n'),
    ("<<: {run: [x]}\n", '<<: {run: [x]}\nrun:\n  - "x"\n  - "n"\n'),
    ("{a: 1}\n", '{a: 1, run: ["n"]}\n'),
    ('{"run": ["x"], "a": 1}', '{"run": ["x", "n"], "a": 1}'),
    ("\ufeffrun: [é]\na: 1\n", '\ufeffrun: [é, "n"]\na: 1\n'),
    ("\ufeffrun:\n- x\n", '\ufeffrun:\n- x\n- "n"\n'),
]
SIDECARS = [
    "",
    "# only a comment",
    "---\n",
    "owner: me\n",
    "replace:\nblocks: ~  # none\ninfer:\n",
    "replace: {}\nblocks: []\n",
    'replace: {a: "{{ user }}"}  # mine\nblocks: [{match: x, skip: y}]\n',
    "replace: {  # mine\n  a: b\n}\nblocks: [\n  {match: x, skip: y},\n]\n",
    "blocks:\n- match: x\n  instead: |\n    ls\n    - no item\n\nreplace:\n    a: b\n    # c: d\n",
    "blocks:\n    -   match: x\n        always:\nreplace:\n  a: |+\n    b\n\n",
    '{"owner": "me"}',
    "{owner: me, blocks: , infer: }",
]
TEXT = st.text(st.characters() | st.sampled_from("\"\\\n\r#:'{}[],- \x85\u2028"), min_size=1, max_size=12)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(("before", "after"), RUNS)
def test_an_item_is_added_to_a_list_of_any_form(before, after, end):
    end = end if "\n" in before else "\n"
    assert with_items(before.replace("\n", end), PATH, "run", ["n"]) == after.replace("\n", end)


def test_a_list_that_another_key_shares_is_left_alone():
    with pytest.raises(InputError, match=r'without changing something else\. Add "n" to it by hand'):
        with_items("run: &r [x]\nprobe: *r\n", PATH, "run", ["n"])
    with pytest.raises(InputError, match="no alias"):
        with_suggestions("vars: &v {a: b}\nreplace: *v\n", PATH, "replace", [Suggestion("", ["c: d"])], False)


@pytest.mark.parametrize("before", SIDECARS)
def test_a_key_is_set_and_the_rest_stays(before):
    after = with_true(before, PATH, "infer")
    assert load_yaml(after, PATH) == {**(load_yaml(before, PATH) or {}), "infer": True}
    assert all(comment in after for comment in re.findall("#.*", before))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(SIDECARS), st.sampled_from(["\n", "\r\n"]), TEXT)
def test_a_suggestion_says_nothing_until_it_is_uncommented_and_then_says_its_text(before, end, text):
    after = before = before.replace("\n", end)
    for own in (text, f"{text}2"):
        item = Suggestion(text, [f"match: {quoted(own)}", "skip: NEW"], text)
        after = with_suggestions(after, PATH, "blocks", [item], is_list=True)
        after = with_suggestions(after, PATH, "replace", [Suggestion(text, [f"{quoted(f'_{own}')}: NEW"])], False)
    held, quiet = load_yaml(before, PATH) or {}, load_yaml(after, PATH)
    assert {key: value for key, value in quiet.items() if value} == {key: value for key, value in held.items() if value}
    assert end not in before or set(re.findall(r"\r?\n", after)) == {end}

    taken = load_yaml(re.sub(r"(?m)^( *)# (?=.*NEW|- match)", r"\1", after), PATH)
    assert taken["replace"] == {**(held.get("replace") or {}), f"_{text}": "NEW", f"_{text}2": "NEW"}
    new = [item for item in taken["blocks"] if item not in (held.get("blocks") or [])]
    assert sorted((item["match"], item["skip"]) for item in new) == [(text, "NEW"), (f"{text}2", "NEW")]
    assert len(taken["blocks"]) == len(held.get("blocks") or []) + 2
