"""Expand a page's Jinja tag by tag, so that a tag with an unknown value leaves only its own text unresolved."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, MappingView
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from jinja2 import nodes
from jinja2.runtime import LoopContext
from jinja2.utils import Namespace

from guidecheck.pages.macros.jinja_parser import PageNode, parse
from guidecheck.pages.macros.jinja_sandbox import (
    GLOBALS,
    Missing,
    TagBudget,
    evaluate,
    metered,
    printed,
    run,
    statement,
)
from guidecheck.pages.macros.unknown import UNKNOWN
from guidecheck.pages.markup.includes import Includer, Unresolved
from guidecheck.pages.source import Line, Piece, joined
from guidecheck.regex import lazy_regex

_NAME = lazy_regex(r"[^\W\d]\w*")
_CHANGE = lazy_regex(r"\.\s*(?:append|clear|extend|insert|pop|popitem|remove|reverse|setdefault|sort|update)\s*\(")
_INCLUDE = lazy_regex(r"(.*?)(?:\signore\s+missing)?(?:\s(with|without)\s+context)?", re.DOTALL)
_TAG_COST = 20  # in characters, so that a loop that prints nothing is bounded too
_BODY = "_guidecheck_body"  # the function by which a statement hands its variables back to us


def expand_jinja(lines: list[Line], variables: dict[str, Any], includer: Includer) -> list[Line]:
    """Return the lines as the docs' build renders them, each with the number of the line that it came from."""
    with metered() as budget:
        expander = _JinjaExpander(includer, budget)
        expander.render_file(_Frame(lines, ChainMap({}, GLOBALS | variables)))
    return joined(expander.pieces) or [lines[0].with_text("")]


@dataclass(frozen=True)
class _Frame:
    """Hold the context in which nodes are rendered: their file, their variables and the tags around them."""

    lines: list[Line]  # of the file that holds them
    scope: ChainMap[str, Any]  # its last map holds what comes from outside the file
    assigned: frozenset[str] = frozenset()  # the names that the file sets anywhere
    doubts: tuple[str, ...] = ()  # the unresolved tags on which it depends whether they are shown
    repeats: bool = False  # whether they may be rendered more than once

    def inner(self, values: dict[str, Any], repeats: bool = False) -> "_Frame":
        # In an inner scope, Jinja may take a name for undefined because the file sets it further down.
        hidden = {name: UNKNOWN for name in self.assigned if not any(name in own for own in self.scope.maps[:-1])}
        return replace(self, scope=self.scope.new_child(hidden | values), repeats=self.repeats or repeats)

    def doubting(self, node: PageNode) -> "_Frame":
        return replace(self, doubts=(*self.doubts, node.written.text.partition("\n")[0]))


class _JinjaExpander:
    def __init__(self, includer: Includer, budget: TagBudget) -> None:
        self.includer, self.budget = includer, budget
        self.pieces: list[Piece] = []
        self.has_untracked_change = (
            False  # whether the build changes some list or mapping in a way that we did not follow
        )
        self.statements = {"for": self._for, "if": self._if, "set": self._set, "with": self._with}

    def render_file(self, frame: _Frame) -> None:
        body = parse(frame.lines, self.includer.tree.options)
        sets = (each for node in body for each in node.walk() if each.name == "set")
        assigned = {name for each in sets for name in _assigned(each)} & frame.scope.keys()
        self.render(body, replace(frame, assigned=frozenset(assigned)))

    def render(self, body: list[PageNode], frame: _Frame) -> None:
        for node in body:
            if frame.repeats:
                if self.budget.is_spent:
                    raise Unresolved
                self.includer.spend(len(node.written.text) + _TAG_COST)
            if node.kind == "text":
                self._copy(node, frame)
                continue
            start = len(self.pieces)
            try:
                if node.kind == "variable":
                    self._print(node, frame)
                elif node.kind == "block" and node.name in ("include", "include-markdown"):
                    self._include(node, frame)
                # Inside an unresolved tag, any branch may be taken any number of times, so none is evaluated.
                elif node.kind == "block" and node.name in self.statements and node.is_whole and not frame.doubts:
                    self.statements[node.name](node, frame)
                else:
                    raise Unresolved
            except Unresolved:
                del self.pieces[start:]
                self._keep_unresolved(node, frame)
            if frame.doubts and node.kind == "variable":
                self._note_changes(node, frame)

    def _copy(self, node: PageNode, frame: _Frame) -> None:
        for offset, text in enumerate(node.written.text.split("\n")):
            line = frame.lines[node.written.row + offset]
            self.pieces.append(Piece(text, line, offset > 0, not frame.repeats, frame.doubts))

    def _print(self, node: PageNode, frame: _Frame) -> None:
        text = printed(evaluate(node.code, self._names(frame)))
        self.includer.spend(len(text))
        line = frame.lines[node.written.row]
        self.pieces += [Piece(part, line, n > 0, False, frame.doubts) for n, part in enumerate(text.split("\n"))]

    def _keep_unresolved(self, node: PageNode, frame: _Frame) -> None:
        """Keep a tag as it was written, with all that it encloses, and forget each value that it may have set."""
        frame = frame.doubting(node)
        self._note_changes(node, frame)  # before its names are lost
        if node.name == "set":
            frame.scope.update(dict.fromkeys(_assigned(node), UNKNOWN))
        elif node.name in ("macro", "import", "from"):
            names = _NAME.findall(re.split(r"""["']""", node.code.partition("(")[0])[-1])
            frame.scope.update(dict.fromkeys(names, UNKNOWN))
        if node.name in ("for", "with", "macro", "call"):
            names = _NAME.findall(node.code.partition(" in ")[0])
            frame = frame.inner(dict.fromkeys([*names, "loop"], UNKNOWN))
        for part in (node, *node.branches):
            self._copy(part, frame)
            self._note_changes(part, frame)
            self.render(part.body, frame)
        if node.end:
            self._copy(node.end, frame)

    def _note_changes(self, node: PageNode, frame: _Frame) -> None:
        """Note whether a tag that we did not follow changes a value in place, or uses up an iterator."""
        if node.name == "include":
            self.has_untracked_change |= self.budget.is_spent or any(
                isinstance(x, Namespace) for x in frame.scope.values()
            )
        self.has_untracked_change |= (
            bool(_CHANGE.search(node.code))
            or (node.name == "set" and "." in _targets(node))
            or any(isinstance(frame.scope.get(name), Iterator) for name in set(_NAME.findall(node.code)) - {"loop"})
        )

    def _names(self, frame: _Frame, body: Callable[..., str] | None = None) -> Callable[[str], Any]:
        def look_up(name: str) -> Any:
            value = body if name == _BODY else frame.scope.get(name, UNKNOWN)
            may_change = isinstance(value, list | tuple | Mapping | MappingView | Namespace | Iterator)
            return UNKNOWN if self.has_untracked_change and may_change else value

        return look_up

    def _if(self, node: PageNode, frame: _Frame) -> None:
        parts = [node, *node.branches]
        if any(part.name == "else" and (part.code or part is not parts[-1]) for part in parts):
            raise Unresolved
        for index, part in enumerate(parts):
            try:
                is_chosen = part.name == "else" or evaluate(f"not not ({part.code})", self._names(frame))
                if not part.code and part.name != "else":
                    raise Unresolved
            except Unresolved:
                self._keep_unresolved(replace(part, branches=parts[index + 1 :], end=node.end), frame)
                return
            if is_chosen:
                self.render(part.body, frame)
                return

    def _for(self, node: PageNode, frame: _Frame) -> None:
        head = statement(f"{{% for {node.code} %}}{{% endfor %}}")
        if head.recursive or node.branches[1:] or any(each.name in ("break", "continue") for each in node.walk()):
            raise Unresolved
        rounds = self._bindings(node, frame, [head.target])
        items = [next(iter(each.values())) if len(each) == 1 else tuple(each.values()) for each in rounds]
        loop = LoopContext(items, Missing)
        for values, _ in zip(rounds, loop, strict=True):
            self.render(node.body, frame.inner(values | {"loop": loop}, repeats=True))
        if not rounds and node.branches:
            self.render(node.branches[0].body, frame.inner({}))

    def _with(self, node: PageNode, frame: _Frame) -> None:
        (values,) = self._bindings(node, frame, statement(f"{{% with {node.code} %}}{{% endwith %}}").targets)
        self.render(node.body, frame.inner(values))

    def _bindings(self, node: PageNode, frame: _Frame, targets: list[nodes.Node]) -> list[dict[str, Any]]:
        """Return the variables with which Jinja enters the statement's body, each time that it does."""
        if _BODY in node.code:
            raise Unresolved
        found: list[dict[str, Any]] = []

        def note(values: dict[str, Any]) -> str:
            found.append(values)
            return ""

        run(_reporting_bindings(node, targets), self._names(frame, note))
        return found

    def _set(self, node: PageNode, frame: _Frame) -> None:
        if node.opens and not node.code.isidentifier():
            raise Unresolved
        if node.opens:
            frame.scope[node.code] = self._text_of(node.body, frame.inner({}))
        else:
            frame.scope.update(run(f"{{% set {node.code} %}}", self._names(frame)))

    def _text_of(self, body: list[PageNode], frame: _Frame) -> str:
        """Return what the nodes print. A value cannot be known in part, so all of it must be resolved."""
        with self._captured() as pieces:
            self.render(body, frame)
        if any(piece.unresolved for piece in pieces):
            raise Unresolved
        return "".join("\n" * piece.starts_line + piece.text for piece in pieces)

    @contextmanager
    def _captured(self) -> Iterator[list[Piece]]:
        outer, self.pieces = self.pieces, []
        try:
            yield self.pieces
        finally:
            self.pieces = outer

    def _include(self, node: PageNode, frame: _Frame) -> None:
        parts, tree = _INCLUDE.fullmatch(node.code), self.includer.tree
        if not parts or not isinstance(name := evaluate(parts[1], self._names(frame)), str):
            raise Unresolved
        with self._captured() as pieces:
            self._include_file(name, node, frame, has_context=parts[2] != "without")
        # Jinja does not indent what it includes. The include-markdown plugin does.
        is_the_plugins = node.name != "include" or (tree.generator == "mkdocs" and not tree.has_macros)
        last = self.pieces[-1] if self.pieces else None
        indent = last.text if is_the_plugins and last and last.starts_line and last.text.isspace() else ""
        self.pieces += [each._replace(text=indent + each.text) if each.starts_line else each for each in pieces]

    def _include_file(self, name: str, node: PageNode, frame: _Frame, has_context: bool) -> None:
        tree, at = self.includer.tree, frame.lines[node.written.row]
        beside = (self.includer.folder_of(at),)
        folders = (*(tree.include_folders or (tree.top,)), *beside)
        if name.startswith("../") or (
            name.startswith("./") and (node.name == "include-markdown" or not tree.has_macros)
        ):
            folders = beside
        scope = ChainMap({}, dict(frame.scope) if has_context else GLOBALS)
        with self.includer.opened(name, folders, at) as lines:
            self.render_file(replace(frame, lines=lines, scope=scope))


def _targets(node: PageNode) -> str:
    """Return the part of a `set` that names what is set."""
    return re.split(r"[=|]", node.code, maxsplit=1)[0]


def _assigned(node: PageNode) -> list[str]:
    return _NAME.findall(re.sub(r"\b\w++\.\w+", "", _targets(node)))


def _reporting_bindings(node: PageNode, targets: list[nodes.Node]) -> str:
    """Return the statement with a body that only hands over the variables that the statement binds."""
    found = (each for target in targets for each in (target, *target.find_all(nodes.Name)))
    pairs = ", ".join(f"'{each.name}': {each.name}" for each in found if isinstance(each, nodes.Name))
    return f"{{% {node.name} {node.code} %}}{{{{ {_BODY}({{ {pairs} }}) }}}}{{% end{node.name} %}}"
