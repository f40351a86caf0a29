"""Reads what a qsub command asks for, in any dialect."""

import re
from collections.abc import Mapping, Sequence

from guidecheck.schedulers.base import Request
from guidecheck.schedulers.forms import count_range
from guidecheck.schedulers.headers import directives
from guidecheck.schedulers.pbs import SPEC
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.slurm import request as slurm_request
from guidecheck.syntax.options import last_values

NO_JOB = {"help", "man", "version", "dryrun", "sbatchline"}
_MAIL = re.compile(r"""[ \t]-[mM][ \t]*("[^"]*"|'[^']*'|\S+)""")


def read_request(arguments: Sequence[str], script: str, environment: Mapping[str, str]) -> Request:
    """Return the request that qsub's arguments, its script and its environment make together."""
    options, operands = pbs.QSUB.parse(arguments)
    # Torque also takes options after the script's name.
    typed = options if "--" in arguments else [*options, *pbs.QSUB.parse(operands[1:], permute=True)[0]]
    prefix = last_values(typed).get("C", environment.get("PBS_DPREFIX", "#PBS"))
    lines = script.split("\n")
    header = list(directives(script, SPEC.dialects[0], prefix))
    given = [
        *(option for each in header for option in pbs.QSUB.parse(each.arguments(keep_quotes=True), permute=True)[0]),
        *typed,
    ]
    for each in header:
        lines[each.line] = _MAIL.sub("", each.text)

    values = last_values(given)
    # These three add up, where any other option replaces an earlier one.
    for letter in "lvW":
        lists = [option.value or "" for option in given if option.name == letter]
        values[letter] = ",".join(lists)
    resources = pbs.pairs([values["l"]])
    values |= {name: values[key] for name, key in (("account", "A"), ("partition", "q")) if key in values}
    values |= {"walltime": resources["walltime"]} if "walltime" in resources else {}

    # Behind a wrapper, Slurm reads its own directives too.
    passed = [f"--{option.value.lstrip('-')}" for option in given if option.name == "pass" and option.value]
    behind = slurm_request.read_request("sbatch", ["--ignore-pbs", *passed], "\n".join(lines), environment)
    nodes, gpus = map(max, *(pbs.count_chunks(resources.get(name, "")) for name in ("nodes", "select")))
    per_node = [int(n) for name in ("gpus", "ngpus", "naccelerators") if (n := resources.get(name, "")).isdecimal()]
    walltime = pbs.parse_time(values.get("walltime", ""))
    is_session = "I" in values
    return Request(
        command="qsub",
        options=tuple(options),
        operands=tuple(operands),
        values=values,
        nodes=max(nodes, behind.nodes or 1),
        gpus=max(gpus, behind.gpus),
        gpus_per_node=max([behind.gpus_per_node, *per_node]),
        array=max(count_range(values.get("t") or values.get("J", "")), behind.array),
        walltime=max(walltime, behind.walltime or 0) if walltime else None,
        has_mail=values.get("m", "n") != "n" or behind.has_mail,
        script=behind.script,
        is_no_job=bool(NO_JOB & last_values(typed).keys()),
        waits=is_session or pbs.pairs([values["W"].lower()]).get("block") == "true",
        is_quiet="z" in values,
        is_attached=is_session,
        shell="-i" if is_session and not NO_JOB & values.keys() else None,
        unbounded=behind.unbounded or _unbounded(values, resources, has_nodes=bool(nodes)),
    )


def _unbounded(values: Mapping[str, str], resources: Mapping[str, str], has_nodes: bool) -> str:
    if "@" in values.get("q", ""):
        return "it names a server of its own, where it could not be followed"
    if values.get("b", "").startswith("y"):
        return "it gives a command in place of a script"
    spread = any(resources.get(name, "1") != "1" for name in ("procs", "mppwidth"))
    return "it does not say how many nodes it takes" if "L" in values or (spread and not has_nodes) else ""
