"""Writes Grid Engine's configuration. Each partition is a queue, and the login node is the one host of them all."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from guidecheck.rehearsal.layout import LOGIN_NODE, RUN, USER, outside, provide, write
from guidecheck.sites.rehearsal import GridEngine, Partition, Rehearsal
from guidecheck.sites.snapshot import NodeGroup
from guidecheck.sites.twin import Twin, group_of

PACKAGES = ("gridengine-master", "gridengine-exec", "gridengine-client")
OPTIONS = ("--unshare-net",)

_ROOT = f"{RUN}/sge"
_FILES = "/etc/gridengine"
_SETTINGS = f"export SGE_ROOT={_ROOT} SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445"
_MOST_SLOTS = 9_999_999
# For each kind of resource: its type, how a request is compared with what a queue offers, and what each queue offers.
_KINDS = {
    "memory": ("MEMORY", "<=", "64T"),
    "number": ("DOUBLE", "<=", "1000000"),
    "time": ("TIME", "<=", "INFINITY"),
    "boolean": ("BOOL", "==", "true"),
    "string": ("STRING", "!=", "unlike_any"),
}


def configure(root: Path, spec: Rehearsal, own: GridEngine, parts: Path) -> list[str]:
    """Write the files from which start.sh fills the cluster, and return how it differs from a site."""
    share = next(path for base in (parts, Path("/")) if (path := base / "usr/share/gridengine").is_dir())
    # Grid Engine takes the first name of its address for the host's.
    write(root, "/etc/hosts", f"127.0.0.1 {LOGIN_NODE} localhost")
    write(root, "/etc/default/gridengine", _SETTINGS)
    write(root, "/etc/rehearsal.env", outside(root, "/etc/rehearsal.env").read_text(), _SETTINGS)
    provide(root, "grid_engine/start.sh", f"{_FILES}/start.sh")
    provide(root, "grid_engine/inetd.py", f"{_FILES}/inetd.py")

    common = f"{_ROOT}/default/common"
    write(root, f"{common}/act_qmaster", LOGIN_NODE)
    write(root, f"{common}/sge_request", own.default_options)
    places = {"admin_user": USER, "spooling_params": f"{_ROOT}/database", "qmaster_spool_dir": f"{_ROOT}/qmaster"}
    write(root, f"{common}/bootstrap", _changed(share / "default-bootstrap", places))
    # Debian's settings, but sooner: the host reports every 2 s and not 40, and qacct lags by 1 s and not 15.
    sooner = {"execd_spool_dir": f"{_ROOT}/execd", "mailer": "/bin/true", "load_report_time": "00:00:02"}
    sooner["reporting_params"] = "accounting=true reporting=false flush_time=00:00:01"
    write(root, f"{_FILES}/global", _changed(share / "default-configuration", sooner))

    builtin = {path.name for path in (share / "util/resources/centry").iterdir()}
    resources = {name: kind for name, kind in own.resources.items() if name not in builtin and name != "gpu"}
    has_gpus = any(_gpus(group) for name in spec.partitions for group in _groups(spec, name))
    rows = [f"{name} {name} {' '.join(_KINDS[kind][:2])} YES NO {_unset(kind)} 0" for name, kind in resources.items()]
    write(root, f"{_FILES}/resources", *rows, *["gpu gpu INT <= YES JOB 0 0"] * has_gpus)

    commands = []
    for name, rule in own.parallel_environments.items():
        changed = {"pe_name": name, "slots": _MOST_SLOTS, "allocation_rule": rule}
        write(root, f"{_FILES}/pe/{name}", _changed(share / "util/resources/pe/smp", changed))
        commands.append(["qconf", "-Ap", f"{_FILES}/pe/{name}"])
    for name in own.projects:
        write(root, f"{_FILES}/project/{name}", f"name {name}", "oticket 0", "fshare 0", "acl NONE", "xacl NONE")
        commands.append(["qconf", "-Aprj", f"{_FILES}/project/{name}"])
    offered = [f"{name}={_KINDS[kind][2]}" for name, kind in resources.items()]
    for number, name in enumerate(sorted(spec.partitions, key=lambda name: not spec.partitions[name].default)):
        queue = _queue(spec.partitions[name], _groups(spec, name), own, offered) | {"qname": name, "seq_no": number}
        commands.append(["add_queue", *(f"{key} {value}" for key, value in queue.items())])
    write(root, f"{_FILES}/fill.sh", *map(shlex.join, commands))
    return [
        f"Grid Engine has one host, {LOGIN_NODE}, with all the slots of each queue, and the rehearsal has no network",
        *["Grid Engine grants GPUs, but none exists"] * has_gpus,
    ]


def _changed(file: Path, values: Mapping[str, object]) -> str:
    """Return one of Debian's files of settings, with these values in place of its own."""
    text = re.sub(r"\\\n\s*", "", file.read_text())
    return re.sub(r"(?m)^(\w+)[ \t]+(.*)", lambda line: f"{line[1]} {values.get(line[1], line[2])}", text)


def _unset(kind: str) -> str:
    return {"string": "NONE", "time": "0:0:0"}.get(kind, "0")


def _groups(spec: Rehearsal, name: str) -> list[NodeGroup]:
    if isinstance(spec, Twin):
        return [group for group in spec.groups if name in group.partitions]
    return [group_of(name, spec.partitions[name])]


def _gpus(group: NodeGroup) -> int:
    return group.count * sum(count for name, count in group.gres.items() if name.partition(":")[0] == "gpu")


def _queue(partition: Partition, groups: list[NodeGroup], own: GridEngine, offered: list[str]) -> dict[str, object]:
    gpus = sum(map(_gpus, groups))
    return {
        "hostlist": LOGIN_NODE,
        "slots": min(sum(group.count * (group.cpus or 1) for group in groups), _MOST_SLOTS),
        "load_thresholds": "NONE",  # or a busy machine would close it
        "pe_list": " ".join(own.parallel_environments) or "NONE",
        "shell": own.shell,
        "shell_start_mode": own.shell_start_mode,
        "h_rt": partition.max_time * 60 if partition.max_time else "INFINITY",
        "complex_values": ",".join([*offered, *[f"gpu={gpus}"] * bool(gpus)]) or "NONE",
        "initial_state": "default" if partition.state == "up" else "disabled",
    }
