"""Blocks, includes and the other keywords of Ansible's, where guidecheck has a verdict to give."""

import json
import subprocess

import pytest

from guidecheck.errors import InputError
from guidecheck.repository.changed import is_checks_file_changed
from guidecheck.repository.git import Comparison

from support.checks import as_named, play, running

HOSTS = "  hosts: all\n"


def test_a_rescue_hides_no_check_that_was_not_made(local_guide):
    local_guide.site(limits={"step": "1s"})
    found = as_named(
        local_guide,
        """
        - block:
            - {name: known first, shell: exit 3, register: first}
            - {name: unchecked rest, shell: "true", register: rest}
          rescue:
            - {name: passed rescue, assert: {that: [first.rc == 3, ansible_failed_result.rc == 3]}}
        - {name: unchecked never made, fail: , when: rest is defined and rest.rc != 0}
        - block: [{name: unchecked misspelt, assert: {that: first.rcc == 0}}]
          rescue: [{name: passed again, debug: }]
        - {name: unchecked ignored, assert: {that: first.rcc == 0}, ignore_errors: true}
        - block:
            - {name: failed second, shell: exit 4}
            - {name: blocked after, shell: "true"}
          rescue: [{name: failed rescue too, fail: }]
          always: [{name: passed always, shell: "true"}]
        - block: [{name: error slow, shell: sleep 60}]
          rescue: [{name: blocked no rescue, shell: "true"}]
          always: [{name: passed all the same, shell: "true"}]
        - block: [{name: unchecked guarded, fail: , when: false}]
          rescue: [{name: unchecked idle, fail: }]
          when: false
        - block: [{name: passed good, shell: "true"}]
          rescue: [{name: passed not needed, fail: }]
        """,
        HOSTS,
    )
    assert "known-first" in found["rest"].message
    assert "unchecked-rest" in found["never-made"].message


def test_a_fail_passes_only_if_what_it_asks_about_was_looked_at(local_guide):
    found = as_named(
        local_guide,
        """
        - {name: passed looked, shell: "true", register: looked}
        - {name: unchecked unrun, shell: "false", register: unrun, when: false}
        - {name: passed fine, fail: , when: looked is failed}
        - {name: unchecked direct, fail: , when: unrun is failed}
        - {name: unchecked roundabout, fail: , when: hostvars.localhost.unrun is failed}
        - {name: passed flag, set_fact: {bad: false}}
        - {name: unchecked raise, set_fact: {bad: true}, when: looked is failed}
        - {name: passed by flag, fail: , when: bad}
        - {name: unchecked raise again, set_fact: {bad: true}, when: unrun is failed}
        - {name: unchecked by flag again, fail: , when: bad}
        - {name: passed none missing, fail: , loop: "{{ looked.stdout_lines }}"}
        - {name: unchecked none seen, fail: , loop: "{{ looked.stdout_lines }}", when: item != 'up'}
        - {name: failed loudly, fail: Stop here}
        - {name: passed goes on, shell: "true"}
        - {name: unchecked check mode, shell: "false", check_mode: true}
        - {name: unchecked tagged, shell: "false", tags: never}
        - {name: error elsewhere, shell: "true", delegate_to: "{{ 'head' }}"}
        - {name: failed root, shell: "true", become: "{{ true }}"}
        - {name: passed end, meta: end_host}
        - {name: unchecked ended, shell: "false"}
        """,
        HOSTS,
    )
    assert "Ansible would have ended the play at failed-loudly" in found["goes-on"].adaptations[0]


def test_a_command_that_was_not_run_makes_nothing_pass(local_guide):
    as_named(
        local_guide,
        """
        - {name: unchecked lost, command: "true", args: {chdir: /absent}, failed_when: false}
        - {name: unchecked made, command: "false", args: {creates: /etc}, register: made}
        - {name: unchecked gone, shell: removes=/no/such false}
        - {name: unchecked its status, assert: {that: made.rc == 0}}
        - {name: unchecked unrun, shell: "false", register: unrun, when: false}
        - {name: unchecked succeeded, assert: {that: unrun is succeeded}}
        - {name: unchecked by default, assert: {that: unrun.rc | default(0) == 0}}
        - {name: failed all the same, assert: {that: unrun is changed}}
        - {name: unchecked told, debug: , failed_when: unrun is failed}
        - {name: passed asked, assert: {that: unrun is skipped}}
        - {name: passed paths, shell: echo /etc /no/such, register: paths}
        - name: passed filtered
          command: test -e {{ item }}
          args: {removes: "{{ item }}"}
          loop: "{{ paths.stdout.split() }}"
        - name: unchecked in part
          command: test -e {{ item }}
          check_mode: "{{ item != '/etc' }}"
          loop: "{{ paths.stdout.split() }}"
        """,
        HOSTS,
    )


def test_a_task_chosen_alone_has_its_rescue_and_its_always(local_guide, tmp_path):
    tasks = f"""
        - block:
            - {{name: unchosen, shell: touch {tmp_path}/unchosen}}
            - {{name: chosen, shell: "false"}}
          rescue: [{{name: gives up, fail: }}]
          always: [{{name: tidies, shell: touch {tmp_path}/tidied}}]
        """
    with running(local_guide, play(tasks)) as (run, _):
        assert run.result("chosen").status == "failed"
        assert [(each.name, each.status) for each in run.close()] == [("gives-up", "failed"), ("tidies", "passed")]
    assert [(tmp_path / name).exists() for name in ("unchosen", "tidied")] == [False, True]


def test_includes(local_guide):
    local_guide.write("checks/tasks/one.yml", "- {name: '{{ want }} one', shell: 'test {{ n }} != 2', register: r}\n")
    local_guide.write("checks/tasks/half.yml", "- {shell: 'true'}\n- {shell: 'true', when: false}\n")
    local_guide.write("checks/tasks/copy.yml", "- {shell: touch ran}\n- {copy: {dest: a}}\n")
    local_guide.write(
        "checks/tasks/down.yml", "- set_fact: {left: '{{ left - 1 }}'}\n- {include_tasks: down.yml, when: left}\n"
    )
    local_guide.write("checks/tasks/circle.yml", "- {name: failed circle, include_tasks: circle.yml}\n")
    found = as_named(
        local_guide,
        """
        - {include_tasks: one.yml, loop: [1, 2], vars: {n: "{{ item }}", want: "{{ ['passed', 'failed'][item - 1] }}"}}
        - {include_tasks: one.yml, vars: {n: 2, want: unchecked}, when: false}
        - {name: passed list, shell: seq 3, register: seq}
        - {name: failed late, include_tasks: one.yml, loop: "{{ seq.stdout_lines }}", vars: {n: "{{ item }}", want: a}}
        - {name: unchecked half, include_tasks: "{{ seq.stderr }}half.yml"}
        - {name: failed refused, include_tasks: "{{ seq.stderr }}copy.yml"}
        - {name: passed nothing ran, shell: test ! -e ran}
        - {name: failed no variables, include_vars: absent.yml}
        - include_tasks: circle.yml
        """,
        HOSTS,
    )
    assert (found["one-2"].line, found["one-2"].message.splitlines()[-1]) == (
        4,
        "The task is at checks/tasks/one.yml:1.",
    )
    assert found["late"].message.startswith("a-one-2: The command exited with status 1")
    assert "would change the machine" in found["refused"].message
    assert "32 deep" in found["circle"].message
    with running(local_guide, "- set_fact: {left: 3}\n- import_tasks: down.yml\n- assert: {that: left == 0}") as (
        run,
        names,
    ):
        assert run.result(names[-1]).status == "passed"


def test_what_a_command_printed_stays_data(local_guide, tmp_path):
    (tmp_path / "text").write_text("{{ 6 * 7 }}")
    local_guide.write("checks/tasks/say.yml", "- shell: echo {{ given | quote }} {{ item | default('') | quote }}\n")
    local_guide.write("checks/vars/more.yml", "loaded: '{{ r.stdout }}'\n")
    found = as_named(
        local_guide,
        """
        - {name: passed read, shell: cat PATH, register: r}
        - {name: passed load, include_vars: more.yml}
        - {name: passed a, include_tasks: say.yml, vars: {given: "{{ loaded }}"}, with_items: "{{ r.stdout }}"}
        - {name: passed b, shell: 'echo "$T"', environment: "{{ {'T': r.stdout} }}"}
        - {name: passed c, debug: {msg: "{{ hostvars.localhost.r.stdout }}"}}
        - {name: passed d, debug: {msg: "{{ item }}"}, loop: "{{ [r.stdout] }}", loop_control: {label: "{{ item }}"}}
        - block: [{name: known e, fail: {msg: "{{ r.stdout }}"}}]
          rescue: [{name: passed f, debug: {msg: "{{ ansible_failed_result.msg }}"}}]
        """.replace("PATH", str(tmp_path / "text")),
        HOSTS,
    )
    for name in "abcdf":
        assert "{{ 6 * 7 }}" in found[name].output
        assert "42" not in found[name].output


def test_no_log_keeps_a_task_out_of_all_that_is_written(guide):
    guide.site(run=[])
    guide.write("checks/tasks/inner.yml", "- {name: 'inner {{ item }}', shell: 'echo {{ item }}; false'}\n")
    tasks = """
        - {shell: "echo {{ word }}; false", register: said, no_log: true}
        - {assert: {that: said.rc == 0}, tags: chosen}
        - {name: "a {{ item }}", shell: "echo {{ item }}", loop: ["{{ word }}"], no_log: true, tags: chosen}
        - tags: chosen
          no_log: "{{ 1 > 0 }}"
          block:
            - {shell: "echo {{ word }}", register: r}
            - {shell: "echo {{ item }}", loop: "{{ r.stdout_lines }}"}
            - {job: "echo {{ word }}"}
            - {job: {script: "echo {{ word }}; false", partition: short, nodes: each}, ignore_errors: true}
            - {debug: {msg: "{{ word | int }}"}}
        - {include_tasks: inner.yml, loop: ["{{ word }}"], no_log: true, tags: chosen}
        """
    guide.write("checks/site.yml", play(tasks, HOSTS + "  vars: {word: \"{{ 'hunter' ~ 2 }}\"}\n"))
    run = guide.pytest("checks", "-m", "chosen", "-v", "-rA", "--junitxml=junit.xml")
    assert run.statuses == ["failed", "passed", "passed", "passed", "passed", "known", "failed", "failed"], run.output
    written = [path.read_text(errors="replace") for path in guide.root.rglob("*") if path.is_file()]
    assert "hunter2" not in "".join([run.output, json.dumps(run.results), *written])


@pytest.mark.parametrize(
    ("text", "place", "says"),
    [
        ("- shell: ls\n- ansible.builtin.copy: {dest: a}", "site.yml:2", "would change the machine"),
        ("- ansible.posix.mount: {path: /a}", "site.yml:1", "`mount_point`"),
        ("- ansible.builtin.package: {name: a}", "site.yml:1", "`is_installed`"),
        ("- service: name=a state=started", "site.yml:1", "would change the machine"),
        ("- {file: {path: /a}, args: {state: touch}}", "site.yml:1", "would change the machine"),
        ("- local_action: template src=a dest=b", "site.yml:1", "would change the machine"),
        ("- community.general.nmcli: {}", "site.yml:1", "not one of guidecheck's"),
        ("- hosts: all\n  become: yes\n  tasks: [{shell: ls}]", "site.yml:2", "`become` is refused"),
        ("- block: [{shell: ls}]\n  become: true", "site.yml:2", "`become` is refused"),
        ("- {shell: ls, vars: {ansible_become: true}}", "site.yml:1", "another user"),
        ("- hosts: all\n  vars_files: vars/root.yml\n  tasks: [{shell: ls}]", "root.yml:2", "another user"),
        ("- tasks: [{shell: ls}]\n  hosts: login:storage", "site.yml:2", "no group 'storage'"),
        ("- {hosts: 'n*', tasks: [{shell: ls}]}", "site.yml:1", "hosts cannot be 'n*'"),
        ("- hosts: compute\n  tasks:\n  - job: ls", "site.yml:3", "play for localhost"),
        ("- hosts: all\n  roles: [a]", "site.yml:2", "include_tasks"),
        ("- shell: ls\n- include_tasks: absent.yml", "site.yml:2", "no file 'absent.yml'"),
        ("- include_tasks: guidecheck.nothing", "site.yml:1", "the library has no"),
        ("- {include_tasks: tasks/bad.yml, loop: '{{ later }}'}", "bad.yml:2", "'shel'"),
        ("- import_tasks: '{{ later }}'", "site.yml:1", "include_tasks"),
        ("- {import_tasks: tasks/bad.yml, with_items: [1]}", "site.yml:1", "cannot have"),
        ("- import_playbook: site.yml", "site.yml:1", "imports itself"),
        ("- {block: [{shell: ls}], loop: [1]}", "site.yml:1", "cannot stand here"),
        ("- rescue: [{shell: ls}]", "site.yml:1", "under `block`"),
        ("- block: ls", "site.yml:1", "list of tasks"),
        ("- {shell: ls, loop: [1], with_items: [1]}", "site.yml:1", "two loops"),
        ("- shell: ls\n  with_dict: [1]", "site.yml:2", "keys with values"),
        ("- shell: ls\n  with_sequence: count=99999999999", "site.yml:2", "10,000"),
        ("- block:\n  - {shell: ls, metric: 'a=(.)'}\n  no_log: true", "site.yml:2", "figure"),
        ("- {shell: ls, with_lines: ls}", "site.yml:1", "stdout_lines"),
    ],
)
def test_a_refusal(local_guide, text, place, says):
    local_guide.site(groups={"login": "login", "compute": {"partition": "short"}})
    local_guide.write("checks/tasks/bad.yml", "- shell: ls\n- shel: ls\n")
    local_guide.write("checks/vars/root.yml", "a: 1\nansible_user: root\n")
    with pytest.raises(InputError) as raised, running(local_guide, text):
        pass
    assert f"{place}: " in str(raised.value)
    assert says in str(raised.value)


def test_a_changed_include_is_a_change_to_the_checks_file(local_guide):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], cwd=local_guide.root, check=True)

    paths = [local_guide.write(f"checks/{name}.yml", f"- {name}: inner.yml") for name in ("shell", "include_tasks")]
    local_guide.write("checks/tasks/deep.yml", "- shell: a")
    git("init", "-q"), git("add", "."), git("commit", "-qm", "First")
    local_guide.write("checks/pages/a.yml", "owner: me")
    assert not any(is_checks_file_changed(Comparison(local_guide.root, "HEAD"), path) for path in paths)
    local_guide.write("checks/tasks/deep.yml", "- shell: b")
    assert [is_checks_file_changed(Comparison(local_guide.root, "HEAD"), path) for path in paths] == [False, True]


def test_a_folded_text_is_one_line(local_guide):
    found = as_named(local_guide, "- name: passed a\n  shell: >\n    echo one\n    two")
    assert found["a"].output == "one two"


def test_an_imported_playbook(local_guide):
    local_guide.write("checks/more/plays.yml", "- {hosts: all, vars: {n: 1}, tasks: [{include_tasks: own.yml}]}\n")
    local_guide.write("checks/more/own.yml", "- {name: , shell: 'echo {{ n }}', tags: 'a, b'}\n")
    text = "- tasks: [{shell: echo 0}]\n- {import_playbook: more/plays.yml, vars: {n: 2}}\n"
    with running(local_guide, text) as (run, names):
        assert [(each.line, each.output) for each in map(run.result, names)] == [(1, "0"), (2, "2")]
