"""What a user finds on a running cluster."""

import re
import subprocess

import pytest

from guidecheck.errors import SiteError
from guidecheck.rehearsal import Cluster
from guidecheck.sites.rehearsal import Rehearsal

pytestmark = pytest.mark.cluster

AWKWARD = """a "b" \\n ') os.exit(3) ]] $(false) `false` é 1"""
SPEC = {
    "partitions": {
        "stopped": {"state": "down", "cpus": 2, "memory": "1G"},
        "short": {"default": True, "max_time": "1h", "nodes": 2},
        "gpu": {"gpus": {"a100": 2, "v100": 1}, "max_time": "1-12:00:00"},
    },
    "modules": {
        "python/3.11.10": {"python": True},
        "cuda/12.4.0/3mdaov5": {
            "env": {"NOTE": AWKWARD},
            "paths": {"LIBS": ["/a", "/b"]},
            "requires": [[], ["GCC/10"]],
        },
        "old/1": None,
        "GCC/10": None,
        "red/4": {"family": "mpi", "requires": [["GCC/10"], ["GCC/10", "cuda/12.4.0/3mdaov5"]]},
        "blue/4": {"family": "mpi", "requires": "GCC/10"},
        "solver/2": {"requires": ["GCC/10", "red/4"], "loads": "python/3.11.10"},
    },
    "folders": ["/scratch/$USER"],
}


@pytest.fixture(scope="module")
def cluster():
    with Cluster("My site", Rehearsal.model_validate(SPEC)) as running:
        yield running


def test_partitions_are_as_declared(cluster, login):
    assert login(cluster, "sinfo -h -o '%P %a %l %D %c %m %G'").splitlines() == [
        "stopped down infinite 1 2 1024 (null)",
        "short* up 1:00:00 2 64 262144 (null)",
        "gpu up 1-12:00:00 1 64 262144 gpu:a100:2,gpu:v100:1",
    ]


@pytest.mark.parametrize("wanted", ["-p nope", "-p gpu --gres=gpu:h100:1", "-p gpu --gres=gpu:a100:3"])
def test_an_impossible_request_is_refused(cluster, login, wanted):
    assert "allocation failure" in login(cluster, f"sbatch --test-only {wanted} --wrap true", status=1)


def test_a_job_has_modules_and_gpus_that_do_not_exist(cluster, login):
    script = """
        printf '%s\\n' '#!/bin/bash' 'module load old' 'echo $LOADEDMODULES $CUDA_VISIBLE_DEVICES /dev/nvidia*' >job
        echo 'touch done' >>job
        sbatch -Q -p gpu --gres=gpu:a100:2 -o out job
        until [ -e done ]; do sleep .1; done; cat out"""
    assert login(cluster, script) == "old/1 0,1 /dev/nvidia*"
    assert "Slurm grants GPUs, but none exists" in cluster.adaptations


def test_torque_commands_reach_slurm(cluster, login):
    assert re.search(r" Q stopped", login(cluster, "echo '#!/bin/sh' >job; qstat $(qsub -q stopped job)"))


def test_everything_listens_on_loopback(cluster, login):
    # Only the cluster's own processes have names in here.
    lines = [line for line in login(cluster, "srun -N2 -p short ss -Hltunp").splitlines() if "users:" in line]
    assert {re.search(r'"(\w+)"', line)[1] for line in lines} >= {"sshd", "slurmctld", "slurmd", "srun"}
    assert {line.split()[4].rpartition(":")[0] for line in lines} == {"127.0.0.1"}


def test_no_other_host_is_dialled(cluster):
    settings = subprocess.check_output(["ssh", "-G", "-F", cluster.ssh_config, "elsewhere.invalid"], text=True)
    assert "proxycommand false" in settings.splitlines()


def test_a_terminal_and_scp(cluster, tmp_path):
    config = ("-F", cluster.ssh_config)
    tty = subprocess.check_output(["ssh", "-tt", *config, cluster.host, "tty"], stdin=subprocess.DEVNULL, text=True)
    assert tty.startswith("/dev/pts/")
    (tmp_path / "sent").write_text("hello")
    subprocess.run(["scp", *config, tmp_path / "sent", f"{cluster.host}:/scratch/student"], check=True)
    assert (cluster.root / "scratch" / cluster.user / "sent").read_text() == "hello"


def test_logins_can_be_counted(cluster, login):
    before = cluster.log("sshd").count("Connection from")
    assert login(cluster, "whoami; hostname").split() == ["student", "login01"]
    assert cluster.log("sshd").count("Connection from") == before + 1
    with pytest.raises(SiteError, match="Did you mean 'sshd'"):
        cluster.log("ssh")


def test_a_modules_text_stays_text(cluster, login):
    assert login(cluster, 'module load cuda/12.4.0/3mdaov5; echo "$NOTE"; echo $LIBS') == f"{AWKWARD}\n/a:/b"


def test_a_hierarchy_hides_modules_until_their_chain_is_loaded(cluster, login):
    assert "cannot be loaded" in login(cluster, "module load GCC/10 solver/2", status=1)
    loaded = login(cluster, "module load GCC/10 red/4 solver/2; echo $LOADEDMODULES")
    assert loaded == "GCC/10:red/4:python/3.11.10:solver/2"
    assert re.search(r"GCC/10 +cuda/12.4.0/3mdaov5", login(cluster, "module spider red/4"))


def test_a_family_has_one_member_loaded(cluster, login):
    assert login(cluster, "module load GCC/10 red/4; module -q load blue/4; echo $LOADEDMODULES") == "GCC/10:blue/4"


def test_a_module_can_be_retired(cluster, login):
    file = cluster.modules / "old/1.lua"
    login(cluster, "module avail; module load old/1")
    away = file.rename(cluster.root / "away")
    try:
        assert "unknown" in login(cluster, "module load old/1", status=1)
    finally:
        away.rename(file)


def test_the_python_module_brings_pip_and_no_other_package(cluster, login):
    login(cluster, "python -V", status=127)
    script = """
        module load python/3.11.10
        python -c 'import sys, ssl, sqlite3; print(sys.prefix, *(p for p in sys.path if "-packages" in p))'
        dirname $(which python python3 pip3)"""
    assert all(path.startswith("/rehearsal/apps/software/python") for path in login(cluster, script).split())


def test_there_is_no_accounting_by_default(cluster, login):
    assert "disabled" in login(cluster, "sacct", status=1)


def test_accounting_remembers_a_job(login):
    spec = Rehearsal(accounting=True, slurm={"minjobage": "2"})
    with Cluster("books", spec) as cluster:
        script = """
            scontrol show config | grep MinJobAge
            srun -J 'two words' sh -c 'exit 7' 2>/dev/null || true
            until sacct -nXP -o JobName,State,ExitCode | grep FAILED; do sleep .1; done
            ss -Hltunp | awk '/users:/ {print $5}' | cut -d: -f1 | sort -u"""
        age, job, address = login(cluster, script).splitlines()
    assert (age.split()[2], job, address) == ("2", "two words|FAILED|7:0", "127.0.0.1")
