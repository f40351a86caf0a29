"""Finds the shell blocks that a page shows but does not mean to be typed."""

import re
from collections.abc import Sequence

from guidecheck.blocks.labels import PLAIN_LABELS, is_transcript
from guidecheck.plan.infer import commands, cues
from guidecheck.plan.infer.harm import held_back
from guidecheck.plan.infer.model import Guess, Item
from guidecheck.plan.infer.warnings import for_elsewhere
from guidecheck.plan.step import unchecked
from guidecheck.regex import lazy_regex

_OUTPUT_LABELS = (*PLAIN_LABELS, "output", "console", "bash")
_SENTENCE = lazy_regex(r"\s*[A-Z][a-z]+ [a-z]+ [a-z]+\b")
_WORD = lazy_regex(r"[a-z$./~][\w./${}~+-]*|[A-Z]\w*[a-z]|R")


def read_example(item: Item, scripts: Sequence[str], is_elsewhere: bool) -> None:
    """Leave the block unrun if it is warned against, is output, or is a piece of one of the page's job `scripts`.

    `is_elsewhere` says that the whole page is about other machines.
    """
    sentence = cues.introduction(item.lead)
    said = sentence.text if sentence and sentence.paragraph.kind != "heading" else ""
    words = sentence.quote() if sentence else ""
    first_line = item.block.text.strip().partition("\n")[0]
    launches = any(
        each[0] in commands.PARALLEL_LAUNCHERS and not commands.opens_session(each) for each in item.commands
    )
    if item.warning:
        why, words = "The page warns against it", item.warning
    elif is_elsewhere:
        why, words = "The page is about a cloud or a desktop", "".join(item.block.place.headings[:1])
    elif elsewhere := for_elsewhere(item):
        why, words = "It is for another computer or shell", elsewhere
    elif _is_output(item) and (cues.announces_output(said) or _SENTENCE.match(item.block.text)):
        why, words = "It is output", words or first_line
    elif any("..." in each[1:] for each in item.commands if each[0] not in ("echo", "printf")):
        why, words = "It gives a command's general form", first_line
    elif launches and any(" ".join(item.block.text.split()) in script for script in scripts):
        why, words = "It is a piece of a job script", first_line
    elif launches and re.search(r"(?i)\b(?:in|into|to|of) (?:\w+ ){1,4}script", said) and not is_transcript(item.block):
        why = "It is a piece of a job script"
    else:
        return
    message = f"{why}, so it is not typed. To have it run, `match` it in the sidecar, with `instead`."
    item.guess, item.commands = Guess("inline", words, refusal=unchecked(message, "example")), []


def note_promises(items: Sequence[Item]) -> None:
    """Give each step the output that the page promises for it in a block of its own, further down its section."""
    last: Item | None = None
    for item in items:
        block = item.block
        if item.commands or (item.guess and item.guess.submit):
            last = item
        elif last and last.block.place.section == block.place.section and block.label in _OUTPUT_LABELS:
            is_shown = not item.file and (not item.guess or (item.guess.refusal and not item.warning))
            if is_shown and cues.promises_output(item.introduction):
                last.promised += tuple(line for line in block.text.split("\n") if line.strip())


def hold_back(item: Item) -> None:
    """Leave a shell block unrun if it reaches beyond the site's files, or never ends."""
    if refusal := held_back(item.block.text, item.commands, "", is_guess=False):
        item.guess = Guess("inline", item.block.text.strip().partition("\n")[0], refusal=refusal)


def has_alternatives(item: Item) -> bool:
    """Return whether each line loads one version of the same module, or the page says to choose among the lines."""
    found = item.commands
    if not all(len(words) == 3 and words[:2] in (["module", "load"], ["module", "add"]) for words in found):
        return False
    if len(found) < 2 or len(found) != len(re.findall(r"(?m)^[ \t]*[^#\s]", item.block.text)):
        return False
    names = {re.split(r"/(?=v?\d)", words[2])[0] for words in found}
    return len(names) == 1 or bool(cues.ALTERNATIVES.search(item.introduction))


def _is_output(item: Item) -> bool:
    first = item.commands[0]
    if _WORD.fullmatch(first[0]) and (not first[0][0].isupper() or first[0] in ("R", "Rscript")):
        return False
    is_command = any(commands.is_known(words[0]) and commands.is_whole(words) for words in item.commands)
    return not is_command and not is_transcript(item.block)
