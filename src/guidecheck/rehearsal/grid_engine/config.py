"""Writes Grid Engine's configuration. Each partition is a queue, and each node an execution host."""

import re
import shlex
from collections.abc import Mapping
from ipaddress import IPv4Address
from pathlib import Path

from guidecheck.errors import SiteError
from guidecheck.rehearsal.layout import LOGIN_NODE, RUN, USER, outside, provide, write
from guidecheck.rehearsal.nodes import nodes, shares
from guidecheck.sites.rehearsal import GridEngine, Partition, Rehearsal
from guidecheck.sites.snapshot import NodeGroup

PACKAGES = ("gridengine-master", "gridengine-exec", "gridengine-client", "iproute2")
#: Comes before init.sh. It gives the cluster a network of its own, and start.sh the right to add hosts to that.
ISOLATED = ("/usr/bin/unshare", "--map-current-user", "--keep-caps", "--net")

_ROOT = f"{RUN}/sge"
_FILES = "/etc/gridengine"
_SETTINGS = f"export SGE_ROOT={_ROOT} SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445"
_RESERVED = ("all", "none", "template")
_MOST_SLOTS = 9_999_999
_MOST_SPARES = 100  # of each kind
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
    for name in spec.partitions:
        if name.lower() in _RESERVED:
            raise SiteError(
                f"Grid Engine keeps the word `{name}` for itself, so no queue can have that name. "
                f"Rename it in `rehearsal.partitions`, as `{name}.q`."
            )
    share = next(path for base in (parts, Path("/")) if (path := base / "usr/share/gridengine").is_dir())
    running, spares = _hosts(spec)
    hosts = running | spares
    addresses = (f"{IPv4Address('10.0.0.1') + number} {name}" for number, name in enumerate([LOGIN_NODE, *hosts]))
    write(root, "/etc/hosts", "127.0.0.1 localhost", *addresses)
    write(root, f"{_FILES}/nodes", *running)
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
    counts = (name for name, kind in own.resources.items() if kind == "number" and re.match("n?gpu|cuda", name))
    has_gpus, gpu = any(map(_gpus, hosts.values())), min(counts, key=len, default="gpu")
    resources = {name: kind for name, kind in own.resources.items() if name not in {*builtin, *[gpu] * has_gpus}}
    rows = [f"{name} {name} {' '.join(_KINDS[kind][:2])} YES NO {_unset(kind)} 0" for name, kind in resources.items()]
    write(root, f"{_FILES}/resources", *rows, *[f"{gpu} {gpu} INT <= YES JOB 0 0"] * has_gpus)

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
        partition, members = (
            spec.partitions[name],
            {key: each for key, each in hosts.items() if name in each.partitions},
        )
        commands.append(
            ["add_queue", f"qname {name}", f"seq_no {number}", *_queue(partition, members, own, offered, gpu)]
        )
        drained = [host for host in reversed(running) if host in members][: partition.drained]
        commands += [["qmod", "-d", f"{name}@{host}"] for host in drained]
    write(root, f"{_FILES}/fill.sh", *map(shlex.join, commands))
    total = sum(group.count for group, _, _ in shares(spec))
    scaled = f"{len(running)} of the site's {total} nodes run jobs; dry runs count {len(hosts)}"
    return ["the rehearsal has no way to the internet", *[scaled] * (total > len(running))]


def _changed(file: Path, values: Mapping[str, object]) -> str:
    """Return one of Debian's files of settings, with these values in place of its own."""
    text = re.sub(r"\\\n\s*", "", file.read_text())
    return re.sub(r"(?m)^(\w+)[ \t]+(.*)", lambda line: f"{line[1]} {values.get(line[1], line[2])}", text)


def _unset(kind: str) -> str:
    return {"string": "NONE", "time": "0:0:0"}.get(kind, "0")


def _hosts(spec: Rehearsal) -> tuple[dict[str, NodeGroup], dict[str, NodeGroup]]:
    """Return the hosts that run, and those of a twin that never report, and that only a dry run counts."""
    spares = {
        f"spare{kind}-{number}": group
        for kind, (group, _, more) in enumerate(shares(spec), 1)
        for number in range(1, min(more, _MOST_SPARES) + 1)
    }
    return {node.name: node.group for node in nodes(spec)}, spares


def _gpus(group: NodeGroup) -> int:
    return sum(count for name, count in group.gres.items() if name.partition(":")[0] == "gpu")


def _queue(
    partition: Partition, hosts: Mapping[str, NodeGroup], own: GridEngine, offered: list[str], gpu: str
) -> list[str]:
    """Return the lines in which a queue differs from Grid Engine's template."""
    with_gpus = {name: ",".join([*offered, f"{gpu}={_gpus(group)}"]) for name, group in hosts.items() if _gpus(group)}
    return [
        f"hostlist {' '.join(hosts) or 'NONE'}",
        "slots 1" + "".join(f",[{name}={group.cpus}]" for name, group in hosts.items()),
        f"complex_values {','.join(offered) or 'NONE'}" + "".join(f",[{each}={with_gpus[each]}]" for each in with_gpus),
        "load_thresholds NONE",  # or a busy machine would close it
        f"pe_list {' '.join(own.parallel_environments) or 'NONE'}",
        f"shell {own.shell}",
        f"shell_start_mode {own.shell_start_mode}",
        f"h_rt {partition.max_time * 60 if partition.max_time else 'INFINITY'}",
        f"initial_state {'default' if partition.state == 'up' else 'disabled'}",
    ]
