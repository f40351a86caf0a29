"""Reports what a word processor does to a command, and continuations that do not continue."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from guidecheck.blocks.model import Script, is_common_command
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.registry import rule
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS, Role, any_of
from guidecheck.syntax.lexer import INVISIBLE, ODD_SPACES, ScannedCommand, Word

_DASHES = "‐‑‒–—―−"
_QUOTES = str.maketrans("“”„‘’", '"""\'\'')
_SPACES = str.maketrans(ODD_SPACES, " " * len(ODD_SPACES), INVISIBLE)
_LEADING_DASH = lazy_regex(rf"(?<!\S)(-?[{_DASHES}][{_DASHES}-]?)(?=([A-Za-z0-9][\w-]*))")
_INNER_DASH = lazy_regex(rf"(?<=\w)[{_DASHES}](?=\w)")
_BROKEN_JOINT = lazy_regex(rf"\\[ \t{ODD_SPACES}]|\\\s*\Z|\n\s*(?:--?[A-Za-z]|https?://)")
_GLUED = lazy_regex(r"(?:^|\s)(?P<last>\S*[^\s\\=,:/-])\\\n(?P<next>--?[A-Za-z]\S*)")
# These take one dash before a long name, so a typographic dash may stand for one or for two.
# The commands and the prefixes of the schedulers whose options are long.
_LONG = [
    word
    for dialect, spec in OWNERS.items()
    if dialect.has_long_options
    for word in (dialect.prefix, *spec.named(Role.SUBMIT | Role.CANCEL | Role.CONTROL | Role.LOOK))
]
_TWO_DASHES = lazy_regex(f"{any_of(_LONG)}|module|pip3?|conda|git")


@rule("typography", given="script")
def typography(script: Script) -> Iterator[Flaw]:
    if script.text.isascii():
        return
    for command in script.commands:
        for line in dict.fromkeys(word.line for word in command.words):
            words = [word for word in command.words if word.line == line]
            text = "".join(script.lines[line - script.line :][:1])
            is_sure = script.is_sure_of(command) and _is_no_output(script, command)
            yield from mistyped(words, text, command.words[0].value, is_sure)


def _is_no_output(script: Script, command: ScannedCommand) -> bool:
    """Return whether more than its block's label shows a line to be a command. Output is often labelled as shell."""
    others = (each for each in script.commands if each.opens_line)
    return (
        script.kind == "typed"
        or bool(re.search(rf"\s[-{_DASHES}]+[A-Za-z]", " ".join(word.source for word in command.words)))
        or any(is_common_command("".join(retyped(each.words[0].source).split()[:1])) for each in others)
    )


def visible(text: str) -> str:
    return re.sub(f"[{ODD_SPACES}{INVISIBLE}]", lambda found: f"<U+{ord(found[0]):04X}>", text)


def retyped(text: str) -> str:
    """Return the text with plain spaces, and plain dashes before options."""
    return _LEADING_DASH.sub(
        lambda found: "-" * (1 + (len(found[1]) > 1 or len(found[2]) > 2)), text.translate(_SPACES)
    )


def mistyped(words: Sequence[Word], text: str, program: str, is_sure: bool = True) -> Iterator[Flaw]:
    """Yield at most one flaw for each word. Its correction mends the word, and its message shows the whole line."""
    readings = [(word, *_mended(word, program, is_sure)) for word in words if not word.source.isascii()]
    for word, _, mended, _ in readings:
        text = text.replace(word.source, mended, 1)
    is_all_certain = all(is_certain for *_, is_certain in readings)
    cure = f"Write `{text.strip()}`." if is_all_certain else f"Retype it, probably as `{text.strip()}`."
    for word, kinds, mended, is_certain in readings:
        if kinds:
            what = " and ".join(f"an {kind}" if " " in kind else f"a typographic {kind}" for kind in sorted(kinds))
            joins_prefix = program.startswith("#") and word is words[0] and word.source[0].isspace()
            shown = visible(program + word.source if joins_prefix else word.source)
            message = f"`{shown}` has {what}, which is read as a letter. {cure if mended else 'Remove it.'}"
            correction = Correction(word.source, mended) if is_certain else None
            yield Flaw(word.line, "typography", "error", message, correction)


def _mended(word: Word, program: str, is_sure: bool) -> tuple[set[str], str, bool]:
    """Return what is wrong with the word, what was meant, and whether that is certain."""
    kinds, parts, is_certain = set[str](), [], True
    for kind, text in word.parts:
        if kind in ("curly", "half") and is_sure:
            kinds.add("quote")
            text = text[0].translate(_QUOTES) + text[1:-1] + text[-1].translate(_QUOTES)
        elif kind == "plain" and is_sure and (spaced := text.translate(_SPACES)) != text:
            kinds.add("space" if len(spaced) == len(text) else "invisible character")
            text = spaced
        elif kind == "plain" and is_sure and text in "“”„":
            kinds.add("quote")
            text, is_certain = '"', False
        parts.append(text)
    mended = "".join(parts)
    if program not in ("echo", "printf") and word.parts[0][0] == "plain":
        while found := _LEADING_DASH.search(mended):
            is_long = len(found[1]) > 1 or len(found[2]) > 1
            is_certain &= len(found[1]) > 1 or not is_long or bool(_TWO_DASHES.fullmatch(program))
            kinds.add("dash")
            mended = mended[: found.start()] + "-" * (1 + is_long) + mended[found.end() :]
        if program.startswith("#") and mended and not mended.strip(_DASHES + "-"):
            kinds.add("dash")
            mended, is_certain = "--", False
        is_request = _TWO_DASHES.fullmatch(program) or program.startswith("#")
        if len(word.parts) == 1 and (mended.startswith("-") or is_request) and _INNER_DASH.search(mended):
            kinds.add("dash")
            mended = _INNER_DASH.sub("-", mended)
    return kinds, mended, is_certain


@rule("continuation", given="script")
def text_after_backslash(script: Script) -> Iterator[Flaw]:
    if not _BROKEN_JOINT.search(script.text):
        return
    for command in script.commands:
        for line, joint in command.joints:
            goes_on = command.last_line > line
            # A numbered marker is not shown to the reader as text.
            if joint == "\\" or not goes_on or re.search(r"#\s*\(\d+\)", joint):
                continue
            if "#" in joint:
                message = "a comment follows the backslash, so the command ends here. Move the comment above it."
                yield Flaw(line, "continuation", error_if(script.is_sure_of(command)), message)
            else:
                message = "spaces follow the backslash, so the command ends here. Remove them."
                yield Flaw(line, "continuation", "error", message, Correction(joint, "\\"))


@rule("continuation", given="script")
def missing_backslash(script: Script) -> Iterator[Flaw]:
    if not _BROKEN_JOINT.search(script.text):
        return
    for before, after in pairwise(script.scanned):
        option = after.words[0]
        if not (after.opens_line and re.fullmatch(r"--?[A-Za-z][\w-]*(=.*)?|https?://.*", option.source)):
            continue
        gap = script.lines[before.last_line - script.line : option.line - script.line]
        is_script = script.text.startswith("#!")
        is_cut = any(line == before.last_line for line, _ in before.joints)
        is_adjacent = len(gap) == 1 and (before.joints or after.joints or is_script)
        is_address = option.source.startswith("http")  # It may be what the command prints.
        if is_address:
            margins = [len(line) - len(line.lstrip()) for line in (*gap, script.lines[option.line - script.line])]
            is_adjacent = len(gap) == 1 and script.kind != "plain" and (is_adjacent or margins[1] > margins[0])
        if before in script.commands and not before.here and (is_cut or is_adjacent):
            if not _starts_command(script, option.line - script.line):
                continue
            cure = "Remove the lines between." if is_cut else "End this line with a backslash."
            message = f"the command ends here, so `{option.source}` below is run as another. {cure}"
            is_certain = is_script or is_common_command(before.words[0].source) or script.kind != "plain"
            yield Flaw(before.last_line, "continuation", error_if(is_certain and not is_address), message)


def _starts_command(script: Script, line: int) -> bool:
    """Return whether bash expects a command on this line, and not a pattern of `case`, an array's item or a test."""
    above = "\n".join(script.lines[:line])
    if re.search(r"\bcase .* in\b", above) and re.match(r"[^()#]*\)", script.lines[line]):
        return False
    above = re.sub(r"\$\([^()]*\)|\s#.*", "", above)
    return not re.search(r"=\([^()]*\Z", above) and above.count("[[ ") <= above.count(" ]]")


@rule("continuation", given="script")
def glued_lines(script: Script) -> Iterator[Flaw]:
    """Report a backslash with no space on either side, which makes one word of two options."""
    for found in _GLUED.finditer(script.text) if "\\\n-" in script.text else ():
        line, last = script.line + script.text.count("\n", 0, found.start("last")), found["last"]
        if command := next((each for each in script.commands if (line, "\\") in each.joints), None):
            message = f"with no space before the backslash, `{last}{found['next']}` is one word. Write `{last} \\`."
            severity = error_if(script.is_sure_of(command))
            yield Flaw(line, "continuation", severity, message, Correction(f"{last}\\", f"{last} \\"))


@rule("continuation", given="script")
def backslash_at_end(script: Script) -> Iterator[Flaw]:
    if script.text.rstrip().endswith("\\") and script.commands and (last := script.commands[-1]).joints:
        line = last.joints[-1][0]
        if line >= last.last_line:
            message = "nothing follows this backslash, so the shell waits for more. Remove it."
            yield Flaw(line, "continuation", "warning", message)
