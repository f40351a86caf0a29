"""Reads what a page's running text says that the site has, and tells which blocks are meant for other machines."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator
from functools import cached_property

from guidecheck.pages import Block, Page
from guidecheck.pages.model import CODE, PagePosition, Paragraph, Span, Tab
from guidecheck.plan.infer import cues
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.plan.probes.model import NameKind
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import DIALECTS, SUPPORTED, any_of
from guidecheck.sites import Site

# The sentence may speak of what is gone, is yet to come, or is only supposed.
_DENIES = lazy_regex(
    r"(?i)\b(?:was|were|had|used to|old(?:er)?|former\w*|previous\w*|earlier|legacy"
    r"|deprecat\w+|obsolete|retir\w+|remov\w+|renam\w+|replac\w+|moved|gone|discontinu\w+|decommission\w+|until|fail\w*"
    r"|errors?|bugs?|broken|wrong|typo|instead of|rather than|future|soon|planned|would|suppose|assum\w+|imagine"
    r"|hypothetical|say|if (?:\S+ ){1,4}(?:exists?|available|present))\b|\bwill be (?:added|available|introduced)"
)
# Of those, the words that leave little room for what is there today.
_GONE = lazy_regex(
    r"(?i)\b(?:used to|old(?:er)?|former\w*|previous\w*|earlier|legacy|deprecat\w+|obsolete|retir\w+|removed|renam\w+"
    r"|replaced|moved|gone|discontinu\w+|decommission\w+|until|wrong|typo|future|soon|planned|would|suppose|imagine"
    r"|hypothetical|exists?|will be)\b"
)
_RECORD = lazy_regex(r"(?i)(?:installation|build|compilation) (?:notes?|methods?)")
_NEGATION = lazy_regex(r"(?i)n['’]t\b|\b(?:not|never|no|nor|cannot)\b")
# A clause that tells the reader to do something.
_ADVICE = lazy_regex(
    r"(?i)(?:^\W*|[,;:] |\b(?:but|so|then) )(?:(?:and|please|instead|just|simply|first|always"
    r"|you (?:can|may|should|must|need to|have to)) )*"
    r"(?:use|load|run|add|submit|specify|request|choose|select|pass|set|type|give|ask)\b"
)
_LACKS = lazy_regex(
    r"(?i)(?:n['’]t|\b(?:not|no|never|cannot)) (?:\w+ ){0,2}"
    r"(?:yet|longer|more|such|available|exist|work|install|found|find|support|there|present|load|accept|open|ready|it\b)"
)
# A path in such a sentence may be made up, or the reader's to make.
_NOT_THE_SITES = lazy_regex(
    r"(?i)\b(?:if|creat\w+|mak(?:e|es|ing)|writ\w+|sav\w+|mount\w*|bind\w*"
    r"|bound|containers?|images?|url|endpoint|api|bucket|your (?:\w+ )?(?:directory|folder|files?))\b"
)
_EXAMPLE = lazy_regex(r"(?i)\b(?:e\.g|for (?:example|instance)|such as|like|schema|pattern)\b|^\W*examples?:")
_LOCATES = lazy_regex(
    r"(?i)\b(?:found|locat\w+|available|provide[sd]|installed|stored|kept|director(?:y|ies)|folder|run(?:ning)?)\b"
)
# An item may begin with the name of the cluster that it is for.
_LABEL = lazy_regex(r"^(?!Note|Path|Location|Documentation|Manual|Module|Partition|Q[oO]S|Data)([A-Z][\w-]+): ")
_INSIDE = lazy_regex(
    r"(?i)\b(?:in|inside|within) (?:\w+ ){0,2}(?:container|image|pod|uenv)\b|definition file|dockerfile"
)
_ON_A_MACHINE = lazy_regex(r"\b(?:[Oo]n|[Aa]t) (?:the )?([A-Z][\w-]+)")
_NO_MACHINE = lazy_regex(r"(?:[CG]PU|HPC|AMD|Intel|NVIDIA|Nvidia|Linux|Lustre)s?")
_DATED = lazy_regex(r"\b\d{1,2}\.\d{1,2}\.20\d\d|\b20\d\d-\d\d-\d\d|\b[A-Z][a-z]{2,8},? (?:\d\d?,? )?20\d\d\b")
_NOUN = r"(?P<noun>(?i:partitions?|qos|modules?))\b"
_NAMED_AFTER = lazy_regex(rf"(?:(?:,| and| or|, and|, or) {CODE})* {_NOUN}(?! (?:option|flag|param|field|column|name))")
_NAMED_BEFORE = lazy_regex(rf"\b{_NOUN}(?: (?:called|named))? (?:{CODE}(?:,| and| or|, and|, or) )*$")
_PLAIN_NAME = lazy_regex(r"[a-z][a-z0-9_-]+")
_VERSIONED = lazy_regex(r"[A-Za-z][\w+-]*(?:/[A-Za-z][\w+-]*)*/v?\d[\w.+-]*")
_PACKAGE = lazy_regex(r"([A-Za-z][\w+-]+\w)(?:/<[^<>]*version[^<>]*>[\w.-]*)?")
_OTHER_MODULES = lazy_regex(
    r"(?i)\b(?:import\w*|kernel|modprobe|perl|fortran|apache|nginx|(?:python|julia) modules?)\b"
)
_ONE_OF_A_FAMILY = lazy_regex(r"(?i)\b(?:an?|any|another|correct|right|appropriate|relevant|desired|corresponding) $")
_OF_JOBS = lazy_regex(rf"(?i)\b(?:jobs?|nodes?|{any_of(DIALECTS)}|{any_of(SUPPORTED)})\b")
_OF_DISKS = lazy_regex(r"(?i)\b(?:disks?|file ?systems?|volumes?|mount\w*|storage|swap|dataset)\b")
# Where nothing speaks of jobs, these too show a partition to be a disk's or a table's.
_OF_DATA = lazy_regex(
    r"(?i)\b(?:files?|data\w*|director\w+|folders?|stor\w+|quotas?|space|tables?|boot|root|home|scratch|te?mp|work)\b"
)


class Audience:
    """Tells whether a part of a page speaks of this site as it is today.

    With `is_wide`, it is enough that this is likely, as it is of an example or of the notes on an installation.
    """

    def __init__(self, page: Page, site: Site, is_wide: bool = False) -> None:
        self._page, self._is_wide = page, is_wide
        self._own = " ".join([site.name, site.title, *site.hosts]).lower()

    def is_meant(self, block: Block) -> bool:
        """Return whether a block holds commands that are to work on the site."""
        if self._is_apart(block.place, block.tabs):
            return False
        said = self.introduction(block)
        is_past = (_GONE if self._is_wide else cues.HISTORY).search(said)
        return not (cues.forbids(said) or is_inside(said) or self._is_elsewhere(said) or is_past)

    def introduction(self, block: Block) -> str:
        """Return the sentence that comes last before a block, in its section."""
        sentence = cues.introduction(self._above(block))
        return sentence.text if sentence else ""

    def gives_a_place(self, block: Block) -> bool:
        """Return whether a block that holds only a path is said to show where something is."""
        said = self.introduction(block)
        is_example = any(_EXAMPLE.search(each.text) for each in self._above(block))
        return bool(_LOCATES.search(said)) and not (
            is_example or _is_denied(said, len(said)) or _NOT_THE_SITES.search(said)
        )

    def _above(self, block: Block) -> list[Paragraph]:
        end = bisect(self._orders, block.place.order)
        return [each for each in self._page.prose[max(0, end - 3) : end] if each.place.section == block.place.section]

    def spans(self) -> Iterator[tuple[cues.Sentence, Span, str]]:
        """Yield each piece of inline code that is not denied, with its sentence and all that is said of it."""
        leads: list[Paragraph] = []
        indent = 0
        for paragraph in self._page.prose:
            if paragraph.kind != "item":
                leads = []
            elif paragraph.indent < indent:  # An inner list has ended, and with it what an item said of that.
                leads = [each for each in leads if each.kind != "item" or each.indent < paragraph.indent]
            lead, indent = "".join(each.text.rpartition(". ")[2] for each in leads), paragraph.indent
            if paragraph.spans and paragraph.kind != "heading" and not self._is_apart(paragraph.place, paragraph.tabs):
                for sentence in cues.sentences(paragraph):
                    said = f"{lead} {sentence.text}"
                    if CODE not in sentence.text or _DATED.search(said):
                        continue
                    if not self._is_elsewhere(said) and not self._is_elsewhere(_LABEL.sub(r"On \1 ", sentence.text)):
                        for span in sentence.spans:
                            at = len(lead) + 1 + span.offset - sentence.start
                            if not (_is_gone(said) if self._is_wide else _is_denied(said, at)):
                                yield sentence, span, said
            if paragraph.text.endswith(":"):
                leads.append(paragraph)

    @cached_property
    def _orders(self) -> list[tuple[int, ...]]:
        return [each.place.order for each in self._page.prose]

    @cached_property
    def _is_about_others(self) -> bool:
        texts = [*(each.text for each in self._page.blocks), *(each.text for each in self._page.prose)]
        return cues.is_about_other_machines(texts)

    def _is_apart(self, place: PagePosition, tabs: tuple[Tab, ...]) -> bool:
        titles = " | ".join([*place.headings, *place.containers, *(tab.title for tab in tabs)])
        if self._is_wide:
            place = place._replace(headings=tuple(_RECORD.sub("", each) for each in place.headings))
        is_past = bool(_DATED.search(titles)) or cues.is_aside(place)
        return is_past or self._is_elsewhere(titles) or self._is_about_others

    def _is_elsewhere(self, text: str) -> bool:
        """Return whether the text names the reader's computer, or machines of which none is this site."""
        named = [name for name in _ON_A_MACHINE.findall(text) if not _NO_MACHINE.fullmatch(name)]
        words = {word.lower() for word in re.findall(r"[A-Z]\w+", text)}
        is_other = bool(named) and not words.intersection(re.findall(r"\w+", self._own))
        return is_other or bool(cues.OWN_COMPUTER.search(text))


def is_negated(sentence: str, at: int) -> bool:
    """Return whether a "not" in the sentence may be about the code at this offset.

    It is about something else if the reader is told to use the code, and nothing after that says that it is lacking.
    """
    if not _NEGATION.search(sentence):
        return False
    advice = [*_ADVICE.finditer(sentence, 0, at)]
    return not advice or bool(_NEGATION.search(sentence, advice[-1].start(), at) or _LACKS.search(sentence, at))


def _is_denied(sentence: str, at: int) -> bool:
    return bool(_DENIES.search(sentence)) or is_negated(sentence, at)


def _is_gone(sentence: str) -> bool:
    return bool(_GONE.search(sentence) or _LACKS.search(sentence))


def is_inside(said: str) -> bool:
    """Return whether a sentence is about the inside of a container."""
    return bool(_INSIDE.search(said))


def may_name_site_path(said: str) -> bool:
    """Return whether a path of which this is said is one that the site has already."""
    return not _NOT_THE_SITES.search(said) and not is_example(said)


def is_example(said: str) -> bool:
    """Return whether a sentence only gives an example."""
    return bool(_EXAMPLE.search(said))


def named_kind(sentence: cues.Sentence, span: Span) -> NameKind | None:
    """Return what the words around a bare name call it, as in "the `gpu` partition"."""
    paragraph: Paragraph = sentence.paragraph
    if not (noun := _noun(sentence, span)) or is_stand_in(span.text):
        return None
    if noun.startswith("module"):
        # Without a version, it may as well be one of Python's.
        return "module" if _VERSIONED.fullmatch(span.text) else None
    if not _PLAIN_NAME.fullmatch(span.text) or span.text in (*DIALECTS, "default"):
        return None
    if noun == "qos":
        return "qos"
    about = " ".join([paragraph.text, *paragraph.place.headings])
    is_advised = _ADVICE.search(sentence.text, 0, span.offset - sentence.start)
    is_for_jobs = _OF_JOBS.search(about) or (
        is_advised and not _OF_DISKS.search(about) and not _OF_DATA.search(f"{about} {span.text}")
    )
    return "partition" if is_for_jobs and not _OF_DISKS.search(sentence.text) else None


def guessed_module(sentence: cues.Sentence, span: Span, said: str, loaded: Collection[str]) -> str:
    """Return the module that a bare name is likely to be, or "". `loaded` are the packages that the page loads.

    That is a version of one of those, or a name without a version that the reader is told to load as a module.
    """
    paragraph = sentence.paragraph
    # A table's columns may be for several clusters.
    if paragraph.kind == "row" or is_example(said) or is_stand_in(span.text):
        return ""
    if _VERSIONED.fullmatch(span.text):
        return span.text if span.text.partition("/")[0] in loaded else ""
    found = _PACKAGE.fullmatch(span.text)
    if not found or _noun(sentence, span) != "module" or _OTHER_MODULES.search(paragraph.text):
        return ""
    before = paragraph.text[sentence.start : span.offset]
    return found[1] if re.search(r"(?i)\bload(?:ing)?\b", before) and not _ONE_OF_A_FAMILY.search(before) else ""


def _noun(sentence: cues.Sentence, span: Span) -> str:
    """Return the word beside a name that says what it is, in small letters, or ""."""
    text = sentence.paragraph.text
    found = _NAMED_AFTER.match(text, span.offset + 1, sentence.end)
    found = found or _NAMED_BEFORE.search(text, sentence.start, span.offset)
    return found["noun"].lower() if found else ""
