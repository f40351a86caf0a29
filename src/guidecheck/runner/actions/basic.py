"""Defines the actions `shell`, `module`, `assert` and `set_fact`."""

from typing import Annotated, ClassVar

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.failure import last_lines
from guidecheck.runner.module_advice import failed_load, module_advice
from guidecheck.shell import quote
from guidecheck.sites import templates
from guidecheck.sites.checks import Conditions, as_text, free_name
from guidecheck.sites.fields import Many, Text

Command = Annotated[Text, BeforeValidator(as_text)]
_NOT_LOADED = "guidecheck: cannot load "


class Shell(Action):
    """A command, judged by its last exit status."""

    short_for: ClassVar[str] = "cmd"
    cmd: Command = Field(description="The command.")

    def run(self, context: Context) -> Outcome:
        return Outcome.of_command(context.run(self.cmd, may_be_cut=True))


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


class Assert(Action):
    """Expressions that must all be true."""

    expressions: ClassVar[tuple[str, ...]] = ("that",)
    that: Annotated[Conditions, Field(min_length=1)] = Field(description="Expressions that must all hold.")
    fail_msg: str = Field(default="", description="What to say if one does not.")

    def run(self, context: Context) -> Outcome:
        for expression in self.that:
            if not templates.holds(expression, context.variables):
                return Outcome(self.fail_msg or f"`{expression}` is false.")
        return Outcome()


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
