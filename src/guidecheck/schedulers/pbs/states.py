"""Reads how a job stands, and how it ended, from its attributes in `qstat -f`."""

import re
from dataclasses import replace

from guidecheck.schedulers.base import Phase, Task
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.flavour import Flavour
from guidecheck.schedulers.pbs.limits import Attributes

#: Neither flavour has a --comment, so a job's tag is this variable.
TAG = "GUIDECHECK_JOB"
OUTPUT_LOST = "its output could not be copied back"
_OVER = {"C", "F", "X"}
# Any other state, such as Q, W or S, is a wait. A job stays in E until its output has been copied back.
_OPEN = {"R": Phase.RUNNING, "B": Phase.RUNNING, "E": Phase.ENDING}
# OpenPBS's substates.
_STAGE_IN_FAILED, _DELETED, _FAILED = "37", "91", "93"
_SIGNALLED = 256
_KILL, _TERM = 9, 15


def job_of(name: str) -> str:
    """Return a job's number, with the `[]` that qstat and qdel need for an array, or "" if it is no job."""
    number, index = pbs.parse_job(name) or ("", None)
    return number if index is None else f"{number}[]"


def index_of(name: str) -> str:
    """Return the index in the name of an array's task, or ""."""
    return (pbs.parse_job(name) or ("", None))[1] or ""


def task_of(name: str, attributes: Attributes, flavour: Flavour) -> Task:
    """Return the task that qstat lists under this name."""
    listed = re.split(r"(?<!\\),", attributes.get("variable_list", ""))
    variables = {key: value.replace("\\,", ",") for key, _, value in (each.partition("=") for each in listed)}
    hosts = [each.partition("/")[0] for each in attributes.get("exec_host", "").split("+")]
    state = attributes.get("job_state", "?")
    task = Task(
        job_of(name),
        _OPEN.get(state, Phase.QUEUED),
        state,
        index_of(name),
        own_id=name,
        reason=attributes.get("comment", ""),
        elapsed=pbs.parse_time(attributes.get("resources_used.walltime", "")) or 0,
        node=hosts[0],
        tag=variables.get(TAG, ""),
        folder=variables.get("PBS_O_WORKDIR", ""),
        nodes=len({*hosts} - {""}),
    )
    if state in _OVER:
        return _ended(replace(task, reason=""), attributes, flavour)
    if state == "H" and "u" in attributes.get("hold_types", ""):
        return replace(task, phase=Phase.HELD)
    if state == "W" and attributes.get("substate") == _STAGE_IN_FAILED:
        return replace(
            task, phase=Phase.HOPELESS, reason=f"PBS could not stage in {attributes.get('stagein', 'a file')}"
        )
    return replace(task, phase=Phase.HOPELESS) if task.reason.startswith("Can Never Run") else task


def with_status(task: Task, status: int) -> Task:
    """Return the task as one whose script ended with this status."""
    return replace(task, phase=Phase.FAILED if status else Phase.COMPLETED, exit_code=status, reason="")


def out_of_memory(task: Task) -> Task:
    return replace(task, phase=Phase.FAILED, state="OUT_OF_MEMORY", reason="memory")


def _ended(task: Task, attributes: Attributes, flavour: Flavour) -> Task:
    """Return a task that is over. Its state says only that, and its exit status and substate say how."""
    text, substate = attributes.get("exit_status", ""), attributes.get("substate", "")
    has_status = re.fullmatch(r"-?\d+", text)
    # A subjob that never ran shows its array's attributes, the status and the start time among them.
    if not (task.node or (not task.index and (has_status or {"start_time", "stime"} & attributes.keys()))):
        if "depend" in attributes and "s" in attributes.get("hold_types", "") and substate != _DELETED:
            fault = f"was dropped without running, since its depend={attributes['depend']} could not be met"
            return replace(task, phase=Phase.FAILED, fault=fault, may_be_cancelled=True)
        return replace(task, phase=Phase.CANCELLED, reason="it never ran")
    if not has_status:
        return replace(task, phase=Phase.LOST, reason="no exit status is given")
    status, limit = int(text), pbs.parse_time(attributes.get("resource_list.walltime", ""))
    is_stopped = status - _SIGNALLED in (_KILL, _TERM)
    if status == flavour.walltime or (is_stopped and limit and task.elapsed >= limit):
        return replace(task, phase=Phase.TIMED_OUT)
    if status in flavour.memory:
        return out_of_memory(task)
    if status < 0:
        phase = Phase.FAILED if status in flavour.own_faults else Phase.LOST
        return replace(task, phase=phase, reason=f"exit status {status}", exit_code=status)
    if substate == _DELETED or (status == _SIGNALLED + _TERM and substate != _FAILED):
        return replace(task, phase=Phase.CANCELLED)
    if not status and attributes.get("stageout_status") == "0":
        return replace(task, phase=Phase.LOST, reason=OUTPUT_LOST)
    # A qdel that comes as the job starts leaves no sign but the signal.
    return replace(with_status(task, status - 128 if status > _SIGNALLED else status), may_be_cancelled=is_stopped)
