"""Finds how much of a job script can be run as it stands. Most are templates, which a reader must complete."""

import re
from collections.abc import Collection
from dataclasses import replace

from guidecheck.blocks.placeholders import find_unfilled
from guidecheck.plan.infer import commands, cues
from guidecheck.plan.infer.harm import harm, pipes_into_shell
from guidecheck.plan.infer.model import Item
from guidecheck.plan.infer.names import missing_values
from guidecheck.plan.step import Refusal, unchecked
from guidecheck.regex import lazy_regex
from guidecheck.results.reasons import Missing
from guidecheck.schedulers import SUPPORTED_DIALECTS
from guidecheck.schedulers.headers import first_command
from guidecheck.syntax.lexer import scan
from guidecheck.syntax.statements import parse

_ELISION = lazy_regex(r"(?:^|\s)[\[(<]?(?:\.{3,}|…)[\])>]?(?:\s|$)|<<[a-z][\w ]+>>")
_PREFIXES = tuple(dialect.prefix for dialect in SUPPORTED_DIALECTS if dialect.prefix)


def unreplaced(item: Item, text: str, own: Collection[str | None]) -> Refusal | None:
    """Return the refusal of commands that still hold a word which the prose beside them says to replace.

    `own` are the site's real values, which an example may happen to be.
    """
    told = cues.to_be_replaced([*item.lead[-1:], *item.trail[:2]])
    left = [word for word in told if word not in own and word in re.findall(r"[\w.-]+", text)]
    return missing_values(left, "") if left else None


def runnable_part(text: str, written: str, first_line: int) -> tuple[str, Refusal | None]:
    """Return the script up to the first statement that cannot be run, and why it ends there.

    `text` is `written` with its placeholders filled in. The part is empty if the header itself is not complete.
    """
    lines, body = text.split("\n"), first_command(text) or 0
    stops: dict[int, tuple[str, str]] = {}
    for number, line in enumerate(lines if re.search(r"\.\.\.|…|<<|\n#!/|curl|wget", text) else ()):
        code = line if line.startswith(_PREFIXES) else line.partition("#")[0]
        if _ELISION.search(re.sub(r"\"[^\"]*\"|'[^']*'|\s#.*", "", code)):
            stops[number] = "leaves something out", "template"
        elif number and line.startswith("#!/") and "<<" not in text:
            stops[number] = "begins another script", "template"
        elif pipes_into_shell(code):
            stops[number] = "runs whatever a download holds, which is not done on a guess", "unsafe"
    for command in scan(text):
        if (words := commands.words_of(command)) and (why := harm(words, in_job=True)):
            stops[command.words[0].line] = f"{why}, which is not done on a guess", "unsafe"
    unfilled, lacks = find_unfilled(text, written), None
    if unfilled and unfilled[0].line <= min(stops, default=len(lines)):
        at = unfilled[0].line
        refusal = missing_values([each.text for each in unfilled if (each.line < body) == (at < body)], lines[at])
        if at < body:
            return "", replace(refusal, line=first_line + at)
        stops[at], lacks = (f"holds a placeholder. {refusal.message}", "placeholder"), refusal.missing
    if not stops:
        return text, None
    at = end = min(stops)
    why, reason = stops[at]
    while end > body and (lines[end - 1].endswith("\\") or parse("\n".join(lines[:end])).has_error):
        end -= 1
    # Part of a continued command cannot be replaced, and nor can the start of another script.
    if not (lacks or lines[at].startswith("#!") or lines[at].endswith("\\") or lines[at - 1].endswith("\\")):
        lacks = Missing("line", [lines[at].strip()])
    what = f"Line {first_line + at}, `{lines[at].strip()[:80]}`, {why}{'.' * (reason != 'placeholder')}"
    refusal = unchecked(what, reason, lacks, first_line + at)
    if at <= body and reason == "template":
        return "", replace(refusal, message=f"The script is not whole. {what}")
    return "\n".join([*lines[:end], "true\n"]), refusal
