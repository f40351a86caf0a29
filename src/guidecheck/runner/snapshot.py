"""Asking a site for its snapshot."""

from functools import partial

from pydantic import ValidationError

from guidecheck.cluster.capacity import ask_capacity
from guidecheck.cluster.module_tree import ask_tree
from guidecheck.errors import SiteError
from guidecheck.runner.access import Access
from guidecheck.runner.session import SiteSession
from guidecheck.sites.snapshot import Snapshot


def take_snapshot(access: Access) -> Snapshot:
    """What a new user finds after the site's `setup`. Raises SiteError rather than give a part of it."""
    session = SiteSession(access, "snapshot")
    try:
        session.open(isolate=False)
        user, homes = session.connection.relay.user, (session.connection.relay.home.rstrip("/"), session.workspace.home)

        def is_personal(folder: str) -> bool:
            return user in folder.split("/") or any(home and f"{folder}/".startswith(f"{home}/") for home in homes)

        if queue := session.queue():
            capacity = ask_capacity(queue.scheduler.name, queue.ask)
        elif access.site.scheduler in (None, "none"):
            capacity = {"scheduler": "none", "partitions": {}, "nodes": ()}
        else:
            raise SiteError(f"The site file says {access.site.scheduler}, but its commands are not on the site's PATH.")
        snapshot = Snapshot(
            target=access.site.target, **capacity, **ask_tree(partial(session.shell.capture, timeout=600), is_personal)
        )
    except ValidationError as error:
        raise SiteError(f"The site's answer holds {error.errors()[0]['input']!r}, which cannot be saved.") from None
    finally:
        session.close(is_queue_checked=True)
    if not (snapshot.partitions or snapshot.modules):
        raise SiteError("The site shows no partition and no module. If they need a command first, put it in `setup`.")
    return snapshot
