"""Defines the actions `debug`, `fail` and `ping`."""

import json
from typing import Any, ClassVar

from pydantic import Field, model_validator

from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, failed, look, passed
from guidecheck.sites import templates
from guidecheck.sites.fields import Text


def as_message(value: object) -> str:
    """Return a `msg` as text. A list has a line for each entry."""
    if isinstance(value, list):
        return "\n".join(map(as_message, value))
    return json.dumps(value, indent=2, default=str, skipkeys=True) if isinstance(value, dict) else str(value)


class Debug(AnsibleModule):
    """A message or a value to show."""

    expressions: ClassVar[tuple[str, ...]] = ("var",)
    msg: Any = Field(default="Hello world!", description="The message.")
    var: Text | None = Field(default=None, description="An expression, whose value is shown.")
    verbosity: int = Field(default=0, ge=0, description="Above 0, nothing is shown.")

    @model_validator(mode="after")
    def _shows_one_thing(self) -> "Debug":
        if self.var and "msg" in self.model_fields_set:
            raise ValueError("msg and var are two things to show. Keep one")
        if self.var:
            try:
                templates.check(templates.as_template(self.var), is_expression=True)
            except templates.TemplateError as error:
                raise ValueError(str(error)) from None
        return self

    def run(self, context: Context) -> Outcome:
        if self.verbosity:
            return passed(skipped_reason="Verbosity threshold not met.")
        if not self.var:
            return passed(as_message(self.msg), msg=self.msg)
        try:
            value = templates.evaluate(self.var, context.variables)
        except templates.UndefinedVariable:
            value = "VARIABLE IS NOT DEFINED!"
        return passed(f"{self.var}: {as_message(value)}", **{self.var: value})


class Fail(AnsibleModule):
    """A failure, for a task whose `when` says that something is wrong."""

    msg: Any = Field(default="Failed as requested from task", description="What is wrong.")

    @classmethod
    def keys_of(cls, arguments: Any) -> Any:
        keys = super().keys_of(arguments)
        return {"msg": keys} if isinstance(keys, str) else keys

    def run(self, context: Context) -> Outcome:
        return failed(as_message(self.msg) or "Failed as requested from task", msg=self.msg)


class Ping(AnsibleModule):
    """A machine that must run a command."""

    data: str = Field(default="pong", description="What to register as `ping`. `crash` fails.")

    def run(self, context: Context) -> Outcome:
        if (done := look(context, ":")).status:
            return Outcome.of_command(done, "bash")
        return failed("boom") if self.data == "crash" else passed(ping=self.data)


class WaitForConnection(Ping):
    """The same as `ping`. A node that is down is not waited for, but is unchecked."""

    connect_timeout: int = Field(default=5, description="Ignored.")
    delay: int = Field(default=0, description="Ignored.")
    sleep: int = Field(default=1, description="Ignored.")
    timeout: int = Field(default=600, description="Ignored.")
