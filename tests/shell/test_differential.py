"""Runs generated blocks and job scripts both through guidecheck and in a plain shell, and compares what they do.

For a long run, set GUIDECHECK_SEEDS, as to 0:2500. Each seed gives one block and one job script.
"""

import os
import pty
import re
import subprocess
import termios
import threading
from contextlib import suppress

import pytest

from guidecheck.done import Done
from guidecheck.runner.jobs.own_scripts import OwnScripts, ScriptLine
from guidecheck.runner.workspace.scripts import for_workspace

from support.generated_shell import sample
from support.harness import block

SEEDS = range(*map(int, os.environ.get("GUIDECHECK_SEEDS", "0:40").split(":")))
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
# What a prompt says of its jobs holds process ids, and depends on timing.
NOTICES = re.compile(r"(?m)^(\[\d+\].*|Terminated|exit|)\n")
# A shell's message begins with its script's path, which is the copy's. Within `$(...)`, bash numbers lines anew.
COPY = re.compile(r"(?m)(?<!\S)\S*/(?=\w+\.sh: )|(?<=\.sh: )(line )?\d+")


def typed(text, folder):
    """Type the text into an interactive bash on a terminal, and give what it prints."""
    ours, theirs = pty.openpty()
    modes = termios.tcgetattr(theirs)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    argv = ["setsid", "--ctty", "--wait", "bash", "--norc", "--noediting", "-i"]
    environment = {**ENVIRONMENT, "HOME": str(folder), "PS1": "", "PS2": "", "HISTFILE": ""}
    with subprocess.Popen(argv, cwd=folder, env=environment, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        threading.Thread(target=os.write, args=(ours, f"{text}\nexit\n".encode())).start()
        printed = b""
        with suppress(OSError):
            while data := os.read(ours, 65536):
                printed += data
    os.close(ours)
    return printed.decode().replace("\r\n", "\n")


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {str(path.relative_to(folder)): plain(path.read_text()) for path in paths}


def plain(printed):
    return COPY.sub("", NOTICES.sub("", printed.rstrip("\n") + "\n"))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_block_does_what_it_does_at_a_prompt(local_guide, tmp_path, seed):
    text, fault = (made := sample(seed, is_typed=True)).text, made.fault
    (reference := tmp_path / "reference").mkdir()
    local_guide.site(setup="export LC_ALL=C; unalias -a")
    ran, _ = local_guide.follow(block(text), block(f"cp -R ~ {tmp_path}/ours"))
    if fault:
        assert (ran.status, ran.line) == ("failed", 3 + fault), f"{text}\n{ran.message}"
    else:
        assert ran.status == "passed", f"{text}\n{ran.message}"
        assert plain(ran.output) == plain(typed(text, reference)), text
        assert files(tmp_path / "ours") == files(reference), text


def run_script(path, folder):
    folder.mkdir()
    path.chmod(0o755)
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run([path], cwd=folder, env=ENVIRONMENT, timeout=60, **options)
    return done.returncode, plain(done.stdout), files(folder)


def on_site(command):
    done = subprocess.run(["bash"], input=command.encode(), capture_output=True)
    return Done(done.returncode, done.stdout, done.stderr)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_jobs_copy_does_what_its_script_does(tmp_path, seed):
    shell = "sh" if seed % 3 == 0 else "bash"
    made = sample(f"job {seed}", shell)
    script = f"#!/bin/{shell}\n{made.text}\n"
    state, scripts = tmp_path / "state", OwnScripts(str(tmp_path / "state"))
    (state / "container").mkdir(parents=True)
    for name, text in for_workspace().items():
        (state / name).write_text(text)
    scripts.learn([], [("job.sh", script)])
    (tmp_path / "job.sh").write_text(script)
    (state / "job.sh.d").mkdir()
    (copy := state / "job.sh.d/job.sh").write_text(scripts.for_job(script, str(state), on_site))
    assert run_script(copy, tmp_path / "ours") == run_script(tmp_path / "job.sh", tmp_path / "reference"), script
    logged = [int(line) for line in re.findall(r"(?m)^failed \d+ (\d+)$", (state / "trace.0").read_text())]
    found = [scripts.line_of(line) or ScriptLine("", script, line) for line in logged[:1]]
    lines = [script[: script.index(at.script)].count("\n") + at.number for at in found]
    assert lines == ([made.fault + 1] if made.fault else []), script
