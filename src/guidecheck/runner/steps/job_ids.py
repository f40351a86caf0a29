"""Puts real job ids in place of those that a page shows."""

import re
from collections.abc import Sequence

from guidecheck.plan import JOB_ID
from guidecheck.regex import lazy_regex
from guidecheck.runner.jobs.job import Job
from guidecheck.schedulers import PATTERNS, Role, commands_for

# A short number could be anything, so it is an id only where it looks like one.
_AFTER_A_COMMAND = "|".join(f"(?<={name} )" for name in commands_for(Role.CANCEL | Role.QUEUE, supported=True))
_LIKE_AN_ID = rf"(?:(?<=\w[-_.])|(?<=\.[oe])|(?<=job )|(?<=[Jj]ob <)|(?<=-j )|{_AFTER_A_COMMAND}|(?<=[Ii][Dd]=)|^)"
# `123456.server` is an id where it stands alone, or follows a command of PBS. Elsewhere it may be a file's name.
_TAKES_IDS = lazy_regex(rf"(\b{PATTERNS.takes_full_id}\s|\bdepend=)[^|;&<>]*$|^\s*(\w+=)?$")
_SERVER = r"(?P<index>\[\d*\])?(?P<server>\.[A-Za-z][\w.-]*)?"


class JobIds:
    def __init__(self, jobs: list[Job]) -> None:
        self._jobs = jobs
        self._examples: dict[str, Sequence[str]] = {}

    def expect(self, step: str, examples: Sequence[str]) -> None:
        self._examples[step] = examples

    @property
    def examples(self) -> dict[str, str]:
        """Map the id of each job to the example that stands for it, or to ""."""
        shown = {
            job.id: example
            for step, examples in self._examples.items()
            for example, job in zip(examples, self._announced(step, len(examples)), strict=False)
        }
        return {job.id.removesuffix("[]"): shown.get(job.id, "") for job in self._jobs if job.id}

    def _announced(self, step: str, count: int) -> list[Job]:
        """Return the step's jobs that the page shows ids for. `id=$(sbatch --parsable x)` shows none."""
        jobs = [job for job in self._jobs if job.step == step and job.id]
        loud = [job for job in jobs if not (job.request and "parsable" in job.request.values)]
        return loud if len(jobs) > count and len(loud) >= count else jobs

    def bind(self, text: str, adaptations: list[str] | None = None) -> str:
        ids = [job.id.removesuffix("[]") for job in self._jobs if job.id]
        if not ids:
            return text
        real = {JOB_ID: ids[-1]}
        servers = {}
        for step, examples in self._examples.items():
            for example, job in zip(examples, self._announced(step, len(examples)), strict=False):
                real[example] = job.id.removesuffix("[]")
                if job.full_id:
                    servers[example] = job.full_id.removeprefix(job.id)
        pattern = "|".join(
            rf"{'' if len(each) > 3 else _LIKE_AN_ID}(?<!\d){each}(?!\d)" for each in real if each != JOB_ID
        )

        def swap(found: re.Match[str]) -> str:
            example, server = found["id"], found["server"] or ""
            if adaptations is not None and example != JOB_ID:
                adaptations.append(f"the example job {example} stands for the real one")
            before = text[: found.start()].rpartition("\n")[2]
            if server and example in servers and _TAKES_IDS.search(before) and not re.match(r"\.(out|err|log)", server):
                server = servers[example]
            return real[example] + (found["index"] or "") + server

        return re.sub(f"(?P<id>{JOB_ID}{'|' if pattern else ''}{pattern}){_SERVER}", swap, text)
