"""Reports what editing does to a command: text that is doubled, run together, cut short or left behind."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from guidecheck.blocks.model import Script, is_common_command, program_words
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.lint.searching import PageCode
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import DIALECTS, any_of
from guidecheck.syntax.validity import first_fault

_PROGRAMS = rf"{any_of(DIALECTS)}|mpirun|module|ssh|scp|rsync|pip3?|conda|git|wget|tar|mkdir|cd|source|export|sudo"
_NO_SPACE = "a space is missing in `{0}`. Add it."
_DOUBLED = lazy_regex(rf"(?m)^(?:\S*[$>] )? *(?P<words>(?:{_PROGRAMS})(?: [a-z]+)?) (?P=words) (?=\S)")
# A pattern that starts with a literal is found fastest, so these look behind only after it.
#: Each has a rule, a pattern, and a message that is given the word which the match is in.
_SLIPS = [
    (name, lazy_regex(pattern, re.MULTILINE), message)
    for name, pattern, message in (
        ("pasted-markup", r"\\(?<=\w\\)_\w", "code shows the backslash in `{0}`. Remove it."),
        ("pasted-markup", r"</(?:b|i|em|strong)>", "code shows the tag in `{0}` as it is. Remove it."),
        ("pasted-markup", r"```(?:(?<=[\w/]```)|(?<=[\w/] ```))$", "a fence ends no block here. Give it its own line."),
        ("path-syntax", r"\\(?<!.\\)(?:home|work|scratch|users|tmp|data)\b", "`{0}` has a backslash. Write `/`."),
        ("path-syntax", r"~(?<![^\s=]~)\.[\w/]", "`{0}` is not in the home folder. Start it with `~/`."),
        ("path-syntax", r"\$HOME\.\w", "`{0}` is not in the home folder. Put `/` after `$HOME`."),
        ("path-syntax", r"/(modulefiles|usr|local|opt|home|bin)/\1/", "a folder is doubled in `{0}`. Remove one."),
        (
            "file-name",
            r"\.(?<![\w.]\.)bash(?:r[a-bd-z]?|cr|[_-]rc|-?profile)(?![\w.-]*\w)",
            "bash does not read `{0}`. Its files are `.bashrc` and `.bash_profile`.",
        ),
        ("variable-name", r"\$(?<!.\$)\((?:HOME|USER|TMPDIR)\)$", "to a shell, `{0}` is a command. Write braces."),
        (
            "redirection",
            r">(?<=[\"'] >) ?(?:~|\$HOME)/\.(?:bashrc|bash_profile|profile|Renviron|ssh/authorized_keys)$",
            "`{0}` wipes what the reader has in that file. Write `>>`.",
        ),
        ("command-name", r"module(?<![^\n ]module)(?:load|avail|purge) (?![a-z]+ [a-z]+ )", _NO_SPACE),
        ("command-name", r"cd(?<!.cd)[/~$]\w", _NO_SPACE),
        ("command-name", "--(?:" + "|".join(f"(?<=^{name}--)" for name in DIALECTS) + ")[a-z]", _NO_SPACE),
        ("option-syntax", r"--(?<!\S--)[a-z-]+=[\w:]+--[a-z-]+=", _NO_SPACE),
    )
]
_BUILT_IN = lazy_regex(r"module (?:load|add|use|purge|swap|switch|unload)\b|export \w+=")
_MAY_RUN_ON = lazy_regex(rf" (?<=[\w/\"] ) *(?:\\\n\s*)?(?:{_BUILT_IN.pattern})")
# None of these runs its operands as a command.
_RUNS_NOTHING = {"module", "export", "cd", "source", "mkdir", "cp", "mv", "rm", "tar", "make", "cmake", "pip", "conda"}


@rule(*{name: None for name, *_ in _SLIPS}, given="doubts")
def damaged_text(code: PageCode) -> Iterator[tuple[Block, Flaw]]:
    for name, pattern, message in _SLIPS:
        for block, line, found in code.search(pattern) if pattern.search(code.text) else ():
            before, after = found.string[: found.start()], found.string[found.start() + len(found[0].rstrip()) :]
            word = before.rpartition(" ")[2] + found[0].rstrip() + after.partition(" ")[0]
            yield block, Flaw(line, name, "warning", message.format(word))
    for block, line, found in code.search(_DOUBLED) if _DOUBLED.search(code.text) else ():
        words = found["words"]
        is_certain = " " in words or words not in ("sudo", "export", "mkdir", "ssh", "scp", "rsync", "source", "cd")
        message = f"`{words}` is given twice. Remove one."
        yield (
            block,
            Flaw(line, "command-usage", error_if(is_certain), message, Correction(f"{words} " * 2, f"{words} ")),
        )


@rule("continuation", given="doubts")
def run_on_commands(code: PageCode) -> Iterator[tuple[Block, Flaw]]:
    """Report a command that has become the operands of the one before, by a lost line break or a stray backslash."""
    for reading in code.readings if _MAY_RUN_ON.search(code.text) else ():
        for command in reading.script.commands if _MAY_RUN_ON.search(reading.script.text) else ():
            words = program_words(command)
            for at, (before, word) in enumerate(pairwise(words), 1) if words[1:] else ():
                rest = " ".join(each.source for each in words[at : at + 2])
                if words[0].source in _RUNS_NOTHING and _BUILT_IN.match(rest) and not before.source.endswith("help"):
                    cure = "Remove the backslash." if before.line < word.line else "Give it a line of its own."
                    message = f"`{rest}` is taken for a part of the `{words[0].source}` before it. {cure}"
                    yield reading.block, Flaw(before.line, "continuation", "warning", message)


@rule("shell-syntax", given="page")
def open_inline_code(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    """Report a command in running text that leaves a quote or a substitution open."""
    for reading in (each for each in readings if each.block.is_inline):
        text = reading.script.text.strip()
        if (
            _is_command(reading.script)
            and re.search(r"""[ =]["']\S|\S"$|\$[({]""", text)
            and text.isascii()
            and "..." not in text
        ):
            fault = first_fault(re.sub(r"<[^<>]*>", "x", text))
            if fault and fault.kind == "unclosed" and fault.token in ('"', "'", "$(", "${"):
                message = f"the `{fault.token}` is never closed, so bash waits for more. Close it, or remove it."
                yield reading.block, Flaw(0, "shell-syntax", "warning", message)


def _is_command(script: Script) -> bool:
    return is_common_command("".join(script.text.split()[:1]))
