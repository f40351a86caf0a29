"""Spells the calls of `shell/checks.sh`, in POSIX shell."""

from guidecheck.syntax.instrument.answers import ANY, NONE, Statuses

_SIGPIPE = 141


def check(line: int, answers: Statuses = NONE, counts_sigpipe: bool = False) -> str:
    """Return the command that reports the last status as a failure on that line, unless it is 0 or an answer."""
    failed, passed = f'__gc_failed "$?" {line} "${{_-}}" && :', '__gc_return "$?" "${_-}" && :'
    if not answers:
        arms = f"(*) {failed};;"
    elif len(answers) < len(ANY) / 2:
        arms = f"({'|'.join(map(str, sorted(answers)))}) {passed};; (*) {failed};;"
    else:
        arms = f"({'|'.join(map(str, sorted(ANY - answers)))}) {failed};; (*) {passed};;"
    if counts_sigpipe and _SIGPIPE not in answers:
        arms = f'({_SIGPIPE}) __gc_cut_off "$?" {line} "${{_-}}" && :;; {arms}'
    return f"{{ case $? in (0) ;; {arms} esac; }} 2>/dev/null"


def aside(function: str, *arguments: object) -> str:
    """Return a call of checks.sh that keeps `$?` and `$_`, and that `set -x` does not show."""
    words = " ".join([function, '"$?"', *map(str, arguments), '"${_-}"'])
    return f'{{ {words} && : "${{_-}}"; }} 2>/dev/null'
