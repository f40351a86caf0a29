"""Reports the usual ways of misusing a few everyday commands."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from guidecheck.blocks.model import JobRequest, Script, program_words
from guidecheck.lint.finding import Correction, Flaw
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS, Role
from guidecheck.schedulers.headers import DIRECTIVE
from guidecheck.syntax.lexer import ScannedCommand

_MAY_BE_MISUSED = lazy_regex(r"pip[\d.]* install .*\w=\d|bin/activate|scp |PATH=[^$\n]*$", re.MULTILINE)
# A script may well have an option `--input` or `--time` of its own, but hardly these.
_ONLY_FOR_JOBS = lazy_regex(r"--(?:partition|account|qos|gres|array|dependency|ntasks|[\w-]+-per-\w+)")
_PIN = lazy_regex(r"[A-Za-z][\w.-]*(?:\[[\w,-]+\])?=\d[\w.*]*")
_LOGIN = lazy_regex(r"[\w<>.-]+@[\w-]+(?:\.[\w-]+)+(?:/\S*)?")
_SPLIT = lazy_regex(r" - [A-Za-z](?!\S)")
_TAKES_DASH = {"tar", "cat", "diff", "paste", "comm", "join", "echo", "expr", "su", "python", "python3"}
_ONLY_PATH = lazy_regex(r"PATH=(?!.*(?:\$|PATH|/usr/bin|(?<![\w>])/bin|\.\.\.))/.+")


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


@rule("command-usage", given="script")
def split_options(script: Script) -> Iterator[Flaw]:
    """Report a space between a dash and its letter. To a few commands, a dash alone is their input or output."""
    for command in script.commands if _SPLIT.search(script.text) else ():
        words = program_words(command)
        sources = [word.source for word in words]
        if any(re.match(r"--?[A-Za-z]", each) for each in sources) and not _TAKES_DASH.intersection(sources):
            for before, dash, letter in zip(words, words[1:], words[2:], strict=False):
                if dash.source == "-" and re.fullmatch("[A-Za-z]", letter.source) and before.source[0] != "-":
                    message = f"with a space, `- {letter.source}` is no option. Write `-{letter.source}`."
                    yield Flaw(dash.line, "command-usage", "warning", message)


@rule("command-usage", given="page")
def other_submit_command(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    """Report a page that writes its scripts for one scheduler, and submits them only with another's command."""
    requests = [(each.block, request) for each in readings for request in each.requests]
    headers = {request.dialect for _, request in requests if request.directives}
    submits = [pair for pair in requests if not pair[1].directives and pair[1].dialect.role is Role.BATCH]
    if len(headers) != 1 or (own := headers.pop()).command in (request.dialect.command for _, request in submits):
        return
    for block, request in submits:
        if request.operands and OWNERS[request.dialect].name not in OWNERS[own].may_wrap:
            message = f"{request.dialect.command} does not read the page's `{own.prefix}` lines. Use `{own.command}`."
            yield block, Flaw(request.line, "command-usage", "warning", message)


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
