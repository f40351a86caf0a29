"""Reads what a qsub command asks for, in any dialect."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from guidecheck.schedulers.base import Request
from guidecheck.schedulers.forms import count_range
from guidecheck.schedulers.pbs import header
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.flavour import OPENPBS, Flavour
from guidecheck.schedulers.pbs.resources import placement
from guidecheck.schedulers.slurm import request as slurm_request
from guidecheck.syntax.options import Option, last_values

NO_JOB = {"help", "man", "version", "dryrun", "sbatchline"}


@dataclass(frozen=True)
class QsubRequest(Request):
    """Hold a request with all that it was read from, so that it can be read again once the site's flavour is known."""

    arguments: Sequence[str] = ()
    written: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)


def read_request(
    arguments: Sequence[str],
    script: str,
    environment: Mapping[str, str],
    flavour: Flavour | None = None,
    servers: Collection[str] = (),
) -> QsubRequest:
    """Return the request that qsub's arguments, its script and its environment make together.

    Without a `flavour`, it is read for whichever qsub would ask for more. `servers` are the names of the site's own.
    """
    options, operands = pbs.QSUB.parse(arguments)
    is_program = bool(flavour and operands) and list(arguments[-len(operands) - 1 : -len(operands)]) == ["--"]
    # Torque also takes options after the script's name.
    typed = options if "--" in arguments else [*options, *pbs.QSUB.parse(operands[1:], permute=True)[0]]
    prefix = last_values(typed).get("C", environment.get("PBS_DPREFIX", "#PBS"))
    written, script = script, header.unfolded(script) if flavour else script
    in_header = [
        option for each in header.read(script, prefix) for option in header.options_in(each, flavour is OPENPBS)
    ]
    values = _values(in_header, typed, flavour, servers) | {"C": prefix} | ({"--": ""} if is_program else {})
    script = header.edited(script, prefix, header.without_mail)
    if flavour:
        script = header.edited(script, prefix, header.without_quiet)
        behind = Request("", (), (), script=script)
    else:
        # Behind a wrapper, Slurm reads its own directives too.
        passed = [f"--{each.value.lstrip('-')}" for each in (*in_header, *typed) if each.name == "pass" and each.value]
        behind = slurm_request.read_request("sbatch", ["--ignore-pbs", *passed], script, environment)

    resources, attributes = pbs.pairs([values["l"]]), pbs.attributes(values["W"].lower())
    nodes, gpus = map(max, *(pbs.count_chunks(resources.get(name, "")) for name in ("nodes", "select")))
    if flavour is OPENPBS and "pack" in placement(resources):
        nodes = min(nodes, 1)
    per_node = [int(n) for name in ("gpus", "ngpus", "naccelerators") if (n := resources.get(name, "")).isdecimal()]
    walltime = pbs.parse_time(values.get("walltime", ""))
    is_session = "I" in values or attributes.get("interactive") == "true"
    return QsubRequest(
        arguments=tuple(arguments),
        written=written,
        variables=environment,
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
        waits=is_session or attributes.get("block") == "true",
        is_quiet="z" in values,
        is_attached=is_session,
        shell="-i" if is_session and not NO_JOB & values.keys() else None,
        unbounded=behind.unbounded or _unbounded(values, resources, has_nodes=bool(nodes)),
    )


def is_own_server(name: str, servers: Collection[str]) -> bool:
    """Return whether a host's name is one of these, in full or without its domain."""
    return any(name.lower() in (each.lower(), each.lower().partition(".")[0]) for each in servers)


def _values(
    in_header: Sequence[Option], typed: Sequence[Option], flavour: Flavour | None, servers: Collection[str]
) -> dict[str, str]:
    """Return each option's value, and those of the keys that every scheduler has."""
    given = [*in_header, *typed]
    values = last_values(given)
    lists = {letter: [each.value or "" for each in given if each.name == letter] for letter in "lvW"}
    if flavour is OPENPBS:
        # The last -v replaces the others. Of two directives that give one resource, the first counts.
        count = sum(each.name == "l" for each in in_header)
        lists["v"] = lists["v"][-1:]
        lists["l"][:count] = reversed([entry for text in lists["l"][:count] for entry in text.split(",")])
    values |= {letter: ",".join(texts) for letter, texts in lists.items()}
    values |= {name: values[key] for name, key in (("account", "A"), ("partition", "q")) if key in values}
    queue, _, server = values.get("partition", "").partition("@")
    if is_own_server(re.sub(r":\d+$", "", server), servers):
        values["partition"] = queue
    resources = pbs.pairs([values["l"]])
    values |= {"walltime": resources["walltime"]} if "walltime" in resources else {}
    return values | ({"flavour": flavour.name} if flavour else {})


def _unbounded(values: Mapping[str, str], resources: Mapping[str, str], has_nodes: bool) -> str:
    if "@" in values.get("partition", ""):
        return "it names a server of its own, where it could not be followed"
    if values.get("b", "").startswith("y"):
        return "it gives a command in place of a script"
    spread = any(resources.get(name, "1") != "1" for name in ("procs", "mppwidth"))
    return "it does not say how many nodes it takes" if "L" in values or (spread and not has_nodes) else ""
