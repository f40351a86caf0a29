"""Read shell text that may be broken: split it into commands and words, or tell whether a command is complete.

Lint reads text that is broken, or only half shell, where a real grammar gives up or takes `<name>` for two
redirections. This scanner never fails, and reads a damaged line as its author meant it.
"""

import re
from dataclasses import dataclass, field

from guidecheck.regex import lazy_regex
from guidecheck.syntax.maybe_placeholders import BRACKETED

ODD_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000"
INVISIBLE = "\u00ad\u200b\u2060\ufeff"

_TOKEN = lazy_regex(
    rf"""(?P<newline>\n) | (?P<space>[ \t]+)
    | (?P<comment>(?<![^\s;&|(])\#.*)
    | (?P<joint>\\(?:[ \t{ODD_SPACES}]+(?:\#.*)?)?(?:\n|\Z))
    | (?P<placeholder>{BRACKETED})
    | (?P<here>(?<!<)<<(?P<tabs>-?)[ \t]*(?P<quote>['"\\]?)(?P<end>[A-Za-z_!][\w.-]*)['"]?)
    | (?P<redirect>(?:(?<!\S)\d|&)?[<>]+&?)
    | (?P<separator>\$\(|[;&|()`])
    | (?P<half>"[^"“”\n]*[“”](?![^"\n]*")(?![^“”\n]*”) | '[^'‘’\n]*[‘’](?![^'\n]*')(?!\w))
    | (?P<string>"(?:[^"\\\n]|\\.)*" | '[^'\n]*' | (?<![^\W_])(?:"(?:[^"\\]|\\[\s\S])*" | '[^']*'))
    | (?P<curly>[“”„][^"“”\n]*["“”] | (?<!\w)[‘’][^'‘’\n]*['‘’])
    | (?P<plain>\$\{{[^}}\n]*\}} | \\. | [^\s\\'"“”„‘’<>;&|()`$\[{{]+ | .)""",
    re.VERBOSE,
)
# `_TOKEN` forgives an open quote. CommandReader has to notice one, so it splits a line as bash does.
_HEREDOC = r"""<<-?[ \t]*(?P<delimiter>(?:'[^']*'|"[^"]*"|[^\s;&|<>()'"])+)"""
_CODE_TOKEN = lazy_regex(rf"""<<<|{_HEREDOC}|\(\(.*?\)\)|\$'|&&|\|[|&]?|(?:\\.|\$(?!')|[^\s;&|<>()'"`\\$])+|\S""")
_QUOTED_TOKEN = {
    "'": lazy_regex("'"),
    "$'": lazy_regex(r"\\.|'"),
    "`": lazy_regex(r"\\.|`"),
    '"': lazy_regex(r'\\.|"|\$\((?!\()'),
}
_CLOSERS = {"if": "fi", "case": "esac", "{": "}", "(": ")"} | dict.fromkeys(("for", "while", "until", "select"), "done")
_JOINERS = {"|", "|&", "||", "&&"}
_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "time"}
_BEFORE_COMMAND = _JOINERS | _KEYWORDS | {";", "&", "(", ")", "{", "!"}


@dataclass
class Word:
    """Hold a word's parts, each with its kind: plain, placeholder, string, curly, or half (ends curly)."""

    line: int
    parts: list[tuple[str, str]]

    @property
    def source(self) -> str:
        return self.parts[0][1] if len(self.parts) == 1 else "".join([text for _, text in self.parts])

    @property
    def value(self) -> str:
        return "".join([text[1:-1] if kind in ("string", "half", "curly") else text for kind, text in self.parts])


@dataclass
class HereDocument:
    line: int
    text: str
    expands: bool


@dataclass
class ScannedCommand:
    words: list[Word] = field(default_factory=list)
    target: str | None = None  # of `>`
    source: str | None = None  # of `<`
    here: HereDocument | None = None
    joints: list[tuple[int, str]] = field(default_factory=list)  # each continuation's line, and its text from `\` on
    opens_line: bool = True
    last_line: int = 0


def scan(text: str, line: int = 0) -> list[ScannedCommand]:
    """Return every simple command of a text that begins on the given line."""
    commands, awaited = [ScannedCommand()], list[tuple[ScannedCommand, re.Match[str]]]()
    word: Word | None = None
    redirect, at = "", 0
    while token := _TOKEN.match(text, at):
        kind, source, at, command = token.lastgroup or "", token[0], token.end(), commands[-1]
        if kind in ("plain", "placeholder", "string", "curly", "half"):
            if word is None:
                word = Word(line, [])
                if not redirect:
                    command.words.append(word)
            word.parts.append((kind, source))
            if redirect == ">":
                command.target = word.value
            elif redirect == "<":
                command.source = word.value
            command.last_line = line
        else:
            redirect = source if kind == "redirect" else redirect if kind == "space" and word is None else ""
            word = None
            if kind == "joint":
                command.joints.append((line, source.removesuffix("\n")))
            elif kind == "here":
                awaited.append((command, token))
            elif kind in ("newline", "separator"):
                commands.append(ScannedCommand(opens_line=kind == "newline"))
        line += source.count("\n")
        while kind == "newline" and awaited:
            owner, opener = awaited.pop(0)
            if end := re.compile(rf"^[ \t]*{re.escape(opener['end'])}[ \t]*$\n?", re.MULTILINE).search(text, at):
                body, after = text[at : end.start()], end.end()
            else:
                body, after = text[at:], len(text)
            body = re.sub(r"(?m)^\t+", "", body) if opener["tabs"] else body
            owner.here = HereDocument(line, body, expands=not opener["quote"])
            line, at = line + text.count("\n", at, after), after
    return [command for command in commands if command.words]


@dataclass
class CommandReader:
    """Track what bash has open at each line's end, to tell whether it would ask for another line.

    tree-sitter cannot tell an unfinished command from one with a `<placeholder>` in it.
    """

    opened: list[str] = field(default_factory=list)
    heredocs: list[str] = field(default_factory=list)
    in_heredoc: bool = False
    at_command: bool = True
    last: str = ""

    @property
    def quote(self) -> str | None:
        return self.opened[-1] if self.opened and self.opened[-1] in _QUOTED_TOKEN else None

    @property
    def in_text(self) -> bool:
        return self.in_heredoc or self.quote is not None

    def wants_more(self, line: str) -> bool:
        """Read the next line, and return whether the command is still incomplete."""
        continued = False
        if not self.in_heredoc:
            continued = self._read(line)
            self.at_command |= not continued and not self.quote
        elif line.strip() == self.heredocs[0]:
            self.heredocs.pop(0)
        self.in_heredoc = bool(self.heredocs) and not continued
        return bool(continued or self.heredocs or self.opened or self.last in _JOINERS)

    def _read(self, line: str) -> bool:
        """Read a line of code, and return whether it ends in a backslash."""
        at = 0
        # Spaces after the backslash are the page's fault, but the next line is still meant as part of the command.
        while found := (_QUOTED_TOKEN[self.quote] if self.quote else _CODE_TOKEN).search(line.rstrip(), at):
            at, token = found.end(), found[0]
            if self.quote:
                if token == "$(":
                    self.opened.append(")")
                elif not token.startswith("\\"):
                    self.opened.pop()
            elif token.startswith("#"):
                break
            elif token == "\\":
                return True
            elif found["delimiter"]:
                self.heredocs.append(re.sub(r"""['"\\]""", "", found["delimiter"]))
            else:
                self._word(token)
        return False

    def _word(self, token: str) -> None:
        counts = self.at_command or token in ("(", ")")
        if token in _QUOTED_TOKEN:
            self.opened.append(token)
        elif counts and token in _CLOSERS:
            self.opened.append(_CLOSERS[token])
        elif counts and self.opened[-1:] == [token]:
            self.opened.pop()
        self.at_command = (
            (token in _BEFORE_COMMAND and (counts or token in _JOINERS or token in (";", "&")))
            or self.last == "function"
            or (counts and token in ("fi", "done", "esac", "}"))
        )
        self.last = token
