"""Judges requests by the limits in a snapshot, with the rules that serve for a live site."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any

from guidecheck.done import Done
from guidecheck.schedulers.slurm.limits import (
    QOS_TRES_LIMITS,
    TRES_LIMITS,
    Accounting,
    Association,
    Limits,
    NodeGroup,
    PartitionLimits,
    Qos,
    parse_tres,
)
from guidecheck.schedulers.slurm.policy import Policy

_OF_PARTITION = {each.name for each in fields(PartitionLimits)}


class SavedPolicy(Policy):
    """Take from a snapshot's keys what a `Policy` would ask its site. Whatever else it asks gets no answer."""

    def __init__(self, snapshot: Mapping[str, Any]) -> None:
        super().__init__(lambda argv: Done(1, b"", b""))
        self._saved = snapshot

    @cached_property
    def config(self) -> dict[str, str]:
        # A partition's saved lists name each account that they admit, as they had to before this version.
        config = {"SLURM_VERSION": "22.05", **self._saved["settings"]}
        return config | ({"JobSubmitPlugins": "unknown"} if self._saved["submit_plugin"] else {})

    @cached_property
    def _partitions(self) -> dict[str, PartitionLimits]:
        return {
            name: PartitionLimits(
                name,
                is_default=each["default"],
                is_exclusive=each["exclusive"],
                **{key: value for key, value in each.items() if key in _OF_PARTITION and value},
            )
            for name, each in self._saved["partitions"].items()
        }

    @cached_property
    def _nodes(self) -> list[NodeGroup]:
        return [
            NodeGroup(name, each["count"], each["cpus"], each["memory"], each["gres"], frozenset(each["features"]))
            for each in self._saved["nodes"]
            for name in each["partitions"]
            if each["cpus"] and each["memory"]
        ]

    @cached_property
    def _accounting(self) -> Accounting:
        qos = {
            name: Qos(
                name,
                _limits(words),
                frozenset(_list(words, "Flags")),
                float(words.get("LimitFactor", 1)) or 1,
                float(words.get("UsageFactor", 1)),
            )
            for name, words in self._saved["qos"].items()
        }
        saved = self._saved["associations"]
        associations = [
            Association(
                each["account"],
                each["partition"] or "",
                _limits(each["limits"]),
                _list(each["limits"], "QOS"),
                each["limits"].get("DefaultQOS", ""),
            )
            for each in saved
        ]
        return Accounting(qos, associations, next((each["account"] for each in saved if each["default"]), ""))


def _limits(words: Mapping[str, str]) -> Limits:
    submit = words.get("MaxSubmitJobsPerUser") or words.get("MaxSubmitJobs")
    return Limits(
        max_wall=max(int(words.get("MaxWall", 0)), 0) or None,
        max_submit=int(submit) if submit else None,
        **{key: parse_tres(words.get(word, "")) for key, word in (TRES_LIMITS | QOS_TRES_LIMITS).items()},
    )


def _list(words: Mapping[str, str], key: str) -> tuple[str, ...]:
    return tuple(filter(None, words.get(key, "").split(",")))
