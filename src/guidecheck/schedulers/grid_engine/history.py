"""Tells how a job ended, from qacct. A job leaves qstat as it ends, and reaches qacct some seconds later."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from guidecheck.done import Ask
from guidecheck.schedulers.base import Phase, Task
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.settings import Record, Settings, records
from guidecheck.syntax.durations import format_duration

#: The longest `flush_time` that is waited for, with room for qacct itself.
LAG = 75
#: start.sh ends a job that has been run again this often.
_MOST_RERUNS = 5
# Ids are used again, but not this soon.
_OLDEST = timedelta(days=14)
_DATES = ("%a %b %d %H:%M:%S %Y", "%m/%d/%Y %H:%M:%S", "%Y-%m-%d %H:%M:%S")
# Values of `failed`, from sge_status(5).
_RESCHEDULED, _SIGNALLED = 25, 100
_OWN_FAULTS = (26, 27, 28, 30)  # its files, its shell, its folder, `exit 100`
_LIMITS = (37, 44, 45, 46)
_KILLED = 137


class History:
    """Recall the jobs of one page."""

    def __init__(self) -> None:
        self._first_seen: dict[tuple[str, str], float] = {}
        self._settings: Settings | None = None

    def recall(self, ask: Ask, job: str) -> list[Task]:
        """Return the tasks of a job that have ended, each as its last run did."""
        runs: dict[str, list[Record]] = {}
        for record in records(ask(["env", "LC_ALL=C", "qacct", "-j", job]).stdout, "qname"):
            is_master = record.get("pe_taskid", "NONE") == "NONE"
            if record.get("jobnumber") == job and is_master and _is_recent(record.get("qsub_time", "")):
                index = record.get("taskid", "")
                runs.setdefault(index if index.isdecimal() else "", []).append(record)
        return [_task(job, index, each) for index, each in runs.items() if self._is_whole(ask, job, index, each[-1])]

    def _is_whole(self, ask: Ask, job: str, index: str, last: Record) -> bool:
        """Return whether the last record is surely that of the job's script.

        Each task that a parallel job starts may have a record too, which looks the same and is written sooner.
        """
        if last.get("granted_pe", "NONE") == "NONE" or "pe_taskid" in last:
            return True
        self._settings = self._settings or Settings(ask)
        if self._settings.environment(last["granted_pe"]).get("accounting_summary") == "TRUE":
            return True
        since = self._first_seen.setdefault((job, index), time.monotonic())
        return time.monotonic() - since > self._settings.flush_time + 1


def check_history(ask: Ask) -> tuple[bool | None, str]:
    """Return whether qacct can tell how a job ended, or None if that is not known, and why."""
    settings = Settings(ask)
    if sge.pairs(settings.cluster.get("reporting_params", "")).get("accounting", "").lower() == "false":
        return False, "Accounting is off, so nothing tells how a job ended.\nAsk the site's staff to turn it on."
    done = ask(["qacct", "-j", "4294967294"])
    if "not found" not in (said := (done.stderr + done.stdout).strip()) or done.status > 1:
        if "no jobs running since startup" in said:
            return None, "qacct finds no accounting file. Only a real job (--job) can tell if this host ever sees one."
        return False, f"qacct cannot tell how a job ended. {said}\nConnect to a host that has the accounting file."
    late = format_duration(settings.flush_time)
    if settings.flush_time > LAG - 15:
        return False, f"qacct lags by up to {late}, so jobs would seem to vanish.\nAsk for a shorter `flush_time`."
    return True, f"qacct answers, so it can tell how a job ended, within {late}."


def _is_recent(text: str) -> bool:
    for form in _DATES:
        with suppress(ValueError):
            return datetime.now(UTC) - datetime.strptime(text.partition(".")[0], form).replace(tzinfo=UTC) < _OLDEST
    return False


def _number(text: str) -> int | None:
    return int(found[0]) if (found := re.match(r"\d{1,9}\b", text)) else None


def _task(job: str, index: str, runs: list[Record]) -> Task:
    last = runs[-1]
    failed, status = _number(last.get("failed", "")), _number(last.get("exit_status", ""))
    elapsed = sge.parse_amount(last.get("ru_wallclock", "").removesuffix("s")) or 0
    own_id, node = f"{job}.{index}" if index else job, last.get("hostname", "")
    task = Task(job, Phase.LOST, "LOST", index, own_id, f"failed {last.get('failed', '')}", elapsed, node)
    if sum(_number(each.get("failed", "")) == _RESCHEDULED for each in runs) >= _MOST_RERUNS:
        return replace(task, state="RESCHEDULED", reason=f"guidecheck lets a job run again only {_MOST_RERUNS} times")
    if failed is None or status is None:
        return replace(task, reason="its record cannot be read")
    if failed == _RESCHEDULED:
        return replace(task, phase=Phase.QUEUED, state="Rq")
    if failed == status == 0:
        return replace(task, phase=Phase.COMPLETED, state="COMPLETED", reason="", exit_code=0)
    if failed in _LIMITS or (failed, status) == (_SIGNALLED, _KILLED):
        phase, state = _killed(last, elapsed, is_by_limit=failed in _LIMITS)
        return replace(task, phase=phase, state=state, reason="")
    if failed in (0, *_OWN_FAULTS) or (failed == _SIGNALLED and status > 128):
        return replace(task, phase=Phase.FAILED, state="FAILED", exit_code=status or None)
    return task


def _killed(record: Record, elapsed: float, is_by_limit: bool) -> tuple[Phase, str]:
    """Return why a job was killed. One code stands for all limits, so what it used is compared with its request."""
    asked = sge.pairs(",".join(re.findall(r"-l (\S+)", record.get("category", ""))))
    seconds, memory = sge.parse_time(asked.get("h_rt", "")), sge.parse_amount(asked.get("h_vmem", ""))
    if seconds and elapsed >= seconds:
        return Phase.TIMED_OUT, "TIMEOUT"
    used = sge.parse_amount(record.get("maxvmem", "")) or 0
    if memory and used >= memory * (_number(record.get("slots", "")) or 1):
        return Phase.FAILED, "OUT_OF_MEMORY"
    if is_by_limit:
        return (Phase.FAILED, "OVER_LIMIT") if seconds else (Phase.TIMED_OUT, "TIMEOUT")
    return Phase.CANCELLED, "CANCELLED"
