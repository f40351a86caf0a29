"""Runs a task's `before` commands, and finds the queue that they choose."""

from collections.abc import Iterator

from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.runner.actions.context import Context
from guidecheck.runner.failure import Failure, last_lines
from guidecheck.runner.jobs.queue import ENVIRONMENT, Queue
from guidecheck.shell import quote
from guidecheck.syntax.statements import Edit, apply, calls, parse, split


def prelude(before: str) -> str:
    """Return `before` as shell code that exits at its first failure, so that no job goes to the wrong cluster."""
    # Old module systems fail with status 0.
    loads = [each.node.start_byte for each in calls(before) if each.node.children[0].text in (b"module", b"ml")]
    watched = apply(before, [Edit(start, start, "__gc_module ") for start in loads])
    # It may have put another sbatch on PATH, which must be shimmed too.
    return "".join(f"eval {quote(text)} || exit; __gc_refresh\n" for text in _commands(watched))


def _commands(text: str) -> Iterator[str]:
    """Yield the top-level commands of the text, cut at line ends and semicolons."""
    for statement in split(text):
        root, data, start = parse(statement.text), statement.text.encode(), 0
        for node in () if root.has_error else root.children:
            if node.type == ";":
                yield data[start : node.start_byte].decode()
                start = node.end_byte
        yield data[start:].decode()


def queue_after(context: Context, before: str) -> Queue:
    """Return the queue that a command reaches, given the task's `environment` and `before`."""
    context.open_shell()
    if not (queue := context.session.queue()):
        raise SiteError("The site has no scheduler on its PATH. If a module brings one, load it in the site's `setup`.")
    done = context.run(prelude(before) + "printf '\\0%s' " + " ".join(f'"${{{name}-}}"' for name in ENVIRONMENT))
    said, *values = done.stdout.rsplit("\0", len(ENVIRONMENT))
    if done.status or len(values) != len(ENVIRONMENT):
        raise Failure(Status.FAILED, f"`before` exited with status {done.status}.{last_lines(said + done.stderr)}")
    if context.jobs:
        raise Failure(Status.FAILED, "`before` submits a job. Make that a task of its own.")
    return context.session.tracker.queue(queue.scheduler.name, dict(zip(ENVIRONMENT, values, strict=True)))
