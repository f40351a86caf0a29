"""Keeps each sweep's verdicts in the run's record while it goes on, so that even `kill -9` loses none."""

import hashlib
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from guidecheck.errors import InputError
from guidecheck.files import file_lock, write_whole
from guidecheck.results import Record, Result, Status
from guidecheck.results.nodes.summary import NARROWED
from guidecheck.results.record import from_json, now, to_json
from guidecheck.results.result import node_verdicts

_LAST_FAILED = "cache/lastfailed"


class Checkpoints:
    """Share the sweeps' latest results among a run's processes, in its `scratch` folder."""

    def __init__(self, scratch: Path) -> None:
        self._folder = scratch / "sweeps"
        self._head = self._folder / "head.json"

    def begin(self, record: Record) -> None:
        """Note what the record says beside its results."""
        with suppress(OSError):
            record.write(self._head)

    def keep(self, result: Result, paths: Sequence[Path]) -> None:
        """Write a record of an interrupted run, with this masked result among the other sweeps', to each path."""
        # The run's end reports a record that cannot be written.
        with suppress(OSError, InputError), file_lock(self._folder / "lock"):
            write_whole(self._folder / f"{hashlib.sha256(result.id.encode()).hexdigest()}.result", to_json(result))
            record = replace(Record.read(self._head), results=tuple(self.results()), finished=now())
            for path in paths:
                record.write(path)

    def results(self) -> list[Result]:
        return sorted((from_json(path.read_text()) for path in self._folder.glob("*.result")), key=lambda each: each.id)


def last_failed(config: pytest.Config) -> dict[str, bool]:
    """Return the node ids that --lf would choose, as keys."""
    return dict(config.cache.get(_LAST_FAILED, {})) if hasattr(config, "cache") else {}


def mark_for_last_failed(
    config: pytest.Config, root: Path, results: Iterable[Result], before: Collection[str] = ()
) -> None:
    """Have --lf choose each sweep that has a node left to pass, though pytest has seen no failure.

    `before` is what it would have chosen before the run. A sweep of only some nodes changes nothing in that.
    """
    unfinished = {}
    for result in (each for each in results if each.kind == "task"):
        path = Path(os.path.relpath(root / result.path, config.rootpath)).as_posix()
        nodeid = path + result.id.removeprefix(result.path)
        has_rest = any(node["status"] != Status.PASSED for node in node_verdicts(result).values())
        if has_rest or (result.reason == NARROWED and nodeid in before):
            unfinished[nodeid] = True
    if hasattr(config, "cache") and not unfinished.keys() <= (known := last_failed(config)).keys():
        config.cache.set(_LAST_FAILED, known | unfinished)
