"""The shell in a block of any label: its scripts, and the commands in them, each word with its line on the page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from guidecheck.pages import Block
from guidecheck.plan import roles
from guidecheck.plan.filling import Filler
from guidecheck.syntax.headers import DIRECTIVE
from guidecheck.syntax.placeholders import find_unfilled
from guidecheck.syntax.prompts import split_prompts
from guidecheck.syntax.statements import Call, calls, parse, source

# What the shell would take for a redirection or for several words, though it is one thing for the reader to fill in.
_BLANK = re.compile(r"\$?\{\{.*?\}\}|\{%.*?%\}|(?<!<)<[^\W\d][^<>|\n]*(?:\|[^<>|\s]+)*(?<! )(?<! \d)>")
_MASK = re.compile(r"\$\{BLANK_([0-9a-f]+)\}")
_HERE = re.compile(r"""(?<!<)<<-?\s*\\?(['"]?)([A-Za-z_][\w.-]*)\1""")
_MARKER = re.compile(r"[ \t]+\(\d+\)!?[ \t]*$")
_BRANCHES = {"if_statement", "case_statement"}
_WITH_CONDITION = {"if_statement", "while_statement", "c_style_for_statement", "ternary_expression"}
_TEST = re.compile(r"\[|\(\(|!|(test|grep|type|which|hash|command -v|(module|ml) is-?[\w-]+)\s|.*\|\s*grep\s")
_COMPLAINT = re.compile(r"(?i)\berror\b|cannot be loaded|unable to locate|\binvalid\b")


@dataclass(frozen=True)
class Typed:
    """One simple command. A blank for the reader to fill has become a variable: see `shown`."""

    words: tuple[str, ...]
    lines: tuple[int, ...]
    #: It may not run at all, or the page goes on if it fails.
    is_guarded: bool = False
    #: The `NAME=value` words before it.
    assignments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Passage:
    """A block's commands, one command at a prompt, or a script in a here-document."""

    text: tuple[str, ...]
    lines: tuple[int, ...]
    file: str = ""
    has_prompt: bool = False
    #: The page shows the error that it gives.
    shows_error: bool = False

    @property
    def has_shebang(self) -> bool:
        return any(line.lstrip().startswith(("#!/", "#! /", "!/bin/")) for line in self.text)

    @property
    def is_script(self) -> bool:
        return self.has_shebang or any(DIRECTIVE.match(line.lstrip()) for line in self.text)

    def commands(self) -> Iterator[Typed]:
        text = "\n".join(self.text)
        if not parse(text).has_error:
            yield from (_typed(call, self.lines) for call in calls(text))
            return
        # Output, prose or another language stands among the commands, so each line is read alone.
        start = depth = 0
        for end, line in enumerate(self.text, 1):
            if not line.endswith("\\") or end == len(self.text):
                piece = "\n".join(self.text[start:end]).removesuffix("\\")
                if not parse(piece).has_error:
                    found = (_typed(call, self.lines[start:end]) for call in calls(piece))
                    yield from (replace(typed, is_guarded=True) if depth else typed for typed in found)
                elif re.match(r"\s*(if\s.*(;\s*then|\]|\))|case\s.*\sin)\s*(#.*)?$", piece):
                    depth += 1
                if depth and re.match(r"\s*(fi|esac|endif)\b", piece):
                    depth -= 1
                start = end


def shown(words: Sequence[str]) -> str:
    """As the page has them."""
    return _MASK.sub(lambda found: bytes.fromhex(found[1]).decode(errors="replace"), " ".join(words))


def passages(block: Block, filler: Filler, adaptations: list[str]) -> Iterator[Passage]:
    note = block.annotation
    own = note.hidden or note.instead
    text = filler.template(own) if own else block.text
    if own:
        adaptations.append(f"the annotation's command is probed: {own}")
    name = note.file or roles.file_title(block) or ""
    exchanges = split_prompts(text, block.label)
    pieces = [(0, text, ())] if exchanges is None else [(each.line, each.command, each.shown) for each in exchanges]
    for offset, command, output in pieces:
        # Output that follows no command may be a script, and so may what `cat` shows.
        listed = re.fullmatch(r"(?:cat|less|more)\s+(\S+)\s*", command)
        is_listing = bool((listed or not command) and any(DIRECTIVE.match(line) for line in output))
        if is_listing:
            offset, command, name = offset + bool(listed), "\n".join(output), listed[1] if listed else name
        rows = [
            (row, block.line if own else block.line_at(number))
            for number, line in enumerate(command.split("\n"), offset)
            for row in _MARKER.sub("", filler.text(line, adaptations)).split("\n")
        ]
        has_prompt = exchanges is not None and not is_listing
        complains = has_prompt and any(map(_COMPLAINT.search, output))
        masked = _masked([row for row, _ in rows], own or command)
        whole = Passage(masked, tuple(line for _, line in rows), name, has_prompt, complains)
        yield from _around_here_documents(whole)


def _masked(rows: list[str], written: str) -> tuple[str, ...]:
    def mask(text: str) -> str:
        return f"${{BLANK_{text.encode(errors='replace').hex()}}}"

    def plain(row: str) -> str:
        # Spaces after a backslash are for lint to find.
        return _BLANK.sub(lambda found: mask(found[0]), row.rstrip())

    is_filled = "\n".join(rows) != written
    rows = list(map(plain, rows))
    text = "\n".join(rows)
    for blank in find_unfilled(text, "\n".join(map(plain, written.split("\n"))) if is_filled else text):
        rows[blank.line] = rows[blank.line].replace(blank.text, mask(blank.text), 1)
    return tuple(rows)


def _around_here_documents(whole: Passage) -> Iterator[Passage]:
    """A here-document is a passage of its own if it is a script. Any other is only data."""
    start = at = 0
    while at < len(whole.text):
        line = whole.text[at]
        here = None if line.lstrip().startswith("#") else _HERE.search(line)
        ends = (n for n in range(at + 1, len(whole.text)) if here and whole.text[n].strip() == here[2])
        if here and (end := next(ends, None)):
            opening = (*whole.text[start:at], line.replace(here[0], ""))
            yield replace(whole, text=opening, lines=whole.lines[start : at + 1])
            target = re.search(r">\s*([^\s<>]+)", line)
            body = Passage(whole.text[at + 1 : end], whole.lines[at + 1 : end], target[1] if target else "")
            if body.is_script:
                yield body
            start, at = end + 1, end
        at += 1
    yield replace(whole, text=whole.text[start:], lines=whole.lines[start:])


def _typed(call: Call, lines: Sequence[int]) -> Typed:
    parts = [call.node, *call.node.children_by_field_name("argument")][-len(call.words) :]
    rows = [call.line, *(part.start_point.row for part in parts[1:])]
    before = (source(part) for part in call.node.children if part.end_byte <= call.start)
    assignments = tuple(word for word in before if re.match(r"\w+=", word))
    places = tuple(lines[min(row, len(lines) - 1)] for row in rows)
    return Typed(call.words, places, _is_conditional(call.node) or _is_guarded(call.node), assignments)


def _is_conditional(node: Node) -> bool:
    """Whether it runs only if a test says so. `module purge && module load x` is no test."""
    while parent := node.parent:
        if parent.type in _BRANCHES:
            return True
        if parent.type == "list" and node != parent.children[0] and _TEST.match(source(parent.children[0])):
            return True
        node = parent
    return False


def _is_guarded(node: Node) -> bool:
    """Whether the page goes on if it fails."""
    while parent := node.parent:
        if parent.type == "list" and parent.children[1].type == "||" and node == parent.children[0]:
            return not re.search(r"\b(exit|return|die)\b", source(parent.children[-1]))
        if parent.type == "list" and parent.children[1].type == "||":
            return True
        if parent.type == "negated_command":
            return True
        # Only these are asked: to search a whole block's children for each of them would take quadratic time.
        if parent.type in _WITH_CONDITION and node in parent.children_by_field_name("condition"):
            return True
        node = parent
    return False
