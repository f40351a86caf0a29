"""Holds what lint reads of a page: the scripts of its blocks, and the commands in its prose."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from guidecheck.blocks.model import JobRequest, Script, is_common_command
from guidecheck.blocks.reader import read_block
from guidecheck.blocks.requests import job_requests
from guidecheck.pages import Block, Page
from guidecheck.pages.model import Paragraph, Span
from guidecheck.pages.prose import Prose, inline_block
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS, any_of
from guidecheck.schedulers.headers import DIRECTIVE

# How the three forms below begin, with their markup.
_MAY_BE_CODE = lazy_regex(r"[`>](?:(?<=``) )?(?:\$ |[a-z#][\w.!$-]+\s|--[a-z][\w-]+[=:]|\$?\{?[A-Z][A-Za-z]+_)")
_WITH_OPERAND = lazy_regex(r"(?:\$ )?([a-z][\w.-]+|#\S+)\s+\S")
_VARIABLE = lazy_regex(r"\$?\{?[A-Z][A-Za-z]+_\w+\}?(?:=\S+)?")
_OPTION = lazy_regex(r"--[a-z][\w-]{2,}(?:[=:][\w:.,=-]*\w)?", re.ASCII)
_BARE_OPTION = lazy_regex(r"(?m)^--[a-z][\w-]+$")
_LONG = [dialect for dialect in OWNERS if dialect.has_long_options]
_ABOUT_JOBS = lazy_regex(
    any_of(word for each in _LONG for word in (each.command, each.prefix, OWNERS[each].title) if word)
)


@dataclass(frozen=True)
class Reading:
    """Holds a script of a block, with its headers and its submit lines."""

    block: Block
    script: Script
    requests: list[JobRequest]


def inline_readings(page: Page) -> list[Reading]:
    """Return a reading for each piece of inline code that may be a command, a directive, an option or a variable."""
    readings, paragraphs = [], page.prose
    if isinstance(page.prose, Prose):
        bare = {each for each in _BARE_OPTION.findall(page.prose.code) if _is_slip_for_option(page, each)}
        both = (*page.prose.matching(_MAY_BE_CODE), *page.prose.holding(bare))
        paragraphs = [*{each.place.order: each for each in both}.values()]
    for paragraph in paragraphs:
        for span in paragraph.spans:
            if span.text.startswith("--"):
                readings += _as_options(page, paragraph, span)
            elif _VARIABLE.fullmatch(span.text):
                readings.append(
                    Reading(inline_block(paragraph, span), Script(0, f"{span.text}\n", "shell", (span.line,) * 2), [])
                )
            elif _is_code(span.text):
                block = inline_block(paragraph, span)
                readings += [Reading(block, script, job_requests(script)) for script in read_block(block)]
    # A sidecar may have made a block of one already.
    taken = {block.place.order for block in page.blocks if block.is_inline}
    return [each for each in readings if each.block.place.order not in taken]


def _is_code(text: str) -> bool:
    if not (found := _WITH_OPERAND.match(text)):
        return False
    return is_common_command(found[1]) or bool(DIRECTIVE.match(text) or re.search(r" (?:-|load )|[./$]", text))


def _is_slip_for_option(page: Page, text: str) -> bool:
    """Return whether an option is a slip away from a long one of the scheduler's, on a page that is about jobs."""
    name = re.split("[=:]", text.replace("=", "-", text.count("=") == 2))[0][2:]
    return _is_near_option(name) and any(_ABOUT_JOBS.search(block.text) for block in page.blocks)


@lru_cache(maxsize=1024)
def _is_near_option(name: str) -> bool:
    known = {each for dialect in _LONG for each in dialect.options.values}
    alike = [each for each in known if each[0] + each[-1] == name[0] + name[-1]]
    return len(name) > 5 and name not in known and bool(get_close_matches(name, alike, cutoff=0.87))


def _as_options(page: Page, paragraph: Paragraph, span: Span) -> list[Reading]:
    """Return a reading of options that stand alone, if they seem to be for submitting a job."""
    if not _OPTION.fullmatch(span.text):
        return []
    # A bare name may be that of another of the scheduler's commands, or only the start of several.
    is_said = re.search("[=:]", span.text) and _ABOUT_JOBS.search(paragraph.quote())
    if not is_said and not _is_slip_for_option(page, span.text):
        return []
    requests = [JobRequest(each, each.options.parse([span.text])[0], is_whole=False) for each in _LONG]
    # Any of the submit commands may be meant.
    request = next((each for each in requests if each.options[0].known), requests[0])
    return [Reading(inline_block(paragraph, span), Script(0, span.text, "other", ()), [request])]
