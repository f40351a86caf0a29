"""Slurm's own defaults, and accounts, QoS and limits, on the real rehearsal."""

import pytest

from guidecheck.rehearsal import Cluster
from guidecheck.sites import Rehearsal

pytestmark = pytest.mark.cluster

SPEC = {
    "partitions": {
        "short": {"nodes": 2, "max_time": "1h", "drained": 1},
        "gpu": {"gpus": {"a100": 4}, "qos": "onegpu"},
        "owned": {"allow_accounts": "physics"},
    },
    "qos": {
        "debug": {"MaxWall": "10m", "MaxTRESPerJob": "cpu=4"},
        "strict": {"MaxWall": "10m", "Flags": "DenyOnLimit"},
        "onegpu": {"MaxTRESPerJob": "cpu=8,gres/gpu=1"},
    },
    "accounts": {
        "demo": None,
        "physics": {"QOS": ["debug", "strict"], "DefaultQOS": "debug"},
        "brief": {"MaxWall": "5m"},
        "narrow": {"Partitions": "gpu"},
        "spent": {"GrpTRESMins": "cpu=0"},
        "closed": {"GrpSubmitJobs": 0},
    },
}


@pytest.fixture(scope="module")
def cluster():
    with Cluster("accounts", Rehearsal(**SPEC)) as cluster:
        yield cluster


def test_a_job_runs_under_the_first_account(cluster, login):
    assert login(cluster, "srun printenv SLURM_JOB_ACCOUNT SLURM_JOB_QOS").split()[-2:] == ["demo", "normal"]
    assert login(cluster, "srun -A physics printenv SLURM_JOB_QOS").split()[-1] == "debug"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("-A nobody", "Invalid account"),
        ("-A narrow -p short", "Invalid account"),
        ("-q none", "Invalid qos"),
        ("-A physics -q normal", "Invalid qos"),
        ("-q strict -t 11", "QOSMaxWallDurationPerJobLimit"),
        ("-A closed", "AssocGrpSubmitJobsLimit"),
    ],
)
def test_what_a_site_refuses_is_refused(cluster, login, options, said):
    assert said in login(cluster, f"sbatch {options} --wrap true", status=1)


def test_what_a_site_queues_for_ever_is_queued(cluster, login):
    reasons = {
        "-t 99:00:00": "PartitionTimeLimit",
        "-q debug -t 11": "QOSMaxWallDurationPerJobLimit",
        "-q debug -n 5": "QOSMaxCpuPerJobLimit",
        "-p gpu --gres gpu:2": "QOSMaxGRESPerJob",
        "-A brief -t 6": "AssocMaxWallDurationPerJobLimit",
        "-A spent": "AssocGrpCPUMinutesLimit",
        "-p owned": "Job's account not permitted to use this partition",
    }
    said = login(
        cluster,
        "\n".join(f"sbatch -J over {options} --wrap true >/dev/null" for options in reasons)
        + "\nfor _ in {1..200}; do squeue -hn over -o %r | grep -qE '^(None|Priority)' || break; sleep .1; done"
        + "\nsqueue -hn over -S i -o %r; scancel -n over",
    )
    assert [line.partition(" (")[0] for line in said.splitlines()] == list(reasons.values())


def test_a_node_can_be_drained(cluster, login):
    assert login(cluster, "sinfo -hR -o '%N %E'") == "node02 maintenance"


def test_slurm_keeps_its_own_defaults(cluster, login):
    said = login(cluster, "scontrol show config | grep -E '^(EnforcePartLimits|KillWait|MinJobAge) ' | tr -s ' '")
    assert said.splitlines() == ["EnforcePartLimits = NO", "KillWait = 30 sec", "MinJobAge = 300 sec"]


def test_the_skeleton_of_a_home_leaves_bashrc_early_unless_the_shell_is_interactive(cluster, login):
    script = "cp -rT /etc/skel ~; echo 'echo reached' >>~/.bashrc; bash -c '. ~/.bashrc'; echo then; bash -ic : 2>&-"
    assert login(cluster, script).split() == ["then", "reached"]
