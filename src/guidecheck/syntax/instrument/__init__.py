"""Puts a check after each command of a shell text that must not fail, without moving a line.

A check is a `case` on `$?`, which runs nothing while all is well, and so leaves `$?`, `$_` and PIPESTATUS as they are.
It is POSIX shell, and calls `shell/checks.sh`. What cannot have checks is left to the ERR trap of `shell/watch.sh`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from guidecheck.regex import lazy_regex
from guidecheck.syntax.instrument.context import Context as Context
from guidecheck.syntax.instrument.marker import marked
from guidecheck.syntax.statements import apply

_FUNCTION = lazy_regex(r"(?m)(?:^|[;&{(]|\bthen|\bdo)\s*(?:function\s+([\w:.-]+)|([\w:.-]+)\s*\(\s*\))")
_SHARES = lazy_regex(r"\b(?:(?:export|declare|typeset)(?:\s+-\w+)*?\s+-\w*f\w*|type(?!\s+-))((?:[ \t]+[\w:.-]+)*)")
_TESTS_A_WAIT = lazy_regex(
    r"(?:\b(?:if|while|until)|(?<!\$)!)[ \t]+wait\s|\bwait[ \t]+[^\s;].*(?:\|\||\n?.*(?:[\[=]|\[\s+|\bcase )\"?\$\?)"
)


@dataclass(frozen=True)
class Instrumented:
    text: str
    #: The functions that it defines, as NAME:LINE:, and with a 1 after that if they have no checks.
    functions: tuple[str, ...] = ()
    #: The other lines that have no checks.
    unchecked: tuple[int, ...] = ()
    #: Whether the text may end with a status other than 0 though nothing failed, as `[ -f x ] && y` does.
    may_end_false: bool = False
    #: Whether it puts a command in the background.
    has_background: bool = False


def survey(texts: Iterable[str]) -> Context:
    """Return what these texts, which run in one shell, say about each other."""
    texts = list(texts)
    whole = "\n".join(texts)
    functions = frozenset(first or second for first, second in _FUNCTION.findall(whole))
    kills = bool(re.search(r"\b(?:p?kill|killall)\b", whole))
    context = Context(functions, kills=kills, tests_waits=bool(_TESTS_A_WAIT.search(whole)))
    if not functions:
        return context
    lists = [set(names.split()) for names in _SHARES.findall(whole)]
    exports_all = re.search(r"\bset\s+(?:-\w*a|-o allexport)", whole) and not re.search(
        r"\bset\s+\+(?:\w*a|o al)", whole
    )
    shared = functions if exports_all or set() in lists or "env_parallel" in whole else functions & set().union(*lists)
    context = replace(context, shared=shared)
    for text in filter(_FUNCTION.search, texts):
        marker = marked(text, 1, context)
        context = replace(context, may_end_false=frozenset(marker.lenient), tests=context.tests | marker.tests)
    return context


def instrument(text: str, first_line: int = 1, context: Context | None = None) -> Instrumented:
    """Return the text with its checks."""
    marker = marked(text, first_line, context or survey([text]))
    return Instrumented(
        apply(text, marker.edits),
        tuple(marker.functions),
        tuple(sorted(marker.unchecked)),
        bool(marker.answers),
        marker.has_background,
    )
