"""Finds the code in which a page is likely, but not certain, to name something of the site's."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guidecheck.blocks.reader import read_block
from guidecheck.pages import Block, Page
from guidecheck.pages.prose import inline_block
from guidecheck.plan import roles
from guidecheck.plan.infer.cues import Sentence
from guidecheck.plan.probes.judgement import holding
from guidecheck.plan.probes.lookups import ENTERS, LONE_PATH, RECIPE
from guidecheck.plan.probes.model import MentionProbe, PageCall, PathUse, VariableUse
from guidecheck.plan.probes.paths import is_in_software_tree, site_path
from guidecheck.plan.probes.planner import page_calls
from guidecheck.plan.probes.prose import Audience, is_inside
from guidecheck.plan.variants import variants
from guidecheck.regex import lazy_regex
from guidecheck.sites import Site

_PATH = lazy_regex(r"""(?:(?<![^\s=,:"'(])|(?<=\s-[IL]))/[^\s,:;"'()|&`]+""")
_BELOW_VARIABLE = lazy_regex(r"""\$(\{)?(?P<name>[A-Z][A-Z\d_]{2,})(?(1)\})"?(?P<rest>/[^\s,:;"'()|&`]+)""")
# The reader, the login or the job gives these their values.
_NOT_OF_MODULES = lazy_regex(r"HOME|USER|(?:OLD)?PWD|.*(?:TE?MP|SCRATCH|WORK|WRK|PROJ|SUBMIT|JOB).*")
# Such a line's paths may be another machine's or a container's, or are about to come or to go.
_NOT_THERE = lazy_regex(
    r"(?i)\b(?:ssh|scp|sftp|docker|podman|sed|mkdir|touch|rm|mv|if|test)\b|container|ENV_|uenv|--environment|prefix| >"
    r"|\w:/|\b(?:exec|run|shell|build) "
)
_LEAVES = lazy_regex(r"(?m)^\W*ssh ")


class Mention(NamedTuple):
    """Holds a line of a command, or a piece of inline code with its sentence."""

    block: Block
    line: int
    text: str
    sentence: Sentence | None = None
    said: str = ""


def mentions(page: Page, site: Site) -> list[Mention]:
    """Return the page's code that is likely to be about this site as it is today."""
    audience = Audience(page, site, is_wide=True)
    ways = variants((block.tabs for block in page.blocks if block.tabs), site)
    # Inline code that a sidecar speaks of is among the blocks.
    annotated = {block.place.order: block for block in page.blocks if block.is_inline}

    def is_for_site(block: Block) -> bool:
        is_shown = any(not way.other_tab(block.tabs, site) for way in ways)
        return is_shown and not block.annotation.exit and not roles.why_unchecked(block, site)

    blocks = (block for block in page.blocks if block.fenced and is_for_site(block) and audience.is_meant(block))
    found = [each for block in blocks for each in _in_block(block)]
    for sentence, span, said in audience.spans():
        block = inline_block(sentence.paragraph, span)
        if is_for_site(block := annotated.get(block.place.order, block)) and not is_inside(said):
            found.append(Mention(block, span.line, span.text, sentence, said))
    return found


def _in_block(block: Block) -> Iterator[Mention]:
    if LONE_PATH.fullmatch(block.text):
        yield from (Mention(block, block.line_at(at), row) for at, row in enumerate(block.text.split("\n")))
    elif not any(each.search(block.text) for each in (ENTERS, RECIPE, _LEAVES)):
        for script in read_block(block):
            for command in () if script.is_refused else script.commands:
                # A path that stands alone is more likely the answer to the line above.
                is_typed = script.kind == "typed" or command.words[1:] or "=" in command.words[0].source
                if is_typed and not _NOT_THERE.search(" ".join(word.source for word in command.words)):
                    yield from (Mention(block, block.line_at(word.line), word.source) for word in command.words)


def mentioned_paths(page: Page, site: Site, found: Sequence[Mention] | None = None) -> list[MentionProbe]:
    """Return a probe for each mention of a path among the site's software, or below a variable of a module's."""
    text = "\n".join([*(each.text for each in page.blocks), *(span.text for each in page.prose for span in each.spans)])
    made = tuple(path for line in text.split("\n") if re.search(r"mkdir|prefix", line) for path in _PATH.findall(line))
    calls = page_calls(page, site) if _BELOW_VARIABLE.search(text) else []
    probes = []
    for each in mentions(page, site) if found is None else found:
        if "/" not in each.text or (each.sentence and _NOT_THERE.search(each.text)):
            continue
        paths = (site_path(path) for path in _PATH.findall(f" {each.text}") if path not in made)
        uses = tuple(PathUse(path, each.line, may_be_made=True) for path in paths if is_in_software_tree(path))
        # Running text may name a module's folders before the page loads it.
        before = tuple(call for call in calls if each.sentence or call.line <= each.line)
        variables = tuple(
            VariableUse(use["name"], use["rest"], each.line)
            for use in (_BELOW_VARIABLE.finditer(each.text) if held_modules(before) else ())
            if not _NOT_OF_MODULES.fullmatch(use["name"])
            and not re.search(rf"\b{use['name']}=|env {use['name']}", text)
        )
        if uses or variables:
            probes.append(MentionProbe(block=each.block, line=each.line, uses=uses, variables=variables, calls=before))
    return probes


def held_modules(calls: Sequence[PageCall]) -> str:
    """Return the names of the modules that these commands leave loaded, as a snapshot's key."""
    return " ".join(name for place in holding(calls) for name in calls[place].call.loads)
