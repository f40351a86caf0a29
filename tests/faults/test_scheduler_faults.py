"""A scheduler that misbehaves. Whatever is signalled is inside this file's own cluster."""

import pytest

from guidecheck.rehearsal import Cluster
from guidecheck.results.diagnosis import diagnose
from guidecheck.shell import Route, logged_in
from guidecheck.sites import Rehearsal

from support.harness import Guide, Remote, block

pytestmark = pytest.mark.cluster

# The controller takes the request from its socket only after sbatch, and the next query, have given up.
SLOW_SBATCH = """#!/bin/bash
[[ $* != *--test-only* ]] || exec /usr/bin/sbatch "$@"
pkill -STOP -x slurmctld
/usr/bin/sbatch "$@"
status=$?
(sleep 4; pkill -CONT -x slurmctld) >/dev/null 2>&1 &
exit $status
"""


@pytest.fixture(scope="module")
def shaky():
    spec = Rehearsal(partitions={"batch": {"nodes": 3}}, slurm={"MessageTimeout": "3"})
    with Cluster("shaky", spec) as cluster, logged_in(Route(cluster.host, ("-F", str(cluster.ssh_config)))) as route:
        yield Remote(cluster, route)


@pytest.fixture
def guide(tmp_path, shaky):
    yield Guide(tmp_path, shaky)
    assert shaky.sh("squeue -h -t PD,R") == ""


def job(guide, lines, note="", before=""):
    results = guide.follow(block(f"#!/bin/bash\n{lines}", title="job.sh"), block(f"{before}sbatch job.sh", note))
    return results[1]


def meanwhile(commands):
    """Has the login shell run these once the job has made the file `began`."""
    return f"(setsid bash -c 'until test -e began; do sleep 0.1; done; {commands}' >/dev/null 2>&1 &)\n"


def test_a_job_is_judged_after_the_controller_is_restarted(guide):
    restart = "pkill -x slurmctld; while pgrep -x slurmctld; do sleep 0.1; done; sleep 1; "
    restart += "env -i /usr/sbin/slurmctld; touch back"
    lines = "touch began\nuntil test -e back; do sleep 0.1; done\nfalse\necho done"
    result = job(guide, lines, before=meanwhile(restart))
    assert (result.status, result.command) == ("failed", "false"), result.message


def test_a_job_whose_sbatch_timed_out_is_cancelled_and_not_sent_again(guide, shaky):
    shaky.sh(f"mkdir /tmp/slow; cat >/tmp/slow/sbatch <<'END'\n{SLOW_SBATCH}END\nchmod +x /tmp/slow/sbatch")
    guide.site(setup="PATH=/tmp/slow:$PATH")
    result = job(guide, "#SBATCH -J slow\nsleep 300")
    assert result.status == "error" and "Socket timed out" in result.message, result.message
    assert "queued all the same" in result.message
    assert shaky.sh("squeue -h -t all -n slow -o %T").split() in (["CANCELLED"], ["COMPLETING"])


def test_a_requeued_job_is_judged_by_its_last_run(guide):
    # Slurm would keep it waiting for two minutes.
    requeue = "id=$(cat began); scontrol requeue $id; until test -e again; do sleep 1; "
    requeue += "scontrol update job=$id StartTime=now; done"
    first = "echo $SLURM_JOB_ID >id; mv id began; sleep 300"
    lines = f'if test -z "$SLURM_RESTART_COUNT"; then {first}; fi\ntouch again\necho second run'
    result = job(guide, lines, 'expect="second run"', meanwhile(requeue))
    assert result.status == "passed", result.message
    assert [each.state for each in result.jobs] == ["COMPLETED"]


def test_a_job_out_of_time_fails(guide, shaky):
    # Slurm looks at time limits only twice a minute, so squeue is made to give that name to a quicker end.
    squeue = '#!/bin/bash\nset -o pipefail\n/usr/bin/squeue "$@" | sed s/CANCELLED/TIMEOUT/'
    shaky.sh(f"mkdir /tmp/late; echo '{squeue}' >/tmp/late/squeue; chmod +x /tmp/late/squeue")
    guide.site(setup="PATH=/tmp/late:$PATH")
    result = job(guide, "#SBATCH -t 1\n/usr/bin/scancel $SLURM_JOB_ID\nsleep 300")
    assert result.status == "failed" and "its own time limit" in result.message, result.message
    told = diagnose(result)
    assert (told.command, told.cause) == ("#SBATCH -t 1", "The job ran past its time limit of 1m.")


def test_a_job_out_of_memory_fails_though_its_script_ends_well(guide):
    hog = "python3 -c 'import time; x = b\"x\" * 80_000_000; time.sleep(30)'"
    result = job(guide, f"#SBATCH --mem=20M\n{hog} || true")
    assert result.status == "failed" and "out of memory" in result.message, result.message
    assert diagnose(result).cure.startswith("Ask for more memory than")


def test_a_job_cancelled_from_outside_is_an_error(guide):
    result = job(guide, "/usr/bin/scancel $SLURM_JOB_ID\nsleep 300", "exit=nonzero")
    assert result.status == "error" and "not by the page" in result.message, result.message


@pytest.mark.parametrize("command", ["sbatch --no-requeue job.sh", "srun bash job.sh"])
def test_a_lost_node_is_an_error(guide, command):
    script = "#!/bin/bash\nscontrol update nodename=$SLURMD_NODENAME state=down reason=lost\nsleep 300"
    results = guide.follow(block(script, title="job.sh"), block(command))
    assert results.statuses == ["passed", "error"], results.messages
    assert "NODE_FAIL" in results[1].message


def test_output_that_appears_late_is_still_read(guide):
    lines = "#SBATCH -o log\necho Segmentation fault\nmv log hidden\ntouch began"
    result = job(guide, lines, "reject=Segmentation", meanwhile("sleep 2; mv hidden log"))
    assert result.status == "failed" and "Segmentation" in result.message, result.message


def test_output_whose_end_comes_late_is_read_whole(guide):
    late = "while [[ $(squeue -h) ]]; do sleep 0.1; done; sleep 1; echo mentation fault >>log"
    result = job(guide, "#SBATCH -o log\nprintf Seg\ntouch began", "reject=Segmentation", meanwhile(late))
    assert (result.status, result.jobs[0].log) == ("failed", "Segmentation fault\n"), result.message


def test_a_job_that_is_queued_after_its_link_was_cut_is_cancelled(guide, shaky):
    # A busy controller may act on a request whose sender is gone.
    sbatch = """#!/bin/bash
[[ $* != *--test-only* ]] || exec /usr/bin/sbatch "$@"
late='touch /tmp/busy/begun; sleep 1.5; /usr/bin/sbatch "$@"; touch /tmp/busy/done'
env -u GUIDECHECK_SHELL -u GUIDECHECK_STEP setsid -f bash -c "$late" - "$@" >/dev/null 2>&1 247>&-
until test -e /tmp/busy/begun; do sleep 0.01; done
kill -HUP $RELAY
sleep 9
"""
    shaky.sh(f"mkdir /tmp/busy; cat >/tmp/busy/sbatch <<'END'\n{sbatch}END\nchmod +x /tmp/busy/sbatch")
    guide.site(setup="export PATH=/tmp/busy:$PATH RELAY=$(ps -o ppid= -p $PPID)")
    assert guide.follow(block("sbatch -J busy --wrap 'sleep 300'")).statuses == ["error"]
    states = shaky.sh("until test -e /tmp/busy/done; do sleep 0.1; done; squeue -h -t all -n busy -o %T")
    assert states.split() in (["CANCELLED"], ["COMPLETING"])


def test_the_accounts_own_filters_hide_no_job(guide, shaky):
    shaky.sh("echo 'export SQUEUE_PARTITION=other SCANCEL_NAME=other' >.bashrc")
    try:
        results = guide.follow(block("sbatch --wrap true"), block("sbatch --wrap 'sleep 300'", "timeout=1s"))
    finally:
        shaky.sh("rm .bashrc")
    assert results.statuses == ["passed", "failed"], results.messages
