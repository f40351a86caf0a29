"""Runs the commands of a play on compute nodes, in as few jobs as their order allows.

An action on a node asks for a command's answer. If there is none yet, the command is queued and Pending is raised. One
sweep then runs all that every node has queued, and the action is run again from its start, and now finds its answer.
"""

import itertools
import secrets
import time
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from guidecheck.errors import SiteError
from guidecheck.files import script
from guidecheck.regex import lazy_regex
from guidecheck.results import JobResult, Status
from guidecheck.runner.actions import Context, Outcome
from guidecheck.runner.actions.before import queue_after
from guidecheck.runner.actions.cut import OutputCut
from guidecheck.runner.actions.jobs import JobCheck
from guidecheck.runner.actions.modules.facts import gather
from guidecheck.runner.actions.partition import no_such
from guidecheck.runner.actions.referee import Choice, Referee
from guidecheck.runner.failure import Failure
from guidecheck.runner.session import SiteSession
from guidecheck.shell import Done, TimedOut, quote, write_command
from guidecheck.sites import Site
from guidecheck.sites.site import Group

#: The bytes of one stream that come back from a node.
_MOST = 1_000_000
_FILES_AT_ONCE = 50
#: A shared file system may show a node's file this many seconds late.
_LAG = 30
_HEADER = lazy_regex(rb"(\d+) ([01]) +(\d+) +(\d+)\n")


class Pending(BaseException):
    """Raised when a task waits for a command that a node has yet to run. No handler of errors may take it for one."""


class _Command(NamedTuple):
    pause: float
    limit: float
    text: str


@dataclass
class _Node:
    group: Group
    queued: dict[Hashable, _Command] = field(default_factory=dict)
    #: None stands for a command whose time ran out.
    answers: dict[Hashable, Done | None] = field(default_factory=dict)
    jobs: list[JobResult] = field(default_factory=list)
    hardware: str = ""
    has_answered: bool = False
    #: Why it runs no more commands.
    loss: Failure | None = None


class _NodeContext(Context):
    """Gives an action the answers of a node's commands."""

    def __init__(self, *arguments: Any, node: _Node, key: Hashable, pause: float) -> None:
        super().__init__(*arguments)
        self._node, self._key, self._pause, self._calls = node, key, pause, itertools.count()

    def run(self, command: str, may_be_cut: bool = False) -> Done:
        node, call = self._node, next(self._calls)
        if (key := (self._key, call)) not in node.answers:
            if node.loss:
                raise replace(node.loss)
            node.queued[key] = _Command(0 if call else self._pause, self.timer.limit, self._exports + command)
            raise Pending
        if (done := node.answers[key]) is None:
            raise TimedOut
        if done.cut and not may_be_cut:
            raise OutputCut(done.cut[0])
        return done

    start = run


class _Only(Referee):
    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def choose(self, nodes: Collection[str], inputs: str) -> Choice:
        return Choice([name for name in nodes if name in self._names])


class Nodes:
    """Holds the compute nodes of a site's groups, with the commands that each has to run and has run."""

    def __init__(self, site: Site, login: Callable[[], Context]) -> None:
        self._site, self._login = site, login
        self._nodes: dict[str, _Node] = {}
        self._groups: dict[Group, list[str]] = {}

    def __getitem__(self, name: str) -> _Node:
        return self._nodes[name]

    def __contains__(self, name: str) -> bool:
        return name in self._nodes

    def of(self, group: Group) -> list[str]:
        """Return the names of a group's nodes, whatever their state."""
        if group not in self._groups:
            queue = queue_after(self._login(), group.before)
            partitions, names = queue.scheduler.partitions(queue.ask), group.partition.split(",")
            if missing := set(names) - {each.name for each in partitions}:
                raise SiteError(f"`groups` in the site file is wrong. {no_such(min(missing), partitions).failure}")
            found = (node.name for each in partitions if each.name in names for node in each.nodes)
            self._groups[group] = list(dict.fromkeys(found))
            for name in self._groups[group]:
                self._nodes.setdefault(name, _Node(group))
        return self._groups[group]

    def prefer(self, group: Group) -> None:
        """Have the group's nodes get their jobs as this group says, though they are in another too."""
        for name in self.of(group):
            self._nodes[name].group = group

    def is_lost(self, name: str) -> bool:
        return name in self._nodes and bool(self._nodes[name].loss)

    def has_answered(self, name: str) -> bool:
        return name not in self._nodes or self._nodes[name].has_answered

    def have_been_tried(self, names: Collection[str]) -> bool:
        return all(node.has_answered or node.loss for name in names if (node := self._nodes.get(name)))

    def context(self, session: SiteSession, name: str, key: Hashable, pause: float, *more: Any) -> Context:
        """Return a node's Context. `key` is the same whenever one try is run again, and `more` are as for Context."""
        return _NodeContext(session, name, *more, node=self._nodes[name], key=key, pause=pause)

    def facts(self, name: str, for_all: bool) -> dict[str, Any]:
        """Return a node's facts. With `for_all`, those of the rest of its group are gathered in the same sweep."""
        session, limit = self._login().session, self._site.limits.step
        try:
            return gather(self.context(session, name, "facts", 0, limit))
        except Failure as failure:
            raise SiteError(f"The facts of {name} cannot be gathered: {failure}") from None
        except Pending:
            for other in self.of(self._nodes[name].group) if for_all else ():
                if not self._nodes[other].loss and ("facts", 0) not in self._nodes[other].answers:
                    self._nodes[other].queued["facts", 0] = self._nodes[name].queued["facts", 0]
            raise

    def run(self, names: Collection[str]) -> None:
        """Give a job to each node that has queued commands, and to each of `names` that has had none."""
        untried = {name for name in names if not self.have_been_tried([name])}
        due = [name for name, node in self._nodes.items() if node.queued or name in untried]
        if not due:
            raise SiteError("The play's tasks wait for one another. Please report this, with the checks file.")
        for group in dict.fromkeys(self._nodes[name].group for name in due):
            own = [name for name in due if self._nodes[name].group == group]
            try:
                self._sweep(group, own)
            except (SiteError, Failure) as error:
                for name in own:
                    self._lose(name, error if isinstance(error, Failure) else Failure(Status.ERROR, str(error)))

    def _sweep(self, group: Group, names: Sequence[str]) -> None:
        context = self._login()
        relay, workspace = context.session.connection.relay, context.session.workspace
        folder = f"{workspace.state}/play-{secrets.token_hex(3)}"
        start = f"most={_MOST + 1}\nprelude={quote(_prelude(workspace.home))}\n{script('runner.tasks', 'node.sh')}"
        writes = [f"mkdir {quote(folder)}", write_command(quote(f"{folder}/start"), start)]
        writes += [write_command(quote(f"{folder}/{name}.run"), self._script(name, folder)) for name in names]
        for first in range(0, len(writes), _FILES_AT_ONCE):
            relay.check(" && ".join(writes[first : first + _FILES_AT_ONCE]), "write in the workspace")
        commands = [self._nodes[name].queued.values() for name in names]
        context.timer.limit += max(sum(each.pause + each.limit for each in own) for own in commands)
        context.timer.restart()
        context.referee = _Only(set(names))
        keys = group.model_dump(exclude_defaults=True) | {
            "script": f'exec /bin/bash {quote(folder)}/"$GUIDECHECK_NODE".run'
        }
        keys |= {"time": f"{group.time:.0f}s"} if group.time else {}
        keys |= {"args": [context.session.fill(each) for each in group.args]}
        try:
            whole = JobCheck.model_validate(keys | {"nodes": "each"}).run(context)
        finally:
            context.abandon(Failure(Status.BLOCKED, "Its play has ended."))
        patience = time.monotonic() + _LAG
        for name in names:
            self._collect(context, name, f"{folder}/{name}", whole.nodes.get(name, whole), patience)

    def _script(self, name: str, folder: str) -> str:
        calls = (
            f"answer {each.pause:f} {each.limit:f} {quote(each.text)}\n" for each in self._nodes[name].queued.values()
        )
        return f"answers={quote(f'{folder}/{name}')}\n. {quote(folder)}/start || exit\n{''.join(calls)}"

    def _collect(self, context: Context, name: str, path: str, outcome: Outcome, patience: float) -> None:
        """Take a node's answers. They count only if its job is known to have run there to its end."""
        node = self._nodes[name]
        node.jobs, node.hardware = outcome.jobs, outcome.details.get("hardware", "")
        if outcome.failure or not outcome.jobs:
            self._lose(name, Failure(outcome.unseen or Status.FAILED, outcome.failure or "It got no job."))
            return
        answers: list[Done | None] = []
        while node.queued:
            done = context.session.connection.run(f"ls {quote(path.rpartition('/')[0])} >/dev/null; cat {quote(path)}")
            answers = [] if done.cut else _answers_in(done.stdout_bytes)
            if len(answers) == len(node.queued):
                break
            if done.cut or time.monotonic() > patience:
                cause = str(OutputCut("stdout")) if done.cut else "Its job ended, but its answers cannot be read."
                self._lose(name, Failure(Status.ERROR, cause))
                return
            time.sleep(1)
        node.answers |= dict(zip(node.queued, answers, strict=True))
        node.queued, node.has_answered = {}, True

    def _lose(self, name: str, failure: Failure) -> None:
        node = self._nodes[name]
        node.queued, node.loss = {}, failure


def _prelude(home: str) -> str:
    """Return what gives a command on a node the start that it has on the login node."""
    modules = quote(script("shell", "modules.sh"))
    return f"eval {modules}; export HOME={quote(home)}; builtin cd || exit"


def _answers_in(data: bytes) -> list[Done | None]:
    answers: list[Done | None] = []
    place = 0
    while found := _HEADER.match(data, place):
        status, is_late, *sizes = map(int, found.groups())
        middle, place = found.end() + sizes[0], found.end() + sum(sizes)
        if place > len(data):
            break
        cut = tuple(name for name, size in zip(("stdout", "stderr"), sizes, strict=True) if size > _MOST)
        answers.append(None if is_late else Done(status, data[found.end() : middle], data[middle:place], cut))
    return answers
