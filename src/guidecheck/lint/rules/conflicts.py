"""Reports options that are each sound, but not together."""

import re
from collections.abc import Iterator

from guidecheck.blocks.model import JobRequest
from guidecheck.lint.finding import Flaw, error_if
from guidecheck.lint.registry import rule
from guidecheck.syntax.maybe_placeholders import is_marked
from guidecheck.syntax.options import last_values


@rule("option-conflict", given="request")
def exclusive_options(request: JobRequest) -> Iterator[Flaw]:
    lines: dict[str, int] = {}
    for option in request.options:
        if request.dialect.has_long_options and option.known:
            lines.setdefault(f"--{option.name}", option.line or 0)
        elif request.dialect.resources and option.name == "l":
            for name in re.findall(r"(?:^|,)(\w+)=", option.value or ""):
                lines.setdefault(f"-l {name}", option.line or 0)
    for group in request.dialect.exclusive:
        given = [name for name in lines if name in group]
        if len(given) > 1:
            message = f"`{given[1]}` is refused beside `{given[0]}`. Keep one of them."
            is_certain = request.is_whole or lines[given[0]] == lines[given[1]]
            yield Flaw(lines[given[1]], "option-conflict", error_if(is_certain), message)


@rule("option-conflict", given="request")
def counts_disagree(request: JobRequest) -> Iterator[Flaw]:
    """Warn of task and node counts that disagree. Slurm's versions differ in which they change, or in refusing."""
    values = last_values(request.options) if request.dialect.has_long_options and request.is_whole else {}
    numbers = {name: int(value) for name, value in values.items() if re.fullmatch(r"[1-9]\d{0,8}", value)}
    nodes, tasks = numbers.get("nodes"), numbers.get("ntasks")
    each = numbers.get("ntasks-per-node") or numbers.get("tasks-per-node")
    if not (nodes and tasks):
        return
    line = max(option.line or 0 for option in request.options if option.name == "ntasks")
    if tasks < nodes:
        message = f"--ntasks={tasks} leaves some of --nodes={nodes} unused. Ask for fewer nodes, or more tasks."
        yield Flaw(line, "option-conflict", "warning", message)
    elif each and tasks > nodes * each:
        message = f"--ntasks={tasks} does not fit on --nodes={nodes} at {each} a node. Make the numbers agree."
        yield Flaw(line, "option-conflict", "warning", message)


@rule("repeated-option", given="options")
def repeated_options(request: JobRequest) -> Iterator[Flaw]:
    seen: dict[str, str] = {}
    adding_up = request.dialect.adding_up
    for option in request.options if request.dialect.has_long_options and request.is_whole else ():
        if option.known and option.value and option.name not in adding_up and not is_marked(option.value):
            if (earlier := seen.get(option.name, option.value)) != option.value:
                message = f"`--{option.name}` is given again, so `{earlier}` is dropped. Keep one."
                yield Flaw(option.line or 0, "repeated-option", "warning", message)
            seen[option.name] = option.value
