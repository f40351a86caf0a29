"""Walks a checks file's plays, blocks and includes, and makes an item of each task."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, product
from math import prod
from pathlib import Path

from guidecheck.plan.digest import task_digest
from guidecheck.plan.tasks.hosts import UnknownHosts, check_hosts, is_for_nodes
from guidecheck.plan.tasks.items import Frame, Section, TaskItem
from guidecheck.plan.tasks.loops import LoopError, loop_key, turns_of
from guidecheck.plan.tasks.names import ItemNames
from guidecheck.plan.tasks.providers import ANY, Providers, Turn, file_of
from guidecheck.plan.tasks.variables import (
    declared_variables,
    names_used,
    scope,
)
from guidecheck.sites import Site, templates
from guidecheck.sites.checks import LONGEST_LOOP, Block, Checks, Play, Task
from guidecheck.sites.checks.figure import late_limits
from guidecheck.sites.checks.includes import NotFound, find_file, read_variables
from guidecheck.sites.checks.model import JOB_ACTIONS, PlayEntry
from guidecheck.sites.templates import TemplateError

_OF_THE_SCHEDULER = ("partition", *JOB_ACTIONS)
_DEEPEST, _MOST_ITEMS = 32, 100_000


def plan_checks(checks: Checks, site: Site) -> list[TaskItem]:
    """Return an item for each of the site's tasks, or for each turn of a known loop. Raises InputError."""
    planner = _Planner(checks, site)
    for entry in checks.plays:
        if not entry.play.sites or {site.name, "all"} & set(entry.play.sites):
            planner.add_play(entry)
    return planner.items


def plan_included(checks: Checks, site: Site, item: TaskItem, files: Sequence[tuple[str, Turn]]) -> list[TaskItem]:
    """Return the items of an include that is read during the run, given the file and the variables of each turn."""
    planner = _Planner(checks, site, item)
    for name, turn in files:
        planner.add_file(item.task, name, turn, item.frame)
    return planner.items


class _Planner:
    def __init__(self, checks: Checks, site: Site, include: TaskItem | None = None) -> None:
        self._checks, self._site, self._reader = checks, site, include
        self.items: list[TaskItem] = []
        self._numbers = ((*(include.number if include else ()), number) for number in count())
        self._providers = Providers(checks, site, include)
        self._enders = include.enders if include else ()
        self._names = ItemNames(self._providers)

    def add_play(self, entry: PlayEntry) -> None:
        frame = Frame(entry.play, line=entry.imports[0].line if entry.imports else None)
        for around in (*entry.imports, entry.body):
            frame = frame.inside(around)
        frame = replace(frame, play=self._filled_play(entry, frame))
        if entry.play.any_errors_fatal:
            frame = replace(frame, within=(Section(next(self._numbers), "block"),))
        self._enders = ()
        self._add(entry.body.tasks, frame)

    def _filled_play(self, entry: PlayEntry, frame: Frame) -> Play:
        """Return the play with the variables of its `vars_files`, and with its `hosts` filled in and checked."""
        play, source, key = entry.play, entry.body.source, "vars_files"

        def filled(value: object) -> object:
            declared = {**play.vars, **self._site.vars, **frame.keywords.vars}
            known = {"site": self._site.name, "playbook_dir": str(source.path.absolute().parent)}
            return templates.value_of(value, scope(declared, known, templates.names_in(value)))

        try:
            for names in play.vars_files:
                path = _first_found([str(filled(name)) for name in _listed(names)], source.path.parent)
                play = play.model_copy(update={"vars": play.vars | read_variables(path)})
            key = "hosts"
            if play.hosts:
                hosts = tuple(str(each) for pattern in play.hosts for each in _listed(filled(pattern)))
                check_hosts(hosts, self._site)
                play = play.model_copy(update={"hosts": hosts})
        except (NotFound, TemplateError, UnknownHosts) as error:
            raise source.error([*entry.body.at, key], f"{key}: {error}") from None
        return play

    def _add(self, entries: Iterable[Task | Block], frame: Frame) -> None:
        for entry in entries:
            if isinstance(entry, Block):
                number, inner = next(self._numbers), frame.inside(entry)
                self._add(entry.tasks, replace(inner, within=(*frame.within, Section(number, "block"))))
                self._add(entry.rescue, replace(inner, within=(*frame.within, Section(number, "rescue"))))
                self._add(entry.always, replace(inner, within=(*frame.within, Section(number, "always"))))
            elif entry.action == "import_tasks":
                self._add_import(entry, frame)
            elif entry.action == "include_tasks":
                self._add_include(entry, frame)
            else:
                self._add_task(frame.applied_to(entry), frame)

    def _add_task(self, task: Task, frame: Frame) -> None:
        if (
            task.action in _OF_THE_SCHEDULER
            and not task.keywords.delegate_to
            and is_for_nodes(task.play.hosts, self._site)
        ):
            cause = f"`{task.action}` asks the scheduler, and this play runs within a job on each node"
            raise task.source.error(task.at, cause, "Move the task to a play for localhost.")
        late = late_limits([task.late.get("metric"), *_listed(task.late.get("metrics", []))])
        if late & {"drift", "peers"} and is_for_nodes(task.play.hosts, self._site):
            cause = (
                "in a play for nodes, `peers` and `drift` cannot be templates, since each node has its own variables"
            )
            raise task.source.error(task.at, cause, "Write the percentage.")
        if task.is_hidden and task.keywords.figures:
            raise task.source.error(task.at, "`no_log` keeps a figure out of the record", "Take one of the two out.")
        frames = self._combinations(task, frame)
        item, indices = self._item(task, frames[0]), count()
        for own in frames:
            combined = replace(item, frame=own, digest=task_digest(task, own.bound)) if task.keywords.matrix else item
            turns: list[Turn | None] = [*self._turns(task, own)] or [None]
            self.items += [
                replace(combined, name=self._names.name(task, own, turn), index=next(indices), turn=turn)
                for turn in turns
            ]
            if len(self.items) > _MOST_ITEMS:
                raise task.source.error(task.at, f"the file makes more than {_MOST_ITEMS:,} items", "Split it.")
        self._providers.add_task(item, frame)
        if task.action == "meta" and "end_" in str(task.arguments):
            self._enders += (item.number,)

    def _combinations(self, task: Task, frame: Frame) -> list[Frame]:
        """Return a frame with the variables of each combination in the task's `matrix`, or else its only one."""
        lists: dict[str, list[object]] = {}
        for name, written in task.keywords.matrix.items():
            try:
                values = self._providers.before_login(written, task, frame.bound)
            except TemplateError as error:
                cause = f"`matrix` needs its values before the run ({error})"
                raise task.source.error([*task.at, "matrix", name], cause, "Write a `loop`.") from None
            if not isinstance(values, list) or not values:
                cause = f"{name} should give a list with a value or more, not {str(values)[:60]!r}"
                raise task.source.error([*task.at, "matrix", name], cause)
            lists[name] = values
        if prod(map(len, lists.values())) > LONGEST_LOOP:
            raise task.source.error([*task.at, "matrix"], f"it has over {LONGEST_LOOP:,} combinations", "Split it.")
        chosen = (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
        return [
            replace(frame, bound={**frame.bound, **own}, labels=(*frame.labels, *((key, str(own[key])) for key in own)))
            for own in chosen
        ]

    def _add_import(self, written: Task, frame: Frame) -> None:
        try:
            # As in Ansible, nothing that a task sets has a say in this.
            name = Providers(self._checks, self._site).before_login(
                file_of(written), frame.applied_to(written), frame.bound
            )
        except TemplateError as error:
            cause = f"import_tasks needs its file's name before the run ({error})"
            raise written.source.error(written.at, cause, "Write include_tasks.") from None
        self.add_file(written, str(name), {}, frame.inside(written))

    def _add_include(self, written: Task, frame: Frame) -> None:
        """Add the items of the included file, or else one item that reads the file during the run."""
        task = frame.applied_to(written)
        turns, files = [{}] if task.keywords.loop is None else self._turns(task, frame), []
        with suppress(TemplateError):
            files = [
                (str(self._providers.before_login(file_of(task), task, {**frame.bound, **each})), each)
                for each in turns
            ]
        if not files or any(self._find(task, name) in frame.files for name, _ in files):
            self._add_late_include(task, frame)
            return
        # All turns decide their `when` before any task of the file is run.
        gate = self._item(task, frame)
        for index, (name, turn) in enumerate(files):
            gates = [replace(gate, index=index, turn=turn)] * bool(task.keywords.when or task.guards)
            self.add_file(task, name, turn, replace(frame, gates=(*frame.gates, *gates)))

    def _add_late_include(self, task: Task, frame: Frame) -> None:
        item = replace(self._item(task, frame), name=self._names.name(task, frame, None))
        item = replace(item, providers=dict(self._providers.by_name), loaded=dict(self._providers.loaded))
        self.items.append(item)
        name = file_of(task)
        if templates.has_template(name) or self._find(task, name) in frame.files:
            self._providers.add(item, [ANY])
            self._enders += (item.number,) * templates.has_template(name)
            return
        # A trial finds the file's mistakes now, and the variables that it sets.
        trial = _Planner(self._checks, self._site, item)
        trial._providers.add(item, [task.keywords.loop_control.loop_var])
        trial.add_file(task, name, {}, frame)
        own = {name for name, each in trial._providers.by_name.items() if len(each[-1].number) > len(item.number)}
        self._providers.add(item, own)
        self._enders += (item.number,) * (trial._enders != item.enders)

    def add_file(self, include: Task, name: str, turn: Turn, frame: Frame) -> None:
        """Add the tasks of an included file, for one turn of the include's loop."""
        path = self._find(include, name)
        if len(frame.files) >= _DEEPEST:
            raise include.source.error(include.at, f"{name} is included more than {_DEEPEST} deep", "End the circle.")
        if include.action == "include_tasks":
            # Of its own keywords, an include hands down only these. The rest are for `apply`.
            kept = {key: getattr(include.keywords, key) for key in ("tags", "no_log", "run_once", "delegate_to")}
            late = {key: each for key, each in include.late.items() if key == "no_log"}
            own = {key: each for key, each in include.keywords.vars.items() if frame.keywords.vars.get(key) is not each}
            frame = replace(frame, keywords=frame.keywords.model_copy(update=kept), late={**frame.late, **late})
            frame = replace(frame, parameters={**frame.parameters, **own})
        if turn:
            labelled = (include.keywords.loop_control.loop_var, self._names.label(include, frame, turn))
            frame = replace(frame, bound={**frame.bound, **turn}, labels=(*frame.labels, labelled))
        frame = replace(frame, files=(*frame.files, path), line=frame.line or include.line)
        self._add(self._checks.tasks_in(path), frame.inside(include.apply) if include.apply else frame)

    def _find(self, task: Task, name: str) -> Path:
        try:
            return find_file(name, [task.source.path.parent, self._checks.path.parent], "tasks")
        except NotFound as error:
            raise task.source.error(task.at, str(error)) from None

    def _item(self, task: Task, frame: Frame) -> TaskItem:
        uses, needs, sees = self._providers.dependencies(task, frame)
        number, digest = next(self._numbers), task_digest(task, frame.bound)
        return TaskItem(
            task.action, number, task, frame, uses, needs, sees, self._enders, digest=digest, reader=self._reader
        )

    def _turns(self, task: Task, frame: Frame) -> Sequence[Turn]:
        """Return the turns of a loop that is known beforehand and can be run in any order, or else none."""
        keywords = task.keywords
        if keywords.loop is None or keywords.loop_control.break_when:
            return []
        if task.play.hosts and keywords.register_as in names_used(task, declared_variables(task, self._site)):
            return []
        try:
            return turns_of(task, self._providers.before_login(keywords.loop, task, frame.bound))
        except TemplateError:
            return []
        except LoopError as error:
            if task.play.hosts and (keywords.when or task.guards or frame.gates):
                return []
            raise task.source.error([*task.at, loop_key(task)], str(error)) from None


def _listed(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]


def _first_found(names: Sequence[str], folder: Path) -> Path:
    for name in names[:-1]:
        with suppress(NotFound):
            return find_file(name, [folder], "vars")
    return find_file("".join(names[-1:]), [folder], "vars")
