"""Holds the one set of words for pages and results, which banners, marks, the status page and the terminal share."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from guidecheck.results import Result, Status
from guidecheck.results.nodes.summary import LOGIN_ALONE
from guidecheck.results.page_status import PageStatus

Tone = Literal["bad", "doubt", "good", "trial", "plain"]
#: Worst first.
TONES: tuple[Tone, ...] = ("bad", "doubt", "good", "trial", "plain")


class Word(NamedTuple):
    """Holds a state in words. It has a sign as well as a tone, so that nothing is said by colour alone."""

    text: str
    tone: Tone
    sign: str
    #: What the key says of it.
    meaning: str


_STAND_IN = " That was on a stand-in, which says nothing of the cluster itself."
_PAGE_STYLES: dict[str, tuple[Tone, str]] = {
    "verified": ("good", "✓"),
    "failing": ("bad", "✗"),
    "rehearsed": ("trial", "◐"),
    "stale": ("doubt", "!"),
    "changed": ("doubt", "!"),
    "never": ("plain", "–"),
}
_RESULTS = {
    Status.PASSED: Word("Passed", "good", "✓", "It was seen to work."),
    Status.FAILED: Word("Failed", "bad", "✗", "It was tried, and did not work."),
    Status.ERROR: Word("Could not be checked", "doubt", "?", "A login, a queue or a limit got in the way."),
    Status.KNOWN: Word("Known to fail", "doubt", "!", "It failed, as its author has declared that it would."),
    Status.BLOCKED: Word("Not reached", "plain", "–", "Something before it did not pass."),
    Status.UNCHECKED: Word("Not checked", "plain", "–", "It was not run."),
}
#: By a result's `reason`.
_PARTIAL_PASSES = {
    "shrunk": Word("Passed at a smaller size", "doubt", "✓", "Its job worked with fewer nodes, GPUs or tasks."),
    "output": Word("Passed with other output", "doubt", "✓", "It worked, but did not print what the page shows."),
    LOGIN_ALONE: Word("Passed on the login node alone", "doubt", "✓", "No compute node was checked."),
}


def page_word(status: PageStatus) -> Word:
    tone, sign = _PAGE_STYLES[status.state]
    is_rehearsal = status.target == "rehearsal" and bool(status.checked or status.state != "never")
    return Word(status.label, tone, sign, status.meaning + _STAND_IN * is_rehearsal)


def status_word(status: Status, target: str = "live", is_old: bool = False, reason: str = "") -> Word:
    """Return the word for a step, a task, a node or a run. A pass that `is_old` is no longer to be relied on."""
    word = _RESULTS[status]
    if status is Status.PASSED:
        word = _PARTIAL_PASSES.get(reason, word)
        if is_old:
            meaning = (
                f"{word.meaning} That is too long ago, it has been edited since, or a later record cannot be read."
            )
            word = Word(f"{word.text} earlier", "doubt", "!", meaning)
    if target == "rehearsal" and status not in (Status.BLOCKED, Status.UNCHECKED):
        tone = "trial" if word.tone == "good" else word.tone
        word = Word(f"{word.text} in rehearsal", tone, word.sign, word.meaning + _STAND_IN)
    return word


def result_word(result: Result, is_old: bool = False) -> Word:
    return status_word(result.status, result.target, is_old, result.reason)


def tally(words: Iterable[Word]) -> list[tuple[Word, int]]:
    """Return how often each word occurs, the worst first."""
    return sorted(Counter(words).items(), key=lambda pair: (TONES.index(pair[0].tone), pair[0].text))
