"""Defines the action `job`, which runs a script through the site's scheduler: once, on each node, or on pairs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from guidecheck.results import Status
from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.basic import Command
from guidecheck.runner.actions.before import queue_after
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.dispatch import run_one
from guidecheck.runner.actions.partition import TimeLimit, no_such, opened, reservation_of
from guidecheck.runner.actions.script import below_checks_file, prepare_script
from guidecheck.runner.actions.sweep.sweep import Sweep
from guidecheck.runner.jobs.queue import Queue
from guidecheck.schedulers.inventory import JobSpec, Partition
from guidecheck.sites import Submit
from guidecheck.sites.fields import Many, Text, split_words


def _count_or(least: int, *words: str) -> BeforeValidator:
    def read(value: object) -> object:
        if value not in words and not (str(value).isdecimal() and int(str(value)) >= least):
            raise ValueError(f"should be a whole number from {least}, or {' or '.join(words)}, not {value!r}")
        return value if value in words else int(str(value))

    return BeforeValidator(read)


class Submitted(Action):
    """Hold the keys that say where a script runs."""

    partition: Text | None = Field(default=None, description="Where it runs.")
    gpus: Annotated[int | Literal["all"], _count_or(0, "all")] | None = Field(
        default=None, description="GPUs on each node: a number, or all."
    )
    time: TimeLimit | None = Field(
        default=None, description="The job's time limit, such as 5m. A bare number is minutes."
    )
    args: Annotated[tuple[str, ...], BeforeValidator(split_words, json_schema_input_type=str | list[str])] = Field(
        default=(), description="More options for the submission."
    )
    nodes: Annotated[int | Literal["each", "pairs"], _count_or(1, "each", "pairs")] = Field(
        default=1, description="A number; or, for a verdict on every node of the partition, each or pairs."
    )
    before: str = Field(
        default="", description="Commands that run before each submission, such as module swap cluster/NAME."
    )
    files: Many[Annotated[Text, AfterValidator(below_checks_file)]] = Field(
        default=(), description="Files or folders beside the checks file, copied to the folder in which the jobs start."
    )
    build: str = Field(default="", description="Commands that run once in that folder, on the login node.")
    at_once: PositiveInt | None = Field(
        default=None, description="How many jobs of a sweep run at once. Default: the site's limits.sweep."
    )

    @property
    def is_sweep(self) -> bool:
        return self.nodes in ("each", "pairs")

    def submit(
        self,
        context: Context,
        script: str,
        gpus: int | Literal["all"],
        judge: Callable[[Outcome], Outcome] = lambda outcome: outcome,
    ) -> Outcome:
        """Run the script. `judge` gives the action's own verdict on each job, which in a sweep is recorded at once."""
        queue, forced = queue_after(context, self.before), context.session.forced
        if self.partition or self.is_sweep:
            # A check of one partition says nothing if it runs on another.
            context.monitor.submitter.forced = forced.model_copy(update={"partition": None})
        spec = JobSpec("", "", "", self.partition or forced.partition, time=self.time, args=self.args)
        chosen = self._partitions(queue, spec.partition, gpus)
        if isinstance(chosen, Outcome):
            return chosen
        prepared = prepare_script(context, script, self.before, self.files, self.build)
        if isinstance(self.nodes, int):
            count = max(node.gpus for node in chosen[0].nodes) if gpus == "all" else gpus
            spec = replace(spec, partition=chosen[0].name if chosen else spec.partition, nodes=self.nodes, gpus=count)
            return judge(run_one(context, queue, spec, prepared))
        if reservation := reservation_of(context, queue, self.args, prepared.text):
            reserved = queue.scheduler.reserved_nodes(queue.ask, reservation)
            chosen = opened(chosen, reserved, f"outside the reservation {reservation}")
            # The dry run is of the request as it is written, before the site's `submit` is laid over it.
            spec = replace(spec, args=(*spec.args, *queue.scheduler.spec.options_for(Submit(reservation=reservation))))
        at_once = self.at_once or context.site.limits.sweep or context.site.limits.jobs
        return Sweep(context, queue, chosen, spec, gpus, at_once, judge).run(prepared, is_paired=self.nodes == "pairs")

    def _partitions(self, queue: Queue, name: str | None, gpus: int | Literal["all"]) -> list[Partition] | Outcome:
        """Return where the script is to run, if that has to be known, or else the outcome which says why it cannot."""
        if not (self.partition or self.is_sweep or gpus == "all"):
            return []
        partitions = queue.scheduler.partitions(queue.ask)
        named = [each for each in partitions if (each.name in name.split(",") if name else each.is_default)]
        missing = set(self.partition.split(",") if self.partition else ()) - {each.name for each in named}
        if missing or not named:
            return no_such(min(missing, default=name), partitions)
        # To a job, a list means any of them. To a sweep, it means all of them.
        chosen = named if self.partition and self.is_sweep else [min(named, key=lambda each: each.state != "up")]
        for found in chosen:
            if gpus == "all" and not any(node.gpus for node in found.nodes):
                return Outcome(f"No node of {found.name} has a GPU.", is_final=True)
            if found.state != "up":
                message = f"The partition {found.name} is {found.state}, so no job can run there."
                return Outcome(message, unseen=Status.ERROR)
            if self.is_sweep and not found.nodes:
                return Outcome(f"The partition {found.name} has no nodes.", is_final=True)
        return chosen


class JobCheck(Submitted):
    """A script that must pass as a job. No command in it may fail unguarded."""

    short_for: ClassVar[str] = "script"
    script: Command = Field(description="The job's commands.")

    def run(self, context: Context) -> Outcome:
        return self.submit(context, self.script, self.gpus or 0)
