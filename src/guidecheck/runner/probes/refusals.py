"""Says what to write in place of an option that the scheduler refuses, from what the site has."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher, get_close_matches

from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.results.diagnosis.explanation import in_code
from guidecheck.runner.probes.prober import Prober
from guidecheck.schedulers.spec import Dialect
from guidecheck.syntax.durations import format_duration
from guidecheck.syntax.options import Option

_TIME = lazy_regex(r"(?:time|W)=.*|l=(?:walltime|[hs]_rt)=[^,]*")
_GPUS = lazy_regex(r"gres=gpu.*|gpus.*|l=n?gpus?=[^,]*")
_MOST_PARTITIONS = 6


def reason_in(refusal: str) -> str:
    """Return the first line of what the scheduler said, without the name of its command."""
    return re.sub(r"^((/\S*/)?\w+: )?(error: )?(allocation failure: )?", "", refusal.strip().partition("\n")[0])


def cure_for(prober: Prober, command: str, dialect: Dialect, option: Option) -> str:
    """Return the cure for an option that is refused."""
    form, value = dialect.forms.get(option.name), option.value or ""
    if not option.name:
        return "Remove what belongs to no option, or put it in quotes."
    if not option.known:
        meant = get_close_matches(option.name, dialect.options.values, n=1) if dialect.has_long_options else []
        return f"Did you mean `--{meant[0]}`?" if meant else "Remove the option."
    if form and not form.accepts(value):
        return f"Its value should be {form.wanted}."
    with suppress(SiteError):
        if cure := _from_the_site(prober, command, dialect, option):
            return cure
    return "Change the option to what the site allows, or remove it."


def choose_from(name: str, names: Sequence[str], noun: str) -> str:
    """Return the cure for a name that is not among those which exist. The most like it comes first."""
    others = sorted({*names} - {name}, key=lambda each: (-SequenceMatcher(None, name, each).ratio(), each))
    return f"Name {'another' if name in names else 'a'} {noun} that exists: {in_code(others)}." if others else ""


def _from_the_site(prober: Prober, command: str, dialect: Dialect, option: Option) -> str:
    scheduler, value = prober.scheduler_of(command), option.value or ""
    if option.name == dialect.partition:
        names = prober.once(["partitions", scheduler.name], lambda: scheduler.partition_names(prober.ask))
        return choose_from(value, names, dialect.partition_noun) if value not in names else ""
    if option.name == "qos":
        names = scheduler.qos_names(prober.ask)
        return choose_from(value, names, "QoS") if value.lower() not in names else ""
    is_time, is_gpus = (pattern.fullmatch(f"{option.name}={value}") for pattern in (_TIME, _GPUS))
    if not (is_time or is_gpus or option.name == "nodes"):
        return ""

    def ask() -> list[tuple[str, float, list[str], int]]:
        return [
            (
                each.name,
                each.max_time,
                sorted({gres for node in each.nodes for gres in node.gres if gres[:4] == "gpu:"}),
                len(each.nodes),
            )
            for each in scheduler.partitions(prober.ask)
            if each.state == "up"
        ]

    partitions, noun = prober.once(["partition limits", scheduler.name], ask), dialect.partition_noun
    if is_gpus:
        offers = [f"`{name}` has {in_code(gres, 'and')}" for name, _, gres, _ in partitions if gres]
        return f"Ask for GPUs that a {noun}'s nodes have: {'; '.join(offers[:_MOST_PARTITIONS])}." if offers else ""
    if not is_time:
        largest = sorted(partitions, key=lambda each: -each[3])[:_MOST_PARTITIONS]
        sizes = ", ".join(f"`{name}` has {count}" for name, *_, count in largest)
        return f"Ask for a number of nodes that the {noun} has and allows: {sizes}." if sizes else ""
    longest = sorted((each for each in partitions if each[1] < math.inf), key=lambda each: -each[1])
    limits = ", ".join(f"`{name}` {format_duration(most)}" for name, most, *_ in longest[:_MOST_PARTITIONS])
    return f"Ask for a time that is allowed; the {noun}s' limits are: {limits}." if limits else ""
