"""Make every unguarded failure in shell text visible to `shell/watch.sh`, without moving a line.

bash's ERR trap sees most failures. What it misses, or would see where it should not, is marked here:

- the left side of `&&`, unless that is a test, and a command under `!`;
- subshells and `$(...)`: the trap is silent in them, except in those marked as unguarded;
- `module load`, which old module systems let fail with status 0;
- `trap ... ERR`, which would replace ours, and `exit`, which no trap sees.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from guidecheck.syntax.statements import Edit, apply, call, source, understood, walk

_TESTS = {"[", "[[", "test", "grep", "egrep", "fgrep", "type", "which", "hash", "command", "cmp", "pgrep"}
CHAINS = {"list", "pipeline", "redirected_statement", "heredoc_redirect"}
_OPERATORS = {"&&", "||", "|", "|&"}
_COUNTER = re.compile(r"(\(\(|let\s).*(\+\+|--|[^=!<>]=[^=])")
_WRAPPED = {"module": "__gc_module", "ml": "__gc_module", "trap": "__gc_trap", "exit": "__gc_exit"}


@dataclass(frozen=True)
class Instrumented:
    text: str
    #: The functions that the text defines. A failure inside any other counts by that function's status.
    functions: tuple[str, ...] = ()
    #: Whether the text may end with a status other than 0 though nothing failed, as `[ -f x ] && y` does.
    may_end_false: bool = False


def instrument(text: str, first_line: int = 1, tested: Iterable[str] = ()) -> Instrumented:
    """Return the text, marked. `tested` names functions used as a condition elsewhere, whose failure is an answer."""
    marker = _marked(text, first_line, set())
    if marker.functions:
        marker = _marked(text, first_line, {*tested, *marker.guarded_names})
    return Instrumented(apply(text, marker.edits), tuple(marker.functions), marker.may_end_false)


def conditions(text: str) -> set[str]:
    """Return the names of the commands whose failure the text guards against."""
    return _marked(text, 1, set()).guarded_names


def _marked(text: str, first_line: int, tested: set[str]) -> "_Marker":
    marker = _Marker(first_line, tested)
    for node in understood(text):
        marker.visit(node, guarded=False)
    return marker


@dataclass
class _Operand:
    """Holds one pipeline of an `&&` and `||` list, and the operator that follows it."""

    members: list[Node] = field(default_factory=list)
    redirects: list[Node] = field(default_factory=list)
    operator: Node | None = None

    @property
    def negated(self) -> bool:
        return self.members[0].type == "negated_command"

    @property
    def is_test(self) -> bool:
        last = self.members[-1]
        if self.negated or last.type == "test_command" or source(last).startswith("(("):
            return True
        found = call(last)
        return found is not None and (found.name in _TESTS or found.args[:1] in (("is-loaded",), ("is-avail",)))


def _flatten(node: Node) -> Iterator[Node]:
    """Yield a list's parts from left to right. tree-sitter nests them inside redirections and here-documents."""
    if node.type in CHAINS:
        for child in node.children:
            yield from _flatten(child)
    elif node.type in _OPERATORS or (node.is_named and node.type != "comment"):
        yield node


def _operands(node: Node) -> list[_Operand]:
    operands, awaits_command = [_Operand()], True
    for part in _flatten(node):
        if part.type in ("&&", "||"):
            operands[-1].operator = part
            operands.append(_Operand())
        elif part.type not in _OPERATORS:
            (operands[-1].members if awaits_command else operands[-1].redirects).append(part)
        awaits_command = part.type in _OPERATORS
    return [operand for operand in operands if operand.members]


@dataclass
class _Marker:
    first_line: int
    tested: set[str]
    edits: list[Edit] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)
    guarded_names: set[str] = field(default_factory=set)
    may_end_false: bool = False

    def insert(self, position: int, text: str) -> None:
        self.edits.append(Edit(position, position, text))

    def visit(self, node: Node, guarded: bool) -> None:
        guarded = guarded or (node.next_sibling is not None and node.next_sibling.type == "&")
        if node.type in CHAINS or node.type == "negated_command":
            self.chain(_operands(node), guarded)
        else:
            self.member(node, guarded)

    def chain(self, operands: list[_Operand], guarded: bool) -> None:
        operators = [operand.operator.type for operand in operands if operand.operator]
        for index, operand in enumerate(operands):
            operator = operand.operator
            is_test = operator is not None and operand.is_test
            safe = guarded or "||" in operators[index:]
            self.may_end_false |= is_test and not safe
            safe = safe or is_test
            first, last = operand.members[0], operand.members[-1]
            report = f' || __gc_failed "$?" {self.line(first)}'
            if not safe and operator:
                self.insert(first.start_byte, "{ ")
            for member in operand.members:
                self.member(member, safe or operand.negated or member is not last)
            for redirect in operand.redirects:
                self.member(redirect, safe or redirect.type == "heredoc_body")
            if not safe and len(operand.members) > 1:
                self.arm_piped(last)
            if not safe and operator:
                self.insert(operator.start_byte, f"{report}; }} ")
            elif not safe and operand.negated and not any("heredoc" in part.type for part in operand.redirects):
                self.insert(max(part.end_byte for part in (last, *operand.redirects)), report)

    def line(self, node: Node) -> int:
        return self.first_line + node.start_point.row

    def arm(self, opener: Node) -> None:
        self.insert(opener.end_byte, f" {{ __gc_arm {self.line(opener)} && :; }} 2>/dev/null; ")

    def arm_piped(self, node: Node) -> None:
        """Turn the trap on in a loop or a group at the end of a pipeline, since that runs in a subshell."""
        if node.type in ("while_statement", "for_statement", "c_style_for_statement", "compound_statement"):
            opener = next((part for part in walk(node) if part.type in ("do", "{")), None)
            if opener:
                self.arm(opener)

    def member(self, node: Node, guarded: bool) -> None:
        match node.type:
            case "if_statement" | "elif_clause" | "while_statement":
                in_condition = True
                for child in node.children:
                    in_condition &= child.type not in ("then", "do_group")
                    self.visit(child, guarded or in_condition)
                return
            case "function_definition":
                name = source(node.child_by_field_name("name") or node)
                self.functions.append(name)
                guarded = name in self.tested
                body = node.child_by_field_name("body")
                if body and body.child_count and body.children[0].type == "{":
                    # An interactive bash counts a function's lines from its start. `local` must not lose $?.
                    count = f'builtin local __gc_was="$?" __gc_shift="$(({self.line(body)} - LINENO))"'
                    opening = f' {{ {count}; __gc_return "$__gc_was" && :; }} 2>/dev/null; '
                    self.insert(body.children[0].end_byte, opening)
            case "negated_command" | "test_command" | "process_substitution":
                guarded = True
            case "subshell" | "command_substitution" if not guarded and not re.match(r"(\$\(|`)\s*<", source(node)):
                if node.named_child_count and not source(node).startswith(("((", "$((")):
                    self.arm(node.children[0])
            case "command":
                guarded = self.command(node, guarded)
        if node.type in ("command", "compound_statement", "test_command") and _COUNTER.match(source(node)):
            self.may_end_false = True
        for child in node.named_children:
            self.visit(child, guarded)

    def command(self, node: Node, guarded: bool) -> bool:
        found = call(node)
        if found is None:
            return guarded
        if guarded:
            self.guarded_names.add(found.name)
        if found.words[0] in _WRAPPED and found.start == node.start_byte:
            self.insert(found.start, _WRAPPED[found.words[0]] + " ")
        return guarded or found.name in ("test", "[")
