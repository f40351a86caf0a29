"""Defines the actions `module`, `assert` and `set_fact`."""

from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field, model_validator

from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, failed, passed
from guidecheck.runner.actions.modules.command import Line
from guidecheck.runner.actions.modules.command import Shell as Shell
from guidecheck.runner.actions.modules.messages import as_message
from guidecheck.runner.failure import last_lines
from guidecheck.runner.module_advice import failed_load, module_advice
from guidecheck.shell import quote
from guidecheck.sites import templates
from guidecheck.sites.checks import Conditions, free_name
from guidecheck.sites.fields import Many, Text

Command = Line
_NOT_LOADED = "guidecheck: cannot load "


class Module(Action):
    """Modules that must load, in order, and a command that must then work."""

    short_for: ClassVar[str] = "load"
    load: Annotated[Many[Text], Field(min_length=1)] = Field(description="A module, or a list in order.")
    then: Command | None = Field(default=None, description="A command that must then work.")

    def run(self, context: Context) -> Outcome:
        names = [name for entry in self.load for name in entry.split()]
        if not names or any(name.startswith("-") for name in names):
            # To `module load`, that is an option, or a module to unload.
            return Outcome(f"`load` should name modules, not {' '.join(self.load)!r}.", is_final=True)
        loads = (
            f"__gc_module module load {name} || {{ s=$?; echo {quote(_NOT_LOADED)}{name} >&2; exit $s; }}\n"
            for name in map(quote, names)
        )
        done = context.run("".join(loads) + (self.then or ""), may_be_cut=True)
        outcome = Outcome.of_command(done, f"`{self.then}`")
        if done.status and _NOT_LOADED in done.stderr:
            said, _, name = done.stderr.strip().rpartition(_NOT_LOADED)
            advice = module_advice(failed_load(f"module load {name}", said), context.session.capture)
            outcome.failure = f"The module {name} does not load.{advice or last_lines(said)}"
            outcome.is_final = self.then is not None  # `failed_when` is then about a command that never ran.
        return outcome


class Assert(AnsibleModule):
    """Expressions that must all be true."""

    expressions: ClassVar[tuple[str, ...]] = ("that",)
    aliases: ClassVar[dict[str, str]] = {"msg": "fail_msg"}
    that: Annotated[Conditions, Field(min_length=1)] = Field(description="Expressions that must all hold.")
    fail_msg: Any = Field(default="", description="What to say if one does not.")
    success_msg: Any = Field(default="", description="What to say if all do.")
    quiet: bool = Field(default=False, description="Ignored: a pass says little in any case.")

    def run(self, context: Context) -> Outcome:
        for expression in self.that:
            if not templates.holds(expression, context.variables):
                message = as_message(self.fail_msg) or f"`{expression}` is false."
                return failed(
                    message, msg=self.fail_msg or "Assertion failed", assertion=expression, evaluated_to=False
                )
        return passed(as_message(self.success_msg), msg=self.success_msg or "All assertions passed")


class SetFact(Action):
    """Variables for the tasks that follow."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _has_names(self) -> "SetFact":
        if not self.model_extra or not all(name.isidentifier() for name in self.model_extra):
            raise ValueError("give it names made of letters, digits and _, each with its value")
        for name in self.model_extra:
            free_name(name)
        return self

    def run(self, context: Context) -> Outcome:
        return Outcome(values=dict(self.model_extra or {}))
