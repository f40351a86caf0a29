"""Turns Slurm's limits into the keys of a snapshot, where a QoS's and an account's are in sacctmgr's words."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from guidecheck.done import Ask, output_of
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.inventory import OWN_NAME
from guidecheck.schedulers.slurm import limits
from guidecheck.schedulers.slurm.limits import QOS_TRES_LIMITS, TRES_LIMITS, Accounting, Limits, Qos

_SETTINGS = ("EnforcePartLimits", "MaxArraySize", "MaxMemPerCPU", "MaxMemPerNode", "MaxTasksPerNode")
_ENFORCED = ("associations", "limits", "qos", "safe")
_FLAGS = ("DenyOnLimit", "OverPartQOS", "PartitionMaxNodes", "PartitionMinNodes", "PartitionTimeLimit")
# What a request can be counted in. `billing` would need each partition's weights.
_COUNTED = lazy_regex(r"cpu|mem|node|(gres|license)/\w[\w.:+-]{0,99}", re.ASCII)
_NAME = lazy_regex(r"\w[\w.+@:-]{0,99}", re.ASCII)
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
    above = {name: limits.read_ancestors(ask, config.get("ClusterName", ""), name) for name in accounts}
    usable = {name for each in own for name in (*each.qos, each.default_qos)}
    if "qos" not in enforced:
        usable = {*accounting.qos}
    wanted = {*usable, *(each.qos for each in partitions.values())} if own else set()
    qos = {name for name in accounting.qos if name in wanted and _NAME.fullmatch(name)}

    def shown(name: str) -> str:
        return OWN_NAME if name == user.lower() else name

    def among(names: Collection[str], known: Collection[str]) -> list[str]:
        return sorted(shown(name) for name in names if name in known)

    def only(names: Collection[str], known: Collection[str]) -> list[str]:
        return among(names, known) or [_OTHERS] * bool(names and known)

    def with_children(names: Collection[str], if_hidden: bool) -> set[str]:
        """Add the user's accounts that lie below one of these, where Slurm counts them as named."""
        if not names or config.get("SLURM_VERSION", "99") < "23":
            return {*names}
        hidden = (name for name in accounts if if_hidden and "root" not in above[name])
        return {*names, *hidden, *(name for name in accounts if above[name].keys() & names)}

    more = {
        name: {
            "default_time": each.default_time,
            "exclusive": each.is_exclusive,
            "qos": shown(each.qos) if each.qos in qos else None,
            "allow_accounts": only(with_children(each.allow_accounts, True), accounts),
            "deny_accounts": [] if each.allow_accounts else among(with_children(each.deny_accounts, False), accounts),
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
            "limits": _words(_within(each.limits, above[each.account].values()), "MaxSubmitJobs")
            | _given({"QOS": ",".join(among(each.qos, qos)), "DefaultQOS": "".join(among([each.default_qos], qos))}),
        }
        for each in sorted(own, key=lambda each: (each.account, each.partition))
    ]
    saved_qos = {shown(name): _qos_words(accounting.qos[name]) for name in sorted(qos)}
    plugin = limits.may_rewrite(config)
    return more, {"settings": settings, "submit_plugin": plugin, "qos": saved_qos, "associations": associations}


def _within(own: Limits, accounts: Collection[Limits]) -> Limits:
    """Return an association's limits, lowered to what the accounts above it may have at one time."""
    groups = [each.group for each in (own, *accounts)]
    names = sorted({name for group in groups for name in group})
    return replace(own, group={name: min(group[name] for group in groups if name in group) for name in names})


def _qos_words(qos: Qos) -> dict[str, str]:
    flags = ",".join(flag for flag in _FLAGS if flag in qos.flags)
    factors = {"LimitFactor": qos.limit_factor, "UsageFactor": qos.usage_factor}
    changed = {word: f"{factor:f}".rstrip("0").rstrip(".") for word, factor in factors.items() if factor != 1}
    return _words(qos.limits, "MaxSubmitJobsPerUser") | _given({"Flags": flags, **changed})


def _words(own: Limits, submit: str) -> dict[str, str]:
    amounts = {
        word: ",".join(f"{name}={count}" for name, count in getattr(own, key).items() if _COUNTED.fullmatch(name))
        for key, word in (TRES_LIMITS | QOS_TRES_LIMITS).items()
    }
    return _given({"MaxWall": own.max_wall, **amounts, submit: own.max_submit})


def _given(words: Mapping[str, object]) -> dict[str, str]:
    return {word: str(value) for word, value in words.items() if value not in (None, "")}
