"""Finds a Python traceback in the output of a step that ended well, as a worker's does when its parent goes on."""

import re

from guidecheck.results import Status
from guidecheck.runner.failure import Failure
from guidecheck.runner.steps.context import PageContext

_TRACEBACK = re.compile(
    r"(?m)(?P<worker>^(?:Process |Exception in thread ).*:\n)?^(?:\S+: +)?Traceback \(most recent call last\):\n"
    r"(?:(?:\S+:)?[ \t].*\n)+(?:\S+: +(?=[\w.]+(?::|$)))??(?P<error>[\w.]+.*)"
)
_PRINTS_THEM = re.compile(r"print_exc|format_exc|\.exception\(|exc_info=")
_HARMLESS = ("BrokenPipeError", "KeyboardInterrupt")


def unexplained(printed: str, page: PageContext) -> Failure | None:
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
            return Failure(Status.UNCHECKED, message, reason="traceback")
    return None
