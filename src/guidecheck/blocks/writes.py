"""Predicts where shell text visibly writes or removes.

The places depend on variables and on `cd`, so the answer is itself a shell script, which only
expands words. `runner/workspace/guard.sh` runs it.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from shlex import quote

from tree_sitter import Node

from guidecheck.regex import lazy_regex
from guidecheck.schedulers import PATTERNS, Role, dialects_for
from guidecheck.syntax import remote
from guidecheck.syntax.options import Options
from guidecheck.syntax.statements import ShellCall, call, parse, source, walk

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
# The flags are named so that a value is still found after them, as in `curl -Lo FILE`.
_OPTION_VALUES = {
    "wget": ("O:output-document= P:directory-prefix= c N q v", "."),
    "curl": ("o:output= output-dir= f J k L O s S v", ""),
    "unzip": ("d= j n o q u", "."),
    "pip": ("t:target= prefix= root=", ""),
    "conda": ("p:prefix=", ""),
}
# These act on a link itself, not on what it points to.
_ON_THE_NAME = {"rm", "rmdir", "unlink", "mv", "ln"}
_SETS_VARIABLES = {"source", ".", "module", "ml", "eval", "conda", "read", "mapfile"}
_SHELLS = {"bash", "sh", "source", "."}
_JOB_LOG = lazy_regex(PATTERNS.log_directive + r"[\"']?(/[\w./%+-]*)")
_SUBMITS = dialects_for(Role.BATCH)
_STARTS_A_STEP = {command: dialect.options for command, dialect in dialects_for(Role.LAUNCH).items()}
# Commands that run their operands as another command, and their options.
LAUNCHERS = {**_STARTS_A_STEP, "timeout": Options("s:signal= k:kill-after="), "xargs": Options("I= n= P= d= a=")}
# The prediction's own commands must still be found.
_NEVER_SET = {"PATH", "IFS", "LD_LIBRARY_PATH", "LD_PRELOAD"}
_PIP = lazy_regex(r"pip[\d.]+")
_options = cache(Options)
_UNKNOWN = "$HOME/unknown"
_KNOWN_OUTPUT = {"pwd": "${PWD}", "whoami": "${USER}", "id -un": "${USER}"}


@dataclass
class PredictedWrites:
    lines: list[str] = field(default_factory=list)
    writes: bool = False
    #: Some variable may be set by a command that the prediction leaves out, so unset ones are passed over.
    is_partial: bool = False
    #: Whether it names a place in a way that only the shell can spell out: by a variable, or by `cd`.
    reads: bool = False
    #: The texts of the page's own scripts, by their base names. To run one is to write what it writes.
    scripts: dict[str, str] = field(default_factory=dict)
    #: Within such a script, the line that runs it.
    caller: int | None = None

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def predict_writes(text: str, first_line: int = 1, into: PredictedWrites | None = None) -> PredictedWrites:
    """Return the script that lists where the text writes. With `into`, it is added to that prediction."""
    result = into or PredictedWrites()
    _visit(parse(braced(text)), first_line, result)
    return result


def braced(text: str) -> str:
    """Rewrite `$a/$b/c`, which tree-sitter cuts in two after the second `$`, as `$a/${b}/c`."""
    return re.sub(r"(?<=[\w/.:-])\$([A-Za-z_]\w*)", r"${\1}", text) if "$" in text else text


def _visit(node: Node, first_line: int, result: PredictedWrites) -> None:
    if node.type in ("heredoc_body", "word", "number", "raw_string"):
        return
    line = result.caller or first_line + node.start_point.row
    children, closing = node.named_children, []
    if node.type in ("subshell", "command_substitution", "function_definition"):
        result.lines.append("( :")
        closing = [")"]
    if node.type == "variable_assignment" and node.parent and node.parent.type != "command":
        _assign(node.child_by_field_name("name"), node.child_by_field_name("value"), result)
    elif node.type == "for_statement":
        values = " ".join(_expansion(value) or _UNKNOWN for value in node.children_by_field_name("value"))
        result.lines.append(f"while IFS= read -r __gc_item; do :; __gc_take {quote(_variable(node))}")
        closing = [f'done <<<"$(__gc_items {quote(values or _UNKNOWN)})"']
    elif node.type == "comment" and (log := _JOB_LOG.match(source(node))):
        _write(line, "through", [log[1].replace("%u", "${USER}")], result)
    elif node.type == "redirected_statement" and children[0].type not in ("list", "pipeline"):
        # The shell opens the file first, whatever folder the commands then go to.
        children = [*children[1:], children[0]] if "<<" not in source(node) else children
        result.scripts |= here_scripts(source(node))
    elif node.type == "file_redirect" and re.match(r"\d*&?>(?!&)", source(node)):
        _write(line, "through", [_expansion(node.child_by_field_name("destination"))], result)
    elif found := call(node):
        _command(found, line, result)
    for child in children:
        _visit(child, first_line, result)
    result.lines += closing


def here_scripts(text: str) -> dict[str, str]:
    """Return the text of the file that a statement such as `cat > run.sh <<EOF` writes, by its base name."""
    first, _, rest = text.partition("\n")
    target = re.search(r">\s*['\"]?([^\s'\"<>&]+)", first) if "<<" in first else None
    return {target[1].rpartition("/")[2]: rest.rstrip().rpartition("\n")[0]} if target else {}


def _variable(loop: Node) -> str:
    name = source(loop.child_by_field_name("variable") or loop)
    return name if re.fullmatch(r"[A-Za-z_]\w*", name) and name not in _NEVER_SET else "_"


def _predict_nested(text: str, line: int, result: PredictedWrites, is_apart: bool = True, is_job: bool = False) -> None:
    """Add the writes of text that a command runs. A job has variables of its own, so unset ones are passed over."""
    caller, result.caller = result.caller, line
    result.lines += ["( :"] * is_apart + ["set -u"] * is_job
    predict_writes(text, line, result)
    result.lines += [")"] * is_apart
    result.caller = caller


def _follow(found: ShellCall, line: int, result: PredictedWrites) -> None:
    """Look into what the command runs."""
    name, args = found.name, found.args
    script = next((word for word in args if word[:1] != "-"), "") if name in _SHELLS else found.words[0]
    base = script.rpartition("/")[2]
    if name in ("bash", "sh") and script and any(re.fullmatch(r"-\w*c", word) for word in args[: args.index(script)]):
        _predict_nested(script, line, result)
    elif name == "eval":
        _predict_nested(" ".join(args), line, result, is_apart=False)
    elif name in LAUNCHERS:
        operands = LAUNCHERS[name].parse(found.sources[1:])[1]
        _predict_nested(" ".join(operands[name == "timeout" :]), line, result, is_job=name in _STARTS_A_STEP)
    elif name in _SUBMITS:
        for option in _SUBMITS[name].options.parse(args)[0]:
            if option.name == "wrap":
                _predict_nested(option.value or "", line, result, is_job=True)
            elif option.name in ("output", "error") and re.fullmatch(r"/[\w./%$+-]*", option.value or ""):
                _write(line, "through", [(option.value or "").replace("%u", "${USER}")], result)
    elif base in result.scripts and (name in _SHELLS or "/" in script):
        # Out of the table meanwhile, since a script may run itself.
        text = result.scripts.pop(base)
        if not re.match(r"#!(?!.*sh\b)", text):
            _predict_nested(text, line, result, is_apart=name not in ("source", "."))
        result.scripts[base] = text


def _assign(name: Node | None, value: Node | None, result: PredictedWrites) -> None:
    if name and name.type == "variable_name" and source(name) not in _NEVER_SET:
        result.lines.append(f"__gc_set {source(name)} {quote(_expansion(value) or _UNKNOWN)}")


def _expansion(node: Node | None) -> str | None:
    """Return the word if expanding it runs nothing. A command's output becomes a dummy name, unless it comes first."""
    if node is None or node.has_error or node.type in ("array", "process_substitution"):
        return None
    text = source(node)
    if text.isalnum():
        return text
    for part in walk(node):
        if part.type in ("command_substitution", "arithmetic_expansion"):
            known = _KNOWN_OUTPUT.get(source(part).strip("$()` "))
            if not known and text.lstrip('"').startswith(source(part)):
                return None
            text = text.replace(source(part), known or "x")
    return None if re.search(r"\$[(\[]|`|[<>]\(|\$\{[^}]*[\[@?]|\$[\d@*]|\$\{\d", text) else text


def _write(line: int, how: str, words: list[str | None], result: PredictedWrites) -> None:
    for word in words:
        if word and not re.match(r"""["']?/(dev|proc/self)/|-$""", word):
            result.writes = True
            result.lines.append(f"__gc_write {line} {how} {quote(word)}")


def _command(found: ShellCall, line: int, result: PredictedWrites) -> None:
    arguments = [node for node in found.node.children_by_field_name("argument") if node.start_byte > found.start]
    words = [_expansion(node) or _UNKNOWN for node in arguments]
    name = found.name
    if name.startswith("python") and words[:1] == ["-m"] and words[1:]:
        name, words = words[1], words[2:]
    if name in ("cd", "pushd", "popd"):
        places = [word for word in words if not re.fullmatch(r"-\w|--", word)] or ["-" if name == "popd" else "~"]
        result.lines.append(f"__gc_cd {quote(places[0])}")
        words = ["."]
    elif name in _SETS_VARIABLES:
        result.is_partial = True
        result.lines.append("set -u")
    _write(line, "name" if name in _ON_THE_NAME else "through", [*_targets(name, words)], result)
    for word in words:
        if name in ("cd", "pushd") or ("$" in word and word != _UNKNOWN and name not in ("echo", "printf")):
            result.reads = True
            result.lines.append(f"__gc_read {line} {quote(word)}")
    _follow(found, line, result)


def _targets(name: str, words: list[str]) -> list[str]:
    name = "conda" if name in ("mamba", "micromamba") else "pip" if _PIP.fullmatch(name) else name
    spec, default = _OPTION_VALUES.get(name, (_EVERY_OPERAND.get(name) or _LAST_OPERAND.get(name, ""), ""))
    options, operands = _options(spec).parse(words, permute=True, guess=False)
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
    return _special_targets(name, words, operands)


def _special_targets(name: str, words: list[str], operands: list[str]) -> list[str]:
    match name:
        case "rsync":
            places = remote.OPTIONS[name].parse(words, True, guess=False)[1]
            return places[-1:] if len(places) > 1 and not any(":" in word for word in places) else []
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
            if "extract" in values:
                return [values.get("directory", ".")]
            return [values.get("file", "")] if "create" in values else []
    return []
