"""Runs a page's probes, and gives each a result."""

import time
from dataclasses import replace
from typing import Any

from guidecheck.pages import Block, Page
from guidecheck.plan.probes.model import CommandProbe, NameProbe, PathProbe
from guidecheck.plan.probes.planner import ModuleProbe, Probe, plan_probes
from guidecheck.results import Result, Status
from guidecheck.runner.access import Access
from guidecheck.runner.failure import failure_in, last_lines
from guidecheck.runner.probes.lasting import lasting_prober
from guidecheck.runner.probes.lookups import probe_commands, probe_names, probe_paths
from guidecheck.runner.probes.modules import probe_modules
from guidecheck.runner.probes.prober import Prober, Words
from guidecheck.runner.probes.requests import probe_request
from guidecheck.runner.probes.verdict import Verdict
from guidecheck.sites import Site


def blank_probe_result(site: Site, path: str, probe: Probe) -> Result:
    """Return a probe's result before anything is known of it."""
    name = f"{path}::{site.name}::{probe.name}"
    return Result(name, site.name, site.target, "probe", path, probe.block.line, Status.BLOCKED, digest=probe.digest)


def _diagnosis(verdict: Verdict) -> dict[str, Any]:
    """Return a verdict's cause and cure, as they are stored. The first line of its message only says them again."""
    if not (explanation := verdict.explanation):
        return {}
    if not explanation.cause:
        return explanation.as_details(verdict.message)
    return explanation.as_details(verdict.message.partition("\n")[2] or last_lines(verdict.output))


def first_load(probe: Probe) -> Words:
    """Return the load that a probe will ask of a fresh login, if it begins with one."""
    if not isinstance(probe, ModuleProbe) or probe.unchecked:
        return ()
    return next((each.words if each.call.loads else () for each in (*probe.history, *probe.calls)), ())


class ProbeRun:
    """Runs probes in any order. Nothing is done on the site until one needs it. `close` must follow."""

    def __init__(self, access: Access, page: Page, path: str, probes: list[Probe] | None = None) -> None:
        """Plan the page's probes, unless `probes` gives them."""
        self._access, self._page, self._path = access, page, path
        self._probes = {each.name: each for each in (plan_probes(page, access.site) if probes is None else probes)}
        self.names = list(self._probes)
        lasting = lasting_prober(access)
        self._prober, self._owns_prober = lasting or Prober(access), lasting is None
        # Only `replace` and an annotation's command can bring in what a login tells.
        fills = access.site.replace or page.replace or access.site.rehearsal.replace
        self._needs_account = bool(fills) or any(each.annotation.line for each in page.blocks)

    def names_on(self, block: Block) -> list[str]:
        return [name for name, probe in self._probes.items() if probe.block.place.order == block.place.order]

    def result(self, name: str) -> Result:
        began, verdicts = time.monotonic(), []
        failure = failure_in(lambda: verdicts.append(self._verdict(name)), self._access.run.root)
        verdict = Verdict(failure.status, failure.message) if failure else verdicts[0]
        probe = self._probes[name]
        if (known := probe.block.annotation.known) is not None and verdict.status is Status.FAILED:
            verdict = replace(verdict, status=Status.KNOWN, message=f"{known}\n{verdict.message}", explanation=None)
        return replace(
            blank_probe_result(self._access.site, self._path, probe),
            status=verdict.status,
            message=verdict.message,
            line=verdict.line or probe.block.line,
            command=verdict.command,
            output=verdict.output[-8000:],
            adaptations=(*probe.adaptations, *verdict.adaptations),
            details=verdict.details | _diagnosis(verdict),
            seconds=round(time.monotonic() - began, 3),
        )

    def _verdict(self, name: str) -> Verdict:
        if self._needs_account and not self._probes[name].unchecked:
            account = self._prober.session.account
            # The same for every worker, so that their questions are.
            account = replace(account, home=account.real_home)
            # A look-up is planned once: with the account filled in, another might take its number.
            again = plan_probes(self._page, self._access.site, account, with_lookups=False)
            self._probes |= {each.name: each for each in again}
            self._needs_account = False
        probe = self._probes[name]
        if probe.unchecked:
            return Verdict(Status.UNCHECKED, probe.unchecked)
        if isinstance(probe, ModuleProbe):
            return probe_modules(self._prober, probe)
        if isinstance(probe, PathProbe):
            return probe_paths(self._prober, probe)
        if isinstance(probe, CommandProbe):
            return probe_commands(self._prober, probe)
        if isinstance(probe, NameProbe):
            return probe_names(self._prober, probe)
        return probe_request(self._prober, probe)

    def close(self, clean_up: bool = True) -> list[Result]:
        if self._owns_prober:
            self._prober.close()
        return []
