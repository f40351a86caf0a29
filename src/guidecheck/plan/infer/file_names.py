"""Finds the blocks that a reader would save, by the name that the prose or the block's first comment gives."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from guidecheck.blocks.labels import OUTPUT_NAME
from guidecheck.blocks.reader import read_block
from guidecheck.pages.model import CODE, Paragraph
from guidecheck.plan.infer import commands, cues
from guidecheck.plan.infer.file_types import could_hold, fits, from_shebang, is_whole_file, type_of_block, type_of_name
from guidecheck.plan.infer.model import Guess, Item
from guidecheck.plan.step import Refusal, unchecked
from guidecheck.regex import lazy_regex
from guidecheck.results.reasons import Missing

_BARE_NAME = lazy_regex(rf"{CODE}|(?<![\w/:.~$-])[\w~$][\w./$~+-]*\.[A-Za-z]\w*(?![\w/(])|\b(?:Make|Snake)file\b")
_MAY_NAME = lazy_regex(r"\.[A-Za-z]|efile|call|named|ontent")
_SAVES = lazy_regex(
    r"(?i)\b(?:sav|creat|writ|past|stor|prepar|nam)(?:e|es|ed|ing|ten)\b|\b(?:put|place|copy|make|call it)\b"
)
_NAMES = lazy_regex(
    r"(?i)\b(?:as|called|named|name|call it|(?:in|into|to)|file|script|program|create|write|contents? of)"
    r"(?: (?:a|an|the|new|text|file|say|e\.g\.|for example),?)*[,:]? ?[(\"'“‘]?(?:e\.g\.,? |say,? )?$"
)
_IS_CALLED = lazy_regex(
    r"(?i)\b(?:called|named|call it|contents? of(?: the)?(?: file)?)(?:,? (?:e\.g\.|say),?)? [\"'“‘]?$"
)
_HOLDS = lazy_regex(
    r"(?i)[\"'”’)]?,?(?: file| script)?,? (?:(?:which|that|should|could|might|will) )*"
    r"(?:contain|look|read|is as follows|with (?:the following|th(?:is|ese)|contents?))"
)
_EDITS = lazy_regex(
    r"(?i)\b(?:add|adding|added|append|insert|modify|modif\w+|edit|change|replace|update|uncomment|snippet|excerpt"
    r"|fragment|extract|section|part of|top of|end of|beginning of|remov\w+|delet\w+)\b"
)
_IS_MADE = lazy_regex(
    r"(?i)\b(?:generat|produc|output|result)\w*|\b(?:will|which|this) (?:create|write)s?\b|\bis created"
)
_USES = lazy_regex(r"(?i)\b(?:runs?|running|calls?|launch\w*|execut\w+|sourc\w+|us(?:es|ing)|imports?) (?:\w+ ){0,3}$")
_BACK = lazy_regex(r"(?i)\b(?:it|this|that|these|above|the (?:\w+ ){0,2}(?:script|file|code|program))\b")
_FORWARD = lazy_regex(r"(?i)\b(?:following|below|follows)\b")
_FIRST_COMMENT = lazy_regex(
    r"(?i)\s*(?:#+|//|!|%|/\*)\s*(?:(?:file(?: ?name)?|script|name|save (?:this )?as|contents of)\s*:?\s*)?"
    r"(?P<name>[\w~./-]+\.\w+)(?:\s*(?:\*/|:.*|\s[-–—]+ .*))?\s*"
)
_EDITOR = lazy_regex(r"(?:nano|pico|vim?|nvim|emacs|gedit|micro)(?: -\w+)* (\S+)")


class _Name(NamedTuple):
    text: str
    words: str
    #: Whether the prose says to save it, and does not only mention it.
    is_told: bool

    @property
    def is_certain(self) -> bool:
        """Return whether the prose says to make this very file, so that even a faulty text is all of it."""
        said = self.words.replace(self.text, "")
        return self.is_told and bool(_SAVES.search(said) or _EDITOR.search(self.words)) and not _EDITS.search(said)


def name_from_above(item: Item) -> None:
    """Name the block after the prose above it, or after its first comment."""
    found: list[list[_Name]] = []
    if any(map(_may_name, item.lead[-3:])):
        said = [sentence for paragraph in item.lead[-2:] for sentence in cues.sentences(paragraph)][:-5:-1]
        found = [_opened_in_editor(item.lead[-3:]), *(_named_in(each, place == 0) for place, each in enumerate(said))]
    found.append(_named_by_comment(item.block.text))
    if any(found) and not (cues.forbids(item.introduction) or cues.OWN_COMPUTER.search(item.introduction)):
        _choose(item, type_of_block(item.block), found)


def name_from_below(item: Item, taken: str) -> None:
    """Name the block after prose below it that looks back. `taken` is the name that the next block got."""
    if not any(map(_may_name, item.trail[:2])):
        return
    kind = ""
    for sentence in [each for paragraph in item.trail[:2] for each in cues.sentences(paragraph)][:3]:
        text = sentence.text
        looks_back = (CODE in text or "." in text[:-2]) and _BACK.search(text) and not _FORWARD.search(text)
        if looks_back and not text.startswith(("Now", "Next", "Then create")):
            names = [name for name in _named_in(sentence, False) if name.text != taken]
            if names and (kind := kind or type_of_block(item.block)) not in ("commands", "plain"):
                _choose(item, kind, [names])
                return


def listed_files(item: Item, made: set[str]) -> Iterator[Item]:
    """Yield an item for each program that a transcript shows with `cat`, though the page has not made it."""
    if not any(words[0] in ("cat", "less", "more") for words in item.commands):
        return
    for script in read_block(item.block):
        name = script.name or ""
        is_program = type_of_name(name) not in ("", "data", "json") or (script.has_shebang and "/" not in name)
        is_new = posixpath.basename(name) not in made and not name.startswith(("/", "$", "."))
        if script.place == "listing" and is_program and is_new and "\n..." not in script.text:
            guess = Guess("files", f"cat {name}", name, f"{script.text.rstrip()}\n", script.line)
            yield Item(item.block, guess, file=name, is_again=True)


def save_as(item: Item, name: str, words: str, is_certain: bool = False) -> None:
    """Have the block saved under that name."""
    text, offset = from_shebang(item.block.text) if type_of_block(item.block) in ("job", "script") else (None, 0)
    item.file, item.commands, item.guess = name, [], Guess("files", words, name, text, offset, is_certain=is_certain)


def is_an_edit(item: Item) -> bool:
    """Return whether the sentence above a block says that it is a change to a file, and not the file."""
    return bool(_EDITS.search(item.introduction))


def ambiguity(message: str, item: Item, choice: Missing) -> Refusal:
    """Return the refusal of a step that can be read in two ways, with the sidecar's lines for one of them."""
    lines = [line.strip() for line in item.block.text.split("\n") if line.strip() and not line.startswith("#!")]
    match = max(lines, key=len, default="")[:60].replace("'", "''")
    cure = f"blocks:\n  - match: '{match}'\n    file: {choice.names[0]}"
    return unchecked(f"{message} Say which, in the page's sidecar:\n{cure}", "ambiguous", choice)


def _choose(item: Item, kind: str, groups: list[list[_Name]]) -> None:
    """Take the first group of names that has any which suits the block. What the prose orders comes first."""
    for is_told in (True, False):
        for group in groups:
            suited = {name.text: name for name in group if name.is_told == is_told and _suits(item, kind, name)}
            if len(suited) > 1 and is_told:
                first, second, *_ = suited
                message = f"The block could be the file {first} or {second}."
                refusal = ambiguity(message, item, Missing("name", [first, second]))
                item.guess, item.commands = Guess("files", suited[first].words, refusal=refusal), []
            elif len(suited) == 1:
                name = next(iter(suited.values()))
                save_as(item, name.text, name.words, name.is_certain and fits(kind, name.text))
            if item.guess:
                return


def _suits(item: Item, kind: str, name: _Name) -> bool:
    """Return whether a block of this kind could be the whole file that has this name."""
    block, wanted = item.block, type_of_name(name.text)
    # A block that uses the file is not the file.
    is_used = commands.names_file(block.text, name.text)
    if kind in ("job", "script"):
        is_plain = name.is_told and bool(re.fullmatch(r"[\w~/-]+(\.txt)?", name.text))
        return (fits(kind, name.text) or is_plain) and not is_used and is_whole_file(block, kind)
    if _EDITS.search(name.words.replace(name.text, "")) and not _EDITOR.search(name.words):
        return False
    if not name.is_told and (is_an_edit(item) or block.text.count("\n") < 2):
        return False
    if kind not in ("commands", "plain"):
        is_fit = fits(kind, name.text) or (name.is_told and wanted == "data")
        return is_fit and is_whole_file(block, "" if name.is_certain else kind)
    if re.search(r"(?m)^\s*\[?\w+@[\w-]+[ :]", block.text):
        return False
    if is_used or not name.is_told or not wanted or not is_whole_file(block, wanted):
        return False
    if wanted != "data":
        return could_hold(wanted, block.text)
    said_after = name.words.partition(name.text)[2]
    is_typed = re.search(r"(?i)\b(?:run|launch|start|type|execute|use|command)\b", said_after)
    return not is_typed and not any(commands.is_known(words[0]) for words in commands.commands_in(block.text))


def _may_name(paragraph: Paragraph) -> bool:
    """Return whether the paragraph is worth reading for a file's name. Few are."""
    in_code = (" " in span.text or _MAY_NAME.search(span.text) for span in paragraph.spans)
    return bool(_MAY_NAME.search(paragraph.text)) or any(in_code)


def _opened_in_editor(lead: list[Paragraph]) -> list[_Name]:
    for paragraph in reversed(lead):
        for span in reversed(paragraph.spans):
            if (found := _EDITOR.fullmatch(span.text)) and paragraph.kind != "row":
                return [_Name(found[1], f"`{span.text}`", True)]
    return []


def _named_in(sentence: cues.Sentence, is_adjacent: bool) -> list[_Name]:
    """Return the files that a sentence says to save. Just above a block, it is enough that it mentions one."""
    text, spans, names = sentence.text, iter(sentence.spans), []
    if sentence.paragraph.kind == "row":
        return []
    for found in _BARE_NAME.finditer(text):
        name = next(spans).text if found[0] == CODE else found[0]
        if " " in name or OUTPUT_NAME.fullmatch(name):
            continue
        if text.startswith((" package", " library", " module", " framework"), found.end()):
            continue
        before = text[: found.start()]
        if not type_of_name(name) and not any(word in before for word in ("call", "named", "ontent")):
            continue
        is_called = bool(_IS_CALLED.search(before))
        if not type_of_name(name) and not (is_called and "director" not in before and "folder" not in before):
            continue
        is_saved = bool(_SAVES.search(before) and _NAMES.search(before)) and not _IS_MADE.search(before)
        is_told = is_called or is_saved or bool(_HOLDS.match(text, found.end()))
        is_mentioned = is_adjacent and not _USES.search(before) and not text.endswith(".")
        if (is_told and not _IS_MADE.search(before)) or is_mentioned:
            names.append(_Name(name, sentence.quote(), is_told))
    return names


def _named_by_comment(text: str) -> list[_Name]:
    first = next((line for line in text.split("\n", 4)[:4] if line.strip() and not line.startswith("#!")), "")
    found = _FIRST_COMMENT.fullmatch(first)
    return [_Name(found["name"], first.strip(), True)] if found and type_of_name(found["name"]) else []
