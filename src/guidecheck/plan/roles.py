"""Which blocks are steps."""

from collections.abc import Sequence

from guidecheck.blocks.labels import OUTPUT_NAME, SHELL_LABELS, is_transcript
from guidecheck.pages import Block, Tab
from guidecheck.sites import Site
from guidecheck.syntax.headers import is_job_script

NAMELESS_SCRIPT = 'a job script with no name; to write it, give the fence title="job.sh"'


def why_no_step(block: Block, site: Site) -> str | None:
    """For a block that writes no file."""
    if OUTPUT_NAME.fullmatch(block.title or "") and block.label not in ("bash", "sh", "shell"):
        return f"{block.title} is named like a job's output; to write it, say file={block.title}"
    if block.label not in SHELL_LABELS and block.label not in site.languages:
        label = f"the label `{block.label}`" if block.label else "a block with no label"
        return f"{label} is not shell; if it should be, add it to the site's `languages`"
    if is_job_script(block.text) and not is_transcript(block):
        return NAMELESS_SCRIPT
    return None


def chosen_tab(tab: Tab, site: Site) -> int | None:
    """Which of the set is this site's."""
    if not site.tabs:
        return 0
    titles = [title.casefold() for title in tab.siblings]
    return next((titles.index(name.casefold()) for name in site.tabs if name.casefold() in titles), None)


def in_other_tab(block: Block, site: Site) -> Tab | None:
    return next((tab for tab in block.tabs if chosen_tab(tab, site) not in (None, tab.index)), None)


def why_unchecked(block: Block, site: Site, unresolved: Sequence[str] = ()) -> str:
    """Why the block is neither run nor probed on this site, or ""."""
    note = block.annotation
    if note.skip is not None:
        return f"Skipped: {note.skip}"
    if tab := next((tab for tab in block.tabs if chosen_tab(tab, site) is None), None):
        return f"None of the tabs {', '.join(tab.siblings)} is among the site's `tabs`."
    if unresolved:
        cure = "If it has a fixed value, give that under `replace`."
        return f"This macro or include cannot be expanded: {', '.join(unresolved)}. {cure}"
    if note.needs and site.is_rehearsal:
        return f"It needs {'a GPU' if note.needs == 'gpu' else 'the live site'}, and this is a rehearsal."
    return ""
