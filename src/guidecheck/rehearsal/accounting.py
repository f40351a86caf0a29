"""Configures slurmdbd, and writes the commands that fill its database with QoS and accounts."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from guidecheck.rehearsal.layout import LOGIN_NODE, LOOPBACK, RUN, USER, provide, slurm_conf, write
from guidecheck.rehearsal.ports import Ports
from guidecheck.sites.rehearsal import Rehearsal
from guidecheck.sites.snapshot import SavedAssociation
from guidecheck.sites.twin import Twin

_ENFORCED = "associations,limits,qos"


def settings(spec: Rehearsal, ports: Ports) -> dict[str, object]:
    """Return the settings of slurm.conf that concern accounting."""
    if not spec.has_accounting:
        return {}
    owners = (*spec.qos.values(), *spec.accounts.values(), *(each.limits for each in _associations(spec)))
    limits = " ".join(value for each in owners for value in each.values())
    counted = {"gres/gpu", *re.findall(r"\b(?:gres|license)/[^=]+", limits)}
    recording: dict[str, object] = {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": "127.0.0.1",
        "AccountingStoragePort": ports.slurmdbd,
        "AccountingStorageTRES": ",".join(sorted(counted)),
    }
    if not spec.enforces_accounts:
        return recording
    enforced = _setting(spec, "AccountingStorageEnforce", _ENFORCED)
    return recording | {
        "AccountingStorageEnforce": enforced,
        "PriorityType": "priority/multifactor",  # no other counts what an account has used
        **({"JobSubmitPlugins": "lua"} if re.search("(?i)qos|all", enforced) else {}),
    }


def configure(root: Path, spec: Rehearsal, ports: Ports) -> None:
    if not spec.has_accounting:
        return
    write(root, "/etc/slurm/slurmdbd.conf", *_database(ports), mode=0o600)
    write(root, "/etc/slurm/before.sh", *_before(spec))
    write(root, "/etc/slurm/after.sh", *_after(spec))
    if spec.enforces_accounts:
        accounts = _accounts(spec)
        allowed = (
            f"{each.account} {each.partition or '*'} {(accounts[each.account] | each.limits)['QOS']}"
            for each in _associations(spec)
        )
        write(root, "/etc/slurm/allowed_qos", *allowed)
        for conf in (slurm_conf(None), "/etc/slurm/controller/slurm.conf", *map(slurm_conf, spec.clusters)):
            provide(root, "job_submit.lua", str(Path(conf).with_name("job_submit.lua")))


def extra_seconds(spec: Rehearsal) -> int:
    """Return how much longer a start may take, to fill the database."""
    return 2 * len([*_before(spec), *_after(spec)])


def _setting(spec: Rehearsal, name: str, default: str) -> str:
    return {key.lower(): value for key, value in spec.slurm.items()}.get(name.lower(), default)


def _accounts(spec: Rehearsal) -> dict[str, dict[str, str]]:
    """Return each account with its settings. Where only QoS are declared there is one, named after the user."""
    accounts = spec.accounts or ({USER: {}} if spec.qos else {})
    return {name: {"QOS": ",".join({"normal": {}} | spec.qos)} | own for name, own in accounts.items()}


def _associations(spec: Rehearsal) -> Iterator[SavedAssociation]:
    """Yield the user's associations, first those of the default account."""
    saved = spec.associations if isinstance(spec, Twin) else []
    for name, account in _accounts(spec).items():
        own = {each.partition: each for each in saved if each.account == name}
        for partition in account["Partitions"].split(",") if "Partitions" in account else own or [None]:
            like = own.get(partition) or own.get(None) or SavedAssociation(account=name)
            yield like.model_copy(update={"partition": partition})


def _before(spec: Rehearsal) -> Iterator[str]:
    """Yield the commands that run before any controller starts, since one needs its QoS and accounts at once."""
    if spec.enforces_accounts:
        yield _command("add", "cluster", ",".join((_setting(spec, "ClusterName", "rehearsal"), *spec.clusters)))
    accounts = {name: {key: own[key] for key in own if key != "Partitions"} for name, own in _accounts(spec).items()}
    for kind, named, built_in in (("qos", spec.qos, "normal"), ("account", accounts, "root")):
        if words := _words(named.get(built_in, {})):
            yield _command("modify", kind, "where", f"name={built_in}", "set", *words)
        for names, words in _alike((name, _words(own)) for name, own in named.items() if name != built_in):
            yield _command("add", kind, f"name={names}", *words)
    users = [
        (each.account, [f"partition={each.partition}"] * bool(each.partition) + _words(each.limits))
        for each in _associations(spec)
    ]
    # The first account that a user is given is the default.
    for names, words in (*users[:1], *_alike(users[1:])):
        yield _command("add", "user", f"name={USER}", f"account={names}", *words)


def _alike(named: Iterable[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    """Join the names that have the same settings, since each command takes half a second."""
    groups = defaultdict(list)
    for name, words in named:
        groups[tuple(words)].append(name)
    return [(",".join(names), list(words)) for words, names in groups.items()]


def _after(spec: Rehearsal) -> Iterator[str]:
    """Yield the commands that limit GPUs and the like, which the database knows only once a controller has started."""
    owners = [
        *(("qos", [f"name={name}"], limits) for name, limits in spec.qos.items()),
        *(("account", [f"name={name}"], limits) for name, limits in spec.accounts.items()),
        *(("user", _naming(each), each.limits) for each in _associations(spec)),
    ]
    for kind, naming, limits in owners:
        if words := _words(limits, is_late=True):
            yield _command("modify", kind, "where", *naming, "set", *words)


def _naming(association: SavedAssociation) -> list[str]:
    # With no partition named, a change would reach the account's associations for single partitions too.
    partition = association.partition or '""'
    return [f"name={USER}", f"account={association.account}", f"partition={partition}"]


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
