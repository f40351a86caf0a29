"""Decides which blocks are steps."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from guidecheck.blocks.labels import OUTPUT_NAME, PLAIN_LABELS, SHELL_LABELS, file_title, is_transcript
from guidecheck.pages import Block, Tab
from guidecheck.plan.step import Refusal, unchecked
from guidecheck.schedulers.headers import DIRECTIVE, is_job_script
from guidecheck.sites import Site

EVERY_TAB = "*"


class NoStep(NamedTuple):
    """Says why a block is no step, by a key of `results.reasons.REASONS` (or "") and in words."""

    cause: str
    words: str


def why_no_step(block: Block, site: Site) -> NoStep | None:
    """Return why a block that writes no file is not run either, or None if it is."""
    if OUTPUT_NAME.fullmatch(block.title or "") and block.label not in ("bash", "sh", "shell"):
        return NoStep("label", f"{block.title} is named like a job's output; to write it, say file={block.title}")
    if block.label not in SHELL_LABELS and block.label not in site.languages:
        label = f"the label `{block.label}`" if block.label else "a block with no label"
        return NoStep("label", f"{label} is not shell; if it should be, add it to the site's `languages`")
    if is_job_script(block.text) and not is_transcript(block):
        return NoStep("not-inferred", 'a job script with no name; to write it, give the fence title="job.sh"')
    return None


def is_commands_after(edited: str, block: Block) -> bool:
    """Return whether the block goes on with the guide, as `sbatch job.sh` does after `nano job.sh`."""
    if block.annotation.file or file_title(block) or block.text.startswith("#!") or DIRECTIVE.search(block.text):
        return False
    name = re.escape(edited.rpartition("/")[2])
    uses_it = re.search(rf"(?m)^[^#\n]*[\s/]{name}(\s|$)", block.text) and block.label in (*SHELL_LABELS, *PLAIN_LABELS)
    return bool(uses_it) or block.label in ("console", "pycon") or block.annotation.instead is not None


def named_tab(tab: Tab, site: Site) -> int | None:
    """Return which tab of the set the site's `tabs` names, if it names any."""
    titles = [title.casefold() for title in tab.siblings]
    return next((titles.index(name.casefold()) for name in site.tabs if name.casefold() in titles), None)


def chosen_tab(tab: Tab, site: Site) -> int | None:
    """Return which tab of the set is this site's. With `*`, each of a set that the site does not name is."""
    if not site.tabs:
        return 0
    named = named_tab(tab, site)
    return tab.index if named is None and EVERY_TAB in site.tabs else named


def in_other_tab(block: Block, site: Site) -> Tab | None:
    return next((tab for tab in block.tabs if chosen_tab(tab, site) not in (None, tab.index)), None)


def why_unchecked(block: Block, site: Site, unresolved: Sequence[str] = ()) -> Refusal | None:
    """Return why the block is neither run nor probed on this site."""
    note = block.annotation
    if note.skip is not None:
        message, reason = f"Skipped: {note.skip}", "skipped"
    elif tab := next((tab for tab in block.tabs if chosen_tab(tab, site) is None), None):
        message, reason = f"None of the tabs {', '.join(tab.siblings)} is among the site's `tabs`.", "tab"
    elif unresolved:
        cure = "Give its values under `macros` in guidecheck.yml, or the whole macro under `replace`."
        message, reason = f"This macro or include cannot be expanded: {', '.join(unresolved)}. {cure}", "macro"
    elif note.needs and site.is_rehearsal:
        what = "a GPU" if note.needs == "gpu" else "the live site"
        message, reason = f"It needs {what}, and this is a rehearsal.", "needs"
    else:
        return None
    return unchecked(message, reason)
