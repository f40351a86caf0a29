"""The manual's first page, over each of the connections that it describes."""

import re
import subprocess
import tempfile

import pytest
from manual.examples import examples, ssh_settings

from guidecheck.sites import Project

from support.harness import Guide

PAGE = "add-your-cluster.md"
FILES = examples(PAGE, page="# Your first job", site="connect: rehearsal", local="connect: ssh://mycluster")
KEY = examples(PAGE, key="Host mycluster")


@pytest.fixture
def newcomer(tmp_path, page, site, local):
    guide = Guide(tmp_path)
    (tmp_path / "checks/sites/demo.yml").unlink()
    guide.write("docs/first-job.md", page.text)
    guide.write("checks/sites/mycluster.yml", site.text + "limits: {poll: 0.2}\n")
    guide.write("checks/local.yml", local.text)
    return guide


def pointed(config, **hosts):
    """The manual's ssh config, with a rehearsal's address, user and key in the place of each host's."""
    assert re.findall(r"^Host (.*)", config, re.MULTILINE) == list(hosts)
    assert set(re.findall(r"ProxyJump (.*)", config)) <= set(hosts)
    config = re.sub(r"^ *(HostName|User|IdentityFile) .*\n", "", config, flags=re.MULTILINE)
    return re.sub(r"^Host (.*)\n", lambda host: host[0] + hosts[host[1]], config, flags=re.MULTILINE)


def run_live(guide, config):
    done = guide.pytest(f"--ssh-config={guide.write('ssh_config', config)}", sites=["mycluster"])
    assert (done.returncode, done.statuses) == (0, ["passed", "passed"]), done.output
    assert "site mycluster: live" in done.output


@FILES
@examples(PAGE, rehearse="guidecheck steps", login="BatchMode=yes", run="guidecheck doctor")
def test_from_a_rehearsal_to_a_live_run(reader, page, site, local, rehearse, login, run):
    reader.write("docs/first-job.md", page.text)
    reader.write("checks/sites/mycluster.yml", site.text + "limits: {poll: 0.2}\n")
    output = reader.types(rehearse)
    assert "first-job.md:3: write" in output
    assert "REHEARSAL" in output
    assert "2 passed" in output

    reader.write("checks/local.yml", local.text)
    assert reader.types(login, hosts=["mycluster"]).strip() == "ok"
    output = reader.types(run)
    assert output.count("site mycluster: live") == 2
    assert "2 passed" in output


@KEY
def test_ssh_reads_the_entry_with_a_key(tmp_path, key):
    (tmp_path / "config").write_text(key.text)
    # -G only prints the settings.
    settings = subprocess.check_output(["ssh", "-G", "-F", tmp_path / "config", "mycluster"], text=True).splitlines()
    assert {"hostname login.example.org", "user ada", "identityfile ~/.ssh/id_ed25519"} <= set(settings)


@FILES
@KEY
@examples(PAGE, jump="ProxyJump")
def test_through_a_jump_host(newcomer, remote, own_cluster, key, jump):
    gateway = own_cluster()
    logins = gateway.cluster.log("sshd").count("Accepted publickey")
    run_live(newcomer, pointed(key.text + jump.text, mycluster=ssh_settings(remote), gateway=ssh_settings(gateway)))
    assert gateway.cluster.log("sshd").count("Accepted publickey") == logins + 1


@FILES
@KEY
@examples(PAGE, shared="ControlMaster")
def test_over_a_connection_that_is_already_open(newcomer, own_cluster, key, shared):
    remote = own_cluster()
    # Not in the real ~/.ssh, nor in tmp_path, which may be too long for a socket's name.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        entry = (key.text + shared.text).replace("~/.ssh/", f"{sockets}/")
        ssh = ["ssh", "-F", newcomer.write("by_hand", pointed(entry, mycluster=ssh_settings(remote))), "mycluster"]
        subprocess.run([*ssh, "true"], stdin=subprocess.DEVNULL, check=True)
        try:
            logins = remote.cluster.log("sshd").count("Connection from")
            # With no key, only the open connection can get in, as where a second factor is required.
            keyless = "PubkeyAuthentication no\n" + ssh_settings(remote, without=["identityfile"])
            run_live(newcomer, pointed(entry, mycluster=keyless))
            assert subprocess.check_output([*ssh, "echo still open"], text=True) == "still open\n"
            assert remote.cluster.log("sshd").count("Connection from") == logins
        finally:
            subprocess.run([*ssh, "-O", "exit"], capture_output=True)


@FILES
@examples(PAGE, here="connect: local://")
def test_on_the_login_node(newcomer, here):
    newcomer.write("checks/local.yml", here.text)
    site = Project(newcomer.root).site("mycluster")
    assert (site.connection.kind, site.target, site.run) == ("local", "live", ("first-job.md",))
