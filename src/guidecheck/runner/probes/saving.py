"""Asks a site what its pages' look-ups would, so that a snapshot can answer them offline."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from guidecheck.plan.probes.mentions import held_modules
from guidecheck.plan.probes.model import CommandProbe, MentionProbe, NameProbe, PathProbe, Probe
from guidecheck.plan.probes.paths import site_path
from guidecheck.runner.probes.lookups import qos_names
from guidecheck.runner.probes.modules import states_after
from guidecheck.runner.probes.prober import Prober
from guidecheck.sites.snapshot import MODULE_NAME, PROGRAM, WORD


def saved_lookups(prober: Prober, probes: Iterable[Probe]) -> dict[str, Any]:
    """Return a snapshot's keys for the paths, commands and QoS that these probes name. Raises SiteError."""
    paths: dict[str, str] = {}
    commands: dict[str, bool] = {}
    qos: dict[str, bool] = {}
    programs: dict[str, set[str]] = defaultdict(set)
    variables: dict[str, dict[str, str]] = defaultdict(dict)
    for probe in probes:
        if isinstance(probe, PathProbe) and not prober.access.site.is_rehearsal:
            named = [use.path for use in probe.uses]
            named += _below_variables(prober, probe, variables) if isinstance(probe, MentionProbe) else ()
            paths |= {place: state for state, place in map(prober.path_state, named)}
        elif isinstance(probe, CommandProbe) and prober.has("module"):
            commands |= {use.name: prober.finds((), use.name) for use in probe.uses}
            _add_programs(prober, probe, programs)
        elif isinstance(probe, NameProbe) and probe.kind == "qos" and (listed := qos_names(prober)):
            qos |= {name: name.lower() in listed for name in probe.names if re.fullmatch(WORD, name)}
    return {
        "paths": paths,
        "commands": commands,
        "programs": {
            module: sorted(name for name in names if re.fullmatch(PROGRAM, name))
            for module, names in programs.items()
            if re.fullmatch(MODULE_NAME, module)
        },
        "named_qos": qos,
        "variables": dict(variables),
    }


def _below_variables(prober: Prober, probe: MentionProbe, variables: dict[str, dict[str, str]]) -> Iterator[str]:
    """Yield the paths that start with a variable of the page's modules, and add its value unless that is personal."""
    state = states_after(prober, probe.calls)[-1] if probe.variables and prober.has("module") else None
    for use in probe.variables:
        if state and not prober.value((), use.name):
            value = prober.value(state, use.name).rstrip("/")
            is_personal = prober.session.connection.relay.user in value.split("/")
            if site_path(value) == value and not is_personal:
                variables[held_modules(probe.calls)][use.name] = value
                yield from filter(None, [value and site_path(value + use.rest)])


def _add_programs(prober: Prober, probe: CommandProbe, programs: dict[str, set[str]]) -> None:
    """Add what each module brings. Alone, it brings that of the modules which it loads too."""
    for each, state in zip(probe.calls, states_after(prober, probe.calls), strict=True):
        for name in each.call.loads if state else ():
            alone = ("module", "load", name)
            loads_alone = prober.load((), alone).worked
            programs[name].update(prober.brought((alone,)) if loads_alone else ())
            if state and (len(each.call.loads) == 1 or not loads_alone):
                programs[name].update(prober.brought(state))
