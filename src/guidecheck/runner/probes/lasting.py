"""Keeps one Prober for each site, which all the pages of a run share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from guidecheck.runner.access import Access, Run

if TYPE_CHECKING:
    from guidecheck.runner.probes.prober import Prober

_lasting: dict[str, tuple[dict[str, "Prober"], bool]] = {}


@contextmanager
def lasting_probers(run: Run, is_alone: bool = False) -> Iterator[None]:
    """Have all the pages of the run share one Prober for each site. `is_alone` says that there is no other worker."""
    _lasting[run.id] = ({}, is_alone)
    try:
        yield
    finally:
        for prober in _lasting.pop(run.id)[0].values():
            prober.close()


def lasting_prober(access: Access) -> "Prober | None":
    from guidecheck.runner.probes.prober import Prober  # A run may have no probe.

    if access.run.id not in _lasting:
        return None
    probers, is_alone = _lasting[access.run.id]
    if access.site.name not in probers:
        probers[access.site.name] = Prober(access, is_alone)
    return probers[access.site.name]
