"""Collects what a command prints, in bounded memory."""

import codecs
from collections.abc import Callable

from guidecheck.regex import lazy_regex
from guidecheck.syntax.shown import clean

_HEAD = 8_000
_TAIL = 56_000
_WINDOW = 1_000_000
_OVERLAP = 4096
# An interactive bash that has no terminal says this whenever a signal ends its child. No reader sees it.
_NO_TERMINAL = lazy_regex(rb"bash: \[\d+: \d+ \(\d+\)\] tcsetattr: .*\n")


class Output:
    """Keeps the start and the end of the output. Each of `readers` is given all of it, as text, in whole lines."""

    def __init__(
        self, *readers: Callable[[str], None], keep: int = _HEAD + _TAIL, also: "Output | None" = None
    ) -> None:
        self._also = also
        self._readers = readers
        self._head = keep * _HEAD // (_HEAD + _TAIL)
        self._keep = keep
        self._kept = bytearray()
        self._unread = bytearray()
        self.size = 0

    @property
    def is_read(self) -> bool:
        return bool(self._readers)

    @property
    def is_whole(self) -> bool:
        return self.size == len(self._kept)

    def write(self, data: bytes) -> None:
        if self._also:
            self._also.write(data)
        self.size += len(data)
        self._kept += data
        if len(self._kept) > self._keep:
            del self._kept[self._head : self._head + len(self._kept) - self._keep]
        if self._readers:
            self._unread += data
            if len(self._unread) > _WINDOW:
                whole_lines = self._unread.rfind(b"\n") + 1
                # The end of a line that has to be cut is read again, so that no word is lost in the cut.
                self._feed_readers(whole_lines or len(self._unread), overlap=0 if whole_lines else _OVERLAP)

    def flush(self) -> None:
        if self._unread:
            self._feed_readers(len(self._unread))

    def _feed_readers(self, size: int, overlap: int = 0) -> None:
        text = _text(bytes(self._unread[:size]))
        del self._unread[: size - overlap]
        for reader in self._readers:
            reader(text)

    def __bytes__(self) -> bytes:
        if self.is_whole:
            return bytes(self._kept)
        gap = f"\n[... {self.size - len(self._kept):,} bytes left out ...]\n".encode()
        return bytes(self._kept[: self._head] + gap + self._kept[self._head :])

    def __str__(self) -> str:
        return _text(bytes(self))


class Echo(Output):
    """Also passes each piece to `show` as it arrives, for a person to watch."""

    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self._show = show
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(self, data: bytes) -> None:
        super().write(data)
        self._show(self._decoder.decode(_NO_TERMINAL.sub(b"", data)))


def _text(data: bytes) -> str:
    return clean(_NO_TERMINAL.sub(b"", data).decode(errors="replace"))
