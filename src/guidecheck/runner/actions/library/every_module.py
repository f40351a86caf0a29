"""Defines the action `every_module`, which loads each module that the site lists."""

from fnmatch import fnmatchcase

from pydantic import Field

from guidecheck.cluster.module_tree import ask_tree
from guidecheck.errors import counted
from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.failure import last_lines
from guidecheck.shell import quote
from guidecheck.sites.fields import Many, Text
from guidecheck.sites.snapshot import SavedModule

_MOST_SHOWN = 10


class EveryModule(Action):
    """Every module that is not hidden must load, in each of its places in the hierarchy."""

    only: Many[Text] = Field(default=(), description="Names or patterns, such as GCC/*. Default: all.")
    skip: Many[Text] = Field(default=(), description="Names or patterns to leave out.")

    def run(self, context: Context) -> Outcome:
        context.open_shell()
        listed: dict[str, SavedModule] = ask_tree(context.session.capture, lambda folder: False)["modules"]
        shown = [name for name, module in listed.items() if not module.hidden]
        if absent := [pattern for pattern in self.only if not any(_matches(name, pattern) for name in shown)]:
            return Outcome(f"No module matches {', '.join(absent)}.", is_final=True)
        chosen = [name for name in shown if _matches(name, *self.only or ["*"]) and not _matches(name, *self.skip)]
        if not chosen:
            return Outcome("There is no module to load.", is_final=True)
        broken: dict[str, str] = {}
        for name in sorted(chosen):
            for chain in listed[name].requires:
                # The time limit is each module's, since a site may have thousands.
                context.timer.restart()
                done = context.run(_loading([*chain, name], listed), may_be_cut=True)
                if done.status:
                    after = f" after {' '.join(chain)}" * bool(chain)
                    broken.setdefault(name, f"{name} does not load{after}.{last_lines(done.stdout + done.stderr, 8)}")
        values = {"modules": sorted(chosen), "broken": list(broken)}
        headline = f"{len(chosen) - len(broken)} of {counted(len(chosen), 'module')} loaded."
        if not broken:
            return Outcome(values=values, remark=headline)
        lines = [f"{headline} Failed: {', '.join(broken)}.", *list(broken.values())[:_MOST_SHOWN]]
        return Outcome("\n".join(lines), values, "\n".join(broken.values()))


def _matches(name: str, *patterns: str) -> bool:
    """Return whether a pattern stands for this module. A name without a version stands for all of them."""
    return any(fnmatchcase(name, each) or fnmatchcase(name, f"{each}/*") for each in patterns)


def _loading(names: list[str], listed: dict[str, SavedModule]) -> str:
    """Return the commands that load these from a clean state, each after the prerequisites that it declares."""
    lines, seen = ["module purge >/dev/null 2>&1"], set()

    def add(name: str, siblings: tuple[str, ...]) -> None:
        if name not in seen:
            seen.add(name)
            for group in listed[name].prereqs if name in listed else ():
                add(group[0], group)
            # Any of a group will do, so one that is loaded already is left alone.
            loaded = "".join(f"module is-loaded {quote(each)} >/dev/null 2>&1 || " for each in siblings)
            lines.append(f"{loaded}__gc_module module load {quote(name)} || exit")

    for name in names:
        add(name, ())
    return "\n".join(lines)
