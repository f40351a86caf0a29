"""Has the shell scripts that a page itself wrote run from copies that log what fails in them.

The page's files stay as they are. Just before a script may run, it is read from the site, and its copy is stored under
the checksum of its text. A command then runs the copy that `__gc_copy` finds for the file, or else the file itself.
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from tree_sitter import Node

from guidecheck.regex import lazy_regex
from guidecheck.runner.jobs.launched import (
    START_RANKS,
    Launched,
    as_reader,
    inline_checks,
    inline_texts,
    launched,
    shell_arguments,
    through_copy,
    through_wrapper,
    word_at,
)
from guidecheck.runner.jobs.script import before_first_command, checked, opening, unawaited, unchecked
from guidecheck.shell import Done, quote, quote_path, write_command
from guidecheck.syntax.instrument import Context, Instrumented, survey
from guidecheck.syntax.statements import Edit, ShellCall, apply, calls, input_of, outline, source, walk

#: A check gives a line of the Nth script as its number plus N times this.
_SPAN = 1_000_000
_LARGEST = 200_000
_WRITES = lazy_regex(r"""(?:>>?|\btee\s+(?:-a\s+)?)\s*["']?([^\s"'<>&|;()]+)""")
_HERE_TEXT = lazy_regex(
    r"""(?ms)^(?=[^\n]*>\s*["']?(?P<path>[^\s"'<>&|;]+))[^\n]*<<\s*(?P<quote>["'\\]?)(?P<end>\w+)[^\n]*\n"""
    r"(?P<body>.*?\n)(?P=end)$"
)
_ANOTHER_LANGUAGE = lazy_regex(r"#!(?!.*\b(?:ba|da)?sh\b)")
_OWN_NAME = lazy_regex(r"\$\{?(0(?!\d)|BASH_SOURCE(?:\[0\])?(?![\w[]))")


class ScriptLine(NamedTuple):
    name: str
    script: str
    #: Counted from 1.
    number: int

    @property
    def text(self) -> str:
        return "".join(self.script.split("\n")[self.number - 1 : self.number]).strip()


@dataclass
class OwnScripts:
    """Keeps the copies for one page."""

    #: Our folder in the workspace.
    state: str = ""
    #: What the page says about its functions and processes.
    context: Context = field(default_factory=Context)
    #: The files that the page writes, by base name, as it spells them.
    _paths: dict[str, set[str]] = field(default_factory=dict)
    _page: str = ""
    #: The folders that the page's shell has been in.
    folders: set[str] = field(default_factory=set)
    _copies: dict[tuple[str, str], int] = field(default_factory=dict)

    def learn(self, commands: Iterable[str], files: Iterable[tuple[str, str]]) -> None:
        """Take in the page's commands, and the names and texts of its files."""
        commands, files = list(commands), list(files)
        self._page = "\n".join([*commands, *(text for _, text in files)])
        for path in (*_WRITES.findall(self._page), *(name for name, _ in files)):
            self._paths.setdefault(posixpath.basename(path), set()).add(path)
        sourced = (text for name, text in files if _is_sourced(posixpath.basename(name), self._page))
        self.context = replace(survey([*commands, *sourced]), wrappers=partial(through_wrapper, state=self.state))

    @property
    def may_exist(self) -> bool:
        """Return whether the page writes any file, which may be a script."""
        return bool(self._paths)

    def line_of(self, place: int) -> ScriptLine | None:
        """Return the line that a check has named, if that is in one of these scripts."""
        index, number = divmod(place, _SPAN)
        return next((ScriptLine(*key, number) for key, own in self._copies.items() if own == index), None)

    def prepare(self, text: str, run: Callable[[str], Done], context: Context | None = None) -> Context:
        """Make copies of the scripts that a text may run, and return the context in which it runs those."""
        context = context or self.context
        used = self._used_in(text) if self._paths else set()
        for name in sorted(used):
            # A file that the text itself writes is not there yet.
            written = (each for each in _HERE_TEXT.finditer(text) if posixpath.basename(each["path"]) == name)
            texts = {each["body"] if each["quote"] else _unescaped(each["body"]) for each in written}
            for script in texts | self._read(name, run):
                if (name, script) not in self._copies:
                    self._copy(name, script, run)
                if _is_sourced(name, text):
                    own = survey([script])
                    context = _joined(context, own)
                    if checked(script, own).may_end_false:
                        context = replace(context, may_end_false=context.may_end_false | {name})
        wrappers = partial(through_wrapper, state=self.state)
        context = replace(context, copies=self._edits, wrappers=wrappers, launchers=START_RANKS)
        return replace(context, inline=partial(inline_checks, state=self.state, outer=context))

    def for_job(self, script: str, folder: str, run: Callable[[str], Done]) -> str:
        """Return a job's script as it is submitted. It logs to `folder`."""
        code = _readable(script, self.prepare(script, run, survey([script])), 0, run)
        text = code.text + (unawaited(script) if code.has_background else "")
        return before_first_command(text, opening(code, self.state, "job.sh", folder=folder))

    def _read(self, name: str, run: Callable[[str], Done]) -> set[str]:
        folders = f"{{,{','.join(quote(f'{each}/') for each in sorted(self.folders))}}}" if self.folders else ""
        each = f'[[ ! -f $f ]] || {{ command -p head -c {_LARGEST} -- "$f"; printf "\\0"; }}'
        reads = (f"(for f in {folders}{quote_path(path)}; do {each}; done)" for path in sorted(self._paths[name]))
        found = run("; ".join(reads)).stdout_bytes.split(b"\0")
        texts = (data.decode(errors="replace") for data in found if 0 < len(data) < _LARGEST)
        return {text for text in texts if "\ufffd" not in text and not _ANOTHER_LANGUAGE.match(text)}

    def _copy(self, name: str, script: str, run: Callable[[str], Done]) -> None:
        self._copies[name, script] = index = len(self._copies) + 1
        offset, own_name = index * _SPAN, f"__gc_name{index}"
        text = _renamed(script, own_name)
        context = self.prepare(text, run, _joined(survey([script]), self.context))
        if name.startswith("."):
            # Of a start-up file, only what the page has added is the page's.
            lines = enumerate(script.split("\n"), offset + 1)
            context = replace(context, lines={at for at, line in lines if len(line) > 5 and line.strip() in self._page})
        code = _readable(text, context, offset, run)
        # A shell that sources the copy is watched already, and keeps its $0.
        loads = opening(code, self.state, "script.sh", shift=offset)
        commands = (
            f"{own_name}=${{GUIDECHECK_SCRIPT-}} {own_name}_0=$0; unset GUIDECHECK_SCRIPT; "
            f'[ -n "${{__gc_log-}}" ] || {{ {own_name}_0=${own_name}; {loads} }};'
        )
        copy = write_command('"$d"/' + quote(name), before_first_command(code.text, commands))
        folder = f'd={quote(self.state)}/scripts/"${{s%% *}}-${{s##* }}"'
        run(
            f's=$(printf %s {quote(script)} | command -p cksum) && {folder} && command -p mkdir -p "$d" && {copy} && '
            f'command -p chmod +x "$d"/{quote(name)}'
        )

    def _used_in(self, text: str) -> set[str]:
        """Return the names of the page's scripts that a text runs, also from a text that it hands to a shell."""
        inner = (each for call in calls(text) for given in inline_texts(call) for each in calls(given))
        return {use.name for call in (*calls(text), *inner) for use in self._run_by(call)}

    def _run_by(self, call: ShellCall) -> list["_Use"]:
        if not self._paths:
            return []
        return [use for each in launched(call) if (use := _use(call, each)) and use.name in self._paths]

    def _edits(self, call: ShellCall) -> tuple[list[Edit], str]:
        edits = {use: self._edits_for(call, use) for use in self._run_by(call)}
        sourced = [use.name for use in edits if edits[use] and call.name in ("source", ".")]
        return [edit for each in edits.values() for edit in each], "".join(sourced)

    def _edits_for(self, call: ShellCall, use: "_Use") -> list[Edit]:
        if not (scripts := [script for name, script in self._copies if name == use.name]):
            return []
        if use.input:
            # A shell that reads its commands has no script's name, which the copy could stand in for.
            if any(map(_OWN_NAME.search, scripts)):
                return []
            return [*as_reader(call, use.launched), *_to_copy(use.input, use.test)]
        if use.launched.rank_place or use.launched.action:
            is_program = use.test == "-r" or any(script.startswith("#!") for script in scripts)
            return through_copy(call, use.launched, use.place, use.test, self.state) if is_program else []
        word = word_at(call, use.place)
        edits = _to_copy(word, use.test)
        if any(_OWN_NAME.search(script) for script in scripts):
            timed = re.match(r"(?:time\s+(?:-p\s+)?)?", source(call.node))
            start = call.node.start_byte + (timed.end() if timed else 0)
            edits.insert(0, Edit(start, start, f"GUIDECHECK_SCRIPT={source(word)} "))
        return edits


class _Use(NamedTuple):
    """Describes how a command runs a script."""

    name: str
    #: Which of its words is the script's path.
    place: int
    #: The option of `test` that says whether the file could be run in this way.
    test: str
    launched: Launched
    #: The script's path, if it is not among the words but is the shell's standard input.
    input: Node | None = None


def _to_copy(path: Node, test: str) -> list[Edit]:
    return [Edit(path.start_byte, path.start_byte, f'"$(__gc_copy {test} '), Edit(path.end_byte, path.end_byte, ')"')]


def _readable(script: str, context: Context, offset: int, run: Callable[[str], Done]) -> Instrumented:
    """Return the script with its checks, or without if the site's bash then cannot read it. tree-sitter may err."""
    code = checked(script, context, offset)
    return unchecked(script, offset) if run(f'"$BASH" --norc -O extglob -n <<<{quote(code.text)}').status else code


def _use(call: ShellCall, found: Launched) -> _Use | None:
    fed = input_of(call) if shell_arguments(call, found) in ([], ["-s"]) else None
    if fed and (path := fed.child_by_field_name("destination")):
        return _Use(posixpath.basename(source(path).strip("\"'")), found.end, "-r", found, path)
    words, test = call.words[found.place : found.end], "-x"
    if words and posixpath.basename(words[0]) in ("bash", "sh", "dash", "source", "."):
        words, test = words[1:], "-r"
        while words and re.fullmatch(r"-[eulx]+|--login", words[0]):
            words = words[1:]
    if not words or (test == "-x" and "/" not in words[0]) or re.search(r"[`*?]", words[0]):
        return None
    return _Use(posixpath.basename(words[0]), found.end - len(words), test, found)


def _unescaped(body: str) -> str:
    """Return what an unquoted here-document writes. If it expands anything, no file will have this checksum."""
    return re.sub(r"\\(?:([$`\\])|\n)", lambda found: found[1] or "", body)


def _is_sourced(name: str, text: str) -> bool:
    return bool(re.search(rf"(?:\bsource|(?<![\w./])\.)[ \t]+(?:.*/|[\"'])?{re.escape(name)}", text))


def _joined(one: Context, other: Context) -> Context:
    """Return the context of two texts that may run in one shell."""
    return replace(
        one,
        functions=one.functions | other.functions,
        shared=one.shared | other.shared,
        may_end_false=one.may_end_false | other.may_end_false,
        tests=one.tests | other.tests,
        kills=one.kills or other.kills,
    )


def _renamed(script: str, variable: str) -> str:
    """Return the script reading its own path from a variable, since `$0` and BASH_SOURCE would give the copy's."""
    edits = []
    for node in walk(outline(script)) if _OWN_NAME.search(script) else ():
        if node.type in ("simple_expansion", "expansion") and (found := _OWN_NAME.search(source(node)[:20])):
            name = f"{variable}_0" if found[1] == "0" else variable
            start, end = (node.start_byte + at for at in found.span(1))
            if not source(node)[: found.start()].strip():
                edits.append(Edit(start, end, name if node.type == "expansion" else f"{{{name}}}"))
    return apply(script, edits)
