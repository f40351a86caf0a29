"""`--site-debug`, with a person at a terminal."""

from contextlib import contextmanager

import pytest

from support.harness import block
from support.processes import on_terminal, until


@contextmanager
def debugging(guide):
    config = [f"--ssh-config={guide.remote.cluster.ssh_config}"] if guide.remote else []
    with on_terminal(guide.root, "pytest", "--site=demo", "--site-debug", *config) as terminal:
        terminal.expect("To leave, type `exit` or press Ctrl-D")
        yield terminal


def enter(terminal, keys, answer, prompt="$ "):
    """Wait for the prompt, type, and wait for the answer and for nothing that was seen before."""
    terminal.expect(prompt)
    terminal.seen = ""
    terminal.type(keys)
    terminal.expect(answer)
    terminal.seen = terminal.seen.partition(answer)[2]


def test_keys(guide):
    guide.page(block("x=6; mkdir results; echo found-it > results/long-name.txt; false"))
    with debugging(guide) as terminal:
        enter(terminal, "cat resu\tlo\t\n", "found-it")
        enter(terminal, "\x1b[A | tr a-z A-Z\n", "FOUND-IT")
        enter(terminal, "echo never", "never")
        enter(terminal, "\x03", "\n", prompt="")
        enter(terminal, "echo $x-begun; sleep 300; echo $x-after\n", "6-begun")
        terminal.type("\x03")
        terminal.expect("demo:~$ ")
        assert "6-after" not in terminal.seen
        enter(terminal, "python3\n", ">>> ")
        enter(terminal, "\x04", "demo:~", prompt="")
        enter(terminal, "echo is-$((x * 7))\n", "is-42")
        enter(terminal, "\x04", "1 failed")
        assert terminal.process.wait(60) == 1


@pytest.mark.cluster
@pytest.mark.parametrize("place", ["guide", "local_guide"])
def test_an_editor_has_a_terminal_and_the_pages_folder_and_variables(request, place):
    guide = request.getfixturevalue(place)
    editor = '#!/bin/bash\n[[ -t 0 && -t 1 ]] && read -rp "$TERM-$kind> " line && echo "$line" > "$1"'
    setup = "chmod +x nano; PATH=$PWD:$PATH; export kind=mine; name='a b'; mkdir run; cd run; false"
    guide.page(block(f"cat > nano <<'E'\n{editor}\nE"), block(setup))
    with debugging(guide) as terminal:
        enter(terminal, 'nano "$name"\n', "xterm-mine> ")
        enter(terminal, "saved\n", "demo:~/run", prompt="")
        enter(terminal, "tr a-z A-Z < 'a b'\n", "SAVED")
        enter(terminal, "seq 500 > long\n", "\n")
        enter(terminal, "more long\n", "--More--")
        enter(terminal, "q", "demo:~/run", prompt="")
        enter(terminal, "exit\n", "1 failed")


def test_jobs_are_minded_at_the_prompt_and_ended_by_ctrl_c_and_a_hang_up(guide):
    def queued():
        return guide.remote.sh("squeue -h -t PD,R -o %j").split()

    guide.site(limits={"jobs": 1, "walltime": "8s"})
    guide.page(block("false"))
    with debugging(guide) as terminal:
        enter(terminal, "(sleep 1; sbatch -J late --wrap 'sleep 300') &\n", "\n")
        until(lambda: queued() == ["late"])
        enter(terminal, "sbatch -J second --wrap true\n", "waiting for one of 1 job places")
        enter(terminal, "\x03", "demo:~", prompt="")
        until(lambda: not queued())
        enter(terminal, "\n", "`limits.walltime` of 8s")
        enter(terminal, "srun -p stopped -J stuck true\n", "\n")
        until(lambda: queued() == ["stuck"])
        enter(terminal, "\x03", "demo:~", prompt="")
        assert not queued()
        enter(terminal, "sbatch -H -J held --wrap true\n", "Submitted batch job")
        terminal.expect("$ ")
    assert not queued()
