"""Reports an archive, a folder or an environment that a block makes under one name and uses under nearly that."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from guidecheck.lint.finding import Flaw
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.regex import lazy_regex
from guidecheck.syntax.maybe_placeholders import is_marked

_NAME = r"(?:\./)?(?P<name>\w[\w.+-]*)"
_ARCHIVE = r"(?P<name>\w[\w.+-]*\.(?:tar(?:\.\w+)?|tgz|zip))"
#: For each kind of thing, the lines that make one and the lines that use one.
_KINDS = [
    (lazy_regex(rf"(?m)^[ \t$]*(?:{makes})[ \t]*(?:#.*)?$"), lazy_regex(rf"(?m)^[ \t$]*(?:{uses})[ \t]*(?:#.*)?$"), cue)
    for cue, makes, uses in (
        ("wget ", rf"wget (?:-[cq] )?\S+/{_ARCHIVE}", rf"(?:tar [\w -]+|unzip) {_ARCHIVE}"),
        ("git clone", r"git clone (?:-\S+ (?:\S+ )??)*\S+[/:](?P<name>[\w.-]+?)(?:\.git)?", rf"cd {_NAME}(?:/\S*)?"),
        ("mkdir ", rf"mkdir (?:-p )?{_NAME}/?", rf"cd {_NAME}/?"),
        (
            " -o ",
            rf"\S*(?:cc|CC|\+\+|cxx|ftn|fort\w*|f90) .*-o {_NAME}(?: .*)?",
            r"(?:\w+ )?\./(?P<name>\w[\w.+-]*)(?: .*)?",
        ),
        ("venv ", rf"python\S* -m venv (?:--\S+ )*{_NAME}", rf"(?:source|\.) {_NAME}/bin/activate"),
        (
            " create ",
            rf"\w+ create (?:-y )?(?:-n|--name) {_NAME}(?: .*)?",
            rf"(?:conda|\w*mamba|source) activate {_NAME}",
        ),
    )
]
_ENTERS = lazy_regex(rf"(?m)^[ \t$]*cd {_NAME}")
_AFTER_CLONE = lazy_regex(
    r"(?m)^[ \t$]*git clone (?:--recurs\S+ |--depth[ =]\d+ |(?:-b|--branch) \S+ )*(?:\w+://|git@)\S+/"
    rf"(?P<made>[\w.-]+?)(?:\.git)?\s*\n[ \t$]*(?:git (?:checkout|switch|submodule)\b|cd {_NAME}(?:/\S*)?[ \t]*$)"
)


@rule("file-name", given="page")
def file_names(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    shell = {id(each.block) for each in readings if each.script.kind != "other"}
    for block in (each for each in page.blocks if id(each) in shell):
        for makes, uses, cue in _KINDS:
            for made in makes.finditer(block.text) if cue in block.text else ():
                used = uses.search(block.text, made.end())
                if used and _is_slip(used["name"], made["name"]) and not _is_made(used["name"], uses, page):
                    message = (
                        f"the block makes `{made['name']}`, but this line uses `{used['name']}`. Use one name for both."
                    )
                    line = block.text.count("\n", 0, used.start("name"))
                    yield block, Flaw(line, "file-name", "warning", message)


@rule("file-name", "command-usage", given="page")
def clone_not_entered(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    """Report the line after a clone, if it works on the clone from outside, or enters a folder that nothing made."""
    for block in (each for each in page.blocks if "git clone" in each.text):
        for found in _AFTER_CLONE.finditer(block.text):
            made, used, line = found["made"], found["name"], block.text.count("\n", 0, found.end())
            if not used:
                message = f"this runs outside the new clone. Put `cd {made}` before it."
                yield block, Flaw(line, "command-usage", "warning", message)
            elif used != made and not (_is_slip(used, made) or is_stand_in(used) or _is_made(used, _ENTERS, page)):
                message = f"the clone is in `{made}`, and nothing makes `{used}`. Write `cd {made}`."
                yield block, Flaw(line, "file-name", "warning", message)


def _is_slip(used: str, made: str) -> bool:
    if used == made or is_marked(used + made):
        return False
    return (
        made.endswith(used) or used.endswith(made) or SequenceMatcher(None, used.lower(), made.lower()).ratio() > 0.75
    )


def _is_made(name: str, uses: re.Pattern[str], page: Page) -> bool:
    """Return whether a line of the page that does not merely use the name has it, and so may make it."""
    whole = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-])")
    return any(
        whole.search(uses.sub("", block.text).replace("-m venv", "")) for block in page.blocks if name in block.text
    )
