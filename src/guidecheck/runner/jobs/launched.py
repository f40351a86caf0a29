"""Edits the commands that start another through srun, mpirun or a container, so that what fails there is seen."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate, dropwhile, pairwise
from shlex import quote
from typing import NamedTuple

from tree_sitter import Node

from guidecheck.blocks.writes import LAUNCHERS
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, dialects_for
from guidecheck.syntax.containers import MPI_LAUNCHERS, holds_options, mpi_program, read_container
from guidecheck.syntax.instrument import Context, instrument, survey
from guidecheck.syntax.statements import Edit, ShellCall, input_of, past_wrappers, source

#: A launcher that hands its words to a shell, as ssh does, would lose our quotes.
_SCHEDULERS = {
    name: each.options for name, each in dialects_for(Role.LAUNCH | Role.ALLOCATE).items() if not each.opens_shell
}
_LAUNCHERS = {**LAUNCHERS, **_SCHEDULERS}
START_RANKS = frozenset({*_SCHEDULERS, *MPI_LAUNCHERS})
SHELLS = ("bash", "sh", "dash")
_SHELL_FLAGS = lazy_regex(r"-[eulx]+|--(?:login|norc|noprofile)")
_SPLIT_VARIABLE = lazy_regex(r'"?\$\{(?P<array>\w+)\[@\]\}"?|\$\{?(?P<plain>[A-Za-z_]\w*)\}?')
_ASSIGNMENT = lazy_regex(r"""(?<![\w$-])(\w+)\+?=("[^"]*"|'[^']*'|\([^)]*\)|[^\s;]*)""")
#: Returns a text with its checks, given the number of its first line.
_Check = Callable[[str, int], str]


class Launched(NamedTuple):
    """Says which of a command's words are a program that it ends up running, and how that is reached."""

    place: int
    end: int
    #: The place of what mpirun starts, or 0 if there is no mpirun.
    rank_place: int = 0
    #: The subcommand that starts its container, if any.
    action: str = ""
    #: Whether srun, mpirun or the like starts it.
    has_ranks: bool = False


def launched(call: ShellCall) -> Iterator[Launched]:
    """Yield the innermost programs, but for those that run where the workspace may look different.

    A variable that the same text sets to a launcher, or to its options, is read as those words.
    """
    parts = [_words_in(call, place) for place in range(len(call.words))]
    words = [word for part in parts for word in part]
    starts = list(accumulate(map(len, parts), initial=0))
    for found in _launched(words, Launched(0, len(words))):
        place, end, rank_place = (bisect_left(starts, at) for at in found[:3])
        # Nothing can be put into a program that is itself part of a variable.
        if starts[place] == found.place:
            yield found._replace(place=place, end=end, rank_place=rank_place)


def _words_in(call: ShellCall, place: int) -> list[str]:
    """Return the words that one of the command's stands for, as far as the text around it shows."""
    if not (variable := _SPLIT_VARIABLE.fullmatch(call.sources[place])):
        return [call.words[place]]
    root = call.node
    while root.parent:
        root = root.parent
    return _settled_variables(root.text or b"").get(variable["array"] or variable["plain"]) or [call.words[place]]


@lru_cache(maxsize=16)
def _settled_variables(text: bytes) -> dict[str, list[str]]:
    """Return the words of each variable that the text gives only one value, which no command prints."""
    values: dict[str, set[str]] = {}
    for name, value in _ASSIGNMENT.findall(text.decode(errors="replace")):
        values.setdefault(name, set()).add(value)
    return {
        name: re.sub(r"""\\\n|["'()]""", "", value).split()
        for name, (value, *others) in values.items()
        if not others and not re.search(r"\$\(|`", value)
    }


def _launched(all_words: Sequence[str], outer: Launched) -> Iterator[Launched]:
    words = tuple(all_words[outer.place : outer.end])
    name = posixpath.basename(words[0]) if words else ""
    if name in _LAUNCHERS or name in MPI_LAUNCHERS:
        outer = outer._replace(has_ranks=outer.has_ranks or name in START_RANKS)
        # Each part of `mpirun A : B` has its own options and program.
        colons = [at for at, word in enumerate(words, outer.place) if word == ":" and name in START_RANKS]
        for start, end in pairwise([outer.place, *colons, outer.end]):
            if name in MPI_LAUNCHERS:
                place = start + mpi_program(all_words[start:end])
                yield from _launched(all_words, outer._replace(place=place, end=end, rank_place=place))
                continue
            options, operands = _LAUNCHERS[name].parse(all_words[start + 1 : end])
            while operands[1:] and holds_options(operands[0]):
                more, operands = _LAUNCHERS[name].parse(operands[1:])
                options += more
            if not any(re.match("container|uenv|environment|chdir|bcast", option.name) for option in options):
                place = end - len(operands[name == "timeout" :])
                yield from _launched(all_words, outer._replace(place=place, end=end))
    elif (container := read_container(words)) and container.action in ("exec", "run", "shell"):
        place = min(outer.place + container.image_place + 1, outer.end)
        yield from _launched(all_words, outer._replace(place=place, action=container.action))
    elif name.endswith(".sif"):
        # An image that is run by its name is given to `apptainer run`.
        yield from _launched(all_words, outer._replace(place=outer.place + 1, action="run"))
    elif words and outer.place and (skipped := past_wrappers(words)):
        yield from _launched(all_words, outer._replace(place=outer.place + skipped))
    else:
        yield outer


def word_at(call: ShellCall, place: int) -> Node:
    parts = [call.node.child_by_field_name("name"), *call.node.children_by_field_name("argument")]
    word = parts[len(parts) - len(call.words) + place]
    assert word
    return word


def _before(call: ShellCall, place: int, text: str) -> Edit:
    start = word_at(call, place).start_byte
    return Edit(start, start, text)


def through_wrapper(call: ShellCall, state: str) -> list[Edit]:
    """Return the edits with which a command reaches Apptainer through our wrapper, whatever PATH is by then."""
    starts_others = call.name in (*_LAUNCHERS, *MPI_LAUNCHERS)
    places = [at for at in range(len(call.words) if starts_others else 1) if read_container(call.words[at:])]
    if not places or re.search(r"\bsudo\b", source(call.node)[: call.start - call.node.start_byte]):
        return []
    if places == [0] and "/" not in call.words[0] and call.start == call.node.start_byte:
        # A site's alias or function of that name still comes first.
        return [_before(call, 0, f'PATH={quote(f"{state}/container")}:"$PATH" ')]
    folder = quote(f"{state}/container")
    return [_before(call, at, f"{folder}/{posixpath.basename(call.words[at])} --program ") for at in places]


def _with_trace(call: ShellCall, found: Launched) -> list[Edit]:
    """Return the edit that tells each rank where the job's failures are logged. mpirun may pass on no variable."""
    passed = 'env GUIDECHECK_TRACE="${GUIDECHECK_TRACE-}" '
    return [_before(call, found.rank_place, passed)] if found.rank_place else []


def through_copy(call: ShellCall, found: Launched, script_place: int, test: str, state: str) -> list[Edit]:
    """Return the edits with which a rank or a container looks for the watched copy of its script."""
    is_by_shell = script_place > found.place
    if found.action == "run" and not is_by_shell:
        # The image's runscript may do anything with its arguments.
        return []
    shell = call.sources[found.place] if is_by_shell else "/bin/sh"
    runner = f"{shell} {quote(f'{state}/run_copy.sh')} {test} {script_place - found.place} "
    return [*_with_trace(call, found), _before(call, found.place, runner)]


def shell_arguments(call: ShellCall, found: Launched) -> list[str] | None:
    """Return the program's arguments after its plain flags if it is a shell, and otherwise None."""
    shell, *rest = call.words[found.place : found.end] or ["bash" * (found.action == "shell")]
    return list(dropwhile(_SHELL_FLAGS.fullmatch, rest)) if posixpath.basename(shell) in SHELLS else None


def as_reader(call: ShellCall, found: Launched) -> list[Edit]:
    """Return the edit with which a launched shell reads its input. A shim would take a bare one for a session."""
    end = word_at(call, found.end - 1).end_byte
    return [Edit(end, end, " -s")] if found.has_ranks and not found.action else []


def inline_texts(call: ShellCall) -> Iterator[str]:
    """Yield the texts that a launched shell gets with `-c`, or as a here-document."""
    for found in launched(call):
        if (found.action or found.has_ranks) and (rest := shell_arguments(call, found)) is not None:
            fed = input_of(call)
            yield from rest[1:2] or (source(each) for each in (fed.children if fed else ()) if "body" in each.type)


def inline_checks(
    call: ShellCall, redirects: Sequence[Node], first_line: int, state: str, outer: Context
) -> list[Edit]:
    """Return the edits that watch those texts. The page's scripts that they run are found as `outer` says."""
    parts = (each for each in launched(call) if each.action or each.has_ranks)
    check = partial(_checked, state=state, outer=outer)
    return [edit for each in parts for edit in _inline_checks(call, each, redirects, first_line, state, check)]


def _inline_checks(
    call: ShellCall, found: Launched, redirects: Sequence[Node], first_line: int, state: str, check: _Check
) -> list[Edit]:
    if (rest := shell_arguments(call, found)) is None:
        return []
    edit = None
    if rest[1:] and re.fullmatch(r"-[eulx]*c[eulx]*", rest[0]):
        word = word_at(call, found.end - len(rest) + 1)
        line = first_line + word.start_point.row
        # The runscript of an image from Docker expands its arguments.
        is_literal = word.type == "raw_string" or re.fullmatch(r'"[^$`\\"!]*"', source(word))
        if is_literal and found.action != "run":
            edit = Edit(word.start_byte, word.end_byte, quote(check(rest[1], line)))
        else:
            edit = Edit(word.start_byte, word.start_byte, quote(_trapped(source(word), line, state)))
    elif not rest and found.end == len(call.words):
        edit = _in_here_document(redirects, first_line, state, check)
        return [*_with_trace(call, found), *as_reader(call, found), edit] if edit else []
    return [*_with_trace(call, found), edit] if edit else []


def _in_here_document(redirects: Sequence[Node], first_line: int, state: str, check: _Check) -> Edit | None:
    parts = {each.type: each for each in redirects}
    if not (body := parts.get("heredoc_body")) or not source(body).strip():
        return None
    line = first_line + body.start_point.row
    if re.search(r"""['"\\]""", source(parts["heredoc_start"])):
        return Edit(body.start_byte, body.end_byte, check(source(body), line))
    return Edit(body.start_byte, body.start_byte, re.sub(r"[$`\\]", r"\\\g<0>", _trapped(source(body), line, state)))


def _checked(text: str, line: int, state: str, outer: Context) -> str:
    """Return a text that the shell gets as it is written, with its checks."""
    own = survey([text])
    lenient = own.may_end_false | outer.may_end_false
    code = instrument(text, line, replace(own, following=None, copies=outer.copies, may_end_false=lenient))
    return _opening(state, line, unchecked=" ".join(map(str, code.unchecked))) + code.text


def _trapped(text: str, line: int, state: str) -> str:
    """Return the start for a text that is expanded first, so that only bash's ERR trap can watch it."""
    # Where lines are joined, the shell's count of them is not the page's.
    last = line if "\\\n" in text else line + text.count("\n")
    return _opening(state, line, unchecked="all", last_line=last)


def _opening(state: str, line: int, **settings: object) -> str:
    """Return the commands that start the watch. They hold no `$` or `"`, so a runscript may expand them once more."""
    given = {"state": state, "first_line": line, **settings}
    values, file = (
        " ".join(f"__gc_{name}={quote(str(value))}" for name, value in given.items()),
        quote(f"{state}/script.sh"),
    )
    return f"{{ {values}; [ ! -r {file} ] || . {file}; }} 2>/dev/null; "
