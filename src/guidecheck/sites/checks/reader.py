"""Read a checks file, a list of plays that hold tasks. The caller validates each action's own keys."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from guidecheck.errors import InputError, suggest
from guidecheck.files import line_of, parse_yaml, read_text
from guidecheck.sites import templates
from guidecheck.sites.checks.model import KEYWORDS, Checks, Keywords, Play, Task
from guidecheck.sites.validation import Keys, M, every_fault, raise_all
from guidecheck.syntax.document import typed_values

_UNSUPPORTED = {
    "become",
    "become_user",
    "block",
    "changed_when",
    "check_mode",
    "debug",
    "delegate_to",
    "no_log",
    "notify",
}
_INSTEAD = {"command": "shell", "raw": "shell", "stat": "file", "mount": "mount_point", "with_items": "loop"}
#: Gives the mistakes in an action's own keys, from its name, its value, the file's data and the keys that lead to it.
Judge = Callable[[str, Any, Any, Keys], Iterable[InputError]]


def read_checks(path: Path, sites: Collection[str], actions: Collection[str], judge: Judge = lambda *_: ()) -> Checks:
    """Return the tasks of a checks file. Raises an InputError that lists all of the file's mistakes."""
    text = read_text(path)
    data, top = parse_yaml(text, path)
    plays = typed_values(top, path) or []
    if not isinstance(plays, list):
        raise InputError(path, 1, "should be a list of plays", "Begin each with '- name: ...', and give it `tasks`.")
    reader = _ChecksReader(path, data, sites, actions, judge)
    tasks = [task for number, play in enumerate(plays) for task in reader.play({} if play is None else play, number)]
    raise_all(reader.errors)
    return Checks(path, data, tuple(tasks), frozenset(re.findall(r"""[.'"](\w+)""", text)))


def _cure(key: str, actions: Collection[str]) -> str:
    """Return advice for an unknown key. Ansible's keys get their own, as our nearest may mean something else."""
    word = key.rpartition(".")[2]
    if word in _UNSUPPORTED:
        return "Checks files do not support this Ansible keyword. Remove it."
    return f"Write '{_INSTEAD[word]}'." if word in _INSTEAD else suggest(word, [*KEYWORDS, *actions])


@dataclass
class _ChecksReader:
    """Read a checks file's plays, collecting every mistake instead of stopping at the first."""

    path: Path
    data: Any
    sites: Collection[str]
    actions: Collection[str]
    judge: Judge
    errors: list[InputError] = field(default_factory=list)

    def play(self, values: Any, number: int) -> Iterator[Task]:
        play = self._model(Play, values, [number])
        given = values if isinstance(values, dict) else {}
        sites, tasks = given.get("sites"), given.get("tasks")
        for name in play.sites if play else sites if isinstance(sites, list) else [sites]:
            if name and isinstance(name, str) and name not in (*self.sites, "all"):
                self._note([number, "sites"], f"there is no site '{name}'", suggest(name, self.sites))
        for index, task in enumerate(tasks if isinstance(tasks, list) else ()):
            if isinstance(task, dict):
                at = (number, "tasks", index)
                keywords = self._model(Keywords, {key: task[key] for key in task if key in KEYWORDS}, at)
                if (action := self._action(task, at)) and play and keywords:
                    yield Task(play, keywords, action, task[action], at, line_of(self.data, at) or 1)

    def _action(self, task: Mapping[str, Any], at: Keys) -> str | None:
        named = [key for key in task if key in self.actions]
        unknown = [key for key in task if key not in KEYWORDS and key not in named]
        for key in unknown:
            self._note([*at, key], f"unknown keyword or action '{key}'", _cure(key, self.actions))
        if not named and not unknown:
            self._note(at, "this task has no action", f"Give it one of: {', '.join(sorted(self.actions))}.")
        if len(named) > 1:
            self._note([*at, named[1]], f"this task has two actions, {named[0]} and {named[1]}", "Make it two tasks.")
        for action in named:
            arguments = task[action]
            for key, value in arguments.items() if isinstance(arguments, dict) else [("", arguments)]:
                try:
                    templates.check(value)
                except templates.TemplateError as error:
                    self._note([*at, action, *filter(None, [key])], str(error))
            self.errors += self.judge(action, arguments, self.data, [*at, action])
        return next(iter(named), None)

    def _model(self, model: type[M], values: Any, at: Keys) -> M | None:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            self.errors += every_fault(model, error.errors(), self.data, self.path, at)
            return None

    def _note(self, keys: Keys, cause: str, cure: str = "") -> None:
        self.errors.append(InputError(self.path, line_of(self.data, keys) or 1, cause, cure))
