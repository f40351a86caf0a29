"""Pairs the files that a page's commands need with the blocks that hold them."""

import posixpath
import re
from dataclasses import replace

from guidecheck.blocks.labels import is_transcript
from guidecheck.plan.infer import commands
from guidecheck.plan.infer.file_names import ambiguity, is_an_edit, listed_files, save_as
from guidecheck.plan.infer.file_types import fits, is_whole_file, type_of_block, type_of_name
from guidecheck.plan.infer.model import Guess, Item, Words
from guidecheck.plan.infer.stand_ins import is_metavariable, is_stand_in, near_miss
from guidecheck.plan.step import unchecked
from guidecheck.regex import lazy_regex
from guidecheck.results.reasons import Missing

_MAKES = {"mkdir", "touch", "create", "venv", "virtualenv", "clone", "init", "new", "wget", "cp", "mv", "-o", ">"}
_FILE = lazy_regex(r"[\w./]*[_./][\w./-]*|(?:my|your)\w+|some")


def pair_files(items: list[Item]) -> list[Item]:
    """Name the blocks that only a command names, and return the items with each file before its first use."""
    pairing = _Pairing(items)
    for item in items:
        pairing.take(item)
    return pairing.done


def _refuse(item: Item, name: str, why: str) -> None:
    """Leave a guessed step unchecked, as a template. A written one is run, and judged by how it fails."""
    if item.guess and not item.guess.refusal:
        message = f"{why}. Bring it with `copy`, in the sidecar."
        refusal = unchecked(message, "template", Missing("file", [name]))
        item.guess = replace(item.guess, refusal=refusal)


class _Pairing:
    def __init__(self, items: list[Item]) -> None:
        self.done: list[Item] = []
        self._items = items
        self._places = {item: place for place, item in enumerate(items)}
        self._taken: set[Item] = set()
        #: The base name of each file that may exist by now, and the item that saves it, if one does.
        self._made: dict[str, Item | None] = {}
        self._has_fetched = False
        self._has_moved = False

    def take(self, item: Item) -> None:
        """Add the item to `done`, after any block that holds a file which its commands need."""
        if item in self._taken:
            return
        self._taken.add(item)
        for listed in [] if self._has_fetched else listed_files(item, set(self._made)):
            self._save(listed)
        if not item.commands and item.block.fenced and type_of_block(item.block) == "job":
            # What a job runs may be shown above its script, or below it.
            for name, words in commands.needed_files(commands.commands_in(item.block.text)):
                if words[0] not in commands.SUBMITTERS and self._is_missing(name):
                    self._name_a_block(item, name, words)
        is_one = item.commands and (item.commands[0][0] == "cd" or all(map(commands.only_looks, item.commands[1:])))
        if item.guess and is_one and (name := self._made_up(item.commands[0])):
            _refuse(item, name, f"{name} stands for something of the reader's")
        for words in item.commands:
            for name, _ in commands.needed_files([words]):
                self._need(item, name, words)
            self._has_fetched |= commands.brings_files(words)
            self._has_moved |= words[0] in ("cd", "pushd")
            if words[0] in ("cp", "mv", "ln", "touch", "tee") or ">" in words or commands.edited(words):
                for word in words[1:]:
                    self._made.setdefault(posixpath.basename(word), None)
        self._save(item)

    def _made_up(self, words: Words) -> str:
        """Return an operand that only stands for something of the reader's, since nothing makes it."""
        if words[0] == "module" and commands.only_looks(words):
            return next(filter(is_stand_in, words[2:]), "")
        if words[0] in ("module", "ml", "export", "unset", "echo") or commands.edited(words):
            return ""
        takes_files = commands.is_known(words[0]) and words[0] not in (*commands.LAUNCHERS, "kill", "spack")
        if not takes_files and (placeholder := next(filter(is_metavariable, words[1:]), "")):
            return placeholder
        if "job" in words[0] and (placeholder := next((word for word in words if re.fullmatch(r"\d{5,}", word)), "")):
            return placeholder
        if _MAKES.intersection(words) or (words[0] == "tar" and "c" in "".join(words[1:2])):
            return ""
        needed = {} if self._has_fetched else dict(commands.needed_files([words]))
        for word in words:
            is_file = _FILE.fullmatch(word) or (words[0] in commands.LAUNCHERS and words[1:] == [word])
            if word not in needed and is_file and is_stand_in(word):
                earlier = " ".join(f"{each.file} {each.block.text}" for each in self.done if not each.is_refused)
                named = {"a.out", *re.findall(r"[\w.+-]+", re.sub(r"<[\w ]+>", "", earlier))}
                if not near_miss(word, self._made) and not any(map(is_stand_in, named.intersection(word.split("/")))):
                    return word
        return ""

    def _save(self, item: Item) -> None:
        self.done.append(item)
        if item.file:
            self._made[posixpath.basename(item.file)] = item
            self._has_moved = False

    def _is_missing(self, name: str) -> bool:
        is_local = not name.startswith(("/", "$")) and not set(name) & set("<>[]{}*")
        return is_local and posixpath.basename(name) not in self._made and not self._has_fetched

    def _need(self, item: Item, name: str, words: Words) -> None:
        """Find the block that holds a file which the command needs, or else leave a guessed command unchecked."""
        base = posixpath.basename(name)
        if self._is_missing(name):
            later = (each for each in self._items[self._places[item] :] if posixpath.basename(each.file) == base)
            source = next(later, None) or self._name_a_block(item, name, words)
            if source and source.guess and source not in self._taken:
                self.take(source)
            elif source and source in self._taken:
                self._made[base] = source
            elif not near_miss(base, [made for made, saver in self._made.items() if saver]):
                _refuse(item, name, f"It needs {name}, which the page has not made by then")
        source = self._made.get(base)
        if source and source.guess and name == base and not self._has_moved and not item.folder:
            item.folder, self._has_moved = posixpath.dirname(posixpath.normpath(source.file)), "/" in source.file

    def _name_a_block(self, user: Item, name: str, words: Words) -> Item | None:
        """Give the name to the one block that could be the file. If there are two, the command is left unchecked."""
        is_job = words[0] in commands.SUBMITTERS
        if not is_job and not type_of_name(name):
            return None
        found = self._candidates(user, name, is_job)
        if len({item.block.text for item in found}) > 1:
            if user.commands and not user.is_refused:
                first, second = found[-2:]
                message = f"{name} could be the block on line {first.block.line} or that on line {second.block.line}."
                choice = Missing("block", [name, str(first.block.line), str(second.block.line)])
                user.guess = Guess("files", " ".join(words), refusal=ambiguity(message, second, choice))
            return None
        if found:
            save_as(found[-1], name.removeprefix("./"), " ".join(words))
            if found[-1] in self._taken:
                self._made[posixpath.basename(name)] = found[-1]
        return found[-1] if found else None

    def _candidates(self, user: Item, name: str, is_job: bool) -> list[Item]:
        """Return the blocks that could be the file: of the nearest section above that has any, or else just below."""

        def could_be(item: Item) -> bool:
            if not item.is_free or item is user or is_transcript(item.block):
                return False
            kind = type_of_block(item.block)
            is_fit = kind == "job" if is_job else kind != "job" and fits(kind, name)
            # `python myprog.py` is the reader's program, unless the page shows one that is more than a few lines of it.
            if not is_job and is_stand_in(name) and item.block.text.count("\n") < 5 and "print" not in item.block.text:
                return False
            return is_fit and is_whole_file(item.block, kind) and not item.warning and (is_job or not is_an_edit(item))

        place, section = self._places[user], user.block.place.section
        found: list[Item] = []
        for item in reversed(self._items[:place]):
            is_further = item.block.place.section != (found[0].block.place.section if found else section)
            is_too_far = found or (item.commands and not is_job) or section - item.block.place.section > 2
            types_used = (type_of_name(other) for other, _ in commands.needed_files(item.commands))
            if type_of_name(name) in types_used or (is_further and is_too_far):
                break
            found = [item, *found] if could_be(item) else found
        below = [item for item in self._items[place + 1 : place + 3] if item.block.place.section == section]
        near = [item for item in found if item.block.place.section == section]
        return near or [item for item in below if could_be(item)][:1] * (is_job or not user.commands) or found
