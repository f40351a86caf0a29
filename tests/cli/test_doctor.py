import pytest

from support.harness import Guide, block


def doctor(guide, *options):
    config = [f"--ssh-config={guide.remote.cluster.ssh_config}"] if guide.remote else []
    done = guide.cli("doctor", "--site=demo", *config, *options)
    assert "Traceback" not in done.stderr
    done.failed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("failed")]
    return done


def test_a_sound_site_passes_with_one_login_and_no_job_and_nothing_left(own_cluster, tmp_path):
    remote = own_cluster()
    guide = Guide(tmp_path, remote)
    guide.site(workspace="~/new/deep", setup="module load wavelib", submit={"partition": "short"})
    guide.page(block("module load wavelib"))
    logins = remote.cluster.log("sshd").count("Accepted publickey")
    done = doctor(guide)
    assert (done.returncode, done.failed) == (0, []), done.stdout
    assert "--partition short` is accepted" in done.stdout
    assert "unchecked  workspace  Whether compute nodes see it was not checked" in done.stdout
    assert remote.cluster.log("sshd").count("Accepted publickey") == logins + 1
    assert not remote.sh("squeue -h -t all; ls -d ~/new", check=False)
    assert not list(guide.root.glob(".guidecheck/ledger/*"))


def test_a_job_shows_that_compute_nodes_see_the_workspace(guide):
    guide.page(block("true"))
    done = doctor(guide, "--job")
    assert done.returncode == 0 and "read and wrote it on a compute node" in done.stdout, done.stdout


def test_every_fault_is_named_in_one_run(own_cluster, tmp_path):
    guide = Guide(tmp_path, own_cluster(slurm={"MinJobAge": "10"}))
    guide.site(workspace="/proc/nowhere", submit={"partition": "gone"}, limits={"poll": "60s"})
    guide.page(block("true"))
    done = doctor(guide)
    assert (done.returncode, done.failed) == (1, ["scheduler", "scheduler", "workspace"]), done.stdout
    for cure in ("Set `submit`", "limits: {poll: 5s}", "set `workspace`"):
        assert cure in done.stdout


@pytest.mark.parametrize(
    ("keys", "failed", "cure"),
    [
        ({"setup": "cd /nope"}, ["shell"], "Correct `setup`"),
        ({"setup": "unset -f module", "scheduler": "none"}, ["modules"], "start-up file"),
        ({"setup": "PATH=/nope", "scheduler": "pbs"}, ["shell", "scheduler"], "scheduler: none"),
        ({"isolate": "/nope/$USER"}, ["workspace"], "`isolate` names /nope/$USER"),
    ],
)
def test_a_fault_names_its_part_and_its_cure(guide, keys, failed, cure):
    guide.site(**keys)
    guide.page(block("module load wavelib"))
    done = doctor(guide)
    assert (done.returncode, done.failed[: len(failed)]) == (1, failed), done.stdout
    assert cure in done.stdout


def test_a_refused_login_is_tried_once(guide):
    guide.page(block("true"))
    config = guide.write("ssh_config", "PubkeyAuthentication no\n" + guide.remote.cluster.ssh_config.read_text())
    tries = guide.remote.cluster.log("sshd").count("Connection from")
    done = doctor(guide, f"--ssh-config={config}")
    assert (done.returncode, done.failed) == (1, ["login"])
    assert "ssh-agent" in done.stdout and "passed" not in done.stdout
    assert guide.remote.cluster.log("sshd").count("Connection from") == tries + 1
