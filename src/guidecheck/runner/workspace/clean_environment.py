"""Keeps a command that clears its environment in the page's home. Without HOME, `~` would be the account's real one."""

from guidecheck.plan import Step
from guidecheck.regex import lazy_regex
from guidecheck.runner.workspace.folders import Workspace
from guidecheck.shell import Output, Shell, Timer, quote, script, write_command

ADAPTATION = "`env` keeps HOME, which would otherwise be the account's real home"
_CLEARS = lazy_regex(r"""\benv["',]*\s(?:[^\n;|&]{0,200}?\s)?["']?(-\w*i|--i|-["',\s]|(-u|--unset)[=\s]*HOME\b)""")


def is_cleared_in(step: Step) -> bool:
    """Return whether a step's commands or its file may run `env` so that it drops HOME."""
    texts = [*(command.text for command in step.commands), step.file.data.decode(errors="replace") if step.file else ""]
    return any(map(_CLEARS.search, texts))


def keep_home(shell: Shell, workspace: Workspace) -> None:
    """Put env.sh in the place of `env`, for this shell and for whatever it starts."""
    path = quote(f"{workspace.state}/bin/env")
    text = f"#!/bin/bash -p\n{script('runner.workspace', 'env.sh')}"
    shell.relay.check(f"{write_command(path, text)} && chmod +x {path}", "write in the workspace")
    functions = "".join(f'function {folder}/env {{ {path} "$@"; }}; ' for folder in ("/bin", "/usr/bin"))
    shell.run(f"{functions}builtin hash -r", Output(), Timer(60).check)
