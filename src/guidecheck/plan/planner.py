"""Plans a page's steps for a site, once for each choice of tabs."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from guidecheck.errors import InputError
from guidecheck.pages import Annotation, Block, Page, read_page
from guidecheck.pages.model import Paragraph
from guidecheck.plan import roles
from guidecheck.plan.filling import Account, Filler
from guidecheck.plan.infer.model import Item
from guidecheck.plan.rows import rows_of
from guidecheck.plan.step import Plan, Step, unchecked
from guidecheck.plan.step_builder import StepBuilder
from guidecheck.plan.variants import Variant, variants
from guidecheck.results import Kind
from guidecheck.sites import Site
from guidecheck.sites.templates import TemplateError


def plan_page(page: Page, site: Site, account: Account | None = None) -> Plan:
    """Return the page's steps. Which there are does not depend on `account`; what they type does. Raises InputError."""
    if page.faults:
        raise page.faults[0]
    first, *others = (_plan_variant(page, site, account or Account(), each) for each in _variants(page, site))
    plans, followed = [first] * bool(first.steps), {_place(step) for step in first.steps}
    for plan in others:
        if own := {_place(step) for step in plan.steps} - followed:
            plans.append(_without_repeated_jobs(plan, own))
            followed |= own
    plan = _combined([first, *others], plans) if others else first
    if plan.steps:
        return plan
    # Or a page that is never checked would go unnoticed among those that pass.
    refusal = unchecked("No block of this page is a step. `guidecheck steps` says why.")
    return replace(plan, steps=(Step("no-steps", Block(1, 1, ""), Annotation(), refusal=refusal),))


def plan_again(plan: Plan, site: Site, account: Account) -> Plan:
    """Return the same steps, for the account that has now logged in. Raises InputError."""
    with suppress(TemplateError):
        if plan.fillable is not None and all(map(Filler(site, plan.page, account).leaves_alone, plan.fillable)):
            return plan
    if not plan.variant:
        return plan_page(plan.page, site, account)
    again, names = _plan_variant(plan.page, site, account, plan.variant), {step.name for step in plan.steps}
    return replace(again, steps=tuple(step for step in again.steps if step.name in names) or plan.steps)


def _variants(page: Page, site: Site) -> list[Variant]:
    prose = page.prose if "inline" in site.inference_on(page) else ()
    places = [*(block.tabs for block in page.blocks), *(each.tabs for each in prose if each.spans)]
    return variants(filter(None, places), site)


def _plan_variant(page: Page, site: Site, account: Account, variant: Variant, is_setup: bool = False) -> Plan:
    kinds = site.inference_on(page)
    setup = () if is_setup or not page.after else tuple(_setup(page, site, account, variant))
    filler = Filler(site, page, account, "names" in kinds)
    builder = StepBuilder(page, site, filler, kinds, "".join(step.digest for step in setup))
    seen = []
    for block in page.blocks:
        if tab := variant.other_tab(block.tabs, site):
            builder.others.append((block, roles.NoStep("tab", f"the tab `{tab.title}` is not this site's")))
        else:
            seen.append(block)
    prose = [each for each in (page.prose if kinds else ()) if not variant.other_tab(each.tabs, site)]
    # What follows a block is the next one that this site's reader sees.
    following = {id(block): [after] for block, after in pairwise(block for block in seen if not block.is_inline)}
    for item in _items(seen, prose, site, kinds - {"jobs"} if is_setup else kinds):
        try:
            builder.add(item, _below(item.block, seen) if item.block.is_inline else following.get(id(item.block), ()))
        except TemplateError as error:
            raise InputError(page.path, item.block.line, str(error)) from None
    steps = tuple(_with_checks(_named(builder.steps, builder.written, page, variant)))
    own = {id(block): place for place, block in enumerate(page.blocks)}
    found = sorted(rows_of(steps, builder.others), key=lambda pair: (pair[0].place.order, own.get(id(pair[0]), 0)))
    is_fixed = not setup and not (filler.names and filler.names.has_filled)
    fillable = frozenset(filler.seen) if is_fixed else None
    blocks, rows = tuple(block for block, _ in found), tuple(row for _, row in found)
    return Plan(page, steps, rows, fillable, blocks, kinds, setup, variant)


def _items(blocks: Sequence[Block], prose: Sequence[Paragraph], site: Site, kinds: Collection[str]) -> list[Item]:
    if not kinds:
        return [Item(block) for block in blocks]
    from guidecheck.plan.infer.reader import read_items  # Inference is slow to import.

    return read_items(blocks, prose, site, kinds)


def _below(inline: Block, blocks: Sequence[Block]) -> list[Block]:
    """Return the code block below an inline command, if that is in its section."""
    later = [block for block in blocks if block.fenced and block.place.order > inline.place.order]
    return [block for block in later[:1] if block.place.section == inline.place.section]


def _named(steps: Sequence[Step], written: set[int], page: Page, variant: Variant) -> list[Step]:
    """Name each step after its heading. Inferred steps are numbered apart, so the others keep their names."""
    names: dict[int, str] = {}
    taken = {block.annotation.id for block in page.blocks}
    numbers: dict[str, int] = {}
    given: set[str] = set()
    for place in sorted(range(len(steps)), key=lambda place: (place not in written, steps[place].block.place.order)):
        step = steps[place]
        name = step.block.annotation.id
        stem = step.block.heading if place in written else f"{name or step.block.heading}.{step.inference}"
        if not name or name in given:
            while name is None or name in taken:
                numbers[stem] = numbers.get(stem, 0) + 1
                name = stem if numbers[stem] == 1 else f"{stem}-{numbers[stem]}"
        taken.add(name)
        given.add(name)
        names[place] = variant.name(name)
    return [replace(step, name=names[place]) for place, step in enumerate(steps)]


def _with_checks(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield the steps, and the items that judge their jobs and their use of a GPU."""
    at_the_end: list[Step] = []
    for step in steps:
        note = step.annotation
        kinds: list[Kind] = [] if note.wait else ["job"]
        kinds += ["gpu"] if note.gpu else []
        checks = [Step(f"{step.name}::{kind}", step.block, note, kind, step.name, digest=step.digest) for kind in kinds]
        yield from (step, *(checks if note.wait else ()))
        at_the_end += [] if note.wait else checks
    yield from at_the_end


def _place(step: Step) -> tuple[tuple[int, ...], int]:
    """Return what tells a step's block from all others. Each variant has its own copy of an inline command."""
    return step.block.place.order, step.block.line


def _without_repeated_jobs(plan: Plan, own: set[tuple[tuple[int, ...], int]]) -> Plan:
    """Leave out the lone jobs above the first tab that differs. They would run just as they did before."""
    start = next(place for place, step in enumerate(plan.steps) if _place(step) in own)
    repeats = {step.name for step in plan.steps[:start] if step.is_lone_job}
    return replace(plan, steps=tuple(step for step in plan.steps if not repeats & {step.name, step.parent}))


def _combined(tried: Sequence[Plan], plans: Sequence[Plan]) -> Plan:
    """Return one plan that holds them all. A block's row is that of the first variant which sees it."""
    rows = {}
    for plan in reversed(tried):
        for block, row in zip(plan.blocks, plan.rows, strict=True):
            key = (block.place.order, 0 if block.is_inline else id(block))
            if key not in rows or row.cause != "tab":
                rows[key] = block, row
    found = sorted(rows.values(), key=lambda pair: pair[0].place.order)
    # Results are shown beside a block, so an inline command must be the same block in every variant.
    inline = {block.place.order: block for block, _ in found if block.is_inline}
    steps = [step for plan in plans for step in plan.steps]
    steps = [replace(step, block=inline[step.block.place.order]) if step.block.is_inline else step for step in steps]
    blocks, own = tuple(block for block, _ in found), tuple(row for _, row in found)
    return Plan(tried[0].page, tuple(steps), own, None, blocks, tried[0].infer, variants=tuple(plans))


def _setup(page: Page, site: Site, account: Account, variant: Variant) -> Iterator[Step]:
    """Yield the steps of the pages that this one comes after, each named with its page."""
    labels = set(variant.chosen.values())
    for other in _prerequisites(page, [page.path.resolve()], set()):
        way = max(_variants(other, site), key=lambda each: len(labels.intersection(each.chosen.values())))
        for step in _plan_variant(other, site, account, replace(way, label=""), is_setup=True).steps:
            if step.kind != "gpu":
                prefix = f"{os.path.relpath(other.path, page.path.parent)}::"
                yield replace(step, name=prefix + step.name, parent=step.parent and prefix + step.parent)


def _prerequisites(page: Page, chain: list[Path], done: set[Path]) -> Iterator[Page]:
    """Yield each page that it comes after, once, and after those that that page comes after. Raises InputError."""
    for each in page.after:
        path = each.page.resolve()
        if path in chain:
            circle = " after ".join(other.name for other in [*chain[chain.index(path) :], path])
            raise InputError(each.sidecar, each.line, f"`after` goes in a circle: {circle}", "Remove one of these.")
        if path not in done:
            done.add(path)
            other = read_page(each.page)
            if other.faults:
                raise other.faults[0]
            yield from _prerequisites(other, [*chain, path], done)
            yield other
