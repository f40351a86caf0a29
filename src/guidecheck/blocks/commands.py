"""Reads a script with bash's grammar, where the exact words of its commands matter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from guidecheck.blocks.model import Script, SimpleCommand
from guidecheck.blocks.placeholders import find_unfilled
from guidecheck.regex import lazy_regex
from guidecheck.syntax.statements import ShellCall, calls, parse, source

# What the shell would take for a redirection or for several words, though it is one thing for the reader to fill in.
_PLACEHOLDER = lazy_regex(r"\$?\{\{.*?\}\}|\{%.*?%\}|(?<!<)<[^\W\d][^<>|\n]*(?:\|[^<>|\s]+)*(?<! )(?<! \d)>")
# A masked placeholder is a variable whose name holds its text, in hexadecimal.
_MASK = lazy_regex(r"\$\{BLANK_([0-9a-f]+)\}")
_HERE = lazy_regex(r"""(?<!<)<<-?\s*['"\\]?[A-Za-z_!][\w.-]*['"]?""")
_MARKER = lazy_regex(r"[ \t]+\(\d+\)!?[ \t]*$")
_BRANCHES = {"if_statement", "case_statement"}
_WITH_CONDITION = {"if_statement", "while_statement", "c_style_for_statement", "ternary_expression"}
_TEST = lazy_regex(r"\[|\(\(|!|(test|grep|type|which|hash|command -v|(module|ml) is-?[\w-]+)\s|.*\|\s*grep\s")


def masked(script: Script) -> Script:
    """Return the script as the grammar can read it: placeholders are variables, and here-documents are left empty."""

    def mask(text: str) -> str:
        return f"${{BLANK_{text.encode(errors='replace').hex()}}}"

    def plain(row: str) -> str:
        # Spaces after a backslash are for lint to find.
        return _PLACEHOLDER.sub(lambda found: mask(found[0]), _MARKER.sub("", row).rstrip())

    rows = list(map(plain, script.lines))
    text = "\n".join(rows)
    for found in find_unfilled(text, "\n".join(map(plain, script.written.split("\n"))) if script.written else text):
        rows[found.line] = rows[found.line].replace(found.text, mask(found.text), 1)
    emptied = []
    for command in script.scanned if "<<" in text else ():
        if here := command.here:
            start = here.line - script.line
            emptied.append(script.page_lines[start - 1])
            end = min(start + here.text.count("\n") + 1, len(rows))
            rows[start - 1 : end] = [_HERE.sub("", rows[start - 1]), *[""] * (end - start)]
    return replace(script, text="\n".join(rows), emptied=tuple(emptied))


def as_written(words: Sequence[str]) -> str:
    """Return the words of a masked script as the page has them."""
    return _MASK.sub(lambda found: bytes.fromhex(found[1]).decode(errors="replace"), " ".join(words))


def simple_commands(script: Script) -> Iterator[SimpleCommand]:
    """Yield every command of a masked script, at any depth."""
    if not parse(script.text).has_error:
        yield from (_simple(call, script.page_lines) for call in calls(script.text))
        return
    # Output, prose or another language stands among the commands, so each line is read alone.
    start = depth = 0
    for end, line in enumerate(script.lines, 1):
        if not line.endswith("\\") or end == len(script.lines):
            piece = "\n".join(script.lines[start:end]).removesuffix("\\")
            if not parse(piece).has_error:
                found = (_simple(call, script.page_lines[start:end]) for call in calls(piece))
                yield from (replace(each, is_guarded=True) if depth else each for each in found)
            elif re.match(r"\s*(if\s.*(;\s*then|\]|\))|case\s.*\sin)\s*(#.*)?$", piece):
                depth += 1
            if depth and re.match(r"\s*(fi|esac|endif)\b", piece):
                depth -= 1
            start = end


def _simple(call: ShellCall, lines: Sequence[int]) -> SimpleCommand:
    parts = [call.node, *call.node.children_by_field_name("argument")][-len(call.words) :]
    rows = [call.line, *(part.start_point.row for part in parts[1:])]
    before = (source(part) for part in call.node.children if part.end_byte <= call.start)
    assignments = tuple(word for word in before if re.match(r"\w+=", word))
    places = tuple(lines[min(row, len(lines) - 1)] for row in rows)
    return SimpleCommand(call.words, places, _is_conditional(call.node) or _is_guarded(call.node), assignments)


def _is_conditional(node: Node) -> bool:
    """Return whether the command runs only if a test says so. `module purge && module load x` is no test."""
    while parent := node.parent:
        if parent.type in _BRANCHES:
            return True
        if parent.type == "list" and node != parent.children[0] and _TEST.match(source(parent.children[0])):
            return True
        node = parent
    return False


def _is_guarded(node: Node) -> bool:
    """Return whether the page goes on if the command fails."""
    while parent := node.parent:
        if parent.type == "list" and parent.children[1].type == "||":
            return node != parent.children[0] or not re.search(r"\b(exit|return|die)\b", source(parent.children[-1]))
        if parent.type == "negated_command":
            return True
        # Only these are asked: to search a whole block's children for each of them would take quadratic time.
        if parent.type in _WITH_CONDITION and node in parent.children_by_field_name("condition"):
            return True
        node = parent
    return False
