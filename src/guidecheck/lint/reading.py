"""Holds what lint reads of a page: the scripts of its blocks, and the commands in its prose."""

import re
from dataclasses import dataclass

from guidecheck.blocks.model import JobRequest, Script, is_common_command
from guidecheck.blocks.reader import read_block
from guidecheck.blocks.requests import job_requests
from guidecheck.pages import Block, Page
from guidecheck.pages.prose import inline_block
from guidecheck.schedulers.headers import DIRECTIVE

_WITH_OPERAND = re.compile(r"(?:\$ )?([a-z][\w.-]+|#\S+)\s+\S")
_VARIABLE = re.compile(r"\$?\{?[A-Z][A-Za-z]+_\w+\}?(?:=\S+)?")


@dataclass(frozen=True)
class Reading:
    """Holds a script of a block, with its headers and its submit lines."""

    block: Block
    script: Script
    requests: list[JobRequest]


def inline_readings(page: Page) -> list[Reading]:
    """Return a reading for each piece of inline code that may be a command, a directive or a variable."""
    blocks = (
        inline_block(paragraph, span) for paragraph in page.prose for span in paragraph.spans if _is_code(span.text)
    )
    # A sidecar may have made a block of one already.
    taken = {block.place.order for block in page.blocks if block.is_inline}
    return [
        Reading(block, script, job_requests(script))
        for block in blocks
        if block.place.order not in taken
        for script in read_block(block)
    ]


def _is_code(text: str) -> bool:
    if not (found := _WITH_OPERAND.match(text)):
        return bool(_VARIABLE.fullmatch(text))
    return is_common_command(found[1]) or bool(DIRECTIVE.match(text) or re.search(r" (?:-|load )|[./$]", text))
