"""Read the files in which guidecheck keeps its own state, so that a damaged one stops nothing."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from guidecheck.errors import InputError

_T = TypeVar("_T")


class Damaged(InputError):
    """Report a file of ours that is empty, cut off or malformed. One from a later release is not damaged."""


def read_stored(path: Path, version: int, parse: Callable[[dict[str, Any]], _T]) -> _T | None:
    """Return what `parse` makes of a JSON file in this format, or None if there is no file. Raises InputError."""
    try:
        data = json.loads(path.read_bytes())
        if (found := data["format"]) != version:
            raise InputError(path, None, f"is in format {found}, and is left as it is", "Upgrade guidecheck.")
        return parse(data)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(path, None, f"cannot be read ({error.strerror})", "Check its permissions.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Damaged(path, None, "is damaged") from None


def set_aside(error: Damaged, loss: str) -> InputError:
    """Rename a damaged file so that it is reported only once, and return that report. `loss` says what follows."""
    kept = error.path.with_suffix(".damaged")
    try:
        error.path.replace(kept)
    except OSError as refusal:
        return InputError(error.path, None, f"is damaged, and cannot be moved ({refusal.strerror})", loss)
    return InputError(error.path, None, f"is damaged, and was renamed to {kept.name}", loss)
