"""Reports commands that bash can parse, but that do not do what they plainly mean."""

import html
import re
from collections.abc import Iterator, Sequence

from guidecheck.blocks.model import JobRequest, Script, is_common_command, program_words
from guidecheck.blocks.requests import own_lines
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.lint.rules.shell_syntax import is_bash
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.syntax.lexer import ScannedCommand, Word
from guidecheck.syntax.maybe_placeholders import is_marked

_TEXT = lazy_regex(r"""\\.|"(?:[^"\\]|\\.)*"|'[^']*'|(?<!\S)#.*""")
_LINK = lazy_regex(r"\[([^][\s]+)\]\(((?:https?|ftp|mailto):[^()\s]+)\)")
_AUTOLINK = lazy_regex(r"(?<=\s)<((?:https?|ftp)://[\w./~%+-]+)>(?!\S)")
_ENTITY = lazy_regex(r"(?<!\S)\d?(?:&(?:amp|[lg]t);)+")
_SPACED = lazy_regex(r"\s*(?P<old>(?P<export>export +)?(?P<name>[A-Za-z_]\w*)(?P<sign> += *|= +))(?P<value>[^\s=#].*)")
_DOLLAR = lazy_regex(r"\s*(?P<export>export +)?(?P<old>\$(?P<brace>\{)?(?P<name>[A-Za-z_]\w*)(?(brace)\})=)(?!=)")
_MAY_MISASSIGN = lazy_regex(r"(?m)^[ \t]*(?:export +(?!\w+=\S+$)|\w+ +=|\w+= |\$\S+=)")
_NAME = lazy_regex(r"[A-Za-z_]\w*")
_INSTALLS = lazy_regex(r"\b(?:pip[\d.]*|conda|(?:micro)?mamba)\b.* (?:install|create)\b")
_BOUND = lazy_regex(
    r"(?<!\S)[A-Za-z][\w.-]*(?:\[[\w,-]+\])?(?:(?:[<>]=?| [<>]= ?)\d[\w.*]*)(?:,[<>!=]=?\d[\w.*]*)*(?![^\s;])"
)
_STREAMS = lazy_regex(r"(?<!\S)(?:2&>1|2>1|2>\$1|2&1>)(?!\S)")
_AS_ROOT = lazy_regex(r"\s*sudo [^|;&>]*(?<![\w<])(>>?) *(/(?:etc|usr|boot|root|proc/sys|sys)/[\w./-]+)")
_TIGHT_TEST = lazy_regex(
    r"""^\s*(?:if|elif|while|until) +(?:! +)?(?:\[\[?[$"!-]\S*|\[\[? [^][]*?[^\s\]](?=\]\]? *(?:;|$))\]\]?)"""
)
_OPEN_TEST = lazy_regex(r"\s*(?:if|elif) +(?:! +)?\[ [^]]*; *then\s*$")
_TILDE = lazy_regex(r"""(?:--?[A-Za-z][\w:-]*=|-[IL])~/.*""")
_QUOTED_TILDE = lazy_regex(r"""(?:(?!PATH=)\w+=)?["']~/.*""")
_COMMA_ARRAY = lazy_regex(
    r"""\s*(export +|declare +-\w+ +)?\w+=\((?:(?:"[^"]*"|'[^']*'|[\w./-]+), +)+[^\s(),]+\)\s*(?:#.*)?"""
)
_QUERY = lazy_regex(r"(?<!\S)(?:https?|ftp)://[^\s?&\0]+\?[^\s&\0]+(?:&\w+=[^\s&\0]*)+(?!\S)")
_TAKES_PATHS = {"cd", "ls", "cp", "mv", "mkdir", "cat", "source", "ln", "rm", "export"}


def _command_lines(script: Script) -> Iterator[tuple[int, str, ScannedCommand]]:
    """Yield each line of each command, with its strings and its comment blanked out."""
    own = dict(own_lines(script))
    for command in script.commands:
        for line in range(command.words[0].line, command.last_line + 1):
            if text := own.pop(line, None):
                yield line, _TEXT.sub(lambda found: "\0" * len(found[0]), text), command


def _is_certain(script: Script, command: ScannedCommand) -> bool:
    return script.kind == "typed" or is_common_command(command.words[0].source)


@rule("pasted-markup", given="page")
def pasted_markup(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    # Inline code may be markup that is shown on purpose.
    return ((each.block, flaw) for each in readings if not each.block.is_inline for flaw in _markup(each.script))


def _markup(script: Script) -> Iterator[Flaw]:
    if not re.search(r"\]\(|<(?:ht|f)tp|&(?:amp|[lg]t);", script.text):
        return
    for line, text, command in _command_lines(script):
        severity = error_if(_is_certain(script, command))
        for found in _LINK.finditer(text):
            address = found[2].removeprefix("mailto:")
            right = found[1] if address.rstrip("/").endswith(found[1].rstrip("/")) else None
            message = f"a Markdown link is no link in code, and bash refuses its `(`. Write `{right or address}`."
            yield Flaw(line, "pasted-markup", severity, message, Correction(found[0], right) if right else None)
        for found in _AUTOLINK.finditer(text):
            if not is_marked(found[1]) and "example" not in found[1] and "." in found[1]:
                message = f"bash takes the brackets of `{found[0]}` for redirections. Write `{found[1]}`."
                yield Flaw(line, "pasted-markup", "warning", message)
        for found in _ENTITY.finditer(text):
            right = html.unescape(found[0])
            message = f"`{found[0]}` is shown as it is in code. Write `{right}`."
            yield Flaw(line, "pasted-markup", severity, message, Correction(found[0], right))


@rule("assignment", given="page")
def assignments(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    for reading in readings:
        block, script = reading.block, reading.script
        if not _MAY_MISASSIGN.search(script.text) or not is_bash(block, script):
            continue
        own = dict(own_lines(script))
        for command in script.scanned:
            line = command.words[0].line
            if command.opens_line and (text := own.get(line, "")) and text.isascii():
                flaw = _spaced(script, line, text) or _with_dollar(script, page, line, text) or _exported(command)
                yield from [(block, flaw)] if flaw else ()


def _spaced(script: Script, line: int, text: str) -> Flaw | None:
    if not (found := _SPACED.match(text)) or (is_common_command(found["name"]) and not found["export"]):
        return None
    name, value, is_export = found["name"], re.sub(r"\s+#.*", "", found["value"]).strip(), bool(found["export"])
    # `A= b` runs b with an empty A, and `export A= B` exports both.
    if found["sign"][0] == "=" and not re.match(r"\d+$|[\"']|\$\(" + r"|[/~$-]" * is_export, value):
        return None
    # Without `export`, it may be a line of a Makefile, of another language or of output.
    if not is_export and not (script.is_file or _is_read_later(script, name)):
        return None
    if is_export and "$(" in script.text and re.search(r"\$\([A-Z_]+\)|:=", script.text):  # make has `export` too
        return None
    right = f"{found['export'] or ''}{name}="
    is_word = re.fullmatch(r"""(?:[^\s"']|"[^"]*"|'[^']*'|\$\(.*\))+""", value)
    shown = right + (value if is_word else f'"{value}"')
    message = f"with a space beside `=`, `{name}` is not given this value. Write `{shown}`."
    is_certain = script.kind != "plain" and (is_export or script.has_shebang)
    return Flaw(line, "assignment", error_if(is_certain), message, Correction(found["old"], right) if is_word else None)


def _is_read_later(script: Script, name: str) -> bool:
    return script.kind != "plain" and bool(re.search(rf"\$\{{?{name}\b", script.text))


def _with_dollar(script: Script, page: Page, line: int, text: str) -> Flaw | None:
    if not (found := _DOLLAR.match(text)) or not (found["export"] or script.is_file):
        return None
    name = found["name"]
    # `export $name=1` is sound if `name` holds a name, which a loop, `read` or an assignment may have put there.
    holds_name = re.compile(
        rf"""(?<![\w${{]){name}=["']?(?:\$\(|[A-Za-z_$][\w${{}}]*(?![^\s"';]))|\b(?:for|read) .*\b{name}\b"""
    )
    if found["export"] and any(holds_name.search(block.text) for block in page.blocks):
        return None
    message = f"bash puts the value of `${name}` in its place, so `{name}` is not set. Write `{name}=`."
    is_certain = name.isupper() or not found["export"]
    return Flaw(line, "assignment", error_if(is_certain), message, Correction(found["old"], f"{name}="))


def _exported(command: ScannedCommand) -> Flaw | None:
    """Return a flaw if `export` is given a word that is no name, as when a value with spaces lacks its quotes."""
    first, *words = command.words
    sources = [word.source for word in words]
    if first.source != "export" or not words or any(re.search(r"[<>\[{(`…]|\.\.\.", each) for each in sources):
        return None
    if not _NAME.match(sources[0]) or sources[-1].endswith(("$", "=")):  # an option, or the start of a substitution
        return None
    name, is_assigned, _ = sources[0].partition("=")
    if is_assigned and re.fullmatch(r"\w+(?:[-.]\w+)+", name):
        message = f"`{name}` is no name for a variable, so `export` refuses it. Use only letters, digits and `_`."
        return Flaw(first.line, "assignment", "error", message)
    if is_assigned and sources[0].endswith(",") and words[1:] and "=" not in sources[1]:
        message = f"the value of `{name}` ends at the space after the comma. Remove the space, or add quotes."
        return Flaw(first.line, "assignment", "warning" if _NAME.fullmatch(sources[-1]) else "error", message)
    for word in words[1:]:
        if re.match(r"-[\w-]|\d+$|/\w", word.source):
            cure = "Put quotes round the whole value." if is_assigned else f"Write `{name}={word.source}`."
            message = f"`export` takes `{word.source}` for another variable's name, and refuses it. {cure}"
            is_plain = not is_assigned and len(words) == 2
            correction = Correction(f"{name} {word.source}", f"{name}={word.source}") if is_plain else None
            return Flaw(word.line, "assignment", error_if(is_assigned or name.isupper()), message, correction)
    return None


@rule("assignment", given="script")
def commas_in_array(script: Script) -> Iterator[Flaw]:
    for line, text in own_lines(script) if "=(" in script.text and script.kind != "other" else ():
        # Without `export` or a shebang, it may be a tuple of Python's.
        if (found := _COMMA_ARRAY.fullmatch(text)) and (found[1] or script.is_file):
            message = "bash takes each comma for a part of the item before it. Put only spaces between the items."
            yield Flaw(line, "assignment", "warning", message)


@rule("command-usage", given="script")
def unquoted_query(script: Script) -> Iterator[Flaw]:
    """Report a URL whose `&` ends the command."""
    for line, text, command in _command_lines(script) if "&" in script.text and "://" in script.text else ():
        if command.words[0].source in ("wget", "curl") and (found := _QUERY.search(text)) and "&amp;" not in text:
            message = "bash ends the command at `&`, so the rest of the URL is lost. Put the URL in quotes."
            correction = None if re.search("[<>]", found[0]) else Correction(found[0], f'"{found[0]}"')
            yield Flaw(line, "command-usage", "error", message, correction)


@rule("redirection", given="script")
def unmeant_redirections(script: Script) -> Iterator[Flaw]:
    if not (re.search(r"2[>&][>$1]", script.text) or "install " in script.text or "create " in script.text):
        return
    for line, text, command in _command_lines(script):
        is_install = _INSTALLS.search(" ".join(word.source for word in command.words))
        for found in _BOUND.finditer(text) if is_install else ():
            message = f'bash takes `{found[0]}` for a redirection, so the bound is lost. Write `"{found[0]}"`.'
            yield Flaw(line, "redirection", "error", message, Correction(found[0], f'"{found[0]}"'))
        for found in _STREAMS.finditer(text):
            message = f"`{found[0]}` does not join errors to the output, but writes a file. Write `2>&1`."
            yield Flaw(line, "redirection", "warning", message)


@rule("redirection", given="script")
def redirection_after_sudo(script: Script) -> Iterator[Flaw]:
    """Report output that is sent to a system's file, which the reader's own shell opens before sudo starts."""
    for line, text, _ in _command_lines(script) if "sudo " in script.text and ">" in script.text else ():
        if found := _AS_ROOT.match(text):
            right = f"| sudo tee {'-a ' * (found[1] == '>>')}{found[2]}"
            message = f"sudo does not cover `{found[1]}`, so only root can write {found[2]} like this. Write `{right}`."
            yield Flaw(line, "redirection", "warning", message)


@rule("shell-syntax", given="script")
def tight_tests(script: Script) -> Iterator[Flaw]:
    """Report a test whose bracket touches its neighbour. The bracket is a command, or its last argument."""
    for line, text in own_lines(script) if script.kind in ("typed", "shell") and "then" in script.text else ():
        if (found := _TIGHT_TEST.match(text)) and "[[ " not in found[0]:
            message = "a test needs a space inside each of its brackets, as in `[ -f file ]`. Add it."
            yield Flaw(line, "shell-syntax", "error", message)
        elif _OPEN_TEST.match(text):
            yield Flaw(line, "shell-syntax", "error", "this test has no `]`, so it always fails. Add it before `;`.")


@rule("tilde", given="script")
def unexpanded_tildes(script: Script) -> Iterator[Flaw]:
    for command in script.commands if "~/" in script.text else ():
        program = "".join(word.value for word in program_words(command)[:1])
        for word in command.words:
            if _is_unexpanded(word, program):
                right = word.source.replace("~/", "$HOME/", 1).replace("'", '"')
                message = f"bash does not expand the `~` in `{word.source}`, and few programs do. Write `{right}`."
                yield Flaw(word.line, "tilde", "warning", message)


def _is_unexpanded(word: Word, program: str) -> bool:
    if re.fullmatch(r"pip[\d.]*|conda|mamba|cmake|ssh|scp|sftp|rsync|echo|git|alias", program):  # they do, or need not
        return False
    return bool(
        _TILDE.fullmatch(word.source) or (program in {"", *_TAKES_PATHS} and _QUOTED_TILDE.fullmatch(word.source))
    )


@rule("tilde", given="request")
def tilde_in_directive(request: JobRequest) -> Iterator[Flaw]:
    for option in request.options if request.directives and request.dialect.has_long_options else ():
        if (option.value or "").startswith("~/"):
            message = f"`~` is not expanded in a directive. Write the whole path for `--{option.name}`."
            yield Flaw(option.line or 0, "tilde", "warning", message)
