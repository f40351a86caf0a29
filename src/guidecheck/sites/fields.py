"""Define the types of the values in site files and checks files. A ValueError here reads "cause. Cure"."""

import re
import shlex
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from guidecheck.schedulers import SUPPORTED
from guidecheck.sites import templates
from guidecheck.syntax.durations import parse_duration

T = TypeVar("T")

_DURATION_PATTERN = r"^\s*[0-9][-0-9.:dhmsDHMS\s]*$"


def listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def split_words(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A template is one word, whatever spaces and quotes it holds: `--comment={{ user }}`.
    pattern = r"\{\{.*?\}\}"
    kept = iter(re.findall(pattern, value))
    try:
        words = shlex.split(re.sub(pattern, "\0", value))
    except ValueError:
        raise ValueError("a quote is not closed. Close it, or write a list with one item a word") from None
    return [re.sub("\0", lambda _: next(kept, ""), word) for word in words]


def _seconds(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


def _with_unit(value: object) -> object:
    if isinstance(value, str) and value.strip().isdigit():
        raise ValueError(f"{value} is minutes to Slurm and seconds to PBS. Give the unit, as in {value}m")
    return value


def _node_time(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"[\d.]+", value.strip()):
        raise ValueError(f"{value} has no unit. For that many node hours, write {value}h")
    return value


def _template(value: T) -> T:
    try:
        templates.check(value)
    except templates.TemplateError as error:
        raise ValueError(str(error)) from None
    return value


def _given(value: T) -> T:
    if value is None:
        raise ValueError('has no value. Write "" for empty text')
    return value


def _variable_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("no template could use this name. Use letters, digits and _, and start with a letter")
    return name


def _glob(pattern: str) -> str:
    path = PurePosixPath(pattern.removeprefix("!"))
    if not path.parts or path.is_absolute() or ".." in path.parts:
        raise ValueError(f"'{pattern}' is not below the docs folder. Write it like guide/*.md")
    if any("**" in part and part != "**" for part in path.parts):
        raise ValueError(f"in '{pattern}', ** must stand alone between slashes. Write it like **/*.md")
    return pattern


Many = Annotated[tuple[T, ...], BeforeValidator(listed)]
Text = Annotated[str, Field(min_length=1)]
Template = Annotated[str, AfterValidator(_template)]
Folder = Annotated[Text, AfterValidator(_template)]
Words = Annotated[tuple[Template, ...], BeforeValidator(split_words)]
Glob = Annotated[str, AfterValidator(_glob)]
_Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_WrittenDuration = Annotated[_Seconds, Field(json_schema_extra={"pattern": _DURATION_PATTERN})]
Duration = Annotated[_Seconds, BeforeValidator(_seconds, json_schema_input_type=_WrittenDuration)]
Walltime = Annotated[Duration, BeforeValidator(_with_unit)]
NodeTime = Annotated[Duration, BeforeValidator(_node_time)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
Variable = Annotated[Any, AfterValidator(_given), AfterValidator(_template)]

if TYPE_CHECKING:
    SchedulerName = str
else:
    SchedulerName = Literal[*SUPPORTED, "none"]
