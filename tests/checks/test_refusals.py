import pytest

from guidecheck.errors import InputError
from guidecheck.plan.tasks import plan_checks
from guidecheck.runner.actions.registry import load_checks
from guidecheck.sites import Project

from support.checks import play


def planned(guide, text):
    path = guide.write("checks/site.yml", "")
    path.write_bytes(text.encode())
    return plan_checks(load_checks(path, ["demo", "other"]), Project(guide.root).site("demo"))


@pytest.mark.parametrize(
    ("lines", "line", "says"),
    [
        ("shell: ls\n  regster: r", 5, "register"),
        ("shel: ls", 4, "shell"),
        ("shell: ls\n  job: ls", 5, "two actions"),
        ("when: true", 3, "no action"),
        ("shell:", 4, "cmd"),
        ("partition:\n    name: a\n    min_node: 1", 6, "min_nodes"),
        ("partition:\n    name: a\n    state: upp", 6, "up"),
        ("partition:\n    name: a\n    max_time: soon", 6, "soon"),
        ("job:\n    script: ls\n    nodes: every", 6, "each"),
        ("torch:\n    device: cdua", 5, "cuda"),
        ("torch:\n    nodes: 2\n    burn: 1m", 4, "each"),
        ("file:\n    path: /\n    is_dir: true", 6, "is_directory"),
        ("file:\n    path: /\n    exists: ture", 6, "true"),
        ("file: {path: /etc/passwd, contains: [a, b]}", 4, "contains should be text"),
        ("file: {path: /etc/passwd, contains: ''}", 4, "empty"),
        ("file: {exists: true}", 4, "path"),
        ("shell: ls\n  tags: [skip]", 5, "pytest"),
        ("shell: ls\n  tags: [a b]", 5, "marker"),
        ("shell: 'echo {{ a'", 4, "bad template"),
        ("shell: 'echo {{ a | qoute }}'", 4, "quote"),
        ("job:\n    partition: a\n    script: 'echo {{ a'", 6, "bad template"),
        ("shell: {{ a }}", 4, "quotes"),
        ("shell: ls\n  when: a ==", 5, "bad template"),
        ("shell: ls\n  when: a is sucseeded", 5, "succeeded"),
        ("assert:\n    that: a = 1", 5, "bad template"),
        ("""assert: {that: "'1 == 2'"}""", 4, "always"),
        ("assert: {that: []}", 4, "that"),
        ("shell: ls\n  loop: pythons", 5, "list"),
        ("shell: ls\n  loop: '{{ 3 }}'", 5, "list"),
        ("shell: ls\n  register: user", 5, "own variables"),
        ("set_fact: {item: 1}", 4, "own variables"),
        ("shell: ls\n  timeout: soon", 5, "soon"),
        ("shell: ls\n  delay: -1", 5, "delay"),
        ("shell: ls\n  metric: {name: a, regex: b}", 5, "group"),
        ("shell: ls\n  shell: ls", 5, "shell"),
    ],
)
def test_a_wrong_task(local_guide, lines, line, says):
    with pytest.raises(InputError) as raised:
        planned(local_guide, play(f"- name: A\n  {lines}"))
    assert (raised.value.path.name, raised.value.line) == ("site.yml", line), str(raised.value)
    assert says in str(raised.value).partition("site.yml")[2]
    assert len(str(raised.value).splitlines()) == 1


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        (play("- shell: ls", "  sites: [dmeo]\n"), 2, "demo"),
        (play("- shell: ls", "  site: [demo]\n"), 2, "sites"),
        (play("- shell: ls", "  vars: {user: a}\n"), 2, "own variables"),
        ("tasks: []\n", 1, "list of plays"),
        ("- tasks: [{shell: ls}]\n- name: A\n  shell: ls\n", 2, "among plays"),
        ("- name: A\n  tasks:\n    - ls\n", 3, "keys"),
        ("- ls\n", 1, "keys"),
    ],
)
def test_a_wrong_play(local_guide, text, line, says):
    with pytest.raises(InputError, match=says) as raised:
        planned(local_guide, text)
    assert raised.value.line == line


def test_a_file_as_windows_saves_it(local_guide):
    text = play("- name: A\n  shell: |\n    a\n    b") + play("- shell: ls", "  sites: other\n")
    [clean], [saved] = planned(local_guide, text), planned(local_guide, "\ufeff" + text.replace("\n", "\r\n"))
    assert saved == clean


def test_all_of_a_files_mistakes_are_told_at_once(local_guide):
    tasks = """
        - shel: ls
          regster: r
        - partition: {nme: a, state: upp}
          timeout: soon
        - shell: "{{ a"
        - ls
        - shell: ls
        """
    with pytest.raises(InputError) as raised:
        planned(local_guide, play(tasks, "  sites: [dmeo]\n") + play("- job: {script: ls, nodes: every}"))
    expected = {"'demo'": 2, "'shell'": 4, "'register'": 5, "'name'": 6, "'up'": 6, "soon": 7, "bad template": 8}
    expected |= {"keys with values": 9, "each": 13}
    said = str(raised.value).splitlines()
    assert len(said) == len(expected), said
    for words, line in expected.items():
        assert any(f"site.yml:{line}: " in each and words in each for each in said), (words, said)
    assert [error.line for error in raised.value.errors] == list(expected.values())


def test_a_flood_of_mistakes_is_cut_short(local_guide):
    with pytest.raises(InputError) as raised:
        planned(local_guide, play("- shel: ls\n" * 50))
    *shown, last = str(raised.value).splitlines()
    assert (len(shown), last) == (20, "And 30 more. Mend these, and run it again.")
