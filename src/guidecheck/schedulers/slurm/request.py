"""Reads what a call of sbatch, srun or salloc asks for."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Request
from guidecheck.schedulers.forms import count_range
from guidecheck.schedulers.headers import directives
from guidecheck.schedulers.slurm import SPEC
from guidecheck.schedulers.slurm import options as slurm
from guidecheck.syntax.options import Option, last_values

_DIALECTS = {dialect.command: dialect for dialect in SPEC.dialects}
_VARIABLES = {
    "ACCOUNT": "account",
    "ARRAY_INX": "array",
    "CLUSTERS": "clusters",
    "CONSTRAINT": "constraint",
    "ERROR": "error",
    "EXPORT": "export",
    "GET_USER_ENV": "get-user-env",
    "GPUS": "gpus",
    "GPUS_PER_NODE": "gpus-per-node",
    "GPUS_PER_TASK": "gpus-per-task",
    "GRES": "gres",
    "JOB_NAME": "job-name",
    "MEM_PER_CPU": "mem-per-cpu",
    "MEM_PER_GPU": "mem-per-gpu",
    "MEM_PER_NODE": "mem",
    "NNODES": "nodes",
    "NTASKS": "ntasks",
    "OUTPUT": "output",
    "PARTITION": "partition",
    "QOS": "qos",
    "SIGNAL": "signal",
    "TIMELIMIT": "time",
    "WAIT": "wait",
}
_NO_JOB = {"help", "usage", "version", "test-only", "jobid", "no-allocate"}
_MEMORY = {"mem", "mem-per-cpu", "mem-per-gpu"}
# A component of a heterogeneous job takes these from the one before it.
_PASSED_ON = {"account", "clusters", "qos", "time", "time-min"}
_OF_PBS = {"time": r"\bwalltime=([\d:]+)", "partition": r"\s-q\s*([\w.-]+)", "account": r"\s-A\s*([\w.-]+)"}
_SEVERAL = lazy_regex(",|^all$")
_SHELL = lazy_regex(r"(\S*/)?(r?ba|da|a|z|tc|c|[ml]?k|fi)?sh")


def read_request(command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
    """Return the request that a command's arguments, its script and its environment make together."""
    options, operands = _DIALECTS[command].options.parse(arguments)
    components = _components(command, arguments, script, environment)
    values = components[0]
    cluster = values.get("clusters") or values.get("cluster", "")
    walltime = slurm.parse_time(values.get("time", ""))
    gres = [entry.removeprefix("gres/") for entry in values.get("gres", "").split(",")]
    per_socket = slurm.count_gpus(values.get("gpus-per-socket", "")) * number(values, "sockets-per-node", 1)
    return Request(
        command=command,
        options=tuple(options),
        operands=tuple(operands),
        values=values,
        nodes=_nodes(values),
        gpus_per_node=max(
            slurm.count_gpus(",".join(entry for entry in gres if entry.partition(":")[0] == "gpu")),
            slurm.count_gpus(values.get("gpus-per-node", "")),
            per_socket,
        ),
        gpus=max(slurm.count_gpus(values.get("gpus", "")), gpus_per_task(values) * count_tasks(values)),
        array=count_range(values.get("array", "")),
        walltime=math.inf if walltime == 0 else walltime,  # To Slurm, 0 is no limit.
        has_mail=values.get("mail-type", "NONE").upper() != "NONE",
        # Slurm adds up every --mail-type, so a later NONE would not do.
        script=without_options(script, r"mail-[tu]\w*"),
        is_quiet="quiet" in values and "parsable" not in values,
        is_no_job=bool(_NO_JOB & values.keys()) or (command == "srun" and "SLURM_JOB_ID" in environment),
        waits=command != "sbatch" or "wait" in values,
        is_attached=command != "sbatch",
        shell=None
        if command == "sbatch" or (_NO_JOB - {"jobid"}) & values.keys()
        else _shell(command, values, operands),
        unbounded=_unbounded(command, components, cluster or environment.get("SLURM_CLUSTERS", "")),
        cluster={"SLURM_CLUSTERS": cluster} if cluster and not _SEVERAL.search(cluster) else {},
        components=tuple(components) if len(components) > 1 else (),
    )


def split_components(command: str, arguments: Sequence[str]) -> tuple[list[list[Option]], list[str]]:
    """Return the options of each component of a command line, and the last one's operands. A `:` parts them."""
    table = _DIALECTS[command].options
    options, operands = table.parse(arguments)
    components = [options]
    # Each of srun's has a program of its own. What follows the script of sbatch is the script's.
    while ":" in (operands if command == "srun" else operands[:1]):
        options, operands = table.parse(operands[operands.index(":") + 1 :])
        components.append(options)
    return components, operands


def _components(
    command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]
) -> list[dict[str, str]]:
    """Return the options of each component. A job that is not heterogeneous has one."""
    headers: list[list[Option]] = [[]]
    for each in directives(script, _DIALECTS["sbatch"]):
        if each.is_separator:
            headers.append([])
        else:
            headers[-1] += slurm.SBATCH.parse(each.arguments(), permute=True)[0]
    prefix = _DIALECTS[command].variable_prefix
    exported = {name: environment[prefix + key] for key, name in _VARIABLES.items() if prefix + key in environment}
    components: list[dict[str, str]] = []
    for header, typed in zip_longest(headers, split_components(command, arguments)[0], fillvalue=list[Option]()):
        values = {name: value for name, value in components[-1].items() if name in _PASSED_ON} if components else {}
        is_translated = "ignore-pbs" not in last_values([*header, *typed]) and "SBATCH_IGNORE_PBS" not in environment
        for layer in (last_values(header), _translated(script) if is_translated else {}, exported, last_values(typed)):
            if _MEMORY & layer.keys():
                values = {name: value for name, value in values.items() if name not in _MEMORY}
            values |= layer
        components.append(values)
    return components


def _unbounded(command: str, components: Sequence[Mapping[str, str]], clusters: str) -> str:
    if len(components) > 1:
        nodes = sum(_nodes(values) or 1 for values in components)
        return f"it is heterogeneous, with {nodes} nodes in {len(components)} components"
    # Only sbatch says which one it chose, and the same id on another is another job's.
    return "it may go to any of several clusters" if command != "sbatch" and _SEVERAL.search(clusters) else ""


def _translated(script: str) -> dict[str, str]:
    """Return where and for how long a script's #PBS lines ask to run. sbatch reads those too, after its own."""
    lines = " ".join(re.findall(r"(?m)^#PBS([^#\n]*)", script))
    found = {name: re.findall(pattern, lines) for name, pattern in _OF_PBS.items()}
    return {name: values[-1] for name, values in found.items() if values}


def without_options(script: str, names: str) -> str:
    """Return the script without the options whose names match a pattern. Its lines keep their numbers."""
    value = r"""(?:=|[ \t]+(?![-#]))(?:"[^"]*"|'[^']*'|[^\s"'])*"""
    unwanted = rf"[ \t]--(?:{names})(?![\w-])(?:{value})?"
    return re.sub(r"(?m)^#(SBATCH|SLURM)\b.*", lambda line: re.sub(unwanted, "", line[0]), script)


def number(values: Mapping[str, str], name: str, default: int = 0) -> int:
    """Return an option's value as a number. Of a range such as `2-4`, that is the most."""
    numbers = re.findall(r"(\d+)([kK]?)", values.get(name, ""))
    return max((int(digits) * (1024 if kilo else 1) for digits, kilo in numbers), default=default)


def _per_node(values: Mapping[str, str]) -> int:
    return number(values, "ntasks-per-node") or number(values, "tasks-per-node")


def count_tasks(values: Mapping[str, str]) -> int:
    """Return how many tasks the options ask for."""
    return number(values, "ntasks") or number(values, "nodes", 1) * (_per_node(values) or 1)


def gpus_per_task(values: Mapping[str, str]) -> int:
    """Return how many GPUs the options give each task, or 0."""
    tres = re.search(r"gres[/:]gpu(?::\w*[A-Za-z]\w*)?[:=](\d+)", values.get("tres-per-task", ""))
    return int(tres[1]) if tres else slurm.count_gpus(values.get("gpus-per-task", ""))


def _nodes(values: Mapping[str, str]) -> int | None:
    if "nodes" in values:
        return number(values, "nodes", 1)
    if _per_node(values):
        return math.ceil(count_tasks(values) / _per_node(values))
    if "nodelist" in values:
        return slurm.count_hosts(values["nodelist"])
    return 1 if count_tasks(values) == 1 and "gpus" not in values else None


def _shell(command: str, values: Mapping[str, str], operands: Sequence[str]) -> str | None:
    """Return the flags of the shell that `srun --pty bash`, `srun bash -i` or a bare `salloc` gives, or None."""
    if not operands:
        return "-i" if command == "salloc" and "no-shell" not in values else None
    flags = operands[1:]
    if _SHELL.fullmatch(operands[0]) and all(re.fullmatch(r"-[il]+|--(login|norc|noprofile)", flag) for flag in flags):
        is_login = any(re.fullmatch(r"-i?l+i?|--login", flag) for flag in flags)
        return "-li" if is_login else "-i"
    return None
