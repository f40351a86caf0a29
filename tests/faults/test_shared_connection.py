"""A shared connection that dies costs one login, however many sessions need it."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guidecheck.runner import Access, Run
from guidecheck.shell import LoginRefused, Route, logged_in
from guidecheck.sites import Site

from support.processes import until


def end_master(route):
    subprocess.run(route.ssh("-O", "exit"), check=True, capture_output=True)
    until(lambda: subprocess.run(route.ssh("-O", "check"), capture_output=True).returncode)


def access_to(route, folder):
    return Access(Run(Run.new_id(), folder, folder), Site(connect="ssh://standin"), route)


def answer(access):
    relay = access.connect()
    try:
        return relay.run("echo ready").stdout
    finally:
        relay.close()


def test_it_is_rebuilt_with_one_login_and_ends_with_the_run(tmp_path, own_cluster):
    cluster = own_cluster().cluster
    with logged_in(Route(cluster.host, ("-F", str(cluster.ssh_config)))) as route:
        for _ in range(2):
            before = cluster.log("sshd").count("Accepted publickey")
            end_master(route)
            with ThreadPoolExecutor(4) as pool:
                assert list(pool.map(answer, [access_to(route, tmp_path)] * 4)) == ["ready\n"] * 4
            assert cluster.log("sshd").count("Accepted publickey") == before + 1
        said = subprocess.run(route.ssh("-O", "check"), capture_output=True, text=True).stderr
    master = Path("/proc", said.partition("pid=")[2].partition(")")[0], "stat")
    until(lambda: not master.exists())
    assert not Path(route.sockets).exists()


@pytest.mark.parametrize("needs_a_person", [False, True])
def test_the_users_own_is_replaced_only_where_a_key_is_enough(tmp_path, own_cluster, needs_a_person):
    remote = own_cluster()
    cluster = remote.cluster
    users = Route(cluster.host, remote.route.options)
    with logged_in(users) as route:
        access, before = access_to(route, tmp_path), cluster.log("sshd").count("Connection from")
        assert answer(access) == "ready\n" and cluster.log("sshd").count("Connection from") == before
        if needs_a_person:
            remote.sh(": > /rehearsal/run/authorized_keys")
        end_master(users)
        for _ in range(3):
            if needs_a_person:
                with pytest.raises(LoginRefused, match="open a ControlMaster connection by hand"):
                    answer(access)
            else:
                assert answer(access) == "ready\n"
        assert cluster.log("sshd").count("Connection from") == before + 1
