"""Says which exit statuses of a command are answers and not failures, as 1 is from `grep -c`."""

import re
from collections.abc import Sequence

from guidecheck.regex import lazy_regex
from guidecheck.syntax.instrument.chains import Member, Pipeline
from guidecheck.syntax.statements import calls, source, split

Statuses = frozenset[int]
NONE: Statuses = frozenset()
FALSE: Statuses = frozenset({1})
ANY: Statuses = frozenset(range(1, 256))
# The shell gives these, with a message, when it cannot start a command.
_NOT_RUN = {126, 127}
_CRASHED = {132, 134, 135, 136, 139}

_GREPS = {"grep", "egrep", "fgrep", "zgrep"}
_BRACKETS = {"[", "[[", "test"}
_TESTS = {*_BRACKETS, *_GREPS, "type", "which", "hash", "command", "cmp", "pgrep"}
_COMPARES = {*_TESTS, "diff"}
_LOOKS = {"ls", "find", "du", "df", "cat", "stat", *_GREPS}
_COUNTER = lazy_regex(r"(\(\(|let\s).*(\+\+|--|[^=!<>]=[^=])")
_STOPS_READING = lazy_regex(r"head\b|read\b|[efz]?grep\b.*\s-[a-zA-Z]*[qml]|sed\b.*q\b|g?awk\b.*\bexit\b")
# These catch SIGPIPE, and end with a status of their own.
_ON_CLOSED_PIPE = {r"python[\d.]*|pip[\d.]*|conda|mamba|spack": {1, 120}, "curl": {23}, "xargs": {125}, "yes": {1}}

_STATUS = r"\$(?:\?|\{\?\}|\{?PIPESTATUS\b[^\s\"')]*)"
_SAVES = lazy_regex(rf"(?:(?:local|declare|export)\s+(?:-\w+\s+)?)?(\w+)=[(\"]*{_STATUS}")
_TEST = r"(?:\[\[?\s|\btest\s|\(\(|\bcase\s)[^\n;]*?"
_COMPARED_WITH = r"\S*?\s*(?:-eq|-ne|[=!]?=)\s*[\"']?(\d+)"
_ONLY_REPORTS = {"echo", "printf", "exit", "return", "date", *_BRACKETS}


def is_test(pipeline: Pipeline) -> bool:
    """Return whether a pipeline asks a question, so that before `&&` its status is an answer."""
    last = pipeline.members[-1]
    if pipeline.is_negated or is_bracket(last) or source(last.node).startswith("(("):
        return True
    found = last.call
    return found is not None and (found.name in _TESTS or found.args[:1] in (("is-loaded",), ("is-avail",)))


def is_bracket(member: Member) -> bool:
    """Return whether it is the shell's own test, or is meant to be, as `[$N = 1]` is."""
    return bool(re.match(r"(?:!\s+)?(?:\[|test\s)", source(member.node)))


def reads_a_file(member: Member) -> bool:
    """Return whether it is a grep that would complain of a missing file."""
    found = member.call
    return bool(
        found and found.name in _GREPS and not any(re.match(r"-[a-zA-Z]*s|--no-m", word) for word in found.args)
    )


def shown(member: Member, rest: str) -> Statuses:
    """Return the statuses that are meant if the page shows the output: a difference, or a status that is printed."""
    if re.match(rf"(?:echo|printf)\s[^\n;]*{_STATUS}", _from_next_command(rest)):
        return ANY - _NOT_RUN - _CRASHED
    return FALSE if member.call and member.call.name in ("diff", "cmp") else NONE


def by_design(member: Member) -> Statuses:
    """Return the statuses with which a command ends though it has done what it was asked."""
    found = member.call
    name, args = (found.name, found.args) if found else ("", ())
    counts = name in _GREPS and any(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--count", word) for word in args)
    reads_to_the_end = name == "read" and any(re.match(r"-[ers]*d", word) for word in args)
    if member.is_silenced and name in ("kill", "pkill", "killall", "rm", "rmdir", "unalias"):
        return FALSE
    return FALSE if counts or reads_to_the_end or name == "expr" or _COUNTER.match(source(member.node)) else NONE


def of_purge(pipeline: Pipeline) -> Statuses:
    """Return 1 for a `module purge` that nothing hangs on. `shell/modules.sh` keeps that for a sticky module."""
    found = pipeline.members[-1].call
    return (
        FALSE if found and found.name in ("module", "ml") and "purge" in found.args and not pipeline.operator else NONE
    )


def early_in_pipeline(member: Member, later: Sequence[Member]) -> Statuses:
    """Return the statuses that are no failure in a command whose output the `later` ones read."""
    found = member.call
    if is_bracket(member) or found is None:
        return FALSE if is_bracket(member) else by_design(member)
    answers = set(by_design(member))
    if found.name in _COMPARES:
        answers.add(1)
    if found.name == "xargs" and _GREPS.intersection(found.args):
        answers.add(123)
    if (member.is_silenced and found.name in _LOOKS) or {"-h", "-help", "--help"} & {*found.args}:
        answers |= {1, 2}
    if found.name == "yes" or any(_STOPS_READING.match(source(each.node)) for each in later):
        answers.update(*(each for names, each in _ON_CLOSED_PIPE.items() if re.fullmatch(names, found.name)))
    return frozenset(answers)


def looked_at(pipeline: Pipeline, rest: str, is_typed: bool) -> Statuses:
    """Return the statuses that the text after a pipeline provides for, as `if [ $? -eq 124 ]` does for 124.

    To print a status, or only to say that something failed, does not provide for it. At a prompt (`is_typed`), to
    print PIPESTATUS does.
    """
    rest = _from_next_command(rest)
    if not re.match(rf"[^\n;]*{_STATUS}", rest):
        return NONE
    is_meant = any(is_bracket(each) or _is_question(each) for each in pipeline.members)
    handled = ANY if is_meant or pipeline.members[-1].is_silenced else ANY - _NOT_RUN - _CRASHED
    if saved := _SAVES.match(rest):
        status = rf"(?:\$\{{?|(?<=\(\()\s*){saved[1]}\b"
        test = re.search(_TEST + status, rest)
    else:
        status = _STATUS
        test = re.match(rf"(?:(?:if|while|until)\s+)?(?:!\s+)?{_TEST}{status}", rest)
    if not test:
        return handled if reads_pipestatus(rest) and (is_typed or is_meant) else NONE
    reply = rest[rest.rfind("\n", 0, test.start()) + 1 :]
    named = {int(number) for number in re.findall(status + _COMPARED_WITH, reply.partition("\n")[0])}
    if named and 0 not in named:
        return frozenset(named | {int(number) for number in re.findall(status + _COMPARED_WITH, reply)}) & ANY
    return handled if is_meant or not _only_reports(reply) else NONE


def reads_pipestatus(rest: str) -> bool:
    """Return whether the next command of the text reads PIPESTATUS."""
    return bool(re.match(r"[^\n;]*PIPESTATUS", _from_next_command(rest)))


def _from_next_command(rest: str) -> str:
    return re.sub(r"^(?:[\s;]|#.*)*", "", rest)


def _is_question(member: Member) -> bool:
    """Return whether a command is run for its status alone."""
    found = member.call
    return found.name in (*_COMPARES, "false", "exit") if found else bool(re.match(r"\(\s*exit\b", source(member.node)))


def _only_reports(text: str) -> bool:
    """Return whether the text's first statement does no more than say that something has failed."""
    statement = next(iter(split(text)), None)
    if statement is None or not re.search(r"(?i)fail|error|wrong|abort|crash", statement.text):
        return False
    return all(each.name in _ONLY_REPORTS for each in calls(statement.text))
