"""The configuration of Slurm, and of munge, which it trusts."""

import secrets
from pathlib import Path

from guidecheck.rehearsal.layout import LOGIN_NODE, RUN, USER, outside, write
from guidecheck.rehearsal.ports import Ports
from guidecheck.sites.rehearsal import Rehearsal

_LOOPBACK = "NoCtldInAddrAny,NoInAddrAny"


def nodes(spec: Rehearsal) -> dict[str, str]:
    """Each node's name, and its partition's."""
    owners = [name for name, partition in spec.partitions.items() for _ in range(partition.nodes)]
    return {f"node{number:02}": owner for number, owner in enumerate(owners, 1)}


def configure(root: Path, spec: Rehearsal, ports: Ports) -> None:
    # A site's setting replaces ours of the same name, whatever its case.
    settings = {key.lower(): f"{key}={value}" for key, value in (*_settings(spec, ports).items(), *spec.slurm.items())}
    write(root, "/etc/slurm/slurm.conf", *settings.values(), *_nodes(spec, ports), *_partitions(spec))
    write(root, "/etc/slurm/gres.conf", *_gres(root, spec))
    write(root, f"{RUN}/munge.key", secrets.token_hex(64), mode=0o600)
    if spec.accounting:
        write(root, "/etc/slurm/slurmdbd.conf", *_database(ports), mode=0o600)


def _settings(spec: Rehearsal, ports: Ports) -> dict[str, object]:
    settings: dict[str, object] = {
        "ClusterName": "rehearsal",
        "SlurmctldHost": f"{LOGIN_NODE}(127.0.0.1)",
        "SlurmctldPort": ports.slurmctld,
        "SrunPortRange": f"{ports.srun[0]}-{ports.srun[-1]}",
        "CommunicationParameters": _LOOPBACK,
        "SlurmUser": USER,
        "SlurmdUser": USER,
        "StateSaveLocation": f"{RUN}/state",
        "SlurmdSpoolDir": f"{RUN}/spool/%n",
        "SlurmctldPidFile": f"{RUN}/slurmctld.pid",
        "SlurmdPidFile": f"{RUN}/%n.pid",
        "ProctrackType": "proctrack/linuxproc",  # cgroups need root
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SlurmdParameters": "config_overrides",  # nodes claim more than this machine has
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1",
        "GresTypes": "gpu",
        # Without a default, a job takes a whole node's memory and no other runs beside it.
        "DefMemPerCPU": max(1, min(1000, *(each.memory // each.cpus for each in spec.partitions.values()))),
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


def _nodes(spec: Rehearsal, ports: Ports) -> list[str]:
    lines = []
    for (node, owner), port in zip(nodes(spec).items(), ports.nodes, strict=False):
        partition = spec.partitions[owner]
        gres = ",".join(f"gpu:{kind}:{count}" for kind, count in partition.gpus.items())
        line = f"NodeName={node} NodeAddr=127.0.0.1 Port={port} CPUs={partition.cpus} RealMemory={partition.memory}"
        lines.append(f"{line} Gres={gres}" if gres else line)
    return lines


def _partitions(spec: Rehearsal) -> list[str]:
    default = max(spec.partitions, key=lambda name: spec.partitions[name].default)  # the first, if none says so
    return [
        f"PartitionName={name} Nodes={','.join(node for node, owner in nodes(spec).items() if owner == name)} "
        f"MaxTime={partition.max_time or 'UNLIMITED'} State={partition.state.upper()} "
        f"Default={'YES' if name == default else 'NO'}"
        for name, partition in spec.partitions.items()
    ]


def _gres(root: Path, spec: Rehearsal) -> list[str]:
    """Slurm wants a device file for each typed GPU, and takes the GPU's number from its name."""
    lines = []
    for node, owner in nodes(spec).items():
        kinds = [kind for kind, count in spec.partitions[owner].gpus.items() for _ in range(count)]
        for number, kind in enumerate(kinds):
            device = f"/etc/slurm/gpu{number}"
            if not outside(root, device).is_symlink():
                outside(root, device).symlink_to("/dev/null")
            lines.append(f"NodeName={node} Name=gpu Type={kind} File={device} Flags=nvidia_gpu_env")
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
