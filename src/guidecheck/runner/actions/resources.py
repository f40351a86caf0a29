"""Turns testinfra's resources into actions, whose keys are an argument and the values that attributes must have."""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar

from pydantic import Field, create_model

from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.basic import Command
from guidecheck.runner.actions.context import Context
from guidecheck.runner.failure import Failure
from guidecheck.sites.fields import Text

#: Each resource's argument, and what must be true of it when no attribute is given.
RESOURCES = {
    "block_device": ("device", "size"),
    "file": ("path", "exists"),
    "group": ("name", "exists"),
    "interface": ("name", "exists"),
    "mount_point": ("path", "exists"),
    "package": ("name", "is_installed"),
    "pip": ("name", "is_installed"),
    "service": ("name", "is_running"),
    "socket": ("spec", "is_listening"),
    "sysctl": ("name", "value"),
    "system_info": ("", "type"),
    "user": ("name", "exists"),
}
# This is how testinfra says that a command failed, as `stat` does for a missing file.
_UNREADABLE = (AssertionError, RuntimeError, ValueError, TypeError, LookupError)
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class Resource(Action):
    resource: ClassVar[str]

    def run(self, context: Context) -> Outcome:
        key, default = RESOURCES[self.resource]
        wanted = self.model_dump(exclude_unset=True, by_alias=True)
        argument = wanted.pop(key, "")
        if key == "path":
            argument = _expanded(argument, context)
        subject = f"{self.resource} {argument}".strip()
        values: dict[str, Any] = {}
        for name in wanted or [default]:
            try:
                values[name] = self._look(context, argument, name, wanted.get(name))
            except NotImplementedError:
                raise SiteError(f"testinfra cannot tell the {name} of {subject} on this system.") from None
            except _UNREADABLE as error:
                return Outcome(self._absence(context, argument) or _unreadable(error, f"{name} of {subject}"), values)
        wrong = [
            f"no line matches the regular expression {value}"
            if name == "contains"
            else f"{name} is {_shown(name, values[name])}, and should be {value}"
            for name, value in wanted.items()
            if not _agrees(name, values[name], True if name == "contains" else value)
        ]
        if not wanted and values[default] is False:
            wrong = [f"{default} is False"]
        elif wrong and default not in wanted and (absence := self._absence(context, argument)):
            return Outcome(absence, values)
        output = "\n".join(f"{name}: {_shown(name, value)}" for name, value in values.items())
        # Each attribute costs a command, so only those that the file mentions are registered.
        for name in context.attributes_read & type(self).model_fields.keys() - {*values, "contains"}:
            with suppress(*_UNREADABLE):
                values[name] = argument if name == key else self._look(context, argument, name, None)
        return Outcome(f"{subject}: {'; '.join(wrong)}." if wrong else "", values, output)

    def _absence(self, context: Context, argument: str) -> str:
        """Return a message if the thing is not there at all, which is the plainest cause of a wrong attribute."""
        default = RESOURCES[self.resource][1]
        with suppress(*_UNREADABLE, NotImplementedError):
            if default in ("exists", "is_installed") and not self._look(context, argument, default, None):
                what = {"mount_point": "is not mounted", "package": "is not installed", "pip": "is not installed"}
                return f"{self.resource} {argument} {what.get(self.resource, 'does not exist')}."
        return ""

    def _look(self, context: Context, argument: str, name: str, wanted: object) -> object:
        module = getattr(context.host, self.resource)
        if self.resource == "sysctl":
            return module(argument)
        found = getattr(module(argument) if argument else module, name)
        return found(str(wanted)) if name == "contains" else found


def _unreadable(error: Exception, what: str) -> str:
    said = re.search(r"stderr=b?(['\"])(.*)\1", str(error))
    message = f"Cannot read the {what}: {said[2] if said else error}"
    if "command not found" in message:
        raise SiteError(message)
    return message


def _expanded(path: str, context: Context) -> str:
    """Return the path with each `~` and `$NAME` that the task's author wrote expanded. testinfra would quote them."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2] or "HOME"
        if found[0] not in context.written:
            return found[0]
        if not (text := context.run(f'printf %s "${{{name}-}}"').stdout):
            raise Failure(Status.FAILED, f"The path {path} names ${name}, which is not set on the site.")
        return text

    if context.written.count("~") and (home := re.match(r"~[A-Za-z_][\w.-]*(?=/|$)", path, re.ASCII)):
        path = context.run(f"printf %s {home[0]}").stdout + path[home.end() :]
    return re.sub(r"^~(?=/|$)|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}", value, path, flags=re.ASCII)


@cache
def resource_action(resource: str) -> type[Action]:
    from testinfra.modules import get_module_class

    key, _ = RESOURCES[resource]
    members = inspect.getmembers(get_module_class(resource), lambda member: isinstance(member, property))
    names = [name for name, _ in members if name[0] != "_"] + ["value"] * (resource == "sysctl")
    fields: dict[str, Any] = {}
    for name in names:
        kind = bool if name == "exists" or name[:3] == "is_" else Any
        fields[name] = (kind, Field(None, description=f"The value that testinfra's {name} must have."))
    # Read as a regular expression, a list's brackets or an empty text would match nearly any line.
    fields |= (
        {"contains": (Command, Field(None, description="A pattern that it must hold."))} if resource == "file" else {}
    )
    fields |= {key: (Text, Field(description=f"The {resource} to look at."))} if key else {}
    action = create_model(resource, __base__=Resource, __doc__=f"testinfra's {resource}.", **fields)
    action.resource, action.short_for = resource, key
    return action


def _agrees(name: str, found: object, wanted: object) -> bool:
    if name == "mode" and isinstance(found, int):
        return f"{found:o}" == (str(wanted).removeprefix("0o").lstrip("0") or "0")
    if isinstance(found, bool):
        return found is _TRUTHS.get(str(wanted).lower())
    if isinstance(found, list | tuple | set):
        entries = {str(each) for each in (wanted if isinstance(wanted, list) else [wanted])}
        return entries <= set(map(str, found)) if entries else not found
    if isinstance(wanted, Mapping):
        return found == wanted
    return (found.decode(errors="replace") if isinstance(found, bytes) else str(found)).split() == str(wanted).split()


def _shown(name: str, value: object) -> str:
    return f"0{value:o}" if name == "mode" and isinstance(value, int) else str(value)[:300]
