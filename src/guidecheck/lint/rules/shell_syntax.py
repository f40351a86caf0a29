"""Reports a script, or a block of commands, that bash cannot parse."""

import re
from collections.abc import Iterator, Sequence

from guidecheck.blocks.model import Script, is_common_command, reads_as_command
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.syntax.lexer import ODD_SPACES
from guidecheck.syntax.maybe_placeholders import is_elision
from guidecheck.syntax.validity import SyntaxFault, first_fault

_OTHER_SHELL = lazy_regex(
    r"(?m)\A\s*(?:#?!(?!.*\b(?:ba)?sh\b)|/[*/][\s*=-])|^#.* -S +\S*(?:csh|zsh|ksh)"
    r"|^\s*(?:foreach |setenv |endif\b|end$|set \w+ ?= ?)"
)
# What the reader replaces, or is not shown: placeholders, macros and numbered markers.
_NOT_TYPED = lazy_regex(
    r"""(?=[<{[(&])(?:<<[^\W\d][^<>\n]*>>|(?<!<)<(?![\s(<&])[^<>\n]*[^\s<>]>|<\ [\w\ .,/-]+\ >|<>|\{\{.*?\}\}
    |(?<![\w$\[])\[(?:-|[^\W\d])[^][\n]*\]\([^()\s]*\)|(?<![\w$\[\\])\[(?:-|[^\W\d])[^][\n"']*\](?!\])
    |(?<=\s)\((?:\d+|\.\.\.)\)!?(?=[ \t]*$)|&(?:amp|[lg]t|quot);)""",
    re.VERBOSE | re.MULTILINE,
)
_LOOSE_PLACEHOLDER = lazy_regex(r"(?m)<[A-Za-z .][^<>\n;|&\"']*>[ \t]*$")
# `continuation` reports these.
_BROKEN_JOINT = lazy_regex(rf"(?m)\\[ \t{ODD_SPACES}]+(?:#.*)?$")
_STRAY_BACKTICK = lazy_regex(r"\s*[a-z][\w.-]* [^`]*[^`\s]`")
_MAY_BE_BROKEN = lazy_regex(r"""['"`;&|(){}<>]|\[\[|(?:^|\n)[ \t]*(?:if|then|el|fi|for|while|until|do|case|esac)""")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac", "function"}
_QUOTES = {'"': "quote", "'": "quote", "$'": "quote", "`": "backtick"}


@rule("shell-syntax", given="page")
def shell_syntax(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    for at, reading in enumerate(readings):
        block, script = reading.block, reading.script
        if block.is_inline or script.kind == "other" or not _MAY_BE_BROKEN.search(script.text):
            continue
        if script.kind != "typed" and not _may_be_commands(script):
            continue
        text = _as_typed(script)
        if not (fault := first_fault(text)) or not is_bash(block, script) or "{%" in text or script.is_refused:
            continue
        if re.search(f"[“”„‘’{ODD_SPACES}]", re.sub(r"#.*", "", text)):  # `typography` says it better
            continue
        if not first_fault(script.text):  # What was taken for a placeholder is none.
            continue
        if (is_whole := _is_whole(script, text, fault)) is not None:
            later = (each.script.text for each in readings[at + 1 :] if not each.block.is_inline)
            if not (fault.kind == "unclosed" and _goes_on(fault, later)):
                line, cure = script.line + fault.line, _correction(script, text, fault)
                yield block, Flaw(line, "shell-syntax", error_if(is_whole), _message(fault), cure)


def _may_be_commands(script: Script) -> bool:
    """Return False for most output, which is the longest and the most often broken, without reading it as shell."""
    firsts = (words[0] for line in script.lines if (words := line.split(None, 1)))
    is_known = any(first.partition("(")[0] in _KEYWORDS or is_common_command(first) for first in firsts)
    return is_known or script.is_file or (script.kind == "shell" and (" -" in script.text or "`" in script.text))


def _as_typed(script: Script) -> str:
    """Return the text that bash would get from a reader, line for line."""
    text = _NOT_TYPED.sub("x", _BROKEN_JOINT.sub(r"\\", script.text))
    text = _LOOSE_PLACEHOLDER.sub("x", text)
    return re.sub(r"\\([$`\\])", r"\1", text) if script.expands else text


def is_bash(block: Block, script: Script) -> bool:
    """Return whether nothing says that the script is for another shell, or in another language."""
    is_other = re.fullmatch(r"t?csh|zsh|ksh|batch", block.label) and not script.has_shebang
    return script.kind != "other" and not is_other and not _OTHER_SHELL.search(script.text)


def _is_whole(script: Script, text: str, fault: SyntaxFault) -> bool | None:
    """Return True if the text is surely meant to run as it is, False if that is likely, and None if it is not."""
    lines = text.rstrip().split("\n")
    line, is_quote = "".join(lines[fault.line : fault.line + 1]), fault.token in _QUOTES
    is_cut = any(is_elision(each) and not re.match(r"\s*[\[({].*[$=;]|\s*\.\./", each) for each in script.lines)
    if is_elision(line) or re.search(r"\.\.\.|…", line) or (is_cut and not is_quote and fault.wanted != "then"):
        return None
    written = "".join(script.lines[fault.line : fault.line + 1])
    if _is_remark(fault) and re.search(r"\([\w .-]+\|[\w .|-]+\)|\[[\w-]+\(", written):  # a synopsis
        return None
    if (is_quote or _is_remark(fault)) and _is_prose(script, fault.line):
        return None
    is_last = fault.line >= len(lines) - 1
    if script.is_file:
        # The top of a script may be shown first, and its rest later.
        is_head = fault.kind == "unclosed" and is_last and not is_quote
        return fault.kind != "here-document" and not is_head and (script.has_shebang or not _is_remark(fault))
    if _STRAY_BACKTICK.fullmatch(line) and fault.token == "`" and script.commands:
        return script.kind != "plain" or is_common_command(line.split()[0])
    if not _are_commands(script, fault.line):
        return None
    if fault.kind == "unexpected":
        is_tail = fault.token in _KEYWORDS | {"}", ")", ";;"} and not re.search(r"(?m)^\s*(if|for|while|case) ", text)
        is_synopsis = re.search(r"\[", written) and not re.match(r"\s*(if|el|while)", line)
        # A path or a setting with a remark is a listing, and `source("a.R")` is another language.
        is_listing = _is_remark(fault) and script.kind != "typed" and not re.match(r"\s*[a-z][\w.-]* ", line)
        return None if is_tail or is_synopsis or is_listing else fault.token in _KEYWORDS and script.kind != "plain"
    if fault.kind == "missing" or is_quote:
        return script.kind != "plain" and (not is_quote or is_common_command(_start(script, fault.line)))
    return None if is_last and fault.token not in ("$(", "${") else False


def _is_remark(fault: SyntaxFault) -> bool:
    return fault.kind == "unexpected" and fault.token == "("


def _is_prose(script: Script, line: int) -> bool:
    """Return whether the line holds words for the reader, such as "put your program's call here"."""
    starts = (each for each in script.scanned if each.opens_line and each.words[0].line == script.line + line)
    return any(each.words[0].source.isalpha() and not reads_as_command(each) for each in starts)


def _start(script: Script, line: int) -> str:
    """Return the first word of the last command that starts at or above the line."""
    starts = [each.words[0] for each in script.scanned if each.opens_line]
    return next((word.source for word in reversed(starts) if word.line <= script.line + line), "")


def _are_commands(script: Script, line: int) -> bool:
    """Return whether the text is commands as far as this line. Output and other languages are often labelled shell."""
    if script.kind == "typed":
        return True
    above = [each for each in script.scanned if each.opens_line and each.words[0].line <= script.line + line]
    start = _start(script, line)
    if start in _KEYWORDS:
        is_shell = bool(re.search(r"(?m)\$[\w({]|\[ |^\s*(?:fi|done)\s*$", script.text))
        return is_shell and not re.search(r"(?m)^\s*(?:if|for|while)\b.*[:{]\s*$", script.text)
    is_typed = is_common_command(start) or (script.kind == "shell" and len(above) == 1 and " -" in script.text)
    return is_typed and all(each in script.commands or each.words[0].source in _KEYWORDS for each in above)


def _goes_on(fault: SyntaxFault, later: Iterator[str]) -> bool:
    """Return whether a later block closes what this one leaves open."""
    faults = (first_fault(text) for text in later if fault.wanted in _KEYWORDS | {"}"} and fault.wanted in text)
    return any(each and each.kind == "unexpected" and each.token in _KEYWORDS | {"}"} for each in faults)


def _correction(script: Script, text: str, fault: SyntaxFault) -> Correction | None:
    """Return the one edit of the fault's line that can be meant, if bash then takes the whole text."""
    old, lines = "".join(script.lines[fault.line : fault.line + 1]).strip(), text.split("\n")

    def mended(line: str) -> str:
        if fault.token == "`" and _STRAY_BACKTICK.fullmatch(line):
            return line[:-1]
        if fault.token == "then":
            return re.sub(r"^else(?= .*; *then$)", "elif", line)
        if fault.wanted in ("then", "do") and "#" not in line:
            return re.sub(rf"^(for .*?|\w+ \[.*\]);?(?: {fault.wanted})?$", rf"\1; {fault.wanted}", line, count=1)
        return line

    if mended(old) == old:
        return None
    lines[fault.line] = mended(lines[fault.line].strip())
    return None if first_fault("\n".join(lines)) else Correction(old, mended(old))


def _message(fault: SyntaxFault) -> str:
    token, wanted = fault.token, fault.wanted
    if token in _QUOTES:
        return f"the {_QUOTES[token]} {token[-1]} is never closed, so bash reads on to the end. Close it, or remove it."
    if fault.kind == "here-document":
        return f"this here-document never ends. Put `{wanted}` on a line of its own, with no space around it."
    if fault.kind != "unexpected" and not wanted:
        return f"nothing follows `{token}`, so bash waits for more. Remove it."
    if fault.kind != "unexpected" and wanted in ("then", "do"):
        return f"this `{token}` has no `{wanted}`, so bash refuses it. Put `; {wanted}` at the end of its line."
    if fault.kind != "unexpected":
        return f"this `{token}` has no `{wanted}` in its place, so bash refuses it. Add `{wanted}`."
    if token == "(":
        return "bash refuses a `(` here. Put `#` before a remark, and quotes round a value that has brackets."
    if not token.strip():
        return "the line ends where bash needs another word. Add it, or remove the sign before."
    return f"bash refuses `{token}` here. Remove it, or add what it needs before it."
