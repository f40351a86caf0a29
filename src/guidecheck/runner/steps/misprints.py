"""Notes what a command printed in place of the shown output, with what must be kept off a page."""

import re
from collections.abc import Iterable
from contextlib import suppress

from guidecheck.errors import SiteError
from guidecheck.pages import Block
from guidecheck.plan import Command
from guidecheck.results.misprint import Misprint
from guidecheck.runner.steps.context import PageContext
from guidecheck.schedulers import SUPPORTED

_NAMES = "uname -n; hostname -I"


def misprint(page: PageContext, block: Block, command: Command, status: int, printed: str) -> list[Misprint]:
    """Return one misprint, or none if the site cannot be asked for its names."""
    session = page.session
    with suppress(SiteError):
        names = session.connection.relay.run(_NAMES).stdout.split()
        # A scheduler may list nodes as `n[01-04],gpu7`.
        nodes = [task.node for job in session.tracker.jobs for task in job.tasks.values()]
        # A short srun may have ended before its node was seen.
        for spec in SUPPORTED.values():
            if spec.list_nodes and session.site.scheduler in (None, spec.name):
                nodes += session.capture(f"{spec.list_nodes} 2>/dev/null").stdout.split()
        lists = (re.sub(r"\[.*?\]", "0", each) for each in nodes)
        names += [node for each in lists for node in each.split(",") if node != "n/a"]
        public = {host.lower() for host in session.site.hosts}
        private = {each for each in hosts_in(printed, [*names, session.access.route.host or ""]) if each not in public}
        private |= {home for home in [session.account.real_home] if home and home in printed}
        sought = [page.ids.bind(line) for line in command.shown]
        return [Misprint(command.line - block.first_line, status, printed, sought, page.ids.examples, sorted(private))]
    return []


def hosts_in(text: str, names: Iterable[str]) -> set[str]:
    """Return each mention of these machines, with its domain, and of those whose names differ only by a number."""
    patterns = []
    for name in filter(None, names):
        if re.fullmatch(r"[\d.]+|.*:.*", name):
            patterns.append(rf"{re.escape(name)}(?!\.\d)")
        elif name != "localhost":
            alike = r"\d+".join(map(re.escape, re.split(r"\d+", name.partition(".")[0])))
            patterns.append(rf"{alike}(?:-[a-z]+\d*)?(?:\.[a-z][a-z\d-]*)*")
    found = re.findall(rf"(?i)(?<![^\W_])(?:{'|'.join(patterns)})(?![^\W_])", text) if patterns else []
    return set(found)
