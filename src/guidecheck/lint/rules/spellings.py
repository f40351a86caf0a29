"""Reports a name that a page spells in one way just once, and nearly so everywhere else."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from guidecheck.lint.finding import Flaw
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.syntax.spellings import is_one_slip, is_swap

#: For each rule, the names that it compares: a file's with its ending or a folder's within a path, and a variable's.
_NAMES = {
    "file-name": re.compile(r"(?<=/)[\w-]{6,}(?=/)|(?<![\w.$-])[\w-]{5,}\.[a-z]\w{0,5}(?![\w.(-])", re.ASCII),
    "variable-name": re.compile(r"\$\{?([A-Za-z_]\w{5,})", re.ASCII),
}
_NOT_NAMES = re.compile(r"\w+://\S+|(?<!\S)#.*")


@rule(*_NAMES, given="page")
def lone_spellings(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    texts = [(each, _NOT_NAMES.sub("", each.script.text)) for each in readings if each.script.kind != "other"]
    whole = "\n".join(text for each, text in texts if each.script.place != "here-document")
    for name, pattern in _NAMES.items():
        counts = Counter[str](pattern.findall(whole))
        usual = [word for word, count in counts.items() if count > 1]
        for word in (word for word, count in counts.items() if count == 1 and usual):
            if (meant := _meant(word, usual)) and _is_lone(word, page):
                message = f"only this line has `{word}`, and others have `{meant}`. Use one name for both."
                for reading, text in texts:
                    for line, row in enumerate(text.split("\n"), reading.script.line):
                        if word in pattern.findall(row):
                            yield reading.block, Flaw(line, name, "warning", message)


def _meant(word: str, usual: Iterable[str]) -> str:
    """Return a name from which this one differs by letters that were swapped, or by one added or left out in a word."""
    for other in usual:
        if other[0] == word[0] and is_one_slip(word, other):
            at = next((at for at, pair in enumerate(zip(word, other, strict=False)) if pair[0] != pair[1]), None)
            longer = max(word, other, key=len)
            # A letter at either end of a word makes a plural, or tells two things apart.
            is_inner = at and len(around := longer[at - 1 : at + 2]) == 3 and around.isalpha()
            if is_inner and (len(word) != len(other) or is_swap(word, other)):
                return other
    return ""


def _is_lone(word: str, page: Page) -> bool:
    """Return whether nothing else on the page has the name: no output, no assignment and no inline code."""
    texts = [*(block.text for block in page.blocks), *(span.text for each in page.prose for span in each.spans)]
    return len(re.findall(rf"(?<![\w-]){re.escape(word)}(?![\w-])", "\n".join(texts))) == 1
