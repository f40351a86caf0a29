"""Defines the base class of actions, and the outcome that they return."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from guidecheck.results import JobResult, Status
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.cut import CutText
from guidecheck.runner.failure import last_lines
from guidecheck.shell import Done
from guidecheck.sites.base import Model


@dataclass
class Outcome:
    """Hold what an action saw."""

    #: Why what it saw is wrong; "" if it is right. A task's `failed_when` takes this judgement's place.
    failure: str = ""
    #: What `register` keeps.
    values: dict[str, Any] = field(default_factory=dict)
    output: str = ""
    #: The message to show if it passes.
    remark: str = ""
    #: ERROR or UNCHECKED, with `failure` as the reason, if it saw nothing that could be judged.
    unseen: Status | None = None
    jobs: list[JobResult] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    #: In a sweep: each node's own outcome.
    nodes: dict[str, "Outcome"] = field(default_factory=dict)
    #: Whether `failure` stands, whatever the task's `failed_when` says.
    is_final: bool = False
    #: The streams whose middle `output` lacks, as in `Done`.
    cut: tuple[str, ...] = ()
    #: Why it is no full pass, as in `Result`.
    reason: str = ""
    #: The gist of `failure`, without its numbers, by which a sweep groups its nodes.
    cause: str = ""
    #: Whether a condition among the action's keys, such as `creates`, kept it from running. `remark` says which.
    is_ruled_out: bool = False

    @classmethod
    def of_command(cls, done: Done, what: str = "The command") -> "Outcome":
        """Return a command's outcome. It fails unless the status is 0, and registers rc, stdout, stderr and lines."""
        stdout, stderr = done.stdout.rstrip("\r\n"), done.stderr.rstrip("\r\n")
        values: dict[str, Any] = {"rc": done.status, "stdout": stdout, "stderr": stderr}
        values |= {"stdout_lines": stdout.splitlines(), "stderr_lines": stderr.splitlines()}
        values |= {name: CutText(stream) for stream in done.cut for name in (stream, f"{stream}_lines")}
        output = "\n".join(filter(None, [stdout, stderr]))
        failure = f"{what} exited with status {done.status}.{last_lines(output)}" if done.status else ""
        return cls(failure, values, output, cut=done.cut)


class Action(Model):
    """Define an action. Its fields are its keys in a checks file, checked at collection and filled in for a run."""

    #: The key that a bare value stands for, as `shell: ls` does.
    short_for: ClassVar[str] = ""
    #: The keys that hold expressions, and so are given as written.
    expressions: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def keys_of(cls, arguments: Any) -> Any:
        """Return the action's keys, given its value in a task."""
        if arguments is None:
            return {}
        return {cls.short_for: arguments} if cls.short_for and not isinstance(arguments, dict) else arguments

    def run(self, context: Context) -> Outcome:
        """Run the action. Raise guidecheck.errors.SiteError if the site gives no answer, which is an `error`."""
        raise NotImplementedError
