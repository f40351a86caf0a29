"""Confines bkill, and the commands that stop, resume or change a job, to the page's own jobs."""

import re
from collections.abc import Callable, Collection, Sequence

from guidecheck.done import Ask
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Cancellation
from guidecheck.schedulers.lsf import UNFOLLOWED
from guidecheck.schedulers.lsf.options import BSUB, DashOptions
from guidecheck.syntax.options import Option, last_values, words_of

_FILTERS = ("app", "g", "sla", "J", "m", "q", "u", "stat")
_COMMON = f"h V {' '.join(f'{name}=' for name in _FILTERS)}"
#: Each command's options, and the part of its operands that names jobs.
_COMMANDS = {
    "bkill": (DashOptions(f"{_COMMON} l b r d s= C="), slice(None)),
    "bstop": (DashOptions(f"{_COMMON} a C="), slice(None)),
    "bresume": (DashOptions(f"{_COMMON} C="), slice(None)),
    "brequeue": (DashOptions(f"{_COMMON} a d e r p H"), slice(None)),
    "bswitch": (DashOptions(_COMMON), slice(1, None)),
    "bbot": (DashOptions("h V"), slice(1)),
    "bmod": (BSUB, slice(None)),
}
#: What bmod may change. The rest might make a job larger, send mail, lose our tag, or write outside the workspace.
_HARMLESS = {"W", "We", "M", "c", "q", "P", "J", "w", "b", "t", "sp", "r", "rn"}
_STATES = {"run": "-r", "pend": "-p", "susp": "-s"}
_JOB = lazy_regex(r"(\d+)(\[[\d,:-]+\])?")

#: Gives the ids of the account's open jobs that some filters choose.
Chooser = Callable[[Sequence[Option]], Collection[str]]


def chosen_by(ask: Ask, filters: Sequence[Option]) -> list[str]:
    """Ask which jobs these filters choose. Beside a job's id LSF ignores them, so they cannot be passed on."""
    states = [_STATES.get(each.value or "", "-r") for each in filters if each.name == "stat"]
    done = ask(["bjobs", "-noheader", "-o", "jobid", *states, *words_of(filters, without=["stat"])])
    if done.status and not re.search(r"No .*job found|is not found", done.stderr + done.stdout):
        raise SiteError(f"bjobs did not say which jobs are meant: {done.stderr.strip()}")
    return re.findall(r"(?m)^(\d+)\b", done.stdout)


def confine(
    command: str, arguments: Sequence[str], own: Collection[str], still_open: Collection[str], choose: Chooser
) -> Cancellation:
    """Return the command's arguments without any job that is not the page's. Raises SiteError on an unknown one."""
    if list(arguments) in (["-h"], ["-V"]) or [command, *arguments] == ["bkill", "-l"]:
        return Cancellation(list(arguments))
    if command in UNFOLLOWED:
        return Cancellation(None, unbounded="what it starts or changes could not be held to the page's own jobs")
    table, place = _COMMANDS[command]
    options, operands = table.parse(arguments, permute=True, guess=False)
    if unknown := next((each for each in options if not each.known or table.lacks_value(each)), None):
        raise SiteError(f"guidecheck cannot read {unknown.words[0]} of {command}, so that was not run.")
    if reason := _unbounded(command, options):
        return Cancellation(None, unbounded=reason)
    values, named = last_values(options), operands[place]
    filters = [] if command == "bmod" else [each for each in options if each.name in _FILTERS]
    takes_all = "0" in named or "stat" in values or (command == "bstop" and "a" in values)
    if not (named or filters or takes_all):
        return Cancellation(None, complaint=f"{command}: a job ID, or an option that chooses jobs, must be given.")
    if is_narrowed := takes_all or not named:
        matching = choose(filters) if filters else still_open
        found = sorted((job for job in still_open if job in matching), key=int)
        # With no id, not even 0, LSF takes the last job that matches.
        named = [*(name for name in named if name != "0"), *(found if takes_all else found[-1:])]
    jobs = {name: match[1] for name in named if (match := _JOB.fullmatch(name)) and match[1] in own}
    operands[place] = jobs
    kept = [each for each in options if each not in filters and (command, each.name) != ("bstop", "a")]
    return Cancellation(
        [*words_of(kept), *operands] if jobs else None,
        own=list(jobs.values()),
        foreign=[name for name in named if name not in jobs],
        is_narrowed=is_narrowed,
        # Another signal need not end the job.
        is_filtered=values.get("s", "9").upper().removeprefix("SIG") not in ("9", "KILL", "15", "TERM", "2", "INT"),
    )


def _unbounded(command: str, options: Sequence[Option]) -> str:
    for each in options:
        if command == "bmod" and (each.name not in _HARMLESS or "[" in (each.value or "")):
            return f"with {each.words[0]}, the job could not be held to the site's terms"
        if (command, each.name) == ("bkill", "d"):
            return "with -d, a job that was killed would look as if it had worked"
    return ""
