"""Describes a task's test item, and what the plays, blocks and includes around it hand down."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from guidecheck.sites.checks.model import INCLUDES, INHERITED, Entry, Keywords, Play, Task

#: A task's place in its file. A task that is included during the run has its include's place, and then its own.
Number = tuple[int, ...]
#: Tells an item from all others of its file: its task's number, and its index in that task's loop.
Key = tuple[Number, int]
Part = Literal["block", "rescue", "always"]


class Section(NamedTuple):
    """Names one of the three lists of a block."""

    block: Number
    part: Part


@dataclass(frozen=True)
class Frame:
    """Holds all that surrounds a task."""

    play: Play
    #: The keywords that are handed down, with the templates among them apart.
    keywords: Keywords = field(default_factory=Keywords)
    late: Mapping[str, Any] = field(default_factory=dict)
    guards: tuple[str, ...] = ()
    parameters: Mapping[str, object] = field(default_factory=dict)
    #: The variables of the loops around it, and a label for the item of each.
    bound: Mapping[str, object] = field(default_factory=dict)
    labels: tuple[tuple[str, str], ...] = ()
    #: The blocks, the includes that have a `when`, and the included files, each from the outermost.
    within: tuple[Section, ...] = ()
    gates: tuple["TaskItem", ...] = ()
    files: tuple[Path, ...] = ()
    #: The line of the checks file that includes it, if it is in another file.
    line: int | None = None

    def inside(self, entry: Entry) -> "Frame":
        """Return the frame of what is within a block or an import."""
        keywords, late = self._merged(entry)
        return replace(self, keywords=keywords, late=late, guards=self.guards + entry.keywords.when)

    def applied_to(self, task: Task) -> Task:
        """Return the task with all that it inherits."""
        keywords, late = self._merged(task)
        return replace(
            task, keywords=keywords, late=late, play=self.play, guards=self.guards, parameters=self.parameters
        )

    def _merged(self, entry: Entry) -> tuple[Keywords, dict[str, Any]]:
        outer, own = self.keywords, entry.keywords
        given = {*own.model_fields_set, *entry.late}
        update = {key: getattr(outer, key) for key in INHERITED if key not in given}
        update |= {"vars": outer.vars | own.vars, "tags": outer.tags + own.tags}
        update |= {"environment": outer.environment | own.environment}
        late = {key: value for key, value in self.late.items() if key not in given or key == "environment"}
        if "environment" in late and "environment" in entry.late:
            return own.model_copy(update=update), {**late, **entry.late, "environment": _both(late, entry.late)}
        return own.model_copy(update=update), {**late, **entry.late}


def _both(outer: Mapping[str, Any], inner: Mapping[str, Any]) -> list[object]:
    earlier = outer["environment"]
    return [*(earlier if isinstance(earlier, list) else [earlier]), inner["environment"]]


@dataclass(frozen=True)
class TaskItem:
    name: str
    number: Number
    task: Task
    frame: Frame
    #: The variables that it reads.
    uses: frozenset[str]
    #: The earlier tasks that set those. It is not run if one of them fails.
    needs: tuple[Number, ...]
    #: The earlier tasks whose variables it may read, by names that are not known beforehand.
    sees: tuple[Number, ...] = ()
    #: The earlier tasks that may end its play.
    enders: tuple[Number, ...] = ()
    #: For one turn of a loop that is known beforehand: its index, and the variables that the loop sets.
    index: int = 0
    turn: Mapping[str, object] | None = None
    digest: str = ""
    #: For an include that is read during the run: the earlier tasks that set each variable. Otherwise None.
    providers: Mapping[str, tuple["TaskItem", ...]] | None = field(default=None, compare=False, repr=False)
    #: For the same: what `include_vars` has read before it, as far as that is known beforehand.
    loaded: Mapping[str, object] = field(default_factory=dict, compare=False, repr=False)
    #: The include that has read it during the run, and whose result holds its own.
    reader: "TaskItem | None" = field(default=None, compare=False, repr=False)

    @property
    def key(self) -> Key:
        return self.number, self.index

    @property
    def line(self) -> int:
        """Return its line in the checks file, or that of the include which leads to it."""
        return self.frame.line or self.task.line

    @property
    def is_gate(self) -> bool:
        """Return whether it only decides the `when` of an include, whose tasks are items of their own."""
        return self.task.action in INCLUDES and self.providers is None


def by_number(items: Iterable[TaskItem]) -> dict[Number, list[TaskItem]]:
    """Return the items of each task."""
    tasks: dict[Number, list[TaskItem]] = {}
    for item in items:
        tasks.setdefault(item.number, []).append(item)
    return tasks
