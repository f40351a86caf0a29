"""Reports a word or a name that a page's code spells in one way just once, and nearly so everywhere else."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from guidecheck.lint.finding import Flaw
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.lint.searching import PageCode, running_text
from guidecheck.pages import Block, Page
from guidecheck.syntax.spellings import inner_slip

_WORD = re.compile(r"[a-z]{5,}")
_FILE = re.compile(r"(?<![\w.$-])[\w-]{4,}\.[A-Za-z]\w{0,5}(?![\w(-]|\.\w)", re.ASCII)
_COMMAND = re.compile(r"(?m)^(?:\S*[$>] )? *(?:srun )?([a-z][a-z\d]*(?:[-_.][a-z]+)+)(?= |$)")
_OPTION = re.compile(r" (--?[a-z][a-z-]{3,})(?![\w.-])")
# Any guide may be taken to have these. No other word is an inner slip away from one.
_EVERYDAY = """account apptainer bashrc configure container directory environment example executable hostname install
    interactive library modulefiles parallel partition password program project requirements scratch singularity
    software username"""
_USUAL = dict.fromkeys(_EVERYDAY.split(), 3)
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
def lone_spellings(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    code = PageCode(readings, page)
    whole = "\n".join([*(block.text for block in page.blocks), running_text(page)])
    if code.text:
        yield from _words(code, whole.lower())
        yield from _names(code, whole)
        yield from _dashes(code)


def _words(code: PageCode, whole: str) -> Iterator[tuple[Block, Flaw]]:
    """Yield the words that have a letter too many, too few or out of place."""
    counts, in_code = Counter[str](_WORD.findall(whole)), Counter[str](_WORD.findall(code.text.lower()))
    usual = defaultdict[str, list[str]](list)
    for word in (*(word for word, count in counts.items() if count > 1), *_USUAL):
        usual[word[0] + word[-1]].append(word)
    # A word that the running text has too is no slip.
    rare = (word for word, count in in_code.items() if counts[word] <= count <= 2 and word not in _USUAL)
    for word in rare:
        for meant in usual.get(word[0] + word[-1], ()):
            if abs(len(word) - len(meant)) < 2 and _is_slip(word, counts[word], meant, counts[meant]):
                pattern = re.compile(rf"(?i)(?P<name>[\w.$/{{-]*?(?<![a-z])(?P<word>{word})(?![a-z])[\w./-]*)")
                for block, line, found in code.search(pattern):
                    typed = found["word"]
                    right = meant.upper() if typed.isupper() else meant
                    message = f"`{typed}` is a letter away from `{right}`, which is more usual. Use one spelling."
                    yield block, Flaw(line, _rule_for(found), "warning", message)
                break


def _is_slip(word: str, count: int, meant: str, witnesses: int) -> bool:
    slip = inner_slip(word, meant)
    if not slip or word in _REAL or len(set(word)) < 3:
        return False
    if slip == "changed":  # This makes many a real word, as `store` is beside `score`.
        return len(word) > 5 and witnesses >= 4 * count
    # A second letter tells a variant or an option from a name, as in `llapack` and `unmount`.
    is_plain = slip == "swapped" or (word[1] == meant[1] and max(len(word), len(meant)) > 5)
    return is_plain and max(witnesses, _USUAL.get(meant, 0)) > count


def _rule_for(found: re.Match[str]) -> str:
    if re.search(r"\$\{?\w*$", found.string[: found.start("word")]):
        return "variable-name"
    return "file-name" if re.search(r"/|\.\w", found["name"]) else "spelling"


def _names(code: PageCode, whole: str) -> Iterator[tuple[Block, Flaw]]:
    """Yield the files and commands that differ from another only in case, in punctuation or in their words' order."""
    for name, pattern in (("file-name", _FILE), ("command-name", _COMMAND)):
        counts, alike = Counter[str](pattern.findall(code.text)), defaultdict[str, list[str]](list)
        for word in counts:
            parts = re.split(r"[-_.]", word.lower().replace(".yml", ".yaml"))
            for key in {"".join(parts), " ".join(sorted(parts)) if "".join(parts).isalpha() else word}:
                alike[key].append(word)
        pairs = {word: max(group, key=counts.__getitem__) for group in alike.values() for word in group if group[1:]}
        for word, meant in pairs.items():
            alone = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
            is_other = name == "command-name" and _FILE.fullmatch(word) and _FILE.fullmatch(meant)
            if counts[word] == 1 < counts[meant] and not is_other and len(alone.findall(whole)) == 1:
                message = f"only this line has `{word}`, and others have `{meant}`. Use one name for both."
                yield from ((block, Flaw(line, name, "warning", message)) for block, line, _ in code.search(alone))


def _dashes(code: PageCode) -> Iterator[tuple[Block, Flaw]]:
    """Yield the options that a program is given with one dash on one line, and with two on others."""
    counts = Counter[str](_OPTION.findall(code.text))
    for option in (each for each, count in counts.items() if count == 1 and counts[f"-{each}"]):
        for block, line, found in code.search(re.compile(rf"(?m)^\W*(\S+) .*?(?<!\S){option}(?![\w-])")):
            if re.search(rf"(?m)^\W*{re.escape(found[1])} .*?(?<!\S)-{option}(?![\w-])", code.text):
                message = f"only this line has `{option}`, and others give {found[1]} `-{option}`. Add a dash."
                yield block, Flaw(line, "spelling", "warning", message)
