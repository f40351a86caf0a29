"""Where shell text visibly writes or removes.

The places depend on variables and on `cd`, so the answer is itself shell: the text's shadow, which only
expands words. `runner/guard.sh` runs it.
"""

import re
from dataclasses import dataclass, field

from tree_sitter import Node

from guidecheck.syntax.options import Options
from guidecheck.syntax.statements import Call, call, parse, source, walk

# A name, its options that take a value, and the options whose value is written to.
_EVERY_OPERAND = {
    "rm": "",
    "rmdir": "",
    "unlink": "",
    "shred": "n= s=",
    "mv": "t:target-directory= S=",
    "touch": "d:date= r:reference= t=",
    "mkdir": "m:mode=",
    "mkfifo": "m:mode=",
    "tee": "",
    "truncate": "s:size= r:reference=",
    "virtualenv": "p:python= prompt=",
    "venv": "prompt=",
}
_LAST_OPERAND = {"cp": "t:target-directory= S=", "install": "t:target-directory= m= o= g=", "ln": "t:target-directory="}
_AFTER_THE_FIRST = {"chmod", "chown", "chgrp", "setfacl"}
_OPTION_VALUES = {
    "wget": ("O:output-document= P:directory-prefix=", "."),
    "curl": ("o:output= output-dir=", ""),
    "unzip": ("d=", "."),
    "pip": ("t:target= prefix= root=", ""),
    "conda": ("p:prefix=", ""),
}
# These act on a link itself, not on what it points to.
_ON_THE_NAME = {"rm", "rmdir", "unlink", "mv", "ln"}
_SETS_VARIABLES = {"source", ".", "module", "ml", "eval", "conda", "read", "mapfile"}
_UNKNOWN = "$HOME/unknown"
_KNOWN_OUTPUT = {"pwd": "${PWD}", "whoami": "${USER}", "id -un": "${USER}"}


@dataclass
class Shadow:
    lines: list[str] = field(default_factory=list)
    writes: bool = False
    #: Some variable may be set by a command that the shadow leaves out, so unset ones are passed over.
    is_partial: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def shadow(text: str, first_line: int = 1, into: Shadow | None = None) -> Shadow:
    result = into or Shadow()
    _visit(parse(text), first_line, result)
    return result


def _visit(node: Node, first_line: int, result: Shadow) -> None:
    line = first_line + node.start_point.row
    if node.type == "heredoc_body":
        return
    if node.type == "variable_assignment" and node.parent and node.parent.type != "command":
        _assign(node.child_by_field_name("name"), node.child_by_field_name("value"), result)
    elif node.type == "for_statement":
        _assign(node.child_by_field_name("variable"), node.child_by_field_name("value"), result)
    elif node.type == "file_redirect" and re.match(r"\d*&?>(?!&)", source(node)):
        _write(line, "through", [_expansion(node.child_by_field_name("destination"))], result)
    elif found := call(node):
        _command(found, line, result)
    is_scope = node.type in ("subshell", "command_substitution", "function_definition")
    result.lines += ["( :"] * is_scope
    for child in node.named_children:
        _visit(child, first_line, result)
    result.lines += [")"] * is_scope


def _assign(name: Node | None, value: Node | None, result: Shadow) -> None:
    # The shadow's own commands must still be found.
    if name and name.type == "variable_name" and source(name) not in ("PATH", "IFS", "LD_LIBRARY_PATH", "LD_PRELOAD"):
        result.lines.append(f"__gc_set {source(name)} {_quoted(_expansion(value) or _UNKNOWN)}")


def _expansion(node: Node | None) -> str | None:
    """The word, if expanding it runs nothing. A command's output in it is some name, unless the word begins so."""
    if node is None or node.has_error or node.type in ("array", "process_substitution"):
        return None
    text = source(node)
    for part in walk(node):
        if part.type in ("command_substitution", "arithmetic_expansion"):
            known = _KNOWN_OUTPUT.get(source(part).strip("$()` "))
            if not known and text.lstrip('"').startswith(source(part)):
                return None
            text = text.replace(source(part), known or "x")
    return None if re.search(r"\$[(\[]|`|[<>]\(|\$\{[^}]*[\[@?]|\$[\d@*]|\$\{\d", text) else text


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def _write(line: int, how: str, words: list[str | None], result: Shadow) -> None:
    for word in words:
        if word and not re.match(r"""["']?/(dev|proc/self)/|-$""", word):
            result.writes = True
            result.lines.append(f"__gc_write {line} {how} {_quoted(word)}")


def _command(found: Call, line: int, result: Shadow) -> None:
    arguments = [node for node in found.node.children_by_field_name("argument") if node.start_byte > found.start]
    words = [_expansion(node) or _UNKNOWN for node in arguments]
    name = found.name
    if name.startswith("python") and words[:1] == ["-m"] and words[1:]:
        name, words = words[1], words[2:]
    if name in ("cd", "pushd", "popd"):
        places = [word for word in words if not re.fullmatch(r"-\w|--", word)] or ["-" if name == "popd" else "~"]
        result.lines.append(f"__gc_cd {_quoted(places[0])}")
    elif name in _SETS_VARIABLES and not result.is_partial:
        result.is_partial = True
        result.lines.append("set -u")
    _write(line, "name" if name in _ON_THE_NAME else "through", [*_targets(name, words)], result)


def _targets(name: str, words: list[str]) -> list[str]:
    name = re.sub(r"^pip[\d.]+$", "pip", re.sub(r"^(micro)?mamba$", "conda", name))
    spec, default = _OPTION_VALUES.get(name, (_EVERY_OPERAND.get(name) or _LAST_OPERAND.get(name, ""), ""))
    options, operands = Options(spec).parse(words, permute=True, guess=False)
    folders = [option.value for option in options if option.name == "target-directory" and option.value]
    if name in _EVERY_OPERAND:
        return operands + folders
    if name in _LAST_OPERAND:
        return folders or (operands[-1:] if len(operands) > 1 else ["."])
    if name in _AFTER_THE_FIRST:
        return operands[1:] or operands
    if name in ("pip", "conda") and not {"install", "create", "remove", "uninstall", "update"} & set(operands[:2]):
        return []
    if name in _OPTION_VALUES:
        named = [option.value for option in options if option.known and option.value]
        named += ["${PYTHONUSERBASE:-$HOME}"] * (name == "pip" and "--user" in words)
        return named or [default]
    return _odd_targets(name, words, operands)


def _odd_targets(name: str, words: list[str], operands: list[str]) -> list[str]:
    match name:
        case "rsync" if len(operands) > 1 and not any(":" in word for word in operands):
            return operands[-1:]
        case "dd":
            return [word[3:] for word in words if word.startswith("of=")]
        case "sed" if any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in words):
            options, files = Options("e:expression= f:file= i:in-place? E r n s").parse(words, True, guess=False)
            return files if {"expression", "file"} & {option.name for option in options} else files[1:]
        case "find" if "-delete" in words or {"-exec", "rm"} <= set(words):
            return words[: next(index for index, word in enumerate(words) if word[0] in "-(!\\")] or ["."]
        case "git" if operands[:1] == ["clone"]:
            places = Options("b:branch= depth= o= c= j=").parse(words, True, guess=False)[1]
            return places[2:] or ["."]
        case "tar" if words:
            letters = ["-" + words[0].lstrip("-"), *words[1:]] if not words[0].startswith("--") else words
            table = Options("f:file= C:directory= x:extract c:create t v z j J a p k h m")
            values = {option.name: option.value or "" for option in table.parse(letters, True, guess=False)[0]}
            return [
                values.get("directory", ".") if "extract" in values else values.get("file", "") * ("create" in values)
            ]
    return []
