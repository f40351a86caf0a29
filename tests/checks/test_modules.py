"""Ansible's modules register what real ansible-core's return on this machine."""

import json
import os
import socket
import subprocess

import pytest

from guidecheck.runner.actions.modules.facts import NotGathered, facts_in
from guidecheck.runner.actions.modules.system import services_in

from support.checks import as_named, check
from support.oracle import ansible

TASKS = r"""
stat: path=@/a.txt
stat: {path: @/link, get_checksum: no}
stat: {name: @/link, follow: yes, checksum_algorithm: sha256}
stat: {path: @/broken}
stat: {path: @/sub, get_mime: false, get_attributes: false}
stat: {path: /dev/null}
stat: {path: "@/it's $NO_SUCH here"}
stat: {path: @/none}
stat: {path: @/a.txt/x}
slurp: src=@/sub/bytes
slurp: src=@/none
slurp: src=@/sub
find: paths=@,@/none
find: {paths: [@/], recurse: yes, hidden: yes, file_type: any, get_checksum: yes}
find: {paths: @, recurse: yes, follow: yes, patterns: "*.log,b*", excludes: [old*]}
find: {paths: @, recurse: yes, depth: 3, use_regex: yes, patterns: '.*\.(log|txt)', age: -1d}
find: {paths: @, recurse: yes, age: 1w, size: 1k}
find: {paths: @, recurse: yes, excludes: bytes, contains: 'tw.'}
find: {paths: @, recurse: yes, excludes: bytes, contains: 'e\ntwo', read_whole_file: yes}
find: {paths: @, file_type: link, depth: 2}
find: {paths: @, recurse: yes, mode: "u=x", exact_mode: no}
command: echo a | wc -l ; "@/*" $NO_SUCH '$LOGNAME_OF_NOBODY' "two  words"
command: {argv: [printf, '%s+', 3, '']}
command: cat a.txt chdir=@
command: {cmd: tr a-z A-Z, stdin: 100%, stdin_add_newline: no, strip_empty_ends: no}
command: no-such-program x
command: @/a.txt
command: ls chdir=@/none
command: creates=@/*.txt false
command: removes=@/none false
shell: chdir=@/sub creates=none removes=bytes echo "chdir=/"  $(basename $PWD); echo e >&2; exit 3
shell: {cmd: 'wc -l; [[ -n $BASH_VERSION ]]', executable: /bin/bash, stdin: "a\nb"}
getent: database=passwd key=root
getent: database=group
getent: database=passwd key=no-such fail_key=no
getent: database=passwd key=no-such
wait_for: path=@/a.txt search_regex=^(t)(?P<rest>wo)
wait_for: path=@/none timeout=1
wait_for: path=@/none state=absent
wait_for: port=PORT timeout=2
wait_for: port=PORT state=stopped timeout=1
ping:
fail:
fail: msg="two words"
debug: {msg: [1, a]}
debug: var=range(2)|list
assert: {that: [1 < 2, 2 < 1], msg: wrong}
assert: {that: 1 < 2, success_msg: right, quiet: yes}
setup:
""".strip().splitlines()
#: These change from one moment to the next, or with the process that asks.
MOVING = {"atime", "start", "end", "delta", "elapsed"}
MOVING |= {f"ansible_{name}" for name in ("env", "loadavg", "memfree_mb", "swapfree_mb", "uptime_seconds")}
MOVING |= {"free", "used", "size_available", "block_available", "block_used", "inode_available", "inode_used"}
#: What Ansible adds to any result, and what its `wait_for` adds about a file.
NOT_OURS = {"exception", "warnings", "deprecations", "owner", "group", "uid", "gid", "mode", "size", "state"}


def lay_out(folder):
    (folder / "sub/deep").mkdir(parents=True)
    files = {"a.txt": b"one\ntwo\n", ".hidden": b"", "it's $NO_SUCH here": b"x", "sub/bytes": bytes(range(256))}
    for name, data in (files | {"sub/old.log": b"x" * 2000, "sub/deep/new.log": b" two"}).items():
        (folder / name).write_bytes(data)
    os.utime(folder / "sub/old.log", (1e9, 1e9))
    (folder / "sub/bytes").chmod(0o4751)
    for name, target in {"link": "a.txt", "broken": "none", "door": "sub/deep"}.items():
        (folder / name).symlink_to(target)


def steady(value):
    if isinstance(value, dict):
        return {key: steady(each) for key, each in value.items() if key not in MOVING}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return sorted(map(steady, value), key=lambda each: each.get("path", ""))
    return round(value, 3) if isinstance(value, float) else value


def test_each_module_registers_what_ansibles_returns(local_guide, tmp_path):
    lay_out(folder := tmp_path / "looked-at")
    with socket.create_server(("127.0.0.1", 0), backlog=50) as server:
        lines = [line.replace("@", str(folder)).replace("PORT", str(server.getsockname()[1])) for line in TASKS]
        tasks = "".join(f"- {line}\n  register: r{n}\n  ignore_errors: true\n" for n, line in enumerate(lines))
        every = ", ".join(f"r{n}" for n in range(len(lines)))
        tasks += f'- shell:\n    cmd: cat >{tmp_path}/answers.json\n    stdin: "{{{{ [{every}] | to_json }}}}"'
        theirs = ansible(tmp_path, "- hosts: all\n  gather_facts: no\n  tasks:\n  " + tasks.replace("\n", "\n  "))
        (tmp_path / "answers.json").unlink()
        results = check(local_guide, tasks)
    assert results.statuses[-1] == "passed", results.messages
    ours = json.loads((tmp_path / "answers.json").read_text())
    same_facts(ours.pop()["ansible_facts"], theirs.pop()["ansible_facts"])
    wrong = []
    for line, mine, real in zip(TASKS, ours, theirs, strict=False):
        real = {key: each for key, each in real.items() if key not in NOT_OURS}
        if "no-such-program" in line or line == "command: @/a.txt":
            del real["cmd"]  # Here alone Ansible gives it as one text.
        mine, real = steady({key: mine.get(key, "missing") for key in real}), steady(real)
        wrong += [f"{line}: {key} is {mine[key]}, not {real[key]}" for key in real if mine[key] != real[key]]
    assert not wrong, "\n".join(wrong)


def same_facts(ours, theirs):
    ours = {name: value for name, value in ours.items() if value != "(not gathered)"}
    assert len(ours) > 60
    assert ours.pop("ansible_date_time").keys() - theirs["ansible_date_time"].keys() == set()
    links = theirs["ansible_interfaces"]
    assert sorted(ours.pop("ansible_interfaces")) == sorted(links)
    for name in {f"ansible_{link}" for link in links} & ours.keys():
        theirs[name] = {key: theirs[name].get(key) for key in ours[name]}
    assert steady(ours) == steady({name: theirs.get(name) for name in ours})


def test_verdicts_and_messages(local_guide):
    found = as_named(
        local_guide,
        """
        - {name: passed shown, debug: {msg: "{{ 1 + 1 }} nodes"}}
        - {name: passed undefined, debug: var=nothing}
        - {name: failed told, fail: {msg: [first, second]}}
        - {name: failed lost, command: no-such-program}
        - {name: failed unclosed, command: echo 'a}
        - {name: failed a builtin, command: exit 0}
        - {name: failed elsewhere, wait_for: {host: other.invalid, port: 22, state: stopped}, failed_when: false}
        - {name: failed long pause, pause: {minutes: 1}, timeout: 0.1s}
        - {name: passed begun, shell: "(sleep 0.3; touch late; sleep 0.3; echo ready >late) >/dev/null 2>&1 &"}
        - {name: passed waited, wait_for: {path: late, search_regex: "^ready$", sleep: 0, timeout: 20}}
        - {name: failed never said, wait_for: {path: late, search_regex: "^done", timeout: 0}}
        - {name: passed nobody to ask, pause: {prompt: "Go on?"}}
        - {name: passed a variable that is read, shell: 'executable=ls; test $executable = ls'}
        - {name: passed printed, shell: "echo 'x chdir=/none $(false)'", register: printed}
        - {name: passed not keys, command: "echo {{ printed.stdout }}", register: again}
        - {name: passed the same, assert: {that: again.stdout == printed.stdout}}
        - {name: passed packages, package_facts: {}, register: listed}
        - {name: passed bash, debug: {msg: "{{ ansible_facts.packages.bash[0].version }}"}}
        - {name: passed facts, setup: {filter: ansible_dev*}, register: facts}
        - {name: error lacking, assert: {that: "facts.ansible_facts.ansible_devices | default({}) | length == 0"}}
        """,
    )
    version = subprocess.check_output(["dpkg-query", "-Wf", "${Version}", "bash"], text=True)
    assert found["bash"].output == version
    assert (found["shown"].output, found["told"].message) == ("2 nodes", "first\nsecond")
    assert "no-such-program was not found" in found["lost"].message
    assert "other.invalid is another" in found["elsewhere"].message


def test_modules_work_on_a_compute_node_and_jobs_are_seen(guide):
    guide.write("checks/local.yml", "demo:\n  groups: {compute: {partition: short}}\n")
    on_nodes = """
        - {name: passed stat, stat: {path: /etc/passwd}, register: looked}
        - {name: passed find, find: {paths: /etc, patterns: passwd}, register: found}
        - {name: passed command, command: {cmd: cat - passwd, chdir: /etc, stdin: first}, register: read}
        - {name: passed wait, wait_for: {path: /etc/passwd, search_regex: "^root"}}
        - {name: passed pause, pause: {seconds: 1}}
        - name: passed all
          assert:
            that: [looked.stat.isreg, found.matched == 1, "read.stdout_lines[0] == 'first'", ansible_kernel > '1']
        """
    as_named(guide, on_nodes, "  hosts: compute\n")
    found = as_named(guide, "- {name: failed job, command: sbatch -p short -t 1 --wrap 'exit 3'}")
    assert found["job"].jobs[0].exit_code == 3


def test_services_in_systemds_listings():
    """These listings are written by hand, in systemctl's form: no systemd runs where the tests do."""
    units = (
        "munge.service loaded active running MUNGE\n"
        "slurmd.service loaded failed failed Slurm node daemon\n"
        "once.service loaded active exited Ran once\n"
    )
    files = "munge.service enabled enabled\nslurmd.service enabled enabled\nidle.service disabled enabled\n"
    found = services_in(" [ + ]  ssh\n [ - ]  cron\n", units, files)
    assert {name: (each["state"], each.get("status")) for name, each in found.items()} == {
        "ssh": ("running", None),
        "cron": ("stopped", None),
        "munge.service": ("running", "enabled"),
        "slurmd.service": ("stopped", "failed"),
        "once.service": ("stopped", "active"),
        "idle.service": ("inactive", "disabled"),
    }


@pytest.mark.parametrize(
    ("release", "wanted"),
    [
        ('ID="rocky"\nVERSION="9.4 (Blue Onyx)"\nVERSION_ID="9.4"', ("Rocky", "RedHat", "9", "Blue Onyx")),
        ('ID=ubuntu\nVERSION_ID="22.04"\nVERSION_CODENAME=jammy', ("Ubuntu", "Debian", "22", "jammy")),
        ('ID="sles"\nVERSION_ID="15.5"', ("SLES", "Suse", "15", "5")),
        ('NAME="Own"\nID=own\nID_LIKE="rhel fedora"\nVERSION_ID=8', ("Own", "RedHat", "8", "NA")),
    ],
)
def test_facts_of_a_bare_machine(release, wanted):
    class Said(dict):
        def __missing__(self, name):
            return ""

    given = {"uname": "Linux n1.site 5.14 x86_64", "ids": "1 1 2 2 ada", "date": "0 000000000 +0100 CET"}
    facts = facts_in(Said(given, **{"/etc/os-release": release}))
    names = ("distribution", "os_family", "distribution_major_version", "distribution_release")
    assert tuple(facts[name] for name in names) == wanted
    assert (facts["hostname"], facts["date_time"]["time"]) == ("n1", "01:00:00")
    assert isinstance(facts["default_ipv4"], NotGathered)
