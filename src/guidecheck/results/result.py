"""Define the result of one item: a step, a job, a GPU check, a probe or a task."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

Kind = Literal["step", "job", "gpu", "probe", "task"]
Target = Literal["live", "rehearsal"]


class Status(StrEnum):
    PASSED = "passed"  # seen to work
    FAILED = "failed"  # the page or the check is wrong
    ERROR = "error"  # could not tell
    KNOWN = "known"  # failed, as declared
    BLOCKED = "blocked"  # an earlier step did not pass
    UNCHECKED = "unchecked"  # not run here

    @property
    def is_bad(self) -> bool:
        return self in (Status.FAILED, Status.ERROR)


@dataclass(frozen=True)
class JobResult:
    id: str
    state: str
    exit_code: int | None = None
    node: str = ""
    log: str = ""


@dataclass(frozen=True)
class Result:
    id: str
    site: str
    target: Target
    kind: Kind
    path: str  # from the project's root
    line: int  # of the command at fault, else of the block's fence
    status: Status
    message: str = ""
    output: str = ""
    adaptations: tuple[str, ...] = ()
    jobs: tuple[JobResult, ...] = ()
    digest: str = ""
    command: str = ""  # the one at fault
    seconds: float = 0
    flaky: bool = False
    workspace: str = ""  # where it was kept
    metrics: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    #: For a metric that has any: its `reference` and absolute `tolerance`, its `min`, its `max`.
    bounds: dict[str, dict[str, float]] = field(default_factory=dict)
    #: For a step that was inferred: how, and the words of the page that it was inferred from.
    inferred: str = ""
    #: Why it is no full pass, as a key of `reasons.REASONS` or, of a sweep, "narrowed". Empty if the status says all.
    reason: str = ""

    @property
    def name(self) -> str:
        """Return the item's name within its file and site."""
        return self.id.removeprefix(f"{self.path}::{self.site}::")


def node_verdicts(result: Result) -> dict[str, dict[str, Any]]:
    """Return the details of each node, with its `status`, for a task that ran with `nodes: each`.

    Another package's action may use the key `nodes` for something else, which is passed over.
    """
    nodes = result.details.get("nodes")
    entries = nodes.items() if isinstance(nodes, dict) else ()
    return {name: node for name, node in entries if isinstance(node, dict) and node.get("status") in list(Status)}
