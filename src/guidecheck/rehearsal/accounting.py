"""Configures slurmdbd, and writes the commands that fill its database with QoS and accounts."""

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from guidecheck.rehearsal.layout import LOGIN_NODE, LOOPBACK, RUN, USER, provide, slurm_conf, write
from guidecheck.rehearsal.ports import Ports
from guidecheck.sites.rehearsal import Rehearsal


class _Association(NamedTuple):
    account: str
    partition: str  # "" stands for all
    qos: str


def settings(spec: Rehearsal, ports: Ports) -> dict[str, object]:
    """Return the settings of slurm.conf that concern accounting."""
    if not spec.has_accounting:
        return {}
    limits = " ".join(value for each in (*spec.qos.values(), *spec.accounts.values()) for value in each.values())
    counted = {"gres/gpu", *re.findall(r"\b(?:gres|license)/[^=]+", limits)}
    recording: dict[str, object] = {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": "127.0.0.1",
        "AccountingStoragePort": ports.slurmdbd,
        "AccountingStorageTRES": ",".join(sorted(counted)),
    }
    if not spec.accounts:
        return recording
    return recording | {
        "AccountingStorageEnforce": "associations,limits,qos",
        "PriorityType": "priority/multifactor",  # no other counts what an account has used
        "JobSubmitPlugins": "lua",
    }


def configure(root: Path, spec: Rehearsal, ports: Ports) -> None:
    if not spec.has_accounting:
        return
    write(root, "/etc/slurm/slurmdbd.conf", *_database(ports), mode=0o600)
    write(root, "/etc/slurm/before.sh", *_before(spec))
    write(root, "/etc/slurm/after.sh", *_after(spec))
    if spec.accounts:
        allowed = (" ".join((each.account, each.partition or "*", each.qos)) for each in _associations(spec))
        write(root, "/etc/slurm/allowed_qos", *allowed)
        for conf in (slurm_conf(None), "/etc/slurm/controller/slurm.conf", *map(slurm_conf, spec.clusters)):
            provide(root, "job_submit.lua", str(Path(conf).with_name("job_submit.lua")))


def _associations(spec: Rehearsal) -> Iterator[_Association]:
    for name, account in spec.accounts.items():
        for partition in account.get("Partitions", "").split(","):
            yield _Association(name, partition, account.get("QOS", ",".join({"normal": {}} | spec.qos)))


def _before(spec: Rehearsal) -> Iterator[str]:
    """Yield the commands that run before any controller starts, since one needs its QoS and accounts at once."""
    if spec.accounts:
        first = next((name for key, name in spec.slurm.items() if key.lower() == "clustername"), "rehearsal")
        yield _command("add", "cluster", ",".join((first, *spec.clusters)))
    for name, limits in spec.qos.items():
        if name != "normal":
            yield _command("add", "qos", f"name={name}", *_words(limits))
        elif _words(limits):  # this one always exists
            yield _command("modify", "qos", "where", "name=normal", "set", *_words(limits))
    for name, account in spec.accounts.items():
        own = {"QOS": ",".join({"normal": {}} | spec.qos)} | account
        partitions = [f"Partitions={own.pop('Partitions')}"] if "Partitions" in own else []
        yield _command("add", "account", f"name={name}", *_words(own))
        # The first account that a user is given is the default.
        yield _command("add", "user", f"name={USER}", f"account={name}", *partitions)


def _after(spec: Rehearsal) -> Iterator[str]:
    """Yield the commands that limit GPUs and the like, which the database knows only once a controller has started."""
    for kind, named in (("qos", spec.qos), ("account", spec.accounts)):
        for name, limits in named.items():
            if words := _words(limits, is_late=True):
                yield _command("modify", kind, "where", f"name={name}", "set", *words)


def _words(settings: Mapping[str, str], *, is_late: bool = False) -> list[str]:
    return [f"{key}={value}" for key, value in settings.items() if ("/" in value) == is_late]


def _command(*words: str) -> str:
    return shlex.join(("sacctmgr", "--immediate", *words))


def _database(ports: Ports) -> list[str]:
    return [
        f"DbdHost={LOGIN_NODE}",
        "DbdAddr=127.0.0.1",
        f"DbdPort={ports.slurmdbd}",
        f"CommunicationParameters={LOOPBACK}",
        f"SlurmUser={USER}",
        f"PidFile={RUN}/slurmdbd.pid",
        "StorageType=accounting_storage/mysql",
        "StorageHost=localhost",  # to MariaDB this means the socket in the cluster's own /run, never a port
        f"StorageUser={USER}",
    ]
