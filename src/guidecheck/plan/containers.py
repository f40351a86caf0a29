"""Rewrites a command that opens a prompt in a container, so that the page's next commands are typed there."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from guidecheck.regex import lazy_regex
from guidecheck.syntax.containers import PROGRAMS, read_container
from guidecheck.syntax.statements import Edit, apply, calls

_ENTER = '"$GUIDECHECK_STATE/enter.sh"'
_INPUT = '<&"$__gc_commands"'
_WRAPPER = lazy_regex(rf"(?:{'|'.join(PROGRAMS)})[_-]\w+")


class Entry(NamedTuple):
    """Holds the command that opens a container's prompt. With no text, that prompt cannot be followed."""

    text: str = ""
    image: str = ""
    is_python: bool = False


def entry(words: Sequence[str], sources: Sequence[str]) -> Entry | None:
    """Return how the command is run if it would wait at a prompt of a shell or of Python, and otherwise None."""
    if words[1:] and _WRAPPER.fullmatch(words[0].rpartition("/")[2]):
        return Entry() if words[1] == "shell" else None
    found = read_container(words)
    if not found or found.action not in ("shell", "exec", "run"):
        return None
    at, image = found.action_place, "".join(words[found.image_place :][:1])
    start = list(sources[: found.image_place + 1])
    program, *flags = words[found.image_place + 1 :] or [""]
    name = program.rpartition("/")[2]

    def nested(shell: str, options: str) -> str:
        return f'{_ENTER} {shell} --norc "$GUIDECHECK_STATE/nest.sh" {options} "$__gc_token" container {_INPUT}'

    if found.action == "shell":
        chosen = [option for option in found.options if option.name == "shell"]
        if program or not image or any(not re.search(r"\b(ba)?sh$", option.value or "") for option in chosen):
            return Entry()
        for option in chosen:
            place = words.index(option.words[0], at) if option.words[0] in words[at:] else None
            if place is None:
                return Entry()
            start[place : place + len(option.words)] = [""] * len(option.words)
        start[at] = "exec"
        return Entry(" ".join([*filter(None, start), "/bin/sh", nested("--any-shell bash", "'--norc -i'")]), image)
    typed = sources[found.image_place + 1] if program else ""
    if name in ("bash", "sh") and set(flags) <= {"-i", "-l", "-li", "-il", "--login", "--norc"}:
        options = "'--norc -i'" if "--norc" in flags else "-li" if "l" in "".join(flags) else "-i"
        return Entry(" ".join([*start, typed, nested(typed if name == "bash" else "--any-shell bash", options)]), image)
    if re.fullmatch(r"python[\d.]*", name) and set(flags) <= {"-i", "-q", "-u"}:
        # Only `exec` is sure to run what it is given.
        first = ["/bin/sh", _ENTER] * (found.action == "exec")
        prompt = f'{typed} -u "$GUIDECHECK_STATE/prompt.py" --in-job "$__gc_token" {_INPUT}'
        return Entry(" ".join([*start, *first, prompt]), image, is_python=True)
    return None


def entry_by_runscript(text: str) -> Entry | None:
    """Return the text with which a bare `run` opens a session in its runscript's shell, or None for another command."""
    for call in calls(text)[-1:]:
        found, parent = read_container(call.words), call.node.parent
        is_bare = found and found.action == "run" and found.image_place == len(call.words) - 1
        if is_bare and parent and parent.type in ("program", "list"):
            # That shell reads one line, and then leaves the page's commands to ours.
            ours = "'$GUIDECHECK_STATE/enter.sh' --any-shell bash --norc '$GUIDECHECK_STATE/nest.sh' -i $__gc_token"
            fed = f' 7{_INPUT} <<<"exec /bin/sh {ours} container <&7 7<&-"'
            return Entry(apply(text, [Edit(call.end, call.end, fed)]), call.words[-1])
    return None
