"""Notes each folder and job before it is made on a site, so that it can be cleared up even after a crash."""

import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from guidecheck.errors import InputError, SiteError
from guidecheck.files import write_whole
from guidecheck.results.scratch import is_running
from guidecheck.results.stored import Damaged, read_stored, set_aside

FORMAT = 1
_LONGEST_SILENCE = 24 * 3600


@dataclass
class Entry:
    """Lists what one session has on a site. Its file is removed once nothing is left to clear."""

    run: str
    site: str
    #: Every job's tag begins with this.
    tag: str
    #: The workspace comes first.
    folders: list[str] = field(default_factory=list)
    #: {"scheduler", "environment", "jobs"} for each cluster that a job was about to be sent to.
    queues: list[dict[str, object]] = field(default_factory=list)
    #: The site's address, so that a rehearsal's entry is never acted on elsewhere.
    connect: str = ""
    machine: str = field(default_factory=socket.gethostname)
    pid: int = field(default_factory=os.getpid)
    written: float = 0

    @property
    def may_be_alive(self) -> bool:
        """Return whether its run may still be going. Of one on another machine, only the entry's age tells."""
        if time.time() - self.written > _LONGEST_SILENCE:
            return False
        return self.machine != socket.gethostname() or is_running(self.pid)


class Ledger:
    def __init__(self, root: Path) -> None:
        self._folder = root / ".guidecheck" / "ledger"

    def _path(self, entry: Entry) -> Path:
        return self._folder / f"{entry.tag}.json"

    def write(self, entry: Entry) -> None:
        entry.written = time.time()
        try:
            write_whole(self._path(entry), json.dumps({"format": FORMAT, **asdict(entry)}, indent=1) + "\n")
        except OSError as error:
            raise SiteError(
                f"Cannot write the ledger in {self._folder} ({error.strerror}), and nothing is done on a site "
                "without it. Make room there."
            ) from None

    def strike(self, entry: Entry) -> None:
        self._path(entry).unlink(missing_ok=True)

    def entries(self, run: str = "") -> Iterator[Entry]:
        """Yield the entries that can be read. `faults` reports the others."""
        for path in self._files(run):
            with suppress(InputError):
                if entry := _read(path):
                    yield entry

    def faults(self) -> Iterator[InputError]:
        """Yield an error for each file that cannot be read. A damaged one is set aside."""
        for path in self._files():
            try:
                _read(path)
            except Damaged as error:
                name = path.stem.removeprefix("guidecheck-")
                yield set_aside(error, f"Its run may have left jobs, in a workspace whose name begins with {name}.")
            except InputError as error:
                yield error

    def _files(self, run: str = "") -> list[Path]:
        return sorted(self._folder.glob(f"guidecheck-{run}*.json"))


def _read(path: Path) -> Entry | None:
    return read_stored(path, FORMAT, lambda data: TypeAdapter(Entry).validate_python(data))
