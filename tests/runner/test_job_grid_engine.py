"""What is Grid Engine's own, on a real one. tests/schedulers/test_contract.py has what every scheduler must do."""

import json
import re
from pathlib import Path

import pytest

from guidecheck.errors import SiteError
from guidecheck.results.diagnosis import diagnose

from support.harness import block


@pytest.fixture
def guide(grid_engine_guide):
    """No page may leave a job in the queue, or a file in the account's home."""
    look = "qstat | awk 'NR > 2 {print $1}'; ls -A ~ | grep -vx guidecheck; true"
    remote = grid_engine_guide.remote
    before = remote.sh(look)
    yield grid_engine_guide
    assert set(remote.sh(look).split()) <= set(before.split())


def job(*lines, name="job.sh", first="#!/bin/bash"):
    return block("\n".join([first, *lines]), title=name)


def test_nothing_of_it_listens_outside(grid_engine_remote):
    def ports(table):
        rows = (line.split() for line in table.splitlines())
        return {(row[1], row[9]) for row in rows if row[3] == "0A"}

    inside = ports(grid_engine_remote.sh("cat /proc/net/tcp /proc/net/tcp6 2>/dev/null; true"))
    assert f"00000000:{6444:04X}" in {address for address, _ in inside}
    assert not inside & ports(Path("/proc/net/tcp").read_text())
    assert grid_engine_remote.sh("readlink /proc/self/ns/net").strip() != str(Path("/proc/self/ns/net").readlink())
    # Its one route is to its own hosts.
    assert [line.split()[:2] for line in grid_engine_remote.sh("cat /proc/net/route").splitlines()[1:]] == [
        ["switch", "0000000A"]
    ]


def test_a_job_starts_as_a_login_in_the_pages_home_and_never_reads_the_accounts_profile(guide):
    guide.remote.sh("echo 'export WHOSE=account' >~/.bash_profile")
    guide.site(isolate=["/scratch/$USER"], setup="export SCRATCH=/scratch/$USER")
    try:
        results = guide.follow(
            block("mkdir sub logs; export TYPED=1; echo 'export WHOSE+=page SCRATCH=/scratch/$USER' >.bash_profile"),
            job("#$ -o $HOME/logs -e ~/errors", 'echo "$WHOSE ${TYPED-no} $1" >seen', 'touch "$SCRATCH/made"'),
            block("cd sub; qsub ../job.sh 'a  b'"),
            block('grep -x "page no a  b" ~/seen && ls ~/logs/job.sh.o* ~/errors "$SCRATCH/made"'),
        )
    finally:
        guide.remote.sh("rm ~/.bash_profile")
    assert results.statuses == ["passed"] * 4, results.messages
    assert not guide.remote.sh("find /scratch -name made")


def test_each_way_to_give_a_job_its_work(guide):
    typed = """
        export TYPED=yes
        qsub -S /usr/bin/python3 job.py
        qsub -b y -V -cwd echo '$TYPED' '>binary'
        echo 'echo $NSLOTS >piped' | qsub -pe smp 2 -N first
        qsub -hold_jid first -t 2-4:2 -b y 'cat piped >>held'
        qsub -w v job.py
        """
    results = guide.follow(
        job("#$ -cwd", "open('python', 'w').write('1')", name="job.py", first="#!/usr/bin/python3"),
        block(typed),
        block("$ cat binary piped held python\nyes\n2\n2\n2\n1", label="console"),
    )
    assert results.statuses == ["passed"] * 3, results.messages
    assert len(results[1].jobs) == 4


@pytest.mark.parametrize(
    ("script", "status", "said"),
    [
        # The queue's shell runs a script, whatever its first line says.
        (job("import os", first="#!/usr/bin/python3"), "failed", "`import os`"),
        (job("true", "exit 100"), "failed", "Eqw with status 100"),
        (job("#$ -i missing", "true"), "failed", "missing as dummy input file"),
        (job("#$ -l h_rt=1", "sleep 100"), "failed", "its own time limit"),
        (job("#$ -pe mpi 8", "qrsh -inherit node02 'test ~ = '$HOME", "exit 4"), "failed", "`exit 4`"),
        (job("#$ -pe fill 200", "true"), "unchecked", "it asks for 4"),
        (job("#$ -pe mpi 4-", "true"), "unchecked", "how many slots"),
        (job("#$ -l h_rt=20:00:00", "true"), "error", "closed: stopped"),
        (job("#$ -o /scratch/student/log", "true"), "error", "outside the run's workspace"),
    ],
    ids=["python", "100", "input", "h_rt", "task", "nodes", "range", "closed", "log"],
)
def test_how_a_job_goes_wrong(guide, script, status, said):
    result = guide.follow(script, block("qsub job.sh"))[1]
    assert result.status == status and said in result.message, result.message
    if "h_rt=1\n" in script:
        told = diagnose(result)
        assert (told.command, told.cause) == ("#$ -l h_rt=1", "The job ran past its time limit of 1s.")


def test_a_queue_cannot_be_named_by_a_reserved_word(own_cluster):
    with pytest.raises(SiteError, match=r"as `all\.q`"):
        own_cluster(grid_engine={}, partitions={"all": {}})


def test_a_job_that_a_job_submits_is_judged_though_no_listing_shows_it(guide, monkeypatch):
    monkeypatch.setattr("guidecheck.runner.jobs.tracker._FIRST_GAP", 5)
    guide.site(limits={"poll": 5}, confine=True)
    results = guide.follow(
        job("test $SGE_TASK_ID = 1", "true", name="second.sh"),
        job("#$ -pe mpi 8", "qsub -sync y -t 1-2 second.sh"),
        block("qsub job.sh"),
    )
    assert (results[2].status, results[2].line) == ("failed", 5), results.messages
    assert "unconfined in part" in str(results[2].adaptations)


def test_our_terms_hold_whatever_the_request_says(guide):
    guide.site(shrink=True, submit={"partition": "short", "account": "demo"}, limits={"nodes": 1, "walltime": "1m"})
    results = guide.follow(
        job("#$ -pe mpi 8 -m bea -M me@example.org", "#$ -l mem_free=1M -w e", "qstat -j $JOB_ID"),
        block("qsub -w n -q gpu,short -soft -l rmem=1G job.sh"),
    )
    assert results.statuses == ["passed"] * 2, results.messages
    seen = " ".join(results[1].jobs[0].log.split())
    assert all(each in seen for each in ("h_rt=60", "hard_queue_list: short ", "mpi range: 4 ", "project: demo"))
    assert "example.org" not in seen and "mail_options" not in seen


def test_only_the_pages_jobs_are_changed(guide):
    own = guide.remote.sh("qsub -terse -a 209901010000 -N same -b y true").strip()
    try:
        results = guide.follow(
            block("qsub -a 209901010000 -N same -b y true\nqsub -h -N other -t 1-2 -b y true", "wait=false"),
            block("qhold same\nqalter -p -5 -u $USER\nqmod -cj 's*'\nqstat -s hu | grep -c same", "expect=1"),
            block("qmod -d short", "always"),
            block("qalter -pe smp 60 same", "always"),
            block(f"qhold {own}", "always"),
            block("qdel same other", "always"),
        )
        assert results.statuses[1:6] == ["passed", "unchecked", "unchecked", "error", "passed"], results.messages
        assert guide.remote.sh("qstat | awk 'NR > 2 {print $1, $5}'").split() == [own, "qw"]
        assert "priority" not in guide.remote.sh(f"qstat -j {own}")
    finally:
        guide.remote.sh(f"qdel {own}")


def test_qlogin_is_a_session_and_one_that_finds_no_host_is_the_sites_doing(guide):
    results = guide.follow(
        block("qlogin -pe smp 2"),
        block('test "$NSLOTS $JOB_NAME" = "2 QLOGIN"\nexit'),
        block("qrsh -q stopped hostname"),
    )
    assert results.statuses == ["passed", "passed", "error"], results.messages


def test_qrsh_is_judged_by_its_program_since_it_may_fail_after_a_job_that_worked(guide):
    fickle = "mkdir bin; printf '#!/bin/sh\\n/usr/bin/qrsh \"$@\"\\ncase $* in *-w\\ v*) ;; *) exit 1; esac' >bin/qrsh"
    results = guide.follow(block(f"{fickle}; chmod +x bin/qrsh; PATH=~/bin:$PATH"), block("qrsh true"))
    assert results.statuses == ["passed"] * 2, results.messages


def test_a_probe_names_the_line_at_fault_and_submits_nothing(guide):
    guide.site(run=[], probe=["*.md"])
    headers = {
        "#$ -cwd\n#$ -l h_rt=0:10:00,mem_free=1M\n#$ -sync n -w e": ("passed", 0),
        "#$ -cwd\n#$ -l gone=1\n#$ -l rmem=1G": ("failed", 2),
        "#$ -q short\n#$ -l h_rt=2:00:00\n#$ -l rmem=1G": ("failed", 2),
        "#$ -pe smp 999\n#$ -l mem_free=1M": ("failed", 1),
        "#$ -pe smp 2\n#$ -l mem_free=900T": ("error", 0),
        "#$ -pe smp 999\n#$ -cwd": ("failed", 1),
        "#PBS -q short": ("unchecked", 0),
    }
    text = guide.page(*(block(f"#!/bin/bash\n{each}\ntrue") for each in headers), block("qrsh -q gone")).read_text()
    listed = "qstat -s prsz | wc -l"
    before, run = guide.remote.sh(listed), guide.pytest()
    assert run.statuses == [*(status for status, _ in headers.values()), "failed"], run.output
    for (header, (_, line)), result in zip(headers.items(), run.results, strict=False):
        assert not line or text.split("\n")[result["line"] - 1] == header.split("\n")[line - 1], result
    assert guide.remote.sh(listed) == before


def test_checks_and_a_sweep(guide):
    guide.page()
    guide.write(
        "checks/queues.yml",
        """- name: Queues
  tasks:
  - {name: passed queue, partition: {name: gpu, max_time: 12h, gres: "gpu:4"}}
  - {name: failed queue, partition: stopped}
  - {name: passed gpus, job: {script: 'test "$QUEUE" = gpu', partition: gpu, gpus: all}}
  - {name: failed sweep, job: {script: 'test "$(hostname)" = node01', partition: short, nodes: each}}
  - {name: failed job, job: {script: "test $NHOSTS = 2\\nfalse\\ntrue", partition: short, nodes: 2}}
""",
    )
    run = guide.pytest("checks/queues.yml")
    assert run.statuses == ["passed", "failed", "passed", "failed", "failed"], run.output
    assert "1 of 2 nodes passed. Failed: node02" in run.results[3]["message"]
    assert "line 2" in run.results[4]["message"]


def test_doctor_a_snapshot_and_its_twin(guide):
    guide.page()
    config = f"--ssh-config={guide.remote.cluster.ssh_config}"
    doctor = guide.cli("doctor", "--site", "demo", config)
    assert doctor.returncode == 0 and "grid_engine answers" in doctor.stdout, doctor.stdout
    assert "h_rt=0:01:00` is accepted" in doctor.stdout and "qacct answers" in doctor.stdout
    taken = guide.cli("snapshot", "--site", "demo", config)
    assert taken.returncode == 0, taken.stderr
    saved = json.loads((guide.root / "checks/snapshots/demo.json").read_text())
    assert (saved["scheduler"], saved["partitions"]["short"]["max_time"]) == ("grid_engine", 60)
    assert saved["partitions"]["short"]["limits"].items() >= {"pe.mpi": "4", "resource.rmem": "memory"}.items()
    lines = ["-q gone", "-pe gone 2", "-l gone=1", "-q short -l h_rt=2:00:00", "-pe s* 2 -l rmem=1G,h_rt=2:00:00"]
    guide.page(*(block(f"#!/bin/bash\n#$ {line}\ntrue") for line in lines))
    linted = guide.cli("lint", "--site", "demo", "site_docs")
    assert re.findall(r"page.md:(\d+): error", linted.stdout) == ["5", "11", "17", "23"], linted.stdout + linted.stderr
    guide.remote = None
    guide.site(workspace="~/guidecheck", connect="rehearsal", run=[], probe=["*.md"])
    run = guide.pytest()
    assert run.statuses == ["failed"] * 4 + ["passed"], run.output


def test_the_command_of_qrsh_is_watched_and_keeps_its_input(guide, monkeypatch):
    # No listing shows these jobs.
    monkeypatch.setattr("guidecheck.schedulers.grid_engine.listing.rows", lambda ask, *arguments: (0.0, []))
    results = guide.follow(
        block("echo fed | qrsh 'cat absent || true; cat >got'\ngrep -x fed got"),
        block("qrsh 'cat absent; echo done'"),
        block("""qrsh bash -c "'cat absent; echo done'" """, "always"),
    )
    assert results.statuses == ["passed", "failed", "failed"], results.messages
    assert all("cat absent" in result.message for result in results[1:])
    assert guide.follow(block("qrsh <<EOF\nfalse\nEOF")).statuses == ["unchecked"]


def test_a_hold_on_a_name_that_no_job_has_fails(guide):
    results = guide.follow(
        job("true"),
        block("qsub job.sh\nqsub -N part1 -hold_jid 'job*,part0' job.sh"),
        block("qsub -N sum -hold_jid part1,prepare job.sh"),
        block("qsub -hold_jid $(qsub -terse job.sh) job.sh", "always"),
        block("qsub -hold_jid 5224773 job.sh", "always"),
    )
    assert results.statuses == ["passed", "passed", "failed", "passed", "unchecked"], results.messages
    assert "`-hold_jid prepare`" in results[2].message and "job.sh, part1" in results[2].message


def test_a_job_that_cannot_open_its_log_fails_though_it_was_shrunk(guide):
    guide.site(shrink=True, limits={"array": 1})
    result = guide.follow(job("#$ -t 1-9 -o logs/", "true"), block("qsub job.sh"))[1]
    assert result.status == "failed" and "Eqw" in result.message, result.message


def test_a_refusal_names_the_line_of_the_parallel_environment(guide):
    guide.site(infer=True)
    result = guide.follow(job("#$ -cwd", "#$ -pe gone 2", "true"), block("qsub job.sh"))[1]
    assert result.status == "failed" and "See line 6: #$ -pe gone 2" in result.message, result.message
