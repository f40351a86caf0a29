"""Applies each kind of inference to a page, in turn."""

from collections.abc import Collection, Iterable, Sequence
from operator import itemgetter

from guidecheck.blocks.labels import file_title
from guidecheck.blocks.reader import exchanges_of, typed_shell
from guidecheck.pages import Block
from guidecheck.pages.model import Paragraph
from guidecheck.plan import roles
from guidecheck.plan.infer import commands, cues, examples, file_names, inline
from guidecheck.plan.infer.file_uses import pair_files
from guidecheck.plan.infer.job_scripts import with_submissions
from guidecheck.plan.infer.model import Item
from guidecheck.plan.infer.warnings import mark_warnings
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import SUPPORTED_DIALECTS, any_of
from guidecheck.sites import Site

_PREFIX = lazy_regex(any_of(dialect.prefix for dialect in SUPPORTED_DIALECTS))


def read_items(blocks: Sequence[Block], prose: Sequence[Paragraph], site: Site, kinds: Collection[str]) -> list[Item]:
    """Return what a reader acts on, in order. `blocks` and `prose` are those of the tabs that they have chosen."""
    items = [Item(block) for block in blocks]
    _attach_prose(items, prose)
    transcripts = {item for item in items if _read_markup(item, site)}
    seen = {words[0] for item in items for words in item.commands}
    scripts = [" ".join(block.text.split()) for block in blocks if _PREFIX.search(block.text)]
    shown = [item for item in items if item.block.fenced]
    mark_warnings(shown)
    edited = ""
    is_elsewhere = cues.is_about_other_machines([*(each.text for each in blocks), *(each.text for each in prose)])
    nameable = set(shown if "files" in kinds and not is_elsewhere else ()) - transcripts
    nameable = {item for item in nameable if not (item.warning or cues.is_aside(item.block.place))}
    nameable -= {item for item in nameable if "apiVersion:" in item.block.text}  # Kubernetes has no place here.
    for item in shown:
        if edited and item.is_free and not roles.is_commands_after(edited, item.block):
            item.file, item.commands = edited, []
        if item in nameable and item.is_free:
            file_names.name_from_above(item)
        if "inline" in kinds and item.is_free:
            if item.commands:
                examples.read_example(item, scripts, is_elsewhere)
            elif not (is_elsewhere or item.warning):
                inline.read_unlabelled(item, seen)
            item.has_alternatives = examples.has_alternatives(item)
        if {"inline", "names"}.intersection(kinds) and item.is_free and item.commands:
            examples.hold_back(item)
        edited = commands.edited(item.commands[-1]) if item.commands else ""
    for item, following in zip(shown, [*shown[1:], None], strict=False):
        if following and following.guess and not following.commands and item.commands:
            item.example_jobs += inline.example_jobs_in(following.block.text)
        if item in nameable and item.is_free:
            file_names.name_from_below(item, following.file if following else "")
    if "inline" in kinds:
        items = _with_inline(items, () if is_elsewhere else prose, seen)
    if "files" in kinds:
        items = pair_files(items)
    if "jobs" in kinds:
        items = with_submissions(items, site.scheduler)
    if "inline" in kinds:
        examples.note_promises(items)
    return items


def _in_order(items: Iterable[Item], prose: Iterable[Paragraph]) -> Iterable[Item | Paragraph]:
    placed: list[tuple[tuple[int, ...], Item | Paragraph]] = [(item.block.place.order, item) for item in items]
    placed += [(each.place.order, each) for each in prose]
    return [each for _, each in sorted(placed, key=itemgetter(0))]


def _attach_prose(items: Sequence[Item], prose: Sequence[Paragraph]) -> None:
    """Give each block the paragraphs above it as `lead`, and those below it as `trail`."""
    above: Item | None = None
    between: list[Paragraph] = []
    shown = (item for item in items if item.block.fenced)
    for each in _in_order(shown, prose):
        if isinstance(each, Item):
            each.lead, above, between = between, each, []
        elif each.kind == "heading":
            above, between = None, [each]
        else:
            between.append(each)
            if above:
                above.trail.append(each)


def _read_markup(item: Item, site: Site) -> bool:
    """Note what the block is without any inference, and return whether it has prompts."""
    block, note = item.block, item.block.annotation
    item.file = note.copy or note.file or file_title(block) or ""
    if (own := note.hidden or note.instead) is not None:
        item.file, item.commands = "", commands.commands_in(own)
    if item.file or own is not None:
        return False
    if not roles.why_no_step(block, site):
        item.commands = commands.commands_in(typed_shell(block))
    return exchanges_of(block) is not None


def _with_inline(items: Sequence[Item], prose: Sequence[Paragraph], seen: Collection[str]) -> list[Item]:
    """Return the items in page order, with one more for each command that the prose says to type."""
    found: list[Item] = []
    matched = {item.block.place.order for item in items}
    above: Paragraph | None = None
    in_session = False

    def add(item: Item) -> None:
        nonlocal in_session
        leaves = any(words[0] in ("exit", "logout") for words in item.commands)
        # Outside a session, `exit` is for logging out, or for a program that we did not start.
        if leaves and item.guess and not in_session and len(item.commands) == 1:
            item.guess, item.commands = None, []
            found.extend([item] * item.block.fenced)
        else:
            found.append(item)
        in_session = not leaves and (in_session or any(map(commands.opens_session, item.commands)))

    for each in _in_order(items, prose):
        if isinstance(each, Item):
            above = None
            add(each)
            continue
        for item in inline.told_commands(each, above, seen) if each.spans else ():
            if item.block.place.order not in matched and not _is_shown_next(item, items):
                add(item)
        if ids := inline.example_jobs(each):
            submitters = [item for item in found if any(words[0] in commands.SUBMITTERS for words in item.commands)]
            if submitters:
                submitters[-1].example_jobs += ids
        above = above if each.kind == "item" else each
    # A sidecar's inline command was met before the paragraph's own.
    return sorted(found, key=lambda item: item.block.place.order)


def _is_shown_next(told: Item, items: Sequence[Item]) -> bool:
    """Return whether the block below the sentence holds the same command, so that it is typed only once."""
    order = told.block.place.order
    below = next((item for item in items if item.block.fenced and item.block.place.order > order), None)
    if not below or below.block.place.section != told.block.place.section:
        return False
    return any(words[: len(told.commands[0])] == told.commands[0] for words in below.commands)
