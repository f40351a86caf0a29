"""Queries one cluster's queue. All the workers of a run share its listings, and what it says of its limits."""

import hashlib
import json
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from guidecheck.done import Ask, Lasting
from guidecheck.errors import SiteError
from guidecheck.files import file_lock, write_whole
from guidecheck.runner.access import Access, ControlConnection
from guidecheck.schedulers import SUPPORTED
from guidecheck.schedulers.base import Phase, Task
from guidecheck.shell import Done, quote

#: The variables that choose a cluster, as `module swap cluster/x` sets them.
CLUSTER = tuple(name for spec in SUPPORTED.values() for name in spec.cluster_variables)
#: With those, all that a scheduler's commands need of a shell's environment.
ENVIRONMENT = ("PATH", "LD_LIBRARY_PATH", *CLUSTER)
# The account's own .bashrc may set these. They would hide our jobs from a listing, or spare them in a cancel.
UNSET_FILTERS = "unset " + " ".join(f"${{!{start}@}}" for spec in SUPPORTED.values() for start in spec.filter_prefixes)
_UNSET = f"{UNSET_FILTERS} {' '.join(CLUSTER)};"
# The page's PATH need not lead to it.
_FIND_TIMEOUT = 'hash timeout; set -- "${BASH_CMDS[timeout]:-timeout}";'
_TIMED_OUT = 124


@dataclass(frozen=True)
class Listing:
    taken: float  # when it was asked for
    tasks: list[Task] = field(default_factory=list)


class Queue:
    def __init__(
        self, access: Access, connection: ControlConnection, scheduler: str, environment: Mapping[str, str]
    ) -> None:
        self._access, self._connection = access, connection
        self.scheduler = SUPPORTED[scheduler].load()
        self.environment = {name: environment[name] for name in ENVIRONMENT if environment.get(name)}
        chosen = repr([scheduler, *map(self.environment.get, CLUSTER)])
        self.key = hashlib.sha256(chosen.encode(errors="replace")).hexdigest()[:12]
        #: Whether to wait out a lost connection. A cleanup does not.
        self.patient = True

    def ask(self, argv: Sequence[str]) -> Done:
        settings = (f"{name}={quote(value)}" for name, value in self.environment.items())
        command = " ".join([_UNSET, _FIND_TIMEOUT, *settings, 'exec "$1" 100', *map(quote, argv)])
        return self._connection.run(command, patient=self.patient)

    def remembering(self, ask: Ask | None = None) -> Ask:
        """Return an `ask` that puts each `Lasting` question once for all workers, and any other to the `ask` given."""
        return lambda argv: (
            ask_once(self._access, self.key, argv, self.ask) if isinstance(argv, Lasting) else (ask or self.ask)(argv)
        )

    def listing(self, since: float, jobs: Collection[str]) -> Listing:
        """Return a listing taken after `since`. If another worker has one, the scheduler is not asked."""
        path = self._access.shared(f"{self.key}.json")
        with file_lock(f"{path}.lock"):
            # Some schedulers list a finished job only to those who name it.
            if (kept := self._kept(since)) and {task.job for task in kept.tasks} >= set(jobs):
                return kept
            taken = time.time()
            tasks = self.scheduler.tasks(self.ask, self._connection.relay.user, jobs)
            # With this machine's disk full, jobs must still be found and cancelled.
            with suppress(OSError):
                write_whole(path, json.dumps({"taken": taken, "tasks": [vars(task) for task in tasks]}))
            return Listing(taken, tasks)

    def was_listed_as_over(self, job: str, since: float) -> bool:
        """Return whether any worker has a listing, taken after `since`, in which the job has ended."""
        tasks = [task for task in kept.tasks if task.job == job] if (kept := self._kept(since)) else []
        return bool(tasks) and all(task.phase.is_over for task in tasks)

    def _kept(self, since: float) -> Listing | None:
        path = self._access.shared(f"{self.key}.json")
        if not path.exists() or (kept := json.loads(path.read_bytes()))["taken"] <= since:
            return None
        return Listing(kept["taken"], [Task(**{**task, "phase": Phase(task["phase"])}) for task in kept["tasks"]])

    def is_chosen_by(self, environment: Mapping[str, str], implied: Collection[str] = ()) -> bool:
        """Return whether these variables choose this queue. One in `implied` may be unset on either side."""
        pairs = {name: (self.environment.get(name, ""), environment.get(name, "")) for name in CLUSTER}
        return all(pair[0] == pair[1] or (name in implied and "" in pair) for name, pair in pairs.items())

    def cancel(self, jobs: Collection[str]) -> Done:
        return self.scheduler.cancel(self.ask, jobs)


def ask_once(access: Access, scope: str, argv: Lasting, ask: Ask) -> Done:
    """Return the answer that any worker has had within this scope, or else ask. Raises SiteError in an outage."""
    path = access.shared(f"{scope}.{hashlib.sha256(repr(argv).encode()).hexdigest()[:12]}")
    with file_lock(f"{path}.lock"):
        if path.exists():
            status, text = json.loads(path.read_bytes())
            return Done(status, text.encode(), b"")
        done = ask(argv)
        if done.status == 0 or argv.may_fail:
            write_whole(path, json.dumps([done.status, done.stdout]))
        elif done.status == _TIMED_OUT or any(spec.load().is_unavailable(done.stderr) for spec in SUPPORTED.values()):
            raise SiteError(f"The scheduler did not answer `{' '.join(argv)}`. {done.stderr.strip()}".strip())
        return done
