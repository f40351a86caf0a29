"""Reports the usual ways of misusing a few everyday commands."""

import re
from collections.abc import Iterator
from itertools import pairwise

from guidecheck.blocks.model import JobRequest, Script, program_words
from guidecheck.lint.finding import Correction, Flaw
from guidecheck.lint.registry import rule
from guidecheck.schedulers import Role
from guidecheck.schedulers.headers import DIRECTIVE
from guidecheck.syntax.lexer import ScannedCommand

_MAY_BE_MISUSED = re.compile(r"pip[\d.]* install .*\w=\d|bin/activate|scp |PATH=[^$\n]*$", re.MULTILINE)
# A script may well have an option `--input` or `--time` of its own, but hardly these.
_ONLY_FOR_JOBS = re.compile(r"--(?:partition|account|qos|gres|array|dependency|ntasks|[\w-]+-per-\w+)")
_PIN = re.compile(r"[A-Za-z][\w.-]*(?:\[[\w,-]+\])?=\d[\w.*]*")
_LOGIN = re.compile(r"[\w<>.-]+@[\w-]+(?:\.[\w-]+)+(?:/\S*)?")
_ONLY_PATH = re.compile(r"PATH=(?!.*(?:\$|PATH|/usr/bin|(?<![\w>])/bin|\.\.\.))/.+")


@rule("command-usage", given="script")
def misused_commands(script: Script) -> Iterator[Flaw]:
    for command in script.commands if _MAY_BE_MISUSED.search(script.text) and not script.is_refused else ():
        yield from _misused(script, command)


def _misused(script: Script, command: ScannedCommand) -> Iterator[Flaw]:
    words = program_words(command)
    text = " ".join(word.value for word in words)
    if re.match(r"(?:\S*/)?(?:python[\d.]* -m )?pip[\d.]* install ", text):
        for before, word in pairwise(words):
            if _PIN.fullmatch(word.value) and not re.fullmatch(
                r"-C|--(?:config|global|install|build)-\w+", before.value
            ):
                right = word.value.replace("=", "==")
                message = f"pip refuses `{word.value}`. Write `{right}`."
                yield Flaw(word.line, "command-usage", "error", message, Correction(word.value, right))
    elif re.fullmatch(r"(?:(?:ba)?sh )?\S*bin/activate", text) and script.kind != "plain":
        message = f"run like this, `activate` cannot change the reader's shell. Write `source {words[-1].source}`."
        yield Flaw(words[0].line, "command-usage", "warning", message)
    elif text.startswith("scp ") and ":" not in text and len(words) > 2 and _LOGIN.fullmatch(words[-1].value):
        message = f"without a colon after the host, scp takes `{words[-1].source}` for a local file. Add the colon."
        yield Flaw(words[-1].line, "command-usage", "warning", message)
    elif len(words) == 2 and words[0].value == "export" and _ONLY_PATH.fullmatch(words[1].value):
        message = "this drops every other folder from PATH, so not even `ls` is found. Add `:$PATH`."
        yield Flaw(words[1].line, "command-usage", "warning", message)


@rule("command-usage", given="request")
def option_after_script(request: JobRequest) -> Iterator[Flaw]:
    dialect = request.dialect
    for word in request.operands[1:] if dialect.role is Role.BATCH else ():
        name = word.partition("=")[0]
        if _ONLY_FOR_JOBS.fullmatch(name) and name[2:] in dialect.options.values:
            message = (
                f"`{name}` follows the script's name, so {dialect.command} hands it to the script. Move it before."
            )
            yield Flaw(request.line, "command-usage", "warning", message)


@rule("command-usage", given="script")
def nothing_waits(script: Script) -> Iterator[Flaw]:
    """Report a job that ends with work in the background, which the scheduler then kills."""
    if (
        " &\n" not in script.text
        or not script.has_shebang
        or not DIRECTIVE.search(script.text)
        or "wait" in script.text
    ):
        return
    lines = [(number, text.strip()) for number, text in enumerate(script.lines, script.line)]
    code = [(number, text) for number, text in lines if text not in ("", "done") and text[0] != "#"]
    if code and code[-1][1].endswith(" &"):
        message = "the job ends at once, and this command is killed with it. Add `wait` at the end of the script."
        yield Flaw(code[-1][0], "command-usage", "warning", message)
