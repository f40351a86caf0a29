"""Rewrites a call of sbatch, srun or salloc to ask for less."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, product

from guidecheck.schedulers.base import Request
from guidecheck.schedulers.sizes import Size, first_indices
from guidecheck.schedulers.slurm.request import count_tasks, gpus_per_task, number
from guidecheck.syntax.options import words_of


def shrink(request: Request, script: str, asked: Size, size: Size) -> tuple[list[str], str]:
    """Return the arguments and the script. The script stays, since the command line wins over its directives."""
    values, lowered = request.values, {}
    if size.array < asked.array:
        lowered["array"] = first_indices(values["array"], size.array)
    if (size.nodes, size.gpus) != (asked.nodes, asked.gpus):
        # The nodes are always named, or Slurm might spread the remaining tasks as widely as before.
        lowered["nodes"] = str(size.nodes)
        wanted = _gpus(values, size) | _tasks(values, asked, size)
        if "nodelist" in values:
            wanted["nodelist"] = ",".join(islice(_hosts(values["nodelist"], size.nodes), size.nodes))
        lowered |= {name: value for name, value in wanted.items() if values.get(name, value) != value}
    ours = [f"--{name}={value}" for name, value in lowered.items()]
    return [*words_of(request.options, without=lowered), *ours, *request.operands], script


def _gpus(values: Mapping[str, str], size: Size) -> dict[str, str]:
    each = max(size.gpus // size.nodes, 1)
    per_socket = max(each // max(number(values, "sockets-per-node", 1), 1), 1)
    plain = {"gpus": size.gpus, "gpus-per-node": each, "gpus-per-socket": per_socket, "gpus-per-task": each}
    found = {name: _at_most(values.get(name, ""), r"(?:[^,]*:)?", most) for name, most in plain.items()}
    among_others = r"(?:gres[/:])?gpu(?::[^,:=]*)?[:=]"
    return found | {name: _at_most(values.get(name, ""), among_others, each) for name in ("gres", "tres-per-task")}


def _at_most(text: str, lead: str, most: int) -> str:
    """Lower the count in each entry of a list that is `lead` and a number."""
    return re.sub(
        rf"(?<![^,])({lead})(\d{{1,30}})(?![^,])", lambda entry: f"{entry[1]}{min(int(entry[2]), most)}", text
    )


def _tasks(values: Mapping[str, str], asked: Size, size: Size) -> dict[str, str]:
    """Keep the tasks for each GPU where they are a whole number, and otherwise those for each node."""
    tasks = count_tasks(values)
    if per_task := gpus_per_task(values):
        kept = size.nodes * max(size.gpus // size.nodes // per_task, 1)
    elif asked.gpus and tasks % asked.gpus == 0:
        kept = tasks // asked.gpus * size.gpus
    else:
        kept = max(tasks * size.nodes // asked.nodes, size.nodes)
    found = {"ntasks": str(min(kept, tasks))}
    for name in ("ntasks-per-node", "tasks-per-node"):
        found[name] = str(min(number(values, name), -(-kept // size.nodes)))
    return found


def _hosts(text: str, most: int) -> Iterator[str]:
    """Yield the names in `n[01-03,7],gpu1`, with no more than `most` from any one range."""
    for host in re.findall(r"(?:[^,\[\s]|\[[^\]]*\])+", text):
        parts = re.split(r"\[([^\]]*)\]", host)
        choices = [_numbers(part, most) if place % 2 else [part] for place, part in enumerate(parts)]
        yield from map("".join, product(*choices))


def _numbers(spans: str, most: int) -> list[str]:
    return [
        str(each).zfill(len(first))
        for first, last in re.findall(r"(\d{1,30})(?:-(\d{1,30}))?", spans)
        for each in range(int(first), int(last or first) + 1)[:most]
    ]
