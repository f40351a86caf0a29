"""Edits the commands that start another through srun, mpirun or a container, so that what fails there is seen."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from shlex import quote
from typing import NamedTuple

from tree_sitter import Node

from guidecheck.blocks.writes import LAUNCHERS
from guidecheck.schedulers import Role, dialects_for
from guidecheck.syntax.containers import MPI_LAUNCHERS, mpi_program, read_container
from guidecheck.syntax.instrument import instrument, survey
from guidecheck.syntax.statements import Edit, ShellCall, past_wrappers, source

#: A launcher that hands its words to a shell, as ssh does, would lose our quotes.
_SCHEDULERS = {
    name: each.options for name, each in dialects_for(Role.LAUNCH | Role.ALLOCATE).items() if not each.opens_shell
}
_LAUNCHERS = {**LAUNCHERS, **_SCHEDULERS}
START_RANKS = frozenset({*_SCHEDULERS, *MPI_LAUNCHERS})
SHELLS = ("bash", "sh", "dash")
_SHELL_FLAGS = re.compile(r"-[eulx]+|--(?:login|norc|noprofile)")


class Launched(NamedTuple):
    """Says which of a command's words are a program that it ends up running, and how that is reached."""

    place: int
    end: int
    #: The place of what mpirun starts, or 0 if there is no mpirun.
    rank_place: int = 0
    #: The subcommand that starts its container, if any.
    action: str = ""


def launched(call: ShellCall, outer: Launched | None = None) -> Iterator[Launched]:
    """Yield the innermost programs, but for those that run where the workspace may look different."""
    outer = outer or Launched(0, len(call.words))
    words = call.words[outer.place : outer.end]
    name = posixpath.basename(words[0]) if words else ""
    if name in _LAUNCHERS or name in MPI_LAUNCHERS:
        # Each part of `mpirun A : B` has its own options and program.
        colons = [at for at, word in enumerate(words, outer.place) if word == ":" and name in START_RANKS]
        for start, end in pairwise([outer.place, *colons, outer.end]):
            if name in MPI_LAUNCHERS:
                place = start + mpi_program(call.words[start:end])
                yield from launched(call, outer._replace(place=place, end=end, rank_place=place))
                continue
            options, operands = _LAUNCHERS[name].parse(call.words[start + 1 : end])
            if not any(re.match("container|uenv|environment|chdir|bcast", option.name) for option in options):
                yield from launched(call, outer._replace(place=end - len(operands[name == "timeout" :]), end=end))
    elif (container := read_container(words)) and container.action in ("exec", "run", "shell"):
        place = min(outer.place + container.image_place + 1, outer.end)
        yield from launched(call, outer._replace(place=place, action=container.action))
    elif words and outer.place and (skipped := past_wrappers(words)):
        yield from launched(call, outer._replace(place=outer.place + skipped))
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


def inline_checks(call: ShellCall, redirects: Sequence[Node], first_line: int, state: str) -> list[Edit]:
    """Return the edits that watch the text which a launched shell gets with `-c`, or as a here-document."""
    parts = (each for each in launched(call) if each.action or each.rank_place or call.name in START_RANKS)
    return [edit for each in parts for edit in _inline_checks(call, each, redirects, first_line, state)]


def _inline_checks(
    call: ShellCall, found: Launched, redirects: Sequence[Node], first_line: int, state: str
) -> list[Edit]:
    shell, *rest = call.words[found.place : found.end] or ["bash" * (found.action == "shell")]
    if posixpath.basename(shell) not in SHELLS:
        return []
    while rest and _SHELL_FLAGS.fullmatch(rest[0]):
        rest = rest[1:]
    edit = None
    if rest[1:] and re.fullmatch(r"-[eulx]*c[eulx]*", rest[0]):
        word = word_at(call, found.end - len(rest) + 1)
        line = first_line + word.start_point.row
        # The runscript of an image from Docker expands its arguments.
        if word.type == "raw_string" and found.action != "run":
            edit = Edit(word.start_byte, word.end_byte, quote(_checked(rest[1], line, state)))
        else:
            edit = Edit(word.start_byte, word.start_byte, quote(_trapped(source(word), line, state)))
    elif not rest and found.end == len(call.words):
        edit = _in_here_document(redirects, first_line, state)
    return [*_with_trace(call, found), edit] if edit else []


def _in_here_document(redirects: Sequence[Node], first_line: int, state: str) -> Edit | None:
    parts = {each.type: each for each in redirects}
    if not (body := parts.get("heredoc_body")) or not source(body).strip():
        return None
    line = first_line + body.start_point.row
    if re.search(r"""['"\\]""", source(parts["heredoc_start"])):
        return Edit(body.start_byte, body.end_byte, _checked(source(body), line, state))
    return Edit(body.start_byte, body.start_byte, re.sub(r"[$`\\]", r"\\\g<0>", _trapped(source(body), line, state)))


def _checked(text: str, line: int, state: str) -> str:
    """Return a text that the shell gets as it is written, with its checks."""
    code = instrument(text, line, replace(survey([text]), following=None))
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
