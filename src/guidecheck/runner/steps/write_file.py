"""Writes the file of a step that saves one."""

import re

from guidecheck.blocks.writes import PredictedWrites
from guidecheck.plan import Step
from guidecheck.results import Status
from guidecheck.runner.failure import Failure, last_lines
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.workspace.guard import check_writes
from guidecheck.shell import quote, quote_path, write_command


def write_file(page: PageContext, step: Step, adaptations: list[str]) -> None:
    """Write the step's file in the shell's folder. Raises Failure."""
    assert step.file
    file = step.file
    line, name = step.block.line, page.ids.bind(file.name)
    target = quote_path(name)
    writes = PredictedWrites([f"__gc_write {line} through {quote(target)}"], writes=True)
    check_writes(writes, page.session.capture, page.session.workspace.writable)
    data = file.data
    if step.block.fenced:
        text = page.bind(data.decode(), line, adaptations)
        page.remember(step.block, text, file.line)
        data = text.encode()
    command = write_command('"$f"', data, append=file.append)
    done = page.session.capture(
        f'f={target}; command -p mkdir -p -- "$(command -p dirname -- "$f")" && {command} && '
        'command -p readlink -f -- "$f"'
    )
    if done.status:
        is_the_sites = re.search(r"No space left|quota exceeded", done.stderr)
        raise Failure(Status.ERROR if is_the_sites else Status.FAILED, f"Cannot write {name}.{last_lines(done.stderr)}")
    page.written.append(done.stdout.rstrip("\n"))
