"""Puts the probes' questions to a site. Each is asked once a run, whichever page or worker has it first."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from guidecheck.cluster.modules import ask_catalogue
from guidecheck.done import Lasting
from guidecheck.errors import GuidecheckError, SiteError
from guidecheck.files import file_lock, write_whole
from guidecheck.runner.access import Access
from guidecheck.runner.jobs.queue import ask_once
from guidecheck.runner.probes.ahead import LoadsAhead
from guidecheck.runner.session import SiteSession
from guidecheck.schedulers import SHIMMED, SUPPORTED, owner_of
from guidecheck.schedulers.base import Scheduler
from guidecheck.shell import Done, Output, TimedOut, Timer, quote, script, write_command
from guidecheck.sites.snapshot import PathState
from guidecheck.syntax.catalogue import Catalogue

Words = tuple[str, ...]
#: The module commands that have worked so far in a shell. The empty one is a fresh login.
State = tuple[Words, ...]

#: The least time between two questions to a live scheduler, from all workers together, in seconds.
GAP = 0.2
_LOADED = "\nguidecheck: loaded:"
_NOT_SAVED = 125
_PATIENCE = 30


@dataclass(frozen=True)
class Loading:
    worked: bool
    output: str
    loaded: Sequence[str] = ()
    #: Kept as an answer, or every page that names the module would wait for it again.
    is_hung: bool = False


class Prober:
    """Asks in one login shell, which is opened when it is first needed. Its methods raise SiteError."""

    def __init__(self, access: Access, is_alone: bool = False) -> None:
        """`is_alone` says that the run has no other, with which answers would have to be shared."""
        self.access, self._is_alone = access, is_alone
        self._schedulers = {name: spec.load() for name, spec in SUPPORTED.items()}
        self._session: SiteSession | None = None
        self._refusal = ""
        self._answers: dict[str, Any] = {}
        self._catalogues: dict[State, Catalogue] = {}
        #: The states whose environments lie in this shell's workspace.
        self._saved: set[State] = set()
        self._ahead = LoadsAhead(partial(_loading, ()), access.site.limits.step)

    @property
    def session(self) -> SiteSession:
        self._ahead.stop()
        if self._refusal:
            raise SiteError(self._refusal)
        if self._session and self._session.shell.is_open:
            return self._session
        self.close()
        try:
            self._session = session = SiteSession(self.access, "probes")
            session.open(isolate=False)
            session.shell.run(f"eval {quote(script('runner.probes', 'probe.sh'))}", Output(), Timer(60).check)
        except GuidecheckError as error:
            # Or a login that does not work would be tried again for every page.
            self._refusal = str(error)
            raise
        return session

    def close(self) -> None:
        self._ahead.stop(drop=True)
        session, self._session, self._saved = self._session, None, set()
        if session:
            session.close(is_queue_checked=True)

    def expect(self, words: Words, may_begin: bool = False) -> None:
        """Note a load that a probe will ask of a fresh login. With `may_begin`, it may be done at once."""
        self._ahead.expect(words)
        if may_begin and self._ahead.is_worth_starting:
            # The first probe reports what goes wrong.
            with suppress(GuidecheckError, OSError):
                if self.has("module"):
                    self._ahead.start(self.session.shell)

    def once(self, question: object, ask: Callable[[], Any]) -> Any:
        """Return the answer to a question, and call `ask` only if no worker has yet. The answer must be plain data."""
        key = _key(question)
        if key not in self._answers and self._is_alone:
            self._answers[key] = json.loads(json.dumps(ask()))
        elif key not in self._answers:
            path = self.access.shared(f"probe-{key}")
            with file_lock(f"{path}.lock"):
                if not path.exists():
                    write_whole(path, json.dumps(ask()))
                self._answers[key] = json.loads(path.read_bytes())
        return self._answers[key]

    def has(self, command: str) -> bool:
        return bool(self.once(["has", command], lambda: not self._capture(f"type -t {quote(command)}").status))

    def scheduler_of(self, command: str) -> Scheduler:
        """Return the back end of the site's own submit command of this name."""
        owners, chosen = SHIMMED[command], self.access.site.scheduler

        def detected() -> str:
            found = (each for each in owners if each.detection and not self._capture(each.detection).status)
            return next((each.name for each in found), "")

        is_open = len(owners) > 1 and all(each.name != chosen for each in owners)
        return self._schedulers[
            owner_of(command, chosen, self.once(["owner", command], detected) if is_open else "").name
        ]

    def load(self, state: State, words: Words) -> Loading:
        loading = Loading(**self.once(["module", state, words], lambda: vars(self._load(state, words))))
        if loading.is_hung:
            raise SiteError(f"`{' '.join(words)}` did not end within the site's `limits.step`.")
        return loading

    def _load(self, state: State, words: Words) -> Loading:
        if not state and _LOADED in (printed := self._ahead.answer(words, lambda: self.session.shell)):
            return self._worked((words,), printed)
        self._restore(state)
        try:
            done = self._capture(_loading(state, words))
        except TimedOut:
            return Loading(False, "", is_hung=True)
        if done.status == _NOT_SAVED:
            raise SiteError(f"Cannot write in the workspace: {done.stderr.strip()}")
        if done.status:
            return Loading(False, done.stdout + done.stderr)
        return self._worked((*state, words), done.stdout)

    def _worked(self, state: State, printed: str) -> Loading:
        self._saved.add(state)
        output, _, loaded = printed.rpartition(_LOADED)
        return Loading(True, output, loaded.replace(":", " ").split())

    def _restore(self, state: State) -> None:
        """Repeat the loads that lead to this state, if it was another worker that did them."""
        self.session  # noqa: B018 (a new shell has saved nothing)
        start = next((end for end in range(len(state), 0, -1) if state[:end] in self._saved), 0)
        for end in range(start, len(state)):
            if not self._load(state[:end], state[end]).worked:
                raise SiteError(f"`{' '.join(state[end])}` worked earlier in this run, and now does not.")

    def catalogue(self, state: State) -> Catalogue:
        """Return every module there is, with those in the folders that the page has added."""
        uses = tuple(words for words in state if "use" in words)

        def ask() -> dict[str, Any]:
            first = "".join(f"{_command('__gc_module', *words)} >/dev/null 2>&1; " for words in uses)
            found = ask_catalogue(lambda code: self._capture(first + code))
            return {"modules": dict(found.modules), "aliases": sorted(found.aliases)}

        if uses not in self._catalogues:
            answer = self.once(["catalogue", uses], ask)
            modules = {name: tuple(map(tuple, chains)) for name, chains in answer["modules"].items()}
            self._catalogues[uses] = Catalogue(modules, frozenset(answer["aliases"]))
        return self._catalogues[uses]

    def path_state(self, path: str) -> tuple[PathState, str]:
        """Return whether a path can be read, and the first part of it that is missing or closed."""

        def ask() -> list[str]:
            try:
                printed = self._capture(_command("__gc_probe_path", path), _PATIENCE).stdout
            except TimedOut:
                return ["unknown", path]
            if "guidecheck: " not in printed:
                raise SiteError(f"The site gave no answer about {path}.")
            return printed.rpartition("guidecheck: ")[2].split()

        state, place = self.once(["path", path], ask)
        return state, place

    def finds(self, state: State, command: str) -> bool:
        """Return whether a shell in this state would find the command."""

        def ask() -> bool:
            self._restore(state)
            return not self._capture(_command("__gc_probe_find", _key(state) if state else "", command)).status

        return bool(self.once(["finds", state, command], ask))

    def value(self, state: State, variable: str) -> str:
        """Return the variable's value in this state if it is one path, "?" if it is anything else, and "" if unset."""

        def ask() -> str:
            self._restore(state)
            done = self._capture(_command("__gc_probe_value", _key(state) if state else "", variable))
            if "guidecheck: value:" not in done.stdout:
                raise SiteError(f"The site gave no answer about ${variable}.")
            return done.stdout.rpartition("guidecheck: value:")[2].strip()

        return str(self.once(["value", state, variable], ask))

    def brought(self, state: State) -> list[str]:
        """Return the commands that the state's last module command adds."""

        def ask() -> list[str]:
            self._restore(before := state[:-1])
            done = self._capture(_command("__gc_probe_brought", _key(before) if before else "", *state[-1]))
            if done.status:
                raise SiteError(f"`{' '.join(state[-1])}` worked earlier in this run, and now does not.")
            return sorted({*done.stdout.rpartition("guidecheck: brought:")[2].split()})

        return list(self.once(["brought", state], ask))

    def write_header(self, text: str) -> str:
        """Write a job header to the workspace, and return the file's path."""
        path = f"{self.session.workspace.state}/header.sh"
        self.session.connection.relay.check(write_command(quote(path), text), "write in the workspace")
        return path

    def ask(self, argv: Sequence[str]) -> Done:
        """Run one of the scheduler's commands in its turn, unless its answer lasts and is known."""
        return ask_once(self.access, "probe", argv, self._ask) if isinstance(argv, Lasting) else self._ask(argv)

    def _ask(self, argv: Sequence[str]) -> Done:
        if not self.access.site.is_rehearsal:
            last = self.access.shared("probe-last")
            with file_lock(f"{last}.lock"):
                with suppress(FileNotFoundError, ValueError):
                    time.sleep(min(GAP, max(0, float(last.read_text()) + GAP - time.time())))
                last.write_text(str(time.time()))
        done = self._capture(_command("__gc_probe_ask", *argv))
        if done.status == 124:
            raise SiteError("The scheduler did not answer within 100 s.")
        return done

    def _capture(self, command: str, patience: float = math.inf) -> Done:
        shell = self.session.shell
        shell.begin_step()
        return shell.capture(command, min(patience, self.access.site.limits.step))


def _key(question: object) -> str:
    return hashlib.sha256(json.dumps(question).encode()).hexdigest()[:24]


def _loading(state: State, words: Words) -> str:
    return _command("__gc_probe_module", _key(state) if state else "", _key((*state, words)), *words)


def _command(function: str, *words: str) -> str:
    return " ".join([function, *map(quote, words)])
