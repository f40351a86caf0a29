"""Read and write text and YAML files. Errors name the file and the line."""

import codecs
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guidecheck.errors import InputError
from guidecheck.regex import lazy_regex

if TYPE_CHECKING:
    from filelock import BaseFileLock

MAX_BYTES = 5_000_000
MAX_YAML_VALUES = 200_000
MAX_YAML_DEPTH = 50
_MANY_BRACKETS = lazy_regex(r"(?:[\[{] *+){200}")
_MERGE_KEY = lazy_regex(r"<<\s*[:#]|[!:]merge\b")


def read_text(path: Path, most: int = MAX_BYTES) -> str:
    """Return the file's text, with LF line ends. It must be UTF-8, or UTF-16 with a byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(path, None, f"cannot be read ({error.strerror})", "Check its name and permissions.") from None
    if len(data) > most:
        raise InputError(path, None, f"is larger than {most // 10**6} MB", "Split it, or leave it out.")
    encoding = encoding_of(data)
    try:
        text = normalise_text(data.decode(encoding))
    except UnicodeDecodeError as error:
        before = normalise_text(error.object[: error.start].decode(encoding, "replace"))
    else:
        if "\0" not in text:  # UTF-16 without its mark decodes as UTF-8, with a NUL between letters
            return text
        before = text.partition("\0")[0]
    raise InputError(path, before.count("\n") + 1, "is not UTF-8 text", "Save the file as UTF-8.")


def encoding_of(data: bytes) -> str:
    """Return a file's encoding. Decoding with it keeps a byte order mark, so that the same bytes can be written."""
    return {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(data[:2], "utf-8")


def normalise_text(text: str) -> str:
    """Return the text with LF line ends and no byte order mark."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def load_yaml(text: str, path: Path, first_line: int = 1) -> Any:
    """Return the data of a YAML text that begins at `first_line` of the file. `line_of` finds a key's line in it."""
    return parse_yaml(text, path, first_line)[0]


def parse_yaml(text: str, path: Path, first_line: int = 1) -> tuple[Any, Any]:
    """Return the data, and YAML's nodes, which hold each value as it was written. Both are None for an empty text."""
    # Imported here: most pages have no YAML, and ruamel is slow to load.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    text = "\n" * (first_line - 1) + text  # so that ruamel's line numbers are the file's
    try:
        if _MANY_BRACKETS.search(text):  # ruamel would take seconds to get that deep
            raise RecursionError
        yaml = YAML()
        top = yaml.compose(text)
        # Aliases are counted on the bare nodes, before anything can expand them.
        if "*" in text and _size(top, {}) > MAX_YAML_VALUES:
            raise InputError(path, first_line, "YAML aliases expand to too many values", "Use fewer aliases.")
        if top is None:
            return None, None
        # Building the data takes the merge keys out of the nodes, so with those it gets nodes of its own.
        data = YAML().load(text) if _MERGE_KEY.search(text) else yaml.constructor.construct_document(top)
        if _is_too_deep(data):
            raise RecursionError
        return data, top
    except YAMLError as error:
        raise _explain(error, text, path) from None
    except RecursionError:
        raise InputError(path, first_line, "YAML is nested too deeply", "Flatten it.") from None
    except (ValueError, TypeError, LookupError, AssertionError) as error:  # as from 2026-13-45, or `!!int x`
        raise InputError(path, None, f"bad YAML value ({error})", "Put it in quotes if it is text.") from None


def line_of(data: Any, keys: Sequence[str | int]) -> int | None:
    """Return the line of the deepest of these nested keys that exists in `load_yaml`'s data."""
    line = None
    for key in keys:
        in_list = isinstance(data, list) and isinstance(key, int) and 0 <= key < len(data)
        if not (in_list or (isinstance(data, Mapping) and key in data)):
            break
        places = getattr(getattr(data, "lc", None), "data", None) or {}
        if key in places:  # a key that came by `<<` has no place of its own
            line = places[key][0] + 1
        data = data[key]
    return line


def _is_too_deep(data: Any) -> bool:
    level = [data]
    for _ in range(MAX_YAML_DEPTH + 1):
        holders = (each for each in level if isinstance(each, dict | list))
        level = [item for each in holders for item in (each.values() if isinstance(each, dict) else each)]
    return bool(level)


def _size(node: Any, sizes: dict[int, int]) -> int:
    """Return how many values a node holds once its aliases are expanded."""
    if node is None or isinstance(node.value, str):
        return 1
    if id(node) not in sizes:
        sizes[id(node)] = MAX_YAML_VALUES  # what it counts for if it holds itself
        children = [child for item in node.value for child in (item if isinstance(item, tuple) else (item,))]
        sizes[id(node)] = 1 + sum(_size(child, sizes) for child in children)
    return sizes[id(node)]


def _explain(error: Exception, text: str, path: Path) -> InputError:
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    mark = getattr(error, "problem_mark", None)
    if "end of stream" in problem or "<stream end>" in problem:
        mark = getattr(error, "context_mark", None) or mark  # where the quote or bracket was opened
    line = mark.line + 1 if mark else text.count("\n", 0, getattr(error, "position", 0)) + 1
    source = "".join(text.split("\n")[line - 1 : line])
    if "duplicate key" in problem:
        cause = problem.removeprefix("found ").partition(" with value")[0]
        return InputError(path, line, cause, "Keep one of the two.")
    if "'\\t'" in problem or source.lstrip(" ").startswith("\t"):
        return InputError(path, line, "YAML does not allow a tab here", "Use spaces.")
    if "another document" in problem:
        return InputError(path, line, "a second YAML document starts here", "Remove the '---' line.")
    cure = "Check the indentation, and quote text that holds ': ' or starts with one of { [ * & ! % @."
    return InputError(path, line, f"bad YAML ({problem})", cure)


def write_whole(path: Path, content: str | bytes, mode: int | None = None) -> None:
    """Write a file atomically, so that a reader finds the old content or the new, never a part. Raises OSError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an OSError in the block into an InputError which says that this file cannot be written."""
    try:
        yield
    except OSError as error:
        raise InputError(path, None, f"cannot be written ({error.strerror})", "Check its folder.") from None


def folders_up_from(start: Path) -> Iterator[Path]:
    """Yield this path and each folder above it, as far as the top of its git repository."""
    for folder in (start, *start.parents):
        yield folder
        if os.path.lexists(folder / ".git"):
            break


def file_lock(path: Path | str) -> "BaseFileLock":
    """Return a lock that processes share through this file."""
    from filelock import FileLock  # It is slow to import, and a run may need no lock.

    return FileLock(path)


@cache
def script(package: str, name: str) -> str:
    """Return one of a package's files that run on the cluster, without its comments."""
    lines = files(f"guidecheck.{package}").joinpath(name).read_text().splitlines()
    return "".join(f"{line}\n" for line in lines if line.startswith("#!") or not line.lstrip().startswith("#"))
