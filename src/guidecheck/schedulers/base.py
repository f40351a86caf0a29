"""Defines what a scheduler's back end must do, and the values that it takes and returns."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from guidecheck.done import Ask, Done
from guidecheck.errors import SiteError
from guidecheck.schedulers import SUPPORTED
from guidecheck.schedulers.headers import is_shell
from guidecheck.schedulers.inventory import Inventory
from guidecheck.schedulers.sizes import Size
from guidecheck.schedulers.spec import Role, SchedulerSpec
from guidecheck.syntax.options import Option

#: Takes a request, its script, its size and a smaller one. Gives the arguments and the script that ask for the latter.
Shrinker = Callable[["Request", str, Size, Size], tuple[Sequence[str], str]]


class Unsupported(SiteError):
    """Say that a command turned out to be that of the scheduler named by `title`, which is not in use."""

    def __init__(self, command: str, title: str) -> None:
        name = next((spec.name for spec in SUPPORTED.values() if spec.title == title), "")
        cure = f". Set `scheduler: {name}` in the site file" if name else ", which guidecheck does not support"
        super().__init__(f"This site's {command} is {title}'s{cure}.")
        self.title = title


class Phase(StrEnum):
    """Name a job's state, in words that every scheduler shares."""

    QUEUED = "queued"
    HELD = "held"  # by its owner
    HOPELESS = "hopeless"  # queued for a reason that waiting may not cure, which `Scheduler.obstacle` settles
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
    """Hold a job as the scheduler lists it. An array has one for each index."""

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
    #: It is over, but stays in the queue until it is cancelled.
    lingers: bool = False
    #: Why it has failed though its script never ran, in words that follow "Job 7".
    fault: str = ""
    #: It has failed in a way that a cancel also leaves behind. If the page has cancelled the job, that was the cause.
    may_be_cancelled: bool = False


@dataclass(frozen=True)
class Request:
    """Hold what a submit command asks for, by its line, its script's directives and its environment together."""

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
    #: Why a job that ends well would not show that the request works, if that is so.
    untested: str = ""
    #: Variables to set for the submit command.
    environment: Mapping[str, str] = field(default_factory=dict)
    #: Variables that point the scheduler's commands at the cluster that it names.
    cluster: Mapping[str, str] = field(default_factory=dict)
    #: For a heterogeneous job, the `values` of each component.
    components: tuple[Mapping[str, str], ...] = ()

    def size_on(self, nodes: int) -> Size:
        """Return its size if it gets this many nodes."""
        return Size(nodes, max(self.gpus, self.gpus_per_node * nodes), self.array)


class Forced(Protocol):
    """Hold what a site forces on every job. A site file's `submit` is one."""

    account: str | None
    partition: str | None
    qos: str | None
    reservation: str | None
    args: tuple[str, ...]


@dataclass(frozen=True)
class Terms:
    """Hold what guidecheck forces on a request. Mail is always dropped."""

    tag: str
    home: str
    walltime: float | None  # None leaves it as it is
    forced: Forced
    #: The time limit that `walltime` replaces, or None if there is none.
    own_walltime: float | None = None


@dataclass(frozen=True)
class Obstacle:
    """Hold why a job can never start."""

    message: str
    #: The names of the options that bear on it, the likeliest first.
    options: tuple[str, ...] = ()
    #: The account has nothing left to spend, which says nothing of the request.
    is_spent: bool = False
    #: It holds only if the site leaves the request as it is, which the site may not.
    is_guess: bool = False


class Answer(StrEnum):
    """Name the outcomes of a dry run."""

    ACCEPTED = "accepted"
    REFUSED = "refused"  # the request is wrong, or its job could never start
    UNSURE = "unsure"  # only a real submission can tell: there is no dry run, or the nodes are down
    UNAVAILABLE = "unavailable"  # the scheduler did not answer, or the account is at its limit


@dataclass(frozen=True)
class DryRun:
    """Hold what the scheduler said of a request that was not submitted."""

    answer: Answer
    message: str = ""
    nodes: int | None = None
    #: An adaptation to record, such as that there is no dry run.
    note: str = ""
    #: Where a limit of the site decided it, the names of the options that bear on that, the likeliest first.
    at_fault: Sequence[str] = ()
    #: It is refused, but a real submission would be queued, and would wait for ever.
    would_wait: bool = False


@dataclass(frozen=True)
class Submitted:
    """Hold the id of a job that the scheduler has taken."""

    job: str
    #: Variables that point the scheduler's commands at the cluster that took the job.
    environment: Mapping[str, str] = field(default_factory=dict)
    #: The id in full, where it may bear a server's name.
    printed: str = ""


@dataclass(frozen=True)
class Cancellation:
    """Hold a command that cancels or changes jobs, confined to the page's own. With `arguments` None, none is run."""

    arguments: list[str] | None
    own: Sequence[str] = ()
    foreign: Sequence[str] = ()
    is_narrowed: bool = False
    #: A filter remains, which may match only some of `own`.
    is_filtered: bool = False
    #: If the command fails in silence, its status is the number of jobs that had already ended.
    counts_ended: bool = False
    #: Why it must not be run at all, if it cannot be held to the page's jobs and the site's limits.
    unbounded: str = ""
    #: What the site's command says as it refuses this form, where it is too risky to let it try.
    complaint: str = ""


@dataclass(frozen=True)
class Staging:
    """Hold what a back end may use to prepare a job's script. Paths are on the site."""

    home: str
    #: Our folder in the workspace, and this job's own below it.
    state: str
    folder: str
    #: Whether the site is a rehearsal, whose Slurm stands in for the scheduler.
    is_rehearsal: bool
    #: Returns a shell script changed so that it logs what fails in it.
    watch: Callable[[str], str]
    #: Replaces the file at a path with a text, in one step.
    write: Callable[[str, str], None]
    adaptations: list[str]
    #: The folder in which the submit command runs.
    submitted_from: str = ""


class Scheduler(Inventory, Protocol):
    """Submit, follow and cancel the jobs of one cluster. A query that gets no answer raises SiteError."""

    spec: SchedulerSpec
    #: What a job is called whose script came on standard input.
    name_of_stdin: str
    #: The options that ask for one minute.
    one_minute: Sequence[str]
    #: What rewrites a request to ask for less. With none, a job that is over a limit is only dry-run.
    shrink: Shrinker | None = None
    #: The most seconds that may pass between a job's leaving the list and `recall` knowing of it. Where this is set, a
    #: job that is cancelled while it waits may leave no record.
    history_lag: float = 0

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def submitters(self) -> tuple[str, ...]:
        return tuple(self.spec.named(Role.SUBMIT))

    @property
    def canceller(self) -> str:
        return self.spec.named(Role.CANCEL)[0]

    def saved_obstacle(self, snapshot: Mapping[str, Any], values: Mapping[str, str]) -> Obstacle | None:
        """Return which of a snapshot's limits would keep a job with these options from starting, if one is known to."""
        return None

    @abstractmethod
    def script_of(self, command: str, arguments: Sequence[str]) -> str | None:
        """Return the job script's path, "-" for standard input, or None if there is no script."""

    @abstractmethod
    def request(self, command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
        """Return what a call of a submit command asks for."""

    @abstractmethod
    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        """Ask whether the request, as it stands, would be taken and could start. Nothing is submitted."""

    @abstractmethod
    def is_unavailable(self, message: str) -> bool:
        """Return whether this refusal is the site's fault rather than the request's."""

    @abstractmethod
    def default_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        """Return the time limit that the request gets if it names none."""

    @abstractmethod
    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        """Return the command to run. For a session, `operands` is the program that takes the shell's place.

        Where the dialect reads its script from standard input, `operands` does not name the script.
        """

    @abstractmethod
    def submitted(self, output: str) -> Submitted | None:
        """Return the job that a submit command's output announces, if any."""

    @abstractmethod
    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        """Return all the user's jobs that the scheduler lists, `jobs` among them, from one query."""

    @abstractmethod
    def recall(self, ask: Ask, job: str) -> list[Task]:
        """Return what is known of a job that has left the list."""

    @abstractmethod
    def exit_code(self, ask: Ask, task: Task) -> int | None:
        """Return the status of a job that has ended, or None if it is not known."""

    @abstractmethod
    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        """Return the paths of a job's output and errors. `folder` is where it was submitted."""

    @abstractmethod
    def cancel(self, ask: Ask, jobs: Collection[str]) -> Done:
        """Cancel these jobs."""

    @abstractmethod
    def confine(self, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]) -> Cancellation:
        """Return the cancel command's arguments, without any job that is not among the page's `own`."""

    @abstractmethod
    def destinations(self, request: Request, user: str) -> tuple[str, list[str]]:
        """Return the folder that a request moves its job to, or "", and the paths that it names for output."""

    # A back end that subclasses this may leave out the rest.

    def longest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        """Return the longest time limit with which the request can start where the site sends it, if that is known."""
        return None

    def shortest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        """Return the shortest time limit that is taken where the site sends the request, if there is one."""
        return None

    def can_hold(self, ask: Ask, request: Request) -> bool:
        """Return whether `held_dry_run` can tell more of this request than `dry_run` does."""
        return False

    def held_dry_run(self, ask: Ask, request: Request, save: Callable[[str], str], terms: Terms) -> DryRun:
        """Submit the request as a held job, and remove that at once. `save` writes a script, and gives its path."""
        return self.dry_run(ask, request, None)

    def obstacle(self, ask: Ask, task: Task) -> Obstacle | None:
        """Return why a task that is listed as hopeless can never start, or None if it may after all."""
        return Obstacle(f"{task.reason}.")

    def own_tag(self, request: Request, forced: Forced) -> str:
        """Return what the page or the site has put where our tag goes. `Terms.tag` may be just that."""
        return ""

    def runner(self, request: Request, terms: Terms | None) -> Sequence[str]:
        """Return the shell function, with its first arguments, through which a shim runs the request's command.

        For a request that waits, the function may leave files in the folder `$call`: `receipt`, with output for
        `submitted` to read; or `unstarted`, with the reason why the site did not start the job.
        """
        return ["real"]

    def cluster_name(self, ask: Ask) -> str:
        """Return the name of the cluster that `ask` reaches, or "" if it is not known."""
        return ""

    def rehearsed(self, request: Request) -> Request:
        """Return the request as it must be put to a rehearsal, whose Slurm stands in for the scheduler."""
        return request

    def prepare(self, request: Request, script: str, staging: Staging) -> str:
        """Return the script as it is to be submitted. Its lines must keep their numbers."""
        return staging.watch(script) if is_shell(script) else script

    def with_inline_script(self, request: Request, watch: Callable[[str], str]) -> Request:
        """Return the request with `watch` applied to any shell text that one of its options holds."""
        return request

    def completed(self, ask: Ask, request: Request) -> Request:
        """Return the request with what only the site can tell, such as its default options. `ask` has its folder."""
        return request

    def prepare_program(self, request: Request, staging: Staging) -> Request:
        """Return a request that has no script as it is to be submitted."""
        return self.with_inline_script(request, staging.watch)

    def confine_call(
        self, ask: Ask, command: str, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]
    ) -> Cancellation:
        """Do as `confine` for a cancel command, or for one of the spec's `job_changers`. It may ask the site."""
        return self.confine(arguments, own, still_open)

    def cancel_scope(self, arguments: Sequence[str], in_allocation: bool) -> tuple[dict[str, str], list[str]]:
        """Return the cluster variables that a cancel's arguments stand for, and those that may be set unasked."""
        return {}, []

    def check_history(self, ask: Ask, poll: float) -> tuple[bool | None, str]:
        """Return whether a job that ends between two polls is still known at the second, or None, and why."""
        return None, f"Only a real job (--job) can tell if {self.spec.title} remembers how a job ended."
