"""Holds what the hosts of one checks file share: the session, the site's groups, facts and the order of commands."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from guidecheck.plan.tasks import Section, TaskItem
from guidecheck.plan.tasks.hosts import LOGIN, LOGIN_NAMES, groups_in, hosts_of
from guidecheck.plan.tasks.items import Key, by_number
from guidecheck.results import Result, Status
from guidecheck.runner.access import Access
from guidecheck.runner.actions import Context
from guidecheck.runner.actions.modules.facts import gather
from guidecheck.runner.actions.resources import RESOURCES
from guidecheck.runner.failure import Failure
from guidecheck.runner.session import SiteSession
from guidecheck.runner.tasks.remote import Nodes, Pending
from guidecheck.sites import Site
from guidecheck.sites.checks import Checks, Play, Task
from guidecheck.sites.checks.includes import LIBRARY
from guidecheck.sites.checks.model import JOB_ACTIONS
from guidecheck.sites.site import Group

NO_JOBS = "It needs a job, which --site-depth probe does not allow."
#: These run no command.
_PURE = ("assert", "debug", "fail", "import_tasks", "include_tasks", "include_vars", "meta", "set_fact")
#: These only look, so their order does not matter among themselves.
_LOOKING = (
    *RESOURCES,
    "find",
    "gather_facts",
    "getent",
    "package_facts",
    "ping",
    "service_facts",
    "setup",
    "slurp",
    "stat",
)
_OF_ONE_COMMAND = ("command", "module", "ping", "shell", "slurp", "stat", "wait_for", "wait_for_connection")


class Attempt(NamedTuple):
    """Describes one try of one turn of a task."""

    host: str
    item: TaskItem
    #: Which turn and which try it is.
    place: tuple[int, int]
    #: The value of `delegate_to`.
    delegate: str
    #: The seconds to wait before it.
    pause: float


def blank_task_result(site: Site, path: str, item: TaskItem) -> Result:
    name = f"{path}::{site.name}::{item.name}"
    return Result(name, site.name, site.target, "task", path, item.line, Status.BLOCKED, digest=item.digest)


class Fleet:
    def __init__(self, access: Access, checks: Checks, items: Sequence[TaskItem], path: str, may_submit: bool) -> None:
        self.access, self.site, self.root, self.checks = access, access.site, access.run.root, checks
        self._path, self._may_submit = path, may_submit
        self.tasks = by_number(items)
        self.members: dict[Section, list[TaskItem]] = {}
        for item in items:
            for section in item.frame.within:
                self.members.setdefault(section, []).append(item)
        #: The items whose results pytest has asked for.
        self.asked: set[Key] = set()
        self.nodes = Nodes(self.site, self._plain_context)
        #: How often the nodes have been sent their commands.
        self.round = 0
        #: For each host, its pending items, each with the node that holds its last command, or else "".
        self._waiting: dict[str, dict[Key, tuple[TaskItem, str]]] = {}
        self._queued: dict[tuple[str, Key], str] = {}
        self._hosts: dict[tuple[str, ...], dict[str, None]] = {}
        self._facts: dict[str, dict[str, Any]] = {}
        self._session: SiteSession | None = None

    def close(self) -> None:
        if self._session:
            self._session.close(is_queue_checked=not self._session.tracker.jobs)
            self._session = None

    def blank(self, item: TaskItem) -> Result:
        return blank_task_result(self.site, self._path, item)

    def place(self, task: Task) -> str:
        """Return a task's file and line, as a message names them."""
        path = task.source.path
        if path.is_relative_to(LIBRARY):
            return f"line {task.line} of guidecheck.{path.stem}"
        return f"{path.relative_to(self.root) if path.is_relative_to(self.root) else path}:{task.line}"

    def hosts(self, play: Play) -> Mapping[str, None]:
        """Return the play's hosts in order, as keys. --site-nodes may leave some out."""
        if play.hosts not in self._hosts:
            named, hosts = self.access.sweeps.nodes, hosts_of(play.hosts, self.site, self.group)
            self._hosts[play.hosts] = {host: None for host in hosts if named is None or host == LOGIN or host in named}
        return self._hosts[play.hosts]

    def left_out(self, play: Play) -> list[str]:
        return [host for host in hosts_of(play.hosts, self.site, self.group) if host not in self.hosts(play)]

    def group(self, name: str) -> list[str]:
        if name == "all":
            return list(dict.fromkeys([LOGIN, *(host for each in self.site.groups for host in self.group(each))]))
        group = self.site.groups[name]
        return self.nodes.of(group) if isinstance(group, Group) else [LOGIN]

    def leader(self, play: Play) -> str:
        """Return the host that runs the play's `run_once` tasks: its first that can run any."""
        hosts = self.hosts(play)
        return next((host for host in hosts if not self.nodes.is_lost(host)), next(iter(hosts)))

    def own_variables(self) -> dict[str, object]:
        session = self._open()
        own: dict[str, object] = {"user": session.account.user, "site": self.site.name}
        own["workspace"] = session.account.home
        return own | ({"job_id": session.tracker.jobs[-1].id} if session.tracker.jobs else {})

    def facts(self, host: str, item: TaskItem) -> dict[str, Any]:
        """Return a host's facts, which are gathered once, when one is first read."""
        if host not in self._facts:
            if host == LOGIN:
                found = gather(self._plain_context())
            else:
                self._allow_jobs()
                found = self.nodes.facts(host, for_all="hostvars" in item.uses)
            self._facts[host] = {f"ansible_{name}": value for name, value in found.items()}
        return self._facts[host]

    def context(
        self, attempt: Attempt, limit: float, variables: Mapping[str, object], environment: Mapping[str, str]
    ) -> Context:
        """Return an action's access to the machine that it is for. Raises Pending until that is free for it."""
        host, item, task = attempt.host, attempt.item, attempt.item.task
        target = LOGIN if task.action in (*_PURE, "pause") else self.host_named(attempt.delegate or host)
        if target != LOGIN or task.action in JOB_ACTIONS:
            self._allow_jobs()
        if task.action not in _PURE and self._must_wait(host, item, target):
            self._queued.pop((host, item.key), None)
            raise Pending
        if target == LOGIN:
            time.sleep(attempt.pause)
            return Context(self._open(), item.name, limit, variables, environment)
        if task.action in ("every_module", "partition", *JOB_ACTIONS):
            raise Failure(Status.ERROR, f"`{task.action}` cannot run on {target}. Delegate it to localhost.")
        if task.action in _OF_ONE_COMMAND and not (task.keywords.until or task.keywords.retries or task.late):
            self._queued[host, item.key] = target
        key = (host, item.key, attempt.place)
        return self.nodes.context(self._open(), target, key, attempt.pause, limit, variables, environment)

    def note_waiting(self, host: str, item: TaskItem) -> None:
        """Note that an item is pending, so that no later command overtakes its own."""
        if item.task.action not in _PURE or item.providers is not None:
            self._waiting.setdefault(host, {})[item.key] = (item, self._queued.pop((host, item.key), ""))

    def note_trying(self, host: str, item: TaskItem) -> None:
        """Note that an item is being tried anew."""
        self._waiting.get(host, {}).pop(item.key, None)
        self._queued.pop((host, item.key), None)

    def is_queued(self, host: str, item: TaskItem) -> bool:
        """Return whether the turn that is pending waits only for its one command."""
        return (host, item.key) in self._queued

    def unqueue(self, host: str, item: TaskItem) -> None:
        """Note that the item has commands that it cannot queue yet."""
        self._queued.pop((host, item.key), None)

    def run_round(self, play: Play) -> None:
        """Have the nodes run their queued commands. Each of the play's gets a job if it has had none."""
        self._allow_jobs()
        self.round += 1
        for name in groups_in(play.hosts):
            if isinstance(group := self.site.groups.get(name), Group):
                self.nodes.prefer(group)
        self.nodes.run(self.hosts(play).keys() - {LOGIN})

    def _must_wait(self, host: str, item: TaskItem, target: str) -> bool:
        """Return whether an earlier task has a command still to come, which this one's might overtake."""
        lists = [self._waiting.get(host, {})] if target == host else self._waiting.values()
        return any(
            other.key < item.key
            and node != target
            and not (item.task.action in _LOOKING and other.task.action in _LOOKING)
            for waiting in lists
            for other, node in waiting.values()
        )

    def host_named(self, name: str) -> str:
        """Return the host that `delegate_to` names. Raises Failure if there is none."""
        if name in LOGIN_NAMES:
            return LOGIN
        if name not in self.nodes and name not in self.group("all"):
            cure = "Write localhost, or a node of one of the site's `groups`."
            raise Failure(Status.ERROR, f"delegate_to names '{name}', which is no host of this site. {cure}")
        return name

    def _allow_jobs(self) -> None:
        if not self._may_submit:
            raise Failure(Status.UNCHECKED, NO_JOBS)

    def _plain_context(self) -> Context:
        return Context(self._open(), "hosts", self.site.limits.step)

    def _open(self) -> SiteSession:
        if not self._session:
            self._session = SiteSession(self.access, self.checks.path.stem)
            try:
                self._session.open(isolate=False)
            except BaseException:
                self.close()
                raise
        return self._session
