"""`limits.budget` over several runs: whose turn it is, and what is said of a page that has to wait."""

import textwrap
from datetime import UTC, datetime

import pytest

from guidecheck.results.history import History
from guidecheck.results.page_status import page_status

from support.checks import play
from support.harness import block

JOB = "sbatch -t 1 --wrap 'sleep 2'"
#: Once one such job has run, too little is left for another.
ONE_JOB = {"budget": "61s"}


def pages(guide, names):
    for name in names:
        guide.page(block("true"), block(JOB), block("true"), name=f"{name}.md")


def followed(done):
    """Return the names of the pages of which nothing was put off."""
    waiting = {each["path"] for each in done.results if each.get("reason") == "budget"}
    return "".join(sorted(path[-4] for path in {each["path"] for each in done.results} - waiting))


def page_status_of(guide, done, name, folder=".guidecheck/results"):
    path = f"site_docs/{name}.md"
    digests = {each["id"].partition("::demo::")[2]: each["digest"] for each in done.results if each["path"] == path}
    return page_status(History(guide.root / folder), "demo", path, digests, datetime.now(UTC))


def test_pages_take_turns_and_keep_their_verdicts_meanwhile(guide):
    guide.site(limits=ONE_JOB)
    pages(guide, "abc")
    first = guide.pytest()
    assert (first.returncode, followed(first)) == (0, "a"), first.output
    assert "of 1m1s used. Left for a later run: 2 pages." in first.output
    assert [page_status_of(guide, first, name).label for name in "ab"] == ["Verified", "Not checked to its end"]
    checked = page_status_of(guide, first, "a").date

    second = guide.pytest()
    assert followed(second) == "b"
    kept = page_status_of(guide, second, "a")
    assert (kept.label, kept.date) == ("Verified", checked)
    assert [followed(guide.pytest()) for _ in range(2)] == ["c", "a"]


def test_a_page_that_changed_or_failed_goes_first(guide):
    pages(guide, "abc")
    records = "--site-results=elsewhere"
    assert followed(guide.pytest(records)) == "abc"
    guide.site(limits=ONE_JOB)
    guide.page(block(JOB), block("false"), name="c.md")
    assert [followed(guide.pytest(records)) for _ in range(2)] == ["c", "c"]

    # The failure stands while the page waits, and a page that was edited is not verified by its old pass.
    guide.page(block("true"), block(f"{JOB} -J edited"), name="a.md")
    edited = guide.pytest(records)
    assert followed(edited) == "a"
    assert page_status_of(guide, edited, "c", "elsewhere").state == "failing"
    guide.page(block("true"), block("sbatch -t 2 --wrap true"), block("true"), name="b.md")
    assert page_status_of(guide, guide.pytest(records, "site_docs/b.md"), "b", "elsewhere").state != "verified"


def test_workers_share_one_budget(guide):
    guide.site(limits=ONE_JOB)
    pages(guide, "abc")
    done = guide.pytest("-n", "2")
    assert (done.returncode, len(followed(done))) == (0, 1), done.output
    assert sum(len(each.get("jobs", ())) for each in done.results) == 1
    again = guide.pytest("-n", "2")
    assert len(followed(again)) == 1
    assert followed(again) != followed(done)


def test_a_page_that_can_never_fit_says_so_and_then_spends_nothing(guide):
    guide.site(limits=ONE_JOB)
    guide.page(block(JOB), block(JOB), name="a.md")
    pages(guide, "b")
    first = guide.pytest()
    assert "site_docs/a.md can never fit: it needs at least 1m" in first.output
    second = guide.pytest()
    assert followed(second) == "b"
    assert not any(each.get("jobs") for each in second.results if each["path"].endswith("a.md"))
    guide.site(limits={"budget": "2m"})
    assert followed(guide.pytest()) == "ab"


def test_a_task_that_can_never_fit_does_not_keep_the_others_out(guide):
    guide.site(run=[], limits={"budget": "2m"})
    tasks = """
        - {name: Long, shell: sbatch -t 5 --wrap true}
        - {name: Short, shell: sbatch -t 1 --wrap true}
    """
    guide.write("checks/site.yml", play(tasks))
    for _ in range(2):
        done = guide.pytest()
        assert done.statuses == ["unchecked", "passed"], done.output
        assert done.results[0]["reason"] == "budget"


def test_a_sweep_that_reached_only_some_nodes_is_no_pass(guide):
    guide.site(run=[], limits={**ONE_JOB, "walltime": "1m"})
    tasks = """
        - job: {script: sleep 2, partition: short, nodes: each}
        - shell: "true"
    """
    guide.write("checks/site.yml", play(tasks))
    done = guide.pytest()
    assert done.statuses == ["unchecked", "passed"], done.output
    assert "1 of 2 nodes passed" in done.results[0]["message"]


def test_a_python_test_whose_job_does_not_fit_is_unchecked(guide):
    guide.site(run=[], limits=ONE_JOB)
    guide.write("checks/test_jobs.py", "def test_job(host):\n    assert host.run('srun -t 5 true').rc == 0\n")
    done = guide.pytest()
    assert [(each["status"], each["reason"]) for each in done.results] == [("unchecked", "budget")], done.output


@pytest.mark.parametrize("limits", [{}, ONE_JOB])
def test_pages_without_jobs_are_all_followed(local_guide, limits):
    local_guide.site(limits=limits)
    for name in "ab":
        local_guide.page(block("true"), name=f"{name}.md")
    done = local_guide.pytest()
    assert (done.returncode, followed(done)) == (0, "ab"), done.output
    assert ("Budget of demo" in done.output) == bool(limits)


def test_a_page_waits_with_the_page_that_it_comes_after(guide):
    guide.site(run=["b.md"], limits=ONE_JOB)
    guide.page(block("sbatch -t 5 --wrap 'touch made'"), name="a.md")
    guide.page(block("cat made"), name="b.md")
    guide.write("checks/pages/b.yml", "after: [a.md]\n")
    done = guide.pytest()
    assert [(each["status"], each["reason"]) for each in done.results] == [("unchecked", "budget")], done.output
    assert "site_docs/b.md can never fit" in done.output


def test_a_page_needs_the_budget_of_all_its_tabs(guide):
    guide.site(tabs="*", limits=ONE_JOB)
    guide.page(*(f'=== "{label}"\n\n' + textwrap.indent(block(JOB), "    ") for label in "AB"), name="a.md")
    done = guide.pytest()
    assert done.statuses == ["passed", "unchecked"], done.output
    assert "site_docs/a.md can never fit" in done.output
    assert page_status_of(guide, done, "a").state == "never"
