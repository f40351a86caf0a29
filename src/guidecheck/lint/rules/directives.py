"""Checks that a scheduler sees each directive, and that it holds options and nothing else."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from guidecheck.blocks.model import JobRequest, Script, is_common_command
from guidecheck.blocks.requests import dialects_in, own_lines
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.registry import rule
from guidecheck.lint.rules.typography import mistyped
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import PREFIXES, any_of
from guidecheck.schedulers.headers import read_directive
from guidecheck.schedulers.spec import Dialect
from guidecheck.syntax.maybe_placeholders import is_elision, is_marked

_LINTED = {prefix: dialect for prefix, dialect in PREFIXES.items() if dialect.options.values}
# By their letters, the prefixes that have any.
_SPELT = {prefix.lstrip("#"): dialect for prefix, dialect in _LINTED.items() if not dialect.has_plain_prefix}
_PLAIN = any_of(prefix[1:] for prefix, dialect in _LINTED.items() if dialect.has_plain_prefix)
_NEAR_PREFIX = lazy_regex(
    rf"(?m)^(?!#{any_of(_SPELT)}\s)((?:# ?|[$!])?(?:[A-Za-z]{{3,7}}|(?<=# ){_PLAIN}):?)[ \t]+--?[A-Za-z]"
)
_LONG_NAMES = {name for dialect in _LINTED.values() if dialect.has_long_options for name in dialect.options.values}
_HAS_HEADER = lazy_regex(rf"(?m)^#(!/|{any_of(_SPELT)}|{_PLAIN} )")
_BROKEN_PREFIX = lazy_regex(rf"\W?{any_of(_SPELT)}(?!\w)")


@rule("directive-position", given="script")
def after_a_command(script: Script) -> Iterator[Flaw]:
    """Report a directive below a command. Slurm and PBS stop at the first one; Grid Engine reads the whole script."""
    if not (dialects := [each for each in dialects_in(script) if each.stops_at_command]):
        return
    command, has_shebang = "", False
    for number, text in own_lines(script):
        found = read_directive(text)
        if re.match(r"\s*(#?!|!#) ?/", text):
            command, has_shebang = "", True
        elif found and found.dialect in dialects and found.rest.lstrip().startswith("-"):
            if command and (has_shebang or is_common_command(command.split()[0])):
                message = f"this directive is ignored, since it follows a command, `{command}`. Move it above that."
                yield Flaw(number, "directive-position", error_if(has_shebang or script.name), message)
        elif not (command or text.lstrip().startswith("#") or is_elision(text) or _BROKEN_PREFIX.match(text)):
            command = text.strip()


@rule("directive-prefix", given="script")
def misspelt_prefix(script: Script) -> Iterator[Flaw]:
    if script.kind == "other" or not _HAS_HEADER.search(script.text):
        return
    for number, text in own_lines(script):
        if found := _NEAR_PREFIX.match(text):
            typed, meant = found[1], _meant(found[1])
            right = meant.prefix if meant else ""
            # `sbatch -n 2 job.sh` is a command, whether commented out or not.
            is_command = typed.lstrip("# ").islower() and (
                typed[0] != "#" or (meant and meant.options.parse(text[found.end(1) :].partition("#")[0].split())[1])
            )
            if right and not is_command and typed.startswith("# "):
                message = f"`{typed}` is only a comment. Write `{right}`, or `#{right}` if it is meant to be off."
                yield Flaw(number, "directive-prefix", "warning", message)
            elif right and not is_command:
                message = f"`{typed}` starts no directive, so the scheduler does not get this option. Write `{right}`."
                yield Flaw(number, "directive-prefix", "error", message, Correction(typed, right))
        if text.strip() and not text.lstrip().startswith("#") and not found:
            return


def _meant(typed: str) -> Dialect | None:
    """Return the dialect whose prefix this is a slip for. In a short prefix, only the order of letters may be wrong."""
    letters = typed.strip("#$!: ").upper()
    for name, dialect in _SPELT.items():
        if sorted(letters) == sorted(name) or (len(name) > 4 and SequenceMatcher(None, letters, name).ratio() > 0.8):
            return dialect
    return _LINTED.get(typed.replace("# ", "#"))


@rule("directive-position", given="request")
def indented(request: JobRequest) -> Iterator[Flaw]:
    """Report an indented directive, unless the scheduler reads those, as PBS does."""
    for directive in () if request.dialect.reads_indented else request.directives:
        if directive.indent and directive.options:
            message = f"an indented directive is ignored. Start the line with `{directive.prefix}`."
            is_certain = request.is_whole and request.dialect.reads_indented is False
            yield Flaw(directive.line, "directive-position", error_if(is_certain), message)


@rule("typography", given="request")
def typography(request: JobRequest) -> Iterator[Flaw]:
    for directive in request.directives:
        yield from mistyped(directive.words, directive.text, directive.prefix)


@rule("directive-text", given="options", rank=4)
def stray_text(request: JobRequest) -> Iterator[Flaw]:
    for directive in request.directives:
        words, line = directive.words, directive.line
        if unclosed := [text for word in words for kind, text in word.parts if kind == "plain" and text in "'\""]:
            if not any(is_marked(word.source) for word in words):
                yield Flaw(line, "directive-text", "error", f"the quote {unclosed[0]} is never closed. Close it.")
            continue
        last = directive.options[-1] if directive.options else None
        if not directive.operands or is_marked(directive.operands[0]) or (last and not last.known):
            continue
        value = last.value if last else None
        # A star alone is a pattern.
        if value in ("", "=") or (value and is_marked(value.replace("*", "")) and not value.endswith((">", "]"))):
            continue  # `misplaced_equals` says it better; or a placeholder of several words
        stray = " ".join(directive.operands)
        if last and last.words[1:] and re.match(r"--?[A-Za-z]", last.words[1]):
            name, taken = last.words[:2]
            message = f"`{name}` takes `{taken}` as its value, so `{stray}` is left over and refused."
            yield Flaw(line, "directive-text", "error", f"{message} Give `{name}` a value, or remove one of the two.")
            continue
        if last:
            cure = "Put `#` before a remark, and quotes round a value with spaces."
        elif re.match(r"(?i)\W*(option|flag|directive|param|arg|key|other|more|etc)", stray):
            continue
        else:
            cure = "Put dashes before an option's name, or make the line a plain comment."
        is_certain = last or request.is_whole or stray.partition("=")[0] in _LONG_NAMES
        yield Flaw(line, "directive-text", error_if(is_certain), f"`{stray}` is no option, so it is refused. {cure}")
