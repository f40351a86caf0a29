"""Rewrites a call to ask for less. The command line beats a directive, so the script stays as it is."""

from guidecheck.schedulers.base import Request
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.request import slots_of
from guidecheck.schedulers.sizes import Size
from guidecheck.syntax.options import words_of


def shrink(request: Request, script: str, asked: Size, size: Size) -> tuple[list[str], str]:
    """Return the arguments and the script."""
    values, slots = request.values, slots_of(request)
    added: dict[str, list[str]] = {}
    if size.array < asked.array:
        tasks = sge.parse_tasks(values["t"])[: size.array]
        added["t"] = [f"{tasks[0]}-{tasks[-1]}:{tasks.step}"]
    fewer = size.nodes * int(values["slots_per_node"]) if size.nodes < asked.nodes else slots
    lowered = []
    for name, value in sge.pairs(values["l"]).items():
        if sge.is_gpu(name) and value.isdecimal() and int(value) and size.gpus < asked.gpus:
            # The count is one for each slot, for each node, or for the whole job.
            times: float = asked.gpus // int(value)
            if times == slots:
                times = fewer = min(fewer, size.gpus)
            lowered.append(f"{name}={min(int(value), max(int(size.gpus // min(times, fewer)), 1))}")
    if fewer < slots:
        added["pe"] = [values["pe"].partition(" ")[0], str(int(fewer))]
    words = words_of(request.options, without=added)
    words += [word for name, value in added.items() for word in (f"-{name}", *value)]
    words += ["-hard", "-l", ",".join(lowered)] if lowered else []
    return [*words, *request.operands], script
