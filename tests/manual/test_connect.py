"""The tutorial's page, over each of the connections that the manual describes."""

import re
import subprocess
import tempfile

import pytest
from manual.examples import examples, ssh_settings, table

from guidecheck.sites import Project

from support.harness import Guide

PAGE = "connect.md"
FIRST_JOB = examples("tutorial.md", page="# Your first job")
LOCAL = examples(PAGE, local="connect: ssh://mycluster")
KEY = examples(PAGE, key="Host mycluster")


def set_up(guide, page, local):
    """Give a project the tutorial's page, corrected, and the connection."""
    guide.write("docs/first-job.md", page.text.replace("cpus_per_task", "cpus-per-task"))
    guide.write(
        "checks/sites/mycluster.yml", "connect: rehearsal\nrun: first-job.md\ninfer: true\nlimits: {poll: 0.2}\n"
    )
    guide.write("checks/local.yml", local.text)
    return guide


@pytest.fixture
def newcomer(tmp_path, page, local):
    guide = Guide(tmp_path)
    (tmp_path / "checks/sites/demo.yml").unlink()
    return set_up(guide, page, local)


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


@FIRST_JOB
@LOCAL
@examples(PAGE, login="BatchMode=yes", doctor="guidecheck doctor")
def test_the_login_is_checked(reader, page, local, login, doctor):
    set_up(reader, page, local)
    assert reader.types(login, hosts=["mycluster"]).strip() == "ok"
    output = reader.types(doctor)
    assert output.startswith("site mycluster: live")
    parts = re.findall(r"^passed +(\w+)", output, re.MULTILINE)
    assert set(parts) == {row[0] for row in table(PAGE, "Check the site")} - {"confine"}  # which this site lacks


@KEY
def test_ssh_reads_the_entry_with_a_key(tmp_path, key):
    (tmp_path / "config").write_text(key.text)
    # -G only prints the settings.
    settings = subprocess.check_output(["ssh", "-G", "-F", tmp_path / "config", "mycluster"], text=True).splitlines()
    assert {"hostname login.example.org", "user ada", "identityfile ~/.ssh/id_ed25519"} <= set(settings)


@FIRST_JOB
@LOCAL
@KEY
@examples(PAGE, jump="ProxyJump")
def test_through_a_jump_host(newcomer, remote, own_cluster, key, jump):
    gateway = own_cluster()
    logins = gateway.cluster.log("sshd").count("Accepted publickey")
    run_live(newcomer, pointed(key.text + jump.text, mycluster=ssh_settings(remote), gateway=ssh_settings(gateway)))
    assert gateway.cluster.log("sshd").count("Accepted publickey") == logins + 1


@FIRST_JOB
@LOCAL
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


@FIRST_JOB
@LOCAL
@examples(PAGE, here="connect: local://")
def test_on_the_login_node(newcomer, here):
    newcomer.write("checks/local.yml", here.text)
    site = Project(newcomer.root).site("mycluster")
    assert (site.connection.kind, site.target, site.run) == ("local", "live", ("first-job.md",))
