"""Makes xdist hand out one page at a time, and no page twice."""

from typing import Any

import pytest
from xdist.scheduler import LoadScopeScheduling
from xdist.workermanage import WorkerController


class PageScheduling(LoadScopeScheduling):
    def __init__(self, config: pytest.Config, log: Any) -> None:
        super().__init__(config, log)
        #: The items of the page that a dead worker was on, from the first that it had not finished.
        self.lost: list[str] = []

    def _split_scope(self, nodeid: str) -> str:
        """Return the file and the site, whose items must stay on one worker."""
        return "::".join(nodeid.split("::")[:2])

    def _reschedule(self, node: WorkerController) -> None:
        # The base class hands out the next page when two items are left, where it may wait behind a long job.
        if not self.workqueue or self._pending_of(self.assigned_work[node]) <= 1:
            super()._reschedule(node)

    def remove_node(self, node: WorkerController) -> str | None:
        """Requeue a dead worker's pages, except its current one, whose jobs would be submitted twice."""
        work = self.assigned_work.pop(node, {})
        unfinished = [scope for scope, items in work.items() if not all(items.values())]
        for scope in unfinished[1:]:
            self.workqueue[scope] = work[scope]
        for other in self.assigned_work:
            self._reschedule(other)
        self.lost = [item for scope in unfinished[:1] for item, is_done in work[scope].items() if not is_done]
        return next(iter(self.lost), None)
