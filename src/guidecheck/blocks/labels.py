"""Tells what a block's label and title say about it."""

import re

from guidecheck.blocks.prompts import split_prompts
from guidecheck.pages import Block
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import LABELS, any_of
from guidecheck.schedulers.headers import is_job_script

#: A block with one of these is run on any site.
SHELL_LABELS = {"bash", "sh", "shell", "console", "pycon"}
#: Every label that centres use for shell. All are linted.
ANY_SHELL_LABEL = lazy_regex(rf"(ba|z|k|t?c)?sh|shell.*|console|terminal|batch|{any_of(LABELS)}|(ba)?sh-?session")
#: These say nothing of the language.
PLAIN_LABELS = {"", "text", "txt", "none", "plain", "plaintext", "pre", "default", "code", "raw", "nohighlight"}
_FILE_NAME = lazy_regex(
    r"(?!\w+://)(\S*[\w>}]\.[A-Za-z][\w+-]*|(\S*/)?\.\w[\w.-]*|[~.$]\S*/\S*\w|(\S*/)?[A-Z][a-z]+file)"
)
# Written to disk, a listing of a job's output would be read back as if the job had made it.
OUTPUT_NAME = lazy_regex(r".*\.(out|err|log|[oe]\d+)")
# Of the countries, those whose endings no shell script has.
_HOST_NAME = lazy_regex(
    r"(?i)(\S+@)?([\w-]+\.)+(edu|org|gov|com|net|eu|uk|de|fr|it|be|nl|ch|at|se|no|fi|dk|es|cz|lu|ie|ca|au|nz|jp|cn|br)"
)


def file_title(block: Block) -> str | None:
    """Return the block's title if that is the name of a file to write."""
    title = (block.title or "").strip()
    # A placeholder in the name may hold spaces.
    is_programs = block.text.startswith("#!") and re.fullmatch(r"(?:[\w.-]+/)+[\w-]+", title)
    if not (is_programs or _FILE_NAME.fullmatch(re.sub(r"<[^<>]+>", "x", title))) or OUTPUT_NAME.fullmatch(title):
        return None
    # The title of a transcript says where it was typed, and a host's name looks like a file's.
    if block.label in SHELL_LABELS and (is_transcript(block) or _names_a_host(title, block)):
        return None
    return title


def _names_a_host(title: str, block: Block) -> bool:
    """Return whether the title is a host's name. That takes a user or three parts, as `water.com` is Gaussian input."""
    is_script = block.text.startswith("#!") or is_job_script(block.text)
    return bool(_HOST_NAME.fullmatch(title)) and ("@" in title or title.count(".") > 1) and not is_script


def is_transcript(block: Block) -> bool:
    return split_prompts(block.text, block.label) is not None
