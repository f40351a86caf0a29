"""Which blocks are steps."""

import re
from collections.abc import Sequence

from guidecheck.pages import Block, Tab
from guidecheck.sites import Site
from guidecheck.syntax.headers import is_job_script
from guidecheck.syntax.prompts import split_prompts

NAMELESS_SCRIPT = 'a job script with no name; to write it, give the fence title="job.sh"'
SHELL_LABELS = {"bash", "sh", "shell", "console", "pycon"}
_FILE_NAME = re.compile(
    r"(?!\w+://)(\S*[\w>}]\.[A-Za-z][\w+-]*|(\S*/)?\.\w[\w.-]*|[~.$]\S*/\S*\w|(\S*/)?[A-Z][a-z]+file)"
)
# Written to disk, a listing of a job's output would be read back as if the job had made it.
_OUTPUT_NAME = re.compile(r".*\.(out|err|log|[oe]\d+)")
# Of the countries, those whose endings no shell script has.
_HOST_NAME = re.compile(
    r"(?i)(\S+@)?([\w-]+\.)+(edu|org|gov|com|net|eu|uk|de|fr|it|be|nl|ch|at|se|no|fi|dk|es|cz|lu|ie|ca|au|nz|jp|cn|br)"
)


def file_title(block: Block) -> str | None:
    title = (block.title or "").strip()
    # A placeholder in the name may hold spaces.
    if not _FILE_NAME.fullmatch(re.sub(r"<[^<>]+>", "x", title)) or _OUTPUT_NAME.fullmatch(title):
        return None
    # The title of a transcript says where it was typed, and a host's name looks like a file's.
    if block.label in SHELL_LABELS and (_is_transcript(block) or _names_a_host(title, block)):
        return None
    return title


def _names_a_host(title: str, block: Block) -> bool:
    """Gaussian's input is `water.com`, so it takes a user or three parts."""
    is_script = block.text.startswith("#!") or is_job_script(block.text)
    return bool(_HOST_NAME.fullmatch(title)) and ("@" in title or title.count(".") > 1) and not is_script


def _is_transcript(block: Block) -> bool:
    return split_prompts(block.text, block.label) is not None


def why_no_step(block: Block, site: Site) -> str | None:
    """For a block that writes no file."""
    if _OUTPUT_NAME.fullmatch(block.title or "") and block.label not in ("bash", "sh", "shell"):
        return f"{block.title} is named like a job's output; to write it, say file={block.title}"
    if block.label not in SHELL_LABELS and block.label not in site.languages:
        label = f"the label `{block.label}`" if block.label else "a block with no label"
        return f"{label} is not shell; if it should be, add it to the site's `languages`"
    if is_job_script(block.text) and not _is_transcript(block):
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
