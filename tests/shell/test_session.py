import os
import signal
import tracemalloc
from pathlib import Path

import pytest

from guidecheck.shell import Output, Relay, Route, Shell, TimedOut, Timer
from guidecheck.shell.backend import host_for

from support.processes import until

pytestmark = pytest.mark.cluster


@pytest.fixture
def shell(tmp_path):
    shell = Shell(Relay(Route()))
    shell.login(str(tmp_path))
    yield shell
    shell.relay.close()


def run(shell, text, limit=20, stdin=None, **options):
    output = Output()
    shell.begin_step(stdin)
    return shell.run(text, output, Timer(limit).check, line=10, **options), str(output)


def alive(pid):
    return Path(f"/proc/{int(pid)}/exe").exists()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("false", 10),
        ("false; true", 10),
        ("cd /nope && echo in", 10),
        ("true &&\n  cd /nope >/dev/null &&\n  echo in", 11),
        ("[ -d /tmp ] && cd /nope && echo in", 10),
        ("false || cd /nope && echo in", 10),
        ("for i in 1 2; do\n  echo $i\n  ls /nope\n  echo after\ndone", 12),
        ("for i in 1 2; do\n  cd /nope && echo in\n  true\ndone", 11),
        ("if true; then\n  false\n  true\nfi", 11),
        ("case a in\n a) false\n true;;\nesac", 11),
        ("(\nfalse\ntrue\n)", 11),
        ("(set -e; false; echo x)", 10),
        ("echo $(nosuchcommand)", 10),
        ("export X=`nosuchcommand`", 10),
        ("echo a | while read -r x; do\n false\n true\ndone", 11),
        ("f() {\n  false\n  true\n}; f", 11),
        ("f() {\n  cd /nope && ls\n  true\n}; f", 11),
        ("true | false", 10),
        ("false | true", 10),
        ("true | false | true\n{\n true\n} 2>&1 | cat", 10),
        ("{\n false\n echo x\n} | cat", 11),
        ("false &\nwait", 10),
        ("f() {\n  true\n  false\n  true\n}; export -f f; f", 12),
        ("eval 'false; true'", 10),
        ("cat <<END\n$(nosuchcommand)\nEND", 11),
        ("! true", 10),
        ("cat >/nope/x <<EOF && echo in\ntext\nEOF", 10),
        ("trap 'echo mine' ERR; false; true", 10),
        ("trap - ERR; false; true", 10),
        ("bash -c 'exit 3'", 10),
    ],
)
def test_an_unguarded_failure_is_seen_at_its_line(shell, text, line):
    outcome, _ = run(shell, text)
    assert (outcome.failed, outcome.line) == (True, line)
    assert run(shell, "echo next")[1] == "next\n"


@pytest.mark.parametrize(
    "text",
    [
        "false || true",
        "if false; then :; fi",
        "while false; do :; done",
        "[ -f nope ] && echo there",
        "[[ -f nope ]] && echo there >/dev/null && echo too",
        "grep -q x /dev/null && echo found",
        "for f in a b; do test -f $f && echo $f; done",
        "cd /nope && echo in || echo out",
        "grep x /dev/null | wc -l",
        "false | true; echo ${PIPESTATUS[0]}",
        "yes | head -1",
        "echo warning >&2",
        "x=$(false) || x=none",
        'if [ -z "$(false)" ]; then :; fi',
        "n=0; ((n++))",
        "! false",
        "sleep 9 & kill $!; wait",
        "f() { cd /nope && ls; }; if f; then :; fi",
        "printf 'false\\ntrue\\n' >lib.sh; . ./lib.sh",
        "printf 'g() { false; true; }' >lib.sh; . ./lib.sh; g",
        "eval 'h() { false; true; }'; h",
        "echo a >f; x=$(<f); test $x = a",
        "echo $((1 + 2)) # a comment",
        "cat",
    ],
)
def test_what_is_no_failure(shell, text):
    outcome, output = run(shell, text)
    assert not outcome.failed, output


def test_nothing_runs_after_a_failure(shell, tmp_path):
    run(shell, "for i in 1 2; do cd /nope; touch ran; done; touch ran")
    run(shell, "(cd /nope; touch ran); touch ran")
    assert not (tmp_path / "ran").exists()


def test_state_lasts_and_home_is_the_folder(shell, tmp_path):
    run(shell, "mkdir lab && cd lab; A=1; f() { echo f$A; }; alias hi='echo hello'")
    assert run(shell, "f; hi; echo ~ $PWD")[1] == f"f1\nhello\n{tmp_path} {tmp_path}/lab\n"
    assert shell.cwd == f"{tmp_path}/lab"


def test_the_last_status_is_the_pages_own(shell):
    run(shell, "(exit 4)", strict=False)
    assert run(shell, "echo $?")[1] == "4\n"


@pytest.mark.parametrize("text", ["false", "cd /nope && ls", "f() { false; }; f"])
def test_set_eu_fails_the_statement_and_keeps_the_shell(shell, text):
    run(shell, "set -eu; KEPT=yes")
    assert not run(shell, "[ -f nope ] && echo there")[0].failed
    assert run(shell, text)[0].failed
    assert run(shell, "echo $KEPT; [[ $- == *e* && $- == *u* ]] && echo on")[1] == "yes\non\n"


@pytest.mark.parametrize("options", ["-u", "-eu"])
def test_an_unset_variable_fails(shell, options):
    run(shell, f"set {options}")
    assert run(shell, "[ -f nope ] && true; echo $UNSET")[0].failed


@pytest.mark.parametrize(("text", "status"), [("exit", 0), ("exit 3", 3), ("exec true", 0), ("kill -9 $$", 137)])
def test_the_end_of_the_shell_is_seen(shell, tmp_path, text, status):
    outcome, _ = run(shell, text)
    assert (outcome.exited, outcome.status, outcome.failed) == (True, status, bool(status))
    assert not shell.is_open
    shell.login(str(tmp_path))
    assert run(shell, "echo again")[1] == "again\n"


def test_a_syntax_error_fails(shell):
    assert run(shell, "echo 'open")[0].failed
    assert run(shell, "fi")[0].failed
    assert run(shell, "echo next")[1] == "next\n"


def test_input_is_shared_by_a_steps_statements(shell):
    output = Output()
    shell.begin_step("one\ntwo")
    for text in ("read -r a", "read -r b", "echo $a $b"):
        shell.run(text, output, Timer(20).check)
    assert str(output) == "one two\n"
    assert run(shell, "cat")[1] == ""


@pytest.mark.parametrize(
    "text",
    [
        "sh -c 'echo $$ >pid; exec sleep 300'",
        "x=$(sh -c 'echo $$ >pid; exec sleep 300')",
        "sh -c 'trap \"\" INT TERM; echo $$ >pid; exec sleep 300'",
        "(setsid sh -c 'echo $$ >pid; exec sleep 300' &); while :; do :; done",
        "sleep 300 & echo $! >pid; wait",
    ],
)
def test_a_timeout_ends_the_tree_and_spares_the_rest(shell, tmp_path, text):
    run(shell, "KEPT=yes; sleep 300 & echo $! >earlier")
    with pytest.raises(TimedOut):
        run(shell, text, limit=0.7)
    assert run(shell, "echo $KEPT")[1].endswith("yes\n")
    assert not alive((tmp_path / "pid").read_text())
    assert alive((tmp_path / "earlier").read_text())


def test_closing_ends_what_runs_in_the_background(shell, tmp_path):
    run(shell, "nohup sleep 300 >/dev/null 2>&1 & echo $! >pid")
    shell.relay.close()
    until(lambda: not alive((tmp_path / "pid").read_text()))


def test_100_mb_of_output_takes_little_memory(shell):
    seen = []
    output = Output(lambda text: seen.append("needle" in text))
    tracemalloc.start()
    line = "x" * 999
    shell.run(f"yes {line} | head -c 50M; echo needle; yes {line} | head -c 50M; echo end", output, Timer(120).check)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.size > 100_000_000
    assert peak < 20_000_000
    assert sum(seen) == 1
    assert str(output).endswith("end\n")


def test_any_bytes_arrive_exactly(shell):
    done = shell.capture(r"printf 'a\0\377\036b'; echo oops >&2; exit 255")
    assert (done.status, done.stdout_bytes, done.stderr) == (255, b"a\0\377\036b", "oops")


def test_the_environment_of_pytest_stays_out(monkeypatch, tmp_path):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("PATH", f"{tmp_path}/mine:{os.environ['PATH']}")
    shell = Shell(Relay(Route()))
    shell.login(str(tmp_path))
    printed = run(shell, "echo [$SLURM_JOB_ID] $PATH")[1]
    shell.relay.close()
    assert printed.startswith("[] ")
    assert "mine" not in printed


def test_testinfra_sees_the_shells_state_but_not_its_aliases(shell):
    run(shell, "mkdir lab; cd lab; echo text >f; export RATE=7; alias cat='cat -n'")
    host = host_for("here", shell.capture)
    assert host.file("f").content_string == "text\n"
    assert host.check_output("echo $RATE %s", "a  b") == "7 a  b"
    assert host.run("echo no >&2; exit 255").rc == 255
    with pytest.raises(TimedOut):
        host.run("sleep 300", timeout=0.2)


def test_the_pages_err_trap_hears_only_the_pages_failures(shell, tmp_path):
    for text in ("trap 'echo >>fired' ERR", "true", "echo fine"):
        run(shell, text)
    shell.capture("true")
    assert not (tmp_path / "fired").exists()
    run(shell, "false", strict=False)
    assert (tmp_path / "fired").exists()


def test_a_long_statement_with_accents_arrives_whole(shell):
    text = "é" * 70_000
    run(shell, f"größe() {{ printf %s {text} | wc -c; }}")
    assert run(shell, "größe")[1] == "140000\n"


def test_a_signal_that_the_run_ignores_is_not_ignored_by_the_page(tmp_path):
    # As under nohup, or in a script's background.
    before = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGHUP, signal.SIGINT)}
    try:
        shell = Shell(Relay(Route()))
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    try:
        shell.login(str(tmp_path))
        assert run(shell, "grep SigIgn /proc/self/status")[1].endswith("0\n")  # The last digit holds both.
    finally:
        shell.relay.close()
