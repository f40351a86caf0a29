"""Turns Slurm's limits into the keys of a snapshot, where a QoS's and an account's are in sacctmgr's words."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from guidecheck.done import Ask, output_of
from guidecheck.errors import SiteError
from guidecheck.schedulers.slurm import limits
from guidecheck.schedulers.slurm.limits import QOS_TRES_LIMITS, TRES_LIMITS, Accounting, Limits, Qos

_SETTINGS = ("EnforcePartLimits", "MaxArraySize", "MaxMemPerCPU", "MaxMemPerNode", "MaxTasksPerNode")
_ENFORCED = ("associations", "limits", "qos", "safe")
_FLAGS = ("DenyOnLimit", "OverPartQOS", "PartitionMaxNodes", "PartitionMinNodes", "PartitionTimeLimit")
# What a request can be counted in. `billing` would need each partition's weights.
_COUNTED = re.compile(r"cpu|mem|node|(gres|license)/\w[\w.:+-]{0,99}", re.ASCII)
_NAME = re.compile(r"\w[\w.+@:-]{0,99}", re.ASCII)
#: A snapshot is shared, so an account or a QoS that has the user's name takes that of the rehearsal's user.
_OWN = "student"
#: It stands for the names in a partition's list that are not the user's.
_OTHERS = "_others"


def read_policy(ask: Ask) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """Return what decides whether a job may run: more keys for each partition, and keys for the snapshot itself."""
    config, partitions = limits.read_config(ask), limits.read_partitions(ask)
    if not config:
        raise SiteError("`scontrol show config` gave no answer.")
    settings = {key: config[key] for key in _SETTINGS if re.fullmatch(r"NO|ALL|ANY|\d+", config.get(key, ""))}
    accounting, user = Accounting(), ""
    if enforced := [word for word in _ENFORCED if word in config.get("AccountingStorageEnforce", "").split(",")]:
        settings["AccountingStorageEnforce"] = ",".join(enforced)
        user = output_of(ask, "id", "-un").strip()
        accounting = limits.read_accounting(ask, config.get("ClusterName", ""), user)
    own = [each for each in accounting.associations if _NAME.fullmatch(each.account)]
    own = [each for each in own if not each.partition or each.partition in partitions]
    accounts = {each.account for each in own}
    usable = {name for each in own for name in (*each.qos, each.default_qos)}
    if "qos" not in enforced:
        usable = {*accounting.qos}
    wanted = {*usable, *(each.qos for each in partitions.values())} if own else set()
    qos = {name for name in accounting.qos if name in wanted and _NAME.fullmatch(name)}

    def shown(name: str) -> str:
        return _OWN if name == user.lower() else name

    def among(names: Collection[str], known: Collection[str]) -> list[str]:
        return sorted(shown(name) for name in names if name in known)

    def only(names: Collection[str], known: Collection[str]) -> list[str]:
        return among(names, known) or [_OTHERS] * bool(names and known)

    more = {
        name: {
            "default_time": each.default_time,
            "qos": shown(each.qos) if each.qos in qos else None,
            "allow_accounts": only(each.allow_accounts, accounts),
            "deny_accounts": [] if each.allow_accounts else among(each.deny_accounts, accounts),
            "allow_qos": only(each.allow_qos, qos),
            "deny_qos": [] if each.allow_qos else among(each.deny_qos, qos),
        }
        for name, each in partitions.items()
    }
    associations = [
        {
            "account": shown(each.account),
            "partition": each.partition or None,
            "default": each.account == accounting.default_account,
            "limits": _words(each.limits, "MaxSubmitJobs")
            | _given({"QOS": ",".join(among(each.qos, qos)), "DefaultQOS": "".join(among([each.default_qos], qos))}),
        }
        for each in sorted(own, key=lambda each: (each.account, each.partition))
    ]
    saved_qos = {shown(name): _qos_words(accounting.qos[name]) for name in sorted(qos)}
    return more, {"settings": settings, "qos": saved_qos, "associations": associations}


def _qos_words(qos: Qos) -> dict[str, str]:
    flags = ",".join(flag for flag in _FLAGS if flag in qos.flags)
    factor = f"{qos.limit_factor:g}" if qos.limit_factor != 1 else None
    return _words(qos.limits, "MaxSubmitJobsPerUser") | _given({"Flags": flags, "LimitFactor": factor})


def _words(own: Limits, submit: str) -> dict[str, str]:
    amounts = {
        word: ",".join(f"{name}={count}" for name, count in getattr(own, key).items() if _COUNTED.fullmatch(name))
        for key, word in (TRES_LIMITS | QOS_TRES_LIMITS).items()
    }
    return _given({"MaxWall": own.max_wall, **amounts, submit: own.max_submit})


def _given(words: Mapping[str, object]) -> dict[str, str]:
    return {word: str(value) for word, value in words.items() if value not in (None, "")}
