"""Runs a checks file in this process."""

import textwrap
from contextlib import contextmanager

from guidecheck.plan.tasks import plan_checks
from guidecheck.runner import Access, Run
from guidecheck.runner.actions.registry import load_checks
from guidecheck.runner.tasks.run import ChecksRun
from guidecheck.shell import Route
from guidecheck.sites import Project

from support.harness import Results


def play(tasks, head=""):
    """One play. With no `head`, its first task is on line 3."""
    return f"- name: Site\n{head}  tasks:\n" + textwrap.indent(textwrap.dedent(tasks).strip("\n"), "    ") + "\n"


@contextmanager
def running(guide, text):
    """Gives the run, and the names of its items."""
    checks, site = load_checks(guide.write("checks/site.yml", text), ["demo"]), Project(guide.root).site("demo")
    run_id = Run.new_id()
    (scratch := guide.root / f"scratch-{run_id}").mkdir()
    access = Access(Run(run_id, guide.root, scratch), site, guide.remote.route if guide.remote else Route())
    items = plan_checks(checks, site)
    run = ChecksRun(access, checks, items, "checks/site.yml")
    try:
        yield run, [item.name for item in items]
    finally:
        run.close()


def check(guide, tasks, head="", only=None):
    with running(guide, play(tasks, head)) as (run, names):
        return Results(run.result(name) for name in only or names)


def as_named(guide, tasks, head=""):
    """Each task's name begins with the status that it must have. Gives the results by the rest of their names."""
    results = check(guide, tasks, head)
    wrong = [f"{each.name}: {each.status}: {each.message}" for each in results if not each.name.startswith(each.status)]
    assert not wrong, "\n".join(wrong)
    return {each.name.partition("-")[2]: each for each in results}
