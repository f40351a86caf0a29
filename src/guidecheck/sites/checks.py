"""Read a checks file, a list of plays that hold tasks. The caller validates each action's own keys."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from guidecheck.errors import InputError, suggest
from guidecheck.files import line_of, parse_yaml, read_text
from guidecheck.pages import Metric
from guidecheck.sites import templates
from guidecheck.sites.base import Model
from guidecheck.sites.fields import Duration, Many, Template, Text, Variable, VariableName
from guidecheck.sites.validation import Keys, M, every_fault, raise_all
from guidecheck.syntax.document import typed_values

LONGEST_LOOP = 10_000
_UNSUPPORTED = {
    "become",
    "become_user",
    "block",
    "changed_when",
    "check_mode",
    "debug",
    "delegate_to",
    "no_log",
    "notify",
}
_INSTEAD = {"command": "shell", "raw": "shell", "stat": "file", "mount": "mount_point", "with_items": "loop"}
# As markers, these would change how pytest runs the item.
_PYTESTS_OWN = {"filterwarnings", "parametrize", "skip", "skipif", "tryfirst", "trylast", "usefixtures", "xfail"}
_BUILT_IN_VARIABLES = {"item", "job_id", "site", "user", "workspace"}


def as_text(value: object) -> object:
    """Return a boolean as text. `false` is a command and an expression, though YAML reads it as a truth value."""
    return str(value).lower() if isinstance(value, bool) else value


def _conditions(value: object) -> object:
    listed = value if isinstance(value, list | tuple) else [value]
    # Ansible's YAML reads these two as truth values.
    return [{"yes": "true", "no": "false"}.get(str(each).lower(), as_text(each)) for each in listed]


def _expression(text: str) -> str:
    if "{{" in templates.as_template(text)[2:]:
        raise ValueError("this is an expression already. Leave out the {{ }} within it")
    if re.fullmatch(r"""\s*('[^']*'|"[^"]*")\s*""", text):
        raise ValueError("in two pairs of quotes this is text, which would always count as true. Keep one pair")
    try:
        templates.check(templates.as_template(text), is_expression=True)
    except templates.TemplateError as error:
        raise ValueError(str(error)) from None
    return text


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


Expression = Annotated[Text, AfterValidator(_expression)]
Conditions = Annotated[tuple[Expression, ...], BeforeValidator(_conditions)]
Tags = Many[Annotated[str, AfterValidator(_tag)]]
FreeName = Annotated[VariableName, AfterValidator(free_name)]
Number = Annotated[float, Field(allow_inf_nan=False)]


class Figure(Model):
    """A number to keep in history: read from the output by `regex`, or given by the expression `value`."""

    name: Text = Field(description="The figure's name.")
    regex: Text | None = Field(
        default=None, description="Finds it in the output, with one (group). The last match counts."
    )
    value: Expression | None = Field(default=None, description="An expression that gives it.")
    reference: Number | None = Field(default=None, description="What it should be, within `tolerance`.")
    tolerance: Annotated[str, Field(pattern=r"^\d+(\.\d+)?%?$")] | None = Field(
        default=None, description="A number, or a share such as 10%."
    )
    min: Number | None = Field(default=None, description="The least that passes.")
    max: Number | None = Field(default=None, description="The most that passes.")

    @model_validator(mode="before")
    @classmethod
    def _as_on_a_page(cls, data: object) -> object:
        return dict(zip(("name", "regex"), data.split("=", 1), strict=False)) if isinstance(data, str) else data

    @model_validator(mode="after")
    def _is_consistent(self) -> "Figure":
        if (self.reference is None) != (self.tolerance is None):
            raise ValueError("reference and tolerance go together. Give both")
        if self.regex and self.value:
            raise ValueError("regex and value are two ways to get the figure. Keep one")
        try:
            if self.regex and re.compile(self.regex).groups != 1:
                raise ValueError("regex must have exactly one (group), around the figure")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"regex is not a regular expression ({error})") from None
        return self

    @property
    def bounds(self) -> Metric:
        tolerance = float((self.tolerance or "0").rstrip("%"))
        if (self.tolerance or "").endswith("%"):
            tolerance *= abs(self.reference or 0) / 100
        return Metric(self.name, self.regex or "", self.reference, tolerance, self.min, self.max)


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
#: Gives the mistakes in an action's own keys, from its name, its value, the file's data and the keys that lead to it.
Judge = Callable[[str, Any, Any, Keys], Iterable[InputError]]


def read_checks(path: Path, sites: Collection[str], actions: Collection[str], judge: Judge = lambda *_: ()) -> Checks:
    """Return the tasks of a checks file. Raises an InputError that lists all of the file's mistakes."""
    text = read_text(path)
    data, top = parse_yaml(text, path)
    plays = typed_values(top, path) or []
    if not isinstance(plays, list):
        raise InputError(path, 1, "should be a list of plays", "Begin each with '- name: ...', and give it `tasks`.")
    reader = _ChecksReader(path, data, sites, actions, judge)
    tasks = [task for number, play in enumerate(plays) for task in reader.play({} if play is None else play, number)]
    raise_all(reader.errors)
    return Checks(path, data, tuple(tasks), frozenset(re.findall(r"""[.'"](\w+)""", text)))


def _cure(key: str, actions: Collection[str]) -> str:
    """Return advice for an unknown key. Ansible's keys get their own, as our nearest may mean something else."""
    word = key.rpartition(".")[2]
    if word in _UNSUPPORTED:
        return "Checks files do not support this Ansible keyword. Remove it."
    return f"Write '{_INSTEAD[word]}'." if word in _INSTEAD else suggest(word, [*KEYWORDS, *actions])


@dataclass
class _ChecksReader:
    """Read a checks file's plays, collecting every mistake instead of stopping at the first."""

    path: Path
    data: Any
    sites: Collection[str]
    actions: Collection[str]
    judge: Judge
    errors: list[InputError] = field(default_factory=list)

    def play(self, values: Any, number: int) -> Iterator[Task]:
        play = self._model(Play, values, [number])
        given = values if isinstance(values, dict) else {}
        sites, tasks = given.get("sites"), given.get("tasks")
        for name in play.sites if play else sites if isinstance(sites, list) else [sites]:
            if name and isinstance(name, str) and name not in (*self.sites, "all"):
                self._note([number, "sites"], f"there is no site '{name}'", suggest(name, self.sites))
        for index, task in enumerate(tasks if isinstance(tasks, list) else ()):
            if isinstance(task, dict):
                at = (number, "tasks", index)
                keywords = self._model(Keywords, {key: task[key] for key in task if key in KEYWORDS}, at)
                if (action := self._action(task, at)) and play and keywords:
                    yield Task(play, keywords, action, task[action], at, line_of(self.data, at) or 1)

    def _action(self, task: Mapping[str, Any], at: Keys) -> str | None:
        named = [key for key in task if key in self.actions]
        unknown = [key for key in task if key not in KEYWORDS and key not in named]
        for key in unknown:
            self._note([*at, key], f"unknown keyword or action '{key}'", _cure(key, self.actions))
        if not named and not unknown:
            self._note(at, "this task has no action", f"Give it one of: {', '.join(sorted(self.actions))}.")
        if len(named) > 1:
            self._note([*at, named[1]], f"this task has two actions, {named[0]} and {named[1]}", "Make it two tasks.")
        for action in named:
            arguments = task[action]
            for key, value in arguments.items() if isinstance(arguments, dict) else [("", arguments)]:
                try:
                    templates.check(value)
                except templates.TemplateError as error:
                    self._note([*at, action, *filter(None, [key])], str(error))
            self.errors += self.judge(action, arguments, self.data, [*at, action])
        return next(iter(named), None)

    def _model(self, model: type[M], values: Any, at: Keys) -> M | None:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            self.errors += every_fault(model, error.errors(), self.data, self.path, at)
            return None

    def _note(self, keys: Keys, cause: str, cure: str = "") -> None:
        self.errors.append(InputError(self.path, line_of(self.data, keys) or 1, cause, cure))
