"""Defines the actions `shell` and `command`."""

import re
import shlex
from datetime import datetime
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, model_validator

from guidecheck.regex import lazy_regex
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, expanded, note_home
from guidecheck.shell import Done, quote
from guidecheck.shell.quoting import write_command
from guidecheck.sites.checks import as_text
from guidecheck.sites.fields import Text
from guidecheck.syntax.expressions.differences import differs
from guidecheck.syntax.expressions.key_values import key_values

Line = Annotated[Text, BeforeValidator(as_text)]
_INLINE = ("chdir", "creates", "executable", "removes", "stdin", "stdin_add_newline", "strip_empty_ends", "warn")
_BASH_ONLY = lazy_regex(r"(?<!\S)(\[\[\s|source\s|<<<|<\(|&>)|-\w*o pipefail")
# A command that was not started says why on standard error, after this.
_NOT_STARTED = "guidecheck: not started: "


class _Runs(AnsibleModule):
    short_for: ClassVar[str] = "cmd"
    chdir: Text | None = Field(default=None, description="The folder to run it in.")
    creates: Text | None = Field(default=None, description="A path or glob. If it exists, nothing is run.")
    removes: Text | None = Field(default=None, description="A path or glob. Unless it exists, nothing is run.")
    stdin: Annotated[str, BeforeValidator(as_text)] | None = Field(default=None, description="Its standard input.")
    stdin_add_newline: bool = Field(default=True, description="End `stdin` with a newline.")
    strip_empty_ends: bool = Field(default=True, description="Drop the newlines at the end of its output.")
    executable: Text | None = Field(default=None, description="The shell to use. `command` ignores it.")
    warn: bool = Field(default=False, description="Ignored. Ansible once had it.")

    @classmethod
    def keys_of(cls, arguments: Any) -> Any:
        if not isinstance(arguments, str):
            return super().keys_of(arguments)
        # What the command goes on to read is a variable of the shell's.
        names = [name for name in _INLINE if f"{name}=" in arguments and not re.search(rf"\$\{{?{name}\b", arguments)]
        keys, rest = key_values(arguments, names) if names else ({}, arguments)
        return {**keys, "cmd": rest}

    def _outcome(self, context: Context, command: str, shown: object, checks: str = "") -> Outcome:
        if self.stdin:
            text = self.stdin + "\n" * self.stdin_add_newline
            command = f"exec < <({write_command('/dev/stdout', text)})\n{command}"
        start = datetime.now()
        done = context.run(self._guards() + checks + command, may_be_cut=True)
        end = datetime.now()
        if (self.chdir or self.creates or self.removes or checks) and done.stderr.startswith(_NOT_STARTED):
            outcome = self._not_started(done.stderr.removeprefix(_NOT_STARTED))
            outcome.values |= {"changed": False, "cmd": shown, "start": None, "end": None, "delta": None}
            return outcome
        outcome = Outcome.of_command(done)
        if not self.strip_empty_ends and not done.cut:
            for name, text in (("stdout", done.stdout), ("stderr", done.stderr)):
                outcome.values |= {name: text, f"{name}_lines": text.splitlines()}
        outcome.values |= {"changed": True, "cmd": shown, "msg": "non-zero return code" if done.status else ""}
        outcome.values |= {"start": str(start), "end": str(end), "delta": str(end - start)}
        return outcome

    def _guards(self) -> str:
        guards = [
            self.chdir and f"builtin cd -- {expanded(self.chdir)} 2>/dev/null || {_stop('chdir')}",
            self.creates and f"! {_exists(self.creates)} || {_stop('creates')}",
            self.removes and f"{_exists(self.removes)} || {_stop('removes')}",
        ]
        return "".join(f"{guard}; " for guard in guards if guard)

    def _not_started(self, reason: str) -> Outcome:
        if reason in ("creates", "removes"):
            path, state = (self.creates, "exists") if reason == "creates" else (self.removes, "does not exist")
            outcome = Outcome.of_command(Done(0, f"skipped, since {path} {state}".encode(), b""))
            outcome.remark = outcome.values["msg"] = f"Did not run command since '{path}' {state}"
            outcome.is_ruled_out = True
            return outcome
        outcome = Outcome.of_command(Done(0, b"", b""))
        if reason == "chdir":
            outcome.failure = f"Cannot change to the folder {self.chdir}."
            outcome.values |= {"rc": None, "msg": "Unable to change directory before execution."}
            # `failed_when` may excuse the failure, but cannot make a pass of a command that never ran.
            outcome.is_ruled_out = True
        else:
            number, _, program = reason.partition(" ")
            outcome.failure = f"The program {program} {'was not found' if number == '2' else 'may not be run'}."
            outcome.values |= {"rc": int(number), "msg": "Error executing command."}
        return outcome


def _stop(reason: str, more: str = "") -> str:
    return f"{{ builtin printf %s {quote(_NOT_STARTED + reason)}{more} >&2; exit 1; }}"


def _exists(glob: str) -> str:
    return f"(IFS=; set +f; g={expanded(glob)}; for f in $g; do [[ -e $f || -L $f ]] && exit; done; exit 1)"


def _runnable(program: str) -> str:
    """Return the commands that stop unless there is such a program. The numbers are those of ENOENT and EACCES."""
    return (
        f'__gc_p={program}; [[ $__gc_p == */* ]] || builtin type -P -- "$__gc_p" >/dev/null || '
        + _stop("2 ", '"$__gc_p"')
        + "; [[ $__gc_p != */* || -e $__gc_p ]] || "
        + _stop("2 ", '"$__gc_p"')
        + "; [[ $__gc_p != */* || (-f $__gc_p && -x $__gc_p) ]] || "
        + _stop("13 ", '"$__gc_p"')
        + "; "
    )


class Shell(_Runs):
    """A command, judged by its last exit status."""

    cmd: Line = Field(description="The command.")

    def run(self, context: Context) -> Outcome:
        note_home(self.cmd)
        if self.executable:
            shell = expanded(self.executable)
            return self._outcome(context, f"exec -- {shell} -c {quote(self.cmd)}", self.cmd, _runnable(shell))
        if found := _BASH_ONLY.search(self.cmd):
            differs(f"`{found[0].strip()}` needs bash, and Ansible's `shell` is /bin/sh. Add `executable: /bin/bash`.")
        return self._outcome(context, self.cmd, self.cmd)


class Command(_Runs):
    """A program with its arguments, run without a shell."""

    cmd: Line | None = Field(default=None, description="The program and its arguments, quoted as for a shell.")
    argv: tuple[Annotated[str, BeforeValidator(as_text)], ...] = Field(default=(), description="The same as a list.")
    expand_argument_vars: bool = Field(default=True, description="Expand `~` and `$NAME` in the arguments.")

    @model_validator(mode="after")
    def _has_one_command(self) -> "Command":
        if bool(self.cmd and self.cmd.strip()) == bool(self.argv):
            raise ValueError("give it either a command or `argv`")
        return self

    def run(self, context: Context) -> Outcome:
        try:
            argv = list(self.argv) or shlex.split(self.cmd or "")
        except ValueError as error:
            return Outcome(f"The command cannot be split into words ({error}): {self.cmd}", is_final=True)
        words = [expanded(word) if self.expand_argument_vars else quote(word) for word in argv]
        return self._outcome(context, f"exec -- {' '.join(words)}", argv, _runnable(words[0]))
