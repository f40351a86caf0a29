"""Describes the plays and tasks of a checks file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from guidecheck.sites.base import Model
from guidecheck.sites.checks.conditions import Conditions, as_text
from guidecheck.sites.checks.figure import Figure
from guidecheck.sites.fields import Duration, Many, Template, Text, Variable, VariableName

LONGEST_LOOP = 10_000
# As markers, these would change how pytest runs the item.
_PYTESTS_OWN = {"filterwarnings", "parametrize", "skip", "skipif", "tryfirst", "trylast", "usefixtures", "xfail"}
_BUILT_IN_VARIABLES = {"item", "job_id", "site", "user", "workspace"}


def _tag(tag: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w-]*", tag, re.ASCII):
        raise ValueError(f"'{tag}' cannot be a pytest marker. Use letters, digits, _ and -")
    if tag in _PYTESTS_OWN | {"xdist_group", "sites", "and", "or", "not"}:
        raise ValueError(f"'{tag}' means something to pytest itself. Choose another tag")
    return tag


def free_name(name: str) -> str:
    if name in _BUILT_IN_VARIABLES:
        raise ValueError(f"'{name}' is one of guidecheck's own variables. Choose another name")
    return name


def _loop(value: object) -> object:
    if not isinstance(value, list) and "{{" not in str(value):
        raise ValueError('should be a list, or a template that gives one, such as "{{ pythons }}"')
    if isinstance(value, list) and len(value) > LONGEST_LOOP:
        raise ValueError(f"a loop may have {LONGEST_LOOP:,} items at most. Split it")
    return value


Tags = Many[Annotated[str, AfterValidator(_tag)]]
FreeName = Annotated[VariableName, AfterValidator(free_name)]


class Keywords(Model):
    """What any task may have beside its action."""

    name: Template = Field(default="", description="A sentence that should be true. It names the pytest item.")
    vars: dict[FreeName, Variable] = Field(default_factory=dict, description="Variables for this task.")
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


class Play(Model):
    """Tasks, and the sites that they are for."""

    name: str = Field(default="", description="What these tasks are about.")
    sites: Many[Text] = Field(default=(), description="The sites that they are for. Default: every site.")
    vars: dict[FreeName, Variable] = Field(
        default_factory=dict, description="Defaults for variables. A site's own win over them."
    )
    tags: Tags = Field(default=(), description="pytest markers for every task.")
    tasks: list[dict[str, Any]] = Field(min_length=1, description="Each has one action, and any keywords.")


@dataclass(frozen=True)
class Task:
    play: Play
    keywords: Keywords
    action: str
    #: The action's value as written, templates and all.
    arguments: Any
    #: The keys that lead to the task in its file.
    at: tuple[str | int, ...]
    line: int


@dataclass(frozen=True)
class Checks:
    path: Path
    #: As `load_yaml` gives it, for finding lines.
    data: Any
    tasks: tuple[Task, ...]
    #: Each word that stands in the file as `.word` or `['word']`.
    attributes_read: frozenset[str] = frozenset()


KEYWORDS = {each.alias or name for name, each in Keywords.model_fields.items()}
