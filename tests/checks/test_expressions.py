"""What conditions and templates mean in a checks file, where that could let a wrong thing pass."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from guidecheck.errors import InputError
from guidecheck.runner.actions.registry import load_checks
from guidecheck.sites import Project, templates
from guidecheck.syntax.expressions import literals
from guidecheck.syntax.expressions.differences import collected
from guidecheck.syntax.expressions.key_values import key_values

from support.checks import as_named, play
from support.harness import Guide

VARS = """\
  vars:
    over: no
    python: 3.10
    wanted: 40
    rule: nodes.stdout | int == wanted
    rules: [nodes.rc == 0, nodes.rc == 1]
"""


def test_nothing_wrong_passes(local_guide):
    local_guide.write("checks/files/wanted.txt", "40\n")
    found = as_named(
        local_guide,
        r"""
        - {name: passed count, shell: echo 2, register: nodes}
        - {name: passed print, shell: "echo 'nodes.rc == 0'; echo '{{ '{{ 1 }}' }}' >&2", register: printed}
        - {name: failed no, assert: {that: over and true}}
        - {name: passed not no, assert: {that: [not over, over == false, over is false]}}
        - {name: "passed item {{ item }}", assert: {that: "{{ item }}"}, loop: [nodes.rc == 0, ansible_kernel > '1']}
        - {name: "failed item", assert: {that: "{{ item }}"}, loop: [nodes.stdout | int == wanted]}
        - {name: failed variable, assert: {that: "{{ rule }}"}}
        - {name: failed list, assert: {that: "{{ rules }}"}}
        - {name: failed own result, shell: echo, register: own, failed_when: "{{ it }}", vars: {it: own.rc == 0}}
        - {name: failed printed, assert: {that: "{{ printed.stdout }}"}}
        - {name: passed kept, set_fact: {kept: "{{ printed.stdout }}"}}
        - {name: failed printed and kept, assert: {that: "{{ kept }}"}}
        - {name: passed embedded, assert: {that: "'<{{ printed.stderr }}>' | length == 9"}}
        - {name: failed word, assert: {that: "'inactive' | bool"}}
        - {name: failed letter, assert: {that: "'1.1.1k' is version('1.1.1w', '>=')"}}
        - {name: failed letter after v, assert: {that: "'v1.1.1k' is version('1.1.1w', '>=')"}}
        - {name: failed nothing selected, assert: {that: "true and [0] | select"}}
        - {name: failed undefined, assert: {that: missing is not none}}
        - {name: failed folded, assert: {that: ok and true}, vars: {ok: "{{ 1 == 2 }}\n"}}
        - {name: passed boundary, assert: {that: x == 'down'}, vars: {x: '{{ "a down" | regex_search("\bdown") }}'}}
        - {name: failed chdir, shell: chdir=/ test ! -e etc}
        - {name: passed omitted, command: {cmd: "true", chdir: "{{ folder | default(omit) }}"}}
        - {name: passed by name, assert: {that: "lookup('vars', 'want' ~ 'ed') == lookup('file', 'wanted.txt') | int"}}
        - {name: passed free names, assert: {that: query + now == 3}, vars: {query: 1, now: 2}}
        - {name: passed as written, shell: 'test {{ python }} = 3.10'}
        """,
        VARS,
    )
    assert "neither true nor false" in found["printed"].message
    assert "neither true nor false" in found["printed-and-kept"].message
    assert "is false" in found["variable"].message
    assert "`failed_when` holds" in found["own-result"].message
    assert found["as-written"].adaptations == ("`3.10` is text here, and 3.1 in Ansible. Put it in quotes.",)
    assert not found["not-no"].adaptations


@pytest.mark.parametrize(
    ("template", "value", "warning"),
    [
        ("{{ out is search('^b') }}", True, "any line"),
        ("{{ out is search('^a') }}", True, ""),
        ("{{ out is search('^b', multiline=true) }}", True, ""),
        (r"{{ out.split('\n') }}", ["a", "b"], "backslash"),
        (r"{{ out | regex_replace('\n', '') }}", "ab", ""),
        (r"{{ out | regex_replace('(a)\s', '\1') }}", "ab", ""),
        (r"{{ {'a': {'b': 'x y'}}.a.b | regex_search('\by') }}", "y", ""),
        (r"{% raw %}{{ '\b' }}{% endraw %} '\b'", r"{{ '\b' }} '\b'", ""),
        (r"{{ '\033' | length }}", 1, "backslash"),
        ("{{ '1.2' is version('1.2.0') }}", True, "shorter is lower"),
        ("{{ '1.2' is version('1.2.0', '<=') }}", True, ""),
        ("{% if out %}\nx{% endif %}", "\nx", "newline"),
    ],
)
def test_a_released_meaning_is_kept_and_warns_only_if_it_tells(template, value, warning):
    with collected() as warnings:
        assert templates.value_of(template, {"out": "a\nb"}) == value
    assert [warning in each for each in warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        ("1 if true else x | ternery(1, 2)", "No filter named 'ternery'.*ternary"),
        ("x | map('trimm')", "No filter named 'trimm'"),
        ("x | selectattr('a', 'equals', 1)", "No test named 'equals'"),
        ("false and x is versoin('1')", "No test named 'versoin'"),
        ("lookup('pipe', 'true')", "no lookup 'pipe'"),
        ("'/scratch' is directory", "Use `stat`"),
    ],
)
def test_an_unknown_name_is_refused_with_its_line(tmp_path, expression, says):
    (path := tmp_path / "site.yml").write_text(play(f'- shell: "true"\n  when: "{expression}"'))
    with pytest.raises(InputError, match=f"site.yml:4: .*{says}"):
        load_checks(path, [])


def test_a_page_cannot_look_anything_up():
    with pytest.raises(templates.TemplateError, match="only a checks file"):
        templates.render("{{ lookup('env', 'HOME') }}", {})


def test_false_from_the_command_line_is_false_throughout(tmp_path):
    variables = Project(Guide(tmp_path).root).site("demo", {"gpus": "false"}).vars
    assert not templates.holds("gpus and true", variables)
    assert templates.render("{{ gpus }}", variables) == "false"


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.text("ab= '\"\\{}%\n", max_size=25), st.text("ab /{}=", max_size=8))
def test_a_command_changes_only_by_the_keys_that_are_taken(command, folder):
    assert key_values(command, ["chdir"])[1].strip() == command.strip()
    assert key_values(f"chdir='{folder}' ls {command}", ["chdir"]) == ({"chdir": folder}, f"ls {command}".strip())
    assert literals.with_regex_escapes(plain := command.replace("\\", "")) == plain
