"""Confines qdel, and the commands that hold, signal or change a job, to the page's own jobs."""

import re
from collections.abc import Collection, Sequence

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Cancellation
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.syntax.options import Option, Options, words_of

#: Each command's options, and how many operands stand before its jobs.
CHANGERS = {
    "qalter": (Options("a= A= c= e= h= j= k= l= m= M= n N= o= p= P= q r= R= S= t= u= v= W= x= version"), 0),
    "qhold": (Options("h= t= version"), 0),
    "qrls": (Options("h= t= version"), 0),
    "qsig": (Options("a s= version"), 0),
    "qrerun": (Options("f W= version"), 0),
    "qorder": (Options("version"), 0),
    "qmove": (Options("version"), 1),
    "qmsg": (Options("E O version"), 1),
}
_GROWS = lazy_regex(r"(?:^|,)\s*(select|nodes|procs|place|n?gpus|naccelerators)=")


def confine_qdel(arguments: Sequence[str], own: Collection[str], still_open: Collection[str]) -> Cancellation:
    options, named = pbs.QDEL.parse(arguments, permute=True, guess=False)
    if not named and all(option.known for option in options):
        return Cancellation(list(arguments))
    # A site's own option might choose jobs too.
    return _confined(words_of(option for option in options if option.known), named, own, still_open)


def openpbs_complaint(command: str, arguments: Sequence[str]) -> str:
    """Return what OpenPBS says to the forms that only the others take. These are never put to it, in case it obeys."""
    table, skipped = CHANGERS.get(command, (pbs.QDEL, 0))
    options, named = table.parse(arguments, permute=True, guess=False)
    if command == "qdel" and (
        wrong := next((each for each in options if each.name not in ("W", "x", "version")), None)
    ):
        return f"qdel: invalid option -- '{wrong.words[0][1]}'"
    word = next((name for name in named[skipped:] if name.lower() == "all"), "")
    return word and f"{command}: illegally formed job identifier: {word}"


def confine_change(
    command: str, arguments: Sequence[str], own: Collection[str], still_open: Collection[str]
) -> Cancellation:
    """Return the arguments of one of `CHANGERS`, without any job that is not among the page's `own`."""
    table, skipped = CHANGERS[command]
    options, operands = table.parse(arguments, permute=True, guess=False)
    if not operands[skipped:]:
        return Cancellation(list(arguments))
    if command == "qmove" and "@" in operands[0]:
        return Cancellation(None, unbounded="it names a server, where the job could not be followed")
    if command == "qalter" and (reason := next(filter(None, map(_unbounded, options)), "")):
        return Cancellation(None, unbounded=reason)
    sends_mail = (each for each in options if each.name == "m" and re.fullmatch("[abe]+", each.value or ""))
    words = [*words_of(options), *(["-m", "n"] if any(sends_mail) else []), *operands[:skipped]]
    return _confined(words, operands[skipped:], own, still_open)


def _unbounded(option: Option) -> str:
    """Return why a job must not be changed in this way once it has been held to the site's terms, or ""."""
    value = option.value or ""
    if option.name == "l" and _GROWS.search(value):
        return "it changes the job's size"
    is_staged = option.name == "W" and re.search("stage(in|out)|sandbox", value)
    return "it changes where PBS writes" if is_staged or option.name in ("k", "o", "e") else ""


def _confined(
    words: list[str], named: Sequence[str], own: Collection[str], still_open: Collection[str]
) -> Cancellation:
    ours = {job.removesuffix("[]"): job for job in own if job}
    is_all = any(name.lower() == "all" for name in named)
    jobs = {name: ours.get((pbs.parse_job(name) or ("",))[0]) for name in (still_open if is_all else named)}
    kept = {name: job for name, job in jobs.items() if job and "@" not in name}
    return Cancellation(
        [*words, *kept] if kept else None,
        own=list(kept.values()),
        foreign=[name for name in jobs if name not in kept],
        is_narrowed=is_all or not named,
        counts_ended=True,  # as Slurm's qdel does
    )
