"""Reads what a call of sbatch, srun or salloc asks for."""

import math
import re
from collections.abc import Mapping, Sequence

from guidecheck.schedulers.base import Request
from guidecheck.schedulers.forms import count_range
from guidecheck.schedulers.headers import directives
from guidecheck.schedulers.slurm import SPEC
from guidecheck.schedulers.slurm import options as slurm
from guidecheck.syntax.options import last_values

_DIALECTS = {dialect.command: dialect for dialect in SPEC.dialects}
_VARIABLES = {
    "ARRAY_INX": "array",
    "ERROR": "error",
    "EXPORT": "export",
    "GPUS": "gpus",
    "GPUS_PER_NODE": "gpus-per-node",
    "GPUS_PER_TASK": "gpus-per-task",
    "GRES": "gres",
    "JOB_NAME": "job-name",
    "NNODES": "nodes",
    "NTASKS": "ntasks",
    "OUTPUT": "output",
    "PARTITION": "partition",
    "TIMELIMIT": "time",
    "WAIT": "wait",
}
_NO_JOB = {"help", "usage", "version", "test-only", "jobid", "no-allocate"}
_SHELL = re.compile(r"(\S*/)?(r?ba|da|a|z|tc|c|[ml]?k|fi)?sh")


def read_request(command: str, arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
    """Return the request that a command's arguments, its script and its environment make together."""
    options, operands = _DIALECTS[command].options.parse(arguments)
    prefix = _DIALECTS[command].variable_prefix
    header = list(directives(script, _DIALECTS["sbatch"]))
    values = {
        **last_values(option for each in header for option in slurm.SBATCH.parse(each.arguments(), permute=True)[0]),
        **{name: environment[prefix + key] for key, name in _VARIABLES.items() if prefix + key in environment},
        **last_values(options),
    }
    is_heterogeneous = ":" in arguments or any(each.is_separator for each in header)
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
        script=_without_mail(script),
        is_quiet="quiet" in values and "parsable" not in values,
        is_no_job=bool(_NO_JOB & values.keys()) or (command == "srun" and "SLURM_JOB_ID" in environment),
        waits=command != "sbatch" or "wait" in values,
        is_attached=command != "sbatch",
        shell=None
        if command == "sbatch" or (_NO_JOB - {"jobid"}) & values.keys()
        else _shell(command, values, operands),
        unbounded="it is heterogeneous" if is_heterogeneous else "",
    )


def _without_mail(script: str) -> str:
    """Return the script without mail options. Slurm adds up every --mail-type, so a later NONE would not do."""
    mail = r"""[ \t]--mail-[tu]\w*(=|[ \t]+)("[^"]*"|'[^']*'|\S*)"""
    return re.sub(r"(?m)^#(SBATCH|SLURM)\b.*", lambda line: re.sub(mail, "", line[0]), script)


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
