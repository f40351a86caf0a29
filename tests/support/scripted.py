"""A scheduler's commands, answered with set text."""

from guidecheck.shell import Done

VERSIONS = {"torque": "Version: 6.1.3\nCommit: 0\n", "openpbs": "pbs_version = 23.06.06\n"}


def record(name, state, attributes=None):
    """A job in `qstat -f`, which wraps long values."""
    values = {
        "Job_Owner": "me@login",
        "job_state": state,
        "resources_used.walltime": "00:00:09",
        "Variable_List": "PBS_O_WORKDIR=/w,GUIDECHECK_JOB=gui\n\tdecheck-1:1,PBS_O_HOST=login",
        **(attributes or {}),
    }
    return f"Job Id: {name}\n" + "".join(f"    {key} = {value}\n" for key, value in values.items()) + "\n"


class Site:
    """An `Ask`. `listing` is what qstat, squeue or bjobs prints."""

    def __init__(self, dialect, listing="", history=True):
        self.dialect, self.listing, self.history = dialect, listing, history
        self.is_away = False
        self.asked = []

    def __call__(self, argv):
        self.asked.append(list(argv))
        status, text = self._answer(list(argv))
        return Done(status, b"", text.encode()) if status else Done(0, text.encode(), b"")

    def _answer(self, argv):
        is_native = self.dialect in VERSIONS
        match argv:
            case ["qstat", "--version"]:
                return (0, VERSIONS[self.dialect]) if is_native else (2, "Unknown option: version")
            case ["squeue", "--version"]:
                return (127, "not found") if is_native else (0, "slurm 22.05.8")
            case ["qsub", "--help"]:
                return 0, "usage: qsub [--dryrun] [--pass OPTIONS]" if self.dialect == "site wrapper" else "Usage:"
            case ["qsub", "--sbatchline", *_]:
                return 0, "/usr/bin/sbatch j.sh\n"
            case ["qsub", "--dryrun", *_]:
                return 0, '/usr/bin/sbatch\n\n#!/bin/bash\n#SBATCH --time="02:30:00"\n\ntrue\n'
            case _ if self.is_away:
                return 1, "Connection refused"
            case ["qstat", "-B", "-f"]:
                return 0, "Server: srv\n    default_queue = work\n"
            case ["qstat", "-Q", "-f", "work"]:
                return 0, "Queue: work\n    resources_max.walltime = 02:00:00\n"
            case ["qstat", "-f", "-t", "-x", *_] if not self.history:
                return 1, "qstat: PBS is not configured to maintain job history"
            case ["qstat", "-f", *_]:
                return (0, self.listing) if self.listing else (153, "qstat: Unknown Job Id 7.srv")
            case ["qselect", *_]:
                return 0, "7.srv\n" if self.listing else ""
            case ["squeue" | "bjobs", *_]:
                return 0, self.listing
            case ["bqueues", "-l"]:
                return 0, "QUEUE: work\n 30 20 Open:Active\n"
        return 0, ""
