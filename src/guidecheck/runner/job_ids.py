"""Puts real job ids in place of those that a page shows."""

import re
from collections.abc import Sequence

from guidecheck.plan import JOB_ID
from guidecheck.runner.job import Job

# A short number could be anything, so it is an id only where it looks like one.
_LIKE_AN_ID = r"(?:(?<=\w[-_.])|(?<=\.[oe])|(?<=job )|(?<=-j )|(?<=scancel )|(?<=qdel )|(?<=qstat )|(?<=[Ii][Dd]=)|^)"


class JobIds:
    def __init__(self, jobs: list[Job]) -> None:
        self._jobs = jobs
        self._examples: dict[str, Sequence[str]] = {}

    def expect(self, step: str, examples: Sequence[str]) -> None:
        self._examples[step] = examples

    def bind(self, text: str, adaptations: list[str] | None = None) -> str:
        ids = [job.id for job in self._jobs if job.id]
        if not ids:
            return text
        real = {JOB_ID: ids[-1]}
        for step, examples in self._examples.items():
            real |= zip(examples, (job.id for job in self._jobs if job.step == step and job.id), strict=False)
        pattern = "|".join(
            rf"{'' if len(each) > 3 else _LIKE_AN_ID}(?<!\d){each}(?!\d)" for each in real if each != JOB_ID
        )

        def swap(found: re.Match[str]) -> str:
            if adaptations is not None and found[0] != JOB_ID:
                adaptations.append(f"the example job {found[0]} stands for the real one")
            return real[found[0]]

        return re.sub(f"{JOB_ID}|{pattern}".rstrip("|"), swap, text)
