"""Gives the same plays to guidecheck and to ansible-playbook, and compares what is run and what is registered."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.checks import running

PLAYBOOK = shutil.which("ansible-playbook", path=Path(sys.executable).parent)
PLAYS = int(os.environ.get("GUIDECHECK_PLAYS", "12"))
pytestmark = pytest.mark.skipif(not PLAYBOOK, reason="ansible-core is not installed")


def in_ansible(guide, text):
    path = guide.write("checks/site.yml", text)
    command = [PLAYBOOK, "-i", "localhost,", "-c", "local", "-e", f"ansible_python_interpreter={sys.executable}", path]
    settings = {"ANSIBLE_HOME": str(guide.root / "ansible"), "ANSIBLE_REMOTE_TMP": str(guide.root), "LC_ALL": "C.UTF-8"}
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=os.environ | settings)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return done.stdout


def in_guidecheck(guide, text):
    with running(guide, text) as (run, names):
        return [run.result(name) for name in names]


class Maker:
    """Makes a random play. Each task that `say` makes tells that it was run, and for which items."""

    def __init__(self, seed, guide, say):
        self.random, self.seed, self.guide, self.say, self.count = random.Random(seed), seed, guide, say, 0

    def play(self):
        # A failure ends a play in Ansible, and only a block here.
        block = {"block": self.tasks(3, []), "rescue": [self.say(f"{self.seed}:failed")]}
        variables = {"yes_": True, "no_": False, "level": "play"}
        return {"hosts": "all", "gather_facts": False, "vars": variables, "tasks": [self.start(), block]}

    def start(self):
        return {"set_fact": {"flag": False, "late": [1, 2]}}

    def tasks(self, depth, items):
        return [self.task(depth, items) for _ in range(self.random.randint(1, 3))]

    def task(self, depth, items):
        self.count += 1
        pick, name = self.random.choice, f"v{self.count}"
        kind = pick(
            ["say"] * 3
            + ["fail", "fail", "flip"]
            + ["block"] * 4 * bool(depth)
            + ["include", "include", "import"] * bool(depth)
        )
        task, conditions = {}, ["yes_", "yes_", "no_", "flag", "not flag", *(f"{each} == 1" for each in items)]
        if kind in ("say", "fail", "include") and pick([True, False, False]):
            task = {pick(["loop", "with_items"]): pick([[1, 2], "{{ late }}", []]), "loop_control": {"loop_var": name}}
            items, conditions = [*items, name], [*conditions, f"{name} == 2"]
        if pick([True, False, False]):
            task["when"] = pick(conditions)
        if not self.random.randrange(6):
            task["ignore_errors"] = pick([True, True, False, "{{ yes_ }}"])
        if not self.random.randrange(4):
            task["vars"] = {"level": name}
        if kind == "block":
            parts = ["block", *pick([[], ["rescue"], ["rescue"], ["always"], ["rescue", "always"]])]
            return task | {part: self.tasks(depth - 1, items) for part in parts}
        if kind in ("include", "import"):
            self.guide.write(f"checks/tasks/{self.seed}-{name}.yml", json.dumps(self.tasks(depth - 1, items)))
            return task | {f"{kind}_tasks": f"tasks/{self.seed}-{name}.yml"}
        if kind == "say":
            return task | self.say(
                ":".join([str(self.seed), name, *(f"{{{{ {each} }}}}" for each in ["level", *items])])
            )
        return task | ({"fail": {"msg": name}} if kind == "fail" else {"set_fact": {"flag": "{{ not flag }}"}})


def test_generated_plays_run_the_same_tasks_in_the_same_order(local_guide, tmp_path):
    def plays(say):
        first = int(os.environ.get("GUIDECHECK_SEED", "0"))
        return json.dumps([Maker(seed, local_guide, say).play() for seed in range(first, first + PLAYS)])

    printed = in_ansible(local_guide, plays(lambda text: {"debug": {"msg": f"said {text}"}}))
    in_guidecheck(local_guide, plays(lambda text: {"shell": f"echo {text} >>{tmp_path}/said"}))
    theirs = re.findall(r'"msg": "said (\S+)"', printed)
    assert len(theirs) > PLAYS
    assert (tmp_path / "said").read_text().split() == theirs


VALUES = """
- hosts: all
  gather_facts: false
  vars:
    users: [{name: a, keys_: [1, 2]}, {name: b, keys_: []}]
    tries: 2
    level: play
    shared: {A: one}
  vars_files: [[vars/absent.yml, vars/first.yml]]
  environment: {B: two}
  post_tasks:
    - shell: cat >OUT
      args:
        stdin: "{{ seen | to_json }}"
  pre_tasks:
    - set_fact: {seen: []}
  tasks:
LOOPS
    - {command: echo a, register: ran}
    - {command: echo a, register: quiet, changed_when: false}
    - {command: echo a, register: unrun, when: false}
    - {shell: exit 3, register: ignored, ignore_errors: true}
    - {shell: exit 3, register: excused, failed_when: excused.rc > 3, changed_when: excused.rc == 3}
    - {shell: "exit {{ item }}", register: each, loop: [0, 1, 2], when: item != 2, ignore_errors: true}
    - {shell: ":", register: empty, loop: []}
    - {shell: ":", register: none_run, loop: [1], when: false}
    - {shell: ":", register: guarded, loop: "{{ absent }}", when: absent is defined}
    - {fail: , register: unfailed, when: false}
    - shell: echo >>OUT.n; wc -l <OUT.n
      register: tried
      until: tried.stdout == '2'
      retries: "{{ tries }}"
      delay: 0
    - {set_fact: {a: 1}, register: fact}
    - set_fact:
        seen: >-
          {{ seen + [item, found is changed, found is failed, found is skipped, found.skipped is defined,
          found.failed is defined, found.rc | default('-'), found.attempts | default('-'),
          found.results | default([]) | map('dict2items') | flatten
          | selectattr('key', 'in', compared) | sort(attribute='key')] }}
      vars:
        compared: [item, rc, changed, failed, skipped, ansible_loop_var]
        found: "{{ hostvars[inventory_hostname][item] }}"
      loop: [ran, quiet, unrun, ignored, excused, each, empty, none_run, guarded, unfailed, tried, fact]
    - {shell: echo $A $B $C, register: exported, environment: "{{ shared }}"}
    - block:
        - {name: Doomed, shell: exit 7, register: doomed}
        - {shell: ":", register: unreached}
      rescue:
        - set_fact:
            seen: >-
              {{ seen + [ansible_failed_task.name, ansible_failed_result.rc, doomed.rc, unreached is defined] }}
    - {shell: "echo {{ item }}", register: first, loop: [1, 2, 3], when: "first.stdout | default('') != '2'"}
    - set_fact: {seen: "{{ seen + [first.results | map(attribute='stdout', default='-') | list] }}"}
    - set_fact: {seen: "{{ seen + [exported.stdout, level] }}"}
    - include_vars: second.yml
    - set_fact: {seen: "{{ seen + [level, greeting] }}"}
      vars: {level: task}
    - include_vars: {file: second.yml, name: boxed}
    - include_vars: {file: "{{ item }}", name: first_found}
      with_first_found: [absent.yml, first.yml, second.yml]
    - set_fact: {seen: "{{ seen + [item | basename, first_found] }}"}
      with_fileglob: tasks/n*.yml
    - {set_fact: {"made_{{ item }}": "{{ item }}"}, loop: [a, b]}
    - set_fact: {seen: "{{ seen + [made_a, made_b] }}"}
    - set_fact: {level: fact}
    - {include_tasks: tasks/note.yml, vars: {level: parameter}}
    - {import_tasks: tasks/note.yml, vars: {level: import}}
    - include_tasks: "tasks/{{ exported.stdout[:0] }}note.yml"
    - {meta: end_host, when: false}
    - set_fact: {seen: "{{ seen + [boxed.level, inventory_hostname, ansible_play_hosts, ansible_check_mode] }}"}
"""
LOOPS = [
    "with_items: [1, [2, [3]], {a: b}]",
    "with_items: word",
    "with_items: '{{ shared }}'",
    "with_list: [1, [2]]",
    "with_dict: '{{ shared }}'",
    "with_indexed_items: [a, [b, c]]",
    "with_nested: [[1, 2], [a, b]]",
    "with_together: [[1, 2], [a]]",
    "with_subelements: ['{{ users }}', keys_]",
    "with_sequence: start=2 end=6 stride=2 format=n%02d",
    "with_sequence: 'count={{ tries }}'",
    "with_sequence: count=0",
    "with_sequence: 3-5",
    "loop: [a, b, c], loop_control: {index_var: more}",
    "loop: [a, b, c], loop_control: {extended: true}, vars: {more: '{{ ansible_loop }}'}",
    "loop: [a, b, c], loop_control: {break_when: item == 'b'}",
]


def test_loops_variables_and_registered_values_are_the_same(local_guide, tmp_path):
    local_guide.write("checks/vars/first.yml", "level: file\n")
    local_guide.write("checks/vars/second.yml", "level: included\ngreeting: '{{ ran.stdout }}!'\n")
    local_guide.write("checks/tasks/note.yml", "- set_fact: {seen: '{{ seen + [level] }}'}\n")
    note = "set_fact: {seen: '{{ seen + [[item, more | default(0)]] }}'}"
    text = VALUES.replace("LOOPS", "\n".join(f"    - {{{note}, {loop}}}" for loop in LOOPS))

    in_ansible(local_guide, text.replace("OUT", f"{tmp_path}/theirs"))
    results = in_guidecheck(local_guide, text.replace("OUT", f"{tmp_path}/ours"))

    assert [f"{each.name}: {each.message}" for each in results if each.status.is_bad] == []
    assert json.loads((tmp_path / "ours").read_text()) == json.loads((tmp_path / "theirs").read_text())
