"""Reads a checks file, a list of plays or of tasks. The caller validates each action's own keys."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError

from guidecheck.errors import InputError, suggest
from guidecheck.sites import templates
from guidecheck.sites.checks.figure import late_limits, without_late_limits
from guidecheck.sites.checks.includes import NotFound, find_file, read_source
from guidecheck.sites.checks.model import (
    INCLUDES,
    INHERITED,
    KEYWORDS,
    LATE,
    LOOKUPS,
    Block,
    Keywords,
    Play,
    PlayEntry,
    Source,
    Task,
)
from guidecheck.sites.checks.refusals import BECOME, change_by, refusal, short_name
from guidecheck.sites.validation import Keys, M, every_fault, raise_all
from guidecheck.syntax.expressions.key_values import key_values


class Actions(Protocol):
    """Tells the reader which actions there are, and what is wrong with their keys."""

    names: Collection[str]

    def keys_of(self, name: str, arguments: Any) -> Any:
        """Return the action's keys, given its value in a task."""

    def faults(self, name: str, arguments: Any, source: Source, at: Keys) -> Iterable[InputError]: ...


#: These say how Ansible connects, paces itself or prints, and have no bearing on a verdict.
IGNORED = {"become_flags", "become_method", "collections", "debugger", "diff", "ignore_unreachable", "throttle"}
IGNORED_IN_PLAY = {
    "force_handlers",
    "gather_subset",
    "gather_timeout",
    "max_fail_percentage",
    "order",
    "serial",
    "strategy",
}
HANDED_DOWN = {*INHERITED, "environment"}
OF_BLOCK = {*HANDED_DOWN, "name", "tags", "vars", "when"}
_OF_INCLUDE = {*OF_BLOCK, "loop", "loop_control"}
_PARTS = ("block", "rescue", "always")
TASK_LISTS = ("pre_tasks", "tasks", "post_tasks")
_OF_PLAY_ALONE = {*TASK_LISTS, "hosts", "import_playbook", "roles", "sites", "vars_files"}
# The text after any other action is its own, though it may look like `key=value`.
_TAKE_PAIRS = {
    *("assert", "debug", "import_tasks", "include_tasks", "include_vars", "set_fact"),
    *("file", "group", "package", "pip", "service", "sysctl", "user"),
}


class Checks:
    """Holds a checks file's plays, and reads the files of tasks that they include."""

    def __init__(self, path: Path, sites: Collection[str], actions: Actions) -> None:
        self.path, self.sites, self.actions = path, sites, actions
        #: Each word that stands in a file as `.word` or `['word']`.
        self.attributes_read: frozenset[str] = frozenset()
        self._included: dict[Path, tuple[Task | Block, ...]] = {}
        self.plays = self.plays_in(path, ())

    def plays_in(self, path: Path, importers: tuple[Path, ...]) -> tuple[PlayEntry, ...]:
        """Return a file's plays. Raises an InputError that lists all of its mistakes."""
        reader, entries = self._open(path, "plays", "Begin each with '- name: ...', and give it `tasks`.")
        plays = tuple(reader.plays(entries, (*importers, path.resolve())))
        raise_all(reader.errors)
        return plays

    def tasks_in(self, path: Path) -> tuple[Task | Block, ...]:
        """Return an included file's tasks. Raises an InputError that lists all of its mistakes."""
        if path not in self._included:
            reader, entries = self._open(path, "tasks", "Begin each with '- name: ...', and give it an action.")
            if any(map(_is_play, entries)):
                raise InputError(path, 1, "holds plays, but is included as tasks", "Read it with `import_playbook`.")
            tasks = reader.tasks(entries, ())
            raise_all(reader.errors)
            self._included[path] = tasks
        return self._included[path]

    def _open(self, path: Path, what: str, cure: str) -> tuple["_Reader", list[Any]]:
        source, entries, text = read_source(path)
        if entries and not isinstance(entries, list):
            raise InputError(path, 1, f"should be a list of {what}", cure)
        self.attributes_read |= frozenset(re.findall(r"""[.'"](\w+)""", text))
        return _Reader(self, source), entries or []


def _is_play(entry: object) -> bool:
    return isinstance(entry, dict) and any(short_name(key) in _OF_PLAY_ALONE for key in entry)


class _Reader:
    """Reads one file, collecting every mistake instead of stopping at the first."""

    def __init__(self, checks: Checks, source: Source) -> None:
        self._checks, self._source = checks, source
        self.errors: list[InputError] = []

    def plays(self, entries: list[Any], importers: tuple[Path, ...]) -> Iterator[PlayEntry]:
        if entries and not any(map(_is_play, entries)):
            yield PlayEntry(
                Play(hosts=("localhost",)), Block(Keywords(), {}, self._source, (), self.tasks(entries, ()))
            )
            return
        for number, entry in enumerate(entries):
            if not isinstance(entry, dict | None):
                self._model(Play, entry, [number])
            elif key := next((key for key in entry or () if short_name(key) == "import_playbook"), ""):
                yield from self._imported(entry or {}, key, number, importers)
            else:
                yield from self._play(entry or {}, number)

    def _play(self, entry: dict[str, Any], number: int) -> Iterator[PlayEntry]:
        at, faults = (number,), len(self.errors)
        play = self._model(Play, _given(entry, Play.model_fields), at)
        others = entry.keys() - {*Play.model_fields, *HANDED_DOWN, *IGNORED, *IGNORED_IN_PLAY, "connection"}
        if any(short_name(key) in self._checks.actions.names for key in others):
            self._note(at, "this task stands among plays", "Put it under a play's `tasks`.")
            return
        body = self._block(entry, at, HANDED_DOWN, {*Play.model_fields, *IGNORED_IN_PLAY})
        sites = entry.get("sites")
        for name in play.sites if play else sites if isinstance(sites, list) else [sites]:
            if name and isinstance(name, str) and name not in (*self._checks.sites, "all"):
                self._note([number, "sites"], f"there is no site '{name}'", suggest(name, self._checks.sites))
        if len(self.errors) == faults and not any(entry.get(key) for key in TASK_LISTS):
            self._note(at, "the key 'tasks' is missing", "Add it.")
        if "hosts" in entry and play and not play.hosts:
            self._note([number, "hosts"], "hosts is empty", "Fill it in, or remove it.")
        lists = [(key, entry[key]) for key in TASK_LISTS if isinstance(entry.get(key), list)]
        tasks = tuple(task for key, listed in lists for task in self.tasks(listed, (number, key), is_checked=True))
        if play:
            yield PlayEntry(play, replace(body, tasks=tasks))

    def _imported(self, entry: dict[str, Any], key: str, number: int, importers: tuple[Path, ...]) -> list[PlayEntry]:
        around, folder = self._block(entry, (number,), OF_BLOCK, {key}), self._source.path.parent
        try:
            path = find_file(templates.render(str(entry[key]), {"playbook_dir": str(folder)}), [folder], "")
            if path not in importers:
                return [
                    replace(each, imports=(around, *each.imports)) for each in self._checks.plays_in(path, importers)
                ]
            self._note([number, key], f"{entry[key]} imports itself", "Remove the import.")
        except (NotFound, templates.TemplateError) as error:
            self._note([number, key], str(error))
        except InputError as error:
            self.errors += getattr(error, "errors", [error])
        return []

    def tasks(self, entries: Any, at: Keys, is_checked: bool = False) -> tuple[Task | Block, ...]:
        """Return the tasks and blocks of a list. `is_checked` says that an entry of another type is noted already."""
        if not isinstance(entries, list | None):
            self._note(at, f"{at[-1]} should be a list of tasks", "Begin each with '- '.")
            return ()
        found: list[Task | Block | None] = []
        for index, entry in enumerate(entries or ()):
            here = (*at, index)
            if not isinstance(entry, dict):
                if not is_checked:
                    self._model(Keywords, entry, here)
            elif entry.keys() & _PARTS:
                if not entry.get("block"):
                    self._note(here, "there are no tasks under `block`", "Give it some.")
                tasks, rescue, always = (self.tasks(entry.get(part), (*here, part)) for part in _PARTS)
                block = self._block(entry, here, OF_BLOCK, {*_PARTS, "any_errors_fatal"})
                found.append(replace(block, tasks=tasks, rescue=rescue, always=always))
            else:
                found.append(self._task(entry, here))
        return tuple(each for each in found if each)

    def _block(self, entry: Mapping[str, Any], at: Keys, allowed: set[str], others: set[str]) -> Block:
        """Return a block without tasks, with the entry's `allowed` keywords. Its `others` are the caller's to read."""
        for key in entry.keys() - allowed - others - IGNORED - {"connection"}:
            if key in KEYWORDS or key.startswith("with_"):
                self._note([*at, key], f"'{key}' cannot stand here", "Give it to a task.")
            else:
                self._note([*at, key], *refusal(key, allowed | others))
        return Block(*self._keywords(entry, at, allowed), self._source, tuple(at))

    def _keywords(self, entry: Mapping[str, Any], at: Keys, allowed: set[str]) -> tuple[Keywords, dict[str, Any]]:
        given = _given(entry, allowed)
        if entry.get("connection") == "local":
            given["delegate_to"] = "localhost"
        elif entry.get("connection") not in (None, "ssh", "smart"):
            self._note([*at, "connection"], "connection can only be local or ssh", "Remove it.")
        late = {key: given.pop(key) for key in LATE if isinstance(given.get(key), str) and "{{" in given[key]}
        for key in [key for key in ("metric", "metrics") if late_limits(given.get(key))]:
            late[key], given[key] = given[key], without_late_limits(given[key])
        self._check_templates(late, at)
        keywords = self._model(Keywords, given, at) or Keywords()
        if keywords.become:
            self._note([*at, "become"], *BECOME)
        return keywords, late

    def _task(self, entry: dict[str, Any], at: tuple[str | int, ...]) -> Task | None:
        lookups = [key for key in entry if key.startswith("with_") and key[5:] in LOOKUPS]
        keywords, late = self._keywords(entry, at, KEYWORDS)
        if len(lookups) + ("loop" in entry) > 1:
            self._note([*at, lookups[-1]], "this task has two loops", "Keep one.")
        for key in lookups:
            self._check_templates({key: entry[key]}, at)
            keywords = keywords.model_copy(update={"loop": [] if entry[key] is None else entry[key]})
        known = {*KEYWORDS, *IGNORED, *lookups, "any_errors_fatal", "args", "connection"}
        if not (found := self._action({key: entry[key] for key in entry if key not in known}, entry.get("args"), at)):
            return None
        key, action, arguments = found
        if key == "local_action":
            keywords = keywords.model_copy(update={"delegate_to": "localhost"})
        apply = None
        if action in INCLUDES:
            allowed = _OF_INCLUDE if action == "include_tasks" else OF_BLOCK
            for other in entry.keys() & {*KEYWORDS, *lookups * (action == "import_tasks")} - allowed:
                self._note([*at, other], f"{action} cannot have '{other}'", "Remove it.")
            if isinstance(arguments, dict) and isinstance(arguments.get("apply"), dict):
                apply = self._block(arguments["apply"], (*at, key, "apply"), OF_BLOCK, set())
        return Task(keywords, late, self._source, at, action, arguments, "".join(lookups)[5:], apply)

    def _action(self, keys: dict[str, Any], args: object, at: Keys) -> tuple[str, str, Any] | None:
        """Return the key that names the task's action, that action, and its arguments."""
        actions, named = self._checks.actions.names, []
        for key, value in keys.items():
            module, arguments = _module_in(value) if key in ("action", "local_action") else (key, value)
            action = short_name(module)
            if action in _TAKE_PAIRS and isinstance(arguments, str):
                pairs, rest = key_values(arguments)
                arguments = arguments if rest else pairs
            if isinstance(args, dict) and action in actions:
                own = self._checks.actions.keys_of(action, arguments)
                arguments = args | own if isinstance(own, dict) else own
            elif not isinstance(args, dict | None):
                self._note([*at, "args"], "args should be keys with values")
            if change := change_by(module, arguments, actions):
                self._note([*at, key], *change)
            elif action not in actions:
                self._note([*at, key], *refusal(module, [*KEYWORDS, *actions]))
            else:
                named.append((key, action, arguments))
                self._check_templates(arguments if isinstance(arguments, dict) else {"": arguments}, [*at, key])
                self.errors += self._checks.actions.faults(action, arguments, self._source, [*at, key])
        if not keys:
            self._note(at, "this task has no action", f"Give it one of: {', '.join(sorted(actions))}.")
        if len(named) > 1:
            first, second = named[0][0], named[1][0]
            self._note([*at, second], f"this task has two actions, {first} and {second}", "Make it two tasks.")
        return next(iter(named), None)

    def _check_templates(self, values: Mapping[str, object], at: Keys) -> None:
        for key, value in values.items():
            try:
                templates.check(value)
            except templates.TemplateError as error:
                self._note([*at, key], str(error))

    def _model(self, model: type[M], values: Any, at: Keys) -> M | None:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            self.errors += every_fault(model, error.errors(), self._source.data, self._source.path, at)
            return None

    def _note(self, keys: Keys, cause: str, cure: str = "") -> None:
        self.errors.append(self._source.error(keys, cause, cure))


def _given(entry: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """Return the entry's values for these keys. A few may have nothing after them, which is as if left out."""
    may_be_empty = ("environment", "name", "tags", "vars", "vars_files")
    return {key: each for key, each in entry.items() if key in keys and not (each is None and key in may_be_empty)}


def _module_in(value: object) -> tuple[str, Any]:
    """Return the module and the arguments that `action` or `local_action` gives."""
    if isinstance(value, dict):
        return str(value.get("module", "")), {key: each for key, each in value.items() if key != "module"}
    module, *rest = str(value).split(None, 1) or [""]
    return module, next(iter(rest), None)
