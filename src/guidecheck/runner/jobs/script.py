"""Makes the copy of a script that logs what fails in it."""

from dataclasses import replace
from itertools import pairwise
from shlex import quote

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.headers import first_command, is_bash
from guidecheck.syntax.instrument import Context, Instrumented, instrument, survey
from guidecheck.syntax.instrument.checks import aside, check
from guidecheck.syntax.statements import calls, parse, split

# After an error in an expansion, as in `$(( $UNSET / 2 ))`, bash drops the statement, and its checks with it.
_MAY_BE_DROPPED = lazy_regex(r"\$(\(\(|[{\[])")
_BRACES = lazy_regex(r"""\$\{[^{}()`'"\n]*\}""")
_ERREXIT = lazy_regex(r"(?m)^#!.*\s-[a-z]*e|\bset\s+(?:-[a-z]*e|-o\s+errexit)")


def checked(script: str, context: Context, offset: int = 0) -> Instrumented:
    """Return a whole script with its checks. They give a line as its number plus `offset`."""
    context = replace(context, following=None, is_posix_errexit=not is_bash(script) and bool(_ERREXIT.search(script)))
    code = instrument(script, offset + 1, context)
    lines = code.text.split("\n")
    # tree-sitter gives up on a bad substitution, which is one of those errors.
    plain = _BRACES.sub("${x}", script) if parse(script).has_error else script
    for one, following in pairwise(split(plain)):
        line = offset + one.line + 1
        may_drop = _MAY_BE_DROPPED.search(one.text) or any(name in one.text for name in context.functions)
        if may_drop and (context.lines is None or line in context.lines):
            after = "\n".join(plain.split("\n")[following.line :])
            if not instrument(one.text, context=replace(context, following=after)).may_end_false:
                lines[following.line] = f"{check(line)}; {lines[following.line]}"
    if code.has_background:
        lines += ["", aside("__gc_collect"), ""]
    return replace(code, text="\n".join(lines))


def unawaited(script: str) -> str:
    """Return the last line for a job's script, which reports work that the job's end would cut off.

    That is what its last statement, other than those which only print, has left in the background.
    """
    work = [
        each for each in split(script) if not {call.name for call in calls(each.text)} <= {"echo", "printf", "date"}
    ]
    return f"{aside('__gc_unawaited', work[-1].line + 1)}\n" if work and not parse(script).has_error else ""


def unchecked(script: str, offset: int = 0) -> Instrumented:
    """Return a script with no checks, for the ERR trap alone to watch."""
    functions = tuple(f"{name}:0:" for name in sorted(survey([script]).functions))
    return Instrumented(script, functions, tuple(range(offset + 1, offset + script.count("\n") + 2)))


def opening(code: Instrumented, state: str, file: str, **settings: object) -> str:
    """Return the commands with which a copy loads `file`, from our folder in the workspace."""
    lists = {"unchecked": " ".join(map(str, code.unchecked)), "functions": " ".join(code.functions)}
    values = " ".join(
        f"__gc_{name}={quote(str(value))}" for name, value in {"state": state, **lists, **settings}.items()
    )
    return f"{values}; . {quote(f'{state}/{file}')};"


def before_first_command(script: str, commands: str) -> str:
    """Return the script with these commands on the line of its first, so that its lines keep their numbers."""
    lines = script.split("\n")
    if (first := first_command(script)) is not None:
        lines[first] = f"{{ {commands} }} 2>/dev/null; {lines[first]}"
    return "\n".join(lines)
