"""Defines the action `job`, which runs a script through the site's scheduler, once or on each node."""

from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from guidecheck.results import Status
from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.basic import Command
from guidecheck.runner.actions.before import queue_after
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.dispatch import Dispatch
from guidecheck.runner.actions.partition import TimeLimit, no_such
from guidecheck.schedulers.inventory import JobSpec, Partition
from guidecheck.sites.fields import Text, split_words

# A node that another user's job fills must not hold a place for the whole of limits.queue_wait.
_BUSY_AFTER = 300


def _count_or(word: str, least: int) -> BeforeValidator:
    def read(value: object) -> object:
        if value != word and not (str(value).isdecimal() and int(str(value)) >= least):
            raise ValueError(f"should be a whole number from {least}, or {word}, not {value!r}")
        return value if value == word else int(str(value))

    return BeforeValidator(read)


class Submitted(Action):
    """Hold the keys that say where a script runs."""

    partition: Text | None = Field(default=None, description="Where it runs.")
    gpus: Annotated[int | Literal["all"], _count_or("all", 0)] | None = Field(
        default=None, description="GPUs on each node: a number, or all."
    )
    time: TimeLimit | None = Field(
        default=None, description="The job's time limit, such as 5m. A bare number is minutes."
    )
    args: Annotated[tuple[str, ...], BeforeValidator(split_words, json_schema_input_type=str | list[str])] = Field(
        default=(), description="More options for the submission."
    )
    nodes: Annotated[int | Literal["each"], _count_or("each", 1)] = Field(
        default=1, description="A number, or each for a verdict on every node of the partition."
    )
    before: str = Field(
        default="", description="Commands that run before each submission, such as module swap cluster/NAME."
    )

    def submit(self, context: Context, script: str, gpus: int | Literal["all"]) -> Outcome:
        queue = queue_after(context, self.before)
        dispatch = Dispatch(context, queue, script, self.before)
        if self.partition:
            # A check of one partition says nothing if it runs on another.
            context.monitor.submitter.forced = context.session.forced.model_copy(update={"partition": None})
        name = self.partition or context.session.forced.partition
        spec = JobSpec("", "", "", name, time=self.time, args=self.args)
        chosen: list[Partition] = []
        if self.partition or self.nodes == "each" or gpus == "all":
            partitions = queue.scheduler.partitions(queue.ask)
            named = [each for each in partitions if (each.name in name.split(",") if name else each.is_default)]
            missing = set(self.partition.split(",") if self.partition else ()) - {each.name for each in named}
            if missing or not named:
                return no_such(min(missing, default=name), partitions)
            # To a job, a list means any of them. With `nodes: each`, it means all of them.
            is_of_all = self.partition and self.nodes == "each"
            chosen = named if is_of_all else [min(named, key=lambda each: each.state != "up")]
            spec = replace(spec, partition=chosen[0].name)
        for found in chosen:
            if gpus == "all" and not any(node.gpus for node in found.nodes):
                return Outcome(f"No node of {found.name} has a GPU.", is_final=True)
            if found.state != "up":
                message = f"The partition {found.name} is {found.state}, so no job can run there."
                return Outcome(message, unseen=Status.ERROR)
        if self.nodes == "each":
            return _on_each_node(dispatch, spec, chosen, gpus)
        count = max(node.gpus for node in chosen[0].nodes) if gpus == "all" else gpus
        return dispatch.run({"": replace(spec, nodes=self.nodes, gpus=count)})[""]


def _on_each_node(
    dispatch: Dispatch, spec: JobSpec, partitions: list[Partition], gpus: int | Literal["all"]
) -> Outcome:
    if empty := [each.name for each in partitions if not each.nodes]:
        return Outcome(f"The partition {empty[0]} has no nodes.", is_final=True)
    # A node that should have GPUs and reports none is asked for one, and refuses.
    specs = {
        node.name: replace(spec, partition=each.name, node=node.name, gpus=(node.gpus or 1) if gpus == "all" else gpus)
        for each in partitions
        for node in each.nodes
        if node.is_up and not node.is_full
    }
    unasked = {node.name: Outcome(node.state, unseen=Status.UNCHECKED) for each in partitions for node in each.nodes}
    return Outcome(nodes=unasked | dispatch.run(specs, patience=_BUSY_AFTER), is_final=True)


class JobCheck(Submitted):
    """A script that must pass as a job. No command in it may fail unguarded."""

    short_for: ClassVar[str] = "script"
    script: Command = Field(description="The job's commands.")

    def run(self, context: Context) -> Outcome:
        return self.submit(context, self.script, self.gpus or 0)
