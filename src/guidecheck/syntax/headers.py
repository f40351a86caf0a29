"""The head of a job script: its interpreter, and its directives to the scheduler."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from guidecheck.syntax.options import Option, Options
from guidecheck.syntax.statements import parse, source

DIRECTIVE = re.compile(r"#(SBATCH|PBS|BSUB|\$)[ \t]")


def is_bash(script: str) -> bool:
    return bool(re.match(r"#!\s*(\S*/env\s+(-S\s+)?)?(\S*/)?bash(\s|$)", script))


def is_job_script(text: str) -> bool:
    """Whether it has directives of its own, as opposed to writing them to a file."""
    if not DIRECTIVE.search(text):
        return False
    root = parse(text)
    if root.has_error:
        return any(DIRECTIVE.match(line.strip()) for line in text.partition("<<")[0].split("\n"))
    return any(node.type == "comment" and DIRECTIVE.match(source(node)) for node in root.children)


def first_command(script: str) -> int | None:
    """The line, from 0, at which the scheduler stops reading directives."""
    lines = script.split("\n")
    return next(
        (number for number, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")), None
    )


def directive_lines(script: str, prefix: str) -> Iterator[tuple[int, list[str]]]:
    """The words of each directive that the scheduler reads: in column 0, before the first command."""
    for number, line in enumerate(script.split("\n")[: first_command(script)]):
        if line.startswith(prefix):
            yield number, directive_words(line.removeprefix(prefix))


def directive_words(text: str) -> list[str]:
    """Of what follows the prefix. With a quote left open, they are cut at every space."""
    try:
        return shlex.split(text, comments=True)
    except ValueError:
        return text.split()


def directives(script: str, prefix: str, table: Options) -> list[Option]:
    return [
        replace(option, line=number)
        for number, words in directive_lines(script, prefix)
        for option in table.parse(words, permute=True)[0]
    ]
