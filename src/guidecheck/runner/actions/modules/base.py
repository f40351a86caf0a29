"""Holds what Ansible's modules share: the ways to write their keys, their paths, and the form of their results."""

import re
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, model_validator

from guidecheck.done import Done
from guidecheck.regex import lazy_regex
from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.shell import quote
from guidecheck.syntax.expressions.differences import differs
from guidecheck.syntax.expressions.key_values import key_values

_EXPANDED = lazy_regex(r"(^~[\w.-]*(?=/|$)|\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\})", re.ASCII)


def _listed(value: object) -> object:
    if isinstance(value, str):
        return value.split(",")
    return value if isinstance(value, list | tuple) else [value]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is not a regular expression ({error})") from None
    return text


#: A list, or a text with commas between its entries.
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Pattern = Annotated[str, AfterValidator(_pattern)]


class AnsibleModule(Action):
    """Define an action whose keys may also be written as `key=value key=value`."""

    #: Ansible's other names for its keys.
    aliases: ClassVar[dict[str, str]] = {}

    @classmethod
    def keys_of(cls, arguments: Any) -> Any:
        if isinstance(arguments, str):
            keys, rest = key_values(arguments)
            return arguments if rest else keys
        return super().keys_of(arguments)

    @model_validator(mode="before")
    @classmethod
    def _by_first_names(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        return {cls.aliases.get(key, key): value for key, value in data.items() if value is not None}


def passed(output: str = "", /, **values: Any) -> Outcome:
    return Outcome("", {"changed": False, **values}, output)


def failed(message: str, /, **values: Any) -> Outcome:
    return Outcome(message, {"changed": False, "msg": message, **values})


def look(context: Context, script: str) -> Done:
    """Run a script of ours in a shell of its own, where no alias or locale can change what it prints."""
    return context.run(f'LC_ALL=C "$BASH" --norc -c {quote(script)}')


def cause_in(done: Done) -> str:
    """Return the system's words for why a command failed, such as "Permission denied"."""
    return done.stderr.strip().rpartition(": ")[2] or f"status {done.status}"


def expanded(word: str) -> str:
    """Quote a word so that only a leading `~` and `$NAME` are expanded. A name that is not set stays as written."""
    note_home(word)

    def part(index: int, text: str) -> str:
        if index % 2 == 0:
            return quote(text) if text else ""
        return (
            f'"$(printf %s {text})"' if text[0] == "~" else f'"$(printenv {text.strip("${}")} || echo {quote(text)})"'
        )

    return "".join(part(*each) for each in enumerate(_EXPANDED.split(word))) or "''"


def note_home(text: str) -> None:
    if re.search(r"\$\{?HOME\b|(?<!\S)~(?=/|$)", text):
        differs("`$HOME` and `~` are the workspace here, and the account's home in Ansible. That is `~{{ user }}`.")
