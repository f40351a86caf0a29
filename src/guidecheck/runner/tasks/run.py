"""Runs one checks file on one site, and gives each of its items a result."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from guidecheck.plan.tasks import TaskItem
from guidecheck.plan.tasks.hosts import LOGIN, groups_in, is_for_nodes
from guidecheck.results import Result, Status
from guidecheck.results.nodes.summary import LOGIN_ALONE
from guidecheck.runner.access import Access
from guidecheck.runner.failure import Failure, failure_in
from guidecheck.runner.tasks.across import across_nodes
from guidecheck.runner.tasks.fleet import Fleet, blank_task_result
from guidecheck.runner.tasks.host import HostRun
from guidecheck.runner.tasks.referee import TaskReferee
from guidecheck.runner.tasks.remote import Pending
from guidecheck.sites.checks import Checks

__all__ = ["ChecksRun", "blank_task_result"]


class ChecksRun:
    """Runs a checks file's tasks on demand, and opens a session only when one needs it. `close` must follow.

    `chosen` names the items that will be asked for, so that one job on a node can run the commands of several.
    """

    def __init__(
        self,
        access: Access,
        checks: Checks,
        items: Sequence[TaskItem],
        path: str,
        chosen: Collection[str] | None = None,
        may_submit: bool = True,
    ) -> None:
        self._fleet = Fleet(access, checks, items, path, may_submit)
        self._items = {item.name: item for item in items}
        self._chosen = [item for item in items if chosen is None or item.name in chosen]
        self._hosts: dict[str, HostRun] = {}
        self._results: dict[str, Result] = {}

    def result(self, name: str) -> Result:
        """Return the named item's result, after running the tasks whose results it uses."""
        item = self._items[name]
        self._fleet.asked.add(item.key)
        if name not in self._results:
            started, rounds = time.monotonic(), self._fleet.round

            def settle() -> None:
                result = self._settled(item)
                # The time of a play's jobs counts for the task that waits for them.
                seconds = round(time.monotonic() - started, 3) if self._fleet.round > rounds else result.seconds
                self._results[name] = replace(result, seconds=seconds)

            if failure := failure_in(settle, self._fleet.root):
                self._results[name] = replace(self._fleet.blank(item), status=failure.status, message=failure.message)
        return self._results[name]

    def close(self, clean_up: bool = True) -> list[Result]:
        """End the run. Return the results of the `rescue` and `always` tasks that were due though not asked for."""
        try:
            unasked = [item for item in self._items.values() if clean_up and item.name not in self._results]
            return [
                self.result(item.name) for item in unasked if any(each.is_owed(item) for each in self._hosts.values())
            ]
        finally:
            self._fleet.close()

    def _settled(self, item: TaskItem) -> Result:
        """Return the item's result on all its hosts, and have the nodes run whatever that takes."""
        names = self._fleet.hosts(item.task.play)
        if not names:
            raise Failure(
                Status.UNCHECKED, f"No host matches {', '.join(item.task.play.hosts)}, or none that was chosen."
            )
        hosts = [self._host(name) for name in names]
        while True:
            results: dict[str, Result] = {}
            for host in hosts:
                with suppress(Pending):
                    results[host.name] = host.verdict(item)
            if list(results) == list(names) == [LOGIN]:
                return self._on_login(item, results[LOGIN])
            leader = self._fleet.leader(item.task.play)
            if item.task.is_run_once and len(results) == len(hosts) and self._fleet.nodes.has_answered(leader):
                return results[leader]  # It says nothing of the other nodes.
            if len(results) == len(hosts) and self._fleet.nodes.have_been_tried(names):
                referee = TaskReferee(self._fleet, item, item.task.keywords)
                left_out = self._fleet.left_out(item.task.play)
                return across_nodes(results, self._fleet.nodes, referee, left_out, self._fleet.blank(item))
            for later in self._chosen:
                for host in hosts if later.task.play is item.task.play and later.key > item.key else ():
                    with suppress(Pending):
                        host.begin(later)
            self._fleet.run_round(item.task.play)
            waiting = [(each, host) for host in self._hosts.values() for each in host.pending]
            for each, host in sorted(waiting, key=lambda pair: pair[0].key):
                with suppress(Pending):
                    host.begin(each)

    def _on_login(self, item: TaskItem, result: Result) -> Result:
        """Return the login node's result, marked if Ansible would have gone to the site's compute nodes too."""
        has_nodes = any(group != "login" for group in self._fleet.site.groups.values())
        is_plain_pass = result.status is Status.PASSED and not (result.jobs or result.reason)
        is_for_all = "all" in groups_in(item.task.play.hosts) and not is_for_nodes(
            item.task.play.hosts, self._fleet.site
        )
        return replace(result, reason=LOGIN_ALONE) if has_nodes and is_plain_pass and is_for_all else result

    def _host(self, name: str) -> HostRun:
        if name not in self._hosts:
            self._hosts[name] = HostRun(self._fleet, name, self._hosts)
        return self._hosts[name]
