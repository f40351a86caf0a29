"""Finds what a step's code can tell of a refused write that its output does not name."""

import re
from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.plan import Step
from guidecheck.regex import lazy_regex
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.workspace.confinement import stopped
from guidecheck.shell import quote, quote_path

_REDIRECTED = lazy_regex(r"""(?:>&?|\btee (?:-a )?)[ \t]*["']?([\w~$./][^\s"';|&()<>]+)""")


def code_of(page: PageContext, step: Step, output: str) -> str:
    """Return the step's commands, and the page's files that they or their output name."""
    text = "\n".join(command.text for command in step.commands)
    for name, saved in reversed(page.saved_before(step).items()):
        text += f"\n{saved}" * (name in text or name in output or name.lower() == "makefile")
    return text


def logged_refusals(page: PageContext, code: str) -> list[str]:
    """Return the complaints in the files that some code sends its output to."""
    files = " ".join(map(quote, _expanded(page, list(dict.fromkeys(_REDIRECTED.findall(code)))[:20])))
    seek = f'for f in {files}; do [[ ! -f $f ]] || tail -c 100000 -- "$f" | grep -IE {quote(stopped.REFUSAL)}; done'
    run = page.session.connection.run
    return stopped.refusals(run(f"cd {quote(page.session.shell.cwd)} && {seek}").stdout) if files else []


def mentioned_paths(page: PageContext, step: Step, output: str) -> list[str]:
    """Return the absolute paths in the step's code, in code that a traceback quotes, and in conda's lists."""
    text = "\n".join([code_of(page, step, output), *re.findall(r"(?m)^ {4}\S.*|^ +(?:- |\w+ location: )/.*", output)])
    return [path for path in _expanded(page, stopped.mentioned(text)) if path.startswith("/")]


def _expanded(page: PageContext, words: list[str]) -> list[str]:
    """Return the words with the shell's variables filled in. One with an unset variable is left out."""
    if any(re.search(r"^~|\$", word) for word in words):
        with suppress(SiteError):
            asked = "".join(f"(printf '%s\\0' {quote_path(word)}); " for word in words)
            return page.session.capture(f"{asked}:").stdout.split("\0")[:-1]
    return words
