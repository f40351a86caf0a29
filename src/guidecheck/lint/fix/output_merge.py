"""Choose which shown lines stay, and which real lines replace the others."""

from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from typing import NamedTuple

from guidecheck.regex import lazy_regex
from guidecheck.syntax.shown import count_found

_MOST_NEW, _AT_EACH_END = 20, 5
# The lines on both sides of this one are cut. shell/output.py writes it.
_LEFT_OUT = lazy_regex(r"(?m)^.*\n\[\.\.\. [\d,]+ bytes left out \.\.\.\]\n.*$")


class Kept(NamedTuple):
    """Stand for a shown line that stays, by its index among the shown lines."""

    place: int


def merged(sought: Sequence[str], printed: str) -> list[Kept | str]:
    """Return the lines to show. `sought` has each shown line as it was compared, or "" if it was not."""
    real = _LEFT_OUT.sub("...", printed).split("\n")
    # A line that is blank or all `...` is found in any output.
    claims = [at for at, line in enumerate(sought) if not count_found([line], "")]
    keys = [sought[at].strip() for at in claims]
    distinct = list(dict.fromkeys(keys))
    matches = [next((key for key in distinct if count_found([key], line)), None) for line in real]
    runs = SequenceMatcher(None, keys, matches, autojunk=False).get_matching_blocks()
    pairs = [(claims[run.a + step], run.b + step) for run in runs for step in range(run.size)]
    lines: list[Kept | str] = []
    shown_from = real_from = 0
    for shown_to, real_to in [*pairs, (len(sought), len(real))]:
        if stale := [sought[at] for at in claims if shown_from <= at < shown_to]:
            lines += _abridged(real[real_from:real_to], stale)
        else:  # What the author left out stays out.
            lines += map(Kept, range(shown_from, shown_to))
        lines += [Kept(shown_to)] * (shown_to < len(sought))
        shown_from, real_from = shown_to + 1, real_to + 1
    full = [at for at, line in enumerate(lines) if isinstance(line, Kept) or line.strip()]
    return lines[full[0] : full[-1] + 1] if full else []


def _abridged(real: list[str], stale: list[str]) -> list[str]:
    """Return all the lines if they are few. Else those most like the stale ones or, for want of any, both ends."""
    if sum(bool(line.strip()) for line in real) <= max(_MOST_NEW, 2 * len(stale)):
        return real
    full = [at for at, line in enumerate(real) if line.strip()]
    chosen = {real.index(close) for line in stale for close in get_close_matches(line, real, n=1)}
    chosen = chosen or {*full[:_AT_EACH_END], *full[-_AT_EACH_END:]}
    lines: list[str] = []
    for at in full:
        if at in chosen or lines[-1:] != ["..."]:
            lines.append(real[at] if at in chosen else "...")
    return lines
