"""Reports an everyday program that is given a misspelt option or subcommand, or operands that it refuses."""

import re
from collections.abc import Iterator, Sequence

from guidecheck.blocks.model import Script, program_words
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.lint.searching import PageCode
from guidecheck.lint.tools import TOOLS, Tool
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.syntax.lexer import Word
from guidecheck.syntax.maybe_placeholders import is_marked
from guidecheck.syntax.spellings import inner_slip, is_swap

_PLAIN = r"(?:-[a-zA-Z]+ )*"
#: Whole commands that cannot do what they mean. In the message, `{0}` is the pattern's group.
_MISUSES = [
    (lazy_regex(pattern), message)
    for pattern, message in (
        (rf"(cp|mv|scp|chmod|chown|chgrp) {_PLAIN}[^\s-]\S*", "`{0}` needs one more operand. Add it."),
        (r"tar (-[a-eg-z]*f[vzjJxc]+) .*", "the letters after `f` in `{0}` are taken for the archive. Put `f` last."),
        (r"scp (?:.* )?-p (\d+) .*", "scp takes `{0}` for a file. For a port, write `-P {0}`."),
        (r"pip3? install (?:--user )?(\S*requirements\S*\.txt)", "`{0}` is taken for a package. Put `-r` before it."),
        (
            r"(?:conda|\w*mamba) create(?!.* (?:-\w*[npf]|--(?:name|prefix|file|dry)))(?: -y)? (\w[\w=.-]*)(?: .*)?",
            "`{0}` is taken for a package, and the environment has no name. Give one with `-n`.",
        ),
        (
            r"(?:apptainer|singularity) (-B|--bind|--nv|--cleanenv) (?:\S+ )?(?:exec|run|shell) .*",
            "`{0}` is refused before the subcommand. Move it after.",
        ),
        (r"cmake (?:.* )?(-(?!D)[A-Z]+_\w+)=.*", "`{0}` sets no variable. Start it with `-D`."),
        (
            r"\S*/configure (?:.* )?(--(?:enabled|disabled|use)-[\w-]+)(?:[ =].*)?",
            "Autoconf refuses `{0}`. Its options start with `--enable-`, `--disable-` or `--with-`.",
        ),
        (r"module (?:swap|switch) [^\s-]\S* \S+ (\w\S*).*", "a swap takes two modules, so `{0}` is one too many."),
    )
]
_MAY_BE_MISUSED = lazy_regex(
    r"(?:cp|mv|chmod|chown|chgrp|tar|install|create|cmake|/configure|swap|switch|apptainer|singularity) "
)
_FETCHES = lazy_regex(r"(?m)^[ $]*(?:wget|curl) .*")


@rule("command-option", "command-name", given="script")
def misspelt_words(script: Script) -> Iterator[Flaw]:
    has_tool = script.kind != "other" and not TOOLS.keys().isdisjoint(script.text.split())
    for command in script.commands if has_tool and not script.is_refused else ():
        words = program_words(command)
        words = words[2:] if [each.source for each in words[1:3]] == ["-m", "pip"] else words
        if words and (tool := TOOLS.get(words[0].source)):
            yield from _subcommand(words, tool)
            yield from _options(words, tool)


def _subcommand(words: Sequence[Word], tool: Tool) -> Iterator[Flaw]:
    for word in words[1:2]:
        typed = word.source
        for meant in sorted(tool.subcommands) if typed not in tool.subcommands else ():
            is_short = len(meant) > 5 and typed == meant[:-1]
            if is_swap(typed, meant) or inner_slip(typed, meant) == "length" or is_short:
                # It may be an alias, or a plugin's.
                message = f"{words[0].source} has no subcommand `{typed}`. Did you mean `{meant}`?"
                yield Flaw(word.line, "command-name", "warning", message)


def _options(words: Sequence[Word], tool: Tool) -> Iterator[Flaw]:
    program, operands = words[0].source, 0
    for word in words[1:]:
        typed = word.source.partition("=")[0]
        operands += not typed.startswith("-")
        if typed == "--" or operands == tool.own_operands or (tool.own_operands and typed[-4:] == ".sif"):
            return
        if not re.fullmatch(r"--?[a-z][\w-]*", typed) or typed[2:] in tool.options:
            continue
        name = typed.lstrip("-").replace("_", "-")
        if name in tool.options:
            # Two letters may be two short options.
            message = f"{program} does not read `{typed}` as the option that is meant. Write `--{name}`."
            correction = Correction(f" {typed}", f" --{name}")
            yield Flaw(word.line, "command-option", error_if(len(name) > 3), message, correction)
        elif typed.startswith("--") and not any(each.startswith(name) for each in tool.options):
            near = [each for each in sorted(tool.options) if inner_slip(name, each) or is_swap(name, each)]
            for meant in near[:1] if len(name) > 3 else ():
                message = f"{program} has no option `{typed}`. Did you mean `--{meant}`?"
                yield Flaw(word.line, "command-option", "warning", message)


@rule("command-usage", given="doubts")
def refused_operands(code: PageCode) -> Iterator[tuple[Block, Flaw]]:
    # Running text names a command with only a part of what it takes.
    for reading in (each for each in code.readings if each.script.kind != "other" and not each.block.is_inline):
        script = reading.script
        for command in script.commands if _MAY_BE_MISUSED.search(script.text) and not script.is_refused else ():
            words = program_words(command)
            text = " ".join(word.source for word in words)
            written = script.lines[min(command.last_line - script.line, len(script.lines) - 1)]
            # A substitution, a list in braces or a placeholder may stand for any number of words.
            is_open = re.search(r"[`({<\[…]|\.\.\.|\$[@*]|\\$", written)
            for pattern, message in _MISUSES:
                if (found := pattern.fullmatch(text)) and not (is_open and found[1] == words[0].source):
                    line = next((word.line for word in words if word.source.startswith(found[1])), words[0].line)
                    if not is_marked(found[1]):
                        yield reading.block, Flaw(line, "command-usage", "warning", message.format(found[1]))


@rule("command-usage", given="page")
def not_executable(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    """Report a file that a block downloads and then runs, though nothing has made it executable."""
    for block in (each for each in page.blocks if "./" in each.text):
        for fetch in _FETCHES.finditer(block.text):
            for run in re.compile(r"(?m)^[ $]*\./([\w.-]+)(?!\S)").finditer(block.text, fetch.end()):
                is_fetched = re.search(rf"[ /]{re.escape(run[1])}(?!\S)", fetch[0])
                if is_fetched and not any("chmod" in each.text for each in page.blocks):
                    message = f"a downloaded file is not executable. Run `chmod +x {run[1]}` first."
                    yield block, Flaw(block.text.count("\n", 0, run.end()), "command-usage", "warning", message)
