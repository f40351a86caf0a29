"""Turn pydantic's errors into messages that give the file, the line, what is wrong and what to do."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from guidecheck.errors import InputError, suggest
from guidecheck.files import line_of

M = TypeVar("M", bound=BaseModel)
Keys = Sequence[str | int]

NOT_A_KEY = object()  # annotates a field that the program fills in, so that it is never suggested

_MOST_SHOWN = 20
_WANTED = {
    "model": "keys with values",
    "dict": "keys with values",
    "tuple": "a list",
    "list": "a list",
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
}


class InputErrors(InputError):
    """Report several mistakes in one file, one to a line. Its `line`, `cause` and `cure` are those of the first."""

    def __init__(self, errors: Sequence[InputError]) -> None:
        super().__init__(errors[0].path, errors[0].line, errors[0].cause, errors[0].cure)
        self.errors = tuple(errors)
        self.args = (self.errors,)  # what a copy or a pickle is made from

    def __str__(self) -> str:
        lines = [str(error) for error in self.errors[:_MOST_SHOWN]]
        if more := len(self.errors) - len(lines):
            lines.append(f"And {more} more. Mend these, and run it again.")
        return "\n".join(lines)


def raise_all(errors: Iterable[InputError]) -> None:
    """Raise the errors, if there are any, in line order. One that a YAML alias has repeated is given once."""
    distinct = sorted({str(error): error for error in errors}.values(), key=lambda error: error.line or 0)
    if distinct:
        raise InputErrors(distinct) if distinct[1:] else distinct[0]


def validate(model: type[M], data: Any, path: Path, *, values: Any = None, at: Keys = ()) -> M:
    """Return the model of `load_yaml`'s data, or raise an InputError for its first mistake.

    To validate only a part of the data, or something made from it, give that as `values`, and its keys as `at`.
    """
    try:
        return model.model_validate(data if values is None else values)
    except ValidationError as error:
        raise first_fault(model, error.errors(), data, path, at) from None


def first_fault(
    model: type[BaseModel], faults: Sequence[Mapping[str, Any]], data: Any, path: Path, at: Keys
) -> InputError:
    # A misspelt key also makes the right one missing, and the misspelling is the better thing to say.
    fault = min(faults, key=lambda each: (each["type"] == "missing", line_of(data, [*at, *each["loc"]]) or 0))
    return InputError(path, line_of(data, [*at, *fault["loc"]]) or 1, *_explain(model, fault))


def every_fault(
    model: type[BaseModel], faults: Sequence[Mapping[str, Any]], data: Any, path: Path, at: Keys
) -> list[InputError]:
    """Return one error for each mistake, where pydantic has one for each form that a value might have taken."""
    misspelt = {fault["loc"][:-1] for fault in faults if fault["type"] == "extra_forbidden"}
    places: dict[object, list[Mapping[str, Any]]] = {}
    for fault in faults:
        keys, is_of_a_key = fault["loc"], fault["type"] in ("missing", "extra_forbidden")
        if not (fault["type"] == "missing" and keys[:-1] in misspelt):
            places.setdefault(keys if is_of_a_key else (keys[:1], line_of(data, [*at, *keys])), []).append(fault)
    return [first_fault(model, each, data, path, at) for each in places.values()]


def _explain(model: type[BaseModel], fault: Mapping[str, Any]) -> tuple[str, str]:
    kind, keys, value = fault["type"], fault["loc"], fault["input"]
    # pydantic's locations also hold list indexes and its own labels, such as `[key]`.
    name = ".".join(key for key in keys if isinstance(key, str) and not key.endswith("]")) or "this"
    if kind == "extra_forbidden":
        known = _keys_at(model, keys[:-1])
        return f"unknown key '{name}'", suggest(str(keys[-1]), known) if known else "Remove it."
    if kind == "missing":
        return f"the key '{name}' is missing", "Add it."
    if kind == "value_error":
        return f"{name}: {str(fault['ctx']['error']).rstrip('.')}.", ""
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
        return f"{name} cannot be {_described(value)}", suggest(str(value), choices) if choices else fault["msg"] + "."
    if kind == "too_short":
        return f"{name} is empty", "Fill it in, or remove it."
    if kind == "string_too_short":
        return f"{name} holds empty text", "Fill it in, or remove it."
    if kind.endswith(("_type", "_parsing", "_from_float")) and (wanted := _WANTED.get(kind.partition("_")[0])):
        cure = "Put text in quotes." if wanted == "text" else ""
        return f"{name} should be {wanted}, not {_described(value)}", cure
    return f"{name} {fault['msg'].removeprefix('Input ')}, not {_described(value)}", ""


def _described(value: object) -> str:
    if isinstance(value, Mapping):
        return "keys with values"
    if isinstance(value, list | tuple):
        return "a list"
    return "empty" if value is None else repr(str(value)[:60])


def _keys_at(model: type[BaseModel], keys: Keys) -> set[str]:
    models = [model]
    for key in keys:
        # A key that names no field is a list's index, a mapping's key or a union's label.
        fields = [f for each in models for name, f in each.model_fields.items() if key == (f.alias or name)]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return {f.alias or name for each in models for name, f in each.model_fields.items() if NOT_A_KEY not in f.metadata}


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
