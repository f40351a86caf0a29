"""Finding guidecheck.yml, which holds the settings that need no site file."""

import os
from pathlib import Path

_NAMES = ("guidecheck.yml", "guidecheck.yaml")


def find_project_file(start: Path) -> Path | None:
    """Return the nearest guidecheck.yml at or above this file or folder, within its repository."""
    start = start.resolve()
    for folder in (start, *start.parents):
        for name in _NAMES:
            if os.path.isfile(f"{folder}/{name}"):  # noqa: PTH113 - Path.is_file raises in a folder that is closed to us
                return folder / name
        if os.path.lexists(f"{folder}/.git"):
            break
    return None
