"""Loads the modules that probes are going to ask of a fresh login, a few at once, each in a subshell of its own."""

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from threading import Condition, Thread

from guidecheck.errors import SiteError
from guidecheck.shell import Shell, TimedOut, Timer, quote

Words = tuple[str, ...]

_AT_ONCE, _ROUNDS = 4, 3
# For each round. A load that takes longer is asked again alone, as is one that fails, so none is blamed for another.
_PATIENCE = 30


class LoadsAhead:
    """Do the loads to come in a thread, each once. From `start` to `stop`, nobody else may use the shell."""

    def __init__(self, code_of: Callable[[Words], str], longest: float) -> None:
        """`code_of` gives the shell code of a load. No command may take over `longest` seconds."""
        self._code_of, self._longest = code_of, longest
        self._known: set[Words] = set()
        self._waiting: dict[Words, None] = {}
        self._loading: list[Words] = []
        self._printed: dict[Words, str] = {}
        self._changed = Condition()
        self._is_running = self._is_stopping = self._is_dropped = False

    def expect(self, words: Words) -> None:
        with self._changed:
            if words not in self._known:
                self._known.add(words)
                self._waiting[words] = None

    @property
    def is_worth_starting(self) -> bool:
        return not self._is_running and len(self._waiting) >= _AT_ONCE

    def start(self, shell: Shell) -> None:
        """Load until nothing is left to."""
        self._is_running = True
        Thread(target=self._work, args=(shell,), daemon=True).start()

    def stop(self, drop: bool = False) -> None:
        """Wait for the loads that have begun, and begin no more. With `drop`, cut them short and forget all answers."""
        with self._changed:
            self._is_stopping, self._is_dropped = True, drop
            self._changed.wait_for(lambda: not self._is_running)
            self._is_stopping = self._is_dropped = False
            if drop:
                self._printed.clear()

    def answer(self, words: Words, shell: Callable[[], Shell]) -> str:
        """Return what a load printed, or "" if it failed or was not expected. One that is still to come goes first."""
        with self._changed:
            if words in self._waiting:
                self._waiting = {words: None} | self._waiting
                if not self._is_running and len(self._waiting) > 1:
                    self.start(shell())
            self._changed.wait_for(
                lambda: not self._is_running or not (words in self._waiting or words in self._loading)
            )
            self._waiting.pop(words, None)
            return self._printed.pop(words, "")

    def _work(self, shell: Shell) -> None:
        try:
            # A probe will meet a lost connection too, and report it.
            with suppress(SiteError):
                while shell.is_open and self._take():
                    printed = self._load(shell)
                    with self._changed:
                        self._printed.update(zip(self._loading, printed, strict=False))
        finally:
            with self._changed:
                self._is_running, self._loading = False, []
                self._changed.notify_all()

    def _take(self) -> bool:
        with self._changed:
            self._loading = [] if self._is_stopping else list(islice(self._waiting, _AT_ONCE * _ROUNDS))
            for each in self._loading:
                del self._waiting[each]
            self._changed.notify_all()
            return bool(self._loading)

    def _load(self, shell: Shell) -> list[str]:
        timer = Timer(min(_PATIENCE * math.ceil(len(self._loading) / _AT_ONCE), self._longest))

        def watch() -> float:
            if self._is_dropped:
                raise TimedOut("The run has ended.")
            return min(timer.check(), 0.5)

        calls = " ".join(quote(self._code_of(each)) for each in self._loading)
        shell.begin_step()
        ask = f"__gc_probe_answers {len(self._loading)}"
        try:
            done = shell.capture(f"__gc_probe_several {_AT_ONCE} {calls} && {ask}", attendant=watch)
        except TimedOut:
            if self._is_dropped or not shell.is_open:
                return []
            shell.begin_step()
            done = shell.capture(ask)
        return done.stdout.split("\0")
