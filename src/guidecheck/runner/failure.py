"""Why something did not pass."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from guidecheck.errors import GuidecheckError
from guidecheck.results import Status


class Failure(Exception):
    """`code` is the exit status, where a command or a job ran and failed: the kind that `exit=` can expect.

    `reason` goes into the result.
    """

    def __init__(
        self,
        status: Status,
        message: str,
        line: int | None = None,
        command: str = "",
        code: int | None = None,
        reason: str = "",
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.line = line
        self.command = command
        self.code = code
        self.reason = reason


class NotStarted(Failure):
    """A job that waited in the queue for the whole of `limits.queue_wait`."""


class OverLimit(Failure):
    """A job that is too large to run here. The steps after it may miss what it would have made."""


class OwnFault(Failure):
    """A failure that nothing which ran before it can have caused, such as a refused request."""


def failure_in(action: Callable[[], object], root: Path) -> Failure | None:
    """Whatever goes wrong becomes one item's result, so that the run goes on and clears up."""
    try:
        action()
    except Failure as failure:
        return failure
    except GuidecheckError as error:
        return Failure(Status.ERROR, str(error))
    except OSError as error:
        return Failure(Status.ERROR, f"On the machine that runs guidecheck: {error}.")
    except Exception as error:
        log = root / ".guidecheck" / "fault.log"
        with suppress(OSError):
            log.parent.mkdir(exist_ok=True)
            log.write_text(traceback.format_exc())
        return Failure(Status.ERROR, f"A fault in guidecheck or an action ({error!r}). Please report it, with {log}.")
    return None


def last_lines(output: str, count: int = 8) -> str:
    """The end of some output, to follow a message."""
    lines = [line.rstrip()[:300] for line in output.rsplit("\n", 4 * count) if line.strip()][-count:]
    return "".join(f"\n{line}" for line in lines)
