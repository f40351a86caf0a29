"""Reads a failure for what it is evidence of: a module, a request, a program or a file that is not there."""

import re
from dataclasses import dataclass
from functools import cached_property

from guidecheck.plan.infer.commands import commands_in, is_known
from guidecheck.regex import lazy_regex
from guidecheck.runner.module_advice import UNKNOWN_MODULE
from guidecheck.schedulers.headers import PREFIX

_NO_COMMAND = lazy_regex(
    r"(?m)([^\s:]+): (?:command )?not found$|execve\(\): (?:\S*/)?([^\s/]+): No such file|^Executable: ([^\s/]+)$"
)
_NO_PACKAGE = lazy_regex(r"No module named '?([\w.]+)|there is no package called .(\w[\w.]*)")
_NO_FILE = lazy_regex(
    r"(?i)no such file|not found|unable to open|can(?:no|')t (?:open|find|access|stat|read)|could not (?:open|find)"
    r"|does(?: not|n't) exist|not exist|is missing|FileNotFound|No rule to make|no makefile"
)
_EXCERPT = lazy_regex(
    r"NameError|SyntaxError|IndentationError|syntax error|unexpected EOF|undefined reference to .main|UndefVarError"
    r"|object '\w+' not found|could not find function"
)
_NO_INPUT = lazy_regex(r"IndexError: list index|arguments are required|EOFError|[Uu]sage:")
# Words of a refusal, and the options that it is then about.
_REFUSED_OPTIONS = {
    "account": "account|A",
    "partition|queue": "partition|p|q",
    "qos": "qos|q",
    "gres|generic resource": r"gres|gpus[\w-]*|G",
    "time": "time|t",
    "feature|constraint": "constraint|C",
    "memory": r"mem[\w-]*",
    "reservation": "reservation",
    "parallel environment|PE": "pe",
    "project": "P",
    "node": "nodes|N|nodelist|w",
}


@dataclass(frozen=True)
class Evidence:
    """Holds a command that failed, and all that its step and jobs printed."""

    command: str
    printed: str

    @cached_property
    def words(self) -> list[str]:
        """Return the command's words, and the values of its options."""
        found = [word for words in commands_in(self.command.rstrip("\\")) for word in words]
        return [word.rpartition("=")[2] for word in found if word != ">"]

    @property
    def is_module_unknown(self) -> bool:
        """Return whether the module system has never heard of one. Otherwise another is missing, or in the way."""
        return bool(UNKNOWN_MODULE.search(self.printed))

    @property
    def missing_program(self) -> str:
        """Return the program that the command looked for in PATH and did not find, or ""."""
        names = ("".join(groups) for groups in _NO_COMMAND.findall(self.printed))
        return next((name for name in names if name in self.words and "/" not in name), "")

    @property
    def missing_package(self) -> str:
        found = _NO_PACKAGE.search(self.printed)
        return (found[1] or found[2]).partition(".")[0] if found else ""

    @property
    def missing_files(self) -> list[str]:
        """Return the words of the command that stand on a line which says that a file is not there."""
        lines = "\n".join(line for line in self.printed.split("\n") if _NO_FILE.search(line))
        names = [(word, word.rstrip("/").rpartition("/")[2]) for word in self.words if not word.startswith("-")]
        programs = {words[0] for words in commands_in(self.command) if "/" not in words[0]}
        programs |= {self.missing_program, *filter(is_known, self.words)}
        return [
            word
            for word, name in names
            if name and word not in programs and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", lines)
        ]

    @property
    def refused_words(self) -> list[str]:
        """Return the arguments that an error message quotes."""
        lines = "\n".join(line for line in self.printed.split("\n") if re.search(r"(?i)error|invalid|bad ", line))
        return [word for word in self.words[1:] if len(word) > 3 and word.rstrip(",") in lines]

    @property
    def looks_like_excerpt(self) -> bool:
        """Return whether a program failed as one does that is only a part of a file."""
        return bool(_EXCERPT.search(self.printed))

    @property
    def lacks_input(self) -> bool:
        """Return whether a program wanted arguments, or answers, that it was not given."""
        return bool(_NO_INPUT.search(self.printed))


def refused_directive(refusal: str, script: str) -> int | None:
    """Return the line of the script, from 0, that holds the option which the scheduler's refusal is about."""
    said = refusal.partition("\n")[2]
    patterns = [re.escape(name) for name in re.findall(r"(?<![\w-])--([\w:-]+)", said)]
    patterns += [options for words, options in _REFUSED_OPTIONS.items() if re.search(rf"(?i)\b(?:{words})\b", said)]
    for pattern in patterns:
        if found := re.search(rf"(?m)^{PREFIX}(?!\w).*\s--?(?:{pattern})(?![a-z-])", script):
            return script.count("\n", 0, found.start())
    return None
