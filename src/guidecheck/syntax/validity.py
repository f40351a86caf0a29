"""Finds the first place where bash would refuse a text, and says why.

tree-sitter refuses some valid shell and does not say what is missing, and lint may start no process. This follows
bash's grammar for lists and compound commands, and lets through whatever it is not sure of.
"""

import re
from dataclasses import dataclass
from typing import Literal, NoReturn

from guidecheck.regex import lazy_regex

_BLANK = lazy_regex(r"(?:[ \t]+|\\\n)*(?:#[^\n]*)?")
_OPERATOR = lazy_regex(r"\n|;;&|;;|;&|;|&&|\|\||\|&|\||&(?!>)|\(|\)")
_REDIRECTION = lazy_regex(r"\d*(?:<<<|<<-?|&>>?|>>|>\||[<>]&|<>|[<>])(?![(<>])|\d*[<>](?!\()")
_PIECE = lazy_regex(r"""[?*+@!<>]\(|\$[({']|\\[\s\S]?|['"`]|(?:[^ \t\n;&|()<>'"`\\$?*+@!])+|[$?*+@!]""")
_INSIDE = {
    '"': lazy_regex(r"""\\[\s\S]|\$[({]|["`]"""),
    "`": lazy_regex(r"\\[\s\S]|`"),
    "'": lazy_regex("'"),
    "$'": lazy_regex(r"\\[\s\S]|'"),
    "${": lazy_regex(r"""\\[\s\S]|\$[({']|['"`}]"""),
    "(": lazy_regex(r"""\\[\s\S]|['"`()]"""),
}
_ENDS = {"${": "}", "(": ")", "$'": "'"}
_IN_TEST = lazy_regex(r"""(?<=[\s)])\]\](?![^\s;&|)<>`])|\\[\s\S]|['"`]|\$[({']|(?<=\s)#(?!.*\]\]).*""")
_ARRAY = lazy_regex(r"[A-Za-z_]\w*(?:\[.*\])?\+?=")
_CLOSERS = {"then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;", ";&", ";;&", ""}
# Most lines are one plain command or a comment, and are passed in one step.
_PLAIN_LINE = lazy_regex(
    r"""(?!(?:if|while|until|for|select|case|function|time|coproc)\b)[\w./~$]
    (?:[\w \t./~=:,%+@*-]++|\$\{\w+\}|\$(?=\w)|\\\n|"[^"`\\\n({]*+"|'[^'\n]*+')*+(?=\n|(?<=[ \t])\#)""",
    re.VERBOSE,
)
_EMPTY_LINES = lazy_regex(r"(?:[ \t]*+(?:#.*+)?\n)*+")

Kind = Literal["unclosed", "missing", "unexpected", "here-document"]


@dataclass
class SyntaxFault(Exception):
    """Say what bash would refuse. `token` is on `line`, counted from 0, and `wanted` is what should have followed it.

    A token is "unclosed" if the text ends first, and lacks a "missing" word if something else comes in its place. An
    "unexpected" token may be a line's end, or "" for the text's. Bash only warns of a "here-document" with no end.
    """

    kind: Kind
    line: int
    token: str
    wanted: str = ""


def first_fault(text: str) -> SyntaxFault | None:
    """Return the first fault in the text's syntax, or None if it has none that is certain."""
    parser = _Parser(text)
    if not (fault := parser.fault()):
        return None
    # An open quote pairs with the next one, so bash complains far below the line that lacks it.
    lines = text.split("\n")
    for line, quote in parser.long_quotes[:3]:
        mended = _Parser("\n".join([*lines[:line], lines[line] + quote, *lines[line + 1 :]]))
        if not mended.fault() and len(mended.long_quotes) < len(parser.long_quotes):
            return SyntaxFault("unclosed", line, quote, quote)
    return fault


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        #: The token in hand, its start, and whether it is a word. At the end of the text it is "".
        self.token, self.start, self.is_word = "", 0, False
        self.here_documents: list[tuple[int, str, bool]] = []
        #: The line and the mark of each string that runs over several lines.
        self.long_quotes: list[tuple[int, str]] = []

    def fault(self) -> SyntaxFault | None:
        try:
            self._next()
            self._list()
            if self.token:
                self._refuse()
        except SyntaxFault as fault:
            return fault
        except RecursionError:
            pass
        return None

    def _fail(self, kind: Kind, at: int, token: str, wanted: str = "") -> NoReturn:
        raise SyntaxFault(kind, self.text.count("\n", 0, at), token, wanted)

    def _refuse(self) -> NoReturn:
        self._fail("unexpected", min(self.start, len(self.text.rstrip())), self.token)

    def _next(self) -> None:
        blank = _BLANK.match(self.text, self.at)
        assert blank
        start = self.at = blank.end()
        if found := _OPERATOR.match(self.text, start) or _REDIRECTION.match(self.text, start):
            self.at = found.end()
            if found[0] == "\n":
                self._skip_here_documents()
        else:
            self._word()
        token = found[0] if found else self.text[start : self.at]
        self.token, self.start, self.is_word = token, start, bool(token and not found)

    def _word(self) -> None:
        start = self.at
        while True:
            if found := _PIECE.match(self.text, self.at):
                self.at = found.end()
                self._piece(found[0])
            elif self.text.startswith("(", self.at) and _ARRAY.fullmatch(self.text, start, self.at):
                self._array()
            else:
                return

    def _array(self) -> None:
        opened = self.at
        self.at += 1
        self._next()
        while self.token != ")":
            if not self.token:
                self._fail("unclosed", opened, "(", ")")
            self._next()

    def _piece(self, piece: str) -> None:
        """Read to the end of whatever this piece of a word opens."""
        if piece in _INSIDE:
            self._enclosed(piece)
        elif piece in ("$(", "<(", ">(") and not self.text.startswith("(", self.at):
            opened = self.at - 1
            self._next()
            self._list()
            if self.token != ")":
                self._fail("unclosed", opened, piece, ")")
        elif piece[1:] == "(" and piece[0] != "\\":
            self._enclosed("(")

    def _enclosed(self, opener: str) -> None:
        opened, closer = self.at - 1, _ENDS.get(opener, opener)
        while found := _INSIDE[opener].search(self.text, self.at):
            self.at = found.end()
            if found[0] == closer:
                if opener in ("'", '"', "`") and "\n" in self.text[opened : self.at]:
                    self.long_quotes.append((self.text.count("\n", 0, opened), opener))
                return
            self._piece(found[0])
        self._fail("unclosed", opened, opener, closer)

    def _skip_here_documents(self) -> None:
        for opened, word, strips in self.here_documents:
            indent = r"\t*" if strips else ""
            # In a substitution, the bracket may follow at once.
            end = re.compile(rf"(?m)^{indent}{re.escape(word)}(?:$|(?=[)`]))").search(self.text, self.at)
            if not end:
                self._fail("here-document", opened, "<<", word)
            self.at = end.end()
        self.here_documents.clear()

    def _newlines(self) -> None:
        while self.token == "\n":
            empty = _EMPTY_LINES.match(self.text, self.at)
            self.at = empty.end() if empty else self.at
            self._next()

    def _list(self) -> bool:
        """Read commands up to a word that closes something. Return whether there were any."""
        self._newlines()
        is_empty = self.token in _CLOSERS
        while self.token not in _CLOSERS:
            self._command()
            while self.token in ("&&", "||", "|", "|&"):
                joiner, at = self.token, self.start
                self._next()
                self._newlines()
                if not self.token:
                    self._fail("unclosed", at, joiner)
                self._command()
            if self.token in (";", "&", "\n"):
                self._next()
                self._newlines()
            elif self.token not in _CLOSERS:
                self._refuse()
        return not is_empty

    def _part(self, opener: str, at: int, *wanted: str) -> str:
        """Read a list that one of the wanted words must end, and return that word."""
        has_commands, word = self._list(), self.token
        if word in ("then", "do") and word not in wanted and wanted[0] not in ("then", "do"):
            self._refuse()  # as in `else [ -f a ]; then`
        if word not in wanted:
            self._fail("missing" if word else "unclosed", at, opener, wanted[0])
        if not has_commands:
            self._refuse()
        self._next()
        return word

    def _command(self) -> None:
        while self.token in ("!", "time", "coproc"):
            self._next()
            if self.token == "-p":
                self._next()
            if self.token in (";", "\n", ""):
                return
        if self.token in _CLOSERS or (not self.is_word and self.token != "(" and not self._is_redirection()):
            self._refuse()
        if (plain := _PLAIN_LINE.match(self.text, self.start)) and plain.end() >= self.at:
            self.at = plain.end()
            self._next()
            return
        if self._compound():
            while self._is_redirection():
                self._redirection()
            return
        words = 0
        while self.is_word or self._is_redirection():
            if self.is_word:
                self._next()
            else:
                self._redirection()
            words += 1
        if self.token == "(" and words == 1 and re.compile(r"[ \t]*\)").match(self.text, self.at):
            self._function()

    def _is_redirection(self) -> bool:
        return not self.is_word and ("<" in self.token or ">" in self.token)

    def _redirection(self) -> None:
        operator, at = self.token.lstrip("0123456789"), self.start
        self._next()
        if operator in ("<<", "<<-") and self.is_word:
            self.here_documents.append((at, re.sub(r"""['"\\]""", "", self.token), operator == "<<-"))
        if not self.is_word:
            if not (operator[-1] == "&" and self.token[:1].isdigit()):  # `2>&1>log`
                self._refuse()
            self._next()
        self._next()

    def _function(self) -> None:
        at = self.start
        if self.token == "(" and re.compile(r"[ \t]*\)").match(self.text, self.at):
            self._next()
            self._next()
        self._newlines()
        if not self.token:
            self._fail("unclosed", at, "()", "{")
        self._command()

    def _compound(self) -> bool:
        """Read a compound command, if one starts here."""
        word, at = self.token, self.start
        if word == "[[":
            self._test(at)
        elif word == "(" and self.text.startswith("(", self.at):
            self._enclosed("(")
        elif word not in ("if", "while", "until", "for", "select", "case", "function", "{", "("):
            return False
        self._next()
        if word == "if":
            self._if(at)
        elif word in ("while", "until"):
            self._part(word, at, "do")
            self._part(word, at, "done")
        elif word in ("for", "select"):
            self._for(word, at)
        elif word == "case":
            self._case(at)
        elif word == "function":
            self._next()
            self._function()
        elif word != "[[" and not self.text.startswith("((", at):
            self._part(word, at, "}" if word == "{" else ")")
        return True

    def _test(self, opened: int) -> None:
        """Read to the `]]` that ends a test, past any that is quoted or in a substitution."""
        while found := _IN_TEST.search(self.text, self.at):
            self.at = found.end()
            if found[0] == "]]":
                return
            if not found[0].startswith("#"):
                self._piece(found[0])
        self._fail("missing", opened, "[[", "]]")

    def _if(self, opened: int) -> None:
        word, at = "if", opened
        while word in ("if", "elif"):
            self._part(word, at, "then")
            word = self._part("if", opened, "fi", "elif", "else")
            at = self.start
        if word == "else":
            self._part("if", opened, "fi")

    def _for(self, word: str, at: int) -> None:
        if self.token == "(" and self.text.startswith("(", self.at):
            self._enclosed("(")
        elif not self.is_word:
            self._refuse()
        self._next()
        self._newlines()
        if self.token == "in":
            while self.is_word:
                self._next()
        if self.token == ";":
            self._next()
        self._newlines()
        if self.token == "{":
            self._compound()
        elif self.token == "do":
            self._next()
            self._part(word, at, "done")
        else:
            self._fail("missing" if self.token else "unclosed", at, word, "do")

    def _case(self, at: int) -> None:
        self._next()
        self._newlines()
        if self.token != "in":
            self._fail("missing" if self.token else "unclosed", at, "case", "in")
        while self.token in ("in", ";;", ";&", ";;&"):
            self._next()
            self._newlines()
            if self.token in ("esac", ""):
                break
            if self.token == "(":
                self._next()
            while self.is_word or self.token == "|":
                self._next()
            if self.token != ")":
                self._fail("missing" if self.token else "unclosed", at, "case", "esac")
            self._next()
            self._list()
        if self.token != "esac":
            self._fail("missing" if self.token else "unclosed", at, "case", ";;" if self.token == ")" else "esac")
        self._next()
