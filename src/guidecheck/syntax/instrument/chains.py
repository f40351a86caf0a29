"""Reads an `&&` and `||` list as bash does: as pipelines, whose members have their own redirections."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from guidecheck.regex import lazy_regex
from guidecheck.syntax.statements import ShellCall, call, source

CHAINS = {"list", "pipeline", "redirected_statement", "heredoc_redirect"}
_OPERATORS = {"&&", "||", "|", "|&"}
_SILENCE = lazy_regex(r"(?:2>>?|&>>?|>&)\s*/dev/null|(?<![\d&])1?>\s*/dev/null\s+2>&1|2>&-")


@dataclass
class Member:
    """Holds one command of a pipeline."""

    node: Node
    redirects: list[Node] = field(default_factory=list)

    @property
    def call(self) -> ShellCall | None:
        return call(self.node)

    @property
    def end(self) -> int:
        """Return where it ends. The text of a here-document comes later, and does not count."""
        return max(part.end_byte for part in (self.node, *self.redirects) if part.type not in _HERE_TEXT)

    @property
    def is_silenced(self) -> bool:
        """Return whether its standard error is thrown away."""
        return bool(_SILENCE.search(" ".join(source(part) for part in self.redirects if part.type == "file_redirect")))


_HERE_TEXT = {"heredoc_body", "heredoc_end"}


@dataclass
class Pipeline:
    """Holds one pipeline of a list, and the operator that follows it."""

    members: list[Member] = field(default_factory=list)
    operator: str = ""

    @property
    def is_negated(self) -> bool:
        return self.members[0].node.type == "negated_command"


def pipelines(node: Node) -> list[Pipeline]:
    """Return the pipelines of a statement, from left to right."""
    found, awaits_command = [Pipeline()], True
    for part in _flatten(node):
        if part.type in ("&&", "||"):
            found[-1].operator = part.type
            found.append(Pipeline())
        elif part.type in _OPERATORS:
            pass
        elif awaits_command:
            found[-1].members.append(Member(part))
        else:
            found[-1].members[-1].redirects.append(part)
        awaits_command = part.type in _OPERATORS
    return [pipeline for pipeline in found if pipeline.members]


def _flatten(node: Node) -> Iterator[Node]:
    """Yield a list's parts in order. tree-sitter nests them inside redirections and here-documents."""
    if node.type in CHAINS:
        for child in node.children:
            yield from _flatten(child)
    elif node.type in _OPERATORS or (node.is_named and node.type != "comment"):
        yield node
