"""The configuration of Slurm, and of munge, which it trusts."""

import secrets
from pathlib import Path
from typing import NamedTuple

from guidecheck.rehearsal.layout import LOGIN_NODE, RUN, USER, outside, slurm_conf, write
from guidecheck.rehearsal.ports import Ports
from guidecheck.sites.rehearsal import Partition, Rehearsal, Scheduler

_LOOPBACK = "NoCtldInAddrAny,NoInAddrAny"


class Node(NamedTuple):
    number: int  # from 1, across all clusters
    cluster: str | None
    owner: str  # its partition's name
    partition: Partition

    @property
    def name(self) -> str:
        return f"node{self.number:02}"


def _clusters(spec: Rehearsal) -> list[tuple[str | None, Scheduler]]:
    return [(None, spec), *spec.clusters.items()]


def nodes(spec: Rehearsal) -> list[Node]:
    """The nodes of every cluster."""
    places = [
        (cluster, owner, partition)
        for cluster, scheduler in _clusters(spec)
        for owner, partition in scheduler.partitions.items()
        for _ in range(partition.nodes)
    ]
    return [Node(number, *place) for number, place in enumerate(places, 1)]


def configure(root: Path, spec: Rehearsal, ports: Ports) -> None:
    for (cluster, scheduler), port in zip(_clusters(spec), ports.controllers, strict=False):
        own = [node for node in nodes(spec) if node.cluster == cluster]
        ours = _identity(cluster, port) | _settings(spec, scheduler, ports)
        # A site's setting replaces ours of the same name, whatever its case. Only the first cluster can be renamed.
        theirs = {key: value for key, value in spec.slurm.items() if not (cluster and key.lower() == "clustername")}
        settings = {key.lower(): f"{key}={value}" for key, value in (*ours.items(), *theirs.items())}
        write(root, slurm_conf(cluster), *settings.values(), *_nodes(own, ports), *_partitions(scheduler, own))
        write(root, str(Path(slurm_conf(cluster)).with_name("gres.conf")), *_gres(root, own))
    write(root, f"{RUN}/munge.key", secrets.token_hex(64), mode=0o600)
    if spec.accounting:
        write(root, "/etc/slurm/slurmdbd.conf", *_database(ports), mode=0o600)


def _identity(cluster: str | None, port: int) -> dict[str, object]:
    suffix = f"-{cluster}" if cluster else ""
    return {
        "ClusterName": cluster or "rehearsal",
        "SlurmctldPort": port,
        "StateSaveLocation": f"{RUN}/state{suffix}",
        "SlurmctldPidFile": f"{RUN}/slurmctld{suffix}.pid",
    }


def _settings(spec: Rehearsal, scheduler: Scheduler, ports: Ports) -> dict[str, object]:
    settings: dict[str, object] = {
        "SlurmctldHost": f"{LOGIN_NODE}(127.0.0.1)",
        "SrunPortRange": f"{ports.srun[0]}-{ports.srun[-1]}",
        "CommunicationParameters": _LOOPBACK,
        "SlurmUser": USER,
        "SlurmdUser": USER,
        "SlurmdSpoolDir": f"{RUN}/spool/%n",
        "SlurmdPidFile": f"{RUN}/%n.pid",
        "ProctrackType": "proctrack/linuxproc",  # cgroups need root
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SlurmdParameters": "config_overrides",  # nodes claim more than this machine has
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1",
        "GresTypes": "gpu",
        # Without a default, a job takes a whole node's memory and no other runs beside it.
        "DefMemPerCPU": max(1, min(1000, *(each.memory // each.cpus for each in scheduler.partitions.values()))),
        # Without cgroups, Slurm holds a job to its memory by looking once a second.
        "JobAcctGatherType": "jobacct_gather/linux",
        "JobAcctGatherFrequency": "task=1",
        "JobAcctGatherParams": "OverMemoryKill",
        "EnforcePartLimits": "ALL",  # refuse an impossible request rather than queue it for ever
        "MinJobAge": 86400,
        "KillWait": 2,
        "MailProg": "/bin/true",
    }
    if spec.accounting:
        settings |= {
            "AccountingStorageType": "accounting_storage/slurmdbd",
            "AccountingStorageHost": "127.0.0.1",
            "AccountingStoragePort": ports.slurmdbd,
            "AccountingStorageTRES": "gres/gpu",
        }
    return settings


def _nodes(own: list[Node], ports: Ports) -> list[str]:
    lines = []
    for node in own:
        partition, port = node.partition, ports.nodes[node.number - 1]
        gres = ",".join(f"gpu:{kind}:{count}" for kind, count in partition.gpus.items())
        line = f"NodeName={node.name} NodeAddr=127.0.0.1 Port={port} CPUs={partition.cpus}"
        line += f" RealMemory={partition.memory}"
        lines.append(f"{line} Gres={gres}" if gres else line)
    return lines


def _partitions(spec: Scheduler, own: list[Node]) -> list[str]:
    default = max(spec.partitions, key=lambda name: spec.partitions[name].default)  # the first, if none says so
    return [
        f"PartitionName={name} Nodes={','.join(node.name for node in own if node.owner == name)} "
        f"MaxTime={partition.max_time or 'UNLIMITED'} State={partition.state.upper()} "
        f"Default={'YES' if name == default else 'NO'}"
        for name, partition in spec.partitions.items()
    ]


def _gres(root: Path, own: list[Node]) -> list[str]:
    """Slurm wants a device file for each typed GPU, and takes the GPU's number from its name."""
    lines = []
    for node in own:
        kinds = [kind for kind, count in node.partition.gpus.items() for _ in range(count)]
        for number, kind in enumerate(kinds):
            device = f"/etc/slurm/gpu{number}"
            if not outside(root, device).is_symlink():
                outside(root, device).symlink_to("/dev/null")
            lines.append(f"NodeName={node.name} Name=gpu Type={kind} File={device} Flags=nvidia_gpu_env")
    return lines


def _database(ports: Ports) -> list[str]:
    return [
        f"DbdHost={LOGIN_NODE}",
        "DbdAddr=127.0.0.1",
        f"DbdPort={ports.slurmdbd}",
        f"CommunicationParameters={_LOOPBACK}",
        f"SlurmUser={USER}",
        f"PidFile={RUN}/slurmdbd.pid",
        "StorageType=accounting_storage/mysql",
        "StorageHost=localhost",  # to MariaDB this means the socket in the cluster's own /run, never a port
        f"StorageUser={USER}",
    ]
