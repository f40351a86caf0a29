"""Asks a site for its snapshot."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

from pydantic import ValidationError

from guidecheck.cluster.module_tree import ask_tree
from guidecheck.errors import SiteError
from guidecheck.plan.probes.model import Probe
from guidecheck.runner.access import Access
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.probes.prober import Prober
from guidecheck.runner.probes.saving import saved_lookups
from guidecheck.runner.session import SiteSession
from guidecheck.secrecy import masked_names
from guidecheck.sites.snapshot import WORD, NodeGroup, SavedPartition, Snapshot


def take_snapshot(access: Access, probes: Sequence[Probe] = ()) -> Snapshot:
    """Return what a new user finds after the site's `setup`, and the answers to the look-ups among `probes`.

    Raises SiteError rather than return a part of it.
    """
    with closing(Prober(access)) as prober:
        lookups = saved_lookups(prober, probes)
    session = SiteSession(access, "snapshot")
    try:
        session.open(isolate=False)
        user, homes = session.connection.relay.user, (session.connection.relay.home.rstrip("/"), session.workspace.home)

        def is_personal(folder: str) -> bool:
            return user in folder.split("/") or any(home and f"{folder}/".startswith(f"{home}/") for home in homes)

        if queue := session.queue():
            capacity = _capacity(queue)
        elif access.site.scheduler in (None, "none"):
            capacity = {"scheduler": "none", "partitions": {}, "nodes": ()}
        else:
            raise SiteError(f"The site file says {access.site.scheduler}, but its commands are not on the site's PATH.")
        snapshot = Snapshot(
            target=access.site.target,
            **lookups,
            **capacity,
            **ask_tree(partial(session.shell.capture, timeout=600), is_personal),
        )
    except ValidationError as error:
        raise SiteError(f"The site's answer holds {error.errors()[0]['input']!r}, which cannot be saved.") from None
    finally:
        session.close(is_queue_checked=True)
    if not (snapshot.partitions or snapshot.modules):
        raise SiteError("The site shows no partition and no module. If they need a command first, put it in `setup`.")
    return Snapshot.model_validate(masked_names(snapshot.model_dump(mode="json"))) if access.site.secrets else snapshot


def _capacity(queue: Queue) -> dict[str, Any]:
    """Return the keys of a snapshot that concern the scheduler. Raises SiteError on a partial answer."""
    partitions, nodes, members, policy = queue.scheduler.capacity(queue.ask)
    if not partitions or not nodes:
        raise SiteError("The scheduler listed no partition, or no node.")
    counts: Counter[str] = Counter()
    for name, keys in nodes.items():
        keys["features"] = [each for each in keys.get("features", ()) if re.fullmatch(WORD, each)]
        counts[NodeGroup(partitions=tuple(sorted(members[name])), count=1, **keys).model_dump_json()] += 1
    groups = [NodeGroup.model_validate_json(kind).model_copy(update={"count": counts[kind]}) for kind in sorted(counts)]
    saved = {name: SavedPartition(**keys) for name, keys in partitions.items()}
    return {"scheduler": queue.scheduler.name, "partitions": saved, "nodes": groups, **policy}
