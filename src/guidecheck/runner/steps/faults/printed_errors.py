"""Finds an error in the output of a step that ended well: the shell's own, or the traceback of a Python worker."""

import re

from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.runner.failure import Failure, MissingProgram
from guidecheck.runner.steps.context import PageContext
from guidecheck.syntax.statements import calls

_TRACEBACK = lazy_regex(
    r"(?m)(?P<worker>^(?:Process |Exception in thread ).*:\n)?^(?:\S+: +)?Traceback \(most recent call last\):\n"
    r"(?:(?:\S+:)?[ \t].*\n)+(?:\S+: +(?=[\w.]+(?::|$)))??(?P<error>[\w.]+.*)"
)
_SHELL_SAYS = r"(?m)^(?:\S+: line \d+|-?bash|\S*sh: \d+|\S*_script: \d+): "
_NOT_FOUND = lazy_regex(_SHELL_SAYS + r"([^\s:]+): (?:command )?not found$")
_MISTAKE = lazy_regex(
    _SHELL_SAYS + r".*(?:syntax error|bad substitution|division by 0|ambiguous redirect|unbound variable).*"
)
_PRINTS_THEM = lazy_regex(r"print_exc|format_exc|\.exception\(|exc_info=")
_HARMLESS = ("BrokenPipeError", "KeyboardInterrupt")
_SHOW_FILES = {"cat", "less", "more", "head", "tail", "grep"}


def only_shows_files(text: str) -> bool:
    """Return whether a statement does nothing but print what is in files."""
    names = {call.name for call in calls(text)}
    return bool(names) and names <= _SHOW_FILES


def unexplained(printed: str, page: PageContext) -> Failure | None:
    """Return a failure, or a doubt, if the output holds an error that the page does not provide for."""
    return _of_the_shell(printed, page) or _of_python(printed, page)


def _of_the_shell(printed: str, page: PageContext) -> Failure | None:
    """Return what the shell printed and went past, in a condition or in text that has no checks."""
    blocks = page.plan.blocks
    for found in _NOT_FOUND.finditer(printed):
        name = re.escape(found[1])
        if any(
            re.search(
                rf"{name}(?:: .*not found|.*\|\||[^\n]*\n?.*\$\?)|\bif .*{name}(?s:.*?)\belse\b|\bif ! {name}",
                each.text,
            )
            for each in blocks
        ):
            continue
        for block in blocks:
            if typed := re.search(rf"(?m)^.*?(?<![\w./$-]){name}(?![\w./-]).*", block.text):
                line = block.line_at(block.text.count("\n", 0, typed.start()))
                message = f"`{typed[0].strip()}` names a command that is not there, and the shell went on."
                facts = MissingProgram(found[1])
                return Failure(Status.FAILED, f"{message}\n{found[0]}", line, typed[0].strip(), code=127, facts=facts)
    if not (mistake := _MISTAKE.search(printed)):
        return None
    shown = "\n".join(
        [*(each.text for each in blocks), *(each for step in page.plan.steps for each in step.annotation.expect)]
    )
    if mistake[0].rpartition(": ")[2] not in shown:
        return Failure(Status.UNCHECKED, f"It ended well, but the shell said: {mistake[0]}", reason="printed")
    return None


def _of_python(printed: str, page: PageContext) -> Failure | None:
    """Return a doubt if the output holds a traceback that the page neither shows nor asks for."""
    if "Traceback" not in printed:
        return None
    texts = [block.text for block in page.plan.blocks]
    texts += [each for step in page.plan.steps for each in (*step.annotation.expect, *step.annotation.expect_re)]
    whole = "\n".join(texts)
    for found in _TRACEBACK.finditer(printed):
        error = found["error"].strip()
        is_shown = (
            "Traceback" in whole
            or error in whole
            or any(each in error for step in page.plan.steps for each in step.annotation.expect)
        )
        if not is_shown and not error.startswith(_HARMLESS) and (found["worker"] or not _PRINTS_THEM.search(whole)):
            message = f'It ended well, but printed a traceback: {error}\nIf that is meant, say expect="Traceback".'
            return Failure(Status.UNCHECKED, message, reason="printed")
    return None
