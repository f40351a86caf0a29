"""What guidecheck asks of a scheduler, whichever it is."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from guidecheck.shell import Done
from guidecheck.sites import Submit
from guidecheck.syntax.options import Option

#: Runs one of the scheduler's own commands on the site.
Ask = Callable[[Sequence[str]], Done]


class Phase(StrEnum):
    """A job's state, in words that every scheduler shares."""

    QUEUED = "queued"
    HELD = "held"  # by its owner
    HOPELESS = "hopeless"  # queued for a reason that waiting does not cure
    RUNNING = "running"
    ENDING = "ending"
    COMPLETED = "completed"  # with status 0
    FAILED = "failed"  # by its own doing: its status, or its memory
    TIMED_OUT = "timed out"
    CANCELLED = "cancelled"
    LOST = "lost"  # by the site's doing: a node failed, or the job was preempted

    @property
    def is_over(self) -> bool:
        return self not in (Phase.QUEUED, Phase.HELD, Phase.HOPELESS, Phase.RUNNING, Phase.ENDING)


@dataclass(frozen=True)
class Task:
    """A job as the scheduler lists it. An array has one for each index."""

    job: str
    phase: Phase
    state: str  # the scheduler's own word
    index: str = ""
    own_id: str = ""  # where an array's task has an id of its own
    reason: str = ""
    elapsed: float = 0
    node: str = ""
    tag: str = ""
    folder: str = ""
    exit_code: int | None = None
    nodes: int = 0  # how many it has, or 0 if the scheduler did not say


@dataclass(frozen=True)
class Request:
    """What a submit command asks for: its line, its script's directives and its environment taken together."""

    command: str
    options: tuple[Option, ...]  # of the command line alone
    operands: tuple[str, ...]  # the script and its arguments, or the program to run
    values: Mapping[str, str] = field(default_factory=dict)
    nodes: int | None = 1  # None if the scheduler decides
    gpus_per_node: int = 0
    gpus: int = 0  # beside those
    array: int = 0
    walltime: float | None = None
    has_mail: bool = False
    #: The script to submit, where options cannot undo what it asks for. Its lines keep their numbers.
    script: str | None = None
    #: It makes no job of its own: --help, a dry run, a step within an allocation.
    is_no_job: bool = False
    #: The command lasts as long as the job.
    waits: bool = False
    #: The reader has asked not to be told the job's id.
    is_quiet: bool = False
    #: The job's output and status are the command's own.
    is_attached: bool = False
    #: The flags of the bash that the reader is given, if it opens a session.
    shell: str | None = None
    #: Why it cannot be held to the site's limits, if it cannot.
    unbounded: str = ""


@dataclass(frozen=True)
class Terms:
    """What is laid over a request. Mail is always dropped."""

    tag: str
    home: str
    walltime: float | None  # None leaves it as it is
    forced: Submit


class Answer(StrEnum):
    ACCEPTED = "accepted"
    REFUSED = "refused"  # the request is wrong
    UNSURE = "unsure"  # only a real submission can tell: there is no dry run, or the nodes are down
    UNAVAILABLE = "unavailable"  # the scheduler did not answer, or the account is at its limit


@dataclass(frozen=True)
class DryRun:
    answer: Answer
    message: str = ""
    nodes: int | None = None
    #: An adaptation to record, such as that there is no dry run.
    note: str = ""


@dataclass(frozen=True)
class Submitted:
    job: str
    #: Variables that point the scheduler's commands at the cluster that took the job.
    environment: Mapping[str, str] = field(default_factory=dict)
    #: The id in full, where it may bear a server's name.
    printed: str = ""


@dataclass(frozen=True)
class Cancellation:
    """A cancel command, confined to the page's own jobs. With `arguments` None, there is nothing left to run."""

    arguments: list[str] | None
    own: Sequence[str] = ()
    foreign: Sequence[str] = ()
    is_narrowed: bool = False


class Scheduler(Protocol):
    """One object serves one cluster. A query that gets no answer raises SiteError."""

    name: str
    submitters: tuple[str, ...]
    canceller: str
    #: What a job is called whose script came on standard input.
    name_of_stdin: str

    def script_of(self, command: str, arguments: Sequence[str]) -> str | None:
        """The job script's path; "-" for standard input; None if there is no script."""

    def request(
        self, command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]
    ) -> Request: ...

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        """Ask whether the request, as it stands, would be taken. Nothing is submitted."""

    def is_unavailable(self, message: str) -> bool:
        """Whether this refusal is the site's trouble rather than the request's."""

    def default_walltime(self, ask: Ask, request: Request, forced: Submit) -> float | None:
        """The time limit that the request gets if it names none."""

    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        """The command to run. For a session, `operands` is the program that takes the shell's place."""

    def submitted(self, output: str) -> Submitted | None: ...

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        """All the user's jobs that the scheduler lists, `jobs` among them, in one query."""

    def recall(self, ask: Ask, job: str) -> list[Task]:
        """What is known of a job that has left the list."""

    def exit_code(self, ask: Ask, task: Task) -> int | None: ...

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        """The paths of its output and errors. `folder` is where it was submitted."""

    def cancel(self, ask: Ask, jobs: Collection[str]) -> Done: ...

    def confine(self, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]) -> Cancellation: ...
