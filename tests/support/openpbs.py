"""OpenPBS 23.06 for the tests: its recorded output, and a stand-in that answers in the same way and runs jobs."""

import getpass
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from guidecheck.done import Done

RECORDINGS = Path(__file__).parents[1] / "schedulers/openpbs"
COMMANDS = ("qsub", "qstat", "qselect", "qdel", "qhold", "qrls", "qalter", "pbsnodes", "pbsdsh")


def recording(name):
    return json.loads((RECORDINGS / f"{name}.json").read_text())


def site_answers():
    """What the recorded site says of itself, by command. A single queue's record is cut from the list of all."""
    answers = {call["command"]: call["stdout"] for call in recording("site")["calls"]}
    queues = re.findall(r"(?s)(Queue: (\w+)\n.*?\n\n)", answers["qstat -Q -f"])
    return answers | {f"qstat -Q -f {name}": text for text, name in queues}


class Replay:
    """An `Ask` that answers from the recorded site, and with one recorded call for any listing of jobs."""

    def __init__(self, listing=None):
        self.listing, self.answers, self.asked = listing, site_answers(), []

    def __call__(self, argv):
        self.asked.append(list(argv))
        if (command := " ".join(argv)) in self.answers:
            return Done(0, self.answers[command].encode(), b"")
        if command.startswith("qstat -Q"):
            return Done(170, b"", f"qstat: Unknown queue {argv[-1]}\n".encode())
        if argv[0] == "qselect" and not (self.listing and "cannot connect" in self.listing["stderr"]):
            return Done(0, b"", b"")
        assert argv[0] in ("qstat", "qselect"), f"{command} was not recorded"
        return Done(self.listing["status"], self.listing["stdout"].encode(), self.listing["stderr"].encode())


class ReplayedSite(Replay):
    """A `Replay` that can stand where `scripted.Site` does. `listing` is what qstat prints, if it knows the job."""

    def __init__(self, listing=""):
        unknown = recording("route-rejected")["calls"][-1]
        super().__init__({"status": 0, "stdout": listing, "stderr": ""} if listing else unknown)
        self.is_away = False

    def __call__(self, argv):
        if self.is_away:
            calls = (each for each in recording("server-down")["calls"] if each["command"].split()[:2] == [*argv[:2]])
            call = next(calls)
            return Done(call["status"], call["stdout"].encode(), call["stderr"].encode())
        if argv[0] == "qselect":
            return Done(0, "\n".join(re.findall(r"Job Id: (.*)", self.listing["stdout"])).encode(), b"")
        return super().__call__(argv)


def recorded_job(status, tag):
    """A recorded job that runs, or has ended with 0 or 3, as job 7 of `me` with this tag, after 9 s in /w."""
    name = {None: "running-deleted", 0: "completed", 3: "exit-3"}[status]
    text = recording(name)["calls"][1]["stdout"].replace("\n\t", "")
    text = re.sub(r"Job Id: \d+", "Job Id: 7", text).replace(f"/home/ada/{name}", "/w").replace("ada@", "me@")
    text = re.sub(r"(?m)^    resources_used.walltime = .*\n", "", text)
    text = text.replace("    job_state", "    resources_used.walltime = 00:00:09\n    job_state")
    return text.replace(",PBS_O_QUEUE", f",GUIDECHECK_JOB={tag},PBS_O_QUEUE")


class StandIn:
    """The stand-in, in a folder of its own. qdel ends a job named `deleted_late` as if it were just starting."""

    def __init__(self, folder, history=True, most_jobs=1000, deleted_late=""):
        self.folder, self.home, self.bin = folder, folder / "home", folder / "bin"
        self.home.mkdir(parents=True)
        self.bin.mkdir()
        answers = site_answers()
        if not history:
            answers["qstat -B -f"] = answers["qstat -B -f"].replace("    job_history_enable = True\n", "")
        listed = {command.split()[-1]: text for command, text in answers.items() if command.startswith("qstat -Q -f ")}
        queues = {name: dict(re.findall(r"(\S+) = (.*)", text)) for name, text in listed.items()}
        settings = {"history": history, "most_jobs": most_jobs, "deleted_late": deleted_late, "user": getpass.getuser()}
        (folder / "site.json").write_text(json.dumps({"answers": answers, "queues": queues, **settings}))
        (folder / "jobs.json").write_text("{}")
        program = [sys.executable, "-IS", str(Path(__file__).with_name("openpbs_commands.py")), str(folder)]
        for name in COMMANDS:
            (self.bin / name).write_text(f'#!/bin/bash\nexec {shlex.join(program)} {name} "$@"\n')
            (self.bin / name).chmod(0o755)
        self.setup = f"export PATH={self.bin}:$PATH"

    def sh(self, command, folder=None):
        """Run a command as the account's owner would."""
        environment = {"HOME": str(self.home), "PATH": f"{self.bin}:/usr/bin:/bin"}
        options = {"env": environment, "text": True, "capture_output": True, "stdin": subprocess.DEVNULL}
        return subprocess.run(["bash", "-c", command], cwd=folder or self.home, timeout=60, **options)

    @property
    def jobs(self):
        """Every job that was ever submitted, by id."""
        return json.loads((self.folder / "jobs.json").read_text())
