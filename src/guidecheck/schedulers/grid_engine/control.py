"""Holds qdel, and the commands that change jobs, to the page's own jobs. Only their ids reach Grid Engine."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from guidecheck.done import Ask, output_of
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Cancellation
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.listing import rows
from guidecheck.syntax.options import Option, words_of

_NEVER = {
    "qresub": "its copy of a job could not be watched",
    "qrsub": "a reservation cannot be held to the site's limits",
    "qrdel": "it would remove a reservation that is not the page's",
    "qsh": "it needs a screen",
}
#: What qalter may change. The rest could make a job larger, move its files, or take our tag or our shell from it.
_ALTERABLE = lazy_regex(r"[aAfhlmMpPqrRtuvVw]|ac|hard|soft|hold_jid(_ad)?|js|notify|now|tc|verify")
#: The actions of qmod that take jobs, each with the form of it that takes no queue.
_ON_JOBS = {f"-{name}{only}": f"-{name}j" for name in ("c", "r", "s", "us") for only in ("", "j")}
_ID = lazy_regex(r"(\d+)(\.[\d:-]+)?")


def confine(
    ask: Ask | None, command: str, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]
) -> Cancellation:
    """Return the command's arguments, with the page's jobs in place of names, patterns and `-u`.

    Without `ask`, no name is known to be that of a job of the page's.
    """
    if not arguments or arguments[0] == "-help":
        return Cancellation(None, unbounded=_NEVER[command]) if command == "qsh" else Cancellation(list(arguments))
    if command in _NEVER:
        return Cancellation(None, unbounded=_NEVER[command])
    if command == "qmod":
        flags = [word for word in arguments if word.startswith("-") and word not in ("-f", "-t")]
        if len(flags) != 1 or flags[0] not in _ON_JOBS:
            return Cancellation(None, unbounded="only one action at a time, and only on jobs, is followed")
        confined = _confine(ask, [word for word in arguments if word not in (*flags, "-f")], own, still_open)
        action = ["-f"] * ("-f" in arguments) + [_ON_JOBS[flags[0]]]
        return replace(confined, arguments=confined.arguments and [*action, *confined.arguments])
    for option in sge.QALTER.parse(arguments, permute=True)[0]:
        has_gpus = option.name == "l" and any(map(sge.is_gpu, sge.pairs(option.value or "")))
        if not _ALTERABLE.fullmatch(option.name) or has_gpus:
            return Cancellation(None, unbounded=f"with `{' '.join(option.words)}`, a job may escape the site's limits")
    return _confine(ask, arguments, own, still_open)


def _confine(
    ask: Ask | None, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]
) -> Cancellation:
    options = sge.QALTER.parse(arguments, permute=True)[0]
    users = [user for option in options if option.name == "u" for user in (option.value or "").split(",")]
    named = list(_named(arguments))
    if users and ask:
        user = output_of(ask, "id", "-un").strip()
        if not any(fnmatchcase(user, each) for each in users):
            return Cancellation(None, foreign=[f"of {users[0]}"])
    if not named and not users:
        return Cancellation(None, complaint="ERROR! no job is named")
    kept, foreign = [] if named else list(still_open), []
    is_by_name = not all(_ID.fullmatch(name) for name, _ in named)
    listed = rows(ask, "-s", "prsz")[1] if ask and is_by_name else []
    names = {row["JB_job_number"]: row.get("JB_name", "") for row in listed if row["JB_job_number"] in own}
    for name, tasks in named:
        if found := _ID.fullmatch(name):
            jobs, tasks = [found[1]] * (found[1] in own), found[2] or tasks
        else:
            jobs = [job for job, each in names.items() if fnmatchcase(each, name)]
        kept += [job + tasks for job in jobs]
        foreign += [name] * (not jobs and name != "*")
    words = words_of((_without_mail(each) for each in options), without=["t", "u"])
    return Cancellation(
        [*words, *dict.fromkeys(kept)] if kept else None,
        own=list(dict.fromkeys(each.partition(".")[0] for each in kept)),
        foreign=foreign,
        is_narrowed=is_by_name or not named,
    )


def _named(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each job that the arguments name, with the tasks that a `-t` after it chooses, as in `.1-3`."""
    rest = sge.QALTER.parse(arguments)[1]
    while rest:
        first, (after, rest) = rest[0], sge.QALTER.parse(rest[1:])
        tasks = next((f".{option.value}" for option in after if option.name == "t"), "")
        *others, last = first.split(",")
        yield from ((name, "") for name in others if name)
        yield from [(last, tasks)] * bool(last)


def _without_mail(option: Option) -> Option:
    return replace(option, words=("-m", "n")) if option.name in ("m", "M") else option
