"""Checks a request without running it. LSF has no dry run, so that takes a held job, or the queues' limits."""

import re
from collections.abc import Mapping

from guidecheck.done import Ask
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Answer, DryRun, Obstacle, Terms
from guidecheck.schedulers.headers import first_command
from guidecheck.schedulers.lsf import SPEC
from guidecheck.schedulers.lsf.inventory import Queue, read_queues
from guidecheck.schedulers.lsf.options import ARRAY, FORMS, faults, parse_time
from guidecheck.schedulers.lsf.request import DROPPED, BsubRequest
from guidecheck.schedulers.lsf.submit import RECEIPT, imposed
from guidecheck.syntax.options import words_of

UNAVAILABLE = lazy_regex(
    r"LSF is (down|processing)|daemon not responding|Failed in an LSF library call|Cannot connect to LSF"
    r"|Timeout on (connect|read)|Queue has been closed|[Pp]ending job threshold|User permission denied"
    r"|User cannot use the queue|Cannot open lsf\.conf"
)
_REFUSAL = lazy_regex(r"Job not submitted|[Ii]llegal option|[Ii]nvalid option|requires an argument|(?i:usage:) +bsub")


def by_limits(ask: Ask, request: BsubRequest) -> DryRun:
    """Check the request's forms, and its queue's limits. Nothing is submitted, so nothing is known to be taken."""
    if message := _malformed(request):
        return DryRun(Answer.REFUSED, message)
    queues, values = read_queues(ask), request.values
    if missing := [name for name in values.get("q", "").split(",") if name and name not in queues]:
        return DryRun(Answer.REFUSED, f"{missing[0]}: No such queue.")
    if found := over_limit(queues, values):
        if not found.is_guess:
            return DryRun(Answer.REFUSED, found.message, at_fault=found.options)
        return DryRun(Answer.UNSURE, note=f"{found.message} The site may choose another queue")
    return DryRun(Answer.UNSURE, note="LSF has no dry run, so only the queue's name and limits were checked")


def over_limit(queues: Mapping[str, Queue], values: Mapping[str, str]) -> Obstacle | None:
    """Return the limit that keeps a job out of each queue that it names, or else out of each default one."""
    names = values["q"].split(",") if values.get("q") else [name for name, each in queues.items() if each.is_default]
    found = [_over(queues[name], values) if name in queues else None for name in names]
    if not found or not all(found) or not (first := found[0]):
        return None
    return Obstacle(first[0], (first[1], "q"), is_guess=not values.get("q"))


def _over(queue: Queue, values: Mapping[str, str]) -> tuple[str, str] | None:
    if queue.max_time and (parse_time(values.get("W", "")) or 0) > queue.max_time:
        return f"The queue {queue.name} allows {queue.max_time / 60:g} minutes (RUNLIMIT).", "W"
    tasks = [int(number) for number in re.findall(r"\d{1,9}", values.get("n", ""))]
    if tasks and queue.max_tasks and (tasks[0] > queue.max_tasks or tasks[-1] < queue.min_tasks):
        return f"The queue {queue.name} takes {queue.min_tasks} to {queue.max_tasks} tasks (TASKLIMIT).", "n"
    return None


def _malformed(request: BsubRequest) -> str:
    for option in request.merged:
        if SPEC.dialects[0].options.lacks_value(option):
            return f"{option.words[0]} requires an argument."
        if (form := FORMS.get(option.name)) and not form.accepts(option.value or ""):
            return f"Bad argument for -{option.name}: it should be {form.wanted}."
    return next((fault.message for fault in faults(request.merged, True)), "")


def by_held_job(ask: Ask, request: BsubRequest, terms: Terms) -> DryRun:
    """Submit the request's options with -H, and kill that job. Raises SiteError if one is not known here."""
    if request.script and request.script.strip() and first_command(request.script) is None:
        return DryRun(Answer.REFUSED, "The script has no command, so there is no job to submit.")
    if any(SPEC.dialects[0].options.lacks_value(each) for each in request.merged) or any(faults(request.merged, True)):
        return DryRun(Answer.REFUSED, _malformed(request))
    # A later job may depend on this one's name, which a killed job must not have had.
    name = request.values.get("J", "")
    name = "guidecheck-dry-run" + (name[found.end(1) :] if (found := ARRAY.match(name)) else "")
    ours = ["-H", "-J", name, "-o", "/dev/null", *imposed(request, terms)]
    left_out = {*DROPPED, "K", "o", "oo", "e", "eo", "Zs", *(word[1:] for word in ours if word.startswith("-"))}
    done = ask(["bsub", *ours, *words_of(request.merged, without=left_out), "true"])
    said = (done.stderr + done.stdout).strip()
    if not (receipt := RECEIPT.search(done.stdout)):
        if not done.status or UNAVAILABLE.search(said) or not _REFUSAL.search(said):
            return DryRun(Answer.UNAVAILABLE, said)
        if not (request.is_interactive and "interactive" in said.lower()):
            return DryRun(Answer.REFUSED, said)
        trial = DryRun(Answer.UNSURE, note="the queue takes only interactive jobs, so the request was not dry-run")
    elif (killed := ask(["bkill", receipt[1]])).status:
        return DryRun(Answer.UNAVAILABLE, f"The held job {receipt[1]} was not removed. {killed.stderr.strip()}")
    else:
        trial = DryRun(Answer.ACCEPTED, note=request.note)
    if unknown := next((each for each in request.merged if not each.known), None):
        raise SiteError(f"guidecheck does not know bsub's option {unknown.words[0]}, so it cannot limit the job.")
    return trial
