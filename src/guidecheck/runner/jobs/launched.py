"""Edits the commands that start another through srun, mpirun or a container, so that what fails there is seen."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from shlex import quote
from typing import NamedTuple

from tree_sitter import Node

from guidecheck.blocks.writes import LAUNCHERS
from guidecheck.schedulers import Role, dialects_for
from guidecheck.syntax.containers import MPI_LAUNCHERS, mpi_program, read_container
from guidecheck.syntax.instrument import instrument, survey
from guidecheck.syntax.statements import Edit, ShellCall, source

#: A launcher that hands its words to a shell, as ssh does, would lose our quotes.
_SCHEDULERS = {
    name: each.options for name, each in dialects_for(Role.LAUNCH | Role.ALLOCATE).items() if not each.opens_shell
}
_LAUNCHERS = {**LAUNCHERS, **_SCHEDULERS}
START_RANKS = frozenset({*_SCHEDULERS, *MPI_LAUNCHERS})
SHELLS = ("bash", "sh", "dash")
_SHELL_FLAGS = re.compile(r"-[eulx]+|--(?:login|norc|noprofile)")


class Launched(NamedTuple):
    """Says where the program stands that a command ends up running, and how it is reached."""

    place: int = 0
    #: The place of what mpirun starts, or 0 if there is no mpirun.
    rank_place: int = 0
    #: The subcommand that starts its container, if any.
    action: str = ""


def launched(call: ShellCall) -> Launched | None:
    """Return where the innermost program is, or None if it runs where the workspace may look different."""
    found = Launched()
    while words := call.words[found.place :]:
        name = posixpath.basename(words[0])
        if name in _LAUNCHERS:
            options, operands = _LAUNCHERS[name].parse(words[1:])
            if any(re.match("container|uenv|environment|chdir|bcast", option.name) for option in options):
                return None
            found = found._replace(place=len(call.words) - len(operands[name == "timeout" :]))
        elif name in MPI_LAUNCHERS:
            place = found.place + mpi_program(words)
            found = found._replace(place=place, rank_place=place)
        elif (container := read_container(words)) and container.action in ("exec", "run", "shell"):
            place = min(found.place + container.image_place + 1, len(call.words))
            found = found._replace(place=place, action=container.action)
        else:
            break
    return found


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
    places = range(len(call.words) if starts_others else 1)
    place = next((at for at in places if read_container(call.words[at:])), None)
    if place is None or re.search(r"\bsudo\b", source(call.node)[: call.start - call.node.start_byte]):
        return []
    if not place and "/" not in call.words[0] and call.start == call.node.start_byte:
        # A site's alias or function of that name still comes first.
        return [_before(call, 0, f'PATH={quote(f"{state}/container")}:"$PATH" ')]
    wrapper = f"{state}/container/{posixpath.basename(call.words[place])}"
    return [_before(call, place, f"{quote(wrapper)} --program ")]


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
    found = launched(call)
    if not found or not (found.action or found.rank_place or call.name in START_RANKS):
        return []
    shell, *rest = call.words[found.place :] or ["bash" * (found.action == "shell")]
    if posixpath.basename(shell) not in SHELLS:
        return []
    while rest and _SHELL_FLAGS.fullmatch(rest[0]):
        rest = rest[1:]
    edit = None
    if rest[1:] and re.fullmatch(r"-[eulx]*c[eulx]*", rest[0]):
        word = word_at(call, len(call.words) - len(rest) + 1)
        line = first_line + word.start_point.row
        # The runscript of an image from Docker expands its arguments.
        if word.type == "raw_string" and found.action != "run":
            edit = Edit(word.start_byte, word.end_byte, quote(_checked(rest[1], line, state)))
        else:
            edit = Edit(word.start_byte, word.start_byte, quote(_trapped(source(word), line, state)))
    elif not rest:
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
    values, file = " ".join(f"__gc_{name}={quote(str(value))}" for name, value in given.items()), quote(f"{state}/script.sh")
    return f"{{ {values}; [ ! -r {file} ] || . {file}; }} 2>/dev/null; "
