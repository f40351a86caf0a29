"""Records hold digests, so these may never change. Each was given by the first release."""

import inspect

from guidecheck.pages import Annotation, read_page
from guidecheck.plan import digest, plan_page
from guidecheck.plan.probes.planner import plan_probes
from guidecheck.plan.tasks import plan_checks
from guidecheck.runner.actions.registry import load_checks
from guidecheck.sites import Project
from guidecheck.sites.checks import Keywords

from support.harness import block

FRONT = '---\nguidecheck:\n  vars: {n: 2, lists: [a, 1.5], deep: {a: b}}\n  replace: {"<N>": "{{ n }}"}\n---\n'
EVERY_KEY = (
    'id=all instead="echo 1" input=y needs=live gpu=a.py known=why expect=a expect=b expect-re="c+" reject=d '
    "output=ignore exit=nonzero strict=false wait=false always timeout=90s walltime=1h retries=2 nolint=shebang "
    'metric="speed=(.*)" reference=10 tolerance=10%'
)
PAGE = FRONT + "".join(
    [
        block("module load wavelib/<N>\nsrun -p short hostname <ME>"),
        block("#!/bin/bash\n#SBATCH -t 5\ntrue", title="job.sh"),
        block("print(1)", "file=a.py", "python"),
        block("true", EVERY_KEY),
        block("true", 'metric="t=(.*)" min=1 max=2 exit=3'),
        block("true", 'skip="slow"'),
        '<!-- guidecheck: hidden="module load a" -->\n\n<!-- guidecheck: copy=data.txt -->\n',
    ]
)
CHECKS = """
- vars: {size: 3}
  tasks:
    - shell: hostname
    - name: Everything
      shell: {cmd: "echo {{ item }}"}
      vars: {a: [1, b]}
      when: size > 1
      loop: [x]
      register: out
      failed_when: [out.rc != 0]
      until: out.rc == 0
      retries: 2
      delay: 0
      ignore_errors: true
      tags: [slow]
      environment: {A: b}
      timeout: 1m
      metric: {name: t, regex: "(.*)", reference: 1, tolerance: 5%}
    - {shell: date, metric: {name: t, value: "3", min: 1, max: 4}}
"""
STEPS = [
    "4d343e3cfb5a76ac",
    "eb200213074185ae",
    "4f5ef86a32a23618",
    "a5bb5fb95782f353",
    "da0ed814e167e033",
    "129edc194fe935db",
    "e18d564d227f14cb",
    "98f1fcf300ae32f9",
]
PROBES = ["9106822f9ece6f23", "9755f34a5ebcf430", "1e844b9a78feb92f", "6df12f9e517bacaf"]
TASKS = ["b612c5e46f36d61b", "84665540dbff0a4f", "7426bd21aa20823e"]


def digests(items):
    return [item.digest for item in items]


def test_steps_and_probes(local_guide):
    local_guide.site(replace={"<ME>": "{{ user }}"})
    local_guide.write("site_docs/data.txt", "1\n")
    page, site = read_page(local_guide.write("site_docs/page.md", PAGE)), Project(local_guide.root).site("demo")
    assert list(dict.fromkeys(digests(plan_page(page, site).steps))) == STEPS
    assert digests(plan_probes(page, site)) == PROBES


def test_tasks(local_guide):
    checks = load_checks(local_guide.write("checks/site.yml", CHECKS), ["demo"])
    assert digests(plan_checks(checks, Project(local_guide.root).site("demo"))) == TASKS


def test_no_key_is_left_out_of_a_digest():
    """A new key must be added to plan/digest.py, or an edit to it would keep an old verdict."""
    source = inspect.getsource(digest)
    assert {name for name in vars(Annotation()) if f"note.{name}" not in source} == {"line", "nolint", "sidecar"}
    # An item's digest holds its own combination of a matrix, among the variables that are bound.
    assert {name for name in Keywords.model_fields if f"given.{name}" not in source} == {"matrix"}
