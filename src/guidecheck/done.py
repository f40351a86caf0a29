"""Holds the result of a finished command."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from guidecheck.errors import SiteError


@dataclass(frozen=True)
class Done:
    """Hold a command's status, with its two streams apart."""

    status: int
    stdout_bytes: bytes
    stderr_bytes: bytes
    #: Those of "stdout" and "stderr" that were too long to keep, and have lost their middle.
    cut: tuple[str, ...] = ()

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")


#: Runs one of the scheduler's own commands on the site.
Ask = Callable[[Sequence[str]], Done]


class Lasting(tuple[str, ...]):
    """Mark a command whose answer does not change during a run, so that an `Ask` may give an earlier one."""

    #: Whether a failure is such an answer too.
    may_fail: bool

    def __new__(cls, argv: Sequence[str], may_fail: bool = False) -> "Lasting":
        self = super().__new__(cls, argv)
        self.may_fail = may_fail
        return self


def output_of(ask: Ask, *argv: str) -> str:
    """Return what a command prints. Raises SiteError if it fails."""
    done = ask(argv)
    if done.status:
        raise SiteError(f"{argv[0]} failed: {done.stderr.strip()}")
    return done.stdout
