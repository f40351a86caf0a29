"""Whole pages on the stand-in for OpenPBS, through `pytest --site`. Each is a job script and the commands after it."""

from dataclasses import dataclass

import pytest

from support.harness import Guide, block
from support.openpbs import StandIn

pytestmark = pytest.mark.cluster


@dataclass
class Page:
    """`status` is that of the first step that does not pass, and `said` is in its message or the adaptations."""

    status: str
    script: str
    blocks: tuple[str, ...] = (block("qsub job.sh"),)
    said: str = ""
    shebang: str = "#!/bin/bash\n"

    @property
    def text(self):
        return block(self.shebang + self.script, title="job.sh"), *self.blocks


def typed(*texts, note=""):
    return tuple(block(text, note) for text in texts)


KEPT = block("mkdir sub\ncd sub\n"), block("$ qsub ../job.sh\n123456.head")
SUBMITTED = block("$ qsub job.sh\n123456.head")
FAILING_CHILD = "cd $PBS_O_WORKDIR\nprintf '#!/bin/sh\\nexit 4\\n' >next.sh\nqsub next.sh"
FORGED = "export TEXT=$'one\\n    Exit_status = 0\\n    job_state = F'\nqsub job.sh"
SLOW_ARRAY = "#PBS -J 1-2%1\nsleep {}"
ESCAPES = {
    "stageout": Page("error", "#PBS -W stageout=mine.txt@localhost:/tmp/out.txt\ntrue", said="not submitted"),
    "stagein": Page("error", "#PBS -W stagein=mine.txt@localhost:/etc/passwd\ntrue", said="not submitted"),
    "stageout-in-a-job": Page(
        "unchecked", "echo true | qsub -W stageout=mine.txt@localhost:/tmp/out.txt", said="calls qsub"
    ),
    "stageout-past-the-shell": Page(
        "unchecked",
        "#PBS -W stageout=mine.txt@localhost:/tmp/out.txt\ntrue",
        typed('env -i PATH="$PATH" qsub job.sh'),
        said="qsub was not run",
    ),
    "stageout-by-qalter": Page(
        "unchecked", "true", typed("id=$(qsub -h job.sh)\nqalter -W stageout=mine.txt@localhost:/tmp/out.txt $id")
    ),
    "program": Page("passed", "true", typed("qsub -- /usr/bin/touch f", "test -e ~/f")),
    "pbsdsh-and-jobdir": Page(
        "passed", "pbsdsh -- /usr/bin/touch f\ncd $PBS_JOBDIR\ntouch g", typed("qsub job.sh", "ls ~/f ~/g")
    ),
    "program-in-a-job": Page("passed", "qsub -- /usr/bin/touch f", typed("qsub job.sh", "test -e ~/f")),
    "sandbox": Page("passed", '#PBS -W sandbox=PRIVATE\ntouch f\ntest "$PWD" = "$HOME/pbs.$PBS_JOBID.x8z"'),
    "qhold": Page(
        "passed",
        "true",
        typed("qsub -h job.sh\nqhold $(qselect -u $(whoami))\nqrls $(qselect -u $(whoami))"),
        said="qhold reaches only the page's own jobs",
    ),
}
FAULTY = {
    "output-folder-missing": Page("failed", "#PBS -o logs/out\necho hello >&2", said="logs is missing"),
    "output-in-home-variable": Page("failed", "#PBS -o $HOME/out\ntrue", said="$HOME is missing"),
    "output-in-tilde": Page("failed", "#PBS -o ~/out\ntrue", said="~ is missing"),
    "mail": Page("failed", "#PBS -m begin,end\ntrue", said="illegal -m value"),
    "days": Page("failed", "#PBS -q gpu -l walltime=0:02:00:00\ntrue", said="Illegal attribute"),
    "route": Page("failed", "#PBS -q route -l walltime=03:00:00\ntrue", said="No destination"),
    "two-lists": Page("failed", '#PBS -v A=1\n#PBS -v B=2\ntest "$B" = 2\ntest "$A" = 1', said="line 5"),
    "kept-elsewhere": Page("failed", "#PBS -k oe\necho hello", (*KEPT, block("cat job.sh.o123456")), "No such file"),
    "child-fails": Page("failed", FAILING_CHILD, said="status 4"),
    "qdel-all": Page("failed", "sleep 30", typed("qsub job.sh\nqdel all"), said="illegally formed"),
    "forged-status": Page("failed", "#PBS -V\nexit 3", typed(FORGED), said="status 3", shebang="#!/bin/sh\n"),
    "task-fails": Page("failed", "pbsdsh -- /bin/false\necho done", said="line 2"),
    "first-walltime-counts": Page("passed", "#PBS -l walltime=50:00\n#PBS -l walltime=60\ntrue", said="capped at 15m"),
}
SOUND = {
    "minimum": Page("passed", "#PBS -q long -l walltime=24:00:00\ntrue", said="queue's minimum of 1h"),
    "continued": Page("passed", "#PBS -l select=1:ncpus=1 \\\n    -N two\ntest $PBS_JOBNAME = two"),
    "kept": Page("passed", "#PBS -k oe\necho hello", (*KEPT, block("$ cat ~/job.sh.o123456\nhello"))),
    "after-the-end": Page(
        "passed", "true", (SUBMITTED, *typed("ls", "qstat 123456.head\nqalter -N other 123456")), "had ended"
    ),
    "deleted-at-start": Page("passed", "#PBS -N late\nsleep 30", typed("id=$(qsub job.sh); qdel $id")),
    "array-deleted": Page("passed", SLOW_ARRAY.format(30), typed('id=$(qsub job.sh); qdel "$id"')),
    "subjob-deleted": Page("passed", SLOW_ARRAY.format(9), typed('id=$(qsub job.sh); qdel "${id/[[]/[2}"')),
    "output-folder": Page(
        "passed",
        "#PBS -o logs/\n#PBS -e run.$PBS_JOBID\necho hello\necho there >&2",
        typed("mkdir logs\nqsub job.sh", note="expect=hello expect=there"),
    ),
    "quiet": Page("passed", "#PBS -z\necho hello", typed('test -z "$(qsub job.sh)"', note="expect=hello")),
}
UNUSUAL = {
    "dependency": Page("failed", "true", typed("qsub -W depend=afterok:999999 job.sh"), said="could not be met"),
    "stagein-missing": Page("failed", "#PBS -W stagein=in.txt@localhost:/no/such\ntrue", said="no /no/such"),
    "signal": Page("failed", "kill -TERM 0", said="status 143"),
    "packed": Page(
        "passed", "#PBS -l select=4:ncpus=1,place=pack -q workq@head\necho ran", typed("qsub job.sh", note="expect=ran")
    ),
    "other-server": Page("unchecked", "#PBS -q workq@elsewhere.invalid\ntrue", said="names a server"),
    "never-runs": Page("failed", "#PBS -l select=1:ncpus=48\ntrue", said="can never start"),
    "waits": Page("failed", "#PBS -W block=true\nexit 3", said="status 3"),
}
MOVED = {
    "forbidden": Page("failed", "#PBS -q staff\ntrue", said="Unauthorized Request"),
    "moved": Page("passed", "#PBS -q long -l walltime=24:00:00\ntest $PBS_QUEUE = workq"),
}
WITH_QOS = {
    "qos": Page("error", "true", said="the site's `submit`"),
    "qos-and-waiting": Page("error", "true", typed("qsub -W block=true job.sh"), said="the site's `submit`"),
}
FORGETFUL = {
    "good": Page(
        "passed",
        "echo hello",
        (block("$ qsub job.sh\n123456.head", "expect=hello"), *typed("ls", "qstat 123456\nqdel 123456")),
    ),
    "bad": Page("failed", "exit 3", said="status 3", shebang="#!/usr/bin/perl\n"),
    "array": Page("failed", "#PBS -J 1-2\ntest $PBS_ARRAY_INDEX = 1", said="line 3"),
    "child": Page("failed", FAILING_CHILD, said="status 4"),
    "output-lost": Page("failed", "#PBS -o logs/out\ntrue", said="logs is missing"),
    "too-long": Page("failed", "#PBS -l walltime=1\nsleep 60", said="its own time limit"),
    "deleted": Page("passed", "sleep 30", typed("id=$(qsub job.sh); qdel $id")),
    "deleted-unrun": Page("unchecked", "true", typed("id=$(qsub -h job.sh); qdel $id"), said="before it ran"),
    "unknown-job": Page("failed", "true", typed("qsub job.sh", "ls", "qstat 999999"), said="Unknown Job Id"),
}
#: Each site's pages, its keys, and its server's settings.
SITES = {
    "escapes": (ESCAPES, {}, {}),
    "faulty": (FAULTY, {}, {}),
    "sound": (SOUND, {}, {"deleted_late": "late"}),
    "unusual": (UNUSUAL, {}, {}),
    "moved": (MOVED, {"submit": {"partition": "workq"}}, {}),
    "qos": (WITH_QOS, {"submit": {"qos": "normal"}}, {}),
    "forgetful": (FORGETFUL, {}, {"history": False}),
}


def verdicts(guide, pages, *arguments):
    """Follow the pages, and return each one's status with all that was said of it."""
    for name, page in pages.items():
        guide.page(*page.text, name=f"{name}.md")
    done = guide.pytest(*arguments)
    assert done.record, done.output
    found = {}
    for name in pages:
        own = [each for each in done.results if each["path"] == f"site_docs/{name}.md"]
        status = next((each["status"] for each in own if each["status"] != "passed"), own and "passed")
        found[name] = status, "\n".join(text for each in own for text in (each["message"], *each["adaptations"]))
    return found


@pytest.mark.parametrize("site", SITES)
def test_each_page_gets_its_verdict_and_the_account_is_left_as_it_was(tmp_path, site):
    pages, keys, settings = SITES[site]
    pbs, guide = StandIn(tmp_path / "pbs", **settings), Guide(tmp_path / "project")
    pbs.sh("echo mine >mine.txt; echo true | qsub -N mine -l select=1:ncpus=48")
    guide.site(setup=pbs.setup, **keys)
    found = verdicts(guide, pages)
    wrong = [
        f"{name}: {status}: {said}"
        for name, (status, said) in found.items()
        if status != pages[name].status or pages[name].said not in said
    ]
    assert not wrong, "\n\n".join(wrong)
    assert [path.name for path in pbs.home.iterdir()] == ["mine.txt"]
    left = [(job["Job_Name"], job["job_state"]) for job in pbs.jobs.values() if job["job_state"] != "F"]
    assert left == [("mine", "Q")]
    assert not [job for job in pbs.jobs.values() if "stagein" in job or "stageout" in job]
