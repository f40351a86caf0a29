"""Lists the jobs that are in the queue, with qstat."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from xml.etree import ElementTree

from guidecheck.done import Ask
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Phase, Task
from guidecheck.schedulers.grid_engine import options as sge

#: The name, in a job's context, of our tag.
TAG = "guidecheck"
Row = dict[str, str]

# qstat gives the time at which a job started, in the zone of its caller.
_WITH_CLOCK = ("sh", "-c", 'export TZ=UTC0 LC_ALL=C; date +%s && exec qstat -xml "$@"', "-")
_OWN_ERROR = lazy_regex(r"can't (open|chdir|stat|make dir)|unable to find shell|exit_status of job start = 100")
_AT_ONCE = 200


def parse_xml(text: str) -> ElementTree.Element:
    """Return the tree of qstat's answer. Raises SiteError if it is not whole."""
    try:
        # Grid Engine lets a job's name put control characters there.
        return ElementTree.fromstring(re.sub(r"[\x00-\x08\x0b-\x1f]", "", text[text.find("<") :]))
    except ElementTree.ParseError:
        raise SiteError(f"qstat's answer cannot be read: {text.strip()[:200]}") from None


def rows(ask: Ask, *arguments: str) -> tuple[float, list[Row]]:
    """Return the site's time, and the jobs that qstat lists with these arguments."""
    done = ask([*_WITH_CLOCK, *arguments])
    now, _, text = done.stdout.partition("\n")
    if done.status or not now.isdecimal():
        raise SiteError(f"qstat failed: {(done.stderr or text).strip()}")
    found = [{part.tag: part.text or "" for part in each} for each in parse_xml(text).iter("job_list")]
    return float(now), [row for row in found if row.get("JB_job_number", "").isdecimal()]


class Listing:
    """List a user's jobs. What only `qstat -j` shows is asked once for each job, and kept in `details`."""

    def __init__(self) -> None:
        self.details: dict[str, Row] = {}
        #: The page's home, once it has submitted a job.
        self.home = ""
        #: The jobs that the page's tracker is known to have found.
        self.followed: set[str] = set()

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        # With -s, the account's own .sge_qstat cannot hide a job.
        now, listed = rows(ask, "-u", user, "-s", "prs")
        in_error = {row["JB_job_number"] for row in listed if "E" in row.get("state", "")}
        self._describe(ask, sorted({row["JB_job_number"] for row in listed} - self.details.keys() | in_error))
        # A job that waits for another is in the same state as one that its owner holds.
        held = rows(ask, "-u", user, "-s", "hu")[1] if any("h" in row.get("state", "") for row in listed) else []
        is_held = {(task.job, task.index) for row in held for task in self._tasks(row, now, jobs)}
        self.followed |= set(jobs)
        tasks = [task for row in listed for task in self._tasks(row, now, jobs)]
        tasks += self._missed(ask, {*self.followed, *(task.job for task in tasks)})
        return [
            replace(task, phase=Phase.HELD)
            if task.phase is Phase.QUEUED and (task.job, task.index) in is_held
            else task
            for task in tasks
        ]

    def _missed(self, ask: Ask, known: Collection[str]) -> Iterator[Task]:
        """Yield the jobs that the page's jobs have submitted, and that ended before any listing showed them."""
        noted = ask(["cat", f"{posixpath.dirname(self.home)}/state/sge_submitted"]).stdout if self.home else ""
        for job, tasks, tag in re.findall(r"(?m)^(\d+) (\S*) (\S+)$", noted):
            for index in () if job in known else [*map(str, sge.parse_tasks(tasks))] or [""]:
                yield Task(job, Phase.ENDING, "z", index, f"{job}.{index}" if index else job, tag=tag, folder=self.home)

    def _describe(self, ask: Ask, jobs: list[str]) -> None:
        for start in range(0, len(jobs), _AT_ONCE):
            # It fails for a job that has just ended, and still describes the others.
            text = ask(["qstat", "-j", ",".join(jobs[start : start + _AT_ONCE])]).stdout
            for part in re.split(r"(?m)^={20,}$", text):
                pairs = re.findall(r"(?m)^(\w[\w ()-]*):[ \t]*(.*)", part)
                # The first of a name counts, since a later line may be a part of some variable's value.
                details = {" ".join(name.split()): value.strip() for name, value in reversed(pairs)}
                if "job_number" in details:
                    self.details[details["job_number"]] = details

    def _tasks(self, row: Row, now: float, jobs: Collection[str]) -> Iterator[Task]:
        job, state = row["JB_job_number"], row.get("state", "")
        details = self.details.get(job, {})
        tag = sge.pairs(details.get("context", "")).get(TAG, "")
        indices = [sge.parse_tasks(each) for each in row.get("tasks", "").split(",")]
        # Of the account's own arrays, which may be huge, one task is enough.
        names = [str(index) for each in indices for index in (each if tag or job in jobs else each[:1])]
        node, elapsed = row.get("queue_name", "").partition("@")[2], _since(row.get("JAT_start_time", ""), now)
        for index in names or [""]:
            own_id = f"{job}.{index}" if index else job
            task = Task(
                job, Phase.QUEUED, state, index, own_id, "", elapsed, node, tag, details.get("sge_o_workdir", "")
            )
            yield _in_state(task, details)


def _in_state(task: Task, details: Row) -> Task:
    state = task.state
    if "d" in state:
        return replace(task, phase=Phase.ENDING)
    if "E" in state:
        # It has been tried, and stays until somebody clears or deletes it.
        said = details.get(f"error reason {task.index or 1}", "") or details.get("error reason 1", "")
        reason = re.sub(r"^.*?\]: (error: )?", "", said) or "no reason is given"
        phase = Phase.FAILED if _OWN_ERROR.search(reason) else Phase.LOST
        task = replace(task, phase=phase, reason=reason, exit_code=100 if "= 100" in reason else None, lingers=True)
        # A missing folder for its output is found and reported as for any scheduler.
        is_told = phase is Phase.LOST or task.exit_code or re.search("output file.*No such file", reason)
        return task if is_told else replace(task, fault=f"could not start, and was left in the state Eqw: {reason}")
    if re.search("[rtsST]", state):
        return replace(task, phase=Phase.RUNNING)
    return replace(task, reason="on hold" if "h" in state else "")


def _since(start: str, now: float) -> float:
    try:
        return max(now - datetime.fromisoformat(start).replace(tzinfo=UTC).timestamp(), 0)
    except ValueError:
        return 0
