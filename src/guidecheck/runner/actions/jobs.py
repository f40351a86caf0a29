"""job and torch: a script through the site's scheduler, once or on each node."""

import secrets
import shlex
import time
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from guidecheck import gpu
from guidecheck.cluster.inventory import Inventory, Node, Order
from guidecheck.results import Status
from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.basic import Command
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.partition import TimeLimit, no_such, scheduler_of
from guidecheck.runner.job import Job
from guidecheck.runner.queue import Queue
from guidecheck.runner.trouble import Trouble
from guidecheck.shell import Done, quote, write_command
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
    """The keys that say where a script runs."""

    partition: Text | None = None
    gpus: Annotated[int | Literal["all"], _count_or("all", 0)] | None = None
    time: TimeLimit | None = None
    args: Annotated[tuple[str, ...], BeforeValidator(split_words, json_schema_input_type=str | list[str])] = ()
    nodes: Annotated[int | Literal["each"], _count_or("each", 1)] = 1

    def submit(self, context: Context, script: str, gpus: int | Literal["all"]) -> Outcome:
        inventory, queue = scheduler_of(context)
        dispatch = _Dispatch(context, inventory, queue, script if script.startswith("#!") else f"#!/bin/bash\n{script}")
        if self.partition:
            # A check of one partition says nothing if it runs on another.
            context.attendant.submitter.forced = context.visit.forced.model_copy(update={"partition": None})
        name = self.partition or context.visit.forced.partition
        order = Order("", "", "", name, time=self.time, args=self.args)
        nodes: tuple[Node, ...] = ()
        if self.nodes == "each" or gpus == "all":
            partitions = inventory.partitions(queue.ask)
            if not (
                found := next((each for each in partitions if (each.name == name if name else each.is_default)), None)
            ):
                return no_such(name, partitions)
            nodes, order = found.nodes, replace(order, partition=found.name)
            if gpus == "all" and not any(node.gpus for node in nodes):
                return Outcome(f"No node of {found.name} has a GPU.")
            if self.nodes == "each" and found.state != "up":
                return Outcome(
                    f"The partition {found.name} is {found.state}, so no node was checked.", unseen=Status.ERROR
                )
        if self.nodes != "each":
            count = max(node.gpus for node in nodes) if gpus == "all" else gpus
            return dispatch.run({"": replace(order, nodes=self.nodes, gpus=count)})[""]
        # A node that should have GPUs and reports none is asked for one, and refuses.
        orders = {
            node.name: replace(order, node=node.name, gpus=(node.gpus or 1) if gpus == "all" else gpus)
            for node in nodes
            if node.is_up and not node.is_full
        }
        outcomes = dispatch.run(orders, patience=_BUSY_AFTER)
        return Outcome(
            nodes={
                node.name: outcomes.get(node.name) or Outcome(node.state, unseen=Status.UNCHECKED) for node in nodes
            },
            failure="" if nodes else f"The partition {order.partition} has no nodes.",
        )


class JobCheck(Submitted):
    """A script that must pass as a job. No command in it may fail unguarded."""

    short_for: ClassVar[str] = "script"
    script: Command

    def run(self, context: Context) -> Outcome:
        return self.submit(context, self.script, self.gpus or 0)


class Torch(Submitted):
    """PyTorch must compute correctly."""

    setup: str = ""
    device: Literal["cuda", "cpu"] = "cuda"

    def run(self, context: Context) -> Outcome:
        if self.device == "cuda" and context.site.is_rehearsal:
            return Outcome(
                "A rehearsal has no GPU. `device: cpu` runs the same check on the CPU.", unseen=Status.UNCHECKED
            )
        if self.nodes not in (1, "each"):
            return Outcome("`torch` checks one node at a time. Write `nodes: each` to check them all.")
        visit = context.visit
        path = f"{visit.workspace.state}/torch_check.py"
        visit.line.relay.check(write_command(quote(path), gpu.check_source()), "write in the workspace")
        check = f'"$(command -v python3 || echo python)" {shlex.quote(path)} --device {self.device}\n'
        if not self.model_fields_set - {"setup", "device"} and not visit.queue():
            context.adaptations.append("the site has no scheduler, so the check runs where the login is")
            script = f"set -e\n{self.setup}\n{check}"
            return _judged(Outcome.of_command(context.run(f'"$BASH" -c {quote(script)}'), "`setup`"))
        gpus = int(self.device == "cuda") if self.gpus is None else self.gpus
        outcome = self.submit(context, f"#!/bin/bash\n{self.setup}\n{check}", gpus)
        outcome.nodes = {name: _judged(each) for name, each in outcome.nodes.items()}
        return outcome if outcome.nodes else _judged(outcome)


def _judged(outcome: Outcome) -> Outcome:
    """A failed `setup` stands, even if some other torch then passed."""
    if outcome.failure:
        return outcome
    verdict = gpu.judge_check(outcome.values["stdout"])
    values: dict[str, Any] = {**outcome.values, **verdict.details, **verdict.metrics}
    outcome = replace(outcome, values=values, details=verdict.details, metrics=verdict.metrics, output=verdict.message)
    if verdict.status == "passed":
        return replace(outcome, remark=verdict.message)
    return replace(outcome, failure=verdict.message, unseen=Status.ERROR if verdict.status == "error" else None)


class _Dispatch:
    """Submits orders as a user would, so that they are dry-run, capped and noted like a page's jobs."""

    def __init__(self, context: Context, inventory: Inventory, queue: Queue, script: str) -> None:
        self._context, self._inventory, self._queue = context, inventory, queue
        self._folder = f"{context.visit.workspace.state}/task-{secrets.token_hex(3)}"
        command = f"mkdir {quote(self._folder)} && {write_command(quote(self._folder) + '/guidecheck', script.rstrip() + chr(10))}"
        context.visit.line.relay.check(command, "write in the workspace")

    def run(self, orders: dict[str, Order], patience: float | None = None) -> dict[str, Outcome]:
        context, tracker = self._context, self._context.visit.tracker
        outcomes: dict[str, Outcome] = {}
        waiting, running = list(orders), dict[str, Job]()

        def until_one_ends() -> list[Job]:
            for job in running.values():
                if patience and job.is_open and not job.is_running and time.time() - job.waiting_since > patience:
                    tracker.give_up(job, Trouble(Status.UNCHECKED, f"busy: its job did not start in {patience:.0f} s"))
            return list(running.values()) if all(job.is_open for job in running.values()) else []

        while waiting or running:
            while waiting and len(running) < context.site.limits.jobs:
                name = waiting.pop(0)
                started = self._start(name, orders[name])
                if isinstance(started, Job):
                    running[name] = started
                else:
                    outcomes[name] = started
            context.attendant.wait_for(until_one_ends)
            for name in [name for name, job in running.items() if not job.is_open]:
                outcomes[name] = self._finish(name, running.pop(name))
                # The time limit is each node's, not the sweep's.
                context.timer.restart()
        return outcomes

    def _start(self, name: str, order: Order) -> Job | Outcome:
        context, stem = self._context, f"{self._folder}/{name}"
        order = replace(order, script=f"{self._folder}/guidecheck", stdout=f"{stem}.out", stderr=f"{stem}.err")
        before = context.unjudged()
        try:
            done = context.start(" ".join(map(quote, self._inventory.submission(self._queue.ask, order))))
        except Trouble as trouble:
            return Outcome(trouble.message, unseen=None if trouble.status is Status.FAILED else trouble.status)
        if new := [job for job in context.unjudged() if job not in before]:
            return new[0]
        refused = Outcome.of_command(done, "The submit command")
        return replace(refused, failure=refused.failure or "No job was submitted.")

    def _finish(self, name: str, job: Job) -> Outcome:
        result, trouble = self._context.examine(job)
        if trouble and trouble.status is not Status.FAILED:
            return Outcome(trouble.message, unseen=trouble.status, jobs=[result])
        stem = quote(f"{self._folder}/{name}")
        printed = self._context.visit.line.run(f"cat {stem}.out; tail -c 1000000 {stem}.err >&2")
        status = result.exit_code or (trouble.code or 1 if trouble else 0)
        outcome = Outcome.of_command(Done(status, printed.stdout_bytes, printed.stderr_bytes))
        outcome.values |= {"state": result.state, "id": result.id}
        return replace(outcome, failure=trouble.message if trouble else "", jobs=[result])
