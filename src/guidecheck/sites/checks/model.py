"""Describes the plays and tasks of a checks file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from guidecheck.errors import InputError
from guidecheck.files import line_of
from guidecheck.sites.base import Model
from guidecheck.sites.checks.conditions import Conditions, as_text
from guidecheck.sites.checks.figure import Figure
from guidecheck.sites.fields import Duration, Many, Template, Text, Variable, VariableName
from guidecheck.sites.validation import Keys

LONGEST_LOOP = 10_000
#: The actions that submit jobs.
JOB_ACTIONS = ("job", "node_size", "torch")
# As markers, these would change how pytest runs the item.
_PYTESTS_OWN = {"filterwarnings", "parametrize", "skip", "skipif", "tryfirst", "trylast", "usefixtures", "xfail"}
_CONNECTION = {"ansible_become", "ansible_host", "ansible_ssh_host", "ansible_ssh_user", "ansible_user"}
_BUILT_IN_VARIABLES = {"item", "job_id", "site", "user", "workspace"}


def _tag(tag: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w-]*", tag, re.ASCII):
        raise ValueError(f"'{tag}' cannot be a pytest marker. Use letters, digits, _ and -")
    if tag in _PYTESTS_OWN | {"xdist_group", "sites", "and", "or", "not"}:
        raise ValueError(f"'{tag}' means something to pytest itself. Choose another tag")
    return tag


def _tags(value: object) -> object:
    return [tag.strip() for tag in value.split(",")] if isinstance(value, str) else value


def free_name(name: str) -> str:
    if name in _BUILT_IN_VARIABLES:
        raise ValueError(f"'{name}' is one of guidecheck's own variables. Choose another name")
    return name


def on_own_connection(variables: dict[str, object]) -> dict[str, object]:
    """Return the variables, unless one is Ansible's for choosing a user or a host."""
    for name in variables.keys() & _CONNECTION:
        if name != "ansible_become" or str(variables[name]).lower() not in ("false", "no"):
            raise ValueError(f"{name} would have tasks run as another user or on another host. Remove it")
    return variables


def _loop(value: object) -> object:
    if not isinstance(value, list) and "{{" not in str(value):
        raise ValueError('should be a list, or a template that gives one, such as "{{ pythons }}"')
    if isinstance(value, list) and len(value) > LONGEST_LOOP:
        raise ValueError(f"a loop may have {LONGEST_LOOP:,} items at most. Split it")
    return value


def _several(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


Tags = Annotated[tuple[Annotated[str, AfterValidator(_tag)], ...], BeforeValidator(_tags)]
FreeName = Annotated[VariableName, AfterValidator(free_name)]


Variables = Annotated[dict[FreeName, Variable], AfterValidator(on_own_connection)]


class LoopControl(Model):
    """How a loop names its items and paces its turns."""

    loop_var: VariableName = Field(default="item", description="The variable that holds each item.")
    index_var: FreeName | None = Field(default=None, description="A variable that counts the turns from 0.")
    label: Variable | None = Field(default=None, description="What stands for the item in names and messages.")
    pause: Annotated[float, Field(ge=0, allow_inf_nan=False)] = Field(default=0, description="Seconds between turns.")
    extended: bool = Field(default=False, description="Set `ansible_loop`, which says where the loop stands.")
    break_when: Conditions = Field(default=(), description="Expressions. The loop ends after a turn where all hold.")


class Keywords(Model):
    """What any task may have beside its action."""

    name: Template = Field(default="", description="A sentence that should be true. It names the pytest item.")
    vars: Variables = Field(default_factory=dict, description="Variables for this task.")
    when: Conditions = Field(default=(), description="Expressions. Unless all hold, the task is unchecked.")
    loop: Annotated[Variable | None, BeforeValidator(_loop)] = Field(
        default=None, description="A list, or a template that gives one. The task runs for each `item`."
    )
    # A model may not have a field called `register`.
    register_as: FreeName | None = Field(
        default=None, alias="register", description="The variable that keeps the result."
    )
    failed_when: Conditions = Field(
        default=(), description="Expressions. The task fails if all hold, and passes otherwise."
    )
    until: Conditions = Field(default=(), description="Expressions. The task is tried again until all hold.")
    retries: int | None = Field(
        default=None, ge=0, le=1000, description="How many more tries. Default: 3 with `until`, else 0."
    )
    delay: Annotated[Duration | Annotated[int, Field(ge=0, le=0)], Field(union_mode="left_to_right")] = Field(
        default=5.0, description="The pause between tries. Default: 5s."
    )
    ignore_errors: bool = Field(default=False, description="Report a failure as known.")
    tags: Tags = Field(default=(), description="pytest markers, for -m.")
    environment: dict[VariableName, Annotated[Template, BeforeValidator(as_text)]] = Field(
        default_factory=dict, description="Variables for the task's shell."
    )
    timeout: Duration | None = Field(
        default=None, description="How long it may take, such as 90s. Default: the site's limits.step."
    )
    metric: Figure | None = Field(default=None, description="A figure to keep in history: NAME=REGEX, or keys.")
    metrics: Annotated[tuple[Figure, ...], BeforeValidator(_several)] = Field(
        default=(), description="Several figures, each as in `metric`."
    )
    matrix: dict[FreeName, Annotated[Variable, BeforeValidator(_loop)]] = Field(
        default_factory=dict, description="A list for each of some variables. Each combination is an item."
    )
    loop_control: LoopControl = Field(default_factory=LoopControl, description="How the loop names its items.")
    changed_when: Conditions = Field(default=(), description="Expressions that give the registered `changed`.")
    check_mode: bool = Field(default=False, description="If true, a command or a job is not run, and is unchecked.")
    no_log: bool = Field(default=False, description="Keep the task's output and messages out of reports and records.")
    delegate_to: Template | None = Field(default=None, description="Where it runs: localhost, or a node of a group.")
    delegate_facts: bool = Field(default=False, description="Give the facts that it sets to the `delegate_to` host.")
    run_once: bool = Field(default=False, description="In a play for nodes, run it for the first alone.")
    become: bool = Field(default=False, description="Only false: every task runs as the site's account.")

    @property
    def figures(self) -> tuple[Figure, ...]:
        return (self.metric, *self.metrics) if self.metric else self.metrics

    @model_validator(mode="after")
    def _figures_differ(self) -> "Keywords":
        names = [figure.name for figure in self.figures]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two figures are called {twice}. Rename one")
        return self


class Play(Model):
    """Tasks, and the sites and hosts that they are for."""

    name: str = Field(default="", description="What these tasks are about.")
    sites: Many[Text] = Field(default=(), description="The sites that they are for. Default: every site.")
    hosts: Many[Annotated[Text, AfterValidator(str.strip)]] = Field(
        default=(), description="all, localhost, or groups of the site file. Default: the login node."
    )
    vars: Variables = Field(default_factory=dict, description="Defaults for variables. A site's own win over them.")
    vars_files: Many[Template | tuple[Template, ...]] = Field(default=(), description="Files of more variables.")
    gather_facts: Any = Field(default=True, description="Facts are gathered when one is used, whatever this says.")
    any_errors_fatal: bool = Field(default=False, description="A failure ends the play.")
    tags: Tags = Field(default=(), description="pytest markers for every task.")
    pre_tasks: list[dict[str, Any]] | None = Field(default=None, description="Tasks that come before `tasks`.")
    tasks: list[dict[str, Any]] | None = Field(
        default=None, min_length=1, description="Each has one action, and any keywords."
    )
    post_tasks: list[dict[str, Any]] | None = Field(default=None, description="Tasks that come after `tasks`.")


@dataclass(frozen=True)
class Source:
    """Holds a file of plays or tasks."""

    path: Path
    #: As `load_yaml` gives it, for finding lines.
    data: Any = field(compare=False, repr=False)

    def error(self, keys: Keys, cause: str, cure: str = "") -> InputError:
        return InputError(self.path, line_of(self.data, keys) or 1, cause, cure)


@dataclass(frozen=True)
class Entry:
    """Holds what a task and a block have in common."""

    keywords: Keywords
    #: The keywords that hold a template, as written. They are validated once it is filled in.
    late: Mapping[str, Any]
    source: Source
    #: The keys that lead to it in its file.
    at: tuple[str | int, ...]

    @property
    def line(self) -> int:
        return line_of(self.source.data, self.at) or 1


@dataclass(frozen=True)
class Task(Entry):
    action: str
    #: The action's value as written, templates and all.
    arguments: Any
    #: For `with_NAME`, the name. `keywords.loop` then holds its value.
    lookup: str = ""
    #: For an include, the keywords that it gives to the tasks that it reads.
    apply: "Block | None" = None
    # Planning fills in the rest, and adds to `keywords` what the task inherits.
    play: Play = field(default_factory=Play)
    #: The `when` of the blocks and imports around it.
    guards: tuple[str, ...] = ()
    #: The `vars` of the includes around it, which win over all other variables.
    parameters: Mapping[str, object] = field(default_factory=dict)

    @property
    def is_hidden(self) -> bool:
        """Return whether it has `no_log`. A template there counts as true, since it may fail to be filled in."""
        return self.keywords.no_log or "no_log" in self.late

    @property
    def is_run_once(self) -> bool:
        """Return whether the first of its play's hosts runs it for all."""
        is_for_all = self.action == "pause" or (self.action == "meta" and "end_play" in str(self.arguments))
        return is_for_all or (self.keywords.run_once and self.action not in INCLUDES)


@dataclass(frozen=True)
class Block(Entry):
    tasks: tuple["Task | Block", ...] = ()
    rescue: tuple["Task | Block", ...] = ()
    always: tuple["Task | Block", ...] = ()


@dataclass(frozen=True)
class PlayEntry:
    """Holds a play with its tasks, and the keywords that it hands down to them."""

    play: Play
    body: Block
    #: The `import_playbook` entries that lead to it, outermost first.
    imports: tuple[Block, ...] = ()


KEYWORDS = {each.alias or name for name, each in Keywords.model_fields.items()}
#: The keywords that a play, a block or an import hands down, unless a task has its own.
INHERITED = ("check_mode", "become", "delegate_facts", "delegate_to", "ignore_errors", "no_log", "run_once", "timeout")
#: The keywords that may be a template though their value is no text.
LATE = ("become", "check_mode", "delay", "environment", "ignore_errors", "no_log", "retries", "timeout")
INCLUDES = ("import_tasks", "include_tasks")
LOOKUPS = (
    "dict",
    "fileglob",
    "first_found",
    "indexed_items",
    "items",
    "list",
    "nested",
    "sequence",
    "subelements",
    "together",
)
