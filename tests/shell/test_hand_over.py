"""A connection serves one session after another, and nothing of one reaches the next."""

import os
import signal
from contextlib import closing
from dataclasses import replace

import pytest

from guidecheck.runner import Access, Run
from guidecheck.runner.access import ControlConnection, lasting_connections
from guidecheck.runner.session import SiteSession
from guidecheck.shell import LinkLost, Output, Relay, Route, Shell, Timer, relay
from guidecheck.sites import Site

from support.processes import is_alive, until

pytestmark = pytest.mark.cluster


def printed(connection, home, text):
    shell, output = Shell(connection.relay), Output()
    shell.login(str(home))
    shell.run(text, output, Timer(20).check)
    return str(output).strip()


def leave(connection):
    connection.relay.hang_up()
    connection.run(":")
    connection.pass_on()
    connection.close()


@pytest.fixture
def access(tmp_path):
    run = Run(Run.new_id(), tmp_path, tmp_path)
    with lasting_connections(run):
        yield Access(run, Site(connect="local://"), Route())


def test_the_next_session_has_the_connection_and_nothing_else(access, tmp_path):
    first = ControlConnection(access)
    relay_pid = first.run("echo $$").stdout
    child = int(printed(first, tmp_path, "export LEFT=1; { sleep 300 & } 2>/dev/null; echo $!"))
    leave(first)
    with pytest.raises(LinkLost):
        first.relay.run(":")
    first.close()
    with closing(ControlConnection(access)) as second:
        assert second.run("echo $$").stdout == relay_pid
        assert not is_alive(child)
        left, _, ignored = printed(second, tmp_path, "{ echo [$LEFT]; grep SigIgn /proc/self/status; }").split()
        assert left == "[]"
        assert not int(ignored, 16) & (1 << signal.SIGHUP - 1 | 1 << signal.SIGTERM - 1)


def test_the_accounts_shell_outlives_many_sessions(guide):
    relay = Relay(guide.remote.route)
    for turn in range(6):
        (shell := Shell(relay)).login("/tmp")
        shell.run("sleep 300 &" if turn % 2 else "true", Output(), Timer(20).check)
        relay.hang_up()
        relay = relay.hand_over()
        assert relay.last_status(20) == 0 and relay.is_renewed()
    relay.close()


def test_a_process_that_got_away_cannot_print_for_the_next_page(access, tmp_path):
    first = ControlConnection(access)
    relay_pid = first.run("echo $$").stdout
    stray = int(printed(first, tmp_path, "(env -i setsid sleep 300 & echo $!)"))
    try:
        until(lambda: os.getsid(stray) == stray)
        leave(first)
        with closing(ControlConnection(access)) as second:
            assert second.run("echo $$").stdout not in ("", relay_pid)
    finally:
        os.kill(stray, signal.SIGKILL)


def test_one_that_died_while_it_waited_is_replaced(access):
    first = ControlConnection(access)
    relay_pid = int(first.run("echo $$").stdout)
    leave(first)
    os.kill(relay_pid, signal.SIGKILL)
    with closing(ControlConnection(access)) as second:
        assert second.relay.run("echo here").stdout == "here\n"


@pytest.mark.parametrize(("last", "calls"), [("sleep 0.1; touch {}/done", [True]), ("false", [])])
def test_the_next_session_waits_for_the_last_command_of_the_one_before(access, tmp_path, last, calls):
    called = []
    with closing(ControlConnection(access)) as first:
        first.pass_on(last.format(tmp_path), lambda: called.append((tmp_path / "done").exists()))
    with closing(ControlConnection(access)) as second:
        assert second.run("echo meanwhile").stdout == "meanwhile\n"
        assert second.await_earlier()
        assert called == calls


def test_a_workspace_that_has_no_room_until_the_last_one_is_gone_is_still_made(access, tmp_path):
    access = replace(access, site=Site(connect="local://", workspace=f"{tmp_path}/work"))
    (tmp_path / "work").write_text("in the way")
    with closing(ControlConnection(access)) as first:
        first.pass_on(f"sleep 0.3; rm {tmp_path}/work")
    session = SiteSession(access, "page")
    with closing(session):
        session.open()
        assert session.capture("pwd").stdout.startswith(f"{tmp_path}/work/")


def test_what_a_process_starts_as_it_is_hung_up_is_ended_too(access, tmp_path):
    (tmp_path / "heir.sh").write_text(
        "trap 'sleep 300 & echo $! >pid; exit' HUP\ntouch ready\nwhile :; do sleep 0.01; done\n"
    )
    first = ControlConnection(access)
    printed(first, tmp_path, "{ bash heir.sh &>/dev/null 247>&- & } 2>/dev/null; until [ -e ready ]; do :; done")
    leave(first)
    until(lambda: not is_alive(int((tmp_path / "pid").read_text())))


def test_a_kept_text_is_written_whole_by_each_session(access):
    text = "100% \\n 'é' $HOME !\n\n"
    for _ in range(2):
        connection = ControlConnection(access)
        assert connection.run(f"printf %s {connection.relay.kept(text)}").stdout == text
        leave(connection)


@pytest.mark.parametrize("listing", ["children", "missing"], ids=["listed by the kernel", "searched for"])
def test_a_hang_up_ends_descendants_that_have_no_tag(access, tmp_path, monkeypatch, listing):
    source = relay.script("shell", "relay.sh").replace("/children", f"/{listing}")
    monkeypatch.setattr(relay, "script", lambda *names: source)
    with closing(ControlConnection(access)) as connection:
        text = "{ env -i setsid sh -c 'sleep 300 & echo $! >pid; wait' & } 2>/dev/null; until [ -s pid ]; do :; done"
        printed(connection, tmp_path, text)
        connection.relay.hang_up()
        connection.run(":")
        assert not is_alive(int((tmp_path / "pid").read_text()))
