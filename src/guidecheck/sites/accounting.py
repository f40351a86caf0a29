"""Define a rehearsal's QoS and accounts, whose limits are written in the words of Slurm's accounting."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from guidecheck.errors import suggest
from guidecheck.syntax.durations import parse_duration

_FLAGS = (
    *("DenyOnLimit", "EnforceUsageThreshold", "NoDecay", "NoReserve", "OverPartQOS", "PartitionMaxNodes"),
    *("PartitionMinNodes", "PartitionTimeLimit", "RequiresReservation", "UsageFactorSafe"),
)
_AMOUNT = r"(cpu|mem|node|billing|(gres|license)/\w[\w.:+-]{0,99})=\d{1,15}[KMGTP]?"
_NAME = r"[\w+][\w.+@:-]{0,99}"


def minutes(value: object) -> int | None:
    """Return a time limit such as 90m or 1-12:00:00 in minutes, rounded up as Slurm does. None is unlimited."""
    text = str(value).strip().lower()
    if value is None or text in ("unlimited", "infinite"):
        return None
    seconds = 0.0
    with suppress(ValueError):
        seconds = parse_duration(text, bare_unit="m")
    if not 0 < seconds <= 365 * 86400:
        raise ValueError(f"{value!r} is not a time limit of up to a year: write 30m, 12h, 7d, 1-12:00:00 or unlimited")
    return math.ceil(seconds / 60)


def _like(pattern: str, example: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} cannot be read: write it like {example}")
        return text

    return check


def _flags(text: str) -> str:
    for flag in text.split(","):
        if flag not in _FLAGS:
            raise ValueError(f"{flag!r} is not a flag of a QoS. {suggest(flag, _FLAGS)}")
    return text


def _time(text: str) -> str:
    return str(minutes(text) or -1)


_count = _like(r"\d{1,9}", "4")
_amounts = _like(rf"{_AMOUNT}(,{_AMOUNT})*", "cpu=4,mem=8G,gres/gpu=1")
_names = _like(rf"{_NAME}(,{_NAME})*", "[one, two]")

_SHARED = {
    **dict.fromkeys(("MaxWall", "GrpWall"), _time),
    **dict.fromkeys(("MaxTRESPerJob", "MaxTRESPerNode", "MaxTRESMins", "GrpTRES", "GrpTRESMins"), _amounts),
    "GrpTRESRunMins": _amounts,
    **dict.fromkeys(("GrpJobs", "GrpSubmitJobs"), _count),
}
#: Each setting, with the function that checks its value.
OF_QOS = _SHARED | {
    **dict.fromkeys(("MinTRESPerJob", "MaxTRESPerUser", "MaxTRESPerAccount"), _amounts),
    **dict.fromkeys(("MaxJobsPerUser", "MaxJobsPerAccount", "MaxSubmitJobsPerUser", "MaxSubmitJobsPerAccount"), _count),
    "Flags": _flags,
}
OF_ACCOUNT = _SHARED | {
    **dict.fromkeys(("MaxJobs", "MaxSubmitJobs"), _count),
    **dict.fromkeys(("QOS", "Partitions"), _names),
    "DefaultQOS": _like(_NAME, "normal"),
}


def _settings(known: Mapping[str, Callable[[str], str]]) -> BeforeValidator:
    def check(given: object) -> object:
        if not isinstance(given, dict):
            return {} if given is None else given
        checked = {}
        for key, value in given.items():
            if key not in known:
                raise ValueError(f"{key!r} is not a setting that the rehearsal knows. {suggest(str(key), known)}")
            try:
                checked[key] = known[key](",".join(map(str, value)) if isinstance(value, list) else str(value))
            except ValueError as error:
                raise ValueError(f"in {key}, {error}") from None
        return checked

    return BeforeValidator(check)


def _schema(known: Mapping[str, object]) -> WithJsonSchema:
    return WithJsonSchema(
        {"type": ["object", "null"], "properties": {key: {} for key in sorted(known)}, "additionalProperties": False}
    )


Qos = Annotated[dict[str, str], _settings(OF_QOS), _schema(OF_QOS)]
Account = Annotated[dict[str, str], _settings(OF_ACCOUNT), _schema(OF_ACCOUNT)]
