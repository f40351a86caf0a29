"""Keeps in a snapshot what a queue offers, and judges a request by that.

A queue's `limits` has a key for each of them: `pe.smp: pe_slots`, `resource.rmem: memory` and `project.demo: open`.
"""

import re
from collections.abc import Mapping
from typing import Any

from guidecheck.errors import suggest
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Obstacle
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.settings import Record, Settings, environments_of, matching, on_any_host

# The resources that come with Grid Engine, and their short names.
_BUILT_IN = lazy_regex(
    r"[hs]_(core|cpu|data|fsize|rss|rt|stack|vmem)|m_\w+|(mem|swap|virtual)_(free|total|used|rate|rsvd)|(np_)?load_\w+"
    r"|arch|calendar|cpu|display_win_gui|hostname|min_cpu_interval|num_proc|qname|rerun|seq_no|slots|tmpdir"
    r"|[achpqs]|[msv][ftu]|n?l[alms]|dwg|core|socket|thread|u?topo|mci|re|seq|sr|srsv|tmp"
)
_KINDS = {"MEMORY": "memory", "INT": "number", "DOUBLE": "number", "TIME": "time", "BOOL": "boolean"}


def limits_of(settings: Settings, queue: Record) -> dict[str, str]:
    """Return what a snapshot saves of a queue, beside its time limit."""
    limits = {"shell_start_mode": on_any_host(queue.get("shell_start_mode", "posix_compliant"))[0]}
    for name in environments_of(queue):
        limits[f"pe.{name}"] = settings.environment(name).get("allocation_rule", "").lstrip("$") or "fill_up"
    for name, resource in settings.resources.items():
        names = (each for each in (name, resource.shortcut) if not _BUILT_IN.fullmatch(each))
        limits |= {f"resource.{each}": _KINDS.get(resource.kind, "string") for each in names}
    limits |= {f"project.{name}": "open" for name in settings.projects}
    return {key: value for key, value in sorted(limits.items()) if re.fullmatch(r"[\w.+-]{1,100}", key, re.ASCII)}


def _offered(limits: Mapping[str, str], kind: str) -> dict[str, str]:
    """Return the entries of one kind in a queue's saved limits: pe, resource or project."""
    return {key.partition(".")[2]: value for key, value in limits.items() if key.startswith(f"{kind}.")}


def obstacle(snapshot: Mapping[str, Any], values: Mapping[str, str]) -> Obstacle | None:
    """Return why no saved queue could run a job with these options. An unknown queue is another rule's."""
    saved = snapshot["partitions"]
    queues = [saved[name] for name in matching(list(saved), values.get("q", ""))]
    if not queues or "soft" in values:
        return None
    asked, known = sge.pairs(values.get("l", "")), _offered(queues[0]["limits"], "resource")
    for name in asked:
        if name not in known and not _BUILT_IN.fullmatch(name):
            return Obstacle(f"There is no resource {name}. {suggest(name, known)}".strip(), ("l",))
    if name := values.get("pe", "").partition(" ")[0]:
        names = {each for queue in queues for each in _offered(queue["limits"], "pe")}
        queues = [queue for queue in queues if matching(list(_offered(queue["limits"], "pe")), name)]
        if not queues:
            return Obstacle(f"Its queues have no parallel environment {name}. {suggest(name, names)}".strip(), ("pe",))
    seconds, minutes = sge.parse_time(asked.get("h_rt", "")), [queue["max_time"] for queue in queues]
    if seconds and all(minutes) and seconds > max(minutes) * 60:
        allowed = sge.format_time(max(minutes) * 60)
        return Obstacle(f"It asks for h_rt={asked['h_rt']}, and its queues allow {allowed}.", ("l",))
    return None
