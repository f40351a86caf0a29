"""What the runner relies on, whichever the scheduler.

The first part gives a back end set answers, which for OpenPBS are recorded ones.
The second follows pages on each scheduler that a rehearsal can run.
"""

from dataclasses import dataclass

import pytest

from guidecheck.cluster import SCHEDULERS, Phase, Terms
from guidecheck.errors import SiteError
from guidecheck.sites import Submit

from support.harness import block
from support.openpbs import ReplayedSite, recorded_job
from support.scripted import VERSIONS, Site, record

TAG = "guidecheck-1:1"
BACK_ENDS = {"slurm": "slurm", **dict.fromkeys(["slurm's wrapper", "site wrapper", "torque", "openpbs"], "pbs")}
BACK_ENDS["lsf"] = "lsf"
SCRIPTS = {
    "slurm": "#!/bin/bash\n#SBATCH -t 60 -N 2 --gres=gpu:2 -a 1-3\n#SBATCH --mail-user=me@example.org\ntrue\n",
    "pbs": "#!/bin/bash\n#PBS -l walltime=1:00:00,nodes=2:gpus=2 -t 1-3\n#PBS -m abe -M me@example.org\ntrue\n",
    "lsf": "#!/bin/bash\n#BSUB -W 1:00 -nnodes 2 -gpu num=2 -J a[1-3]\n#BSUB -N -u me@example.org\ntrue\n",
}


@pytest.fixture(params=BACK_ENDS)
def dialect(request):
    return request.param


@pytest.fixture
def scheduler(dialect):
    return SCHEDULERS[BACK_ENDS[dialect]]()


def operands(scheduler, path="j.sh"):
    return scheduler.spec.dialects[0].script_operands(path)


def request_of(scheduler):
    return scheduler.request(scheduler.submitters[0], operands(scheduler), SCRIPTS[scheduler.name], {})


def site_of(dialect, listed=""):
    return ReplayedSite(listed) if dialect == "openpbs" else Site(dialect, listed)


def listing(dialect, status):
    """Job 7: running, or ended with this status."""
    if dialect == "lsf":
        # From memory of what `bjobs -o` prints.
        state = {None: "RUN", 0: "DONE"}.get(status, "EXIT")
        return f"7^0^{state}^{status or '-'}^9 second(s)^n1^1^-^/w^-^{TAG}\n"
    if dialect not in VERSIONS:
        state = {None: "RUNNING", 0: "COMPLETED"}.get(status, "FAILED")
        return "\x1f".join(["1", "7", "7", state, "None", "0:09", "n1", TAG, "/w"]) + "\n"
    if dialect == "openpbs":
        return recorded_job(status, TAG)
    return record("7.srv", "R") if status is None else record("7.srv", "C", {"exit_status": status})


def test_every_scheduler_is_held_to_this():
    assert {*BACK_ENDS.values(), *REAL} == set(SCHEDULERS)


def test_a_request_shows_its_size_and_loses_its_mail(scheduler):
    request = request_of(scheduler)
    assert [scheduler.script_of(scheduler.submitters[0], operands(scheduler))] == (operands(scheduler) or ["-"])
    gpus = max(request.gpus, request.gpus_per_node * request.nodes)
    assert (request.walltime, request.nodes, gpus, request.array) == (3600, 2, 4, 3)
    assert "example.org" not in request.script and request.script.count("\n") == 4


def test_the_terms_are_in_the_command(scheduler, dialect):
    request = request_of(scheduler)
    scheduler.dry_run(site_of(dialect), request, "j.sh")
    forced = Submit(account="acct", partition="part", qos="quick", reservation="held")
    copy = operands(scheduler, "copy/j.sh")
    options = scheduler.command(request, Terms(TAG, "/h", 120, forced), copy)
    assert options[len(options) - len(copy) :] == copy
    assert all(any(word.endswith(value) for word in options) for value in (TAG, "acct", "part", "quick", "held"))
    assert any(f" {limit} " in " ".join(options) for limit in ("--time=2", "walltime=00:02:00", "-W 2"))


@pytest.mark.parametrize(("status", "phase"), [(None, Phase.RUNNING), (0, Phase.COMPLETED), (3, Phase.FAILED)])
def test_a_job_is_found_by_its_tag_without_its_id(scheduler, dialect, status, phase):
    (task,) = scheduler.tasks(site_of(dialect, listing(dialect, status)), "me", [])
    assert (task.job, task.phase, task.tag, task.folder, task.elapsed) == ("7", phase, TAG, "/w", 9)


def test_nothing_is_said_of_a_job_that_is_forgotten(scheduler, dialect):
    assert scheduler.tasks(site_of(dialect), "me", ["7"]) + scheduler.recall(site_of(dialect), "7") == []


def test_a_scheduler_that_is_away_is_no_empty_queue(scheduler, dialect):
    site = site_of(dialect)
    site.is_away = True
    with pytest.raises(SiteError):
        scheduler.tasks(site, "me", ["7"])


def test_an_id_is_read_only_from_an_answer_that_gives_one(scheduler):
    receipt = "Job <7> is submitted to queue <normal>." if scheduler.name == "lsf" else "7"
    assert scheduler.submitted(f"a warning about 3 things\n{receipt}\n").job == "7"
    assert scheduler.submitted("error 15: refused\n") is None


def test_a_cancel_reaches_only_our_jobs(scheduler):
    confined = scheduler.confine(["7", "99"], ["7"], ["7"])
    assert (confined.arguments, confined.own, confined.foreign) == (["7"], ["7"], ["99"])


@dataclass
class Words:
    """How the job cases are written for one scheduler."""

    fixture: str
    prefix: str
    submit: str
    cancel: str
    release: str
    #: Prints the names of the account's open jobs.
    open_jobs: str
    cancel_all: str
    session: str
    launch: str
    job_id: str
    index: str
    options: dict

    def job(self, body, *options, name="job.sh"):
        """A job script. With one option, its body begins on line 6 of the page."""
        header = [f"{self.prefix} {self.options[option]}" for option in options]
        return block("\n".join(["#!/bin/bash", *header, body]), title=name)


REAL = {
    "slurm": Words(
        fixture="guide",
        prefix="#SBATCH",
        submit="sbatch --parsable",
        cancel="scancel",
        release="scontrol release",
        open_jobs="squeue -h -o %j",
        cancel_all="scancel -u $USER",
        session="srun --pty bash",
        launch="srun",
        job_id="$SLURM_JOB_ID",
        index="$SLURM_ARRAY_TASK_ID",
        options={
            "log": "-o job.log",
            "log in no folder": "-o nowhere/job.log",
            "name": "-J mine",
            "array": "--array=1-3",
            "large array": "--array=1-50",
            "hold": "--hold",
            "wait": "--wait",
            "too long": "-t 20:00:00",
            "no such place": "-p gone",
            "stopped place": "-p stopped",
        },
    ),
    "grid_engine": Words(
        fixture="grid_engine_guide",
        prefix="#$",
        submit="qsub -terse",
        cancel="qdel",
        release="qrls",
        open_jobs="qstat | awk 'NR > 2 {print $3}'",
        cancel_all="qdel -u $USER",
        session="qrsh",
        launch="qrsh",
        job_id="$JOB_ID",
        index="$SGE_TASK_ID",
        options={
            "log": "-j y -o job.log",
            "log in no folder": "-o nowhere/job.log",
            "name": "-N mine",
            "array": "-t 1-3",
            "large array": "-t 1-50",
            "hold": "-h",
            "wait": "-sync y",
            "too long": "-q short -l h_rt=20:00:00",
            "no such place": "-q gone",
            "stopped place": "-q stopped",
        },
    ),
}


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.cluster) for name in REAL])
def words(request):
    return REAL[request.param]


@pytest.fixture
def site(request, words):
    """A project on that scheduler. Nothing of a page's may be left in the queue or in the account's home."""
    guide = request.getfixturevalue(words.fixture)
    look = f"{words.open_jobs}; ls -A ~ | grep -vx guidecheck; true"
    before = guide.remote.sh(look)
    yield guide
    assert set(guide.remote.sh(look).split()) <= set(before.split())


def test_a_job_passes_in_the_pages_home_and_its_output_is_read(site, words):
    results = site.follow(
        words.job(f'module load wavelib/5.4\necho "$WAVELIB in {words.job_id}" | tee ~/kept | cut -c1-6', "log"),
        block(f"id=$({words.submit} job.sh)", 'expect="5.4 in"'),
        block('grep -x "5.4 in $id" ~/kept && test -s job.log'),
    )
    assert results.statuses == ["passed"] * 3, results.messages
    assert (results[1].jobs[0].state, results[1].jobs[0].exit_code) == ("COMPLETED", 0)


@pytest.mark.parametrize(
    ("body", "option", "line", "said"),
    [
        ("true\nexit 3", "log", 7, "status 3"),
        ("module load wavelib/3.2\necho finished", "log", 6, "module load wavelib/3.2"),
        ("test {index} != 2\ntrue", "array", 6, "gave status 1"),
        ("false\ntrue", "wait", 6, "gave status 1"),
        ("true", "log in no folder", 5, "nowhere is missing"),
    ],
)
def test_a_job_fails_at_its_own_line(site, words, body, option, line, said):
    result = site.follow(words.job(body.format(index=words.index), option), block(f"{words.submit} job.sh"))[1]
    assert (result.status, result.line) == ("failed", line) and said in result.message, result.message


@pytest.mark.parametrize(
    ("option", "status"), [("too long", "failed"), ("no such place", "failed"), ("large array", "unchecked")]
)
def test_a_request_that_is_wrong_or_too_large_is_never_queued(site, words, option, status):
    result = site.follow(words.job("true", option), block(f"{words.submit} job.sh"))[1]
    assert result.status == status and not result.jobs, result.message


def test_a_job_that_the_site_does_not_start_is_no_fault_of_the_page(site, words):
    site.site(limits={"queue_wait": "1s"})
    result = site.follow(words.job("true", "stopped place"), block(f"{words.submit} job.sh"))[1]
    assert result.status == "error", result.message


def test_a_job_is_ended_at_our_cap(site, words):
    site.site(limits={"walltime": "2s"})
    result = site.follow(words.job("sleep 100"), block(f"{words.submit} job.sh"))[1]
    assert result.status == "error" and "limits.walltime" in result.message, result.message


def test_an_array_is_shrunk(site, words):
    site.site(shrink=True, limits={"array": 2})
    results = site.follow(
        words.job(f"touch ~/task{words.index}", "large array"),
        block(f"{words.submit} job.sh"),
        block("$ echo task*\ntask1 task2", label="console"),
    )
    assert results.statuses == ["passed"] * 3, results.messages


def test_a_held_job_runs_once_it_is_released(site, words):
    results = site.follow(
        words.job("touch ~/ran", "hold"),
        block(f"id=$({words.submit} job.sh)\ntest ! -e ran\n{words.release} $id"),
        block("test -e ran"),
    )
    assert results.statuses == ["passed"] * 3, results.messages


def test_a_cancel_spares_the_accounts_own_jobs(site, words):
    held = " ".join(words.options[each] for each in ("hold", "name"))
    own = site.remote.sh(f"printf '#!/bin/sh\\ntrue\\n' | {words.submit} {held}").strip()
    try:
        results = site.follow(
            words.job("sleep 100", "log"),
            block(f"{words.submit} job.sh\n{words.cancel_all}"),
            block(f"{words.cancel} {own}"),
        )
        assert results.statuses == ["passed", "passed", "error"], results.messages
        assert "mine" in site.remote.sh(words.open_jobs).split()
    finally:
        site.remote.sh(f"{words.cancel} {own}")


def test_a_job_that_a_job_submits_is_judged_too(site, words):
    results = site.follow(
        words.job("false\ntrue", "log", name="second.sh"),
        words.job(f"{words.submit} ~/second.sh\nsleep 1"),
        block(f"{words.submit} job.sh"),
    )
    assert (results[2].status, results[2].line) == ("failed", 6), results.messages


def test_a_session_and_a_program_run_in_a_job_with_the_pages_home(site, words):
    results = site.follow(
        block(words.session),
        block(f'test -n "{words.job_id}"\nmodule load wavelib/5.1\ntouch ~/inside'),
        block("exit"),
        block(f'test -z "{words.job_id}" -a -e ~/inside'),
        block(f"{words.launch} ls inside", "expect=inside"),
        block(f"{words.launch} false"),
    )
    assert results.statuses == ["passed"] * 5 + ["failed"], results.messages


def test_a_confined_job_cannot_write_outside(site, words):
    site.site(confine=True)
    outside = "python3 -c \"open('/scratch/' + 'student/stray', 'w')\""
    results = site.follow(words.job(f"touch ~/inside\n{outside}", "log"), block(f"{words.submit} job.sh"))
    assert results[1].status == "error" and "/scratch/student/stray" in results[1].message, results.messages
    assert not site.remote.sh("find /scratch -name stray")
