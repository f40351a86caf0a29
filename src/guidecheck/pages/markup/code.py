"""Turn Markdown's fences, indented code, <pre> elements and MyST directives into `code` tokens."""

import html
import re
from collections.abc import Iterator

from markdown_it.token import Token

from guidecheck.pages.markup.directives import (
    ADMONITIONS,
    CODE,
    OPAQUE,
    TABS,
    DirectiveReader,
    SphinxDirective,
    split_options,
)
from guidecheck.pages.markup.markdown import tokenize
from guidecheck.pages.markup.rst import scan_rst
from guidecheck.pages.names import label_and_title
from guidecheck.pages.source import Line, dedented, token, trimmed
from guidecheck.regex import lazy_regex

_DIRECTIVE = lazy_regex(r"\{([a-z][\w:-]*)\}\s*(.*)")
# Any other name in braces is a label, as in ```{bash}.
_KNOWN = {*CODE, *TABS, *OPAQUE, "include", "literalinclude", "highlight", "eval-rst", "tabs", "tab-set", "figure"}
_KNOWN |= {*ADMONITIONS, "admonition", "dropdown", "toggle", "margin", "sidebar"}
_KNOWN |= {"card", "grid", "grid-item-card", "list-table", "table"}
# Only real tags: `<name>` is a placeholder.
_TAG = lazy_regex(r"</?(?:pre|code|b|i|u|em|strong|span|font|kbd|samp|var|tt|mark|a)(?:\s+[\w-]+=[^<>]*)?\s*>", re.I)
_ENTITY = lazy_regex(r"&#?\w{1,10};")
_CLASS = lazy_regex(r"""<(?:pre|code)\s[^<>]*?\blang(?:uage)?(?:-|=["']?)([\w+-]+)""", re.IGNORECASE)


def scan_markdown(lines: list[Line], directives: DirectiveReader) -> Iterator[Token]:
    for found in tokenize("\n".join([line.text for line in lines]).rstrip() + "\n") if lines else ():
        start = found.map[0] if found.map else 0
        at = found.meta["at"] = lines[min(start, len(lines) - 1)]
        if found.type not in ("fence", "indented", "pre"):
            if found.map and found.type in ("prose", "heading"):
                found.meta["lines"] = lines[start : found.map[1]]
            yield found
            continue
        texts = found.content.removesuffix("\n").split("\n") if found.content else []
        start += found.type == "fence"
        body = [line.with_text(text) for line, text in zip(lines[start : start + len(texts)], texts, strict=False)]
        if found.type == "fence":
            yield from _fenced(found, body, directives)
        elif found.type == "pre":
            yield _preformatted(at, body)
        elif label := re.fullmatch(r"\s*:::([\w+-]+)\s*", body[0].text):  # Python-Markdown's way to label it
            yield token("code", at, lines=dedented(body[1:]), label=label[1].lower(), title=None)
        elif not all(line.unresolved and line.text.strip() in line.unresolved for line in body):
            yield token("code", at, lines=dedented(body), label="", title=None)


def _fenced(fence: Token, body: list[Line], directives: DirectiveReader) -> Iterator[Token]:
    at, info = fence.meta["at"], fence.meta["info"]
    if fault := fence.meta["fault"]:
        yield token("fault", at, fault=fault)
    match = _DIRECTIVE.fullmatch(info)
    if not match or not (match[1] in _KNOWN or ":::" in at.text or re.search(r"(?m)^\s*```", fence.content)):
        label, title = label_and_title(info)
        yield token("code", at, lines=body, label=label, title=title)
    elif match[1] == "eval-rst":
        yield from scan_rst(body, directives)
    else:
        options, body = _options(body)
        directive = SphinxDirective(match[1], match[2], options, body, at)
        yield from directives.read(directive, lambda lines: scan_markdown(lines, directives))


def _options(body: list[Line]) -> tuple[dict[str, str], list[Line]]:
    rules = [index for index, line in enumerate(body) if line.text.strip() == "---"]
    if len(rules) > 1 and rules[0] == 0:
        pairs = (line.text.partition(":") for line in body[1 : rules[1]])
        options, body = {key.strip(): value.strip() for key, _, value in pairs}, body[rules[1] + 1 :]
    else:
        options, body = split_options(body)
    return {key: re.sub(r"""^(["'])(.*)\1$""", r"\2", value) for key, value in options.items()}, body


def _preformatted(at: Line, body: list[Line]) -> Token:
    label = _CLASS.search(" ".join(line.text for line in body[:2]))
    lines = []
    for line in body:
        text = _TAG.sub("", re.split(r"(?i)</pre>", line.text)[0])
        for part in re.split(r"(?i)<br\s*/?>(?!$)", text):
            part = _ENTITY.sub(lambda entity: html.unescape(entity[0]), re.sub(r"(?i)<br\s*/?>", "", part))
            lines += [line._replace(text=x, verbatim=line.verbatim and x == line.text) for x in part.split("\n")]
    return token("code", at, lines=trimmed(lines), label=label[1].lower() if label else "", title=None)
