"""Keeps a task from being judged by output that was too long to keep whole."""

from typing import NoReturn

from guidecheck.errors import SiteError


class OutputCut(SiteError):
    """Raised when something reads output whose middle was left out. Any answer could be wrong."""

    def __init__(self, stream: str) -> None:
        super().__init__(
            f"The command printed too much on {stream} for all of it to be kept, so it cannot be judged. "
            "Search or shorten it in the command, as with grep."
        )


class CutText:
    """Stands for such output among a task's registered values, and raises OutputCut on any use.

    It counts as defined, or `default` would put a value in its place.
    """

    def __init__(self, stream: str) -> None:
        self._stream = stream

    def _refuse(self, *_: object) -> NoReturn:
        raise OutputCut(self._stream)

    __str__ = __repr__ = __bool__ = __len__ = __iter__ = __contains__ = __getitem__ = __getattr__ = _refuse
    __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __hash__ = __int__ = __float__ = __add__ = __radd__ = _refuse
