"""Finds the files that a reader can download from a code block: the block itself, or its here-documents."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from guidecheck.blocks.labels import ANY_SHELL_LABEL, PLAIN_LABELS, file_title
from guidecheck.blocks.placeholders import find_placeholders
from guidecheck.pages import Block
from guidecheck.plan import Step
from guidecheck.publish.guide import PageReport
from guidecheck.publish.reading import commands
from guidecheck.regex import lazy_regex
from guidecheck.syntax.lexer import CommandReader

_PATH = r"""(?P<path>(?:"[^"`\\]+"|'[^']+'|<\w+>|[\w.~/${}+@%,=:-])+)"""
_HERE = r"""<<(?P<tabs>-?) *(?:\\(?P<escaped>[\w.-]+)|(?P<quote>['"]?)(?P<end>[\w.-]+)(?P=quote))"""
_QUIET = r"(?: *> */dev/null)?"
# Only commands that write the here-document, and nothing else, to a new file.
_SAVES = [
    lazy_regex(rf"\s*(?:{form})(?:\s+#.*)?\s*")
    for form in (
        rf"cat +(?:- +)?> *{_PATH} *{_HERE}",
        rf"cat *(?:- +)?{_HERE} *> *{_PATH}",
        rf"tee +(?!-){_PATH}{_QUIET} *{_HERE}{_QUIET}",
        rf"cat *{_HERE} *\| *tee +(?!-){_PATH}{_QUIET}",
    )
]
_ESCAPE = lazy_regex(r"\\([\\$`])")
_EXPANSION = lazy_regex(r"`|\$[\w{(\[@*#?$!-]")


class Download(NamedTuple):
    name: str
    text: str
    #: The placeholders in it, whether or not the page has a field for them.
    blanks: list[str]


def downloads(report: PageReport, block: Block, shown: str) -> list[Download]:
    """Return a block's files. `shown` is the block's text as the site builder rendered it."""
    steps = (item for check in report.checks for item, _ in check.items_of(block) if isinstance(item, Step))
    # A step's own name for the file has the test account's values in it, so it is the last resort.
    name = (
        block.annotation.file
        or file_title(block)
        or next((s.file.name for s in steps if s.file and not s.is_lone_job), "")
    )
    # The page's own text keeps its tabs, which a Makefile needs.
    text = shown.rstrip("\n") + "\n" if block.unresolved else block.text
    is_shell = bool(ANY_SHELL_LABEL.fullmatch(block.label)) or block.label in PLAIN_LABELS
    has_lost_tabs = bool(block.unresolved) and "\t" in block.text
    found = []
    if name := posixpath.basename(name):
        found = [(name, text)]
    elif "<<" in text and is_shell and "csh" not in block.label and not has_lost_tabs:
        found = list(here_files(commands(text, block.label) or text))
    return [
        Download(name, text, [each.text for each in find_placeholders(text, shell=is_shell)]) for name, text in found
    ]


def here_files(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each file that the commands save from a here-document, exactly as bash writes it.

    A file is left out if only the shell can know its name or text, or if a later command adds to it or replaces it.
    """
    whole = list(_whole_commands(text))
    for place, (first, *rest) in enumerate(whole):
        if not (found := next(filter(None, (form.fullmatch(first) for form in _SAVES)), None)):
            continue
        path = re.sub("[\"']", "", found["path"])
        name = posixpath.basename(path)
        later = "\n".join(line for lines in whole[place + 1 :] for line in lines)
        is_changed = re.search(rf"(>|\btee\b[^|;\n]*\s)\s*\S*{re.escape(name)}(?![\w.-])", later)
        if name and not (re.search("[${}]", name) or path.startswith("/dev/") or is_changed):
            is_quoted = bool(found["quote"] or found["escaped"])
            body = _body(rest, found["escaped"] or found["end"], is_quoted, bool(found["tabs"]))
            if body is not None:
                yield name, body


def _whole_commands(text: str) -> Iterator[list[str]]:
    """Yield the lines of each command, so that a here-document within a loop or another one is part of that."""
    reader, lines = CommandReader(), []
    for line in text.split("\n"):
        lines.append(line)
        if not reader.wants_more(line):
            yield lines
            reader, lines = CommandReader(), []


def _body(lines: list[str], end: str, is_quoted: bool, strips_tabs: bool) -> str | None:
    """Return a here-document's text, or None if it has an expansion or does not end as bash requires."""
    body = pending = ""
    for line in lines:
        line, pending = pending + line, ""
        if not is_quoted and _ESCAPE.sub("", line).endswith("\\"):
            pending = line[:-1]
            continue
        line = line.lstrip("\t") if strips_tabs else line
        if line == end:
            return body
        if not is_quoted and _EXPANSION.search(_ESCAPE.sub(" ", line)):
            return None
        body += (line if is_quoted else _ESCAPE.sub(r"\1", line)) + "\n"
    return None
