"""Whole pages on a stand-in for LSF, which really runs their jobs. support/lsf_commands.py gives its sources."""

import fcntl
import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.harness import Guide, block

pytestmark = pytest.mark.cluster
STAND_IN = Path(__file__).parents[1] / "support/lsf_commands.py"


class Site(Guide):
    """A project whose site is this machine, with the stand-in's commands."""

    def __init__(self, root):
        self.top = root / "lsf"
        super().__init__(root)
        for name in ("bsub", "bjobs", "bkill", "bstop", "bresume", "bmod", "bqueues", "bhosts", "bhist", "bparams"):
            text = f'#!/bin/sh\nexec {sys.executable} -IS {STAND_IN} {self.top} {name} "$@"\n'
            self.write(f"lsf/bin/{name}", text).chmod(0o755)
        self.write("lsf/jobs.json", "[]")
        self.write("lsf/lsf.conf", "")
        (self.top / "home/.lsbatch").mkdir(parents=True)

    def site(self, **keys):
        super().site(setup=f"export PATH={self.top}/bin:$PATH LSF_ENVDIR={self.top}", **keys)

    def lsf(self, command, *words):
        """Run a command as the account's owner would."""
        return subprocess.run([self.top / "bin" / command, *words], capture_output=True, text=True).stdout

    @property
    def tasks(self):
        with (self.top / "jobs.json").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            return json.load(file)

    @property
    def real_tasks(self):
        return [task for task in self.tasks if task["job_name"] != "guidecheck-dry-run"]


@pytest.fixture
def site(tmp_path):
    """No page may leave a job, send mail, or write in the account's home."""
    made = Site(tmp_path)
    yield made
    left = [task for task in made.tasks if task["stat"] not in ("DONE", "EXIT")]
    made.lsf("bkill", "0")
    assert not [task for task in left if task["job_name"] != "mine"]
    assert not (made.top / "mail").exists()
    assert [path.name for path in (made.top / "home").iterdir()] == [".lsbatch"]


def job(body, *options, name="job.sh"):
    """With one option, its body begins on line 6 of the page."""
    return block("\n".join(["#!/bin/bash", *(f"#BSUB {each}" for each in options), body]), title=name)


def test_a_page_passes_through_pytest_with_each_way_to_submit(site):
    site.site(submit={"account": "docs"})
    site.page(
        job(
            'echo "$((6 * 7)) in $LSB_JOBID" | tee ~/kept', "-J first -W 1:00", "-o out.%J.%I", "-B -N -u a@example.org"
        ),
        block("bsub < job.sh", 'expect="42 in"'),
        block('grep -q "$(cat ~/kept)" out.*.0'),
        block("bsub -w 'done(first)' -q short <<EOF\n#BSUB -J 'many[1-2]'\ntouch ~/task\\$LSB_JOBINDEX\nEOF"),
        block("mkdir sub\nbsub -K -cwd sub -env none -oo log -eo errors 'pwd >~/where; echo oops >&2'"),
        block("bsub -f 'back < there' cp task2 there"),
        block("test -e task1 -a -e back -a -s sub/log && grep -x oops sub/errors && grep /sub$ where"),
    )
    run = site.pytest("site_docs/page.md")
    assert set(run.statuses) == {"passed"} and run.returncode == 0, run.output
    assert [task["options"]["P"] for task in site.real_tasks] == ["docs"] * 5
    assert [task["options"].get("W") for task in site.real_tasks] == ["15", None, None, "15", "15"]


@pytest.mark.parametrize(
    ("body", "option", "line", "said"),
    [
        ("true\nexit 3", "-o log", 7, "status 3"),
        ("test $LSB_JOBINDEX != 2\ntrue", '-J "a[1-3]"', 6, "gave status 1"),
        ("false\ntrue", "-K", 6, "gave status 1"),
        ("true", "-cwd nowhere", 10, "TERM_CWD_NOTEXIST"),
        ("true", "-q gone", 10, "No such queue"),
        ("true", "-q short -W 1:00", 10, "hard limit"),
    ],
)
def test_a_job_fails_at_its_own_line(site, body, option, line, said):
    result = site.follow(job(body, option), block("bsub < job.sh"))[1]
    assert (result.status, result.line) == ("failed", line) and said in result.message, result.message


def test_neither_the_report_nor_an_earlier_job_counts_as_output(site):
    results = site.follow(
        block("bsub -o log echo hello", "expect=hello"), block("bsub -J hello -o log true hello", "expect=hello")
    )
    assert results.statuses == ["passed", "failed"], results.messages


def test_a_named_script_is_a_command_whose_directives_are_not_read(site):
    results = site.follow(
        job("true", "-q gone"),
        job("false\ntrue", "-o log", name="bad.sh"),
        block("chmod +x *.sh\nbsub ./job.sh"),
        block("bsub ./bad.sh"),
        block("bsub job.sh", "always"),
    )
    assert results.statuses[2:] == ["passed", "failed", "failed"], results.messages
    assert "does not read the #BSUB lines" in " ".join(results[2].adaptations)
    assert results[3].line == 12 and "127" in results[4].message


def test_a_site_may_have_bsub_read_a_named_script(site):
    site.write("lsf/lsf.conf", "LSB_BSUB_PARSE_SCRIPT=Y\n")
    results = site.follow(
        job('test "$1" = word', "-o log -q short"),
        block("bsub job.sh word"),
        block("test -s log"),
        block("bsub job.sh other"),
    )
    assert results.statuses == ["passed"] * 3 + ["failed"] and results[3].line == 6, results.messages
    assert site.real_tasks[0]["queue"] == "short"


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ({"exit_reason": "TERM_RUNLIMIT: job killed after reaching LSF run time limit"}, "failed", "own time limit"),
        ({"exit_reason": "TERM_HOST: job killed because of a host failure"}, "error", "TERM_HOST"),
        ({"stat": "NOVEL"}, "error", "NOVEL"),
    ],
)
def test_an_end_by_the_site_is_told_from_the_pages(site, ending, status, said):
    site.write("lsf/ending.json", json.dumps({"exit_code": "140", **ending}))
    (result,) = site.follow(block("bsub -W 1 true"))
    assert result.status == status and said in result.message, result.message
    site.write("lsf/jobs.json", "[]")


def test_what_cannot_be_held_or_known_is_never_run(site):
    cases = {
        "bsub -n 64 true": "unchecked",
        "bsub -gpu num=8 true": "unchecked",
        "bsub -o '~/log' true": "unchecked",
        "bsub -I bash <<EOF\nfalse\nEOF": "unchecked",
    }
    errors = ["bsub -novel 1 true", "bsub -f '/srv/kept < made' true", "bsub -o /srv/log true", "bsub 'date >/srv/x'"]
    for command, status in (cases | dict.fromkeys(errors, "error")).items():
        (result,) = site.follow(block(command))
        assert result.status == status, (command, result.message)
    assert not site.real_tasks


def test_lost_output_a_stopped_queue_our_cap_and_an_outage_are_errors(site):
    site.site(limits={"walltime": "1s", "queue_wait": "2s"})
    cases = {"-o nowhere/log true": "has not stored", "-q night true": "did not start", "sleep 60": "limits.walltime"}
    for words, said in cases.items():
        (result,) = site.follow(block(f"bsub {words}"))
        assert result.status == "error" and said in result.message, result.message
    site.write("lsf/down", "")
    assert site.follow(block("bsub true")).statuses == ["error"]
    (site.top / "down").unlink()


def test_a_dependency_that_cannot_be_met_fails(site):
    results = site.follow(block("bsub -K -J one false || true\nbsub -w 'done(one)' true", "strict=false"))
    assert results.statuses == ["failed"], results.messages
    assert site.real_tasks[1]["stat"] == "EXIT" and "began" not in site.real_tasks[1]


def test_a_large_job_is_shrunk(site):
    site.site(shrink=True, limits={"array": 2})
    results = site.follow(job("true", '-J "a[1-50]%5" -n 32 -R "span[ptile=8]" -gpu num=4'), block("bsub < job.sh"))
    assert results.statuses == ["passed"] * 2, results.messages
    options = site.real_tasks[0]["options"]
    assert (options["J"], options["n"], options["gpu"]) == ("a[1-2]%5", "8", "num=4")


def test_commands_that_change_jobs_spare_the_accounts_own(site):
    site.lsf("bsub", "-H", "-J", "mine", "-o", "/dev/null", "true")
    results = site.follow(
        block("id=$(bsub -H touch ran | tr -dc 0-9)\nbmod -W 5 $id\ntest ! -e ran\nbresume 0"),
        block("test -e ran"),
        block("bsub -J mine sleep 60\nbkill -J mine 0"),
        block("bsub sleep 60\nbkill 0"),
        block("bkill 101"),
        block("bstop 101", "always"),
        block("bmod -n 99 $id", "always"),
    )
    assert results.statuses == ["passed"] * 4 + ["error", "error", "unchecked"], results.messages
    assert site.tasks[0]["stat"] == "PSUSP"


@pytest.mark.parametrize("number", [4321, 42])
def test_an_id_that_the_page_shows_stands_for_the_real_one(site, number):
    shown = f"$ bsub sleep 60\nJob <{number}> is submitted to default queue <normal>.\n$ bkill {number}"
    results = site.follow(block(f"{shown}\nJob <{number}> is being terminated", label="console"))
    assert results.statuses == ["passed"], results.messages


def test_a_session_and_a_program_run_in_a_job_with_the_pages_home(site):
    results = site.follow(
        block("bsub -Is -q short -W 5 bash"),
        block('test -n "$LSB_JOBID"\ntouch ~/inside'),
        block("exit"),
        block('test -z "$LSB_JOBID" -a -e ~/inside'),
        block("bsub -Ip ls inside", "expect=inside"),
        block("echo 'echo $((6 * 7))' >sum\nbsub -I < sum", "expect=42"),
        block("bsub -I 'false; true'"),
    )
    assert results.statuses == ["passed"] * 6 + ["failed"], results.messages


def test_a_job_that_a_job_submits_is_judged_too_and_spares_the_accounts_own(site):
    site.lsf("bsub", "-H", "-J", "mine", "-o", "/dev/null", "true")
    results = site.follow(
        job("touch ~/second\nfalse\ntrue", "-N -u a@example.org", name="second.sh"),
        job("bkill 0 || true\nbsub < second.sh\nsleep 1"),
        block("bsub < job.sh"),
    )
    assert (results[2].status, results[2].line) == ("failed", 7), results.messages
    assert site.tasks[0]["stat"] == "PSUSP"


def test_a_job_is_started_confined(site):
    site.site(confine=True)
    results = site.follow(job("touch ~/inside", "-o log"), block("bsub < job.sh"), block("bsub -K ls inside"))
    assert results.statuses == ["passed"] * 3, results.messages
    assert all("confinement/launch" in path.read_text() for path in site.top.glob("home/.lsbatch/?"))


def test_probes_submit_nothing_and_pass_only_what_they_saw(site):
    site.site(run=[], probe=["*.md"])
    headers = ["-q short -W 5", "-q gone", "-q short -W 2:00", "-q short -n 8", '-q short -R "span[hosts=1]"']
    site.page(*(job("true", each, name=f"job{number}.sh") for number, each in enumerate(headers)))
    run = site.pytest("site_docs/page.md")
    assert run.statuses == ["unchecked", "failed", "failed", "failed", "unchecked"], run.output
    assert not site.tasks
    site.site(run=[], probe=["*.md"], probes_may_submit=True)
    run = site.pytest("site_docs/page.md")
    assert run.statuses == ["passed", "failed", "failed", "failed", "passed"], run.output
    assert site.tasks and not site.real_tasks


def test_doctor_says_that_it_is_untried_and_a_snapshot_serves_lint(site):
    site.site(run=[])
    said = site.cli("doctor", "--site", "demo", "--job").stdout
    assert "LSF is untried" in said and "read and wrote it on a compute node" in said, said
    assert site.cli("snapshot", "--site", "demo").returncode == 0
    site.page(job("true", "-q gone"), job("true", "-q short -W 11"), job("true", '-q "short normal" -W 11'))
    said = site.cli("lint", "--site", "demo", "site_docs/page.md").stdout
    assert (said.count("unknown-partition"), said.count("over-limit")) == (1, 1), said


def test_a_check_gets_its_jobs_output_without_the_report_on_each_node(site):
    site.site(run=[])
    task = {"job": {"script": "echo 42", "partition": "short", "nodes": "each"}, "register": "it"}
    task |= {"name": "Sum", "failed_when": "it.stdout | trim != '42'"}
    site.write("checks/lsf.yml", json.dumps([{"name": "Nodes", "tasks": [task]}]))
    run = site.pytest("checks/lsf.yml")
    assert set(run.statuses) == {"passed"}, run.output
    assert [task["first_host"] for task in site.real_tasks] == ["hostA", "hostB"]
