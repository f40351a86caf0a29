"""Whether bash would ask for another line of a command."""

import re
from dataclasses import dataclass, field

_HEREDOC = r"""<<-?[ \t]*(?P<delimiter>(?:'[^']*'|"[^"]*"|[^\s;&|<>()'"])+)"""
_CODE_TOKEN = re.compile(rf"""<<<|{_HEREDOC}|\(\(.*?\)\)|\$'|&&|\|[|&]?|(?:\\.|\$(?!')|[^\s;&|<>()'"`\\$])+|\S""")
_QUOTED_TOKEN = {
    "'": re.compile("'"),
    "$'": re.compile(r"\\.|'"),
    "`": re.compile(r"\\.|`"),
    '"': re.compile(r'\\.|"|\$\((?!\()'),
}
_CLOSERS = {"if": "fi", "case": "esac", "{": "}", "(": ")"} | dict.fromkeys(("for", "while", "until", "select"), "done")
_JOINERS = {"|", "|&", "||", "&&"}
_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "time"}
_BEFORE_COMMAND = _JOINERS | _KEYWORDS | {";", "&", "(", ")", "{", "!"}


@dataclass
class CommandReader:
    """Follows what bash has open at each line's end.

    A real parser will not do here: it cannot tell an unfinished command from one with a `<placeholder>` in it.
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
        continued = False
        if not self.in_heredoc:
            continued = self._read(line)
            self.at_command |= not continued and not self.quote
        elif line.strip() == self.heredocs[0]:
            self.heredocs.pop(0)
        self.in_heredoc = bool(self.heredocs) and not continued
        return bool(continued or self.heredocs or self.opened or self.last in _JOINERS)

    def _read(self, line: str) -> bool:
        """Takes in a line of code, and says whether it ends in a backslash."""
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
