"""The manual's first page, over each of the connections that it describes."""

import re
import subprocess
from pathlib import Path

import pytest

from support.harness import Guide, Remote

MANUAL = (Path(__file__).parents[1] / "docs" / "add-your-cluster.md").read_text()


@pytest.fixture
def newcomer(tmp_path):
    guide = Guide(tmp_path)
    (tmp_path / "checks/sites/demo.yml").unlink()
    guide.write("docs/first-job.md", re.search(r"````markdown\n(.*?)````", MANUAL, re.DOTALL)[1])
    guide.write("checks/sites/mycluster.yml", re.search(r"```yaml\n(connect: .*?)```", MANUAL, re.DOTALL)[1])
    return guide


def entry(remote: Remote, alias, *lines, without=()):
    """The cluster's own ssh settings, under another name."""
    command = ["ssh", "-G", "-F", remote.cluster.ssh_config, remote.cluster.host]
    settings = subprocess.run(command, text=True, capture_output=True, check=True).stdout.splitlines()
    wanted = {"hostname", "port", "user", "identityfile", "identitiesonly", "hostkeyalias", "userknownhostsfile"}
    kept = [line for line in settings if line.split()[0] in wanted - set(without)]
    return "".join(f"{line}\n" for line in (f"Host {alias}", *lines, *kept))


def run_live(guide, config):
    guide.write("checks/local.yml", "mycluster: {connect: 'ssh://mycluster'}\n")
    done = guide.pytest(f"--ssh-config={guide.write('ssh_config', config)}", sites=["mycluster"])
    assert (done.returncode, done.statuses) == (0, ["passed", "passed"]), done.output
    assert "site mycluster: live" in done.output


def test_on_a_rehearsal(newcomer):
    done = newcomer.pytest(sites=["mycluster"])
    assert (done.returncode, done.statuses) == (0, ["passed", "passed"]), done.output


def test_through_a_jump_host(newcomer, own_cluster):
    remote, gateway = own_cluster(), own_cluster()
    logins = gateway.cluster.log("sshd").count("Accepted publickey")
    run_live(newcomer, entry(remote, "mycluster", "ProxyJump gateway") + entry(gateway, "gateway", "BatchMode yes"))
    assert gateway.cluster.log("sshd").count("Accepted publickey") == logins + 1


def test_over_a_connection_that_is_already_open(newcomer, own_cluster):
    remote = own_cluster()
    (control,) = (option for option in remote.route.options if option.startswith("ControlPath"))
    logins = remote.cluster.log("sshd").count("Connection from")
    # With no key, only the open connection can get in, as where a second factor is required.
    run_live(newcomer, entry(remote, "mycluster", control, "PubkeyAuthentication no", without=["identityfile"]))
    assert remote.sh("echo still open") == "still open\n"
    assert remote.cluster.log("sshd").count("Connection from") == logins
