"""Recognises what a page's English says of the code beside it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from guidecheck.pages.model import CODE, PagePosition, Paragraph, Span
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import SUPPORTED, Role, commands_for

_END = lazy_regex(rf"[.!?](?<!\be\.g.)(?<!\bi\.e.)(?<!\betc.)(?<!\bvs.)(?<!\bcf.)\)?\s+(?=[A-Z(\"'{CODE}])")
_NOT = r"(?:\bnot|n['’]t|\bnever|\bno longer)"
_FORBIDS = lazy_regex(
    rf"(?i)(?:\b(?:do|should|must|can|could|may)\s?{_NOT}|\bnever|\bcan['’]t)(?: \w+ly| ever| just| be| try to)*"
    r" (?:run|do|done|use|used|type|execute|submit|try|call|write|launch|start)\b"
    r"|\bavoid\b.{0,30}\b(?:this|these|following|like|such as)\b(?! \w* ?by\b)"
    rf"|{_NOT} (?:work|recommended|allowed|permitted)\b|\b(?:will|would) fail\b"
    r"|^\W*(?:wrong|bad|incorrect|don['’]t|do not|instead of|rather than)\b"
    r"|\b(?:wrong|bad|incorrect|broken|faulty|dangerous) (?:way|example|script|practice|usage|command)"
    r"|\b(?:is|are) (?:wrong|incorrect|a mistake|forbidden|prohibited|dangerous|discouraged)\b|\bcommon mistake"
    r"|\bnot to do\b|(?<!if you )\b(?:get|gives?|causes?|results? in) an error\b"
    r"|\b(?:is|are|be|gets) (?:rejected|refused)\b"
    r"|\b(?:fail|crash|error|bug|wrong)\w* (?:on purpose|deliberately)"
    r"|\b(?:deliberate|intentional)(?:ly)? (?:bug|err|wrong)"
)
_MAY_FORBID = (
    *("not", "n't", "n’t", "never", "longer", "avoid", "instead", "rather", "purpose", "deliberate", "intention"),
    *("fail", "wrong", "bad", "incorrect", "broken", "fault", "danger", "mistake", "error"),
    *("forbid", "prohib", "discour", "reject", "refus"),
)
# What follows these words is the cure, and not the fault.
_CURE = lazy_regex(r"(?i)\binstead\b(?! of)|[,;:] (?:but|so|then|please|use|run|try|you (?:can|should|must|need))\b")
_ALARM = lazy_regex(r"(?i)\b(?:warning|danger|caution|error|failure|bug|attention)\b")
#: The code is for the reader's own computer.
OWN_COMPUTER = lazy_regex(
    r"(?i)\b(?:local|own|personal|home) (?!file)(?:\w+ )?"
    r"(?:computer|machine|system|pc|terminal|host|desktop|workstation)"
    r"|\b(?:in|on|from) \w+ desktop\b|\blinux (?:or|and) mac|\blocal environment|\bown (?:\w+ )?server|\b[sl]ftp\b"
    r"|\byour (?:computer|machine|pc|desktop|workstation)|\blaptop|\blocally\b|\bpowershell|\bmac ?os|\bwindows\b"
    r"|\bubuntu\b|\bhomebrew|\bputty\b|\bmobaxterm|\bvirtual machine|\b(?-i:VM|WSL)s?\b"
)
#: The code is to go into a script, or to another program's prompt.
ELSEWHERE = lazy_regex(
    r"(?i)\b(?:in|inside|within|into|to|from|of) (?:\w+ ){0,4}"
    r"(?:scripts?|(?:batch|job) file|dockerfile|makefile|notebook|cell|gdb)\b"
    r"|\b(?:in|inside|within) (?:the |a |an |your |this )?(?:\w+ )?(?:container|pod|image|debugger|console|repl)\b"
    r"|\b(?:python|r|julia|matlab) (?:prompt|console|shell|session|interpreter)|bashrc|bash_profile|start-?up file"
    r"|\b(?:change|edit|replace|modify|add|append|insert)\b(?: \w+){0,3} (?:command|line)s?\b"
    r"|\b(?:and|then) (?:add|append|insert):"
)
_OTHER_MACHINE = (
    "virtual machine",
    "desktop",
    " vm ",
    " vm.",
    "openstack",
    "kubernetes",
    "openshift",
    "kubectl",
    "apiversion:",
    "docker build",
    "dockerfile",
    "sudo ",
    " pod ",
    "cloud",
)
_THE_CLUSTER = (
    "module load",
    "module add",
    "module use",
    *commands_for(Role.SUBMIT, supported=True),
    *(word for spec in SUPPORTED.values() for word in spec.cues),
    "login node",
)
#: The reader is to choose one of the lines.
ALTERNATIVES = lazy_regex(r"(?i)\b(?:one|either|any) of\b|\beither\b|\b(?:specific|particular) version")
_TO_REPLACE = lazy_regex(
    rf"(?i)\breplac(?:e|ing) (?:[\w-]+ ){{0,4}}{CODE}(?:(?:,| and) {CODE})*"
    r"(?= (?:\w+ ){0,4}(?:with|by) (?:your|the name))"
    rf"|{CODE} (?:\w+ ){{0,4}}replaced (?:with|by)|\b(?:if|assuming)\b.*\bproject {CODE}"
)
_PROMISE = lazy_regex(
    r"(?i)\b(?:should|will) (?:\w+ )?(?:see|get|print|show|contain|read|say)\b|^\W*(?:expected )?output:"
)
_HEDGE = lazy_regex(
    r"(?i)\b(?:like|similar|such as|example|e\.g|roughly|about|form|resembl\w+|vary|differ\w*|if|error)\b"
)
#: The sentence tells what was done, and not what to do.
HISTORY = lazy_regex(r"\b(?:was|were) (?:\w+ed|built|run|made)\b(?:[^,]*$|.{0,12}(?:by|using|with)\b)")
_ASIDE = lazy_regex(
    r"(?i)troubleshoot|known (?:issue|problem|bug)|(?:installation|build|compilation) (?:notes?|methods?)|uninstall"
    r"|contribut|what.s new"
    r"|deprecat|obsolete|change ?log|release notes|administrators?\b|sysadmin|what not"
    r"|\bdon['’]ts?\b|pitfalls?|mistakes"
)
_OUTPUT = lazy_regex(
    r"(?i)\b(?:outputs?|prints?|printed|returns?|gives?|produces?|yields?|shows?|displays?|reports?|results?|errors?"
    r"|messages?|warning|see|get|looks?|similar to|syntax|usage|form|format)\b"
)
_ACTION = lazy_regex(
    r"(?i)\b(?:run|running|type|typing|execute|executing|enter|issue|use|using|with|commands?|by|via)\b"
)


class Sentence(NamedTuple):
    """Marks one sentence in a paragraph's text."""

    paragraph: Paragraph
    start: int
    end: int

    @property
    def text(self) -> str:
        """Return the text, with a mark in place of each piece of inline code."""
        return self.paragraph.text[self.start : self.end]

    @property
    def spans(self) -> list[Span]:
        return [span for span in self.paragraph.spans if self.start <= span.offset < self.end]

    def quote(self) -> str:
        return self.paragraph.quote(self.start, self.end)


def sentences(paragraph: Paragraph) -> Iterator[Sentence]:
    """Yield the paragraph's sentences."""
    start = 0
    for end in _END.finditer(paragraph.text):
        yield Sentence(paragraph, start, end.end())
        start = end.end()
    yield Sentence(paragraph, start, len(paragraph.text))


def introduction(lead: list[Paragraph]) -> Sentence | None:
    """Return the sentence that stands just above a block."""
    return [*sentences(lead[-1])][-1] if lead else None


def may_forbid(text: str) -> bool:
    """Return whether a text is worth reading for a warning. This is quick, and most are not."""
    return any(map(text.lower().__contains__, _MAY_FORBID))


def forbids(text: str) -> bool:
    """Return whether a sentence warns against the code that follows it."""
    found = [*_FORBIDS.finditer(text)] if may_forbid(text) else []
    is_threat = bool(found) and bool(re.search(r"(?i)\b(?:otherwise|or else|without)\b", text[: found[-1].end()]))
    return bool(found) and not is_threat and not _CURE.search(text, found[-1].end())


def is_alarm(place: PagePosition) -> bool:
    """Return whether it stands in a warning box."""
    return any(map(_ALARM.search, place.containers))


def is_about_other_machines(texts: Iterable[str]) -> bool:
    """Return whether a page is mostly about a cloud or the like, where its reader has another machine's prompt."""
    text = "\n".join(texts).lower()
    return sum(map(text.count, _OTHER_MACHINE)) >= 3 + 4 * sum(map(text.count, _THE_CLUSTER))


def to_be_replaced(paragraphs: Iterable[Paragraph]) -> list[str]:
    """Return the words in code that the prose tells the reader to replace, or gives as an example account."""
    found = []
    for paragraph in paragraphs:
        if paragraph.spans and ("eplac" in paragraph.text or "project" in paragraph.text):
            for sentence in sentences(paragraph):
                for match in _TO_REPLACE.finditer(sentence.text):
                    start, end = (sentence.start + at for at in match.span())
                    found += [span.text for span in sentence.spans if start <= span.offset < end]
    return [word for word in found if re.fullmatch(r"[\w.-]{3,}", word)]


def promises_output(text: str) -> bool:
    """Return whether a sentence says that what comes next is printed just so, and is no mere example."""
    return bool(_PROMISE.search(text)) and not _HEDGE.search(text)


def is_aside(place: PagePosition) -> bool:
    """Return whether its section is one that a reader who follows the page would pass by."""
    return _is_aside(" | ".join((*place.headings, *place.containers)))


@lru_cache(maxsize=64)
def _is_aside(titles: str) -> bool:
    return bool(_ASIDE.search(titles) or OWN_COMPUTER.search(titles))


def announces_output(text: str) -> bool:
    """Return whether a sentence ends by saying that output, or a command's general form, comes next."""
    found = [*_OUTPUT.finditer(text)]
    return bool(found) and not _ACTION.search(text, found[-1].end()) and not re.match(r"(?i)\W*to\b", text)
