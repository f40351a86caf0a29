"""The scripts in a block: the block itself, what is typed at its prompts, its here-documents, and files it shows."""

import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from guidecheck.lint.scanner import INVISIBLE, Command, scan
from guidecheck.pages import Block
from guidecheck.syntax.prompts import split_prompts

_SHELL_LABELS = re.compile(r"(ba|z|k|t?c)?sh|shell.*|console|terminal|slurm|sl|sbatch|batch|pbs|sge|(ba)?sh-?session")
_PLAIN_LABELS = {"", "text", "txt", "none", "plain", "plaintext", "pre", "default", "code", "raw", "nohighlight"}
_SHELL_SHEBANG = re.compile(r"\s*#?!.*\b(?:ba|z|k|t?c)?sh\b")
_JOB_HEADER = re.compile(r"\s*(?:#.*\n\s*)*#(?:SBATCH|PBS|\$)[ \t]+-")
_MAY_HAVE_PROMPT = re.compile(r"(?m)[$%>](?:\s|$)|\] ?[$#]|@\S{0,200}#")
_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{", "time", "nohup", "exec", "env", "sudo"}
_COMMANDS = re.compile(
    r"\.{0,2}/\S+|~/\S+|\w+=.*|python[\d.]*|pip3?|mpi\w+|s(batch|run|alloc|queue|info|acct|control|cancel)|q(sub|stat"
    r"|del|rsh)|module|ml|export|source|cd|ls|cp|mv|rm|mkdir|ln|cat|echo|printf|grep|sed|awk|find|tar|g?unzip|chmod|chgrp"
    r"|ssh(-\w+)?|scp|rsync|curl|wget|git|c?make|gcc|g\+\+|gfortran|nvcc|conda|mamba|spack|singularity|apptainer|docker"
    r"|podman|bash|sh|Rscript|julia|java|alias|du|df|lfs|tail|head|touch|umask|ulimit|set|unset|hostname|sleep"
)
_PROSE = re.compile(r"the|is|are|was|an|of|not|you|your|this|that|will|be|has|have|cannot|with|for|from|to|and|\w+:")


@dataclass(frozen=True)
class Script:
    """Lines that one reader would read, from `line` of the block on.

    `kind` is "typed" if they surely are commands, "shell" if the label says so, "plain" if nothing does, and
    "other" in another language.
    """

    line: int
    text: str
    kind: Literal["typed", "shell", "plain", "other"]
    name: str | None = None  # of the file that holds it
    expands: bool = False  # a shell fills in its variables before anything else reads it
    is_refused: bool = False  # the page shows it failing

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def scanned(self) -> list[Command]:
        return [] if self.kind == "other" else scan(self.text, self.line)

    @cached_property
    def commands(self) -> list[Command]:
        """Those that are not output or prose."""
        return [command for command in self.scanned if self.kind == "typed" or _reads_as_command(command)]

    def is_sure_of(self, command: Command) -> bool:
        return self.kind != "plain" or is_common_command(_first_word(command))


def is_common_command(word: str) -> bool:
    return bool(_COMMANDS.fullmatch(word))


def arguments(command: Command) -> list[str]:
    """The program and its arguments, without the keywords and assignments before them."""
    words = [word.value for word in command.words]
    while words and (words[0] in _KEYWORDS or re.match(r"\w+=", words[0])):
        del words[0]
    return words


def scripts_of(block: Block, languages: Collection[str] = ()) -> list[Script]:
    text = textwrap.dedent(block.text) if block.text.lstrip("\n")[:1] in " \t" else block.text
    name = block.annotation.file or (block.title if re.fullmatch(r"\S+\.\w+", block.title or "") else None)
    is_shell = _SHELL_LABELS.fullmatch(block.label) or block.label in languages
    script = Script(0, text, "shell" if is_shell else "plain" if block.label in _PLAIN_LABELS else "other", name)
    may_be_transcript = _MAY_HAVE_PROMPT.search(text) and not text.startswith("#!")
    if not (exchanges := split_prompts(text, block.label) if may_be_transcript else None):
        return list(_with_inner(script))
    found: list[Script] = []
    for exchange in exchanges:
        if exchange.python:
            continue
        is_refused = bool(re.search(r"(?i)error|invalid|unrecognized|not found|illegal", "\n".join(exchange.shown[:3])))
        found += _with_inner(Script(exchange.line, exchange.command, "typed", is_refused=is_refused))
        if exchange.shown and (shown := re.fullmatch(r"(?:cat|less|more|nano|vim?|emacs) +(\S+)\s*", exchange.command)):
            # A blank line may only set the listing apart.
            body = textwrap.dedent("\n".join(exchange.shown))
            blank = len(body) - len(body.lstrip("\n"))
            found += _with_inner(Script(exchange.line + 1 + blank, body[blank:], "other", shown[1]))
        elif not exchange.command and (start := text.find("\n".join(exchange.shown))) >= 0:
            # A script, and then the line that submits it.
            end = start + len("\n".join(exchange.shown))
            found += _with_inner(Script(0, text[:end], "other")) if exchange is exchanges[0] else []
    return found


def _with_inner(script: Script) -> Iterator[Script]:
    if _SHELL_SHEBANG.match(script.text):
        script = replace(script, kind="typed")
    elif script.text.startswith("#!/"):
        script = replace(script, kind="other")
    elif script.kind in ("plain", "other") and _JOB_HEADER.match(script.text):
        script = replace(script, kind="shell")
    yield script
    for command in script.scanned if "<<" in script.text else ():
        if here := command.here:
            words = arguments(command)
            name = words[-1] if words[:1] == ["tee"] else command.target
            yield from _with_inner(Script(here.line, here.text, "other", name, here.expands or script.expands))


def _first_word(command: Command) -> str:
    return "".join(re.sub(f"[{INVISIBLE}]", "", command.words[0].source).split()[:1])


def _reads_as_command(command: Command) -> bool:
    first = _first_word(command)
    if is_common_command(first) or first in _KEYWORDS:
        return not first.endswith(":")
    is_name = re.fullmatch(r"[a-z$][\w./${}+-]*|[A-Z]\w*[_.A-Z][\w.]*[a-z]|R", first)
    return bool(is_name) and not any(_PROSE.fullmatch(word.source) for word in command.words)
