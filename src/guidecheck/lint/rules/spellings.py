"""Reports a word or a name that a page's code spells in one way just once, and nearly so everywhere else."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from guidecheck.lint.finding import Flaw
from guidecheck.lint.registry import rule
from guidecheck.lint.searching import PageCode, running_text
from guidecheck.pages import Block
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import DIALECTS, any_of
from guidecheck.syntax.spellings import inner_slip

#: Makes letters small, and all else a space. With this, words are split several times faster than by a pattern.
_LETTERS = bytes(each if bytes([each]).isalpha() else 32 for each in range(256)).lower()
_FILE = lazy_regex(r"(?<![\w.$-])[\w-]{4,}+\.(?:[a-z]\w{0,5}|[A-Z]{1,5})(?![\w(-]|\.\w)", re.ASCII)
_COMMAND = lazy_regex(rf"(?m)^(?:\S*[$>] )? *(?:(?:{any_of(DIALECTS)}) )?([a-z][a-z\d]*(?:[-_.][a-z]+)+)(?= |$)")
_OPTION = lazy_regex(r" (--?[a-z][a-z-]*)(?![\w.-])")
# A job, its log or a placeholder may have any name.
_ANY_NAME = lazy_regex(r"^#.* (?:-[JNoe]|--job-name|--output|--error)[ =]*\S*$|<[\w-]*$")
# Any guide may be taken to have these. No other word is an inner slip away from one.
_EVERYDAY = """account apptainer bashrc configure container directory environment example executable hostname install
    interactive library modulefiles parallel partition password program project requirements scratch singularity
    software username"""
_USUAL = _EVERYDAY.encode().split()
# Programs and libraries that are a slip away from a word which stands near them.
_REAL = {
    "exportfs",
    "libmpi",
    "libpmi",
    "pyenv",
    "pyvenv",
    "umount",
    "issend",
    "remove",
    "remote",
    "mpiicc",
    "mpicc",
    "projappl",
}


@rule("spelling", "file-name", "variable-name", "command-name", given="doubts")
def lone_spellings(code: PageCode) -> Iterator[tuple[Block, Flaw]]:
    if code.text.strip():
        whole = "\n".join([*(block.text for block in code.page.blocks), running_text(code.page)])
        yield from _words(code, whole)
        yield from _names(code, whole)
        yield from _dashes(code)


def _split(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_LETTERS).split()


def _words(code: PageCode, whole: str) -> Iterator[tuple[Block, Flaw]]:
    """Yield the words that have a letter too many, too few or out of place."""
    in_code, rare = Counter(_split(code.text)), defaultdict[tuple[int, int, int], list[bytes]](list)
    for each, count in in_code.items():
        if count <= 3 and len(each) > 4:
            for length in range(len(each) - 1, len(each) + 2):
                rare[each[0], each[-1], length].append(each)
    every = _split(whole) if rare else []
    pairs = [
        (each, other)
        for other in {*every, *_USUAL}
        if len(other) > 4
        for each in rare.get((other[0], other[-1], len(other)), ())
        if each != other and (each[1] == other[1] or each[-2] == other[-2])
    ]
    slips = {
        each.decode(): other.decode()
        for each, other in sorted(pairs)
        # A word that the running text has too is no slip.
        if inner_slip(each.decode(), other.decode()) and (count := every.count(each)) <= in_code[each]
        if _is_slip(each.decode(), count, other.decode(), every.count(other))
    }
    for word, meant in slips.items():
        for block, line, found in code.search(re.compile(rf"(?i)(?<![a-z]){word}(?![a-z])")):
            if not block.is_inline and _ANY_NAME.search(found.string, 0, found.start()):
                continue
            right = meant.upper() if found[0].isupper() else meant
            message = f"`{found[0]}` is a letter away from `{right}`, which is more usual. Use one spelling."
            yield block, Flaw(line, _rule_for(found), "warning", message)


def _is_slip(word: str, count: int, meant: str, witnesses: int) -> bool:
    slip = inner_slip(word, meant)
    if not slip or word in _REAL or word.encode() in _USUAL or len(set(word)) < 3:
        return False
    if slip == "changed":  # This makes many a real word, as `store` is beside `score`.
        return len(word) > 5 and witnesses >= 4 * count
    # A second letter tells a variant or an option from a name, as in `llapack` and `unmount`.
    is_plain = slip == "swapped" or (word[1] == meant[1] and max(len(word), len(meant)) > 5)
    return is_plain and (witnesses > count * (1 + (count > 2)) or meant.encode() in _USUAL)


def _rule_for(found: re.Match[str]) -> str:
    before, after = found.string[: found.start()].rpartition(" ")[2], found.string[found.end() :].partition(" ")[0]
    if re.search(r"\$\{?\w*$", before):
        return "variable-name"
    return "file-name" if "/" in before + after or re.search(r"\.\w", after) else "spelling"


def _names(code: PageCode, whole: str) -> Iterator[tuple[Block, Flaw]]:
    """Yield the files and commands that differ from another only in case, in punctuation or in their words' order."""
    for name, pattern in (("file-name", _FILE), ("command-name", _COMMAND)):
        counts, alike = Counter[str](pattern.findall(code.text)), defaultdict[str, list[str]](list)
        for word in counts if counts.total() > len(counts) > 1 else ():
            parts = re.split(r"[-_.]", word.lower().replace(".yml", ".yaml"))
            # In another order, a command's words or a file's numbers make another name.
            may_turn = name == "file-name" and "".join(parts).isalpha()
            for key in {"".join(parts), " ".join(sorted(parts)) if may_turn else "".join(parts)}:
                alike[key].append(word)
        pairs = {word: max(group, key=counts.__getitem__) for group in alike.values() for word in group if group[1:]}
        for word, meant in (pair for pair in pairs.items() if pair[0] != pair[1]):
            alone = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
            is_other = name == "command-name" and _FILE.fullmatch(word) and _FILE.fullmatch(meant)
            lines = [line for line in whole.split("\n") if word in line and alone.search(line)]
            # A line that has both tells them apart.
            if counts[word] == 1 < counts[meant] and not is_other and len(lines) == 1 and meant not in lines[0]:
                message = f"only this line has `{word}`, and others have `{meant}`. Use one name for both."
                for block, line, _ in code.search(alone):
                    # Each section may make up a name of its own.
                    near = (each.text for each in code.page.blocks if each.place.section == block.place.section)
                    if not is_stand_in(word) or meant in "".join(near):
                        yield block, Flaw(line, name, "warning", message)


def _dashes(code: PageCode) -> Iterator[tuple[Block, Flaw]]:
    """Yield a long option with one dash, or a letter with two, that the page gives the program otherwise too."""
    counts = Counter[str](_OPTION.findall(code.text))
    for option in (each for each, count in counts.items() if count == 1 or len(each) == 3):
        meant = option[1:] if re.fullmatch(r"--\w", option) else f"-{option}" if len(option) > 4 else ""
        for block, line, found in code.search(_given(r"(\S+)", option)) if counts[meant] else ():
            if _given(re.escape(found[1]), meant).search(code.text):
                message = f"{found[1]} is given `{option}` here, and `{meant}` elsewhere. Write `{meant}`."
                yield block, Flaw(line, "spelling", "warning", message)


def _given(program: str, option: str) -> re.Pattern[str]:
    return re.compile(rf"(?m)^[^\w\n]*{program} .*?(?<!\S){option}(?![\w-])")
