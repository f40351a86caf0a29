"""Generated expressions have the value that real ansible-core gives them, or we warn that they may not.

GUIDECHECK_CASES and GUIDECHECK_SEED make a longer run, or another one. With -s it prints its counts.
"""

import json
import os
import textwrap
from collections import Counter
from random import Random

from guidecheck.sites import templates
from guidecheck.syntax.document import Document
from guidecheck.syntax.expressions.differences import collected
from guidecheck.syntax.expressions.formats import plain

from support.generated_expressions import VARIABLES, expression
from support.oracle import ansible

CASES = int(os.environ.get("GUIDECHECK_CASES", "400"))
ERROR = "an error"
PLAY = """
  tasks:
    - debug: {msg: "{{ lookup('vars', 'case' ~ item) | to_json }}"}
      loop: "{{ range(COUNT) | list }}"
      register: printed
      ignore_errors: true
    - assert: {that: "{{ item }}", quiet: true}
      loop: "{{ conditions }}"
      register: judged
      ignore_errors: true
    - copy: {dest: answers.json, content: "{{ [printed.results, verdicts] | to_json }}"}
      vars:
        verdicts: "{{ judged.results | map(attribute='msg') }}"
"""


def generated(random):
    """Return templates, and conditions without braces."""
    shapes = ["{{ @ }}"] * 6 + ["is {{ @ }}.", "{{ @ }}\n", "{% if flag %}{{ @ }}{% endif %}"]
    kinds = ["truth", "truth", "text", "any", "list", "number", "mapping"]
    texts, conditions = {}, {}
    while len(texts) < CASES * 2 // 3:
        texts[random.choice(shapes).replace("@", expression(random, random.choice(kinds)))] = None
    while len(texts) + len(conditions) < CASES:
        conditions[expression(random, random.choice(["truth"] * 9 + ["any"]))] = None
    return list(texts), list(conditions)


def ours(evaluate, case, variables):
    with collected() as warnings:
        try:
            return plain(evaluate(case, variables)), warnings
        except templates.TemplateError:
            return ERROR, warnings


def test_expressions_mean_what_they_mean_in_ansible(tmp_path):
    texts, conditions = generated(Random(int(os.environ.get("GUIDECHECK_SEED", "1"))))
    (tmp_path / "vars.yml").write_text("vars:" + textwrap.indent(VARIABLES, "  "))
    variables = Document.read(tmp_path / "vars.yml").values["vars"]
    cases = {f"case{number}": text for number, text in enumerate(texts)} | {"conditions": conditions}
    declared = VARIABLES + "".join(f"{name}: {json.dumps(value)}\n" for name, value in cases.items())
    head = "- hosts: all\n  gather_facts: false\n  vars:" + textwrap.indent(declared, "    ")
    printed, judged = ansible(tmp_path, head + PLAY.replace("COUNT", str(len(texts))))
    theirs = [ERROR if each["failed"] else json.loads(each["msg"]) for each in printed]
    theirs += [{"All assertions passed": True, "Assertion failed": False}.get(each, ERROR) for each in judged]
    mine = [ours(templates.value_of, each, variables) for each in texts]
    mine += [ours(templates.holds, each, variables) for each in conditions]

    counts, wrong = Counter(), []
    for case, (value, warnings), real in zip(texts + conditions, mine, theirs, strict=True):
        if json.dumps(value, sort_keys=True) == json.dumps(real, sort_keys=True):
            counts["both fail" if real == ERROR else "the same"] += 1
        elif warnings:
            counts["differs, with a warning"] += 1
        else:
            wrong.append(f"{case!r} is {value!r}, not {real!r}")
    print(dict(counts))
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(sorted(wrong, key=len)[:60])
    assert counts["the same"] > 0.7 * CASES
