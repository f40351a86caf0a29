"""Finds the blocks that a page warns against, or gives for another machine or shell, wherever it says so."""

from collections.abc import Sequence

from guidecheck.pages.model import Paragraph
from guidecheck.plan.infer import cues
from guidecheck.plan.infer.model import Item
from guidecheck.regex import lazy_regex

_BAD_TITLE = lazy_regex(
    r"(?i)^\W*(?:danger|error|failure|bug)\b|\b(?:wrong|bad|incorrect|broken|don['’]?ts?|do not|never|what not to do"
    r"|common (?:mistakes|pitfalls)|anti-?patterns?)\b|❌"
)
_BAD_HEADING = lazy_regex(
    r"(?i)what not to|common mistakes|\bdon['’]ts\W*$(?<!and don.ts)|bad (?:practice|example)|anti-?pattern|wrong way"
)
_BAD_COMMENT = lazy_regex(
    r"(?im)#\W*(?:(?:don['’]?t|do not|never) (?:do|run) (?:this|it)|(?:wrong|bad|incorrect)\W*$|❌)"
)
_AHEAD = lazy_regex(r"(?i)\b(?:below|following|this|these|next)\b")
_MANY = lazy_regex(r"(?i)\b(?:commands|examples|scripts) below\b|\b(?:following|these) (?:commands|examples|scripts)\b")
_BACK = lazy_regex(
    r"(?i)\b(?:never|do not|don['’]t) (?:run|do|type|submit) (?:it|this|that|the \w+ above|the above(?: \w+)?)\W*$"
)
_PUTS_RIGHT = lazy_regex(r"(?i)\b(?:instead|correct|right|better|good)\b")
_OWN_COMPUTER = lazy_regex(
    r"(?i)\b(?:on|from) (?:your|the|a) (?:(?:own|local|personal|home) )+(?:laptop|computer|machine|pc|workstation)\b"
    r"|\b(?:on|from) your (?:laptop|computer|pc)\b"
)
_MAY_BE_ELSEWHERE = lazy_regex("aptop|omputer|achine|PC|pc|orkstation|csh|fish")
_OTHER_SHELL = lazy_regex(r"(?i)\b(?:for|in|with|using|use) (?:the )?(?:t?csh|fish)\b(?!.*\bbash)")


def mark_warnings(shown: Sequence[Item]) -> None:
    """Note on each block the words with which the page warns against it."""
    lasting, section = "", -1
    for item in shown:
        if item.block.place.section != section or any(_PUTS_RIGHT.search(each.text) for each in item.lead if lasting):
            lasting, section = "", item.block.place.section
        said = _forbidding(item.lead[-1]) if item.lead else ""
        lasting = said if _MANY.search(said) else lasting
        item.warning = said or lasting or _in_a_title(item) or _from_below(item)


def for_elsewhere(item: Item) -> str:
    """Return the words by which the page gives a block for the reader's own computer, or for another shell."""
    sentence = cues.introduction(item.lead) if item.lead and _MAY_BE_ELSEWHERE.search(item.lead[-1].text) else None
    said = sentence.quote() if sentence else ""
    # A page's ssh and scp are typed there too, and are followed as the way to the site.
    is_the_way_in = any(words[0] in ("ssh", "scp", "rsync", "sftp") for words in item.commands)
    if (_OWN_COMPUTER.search(said) and not is_the_way_in) or _OTHER_SHELL.search(said):
        return said
    return "setenv" if any(words[0] == "setenv" for words in item.commands) else ""


def _forbidding(paragraph: Paragraph) -> str:
    """Return the sentence that warns against what comes next. One that ends in a full stop must point ahead."""
    if paragraph.kind == "heading" or not cues.may_forbid(paragraph.text):
        return ""
    said = [*cues.sentences(paragraph)]
    for place, sentence in enumerate(said):
        text = sentence.text.strip()
        is_last = place == len(said) - 1
        points_ahead = _MANY.search(text) or (is_last and (not text.endswith(".") or _AHEAD.search(text)))
        is_put_right = any(_PUTS_RIGHT.search(each.text) for each in said[place + 1 :])
        if points_ahead and not is_put_right and cues.forbids(text):
            return sentence.quote()
    return ""


def _in_a_title(item: Item) -> str:
    block = item.block
    titles = [*block.place.containers, *(tab.title for tab in block.tabs), block.title or ""]
    found = [title for title in titles if title and "." not in title[:-1] and _BAD_TITLE.search(title)]
    is_put_right = bool(item.lead and _PUTS_RIGHT.search(item.lead[-1].text))
    found += [title for title in block.place.headings[-1:] if _BAD_HEADING.search(title) and not is_put_right]
    comment = _BAD_COMMENT.search(block.text) if "#" in block.text else None
    return found[0] if found else comment[0] if comment else ""


def _from_below(item: Item) -> str:
    if not item.trail or not any(word in item.trail[0].text for word in ("ever ", "o not ", "on't ", "on’t ")):
        return ""
    said = cues.sentences(item.trail[0])
    return next((each.quote() for each in said if _BACK.search(each.text) and ":" not in each.text), "")
