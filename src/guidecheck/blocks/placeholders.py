"""Finds what a reader is meant to fill in, and fills it in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from tree_sitter import Node, Parser

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.headers import PREFIX
from guidecheck.syntax.grammar import language

_CANDIDATE = lazy_regex(
    r"""(?P<macro>  \{\{\ *[A-Za-z_][\w.]*(?:\ *[|(][^{}\n]{0,80})?\ *\}\} )
      | (?P<angle>  (?<![<\\?])<[^\W\d](?:[\w\ .,/:@+'|-]{0,80}[\w./])?(?<!\ \d)> )
      | (?P<brace>  (?<![$%@^\\])\{[A-Za-z][\w-]+(?:\ [A-Za-z][\w-]*){0,5}\}(?![<>]) )
      | (?P<square> (?<![^\W_])(?<![\[\]$\\])\[[A-Za-z]{2}[\w-]*(?:\ [A-Za-z][A-Za-z_]*){0,6}\] )
      | (?P<path>   (?<![\w.-])/?(?i:path/to)\b(?:/[\w./-]*)? | /(?i:path/to)\b(?:/[\w./-]*)? )
      | (?P<your>   (?<![^\W_])(?<!\$)(?<!\$\{)(?i:your(?:[_-]\w[\w-]*|(?:user)?name\b|project\b|account\b)) )
      | (?P<dummy>  (?<![\w$-])(?<!\$\{)[\w-]*?(?:xxx|XXX)[\w-]* )
    """,
    re.VERBOSE,
)
_BRACKETED = ("macro", "angle", "brace", "square")
_DIRECTIVE = lazy_regex(rf"[ \t]*{PREFIX}[ \t](?:(?![ \t]#).)*")
_SHELL_SCRIPT = lazy_regex(r"\s*#!.*\b(?:ba|z|k)?sh\b")
# A quoted argument of these is a pattern or a template: `sed 's/<NAME>/ada/'` fills a placeholder, and has none.
_TAKES_PATTERN = lazy_regex(r"[gmn]?awk|[ef]?grep|rg|sed|tr|jq|yq|perl")
_TAKES_PROGRAM = lazy_regex(r"python[\d.]*|Rscript|R|julia|ruby|node|matlab|octave|gnuplot")
_MARKUP = lazy_regex(
    r"<(?:[abipu]|br|hr|h\d|html|head|body|div|span|pre|li|ul|ol|t[dhr]|pad|unk|[bes]os|mask|cls|sep)>"
)
_TYPE = lazy_regex(r"<(?:int|long|float|double|char|bool|size_t|[\w:]*string|[A-Z])\b.*>")
# One word in square brackets is usually a glob's class, unless it is the name of something.
_NAME = lazy_regex(r"(?i)[a-z]{2}[ _][a-z]{2}|your|user|name|account|project|option|file|job|path|version|command")


@dataclass(frozen=True)
class Placeholder:
    """Holds a placeholder as the page spells it, and its 0-based line."""

    text: str
    line: int


class _Place(Enum):
    WORD = auto()  # bare shell, or a scheduler directive
    VALUE = auto()  # a quoted string of one word
    PROSE = auto()  # any other quoted string
    FILE = auto()  # another language
    IGNORED = auto()  # a comment or a pattern


def substitute(text: str, table: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Return the text with the table's keys replaced (literally, longest first, in one pass), and the entries used."""
    used: dict[str, str] = {}
    keys = sorted((key for key in table if key and key in text), key=len, reverse=True)
    if keys:
        text = re.sub("|".join(map(re.escape, keys)), lambda found: used.setdefault(found[0], table[found[0]]), text)
    return text, used


def find_placeholders(text: str, shell: bool = True) -> list[Placeholder]:
    """Return every placeholder, in order. In what is not shell, only the unmistakable forms count."""
    candidates = list(_CANDIDATE.finditer(text))
    if not candidates:
        return []
    root = _parse(text) if shell else None
    return [
        Placeholder(found[0], text.count("\n", 0, found.start()))
        for found in candidates
        if _counts(found, _place(found, root) if root else _Place.FILE)
    ]


def find_unfilled(text: str, written: str, shell: bool = True) -> list[Placeholder]:
    """Return the placeholders that are left in `text`, which is `written` after filling in.

    What was filled in is real, even a path with `your-` or `xxx` in it. Only brackets still mark a placeholder there.
    """
    found = find_placeholders(text, shell)
    if not found or text == written:
        return found
    own = {each.text for each in find_placeholders(written, shell)}
    return [each for each in found if each.text[0] in "<{[" or any(name in each.text for name in own)]


def _counts(found: re.Match[str], place: _Place) -> bool:
    """Return whether a candidate is surely a placeholder, given where it stands."""
    text, word = found.string, found[0]
    yours = "your" in word.lower()
    if place is _Place.IGNORED:
        return False
    match found.lastgroup:
        case "angle":
            return _angle_counts(found, place)
        case "path":
            return True
        case "your":
            defined = re.search(rf"(?m)^\s*(?:export\s+)?\w*{re.escape(word)}\s*=", text)
            return not defined and (place is not _Place.FILE or word.isupper())
        case _ if place is _Place.FILE:
            return False
        case "macro":
            return True
        case "dummy":
            return place is not _Place.PROSE and not ("mktemp" in text and "XXX" in word)
        case "brace":
            return (place is _Place.WORD or yours) and not re.search(rf"(?:-I ?|--replace=){re.escape(word)}", text)
        case _:
            return yours or (place is _Place.WORD and bool(_NAME.search(word)))


def _angle_counts(found: re.Match[str], place: _Place) -> bool:
    text, word = found.string, found[0]
    joined_left = text[max(found.start() - 1, 0) : found.start()].isalnum()
    joined_right = text[found.end() : found.end() + 1].isalnum()
    capitals = word.isupper() and len(word) > len("<T>")
    if f"</{word[1:]}" in text or (joined_left and _TYPE.fullmatch(word)):
        return False
    if place is _Place.WORD:
        # `cat <a.txt>b.txt` and `sort <in | uniq> out` are redirections.
        return (capitals or not joined_right) and " |" not in word and word not in ("<br>", "<hr>", "<html>")
    if _MARKUP.fullmatch(word.lower()):
        return False
    if place is _Place.FILE:
        return capitals and not joined_left
    return capitals or place is _Place.VALUE or "your" in word.lower()


def _parse(text: str) -> Node:
    """Return the syntax tree of the text as it would be once filled in, with one byte for each character."""
    filled = _CANDIDATE.sub(lambda found: "x" * len(found[0]) if found.lastgroup in _BRACKETED else found[0], text)
    return Parser(language()).parse(re.sub(r"[^\n -~\t]", "x", filled.replace("\r", " ")).encode()).root_node


def _place(found: re.Match[str], root: Node) -> _Place:
    text, start = found.string, found.start()
    if directive := _DIRECTIVE.match(text, text.rfind("\n", 0, start) + 1):
        return _Place.WORD if start < directive.end() else _Place.IGNORED
    place, node = _Place.WORD, root.descendant_for_byte_range(start, start + 1)
    while node:
        source = text[node.start_byte : node.end_byte]
        if node.type == "comment":
            return _Place.IGNORED
        if node.type == "heredoc_body":
            if not _SHELL_SCRIPT.match(source):
                return _Place.FILE
            inner = _CANDIDATE.match(source, start - node.start_byte)
            return _place(inner, _parse(source)) if inner else _Place.FILE
        if place is _Place.WORD and node.type in ("string", "raw_string", "ansi_c_string"):
            place = _Place.PROSE if re.search(r"\s", source.replace(found[0], "")) else _Place.VALUE
        if node.type == "command":
            # Any word may be the program: `srun -n1 python -c ...`
            words = [text[c.start_byte : c.end_byte].rpartition("/")[2] for c in node.children if c.end_byte <= start]
            if place is not _Place.WORD and any(map(_TAKES_PATTERN.fullmatch, words)):
                return _Place.IGNORED
            if place is not _Place.WORD and any(map(_TAKES_PROGRAM.fullmatch, words)):
                return _Place.FILE if words[-1] in ("-c", "-e", "-r", "-batch", "--eval") else place
            return place
        node = node.parent
    return place
