import json
import re
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.errors import InputError
from guidecheck.runner.actions.registry import load_checks
from guidecheck.sites import Project

ROOT = Path(__file__).parents[2]
KINDS = ["site", "local", "checks"]


@cache
def printed(kind):
    result = CliRunner().invoke(app, ["schema", kind])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def faults(kind, text):
    return [error.message for error in Draft7Validator(printed(kind)).iter_errors(YAML(typ="safe").load(text))]


def is_read(kind, text, root):
    """Whether guidecheck itself takes the file."""
    (root / "checks/sites").mkdir(parents=True, exist_ok=True)
    (root / "checks/sites/demo.yml").write_text("connect: rehearsal\n")
    path = root / "checks" / {"site": "sites/demo.yml", "local": "local.yml", "checks": "some.yml"}[kind]
    path.write_text(text)
    try:
        load_checks(path, ["demo"]) if kind == "checks" else Project(root).site("demo")
    except InputError:
        return False
    return True


def site(text):
    return "site", f"connect: rehearsal\n{text}"


def task(text):
    return "checks", f"- tasks:\n  - {{{text}}}"


GOOD = [
    site("title: 2024\nhosts: login.example.org\nscheduler: Slurm\nsetup: [module purge, true]\nrun:\nlimits:"),
    site("submit: {account: 1234, qos: null, args: --exclusive -N 1}\nreplace: {123456: 7, yes: true}"),
    site("confine: true\nwritable: /projects/cache"),
    site("confine: namespace"),
    site("shrink: true\nlimits: {budget: 10h}"),
    site("limits: {walltime: 15m, queue_wait: '1-02:00:00', poll: 0.5, step: 1H 30M, jobs: '2'}"),
    site("rehearsal: {partitions: {a: , b: {memory: 256G, max_time: unlimited, default: yes}, c: {max_time: 30}}}"),
    site("rehearsal: {modules: {a: , b: {requires: a, paths: {P: /x}}, c: {requires: [a, b]}, d: {requires: [[a]]}}}"),
    site("rehearsal: {clusters: {other: }, folders: /scratch, pip: {constraints: torch==2}, slurm: {MinJobAge: 5}}"),
    ("local", ""),
    ("local", "demo:"),
    ("local", "demo: {limits: {jobs: 1}, vars: {project: 7}}"),
    ("checks", ""),
    ("checks", "- {name: 1, sites: demo, tags: gpu, tasks: [{shell: ls}]}"),
    task("shell: false, when: true, until: [a, false], delay: 0, timeout: 15m, ignore_errors: yes"),
    task("shell: {cmd: ls}, metric: 'n=(.*)', loop: '{{ all }}', environment: {A: 1, B: true}"),
    task("shell: ls, metric: {name: n, reference: 790, tolerance: 10%}, loop: [1, {a: b}], delay: 2s"),
    task("module: [a, b]"),
    task("module: {load: 3.10, then: true}"),
    task("partition: gpu"),
    task("partition: {name: 1, state: UP, max_time: '12:00:00', min_nodes: '{{ n }}', gres: gpu}"),
    task("partition: {name: a, state: '{{ state }}', max_time: 1.5}"),
    task("job: hostname"),
    task("job: {script: x, nodes: each, gpus: all, time: 5, args: [-c, 4]}"),
    task("job: {script: x, nodes: '{{ n }}', gpus: '2', time: 5m, args: -c 4}"),
    task("torch: "),
    task("torch: {device: '{{ device }}'}"),
    task("torch: {device: '{% if a %}cpu{% else %}cuda{% endif %}'}"),
    task("assert: {that: true}"),
    task("set_fact: {anything: [1]}"),
    task("file: /etc"),
    task("file: {path: /etc, mode: 0755, is_directory: true}"),
    task("system_info: "),
    ("checks", "- {hosts: all, gather_facts: no, become: false, serial: 1, pre_tasks: [{ansible.builtin.ping: }]}"),
    ("checks", "- {block: [{shell: ls}], rescue: [{fail: }], when: a}\n- {include_tasks: a.yml, with_items: [1]}"),
    task("command: , args: {cmd: ls}, retries: '{{ n }}', loop: [1], loop_control: {loop_var: a}"),
    site("groups: {login: login, compute: {partition: short, gpus: all, time: 5m}}"),
]
WRONG = [
    ("site", "title: No connection"),
    site("name: demo"),
    site("hots: [a]"),
    site("scheduler: flux"),
    site("limits: {job: 1}"),
    site("limits: {jobs: 0}"),
    site("limits: {poll: soon}"),
    site("rehearsal: {partitions: {a: {node: 2}}}"),
    ("local", "demo: {conect: rehearsal}"),
    ("local", "connect: rehearsal"),
    ("checks", "tasks: [{shell: ls}]"),
    ("checks", "- {hosts: all, roles: [a], tasks: [{shell: ls}]}"),
    ("checks", "- block: [{shel: ls}]"),
    ("checks", "- {block: [{shell: ls}], register: a}"),
    ("checks", "- tasks: []"),
    task("name: No action"),
    task("shel: ls"),
    task("shell: "),
    task("shell: ls, module: a"),
    task("shell: ls, loop: words"),
    task("shell: ls, metric: {name: n, least: 1}"),
    task("module: {then: ls}"),
    task("job: {script: x, nodes: every}"),
    task("torch: {device: tpu}"),
    task("file: {path: /etc, state: directory}"),
]


@pytest.mark.parametrize(("kind", "text"), GOOD)
def test_what_guidecheck_reads_is_accepted(kind, text, tmp_path):
    assert is_read(kind, text, tmp_path)
    assert faults(kind, text) == []


@pytest.mark.parametrize(("kind", "text"), WRONG)
def test_a_wrong_file_is_refused_by_both(kind, text, tmp_path):
    assert not is_read(kind, text, tmp_path)
    assert faults(kind, text)


@pytest.mark.parametrize("kind", KINDS)
def test_the_shipped_schema_is_current(kind):
    Draft7Validator.check_schema(printed(kind))
    shipped = json.loads((ROOT / f"schemas/{kind}.json").read_text())
    assert shipped == printed(kind), f"Run: guidecheck schema {kind} > schemas/{kind}.json"


def test_the_shipped_files_are_accepted():
    for kind, paths in [("site", list(ROOT.glob("checks/sites/*.yml"))), ("checks", Project(ROOT).checks_files)]:
        assert paths
        for path in paths:
            assert faults(kind, path.read_text()) == [], path


def test_the_manuals_site_files_are_accepted():
    """tests/manual/test_checks.py has its checks files."""
    texts = [
        text if re.search(r"^connect:", text, re.MULTILINE) else site(text)[1]
        for page in ROOT.glob("docs/*.md")
        for text in re.findall(r"^```yaml\n(.*?)```", page.read_text(), re.DOTALL | re.MULTILINE)
        if re.search(r"^(connect|rehearsal|limits|submit):", text, re.MULTILINE)
    ]
    assert len(texts) >= 3
    for text in texts:
        assert faults("site", text) == [], text


def undescribed(part):
    if isinstance(part, dict):
        yield from (key for key, each in part.get("properties", {}).items() if not each.get("description"))
    for each in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from undescribed(each)


@pytest.mark.parametrize("kind", KINDS)
def test_every_key_has_a_description(kind):
    assert list(undescribed(printed(kind))) == []
