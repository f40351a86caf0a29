"""Configures Slurm, and munge, which authenticates its messages."""

import secrets
from collections.abc import Iterator
from pathlib import Path

from guidecheck.rehearsal import accounting
from guidecheck.rehearsal.layout import (
    APPS,
    LOGIN_NODE,
    LOOPBACK,
    NODE_TMP,
    RUN,
    USER,
    outside,
    provide,
    slurm_conf,
    write,
)
from guidecheck.rehearsal.nodes import Node, nodes, shares
from guidecheck.rehearsal.ports import Ports
from guidecheck.schedulers.slurm.inventory import LIMITS
from guidecheck.schedulers.slurm.limits import ONLY_REFUSES
from guidecheck.sites.rehearsal import Rehearsal, Scheduler
from guidecheck.sites.snapshot import NodeGroup
from guidecheck.sites.twin import Twin

_POLICY = {
    "default_time": "DefaultTime",
    "qos": "QOS",
    "allow_accounts": "AllowAccounts",
    "deny_accounts": "DenyAccounts",
    "allow_qos": "AllowQos",
    "deny_qos": "DenyQos",
}
# A twin's other nodes are cloud nodes that are switched off: Slurm counts them, and never calls them.
# init.sh reserves them, so that no job is sent there.
_SPARES = {
    "SuspendProgram": "/bin/true",
    "ResumeProgram": "/bin/true",
    "SuspendTime": 365 * 86400,
    "DebugFlags": "NO_CONF_HASH",
    "PrivateData": "cloud",  # despite its name, this shows them in sinfo
}


def _clusters(spec: Rehearsal) -> list[tuple[str | None, Scheduler]]:
    return [(None, spec), *spec.clusters.items()]


def configure(root: Path, spec: Rehearsal, ports: Ports) -> None:
    for (cluster, scheduler), port in zip(_clusters(spec), ports.controllers, strict=False):
        own = [node for node in nodes(spec) if node.cluster == cluster]
        spares = {} if cluster else _spares(spec)
        groups = [*(node.group for node in own), *spares.values()]
        ours = _identity(cluster, port) | _settings(spec, groups, ports) | (_SPARES if spares else {})
        # A site's setting replaces ours of the same name, whatever its case. Only the first cluster can be renamed.
        theirs = {key: value for key, value in spec.slurm.items() if not (cluster and key.lower() == "clustername")}
        settings = {key.lower(): f"{key}={value}" for key, value in (*ours.items(), *theirs.items())}
        drained = dict.fromkeys(_drained(scheduler, own), " State=DRAIN Reason=maintenance")
        lines = [
            _node(each.name, each.group, ports.nodes[each.number - 1]) + drained.get(each.name, "") for each in own
        ]
        if spares:
            write(
                root,
                "/etc/slurm/spares.conf",
                *(f"{_node(*spare, ports.nodes[-1])} State=CLOUD" for spare in spares.items()),
            )
            # The controller would read a gres.conf beside its own file once for each spare node.
            write(root, "/etc/slurm/controller/slurm.conf", f"Include {slurm_conf(None)}")
            for command in ("sbatch", "srun"):
                provide(root, "dry_run.sh", f"{APPS}/bin/{command}")
            lines.append("Include /etc/slurm/spares.conf")
        members = {node.name: node.group for node in own} | spares
        write(root, slurm_conf(cluster), *settings.values(), *lines, *_partitions(scheduler, members))
        write(root, str(Path(slurm_conf(cluster)).with_name("gres.conf")), *_gres(root, own))
    write(root, f"{RUN}/munge.key", secrets.token_hex(64), mode=0o600)
    accounting.configure(root, spec, ports)


def _identity(cluster: str | None, port: int) -> dict[str, object]:
    suffix = f"-{cluster}" if cluster else ""
    return {
        "ClusterName": cluster or "rehearsal",
        "SlurmctldPort": port,
        "StateSaveLocation": f"{RUN}/state{suffix}",
        "SlurmctldPidFile": f"{RUN}/slurmctld{suffix}.pid",
    }


def _settings(spec: Rehearsal, groups: list[NodeGroup], ports: Ports) -> dict[str, object]:
    settings: dict[str, object] = {
        "SlurmctldHost": f"{LOGIN_NODE}(127.0.0.1)",
        "SrunPortRange": f"{ports.srun[0]}-{ports.srun[-1]}",
        "CommunicationParameters": LOOPBACK,
        "SlurmUser": USER,
        "SlurmdUser": USER,
        "SlurmdSpoolDir": f"{RUN}/spool/%n",
        "SlurmdPidFile": f"{RUN}/%n.pid",
        "ProctrackType": "proctrack/linuxproc",  # cgroups need root
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SlurmdParameters": "config_overrides",  # nodes claim more than this machine has
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1",
        "GresTypes": ",".join(sorted({"gpu", *(name.partition(":")[0] for each in groups for name in _offered(each))})),
        # Without a default, a job takes a whole node's memory and no other runs beside it.
        "DefMemPerCPU": max(1, min([1000, *((each.memory or 1) // (each.cpus or 1) for each in groups)])),
        # Without cgroups, Slurm holds a job to its memory by looking once a second.
        "JobAcctGatherType": "jobacct_gather/linux",
        "JobAcctGatherFrequency": "task=1",
        "JobAcctGatherParams": "OverMemoryKill",
        "MailProg": "/bin/true",
    }
    if spec.has_software("openmpi"):
        settings["TmpFS"] = NODE_TMP
    # Where a site's plugin may choose a job's QoS, guidecheck must be as unsure here as it is there.
    has_plugin = (isinstance(spec, Twin) and spec.submit_plugin) or "jobsubmitplugins" in map(str.lower, spec.slurm)
    if spec.enforces_accounts and not has_plugin:
        settings |= ONLY_REFUSES
    return settings | accounting.settings(spec, ports)


def _spares(spec: Rehearsal) -> dict[str, NodeGroup]:
    parts = enumerate(shares(spec), 1)
    return {f"spare{number}-[1-{more}]": group for number, (group, _, more) in parts if more}


def _drained(spec: Scheduler, own: list[Node]) -> Iterator[str]:
    for name, partition in spec.partitions.items():
        yield from [node.name for node in reversed(own) if name in node.group.partitions][: partition.drained]


def _offered(group: NodeGroup) -> dict[str, int]:
    """Return the group's generic resources without shares of a GPU, which need a real one."""
    return {name: count for name, count in group.gres.items() if name.partition(":")[0] not in ("mps", "shard")}


def _node(name: str, group: NodeGroup, port: int) -> str:
    line = f"NodeName={name} NodeAddr=127.0.0.1 Port={port} CPUs={group.cpus} RealMemory={group.memory}"
    if group.layout:
        sockets, cores, threads = group.layout
        if group.cpus in (sockets * cores, sockets * cores * threads):
            line += f" Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads}"
    if gres := _offered(group):
        line += f" Gres={','.join(f'{kind}:{count}' for kind, count in gres.items())}"
    return f"{line} Features={','.join(group.features)}" if group.features else line


def _partitions(spec: Scheduler, members: dict[str, NodeGroup]) -> list[str]:
    default = max(spec.partitions, key=lambda name: spec.partitions[name].default)  # the first, if none says so
    lines = []
    for name, partition in spec.partitions.items():
        own = ",".join(node for node, group in members.items() if name in group.partitions)
        limits = "".join(
            f" {word}={','.join(limit) if isinstance(limit, list | tuple) else limit}"
            for key, word in (LIMITS | _POLICY).items()
            if (limit := getattr(partition, key))
        )
        limits += " OverSubscribe=EXCLUSIVE" * partition.exclusive
        lines.append(
            f'PartitionName={name} Nodes="{own}" MaxTime={partition.max_time or "UNLIMITED"} '
            f"State={partition.state.upper()} Default={'YES' if name == default else 'NO'}{limits}"
        )
    return lines


def _gres(root: Path, own: list[Node]) -> list[str]:
    """Return gres.conf's lines, and make a device file for each GPU. Slurm takes a GPU's number from that name."""
    lines = []
    for node in own:
        gpus = 0
        for entry, count in _offered(node.group).items():
            name, _, kind = entry.partition(":")
            line = f"NodeName={node.name} Name={name}" + (f" Type={kind}" if kind else "")
            if name != "gpu":
                lines.append(f"{line} Count={count} Flags=CountOnly")
                continue
            for number in range(gpus, gpus := gpus + min(count, 1024)):
                device = f"/etc/slurm/gpu{number}"
                if not outside(root, device).is_symlink():
                    outside(root, device).symlink_to("/dev/null")
                lines.append(f"{line} File={device} Flags=nvidia_gpu_env")
    return lines
