"""Lists what coverage counts on a page: its blocks of commands, its inline commands and its whole job scripts."""

import posixpath
from collections.abc import Iterable, Iterator
from itertools import islice

from guidecheck.blocks.labels import ANY_SHELL_LABEL, file_title
from guidecheck.pages import Block, Page
from guidecheck.plan.infer.commands import commands_in
from guidecheck.plan.infer.job_scripts import is_whole_job
from guidecheck.plan.step import Plan, Step
from guidecheck.results.coverage import Unit
from guidecheck.schedulers.headers import DIRECTIVE
from guidecheck.sites import Site


def units_of_plan(plan: Plan, site: Site) -> list[Unit]:
    """Return the units of a page that is followed."""
    ways: dict[tuple[tuple[int, ...], bool], list[list[str]]] = {}
    others = set()
    for variant in plan.variants or (plan,):
        jobs = [step for step in variant.steps if step.kind == "job"]
        for place, step in enumerate(variant.steps):
            if step.parent or not (step.block.fenced or step.block.is_inline):
                continue
            others.add(step.block.place.order)
            if names := _items(step, islice(variant.steps, place + 1, None)):
                names += [job.name for job in jobs if job.parent in names]
                ways.setdefault((step.block.place.order, bool(step.file)), []).append(names)
    units = [Unit(is_script, items) for (_, is_script), items in ways.items()]
    for block, row in zip(plan.blocks, plan.rows, strict=True):
        order, is_script = block.place.order, _is_script(block, site)
        is_counted = (order, True) in ways or (order, False) in ways
        if is_script is not None and not is_counted and (is_script or order not in others):
            if row.cause == "tab":
                units.append(Unit(is_script, (), "tab"))
            elif is_script and row.action == "unchecked":
                units.append(Unit(True, [[step.name] for step in plan.steps if step.block is block][:1], "template"))
            elif row.cause or row.action != "none":
                units.append(Unit(is_script, (), "not-inferred" if is_script or not plan.infer else "label"))
    return units


def units_of_page(page: Page, site: Site) -> list[Unit]:
    """Return the units of a page that is not followed. Its prose is not read, so inline commands are not among them."""
    kinds = (_is_script(block, site) for block in page.blocks)
    return [Unit(is_script, (), "not-run") for is_script in kinds if is_script is not None]


def _is_script(block: Block, site: Site) -> bool | None:
    """Return True for a whole job script, False for a block of commands, and None for any other."""
    if not block.fenced:
        return None
    if is_whole_job(block.text):
        return True
    is_shell = ANY_SHELL_LABEL.fullmatch(block.label) or block.label in site.languages
    is_file = block.annotation.file or file_title(block) or block.text.startswith("#!") or DIRECTIVE.match(block.text)
    return False if is_shell and not is_file else None


def _items(step: Step, later: Iterable[Step]) -> list[str]:
    """Return the items that must pass for the step's block to count as followed; none if it is no unit."""
    if step.refusal and step.refusal.reason == "example":
        return []
    if step.is_lone_job or not step.file:
        return [step.name] if step.file or step.commands or not is_whole_job(step.block.text) else []
    if not is_whole_job(step.file.data.decode(errors="replace")):
        return []
    return next(([step.name, each.name] for each in _submitters(posixpath.basename(step.file.name), later)), [])


def _submitters(name: str, steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        if step.file and posixpath.basename(step.file.name) == name:
            return
        typed = [words for command in step.commands if name in command.text for words in commands_in(command.text)]
        if any(words[0].endswith(("sub", "batch", "submit")) for words in typed):
            yield step
