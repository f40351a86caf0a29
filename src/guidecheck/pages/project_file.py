"""Find guidecheck.yml, which holds the settings that need no site file."""

import os
from pathlib import Path

from guidecheck.pages.settings import find_config


def find_project_file(start: Path) -> Path | None:
    """Return the nearest guidecheck.yml at or above this file or folder, within its repository."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if path := find_config(folder, "guidecheck"):
            return path
        if os.path.lexists(f"{folder}/.git"):
            break
    return None
