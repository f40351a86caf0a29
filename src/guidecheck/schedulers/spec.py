"""Defines the facts that describe a scheduler. Reading, linting and planning a page need nothing else of it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, NamedTuple

from guidecheck.schedulers.forms import Fault, Form
from guidecheck.schedulers.size import Size
from guidecheck.syntax.options import Option, Options

if TYPE_CHECKING:
    from guidecheck.schedulers.base import Forced, Scheduler


class Role(Flag):
    """Say what one of a scheduler's commands is for."""

    BATCH = auto()  # submits a script
    LAUNCH = auto()  # runs a program: as a job of its own or, inside a job, as a step
    ALLOCATE = auto()  # reserves nodes, and gives a shell
    SESSION = auto()  # gives a shell on a node, and does nothing else
    CANCEL = auto()
    ALTER = auto()  # holds, releases or changes a job
    MANAGE = auto()  # changes a job or the cluster, unless its first operand is `show`
    QUEUE = auto()  # lists what is queued or free now
    REPORT = auto()  # lists something else, and needs no operand
    JOB_REPORT = auto()  # describes the job that it is given
    ATTACH = auto()  # joins a running job
    ADMIN = auto()  # changes accounts or the cluster
    SCREEN = auto()  # needs a person at a screen
    CRON = auto()  # changes the account's recurring jobs

    SUBMIT = BATCH | LAUNCH | ALLOCATE
    CONTROL = ALTER | MANAGE
    LOOK = QUEUE | REPORT | JOB_REPORT


@dataclass(frozen=True, eq=False)
class Dialect:
    """Describe how one submit command, and the directives that it reads, are written."""

    command: str
    role: Role = Role.BATCH
    #: Without a table, its requests are not linted.
    options: Options = field(default_factory=lambda: Options(""))
    #: Whether options are written `--name=value`, as opposed to `-name value`.
    has_long_options: bool = False
    #: Where schedulers share the command's name, whether these arguments are surely meant for this one.
    claims: Callable[[Sequence[str]], bool] = lambda words: False

    #: What starts a directive.
    prefix: str = ""
    #: Whether an indented directive counts. None if that is not known for certain.
    reads_indented: bool | None = None
    #: Whether directives count only until the script's first command.
    stops_at_command: bool = True
    #: Whether `#` starts a comment in a directive even without a space before it.
    has_tight_comments: bool = False
    #: Whether a backslash at the end of a directive continues it on the next line.
    is_continued: bool = False
    #: Whether some sites refuse a comment after a directive's options, so that a probe must ask.
    may_refuse_comments: bool = False
    #: Whether a script without `#!` is refused.
    needs_shebang: bool = False
    #: The directives that begin another part of a heterogeneous job.
    separators: Collection[str] = ()

    #: The name of the option that chooses a partition, and the scheduler's own word for one.
    partition: str = "partition"
    partition_noun: str = "partition"
    #: The short options that mean "account", "job-name", "mail-user", "partition" or "qos".
    letters: Mapping[str, str] = field(default_factory=dict)
    #: The options that ask for an interactive session, as they are typed.
    session_flags: Collection[str] = ()
    #: Whether a launcher that is given no program opens a session.
    opens_shell: bool = False
    #: Whether it reads its script from standard input, as in `COMMAND < job.sh`. Its operands are then a program.
    reads_script_from_input: bool = False
    #: For a session without a terminal: the names of the options to drop, and the words to add.
    terminal_options: Collection[str] = ()
    pipe_flags: Sequence[str] = ()
    #: The option that chooses a script's shell, whatever its `#!` says.
    shell_flag: str = ""
    #: What starts the variables that stand for options.
    variable_prefix: str = ""
    #: The option with which it only prints its version, once it has read the options before that.
    version_flag: str = ""
    #: What a probe says of how this command is dry-run.
    dry_run_note: str = ""

    #: The form of each option's value, and of each resource in `-l name=value`.
    forms: Mapping[str, Form] = field(default_factory=dict)
    resources: Mapping[str, Form] = field(default_factory=dict)
    #: Yields what else is refused everywhere in these options. It is told whether they are those of a header.
    faults: Callable[[Sequence[Option], bool], Iterable[Fault]] = lambda options, is_header: ()
    #: Groups of options, of which a request may have only one each.
    exclusive: Sequence[Collection[str]] = ()
    #: The options that add up when they are repeated.
    adding_up: Collection[str] = ()
    #: Names that people try, each with the option that they mean.
    renamed: Mapping[str, str] = field(default_factory=dict)
    #: Returns the cure for an unknown option, as it is typed, if that is surely a slip.
    misspelling: Callable[[str], str] = lambda word: ""
    #: A pattern for the events that `--mail-type` takes.
    mail_events: str = ""
    #: A pattern for the variables that the scheduler itself fills in, in a directive.
    filled_variables: str = ""
    #: Returns how much these options ask for.
    size: Callable[[Sequence[Option]], Size] = lambda options: Size()

    @property
    def has_plain_prefix(self) -> bool:
        """Return whether the prefix has no letters, so that a mere comment may begin with it."""
        return not re.search(r"\w", self.prefix)

    def script_operands(self, path: str) -> list[str]:
        """Return the operands with which it submits this script. There are none if that goes to its input."""
        return [] if self.reads_script_from_input else [path]


class Patterns(NamedTuple):
    """Hold regular expressions for what a scheduler prints, and for what pages write of it. None may capture."""

    #: What stands before the id when a batch job is taken, and when an interactive one is.
    receipt: str = ""
    grant: str = ""
    #: A line about an allocation's progress.
    progress: str = ""
    #: What starts the line which says that a step of a job has failed.
    step_failed: str = ""
    #: A submission that got no answer, and may have been queued all the same.
    no_answer: str = ""
    #: A refusal that nothing in the rest of a request could cure.
    certain_refusal: str = ""
    #: A cancel's complaint that the job is over.
    already_ended: str = ""
    #: A cancel's or a change's report of a job that it has dealt with, where complaints go to standard output too.
    job_changed: str = ""
    #: A complaint that a job is not known, which may or may not be because it is over.
    forgotten: str = ""
    #: A command, up to the place of a job's id.
    before_id: str = ""
    #: The commands that take an id together with its server's name.
    takes_full_id: str = ""
    #: What stands before the id in the default name of a job's output.
    log_name: str = ""
    #: A directive, up to the path of a job's output.
    log_directive: str = ""
    #: A command that repeats until it is interrupted.
    never_ends: str = ""
    #: What starts the variables that a job is given, and those of them that do not tell its size.
    job_variable: str = ""
    sizeless_variable: str = ""


@dataclass(frozen=True, eq=False)
class SchedulerSpec:
    """Describe one scheduler. Its folder's `__init__.py` holds this as `SPEC`."""

    #: The name of its folder, and its value for `scheduler:` in a site file.
    name: str
    title: str
    #: Its submit commands. The first is the one that reads directives.
    dialects: Sequence[Dialect]
    #: Its other commands. One may have a subcommand, as in "flux run".
    commands: Mapping[Role, Sequence[str]]
    #: Its `Scheduler` class, as "module:Class". Without one, a step that submits or cancels is `unchecked`.
    backend: str = ""
    #: Where schedulers share commands' names, a shell condition that holds if the site's are this one's.
    detection: str = ""
    #: Beside its cancel commands, those that change jobs and get a shim. `Scheduler.confine_call` answers for them.
    job_changers: Sequence[str] = ()
    #: The commands that get a shim only for what its shim.sh does with them in a job.
    shimmed_in_jobs: Sequence[str] = ()
    #: What `doctor` says of it as `unchecked`, such as that it has never been run.
    caveat: str = ""
    patterns: Patterns = field(default_factory=Patterns)
    #: The labels of its code blocks, and the suffixes of its scripts.
    labels: Sequence[str] = ()
    suffixes: Sequence[str] = ()
    #: Beside its submit commands, the words that show a page to be about the cluster, in lower case.
    cues: Sequence[str] = ()
    #: The option for each key of a site's `submit` that it has one for.
    submit_flags: Mapping[str, str] = field(default_factory=dict)
    #: The names of the options that a probe leaves out, by what they name.
    unprobed: Mapping[Literal["account", "example", "file", "session"], str] = field(default_factory=dict)

    #: The usual long options of its commands that submit nothing, by which lint knows a misspelt one.
    usual_options: Mapping[str, str] = field(default_factory=dict)
    #: For such a command, the options that take a list of fields, and the fields that lint knows a misspelt one by.
    listed_fields: Mapping[str, tuple[Collection[str], Collection[str]]] = field(default_factory=dict)
    #: All the variables that it sets or reads, by which lint knows a misspelt one.
    variables: Collection[str] = ()
    #: What some of them hold, by which lint offers its own for another scheduler's. The usual name comes first.
    variable_meanings: Mapping[str, str] = field(default_factory=dict)
    #: The variables that a job has only if it was given an option, each with the option's name.
    variables_set_by: Mapping[str, str] = field(default_factory=dict)
    #: What starts the variables that its submit commands read.
    variable_prefixes: Sequence[str] = ()
    #: What starts the variables that narrow a listing or a cancel.
    filter_prefixes: Sequence[str] = ()
    #: What starts the variables that say where its configuration is.
    config_prefixes: Sequence[str] = ()
    #: The variables that choose a cluster.
    cluster_variables: Sequence[str] = ()
    #: In a job, the variables that hold its id: that of its whole array first, and its own last.
    id_variables: Sequence[str] = ()
    #: The variables that name a job's own temporary folder.
    temporary_variables: Sequence[str] = ()
    #: The commands that need a setuid program to prove who calls them, and so must run outside any confinement.
    setuid_clients: Sequence[str] = ()
    #: Beside its submit commands, those that start tasks on a job's nodes. Its confine.sh has a function for each.
    task_starters: Sequence[str] = ()

    #: A shell command that prints the names of all nodes.
    list_nodes: str = ""
    #: Shell code that, in a job, runs "$@" once on each of its nodes at once, with the job's environment.
    on_each_node: str = ""
    #: The schedulers that its commands may be only a front for.
    may_wrap: Collection[str] = ()
    #: Whether a request that names no partition is refused where none is the default.
    needs_partition: bool = False
    #: Whether a partition without nodes hands its jobs to the others.
    has_routing_queues: bool = False

    def named(self, roles: Role) -> list[str]:
        """Return its commands that have one of these roles."""
        others = (name for role, names in self.commands.items() if role & roles for name in names)
        return [*(each.command for each in self.dialects if each.role & roles), *others]

    @property
    def intercepted(self) -> list[str]:
        """Return the commands that get a shim. With a back end, a session's command is a script over one of those."""
        roles = Role.SUBMIT | Role.CANCEL | (Role(0) if self.backend else Role.SESSION)
        return [*self.named(roles), *self.job_changers, *self.shimmed_in_jobs]

    def load(self) -> "Scheduler":
        """Import the back end, and return a new one."""
        scheduler: Scheduler = resolve_name(self.backend)()
        return scheduler

    def options_for(self, forced: "Forced") -> list[str]:
        """Return a site's `submit` as options of the batch command."""
        pairs = ((flag, value) for key, flag in self.submit_flags.items() if (value := getattr(forced, key)))
        return [*(word for pair in pairs for word in pair), *forced.args]
