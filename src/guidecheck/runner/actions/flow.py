"""Defines the actions that steer a play: includes, `include_vars` and `meta`."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from guidecheck.errors import InputError
from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import failed, passed
from guidecheck.sites.checks.includes import NotFound, find_file, read_variables
from guidecheck.sites.checks.model import FreeName
from guidecheck.sites.fields import Text


class ImportTasks(Action):
    """A file of tasks, each of which takes this task's keywords."""

    short_for: ClassVar[str] = "file"
    file: Text = Field(description="Its path from this file, or a name in the library, such as guidecheck.mounts.")

    def run(self, context: Context) -> Outcome:
        return passed(include=self.file)


class IncludeTasks(ImportTasks):
    """A file of tasks, run if this task's `when` holds, and once for each item of its loop."""

    expressions: ClassVar[tuple[str, ...]] = ("apply",)
    apply: dict[str, Any] = Field(default_factory=dict, description="Keywords for each task of the file.")


class IncludeVars(Action):
    """A file of variables for the tasks that follow. It is beside the checks, not on the site."""

    short_for: ClassVar[str] = "file"
    file: Text = Field(description="Its path from this file, or from the folder `vars` beside it.")
    name: FreeName | None = Field(default=None, description="One variable that holds them all.")

    def run(self, context: Context) -> Outcome:
        folders = context.variables["ansible_search_path"]
        assert isinstance(folders, list)
        try:
            values = read_variables(path := find_file(self.file, map(Path, folders), "vars"))
        except (NotFound, InputError) as error:
            return failed(f"include_vars: {error}")
        variables = {self.name: values} if self.name else values
        return passed(ansible_facts=variables, ansible_included_var_files=[str(path)])


class Meta(Action):
    """An end to the play for this host, or for all. The other choices do nothing here."""

    short_for: ClassVar[str] = "action"
    action: Literal["end_host", "end_play", "flush_handlers", "noop", "refresh_inventory", "reset_connection"] = Field(
        description="What to do."
    )

    def run(self, context: Context) -> Outcome:
        return passed(ends_play=self.action.startswith("end_"))


FLOW: dict[str, type[Action]] = {
    "import_tasks": ImportTasks,
    "include_tasks": IncludeTasks,
    "include_vars": IncludeVars,
    "meta": Meta,
}
