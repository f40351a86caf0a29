"""Explains a job that the scheduler ended at its time limit, or for its memory."""

import re
from collections.abc import Sequence

from guidecheck.regex import lazy_regex
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.runner.jobs.failed_steps import dead_task
from guidecheck.runner.jobs.job import Job
from guidecheck.schedulers import dialect_of
from guidecheck.schedulers.headers import directives
from guidecheck.syntax.durations import format_duration
from guidecheck.syntax.options import Option

_TIME = lazy_regex(r"(?:time|W)=.*|l=(?:.*,)?(?:walltime|[hs]_rt)=.*")
_MEMORY = lazy_regex(r"(?:mem|mem-per-\w+)=.*|l=(?:.*[,:])?(?:[hs]_|[pr])?v?mem=.*")


def out_of_time(job: Job, log: str) -> Explanation:
    own = job.request and job.request.walltime
    cause = f"The job ran past its time limit{f' of {format_duration(own)}' if own else ''}."
    if dead_task(job.script, log):
        return Explanation(cause, "Mend the task that failed before that, for which the others may have waited.")
    return _more(job, _TIME, cause, "time", "or give it less work")


def out_of_memory(job: Job) -> Explanation:
    return _more(job, _MEMORY, "The job ran out of memory.", "memory", "or have it use less")


def _more(job: Job, wanted: re.Pattern[str], cause: str, what: str, otherwise: str) -> Explanation:
    for option, directive in reversed(_options(job)):
        if wanted.fullmatch(f"{option.name}={option.value}"):
            return Explanation(cause, f"Ask for more {what} than `{' '.join(option.words)}`, {otherwise}.", directive)
    return Explanation(cause, f"Ask for more {what} than it got by default, {otherwise}." if job.request else "")


def _options(job: Job) -> Sequence[tuple[Option, str]]:
    """Return the request's options, each with its directive or "". A later one overrides an earlier."""
    if not job.request:
        return []
    dialect = dialect_of(job.request.command, preferred=job.queue.scheduler.name)
    header = [(option, each.text.strip()) for each in directives(job.script, dialect) for option in each.options]
    return [*header, *((option, "") for option in job.request.options)]
