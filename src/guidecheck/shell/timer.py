"""Provides a time limit that can be extended by time which does not count."""

import time

from guidecheck.errors import SiteError
from guidecheck.syntax.durations import format_duration


class TimedOut(SiteError):
    """Raised when a timer has run out."""


class Timer:
    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.restart()

    def restart(self) -> None:
        self._deadline = time.monotonic() + self.limit

    def extend(self, seconds: float) -> None:
        """Give back time that does not count, such as a wait in the queue."""
        self._deadline += seconds

    def check(self) -> float:
        """Return the seconds that are left, or raise TimedOut if there are none."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimedOut(f"Still running after {format_duration(self.limit)}.")
        return left
