"""Reads what a failed command printed. A line counts only if it is known to be that command's own complaint.

A job's log holds the output of all its lines, and a command may print an error and go on. So a complaint must name the
command's program and one of its words, and must be the last line unless that program always fails when it prints one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from guidecheck.regex import lazy_regex
from guidecheck.runner.failure import FailedCommand
from guidecheck.schedulers import PATTERNS, Role, commands_for
from guidecheck.syntax.statements import ShellCall, calls

_NOT_FOUND, _NOT_RUN = 127, 126
_LAUNCHERS = {*commands_for(Role.LAUNCH), "mpirun", "mpiexec", "xargs", "timeout"}
_ALWAYS_FAIL = lazy_regex(
    r"cat|cp|mv|ln|ls|rm|mkdir|touch|chmod|head|tail|wc|sort|grep|sed|diff|stat|du|tee|tar|gzip|gunzip|install"
    r"|python[\d.]*|gcc|g\+\+|gfortran|cc|cc1|cc1plus"
)
_C_COMPILER = lazy_regex(r"(?:mpi)?(?:g?cc|[gc]\+\+|cxx|CC)")
_SHELL = r"(?:\S+: line \d+|-?bash|\S*sh: \d+|\S*_script: \d+): "
_QUOTED = lazy_regex(r"(?<!\w)['‘`\"]([^'’\"]+)['’\"]")
_COMPLAINT = lazy_regex(
    rf"(?:(?P<shell>{_SHELL})|(?P<program>[^\s:]+): )(?P<what>.+?)"
    r": (?:\[Errno \d+\] |Cannot \w+: )?(?P<why>No such file or directory|Permission denied)"
)
_EXEC = lazy_regex(r".*execve\(\): (.+): (No such file or directory|Permission denied)")
_LAUNCHER_SAYS = lazy_regex(rf"{PATTERNS.step_failed}|{PATTERNS.progress}")
_TRACEBACK = lazy_regex(
    r'(?m)^Traceback \(most recent call last\):\n +File "(?P<file>.*?)".*\n(?:[ \t].*\n)*(?P<error>\S.*)'
)
_EXPANDS = lazy_regex(r"^~|\$\{[^}]*\}|\$\([^)]*\)|\$\w+")
_VARIABLE = lazy_regex(r"\$\{(\w+)\}|\$(\w+)")
#: With these on the line, a command may have failed without being the cause.
_GUARDS = lazy_regex(r"\|\||(?:^|[\s;])(?:if|elif|while|until|!)\s")


class BadPath(NamedTuple):
    path: str
    is_denied: bool
    #: The command tried to run it.
    was_run: bool


@dataclass(frozen=True)
class Clues:
    failed: FailedCommand

    @cached_property
    def _calls(self) -> list[ShellCall]:
        text = self.failed.text.rstrip("\\").encode(errors="replace").decode()
        return [] if _GUARDS.search(text) else list(calls(text))

    @cached_property
    def _lines(self) -> list[str]:
        """Return the lines, the last first, without what a launcher adds when its program has ended."""
        lines = (line.strip() for line in reversed(self.failed.printed.split("\n")))
        return [line[:1000] for line in lines if line and not _LAUNCHER_SAYS.match(line)][:500]

    @cached_property
    def _programs(self) -> list[str]:
        """Return the words that may name a program. After a launcher, any may."""
        return [word for call in self._calls for word in (call.words if call.name in _LAUNCHERS else call.words[:1])]

    @cached_property
    def _words(self) -> list[str]:
        targets = re.findall(r"""[<>]\s*["']?([^\s"';&|<>]+)""", self.failed.text) if self._calls else []
        words = [word for call in self._calls for word in call.words]
        return [*words, *(word.partition("=")[2] for word in words if "=" in word), *targets]

    @property
    def missing_program(self) -> str:
        """Return the program that was sought in PATH and not found, or "". The shell may speak any language."""
        for name in (each for each in self._programs if re.fullmatch(r"[\w.+-]+", each)):
            said = [rf".*execve\(\): {re.escape(name)}: No such file or directory", f"Executable: {re.escape(name)}"]
            if self.failed.status == _NOT_FOUND:
                said += [
                    rf"(?:\S+: (?:\S+ )?\d+ ?|-?bash|env): ['‘]?{re.escape(name)}['’]? ?: [^:]+",
                    rf"{re.escape(name)}: command not found|Command '{re.escape(name)}' not found.*",
                ]
            if any(re.fullmatch(pattern, line) for line in self._lines for pattern in said):
                return name
        return ""

    def variable_before(self, program: str) -> str:
        """Return a variable that stands where a launcher's program would, if this word comes next, or ""."""
        for call in self._calls:
            if program in call.words[2:]:
                *_, first, second = call.words[: call.words.index(program, 2)]
                if _VARIABLE.fullmatch(second) and (not first.startswith("-") or "=" in first):
                    return second
        return ""

    @property
    def missing_in_script(self) -> tuple[str, str] | None:
        """Return the command's script, and the program that it did not find, if the script ended with that."""
        last = "".join(self._lines[:1]) if self.failed.status == _NOT_FOUND else ""
        found = re.fullmatch(r"(\S+): (?:line )?\d+: ([\w.+-]+): (?:command )?not found", last)
        script = found and found[1].rpartition("/")[2]
        if found and script and any(word.rpartition("/")[2] == script for word in self._words):
            return script, found[2]
        return None

    @property
    def missing_library(self) -> tuple[str, str] | None:
        """Return a program of the command, and the shared library without which it could not start."""
        names = {each.rpartition("/")[2] for each in self._programs} if self.failed.status == _NOT_FOUND else ()
        for line in self._lines:
            found = re.match(r"(?:\S*/)?(\S+): error while loading shared libraries: (\S+): cannot open", line)
            if found and found[1] in names:
                return found[1], found[2]
        return None

    @property
    def unset_variable(self) -> str:
        """Return the variable of the command that `set -u` has stopped the shell at, or ""."""
        found = re.fullmatch(rf"{_SHELL}(\w+): unbound variable", "".join(self._lines[:1]))
        return found[1] if found and re.search(rf"\$\{{?{found[1]}\b", self.failed.text) else ""

    def empty_variable_in(self, path: str) -> str:
        """Return the variable of a word that became this path only because the variable is empty, or ""."""
        for word in self._words if path not in self._words else ():
            if len(names := _VARIABLE.findall(word)) == 1 and _VARIABLE.sub("", word) == path:
                return "".join(names[0])
        return ""

    @property
    def bad_path(self) -> BadPath | None:
        """Return a path that the command names, and has said to be missing or closed."""
        return next(self._bad_paths(), None)

    def _bad_paths(self) -> Iterator[BadPath]:
        names = {each.rpartition("/")[2] for each in self._programs}
        names |= {"cc1", "cc1plus", "gcc", "g++"} if any(map(_C_COMPILER.fullmatch, names)) else set()
        for place, line in enumerate(self._lines):
            if found := _EXEC.fullmatch(line):
                # A launcher may put the folder before the name.
                typed = (each for each in self._programs if "/" in each and f"/{found[1]}".endswith(f"/{each}"))
                if path := next(typed, "") or (self._is_named(found[1]) and found[1]):
                    yield BadPath(path, found[2].startswith("P"), True)
            elif found := _COMPLAINT.fullmatch(line):
                program, what = (found["program"] or "").rpartition("/")[2], found["what"]
                if found["shell"]:
                    builtin, _, rest = what.partition(": ")
                    what = rest if builtin in names and rest else what
                elif program not in names or (place and not _ALWAYS_FAIL.fullmatch(program)):
                    continue
                if path := self._path_in(what, program):
                    was_run = bool(found["shell"]) and self.failed.status in (_NOT_FOUND, _NOT_RUN)
                    yield BadPath(path, found["why"].startswith("P"), was_run)

    def _path_in(self, complaint: str, program: str) -> str:
        """Return the one path that a complaint is about, if the command names it."""
        quoted = _QUOTED.findall(complaint)
        if len(quoted) > 1:
            return ""
        path = quoted[0] if quoted else complaint.rpartition(": ")[2].removeprefix("can't read ")
        if program.startswith("python"):
            # Python makes its script's path absolute.
            return next((each for each in self._words if each and f"/{path}".endswith(f"/{each}")), "")
        return path if self._is_named(path) else ""

    def _is_named(self, path: str) -> bool:
        """Return whether one of the command's words is the path, or may expand to it."""
        for word in self._words:
            parts = _EXPANDS.split(word)
            # A word that is all variables could be any path, so no other line may have printed it.
            if len(parts) > 1 and not "".join(parts).strip("/") and self.failed.script:
                continue
            if len(parts) < 5 and re.fullmatch(".*".join(map(re.escape, parts)), path):
                return True
        return False

    @property
    def exception(self) -> str:
        """Return the last line of the traceback with which the command's Python program ended, or ""."""
        if self.failed.status != 1 and not self.failed.is_python:
            return ""
        for found in reversed(list(_TRACEBACK.finditer(self.failed.printed))):
            if not self.failed.script:
                is_last = [found["error"].strip()[:1000]] == self._lines[:1]
                return found["error"] if is_last and (self._calls or self.failed.is_python) else ""
            name = found["file"].rpartition("/")[2]
            flag = {"<string>": "-c", "<frozen runpy>": "-m", "runpy.py": "-m"}.get(name, name)
            # Several lines may run Python in that way, and the log does not say which of them this was.
            is_only = len(re.findall(rf"(?m)^[^#\n]*[\s/]{re.escape(flag)}(?![\w.])", self.failed.script)) <= 1
            if is_only and any(word.rpartition("/")[2] == flag for word in self._words):
                return found["error"]
        return ""

    @property
    def missing_r_package(self) -> str:
        """Return the package for want of which the command's R program halted, or ""."""
        if not {"R", "Rscript"} & {*self._programs}:
            return ""
        pattern = r"there is no package called .([\w.]+).\n(?:Calls: .*\n)?Execution halted"
        return "".join(re.findall(pattern, self.failed.printed)[-1:])
