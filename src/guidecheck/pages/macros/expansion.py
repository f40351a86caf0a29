"""Expand a page's macros: look-ups and includes always, and Jinja's expressions only if `macros:` asks for it."""

import re
from collections.abc import Mapping
from typing import Any

from guidecheck.pages.macros.jinja_parser import delimiters
from guidecheck.pages.macros.settings import given_values
from guidecheck.pages.markup.includes import Includer, Unresolved
from guidecheck.pages.settings import mapping, merged, yaml_data
from guidecheck.pages.source import Line, Rewriter
from guidecheck.regex import lazy_regex

_LIQUID = lazy_regex(r"\{%-?\s*(?:highlight|raw|include|include_relative)\s|\{\{-?\s*site\.")
_ONLY_LIQUID = lazy_regex(r"\{%-?\s*(?:highlight|assign|include_relative)\s|\{\{-?\s*site\.")
_INCLUDE_PLUGIN = lazy_regex(r"""\{%\s*include(?:-markdown)?\s+["']""")
_LOOK_UP = lazy_regex(r"""[A-Za-z_][\w-]*(?:\.[\w-]+|\[(?:\d+|"[^"]*"|'[^']*')\])*""")
_KEY = lazy_regex(r""""([^"]*)"|'([^']*)'|([\w-]+)""")
_LITERAL = lazy_regex(r""""([^"\\]*)"|'([^'\\]*)'""")
_ARGUMENT = lazy_regex(r"""([\w-]+)\s*=\s*("[^"]*"|'[^']*'|\S+)""")
_BRANCHES = ("if", "unless", "for", "case", "macro", "capture")


def expand_macros(lines: list[Line], front_matter: str, includer: Includer) -> list[Line]:
    """Return the lines with their macros expanded. Raises InputError if the `macros:` of guidecheck.yml is wrong."""
    given = given_values(includer.page)
    if given is None and includer.page.suffix.lower() == ".rst":
        return lines
    tree, text = includer.tree, "\n".join(line.text for line in lines)
    has_includes = _INCLUDE_PLUGIN if tree.generator == "mkdocs" else _LIQUID
    if given is None and not tree.has_macros and not has_includes.search(text):
        return lines
    meta = mapping(yaml_data(front_matter)) if front_matter else {}
    wanted = meta.get("render_macros", meta.get("render_with_liquid", tree.options.get("render_by_default")))
    if wanted is False or meta.get("ignore_macros") is True:
        return lines
    if given is not None and tree.generator != "jekyll" and (tree.generator or not _ONLY_LIQUID.search(text)):
        if not any(start in text for start, _ in delimiters(tree.options).values()):
            return lines
        # Imported here: Jinja is slow to load.
        from guidecheck.pages.macros.build_values import page_variables
        from guidecheck.pages.macros.jinja_expander import expand_jinja

        return expand_jinja(lines, page_variables(tree, includer.page, front_matter, text, given), includer)
    if tree.generator == "mkdocs":
        variables = {**tree.variables, **meta, "page": {"meta": meta, "title": meta.get("title")}}
    else:
        variables = {**merged(tree.variables, given or {}), "page": meta}
    return _LookUpExpander(includer, variables).expand(lines)


def look_up(expression: str, variables: Mapping[str, Any]) -> str:
    """Return the value of a literal or of a path such as `a.b[0]`. Raises Unresolved for anything else."""
    if literal := _LITERAL.fullmatch(expression):
        return literal[1] or literal[2] or ""
    value: Any = variables if _LOOK_UP.fullmatch(expression) else None
    for key in map("".join, _KEY.findall(expression)):
        value = ({str(n): item for n, item in enumerate(value)} if isinstance(value, list) else mapping(value)).get(key)
    if type(value) not in (str, int, float):  # only `macros:` gives numbers
        raise Unresolved
    return str(value)


class _LookUpExpander:
    def __init__(self, includer: Includer, variables: dict[str, Any]) -> None:
        self.includer, self.variables = includer, variables
        tree = includer.tree
        self.is_jinja = tree.generator == "mkdocs"
        self.only_includes = self.is_jinja and not tree.has_macros
        self.branches: list[str] = []  # the open tags on which it depends whether the text is shown
        forms = []
        for kind, marks in delimiters(tree.options).items():
            start, end = map(re.escape, marks)
            # `${#list[@]}` is the shell's, and `{#anchor}` is a heading's.
            start = (rf"(?<!\$){start}(?=[\s-])" if self.is_jinja else "(?!)") if kind == "comment" else start
            forms.append(rf"{start}-?(?P<{kind}>(?:(?!{start}).)*?)-?{end}")
            if kind == "block":
                self.ends = {name: re.compile(rf"{start}-?\s*end{name}\s*-?{end}") for name in ("raw", "comment")}
        self.tag = re.compile("|".join(forms), re.DOTALL)

    def expand(self, lines: list[Line]) -> list[Line]:
        text = "\n".join(line.text for line in lines)
        out = Rewriter(lines)
        position = 0
        while match := self.tag.search(text, position):
            out.copy(text[position : match.start()], self.branches)
            position = match.end()
            name, *rest = (match["block"] or "").split(None, 1) or [""]
            if self.only_includes and not name.startswith("include"):
                out.copy(match[0], ())
            elif name in self.ends and (end := self.ends[name].search(text, position)):
                out.skip(match[0])
                between, position = text[position : end.start()], end.end()
                if name == "raw":
                    out.copy(between, self.branches)
                out.skip(end[0] if name == "raw" else between + end[0])
            else:
                try:
                    if match["variable"] is not None:
                        value = look_up(match["variable"].strip(), self.variables)
                        self.includer.spend(len(value))
                        out.insert([out.at.with_text(each) for each in value.split("\n")])
                    elif match["block"] is not None:
                        out.insert(self._statement(name, "".join(rest).strip(), match[0], out.at))
                    out.skip(match[0])
                except Unresolved:
                    out.copy(match[0], (*self.branches, match[0].partition("\n")[0]))
        out.copy(text[position:], self.branches)
        return out.finish()

    def _statement(self, name: str, rest: str, written: str, at: Line) -> list[Line]:
        if name in ("highlight", "endhighlight"):
            return [at.with_text("~" * 9 + "".join(rest.split()[:1]))]
        if name in ("include", "include_relative", "include-markdown"):
            return self._include(name, rest, at)
        if name in ("set", "assign", "capture", "for"):
            target, _, value = rest.partition("=" if name in ("set", "assign") else " in ")
            known = dict(self.variables)
            self.variables.update(dict.fromkeys(re.findall(r"[\w-]+", target)))
            if name in ("set", "assign") and not self.branches:
                self.variables[target.strip()] = look_up(value.strip(), known)
                return []
        if name in _BRANCHES:
            self.branches.append(written.partition("\n")[0])
        elif name.startswith("end") and name[3:] in _BRANCHES and self.branches:
            self.branches.pop()
        raise Unresolved

    def _include(self, kind: str, rest: str, at: Line) -> list[Line]:
        tree = self.includer.tree
        name, *more = rest.split(None, 1) or [""]
        if more and self.is_jinja:  # options that choose a part of the file
            raise Unresolved
        arguments = {key: look_up(value, self.variables) for key, value in _ARGUMENT.findall("".join(more))}
        name, beside = name.strip("\"'"), (self.includer.folder_of(at),)
        is_relative = kind == "include_relative" or name.startswith(("./", "../"))
        folders = beside if is_relative else tree.include_folders + (beside if self.is_jinja else ())
        with self.includer.opened(name, folders, at) as lines:
            outer, self.variables["include"] = self.variables.get("include"), arguments
            lines = self.expand(lines)
            self.variables["include"] = outer
            return lines
