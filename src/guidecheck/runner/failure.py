"""Carries the reason why an item did not pass, from where that is found to its result."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from guidecheck.errors import GuidecheckError
from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.schedulers.base import DryRun, Request
from guidecheck.secrecy import masked


class Kind(Enum):
    """Names the failures that some later code treats in a way of its own."""

    OTHER = auto()
    #: The scheduler refused a request as the page wrote it.
    REFUSED = auto()
    #: Nothing that ran before can have caused it, as with a syntax error.
    OWN_FAULT = auto()
    #: A job ended well, though a line of its script failed.
    HIDDEN = auto()
    TIMED_OUT = auto()
    #: A job waited in the queue for the whole of `limits.queue_wait`.
    NOT_STARTED = auto()
    #: A job was too large to run here. The steps after it may miss what it would have made.
    OVER_LIMIT = auto()
    #: Nothing more may run, since it would do so on the login node.
    ALLOCATION_LOST = auto()


class FailedLoad(NamedTuple):
    """Lists the modules that a command did not load, and those that were loaded then."""

    wanted: Sequence[str] = ()
    loaded: Sequence[str] = ()


class FailedCommand(NamedTuple):
    """Holds what is known of a line that failed, from which its cause may be found."""

    text: str
    status: int
    #: The output of its statement, or of its whole job.
    printed: str
    #: The folder in which its statement or job began, and the code that may have left that.
    folder: str
    context: str
    #: The job's script, if it ran in a job.
    script: str = ""
    is_python: bool = False


class RefusedRequest(NamedTuple):
    scheduler: str
    request: Request
    script: str
    trial: DryRun


class MissingScript(NamedTuple):
    """Names a job script that could not be read, and the folder from which it was submitted."""

    path: str
    folder: str


class MissingProgram(NamedTuple):
    """Names a program that the shell did not find, and went past."""

    name: str


#: A failure's cause, or what is needed to look for it once the failure is known to count.
Facts = Explanation | FailedCommand | RefusedRequest | MissingScript | MissingProgram


@dataclass(eq=False)
class Failure(Exception):
    """Says why an item did not pass."""

    status: Status
    message: str
    line: int | None = None
    command: str = ""
    #: The exit status, where a command or a job ran and failed. Only such a failure can be expected with `exit=`.
    code: int | None = None
    #: A key of `results.reasons.REASONS`, which goes into the result.
    reason: str = ""
    kind: Kind = Kind.OTHER
    modules: FailedLoad = field(default_factory=FailedLoad)
    facts: Facts | None = None

    def __str__(self) -> str:
        return self.message


def with_cure(status: Status, cause: str, cure: str, line: int | None = None) -> Failure:
    """Return a failure whose whole message is its cause and its cure."""
    return Failure(status, f"{cause} {cure}", line, facts=Explanation(cause, cure))


def failure_in(action: Callable[[], object], root: Path) -> Failure | None:
    """Call `action`, and return whatever goes wrong as a Failure, so that the run goes on and clears up."""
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
            log.write_text(masked(traceback.format_exc()))
        return Failure(Status.ERROR, f"A fault in guidecheck or an action ({error!r}). Please report it, with {log}.")
    return None


def last_lines(output: str, count: int = 8) -> str:
    """Return the end of some output, to follow a message."""
    lines = [line.rstrip()[:300] for line in output.rsplit("\n", 4 * count) if line.strip()][-count:]
    return "".join(f"\n{line}" for line in lines)
