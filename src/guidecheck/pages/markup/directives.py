"""Turn Sphinx's directives, which reST and MyST share, into tokens."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it.token import Token

from guidecheck.pages.markup.includes import Includer, Unresolved
from guidecheck.pages.settings import mapping
from guidecheck.pages.source import Line, dedented, token, trimmed
from guidecheck.regex import lazy_regex

CODE = ("code-block", "code", "sourcecode", "code-cell", "code-tab", "parsed-literal", "prompt")
TABS = ("tab", "group-tab", "tab-item", "code-tab")
#: Their content is neither code nor markup.
OPAQUE = ("raw", "math", "toctree", "image", "csv-table", "graphviz", "mermaid", "meta", "contents", "bibliography")
# Their text may begin on the directive's own line.
ADMONITIONS = ("attention", "caution", "danger", "error", "hint", "important", "note", "seealso", "tip", "warning")
_OPTION = lazy_regex(r"\s*:([\w-]+):(?:\s+(.*))?")
_DEFINITION = lazy_regex(r"^[ \t]*\.\. \|([^|\n]+)\| replace:: +(.*)", re.MULTILINE)
_REFERENCE = lazy_regex(r"(?<!\|)\|(\w(?:[\w .-]*\w)?)\|(?!\|)|\{\{ *(\w+) *\}\}")
_INLINE = lazy_regex(r"(?<![\w\\])(\*\*?|``)(?=[\w<])(.+?)(?<=\S)\1(?!\w)|\\(.)")
_RANGE = lazy_regex(r"\s*(\d{0,9})\s*(-?)\s*(\d{0,9})\s*")

Scan = Callable[[list[Line]], Iterator[Token]]


@dataclass(frozen=True)
class SphinxDirective:
    name: str
    argument: str
    options: dict[str, str]
    body: list[Line]
    at: Line


def split_options(lines: list[Line]) -> tuple[dict[str, str], list[Line]]:
    options: dict[str, str] = {}
    for index, line in enumerate(lines):
        if not (option := _OPTION.fullmatch(line.text.rstrip())):
            return options, lines[index:]
        options[option[1].lower()] = option[2] or ""
    return options, []


class DirectiveReader:
    """Read one page's directives. One may set a default label, or define substitutions, for the others."""

    def __init__(self, includer: Includer) -> None:
        self.includer = includer
        self._highlight: str | None = None
        self._defined: dict[str, str] = {}

    def define(self, text: str) -> None:
        self._defined.update(_DEFINITION.findall(text))

    def code(self, at: Line, lines: list[Line], label: str | None = None, title: str | None = None) -> Token:
        if label is None:
            label = self._highlight or str(self.includer.tree.options.get("highlight_language", ""))
        label = "" if label == "default" else label.lower()
        return token("code", at, lines=trimmed(lines), label=label, title=(title or "").strip("`*\"' ") or None)

    def read(self, directive: SphinxDirective, scan: Scan) -> Iterator[Token]:
        name, at, words = directive.name, directive.at, directive.argument.split()
        if name == "highlight":
            self._highlight = "".join(words[:1])
        elif name in ("include", "literalinclude"):
            yield from self._include(directive, scan)
        elif name in OPAQUE:
            yield token("prose", at)
        elif name in CODE and name not in TABS:
            yield self._code(directive)
        else:
            title = " ".join(words[1:] or words) if name == "code-tab" else directive.argument
            opening = f"{name} {directive.argument}"
            yield token(
                "open", at, tab=title if name in TABS else None, new="new-set" in directive.options, words=opening
            )
            if name in ADMONITIONS and words and not directive.argument.endswith("::"):
                yield token("lead", at, lines=[at.with_text(directive.argument)])
            yield from [self._code(directive)] if name in CODE else scan(directive.body)
            yield token("close", at)

    def _code(self, directive: SphinxDirective) -> Token:
        lines, options = directive.body, directive.options
        label = next(iter(directive.argument.split()), options.get("language"))
        if directive.name == "parsed-literal":
            label = ""
            lines = [_changed(line, _INLINE.sub(lambda m: m[2] or m[3].strip(), line.text)) for line in lines]
        if directive.name == "parsed-literal" or "substitutions" in options:
            lines = [self._substituted(line) for line in lines]
        return self.code(directive.at, lines, label, options.get("caption"))

    @cached_property
    def _configured(self) -> dict[str, str]:
        options = self.includer.tree.options
        found = dict(_DEFINITION.findall(f"{options.get('rst_prolog')}\n{options.get('rst_epilog')}"))
        given = {key: options[key] for key in ("version", "release") if key in options}
        return {key: str(value) for key, value in (given | found | mapping(options.get("myst_substitutions"))).items()}

    def _substituted(self, line: Line) -> Line:
        values = self._configured | self._defined
        for match in _REFERENCE.finditer(line.text):
            try:
                self.includer.spend(len(values[match[1] or match[2]]))
            except (KeyError, Unresolved):
                return line.with_unresolved(match[0])
        return _changed(line, _REFERENCE.sub(lambda m: " ".join(values[m[1] or m[2]].split()), line.text))

    def _include(self, directive: SphinxDirective, scan: Scan) -> list[Token]:
        name, at, options = directive.argument, directive.at, directive.options
        is_code = directive.name == "literalinclude" or "literal" in options or "code" in options
        label = options.get("language") or options.get("code") or None
        title = (options["caption"] or Path(name).name) if "caption" in options else None
        beside = [self.includer.page.parent, self.includer.folder_of(at)]
        folders = [self.includer.tree.top] if name.startswith("/") else beside
        try:
            with self.includer.opened(name.lstrip("/"), folders, at) as lines:
                lines = _chosen(lines, directive)
                return [self.code(at, lines, label, title)] if is_code else list(scan(lines))
        except Unresolved:
            written = f".. {directive.name}:: {name}"
            stand_in = at._replace(text=written, verbatim=False).with_unresolved(written)
            return [self.code(at, [stand_in], label, title) if is_code else token("prose", at)]


def _changed(line: Line, text: str) -> Line:
    return line if text == line.text else line._replace(text=text, verbatim=False)


def _chosen(lines: list[Line], directive: SphinxDirective) -> list[Line]:
    """Return the part of an included file that the options ask for, applying them in Sphinx's order."""
    options = directive.options
    if "pyobject" in options or "diff" in options:
        raise Unresolved
    try:
        lines = lines[int(options.get("start-line", 0)) : int(options.get("end-line", len(lines)))]
        for key, shift in (("start-at", 0), ("start-after", 1), ("end-at", 1), ("end-before", 0)):
            if key in options:
                index = [options[key] in line.text for line in lines].index(True) + shift
                lines = lines[index:] if key.startswith("start") else lines[:index]
        if "lines" in options:
            lines = [line for part in options["lines"].split(",")[:50] for line in _range(lines, part)]
        if "dedent" in options:
            lines = dedented(lines, int(options["dedent"]) if options["dedent"] else None)
    except ValueError:
        raise Unresolved from None
    before, after = ([_changed(directive.at, options[key])] if key in options else [] for key in ("prepend", "append"))
    return before + lines + after


def _range(lines: list[Line], part: str) -> list[Line]:
    if match := _RANGE.fullmatch(part):
        first = int(match[1] or 1)
        if chosen := lines[first - 1 : int(match[3] or len(lines)) if match[2] else first]:
            return chosen
    raise Unresolved
