"""Adds a submission for each whole job script that no command of the page submits."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from guidecheck.blocks.labels import is_transcript
from guidecheck.plan.infer import commands
from guidecheck.plan.infer.file_types import from_shebang, type_of_block
from guidecheck.plan.infer.model import Guess, Item
from guidecheck.plan.step import unchecked
from guidecheck.schedulers import OWNERS, PREFIXES
from guidecheck.schedulers.headers import DIRECTIVE, first_command, is_job_script

#: The name under which a script is submitted if the page gives it none.
_NAMELESS = "job-script.sh"


@lru_cache(maxsize=256)
def is_whole_job(text: str) -> bool:
    """Return whether the text has a shebang, a directive and a command."""
    if not DIRECTIVE.search(text):
        return False
    script, offset = from_shebang(text)
    has_shebang = bool(re.match(r"#!|!/", script)) and "<<" not in "\n".join(text.split("\n")[:offset])
    return has_shebang and first_command(script.partition("\n")[2]) is not None and is_job_script(script)


def with_submissions(items: Sequence[Item], scheduler: str | None) -> list[Item]:
    """Return the items, and one more for each job script. It comes once the files that the script names are saved."""
    saved: dict[str, Item] = {}
    for item in items:
        for words in item.commands:
            if (script := saved.get(posixpath.basename(commands.submitted(words)))) and not script.submitted_by:
                script.submitted_by = item
        if item.file:
            saved[posixpath.basename(item.file)] = item
    due: dict[Item, list[Item]] = {}
    for place, item in enumerate(items):
        text = item.guess.text if item.guess and item.guess.text else item.block.text
        if not (item.file or item.is_free or (item.guess and item.guess.kind == "files")) or not is_whole_job(text):
            continue
        if item.block.annotation.skip is not None or (not item.is_again and is_transcript(item.block)):
            continue
        if item.commands or (not item.is_again and type_of_block(item.block) != "job"):
            continue
        made = {posixpath.basename(each.file) for each in items[:place]}
        needed = [each for each in items[place + 1 :] if each.file and posixpath.basename(each.file) not in made]
        needed = [each for each in needed if commands.names_file(text, each.file)]
        last = item.submitted_by or next(iter({each.file: each for each in reversed(needed)}.values()), item)
        guess = _submission(item, text, scheduler)
        if item.file or item.guess:
            job = Item(item.block, guess, file=item.file, submitted_by=item.submitted_by, is_again=True)
        else:
            job, item.guess = item, guess
        due.setdefault(last, []).append(job)
    moved = {job for jobs in due.values() for job in jobs}
    return [each for item in items for each in ([] if item in moved else [item]) + due.get(item, [])]


def _submission(item: Item, text: str, scheduler: str | None) -> Guess:
    script, offset = from_shebang(text)
    directive = DIRECTIVE.search(script)
    assert directive
    spec = OWNERS[dialect := PREFIXES[directive[1]]]
    typed = dialect.command + " <" * dialect.reads_script_from_input
    title, command = (spec.name, typed) if spec.backend else (spec.title, "")
    refusal = None
    words = script[directive.start() :].partition("\n")[0]
    if not command or scheduler not in (None, title):
        message = f"The script is for {title}, which {'this site does not have' if command else 'is not supported'}."
        refusal = unchecked(message, "scheduler")
    elif item.warning:
        words = item.warning
        refusal = unchecked("The page warns against it, so it is not submitted.", "example")
    offset += item.guess.offset if item.guess and item.guess.text else 0
    return Guess("jobs", words, _NAMELESS, script, offset, command, refusal)
