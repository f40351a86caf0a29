"""Tells, from the reason for which Slurm keeps a job waiting, whether the job can ever start."""

import re
from collections.abc import Callable, Mapping

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Obstacle
from guidecheck.schedulers.slurm.policy import Policy

_UNIT = "(?i:cpu|mem|memory|node|gres|license|billing|energy|bb|unknown)"
#: An allocation that is used up, or an account that is closed. Minutes that running jobs hold ("RunMinutes") come back.
SPENT = lazy_regex(rf"(Assoc|QOS)Grp({_UNIT}Minutes|Wall|Submit)")
_OF_ITSELF = lazy_regex("DependencyNeverSatisfied|BadConstraints")
_OF_ONE_JOB = lazy_regex(
    r"Partition(TimeLimit|Config)|MaxMemPerLimit|QOSMin|(QOS|Assoc)Max\w*Per(Job|Node)|(QOS|Account)NotAllowed"
    r"|.*not.permitted.to.use.this.partition"
)
# Other jobs may be using up these limits, and PartitionNodeLimit is also said of nodes that are only down.
_MAYBE = lazy_regex(rf"PartitionNodeLimit|(QOS)?Max{_UNIT}Per(User|Account)|(Assoc|QOS)Grp{_UNIT}(Limit)?$")
# With --time-min, these are shown until the backfill scheduler has lowered the job's time.
_OF_TIME = lazy_regex("Partition(TimeLimit|Config)")


def may_be_final(reason: str) -> bool:
    """Return whether waiting may never cure this reason. `obstacle_of` then settles it."""
    return any(each.match(reason) for each in (SPENT, _OF_ITSELF, _OF_ONE_JOB, _MAYBE))


def obstacle_of(reason: str, show_job: Callable[[], Mapping[str, str]], policy: Policy) -> Obstacle | None:
    """Return why a waiting job can never start, or None if it may. `show_job` gives the fields of its record."""
    if SPENT.match(reason):
        return Obstacle(f"{reason}.", ("account",), is_spent=True)
    if _OF_ITSELF.match(reason):
        return Obstacle(f"{reason}.")
    job = show_job()
    values = _as_options(job)
    # The reason is that of whichever partition or QoS was tried last.
    has_choice = "," in values.get("partition", "") + values.get("qos", "")
    may_shorten = "time-min" in values and _OF_TIME.match(reason)
    if _OF_ONE_JOB.match(reason) and job and not has_choice and not may_shorten:
        account = ["account"] if re.search("Assoc|[Aa]ccount|Config", reason) else []
        return Obstacle(f"{reason}.", ("partition", "qos", *account))
    found = policy.obstacle(values) if job else None
    return found and Obstacle(f"{reason}. {found.message}", ("partition", "qos", *found.options), found.is_spent)


def _as_options(job: Mapping[str, str]) -> dict[str, str]:
    """Return the options that would ask for a job, from its record."""
    fields = {
        "partition": "Partition",
        "qos": "QOS",
        "account": "Account",
        "time": "TimeLimit",
        "time-min": "TimeMin",
        "nodes": "NumNodes",
        "mem": "MinMemoryNode",
        "mem-per-cpu": "MinMemoryCPU",
        "gres": "TresPerNode",
    }
    values = {option: job[key] for option, key in fields.items() if job.get(key, "N/A") not in ("N/A", "(null)")}
    values["ntasks"] = job.get("NumCPUs", "").partition("-")[0]
    values["gpus"] = "".join(re.findall(r"gres[/:]gpu:([^,]+)", job.get("TresPerJob", ""))[:1])
    return values
