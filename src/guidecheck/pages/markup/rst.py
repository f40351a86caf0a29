"""Scan reStructuredText into the same tokens as Markdown.

docutils knows none of Sphinx's directives, drops what an unknown one encloses, and reports inexact lines.
Only the nesting of blocks matters here, and in reST that is indentation. A `lead` token holds words that belong
to what follows them, so that an annotation reaches past it.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it.token import Token

from guidecheck.pages.markup.comments import resembles_our_name
from guidecheck.pages.markup.directives import CODE, TABS, DirectiveReader, SphinxDirective, split_options
from guidecheck.pages.source import Line, dedented, indent_of, token, trimmed
from guidecheck.regex import lazy_regex

_DIRECTIVE = lazy_regex(r"\.\. +(\w[\w.:+-]*?) ?::(?: +(.*))?")
_COMMENT = lazy_regex(r"\.\. *(guide[ _-]?\w+|\w+)(?= *:| +[\w-]+=)", re.IGNORECASE)
_ITEM = lazy_regex(r"(?:[-*+•]|\(?(?:\d+|[#a-zA-Z])[.)]|:[^:`]+:|\.\. \[[^]]+\])(?: +|$)")
_RULE = lazy_regex(r"([!-/:-@\[-`{-~])\1{2,}")
_BORDER = lazy_regex(r"\+(?:[-=]+\+)+")
_COLUMNS = lazy_regex(r"=+( +=+)+")
_FORM = "Write `.. guidecheck: key=value ...`, with one colon, on one line."


def scan_rst(lines: list[Line], directives: DirectiveReader) -> Iterator[Token]:
    directives.define("\n".join(line.text for line in lines if "replace::" in line.text))
    # As in docutils, a tab reaches the next eighth column, and spaces at the end of a line are dropped.
    return _scan([line.with_text(line.text.expandtabs().rstrip()) for line in lines], directives)


def _scan(lines: list[Line], directives: DirectiveReader) -> Iterator[Token]:
    start = 0
    while start < len(lines):
        at, text, end = lines[start], lines[start].text, start + 1
        below = lines[end].text if end < len(lines) else ""
        if not text or _RULE.fullmatch(text):
            pass
        elif _RULE.fullmatch(below) and not text.startswith(".. "):
            yield token("heading", at, text.strip(), rule=below[0])
        elif text[0] == " ":
            end = _indented_end(lines, start)
            yield from _scan(dedented(lines[start:end]), directives)
        elif item := _ITEM.match(text):
            end = _indented_end(lines, end)
            rest = lines[start + 1 : end]
            rest = dedented(rest) if text[0] in ":." else dedented(rest, item.end())
            yield token("lead", at, lines=[at.with_text("- ")])
            yield from _scan([at.with_text(text[item.end() :]), *rest], directives)
        elif text.startswith(".."):
            # An empty comment ends what is above it, and takes in nothing.
            end = _indented_end(lines, end) if text != ".." or below else end
            yield from _explicit(at, lines[start + 1 : end], directives)
        else:
            while end < len(lines) and lines[end].text[:1].strip():
                end += 1
            paragraph = lines[start:end]
            if text.startswith(">>> "):
                yield directives.code(at, paragraph, "pycon")
            elif _COLUMNS.fullmatch(text) and not paragraph[-1].text.endswith("::"):
                yield token("prose", at)
            elif _BORDER.fullmatch(text):
                yield from _table(paragraph, directives)
            elif paragraph[-1].text.endswith("::") and (literal := _literal(lines, end)):
                # The paragraph is the block's opening, so an annotation above it reaches the block.
                yield token("lead", at, lines=paragraph)
                yield directives.code(paragraph[-1], dedented(literal))
                end += len(literal)
            else:
                yield token("prose", at, lines=paragraph)
        start = end


def _indented_end(lines: list[Line], start: int) -> int:
    while start < len(lines) and not lines[start].text[:1].strip():
        start += 1
    return start


def _literal(lines: list[Line], start: int) -> list[Line]:
    """Return the lines of the literal block that follows a paragraph ending in `::`."""
    end = _indented_end(lines, start)
    if trimmed(lines[start:end]):
        return lines[start:end]
    # It need not be indented if every line starts with the same sign, as with a prompt.
    sign = lines[end].text[0] if start < end < len(lines) else "none"
    while sign in "$>%#" and end < len(lines) and lines[end].text.startswith(sign):
        end += 1
    return lines[start:end] if trimmed(lines[start:end]) else []


def _explicit(at: Line, body: list[Line], directives: DirectiveReader) -> Iterator[Token]:
    """Yield the tokens of a block that starts with `..`: an annotation, a directive or a comment."""
    if (word := _COMMENT.match(at.text)) and resembles_our_name(word[1]):
        before, _, settings = at.text.partition("guidecheck:")
        if before.rstrip() == ".." != before and not settings.startswith(":") and not trimmed(body):
            yield token("annotation", at, settings.strip())
        else:
            yield token("prose", at, fault=("this looks like an annotation, but would be ignored", _FORM))
    elif match := _DIRECTIVE.fullmatch(at.text):
        name, argument = match[1].lower(), match[2] or ""
        options, rest = split_options(body)
        if options and rest and indent_of(rest[0].text) > indent_of(body[0].text):  # an option's value goes on
            rest = rest[next((index for index, line in enumerate(rest) if not line.text), len(rest)) :]
        rest = dedented(rest)
        if argument.endswith("::") and name not in (*CODE, *TABS):  # an admonition's text may start on this line
            rest = [at.with_text(argument), *rest]
        directive = SphinxDirective(name, argument, options, rest, at)
        yield from directives.read(directive, lambda lines: scan_rst(lines, directives))
    elif trimmed(body):  # a longer comment may hide the block that an annotation was meant for
        yield token("prose", at)


def _table(lines: list[Line], directives: DirectiveReader) -> Iterator[Token]:
    yield token("prose", lines[0])
    if not any("::" in line.text for line in lines):
        return
    borders = [index for index, line in enumerate(lines) if _BORDER.fullmatch(line.text)]
    for top, bottom in pairwise(borders):
        row = lines[top + 1 : bottom]
        walls = [x for x, sign in enumerate(lines[top].text) if sign == "+"]
        for left, right in pairwise(x for x in walls if all(line.text[x : x + 1] == "|" for line in row)):
            cell = [line._replace(text=line.text[left + 1 : right].rstrip(), verbatim=False) for line in row]
            for found in _scan(dedented(cell), directives):
                found.meta["in_table"] = True
                yield found
