"""Define the QoS and accounts of a rehearsal or a snapshot. Their limits have the names that Slurm gives them."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from guidecheck.errors import suggest
from guidecheck.syntax.durations import parse_duration

_FLAGS = (
    *("DenyOnLimit", "EnforceUsageThreshold", "NoDecay", "NoReserve", "OverPartQOS", "PartitionMaxNodes"),
    *("PartitionMinNodes", "PartitionTimeLimit", "RequiresReservation", "UsageFactorSafe"),
)
_AMOUNT = r"(cpu|mem|node|billing|(gres|license)/\w[\w.:+-]{0,99})=\d{1,20}[KMGTP]?"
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


def _advice(word: str, known: Collection[str]) -> str:
    """Return the known word that is nearest, whatever its case, or else the list of them."""
    by_lower = {each.lower(): each for each in known}
    nearest = get_close_matches(word.lower(), by_lower, n=1)
    return f"Did you mean '{by_lower[nearest[0]]}'?" if nearest else suggest(word, known)


def _flags(text: str) -> str:
    for flag in text.split(","):
        if flag not in _FLAGS:
            raise ValueError(f"{flag!r} is not a flag of a QoS. {_advice(flag, _FLAGS)}")
    return text


def _time(text: str) -> str:
    return text if re.fullmatch(r"-1|[1-9][0-9]{0,8}", text) else str(minutes(text) or -1)


_count = _like(r"\d{1,10}", "4")
_factor = _like(r"\d{1,20}(\.\d{1,9})?", "1.5")
_amounts = _like(rf"{_AMOUNT}(,{_AMOUNT})*", "cpu=4,mem=8G,gres/gpu=1")
_names = _like(rf"{_NAME}(,{_NAME})*", "[one, two]")

_Known = Mapping[str, tuple[Callable[[str], str], str]]

_SHARED: _Known = {
    "MaxWall": (_time, "The longest time limit of a job, such as 10m."),
    "MaxTRESPerJob": (_amounts, "The most that a job may have, such as cpu=4,mem=8G,gres/gpu=1."),
    "MaxTRESPerNode": (_amounts, "The most that a job may have on one node."),
    "MaxTRESMinsPerJob": (_amounts, "The most that a job may have, times its minutes."),
    "GrpWall": (_time, "The time that all jobs together may run."),
    "GrpTRES": (_amounts, "The most that all running jobs may have."),
    "GrpTRESMins": (_amounts, "The allocation: what all jobs together may have, times their minutes."),
    "GrpTRESRunMins": (_amounts, "The most that all running jobs may have, times the minutes that they have left."),
    "GrpJobs": (_count, "The most jobs that may run."),
    "GrpSubmitJobs": (_count, "The most jobs that may run or wait."),
}
#: Each setting, with the function that checks its value, and its description.
OF_QOS: _Known = {
    **_SHARED,
    "Flags": (_flags, "Flags, such as DenyOnLimit, which refuses a job that would wait for ever."),
    "LimitFactor": (_factor, "What an account's limits on resources are multiplied by."),
    "UsageFactor": (_factor, "What the minutes that a job is charged are multiplied by."),
    "MinTRESPerJob": (_amounts, "The least that a job must have."),
    "MaxTRESPerUser": (_amounts, "The most that a user's running jobs may have."),
    "MaxTRESPerAccount": (_amounts, "The most that an account's running jobs may have."),
    "MaxJobsPerUser": (_count, "The most jobs of a user that may run."),
    "MaxJobsPerAccount": (_count, "The most jobs of an account that may run."),
    "MaxSubmitJobsPerUser": (_count, "The most jobs of a user that may run or wait."),
    "MaxSubmitJobsPerAccount": (_count, "The most jobs of an account that may run or wait."),
}
OF_ACCOUNT: _Known = {
    **_SHARED,
    "MaxJobs": (_count, "The most jobs of a user that may run."),
    "MaxSubmitJobs": (_count, "The most jobs of a user that may run or wait."),
    "QOS": (_names, "The QoS that it may use. Default: all."),
    "DefaultQOS": (_like(_NAME, "normal"), "The QoS of a job that names none."),
    "Partitions": (_names, "The partitions that it may use. Default: all."),
}


def _settings(known: _Known) -> BeforeValidator:
    def check(given: object) -> object:
        if not isinstance(given, dict):
            return {} if given is None else given
        checked = {}
        for key, value in given.items():
            if key not in known:
                raise ValueError(f"{key!r} is not a known setting. {_advice(str(key), known)}")
            try:
                checked[key] = known[key][0](",".join(map(str, value)) if isinstance(value, list) else str(value))
            except ValueError as error:
                raise ValueError(f"in {key}, {error}") from None
        return checked

    return BeforeValidator(check)


def _schema(known: _Known) -> WithJsonSchema:
    properties = {key: {"description": description} for key, (_, description) in known.items()}
    return WithJsonSchema({"type": ["object", "null"], "properties": properties, "additionalProperties": False})


Qos = Annotated[dict[str, str], _settings(OF_QOS), _schema(OF_QOS)]
Account = Annotated[dict[str, str], _settings(OF_ACCOUNT), _schema(OF_ACCOUNT)]
