"""Expand the includes of pymdownx.snippets, `--8<-- "file"`, with their line ranges and sections."""

from guidecheck.pages.markup.includes import Includer, Unresolved
from guidecheck.pages.source import Line
from guidecheck.regex import lazy_regex

_MARKER = lazy_regex(r"""([ \t>]*)(;*)-+8<-+(?:[ \t]+(?:"([^"]+)"|'([^']+)'))?[ \t]*""")
_SECTION = lazy_regex(r"(?<![;-])-+8<-+[ \t]+\[[ \t]*(start|end)[ \t]*:[ \t]*([\w-]+)[ \t]*\]")
_RANGE = r"-?\d{0,9}(?::-?\d{0,9})?"
_NAME = lazy_regex(rf"(.+?)(?::({_RANGE}(?:,{_RANGE})*)|:([A-Za-z][\w-]*))?")


def expand_snippets(lines: list[Line], includer: Includer) -> list[Line]:
    result: list[Line] = []
    listing = False  # between two bare markers, each line names a file
    bare = sum(
        bool(m and not any(m.groups()[1:])) for x in lines if "8<" in x.text and (m := _MARKER.fullmatch(x.text))
    )
    for line in lines:
        marker = _MARKER.fullmatch(line.text) if "8<" in line.text else None
        if marker and marker[2]:
            result.append(line._replace(text=line.text.replace(";", "", 1), verbatim=False))
        elif marker and (name := marker[3] or marker[4]):
            result += _snippet(name.strip(), marker[1], line, includer)
        elif marker and (listing or bare > 1):  # a lone one is a drawing of scissors
            listing, bare = not listing, bare - 1
        elif listing and (name := line.text.strip(" \t>")):
            result += _snippet(name, line.text.partition(name)[0], line, includer)
        elif "8<" not in line.text or not _SECTION.search(line.text):
            result.append(line)
    return result


def _snippet(written: str, indent: str, at: Line, includer: Includer) -> list[Line]:
    if written.startswith(";"):  # switched off
        return []
    try:
        if not (name := _NAME.fullmatch(written)):
            raise Unresolved
        with includer.opened(name[1], includer.tree.snippet_folders, at) as lines:
            chosen = _section(lines, name[3]) if name[3] else _ranges(lines, name[2] or ":")
            includer.spend(sum(len(indent) + len(line.text) + 1 for line in chosen))
            return [line.with_text(indent + line.text) for line in expand_snippets(chosen, includer)]
    except Unresolved:
        return [at.with_unresolved(at.text.strip(" \t>"))]


def _ranges(lines: list[Line], ranges: str) -> list[Line]:
    chosen: list[Line] = []
    for each in ranges.split(",")[:50]:
        first, last = (int(part) if part.strip("-") else 0 for part in each.partition(":")[::2])
        chosen += lines[first - 1 if first > 0 else first : last or None]
    if not chosen:
        raise Unresolved
    return chosen


def _section(lines: list[Line], name: str) -> list[Line]:
    marks = [(m[1], index) for index, line in enumerate(lines) if (m := _SECTION.search(line.text)) and m[2] == name]
    start = next((index for kind, index in marks if kind == "start"), None)
    if start is None:
        raise Unresolved
    return lines[start + 1 : next((index for kind, index in marks if kind == "end" and index > start), None)]
