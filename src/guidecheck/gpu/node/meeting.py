"""Lets the nodes of a job tell each other things, through a folder that all of them see."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any


class Meeting:
    """Numbers the nodes as they arrive. It needs no locks, which some parallel file systems lack."""

    def __init__(self, folder: Path, nodes: int) -> None:
        self.folder, self.nodes = folder, nodes
        for number in range(nodes):
            try:
                (folder / f"node.{number}").mkdir()
            except FileExistsError:
                continue
            self.number = number
            return
        raise SystemExit(f"The launcher started more than {nodes} processes. It must start one on each node.")

    def exchange(self, topic: str, own: Any, patience: float) -> list[Any]:
        """Return what each node says on this topic, in order. One that says nothing in time has None."""
        draft = self.folder / f"draft.{topic}.{self.number}"
        draft.write_text(json.dumps(own))
        draft.rename(self.folder / f"{topic}.{self.number}")
        paths, end = [self.folder / f"{topic}.{number}" for number in range(self.nodes)], time.monotonic() + patience
        # A listing, since NFS remembers that a name was missing.
        while not (there := set(self.folder.iterdir())) >= set(paths) and time.monotonic() < end:
            time.sleep(0.1)
        return [json.loads(path.read_text()) if path in there else None for path in paths]
