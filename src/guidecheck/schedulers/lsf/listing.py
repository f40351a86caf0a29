"""Reads jobs from bjobs and bhist. A state or an ending that is not known here is `LOST`, and so an error."""

import re
from collections.abc import Iterator
from dataclasses import replace

from guidecheck.done import Ask
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Phase, Task

# Free text comes last, since it may hold the delimiter.
FIELDS = "jobid jobindex stat exit_code run_time first_host nexec_host exit_reason sub_cwd pend_reason job_description"
_NONE_FOUND = lazy_regex(r"No (\w+ )?job found")
# A job that the system has suspended, or lost touch with, may go on. `limits.queue_wait` bounds the wait for that.
_PHASES = {
    **dict.fromkeys(("PEND", "PROV", "WAIT", "SSUSP", "UNKWN"), Phase.QUEUED),
    **dict.fromkeys(("PSUSP", "USUSP"), Phase.HELD),
    "RUN": Phase.RUNNING,
}
#: Each reason for an end: the words that may stand for its keyword, its phase, and the page's fault if it is one.
_ENDINGS = {
    "TERM_RUNLIMIT": ("run time limit", Phase.TIMED_OUT, ""),
    "TERM_OWNER": ("killed by owner", Phase.CANCELLED, ""),
    "TERM_FORCE_OWNER": ("killed by owner", Phase.CANCELLED, ""),
    "TERM_BUCKET_KILL": ("killed with bkill", Phase.CANCELLED, ""),
    "TERM_MEMLIMIT": ("memory usage limit", Phase.FAILED, "ran out of memory"),
    "TERM_SWAP": ("swap usage limit", Phase.FAILED, "reached its limit of swap space"),
    "TERM_CPULIMIT": ("CPU usage limit", Phase.FAILED, "reached its limit of CPU time"),
    "TERM_PROCESSLIMIT": ("process limit", Phase.FAILED, "reached its limit of processes"),
    "TERM_THREADLIMIT": ("thread limit", Phase.FAILED, "reached its limit of threads"),
    "TERM_DEADLINE": ("deadline expires", Phase.FAILED, "reached its deadline"),
    "TERM_CWD_NOTEXIST": ("working directory is not", Phase.FAILED, "has no folder to run in"),
    "TERM_ORPHAN_SYSTEM": ("orphan job", Phase.FAILED, "depends on a job that did not end as it asks"),
}
_EVENT = lazy_regex(
    r"(?m):\d\d(?: \d{4})?: +(?:\[\d+\] )?(Done successfully|Exited|Dispatched|Start|Running|Pending)(.*)"
)


def list_jobs(ask: Ask, user: str) -> list[Task]:
    """Return the user's jobs, with those that ended lately. Raises SiteError if the answer is no listing."""
    done = ask(["bjobs", "-a", "-u", user, "-noheader", "-o", f"{FIELDS} delimiter='^'"])
    said, width = (done.stderr + done.stdout).strip(), len(FIELDS.split())
    rows = [line.split("^", width - 1) for line in done.stdout.splitlines() if re.match(r"\s*\d+[^^]*\^", line)]
    if not rows and _NONE_FOUND.fullmatch(said.rpartition("\n")[2]):
        return []
    if done.status or (said and not rows):
        raise SiteError(f"bjobs gave no list of jobs: {said[-500:]}")
    # A reason that takes several lines cuts its row short.
    return [_task([*("" if each.strip() == "-" else each.strip() for each in row), *[""] * width]) for row in rows]


def _task(row: list[str]) -> Task:
    job, index, state, code, run_time, node, nodes, why_ended, folder, why_pending, tag, *_ = row
    job, index, elapsed = job.partition("[")[0], index.lstrip("0"), _seconds(run_time)
    task = Task(job, Phase.LOST, state, index, f"{job}.{index or 0}", "", elapsed or 0, node, tag, folder)
    task = replace(task, nodes=int(nodes) if nodes.isdecimal() else 0)
    if state in ("DONE", "EXIT"):
        return _ended(task, code, why_ended)
    if state not in _PHASES or elapsed is None:
        return replace(task, reason="guidecheck cannot read this state or its run time", lingers=True)
    if state == "PEND" and re.search("(?i)dependency condition invalid or never", why_pending):
        return replace(task, phase=Phase.HOPELESS, reason=why_pending.rstrip(";. "))
    reason = "" if why_pending.startswith("New job is waiting") else why_pending.rstrip("; ")
    return replace(task, phase=_PHASES[state], reason=reason if state in ("PEND", "RUN") else state)


def _ended(task: Task, code: str, reason: str) -> Task:
    """Return the task as it has ended. A queue may call other statuses than 0 a success, which no page is held to."""
    task = replace(task, exit_code=int(code) if code.isdecimal() else None)
    if reason and not re.match("TERM_UNKNOWN|LSF cannot determine", reason):
        for keyword, (words, phase, fault) in _ENDINGS.items():
            if reason.startswith(keyword) or (not reason.startswith("TERM_") and words.lower() in reason.lower()):
                state = keyword if phase is Phase.TIMED_OUT else task.state
                return replace(task, phase=phase, state=state, reason=keyword, fault=fault and f"{fault} ({keyword})")
        return replace(task, reason=reason)
    if task.exit_code:
        return replace(task, phase=Phase.FAILED)
    if task.state == "DONE" and code in ("", "0"):
        return replace(task, phase=Phase.COMPLETED, exit_code=0)
    return replace(task, reason="LSF gives no status and no reason")


def _seconds(text: str) -> int | None:
    if found := re.fullmatch(r"(\d+):(\d\d):(\d\d)", text):
        return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3])
    found = re.fullmatch(r"(?:(\d+) second\(s\))?", text)
    return int(found[1] or 0) if found else None


def recall_job(ask: Ask, job: str) -> list[Task]:
    """Return the tasks of a job whose end is in the event log."""
    # bhist wraps a line anywhere, even within a word.
    text = re.sub(r"\n {21}", "", ask(["bhist", "-l", job]).stdout)
    return list({task.index: task for task in _recalled(text, job)}.values())


def _recalled(text: str, job: str) -> Iterator[Task]:
    for record in re.split(r"(?m)^(?=Job <)", text):
        named, events = re.match(rf"Job <{re.escape(job)}(?:\[(\d+)\])?>", record), list(_EVENT.finditer(record))
        if not named or not events or events[-1][1] not in ("Done successfully", "Exited"):
            continue
        last, index = events[-1], named[1] or ""
        code = re.search(r"with exit code (\d+)", last[2])
        reason = re.search(r"TERM_\w+.*", record[last.start() :])
        times = re.search(r"PEND +PSUSP +RUN .*\n\s*\d+ +\d+ +(\d+)", record)
        state, elapsed = "EXIT" if last[1] == "Exited" else "DONE", int(times[1]) if times else 0
        task = Task(job, Phase.LOST, state, index, f"{job}.{index or 0}", elapsed=elapsed)
        yield _ended(task, code[1] if code else "", reason[0] if reason else "")
