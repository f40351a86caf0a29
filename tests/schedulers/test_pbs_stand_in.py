"""Holds the stand-in for OpenPBS to the recordings: their commands are typed again, and must get the same answers."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.openpbs import StandIn, recording

pytestmark = pytest.mark.cluster

REPLAYED = """array array-deleted array-subjob-deleted block completed deleted-at-start dependency-failed
    dependency-unknown dry-run exit-3 export-all held-deleted history-off keep keep-direct listing never-runs
    output-folder output-lost queue-full refusals route-rejected sandbox signal-group signal-script stagein
    stagein-missing stageout start usage walltime""".split()  # noqa: SIM905
SETTINGS = {
    "history-off": {"history": False},
    "queue-full": {"most_jobs": 1},
    "deleted-at-start": {"deleted_late": "job.sh"},
}
#: The attributes by which a job is judged.
JUDGED = "job_state|Exit_status|Stageout_status|exec_host|Output_Path|Error_Path|depend|substate"
#: The stand-in has no JSON, no table for -u, and no qsub that waits for a held job.
LEFT_OUT = re.compile(r"-F json|qstat -u|timeout 3|cat job.sh.e217")


def essence(command, status, stdout, stderr):
    """What must be the same in two answers. Times, slots, a running job's substate and layout need not be."""
    if "Job Id:" in stdout:
        stdout = re.sub(r"(?s)    Variable_List = .*?,PBS_O_HOST=head", "", stdout.replace("\n\t", ""))
        stdout = re.sub(r"(substate = 4)\d|(exec_host = head)/\d", r"\1\2", stdout)
        facts = [
            sorted(re.findall(rf"(?m)^    ((?:{JUDGED}) = .*|comment = Can.*)", job)) for job in stdout.split("Job Id")
        ]
    elif re.match(r"qstat (?!.*-[fBQ])", command):
        facts = re.findall(r"(?m)^(\d\S+) +(\S+) +ada +\S+ (\w) (\w+)", stdout)
    else:
        facts = [line for line in stdout.split("\n") if not re.match("NCPUS|OMP_|PBS_NODEFILE|TMPDIR", line)]
        facts = [re.sub("PATH=.*", "", line) for line in facts]
    return status, facts, stderr.partition("usage:")[0]


def replay(name, folder):
    """Return the first answer that differs, as the recorded one and the stand-in's, or None."""
    pbs, recorded, ids = StandIn(folder, **SETTINGS.get(name, {})), recording(name), {}
    (work := pbs.home / ("stagein-over" if name == "stagein" else name)).mkdir()

    def ours(text):
        text = re.sub(r"(?<!\d)\d{3}(?!\d)", lambda found: ids.get(found[0], found[0]), text)
        return text.replace("/home/ada", str(pbs.home))

    for file, text in recorded["files"].items():
        (work / file).write_text(ours(text))
    for call in (each for each in recorded["calls"] if not LEFT_OUT.search(each["command"])):
        command = ours(call["command"]).replace("qdel $id", "sleep 1; qdel $id")
        # The recording had pauses, so a command that only looks is repeated until the job has got that far.
        for _ in range(100 if re.match("qstat|qselect|ls|cat", command) else 1):
            done = pbs.sh(command, work)
            if "qsub" in command and (printed := re.match(r"\d+", call["stdout"])):
                ids[printed[0]] = re.match(r"\d*", done.stdout)[0]
            wanted = essence(command, call["status"], ours(call["stdout"]), ours(call["stderr"]))
            found = essence(command, done.returncode, done.stdout, done.stderr)
            if found == wanted:
                break
            time.sleep(0.3)
        else:
            return command, wanted, found
    pbs.sh("qdel $(qselect -u ada)")
    return None


def test_the_stand_in_answers_as_openpbs_did(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        found = dict(zip(REPLAYED, pool.map(lambda name: replay(name, tmp_path / name), REPLAYED), strict=True))
    assert {name: difference for name, difference in found.items() if difference} == {}


def test_the_stand_in_takes_the_headers_that_openpbs_took_and_has_its_limits(tmp_path):
    pbs = StandIn(tmp_path)
    of_queues = re.compile(r"(?i)queue|Unauthorized|-m value|Resource_List.walltime")
    headers = [each for each in recording("headers") if not each["refused"] or of_queues.search(each["message"])]
    assert len(headers) == 35
    for each in headers:
        (pbs.home / "job.sh").write_text(each["header"] + "true\n")
        assert pbs.sh("qsub -h job.sh").stderr.strip() == each["message"], each["header"]
