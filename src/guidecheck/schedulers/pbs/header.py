"""Reads and rewrites a script's `#PBS` lines as Torque and OpenPBS read them. Lines always keep their numbers."""

import re
from collections.abc import Callable

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.headers import COMMENT, Directive, directives, first_command, joined
from guidecheck.schedulers.pbs import SPEC
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.syntax.options import Option

_WORD = lazy_regex(r"""(?:"[^"]*"|'[^']*'|\\.|\S)+""")
_QUOTING = lazy_regex(r""""([^"]*)"|'([^']*)'|\\(.)""")
_MAIL = lazy_regex(r"""[ \t]-[mM][ \t]*("[^"]*"|'[^']*'|\S+)""")
_QUIET = lazy_regex(r"[ \t]-z(?!\S)")


def unfolded(script: str) -> str:
    """Return the script with each directive that a backslash continues on one line."""
    return "\n".join(joined(script.split("\n"), in_header=True))


def read(script: str, prefix: str) -> list[Directive]:
    """Return the directives that qsub reads."""
    return list(directives(script, SPEC.dialects[0], prefix))


def options_in(directive: Directive, is_openpbs: bool) -> list[Option]:
    """Return a directive's options. OpenPBS takes all quotes away, where the others keep those within a word."""
    words = directive.arguments(keep_quotes=True)
    if is_openpbs:
        words = [
            _QUOTING.sub(lambda found: found[found.lastindex or 0], word) for word in _WORD.findall(directive.rest)
        ]
    cut = next((at for at, word in enumerate(words) if word.startswith("#")), len(words))
    comments = [Option(COMMENT, None, (word,)) for word in words[cut:][:1]]
    return [*pbs.QSUB.parse(words[:cut], permute=True)[0], *comments]


def without_mail(text: str) -> str:
    return _MAIL.sub("", text)


def without_quiet(text: str) -> str:
    """Return a directive without -z, which keeps qsub from printing the job's id. No option undoes that one."""
    return _QUIET.sub("", text)


def without_waiting(text: str) -> str:
    """Return an option or a directive with which qsub does not wait for its job."""
    return re.sub(r"(?i)\bblock=true\b", "block=false", text)


def edited(script: str, prefix: str, edit: Callable[[str], str]) -> str:
    """Return the script with `edit` applied to each directive."""
    lines = script.split("\n")
    for each in read(script, prefix):
        lines[each.line] = edit(each.text)
    return "\n".join(lines)


def with_body(script: str, command: str) -> str:
    """Return a bash script that has this one's directives, and runs only the command."""
    lines = script.split("\n")[: first_command(script)]
    return "\n".join(["#!/bin/bash", *lines[script.startswith("#!") :], command, ""])
