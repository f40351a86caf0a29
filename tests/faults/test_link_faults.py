"""A link that freezes, dies or leads to another host. Whatever is signalled is inside the test's own cluster."""

import subprocess
import time

from guidecheck.shell import Route, logged_in

from support.harness import Guide, Remote, block

# Only the connections: the listener stays, so a new login works.
FREEZE = "pkill -STOP -f '^sshd: .*@notty'"
CUT = "pkill -KILL -f '^sshd: .*@notty'"
OPEN_JOBS = "squeue -h -t PD,R"


def await_jobs(remote, process, count):
    while len(list((remote.cluster.root / "tmp").glob("began-*"))) < count:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.1)
    time.sleep(1)  # for sbatch's answer to reach the page


def test_sshs_config_sets_how_long_a_silent_link_is_borne(tmp_path):
    def settings(text):
        (tmp_path / "config").write_text(text)
        argv = Route("login.example.org", ("-F", str(tmp_path / "config"))).ssh("-G")
        return set(subprocess.run(argv, capture_output=True, text=True, check=True).stdout.splitlines())

    assert {"serveraliveinterval 15", "serveralivecountmax 4", "connecttimeout 30"} <= settings("BatchMode yes\n")
    assert {"serveraliveinterval 7", "connecttimeout 9"} <= settings("ServerAliveInterval 7\nConnectTimeout 9\n")


def test_a_frozen_link_is_an_error_in_a_step_and_a_job_is_still_judged(tmp_path, own_cluster):
    cluster = own_cluster().cluster
    cluster.ssh_config.write_text("ServerAliveInterval 1\nServerAliveCountMax 2\n" + cluster.ssh_config.read_text())
    direct = Route(cluster.host, ("-F", str(cluster.ssh_config)))
    with logged_in(direct) as shared:
        guide = Guide(tmp_path, Remote(cluster, shared))
        # The step's own timeout passes first, and must not make this the page's fault.
        results = guide.follow(
            block("sbatch --wrap 'sleep 300'", "wait=false"), block(f"{FREEZE}; sleep 0.5", "timeout=2s")
        )
        assert results.statuses == ["passed", "error", "blocked"], results.messages
        assert "connection was lost" in results[1].message

        script = f"#!/bin/bash\nsleep 1\n{FREEZE}\nfalse\necho done"
        results = guide.follow(block(script, title="job.sh"), block("sbatch job.sh"))
        assert results.statuses == ["passed", "failed"], results.messages
        assert results[1].command == "false"
        assert guide.remote.sh(OPEN_JOBS) == ""


def test_workers_reconnect_when_the_shared_connection_dies(tmp_path, own_cluster):
    remote = own_cluster()
    guide = Guide(tmp_path, remote)
    for name, ending in (("a", "true"), ("b", "false"), ("c", "true")):
        script = f"#!/bin/bash\ntouch /tmp/began-{name}\nuntil test -e /tmp/go; do sleep 0.1; done\n{ending}\necho"
        guide.page(block(script, title="job.sh"), block("sbatch job.sh"), name=f"{name}.md")
    process = guide.start("-n", "3")
    await_jobs(remote, process, 3)
    remote.sh(CUT, check=False)
    (remote.cluster.root / "tmp/go").touch()
    run = guide.finish(process)
    assert run.statuses == ["passed", "passed", "passed", "failed", "passed", "passed"], run.output
    assert remote.sh("squeue -h -t all -o %T").split() == ["COMPLETED"] * 3


def test_a_changed_host_key_is_never_accepted_nor_tried_again(tmp_path, own_cluster):
    remote = own_cluster()
    guide, cluster = Guide(tmp_path, remote), remote.cluster
    known = cluster.ssh_config.with_name("known_hosts")
    trusted = known.read_text()

    def connections():
        return cluster.log("sshd").count("Connection from")

    # sshd reads its key anew for each connection.
    change = "cd /rehearsal/run; mv host_key old; mv host_key.pub old.pub; ssh-keygen -qt ed25519 -N '' -f host_key"
    guide.page(block("sbatch --wrap 'touch /tmp/began-a; sleep 300'"), block("true", "always"))
    process = guide.start()
    await_jobs(remote, process, 1)
    before = connections()
    remote.sh(f"{change}; {CUT}", check=False)
    run = guide.finish(process)
    assert run.statuses == ["error", "error"], run.output
    assert "key has changed" in run.results[0]["message"]
    assert connections() == before + 1

    run = guide.pytest()
    assert run.returncode == 1 and "passed" not in run.statuses, run.output
    assert "key has changed" in run.results[0]["message"]
    assert connections() == before + 2
    assert known.read_text() == trusted

    # The job could not be reached, so it waits in the ledger until the new key is trusted.
    known.write_text("rehearsal " + (cluster.root / "rehearsal/run/host_key.pub").read_text())
    cleaned = guide.cli("clean", "--site", "demo", "--ssh-config", str(cluster.ssh_config))
    assert cleaned.returncode == 0, cleaned.stderr
    assert remote.sh(OPEN_JOBS) == ""
