"""Tells whether a statement allows for its job to be refused, or to fail."""

from collections.abc import Iterator

from tree_sitter import Node

from guidecheck.regex import lazy_regex
from guidecheck.schedulers import DIALECTS
from guidecheck.syntax.instrument.chains import CHAINS
from guidecheck.syntax.statements import calls

_GUARDS = lazy_regex(r"\|\||\b(if|while|until)\s")
_SUBMITS_NOTHING = {":", "[", "cd", "command", "grep", "mkdir", "read", "test", "true", "type", "which"}


def allows_failure(text: str) -> bool:
    """Return whether a failure is guarded, as in `sbatch x || y` but not `while read f; do sbatch $f; done`."""
    if not _GUARDS.search(text):
        return False
    if direct := [each for each in calls(text) if each.name in DIALECTS]:
        return any(_is_tested(each.node) for each in direct)
    # Any other program may be the one that submits, and `bash -c` may hold a guard of its own.
    others = (each for each in calls(text) if each.name not in _SUBMITS_NOTHING)
    return any(_is_tested(each.node) or _GUARDS.search(" ".join(each.args)) for each in others)


def _is_tested(node: Node) -> bool:
    while parent := node.parent:
        ends = {"||"} if parent.type in CHAINS else {"then"} if parent.type != "while_statement" else {"do_group"}
        later = (part for child in parent.children if child.start_byte > node.start_byte for part in _links(child))
        if parent.type == "function_definition" or any(part.type in ends for part in later):
            return True
        node = parent
    return False


def _links(node: Node) -> Iterator[Node]:
    """Yield the parts of a list. tree-sitter may nest the rest of one inside a pipeline or a here-document."""
    yield node
    for child in node.children if node.type in CHAINS else ():
        yield from _links(child)
