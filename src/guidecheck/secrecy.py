"""Keep the values of the sites' `secrets` out of all that this process prints.

A secret is declared where it is read or filled in. From then on it is masked in every error, on the standard streams
and on pytest's terminal, so no command needs to mask what it prints.
"""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import IO, Any
from urllib.parse import quote

MASK = "<secret>"
_SHORTEST_PIECE, _LONGEST_CUT = 4, 400
_declared: set[str] = set()


def declare(names: object, variables: object) -> None:
    """Have the values of these variables masked from now on. Both may be as a file has them, not yet validated."""
    if isinstance(variables, Mapping):
        _declared.update([text for name in texts_in(names) for text in texts_in(variables.get(name))])


def texts_in(value: object) -> Iterator[str]:
    """Yield a value as text, or else all that it holds."""
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(each)
    elif value is not None:
        yield str(value)


def masked(text: str) -> str:
    """Return the text with the declared secrets masked. No mask is masked again."""
    pattern = secrets_pattern(frozenset(_declared))
    return re.sub(f"{MASK}|{pattern}", MASK, text) if pattern else text


def masked_names(data: Any) -> Any:
    """Return plain data with the word `secret` for each declared secret, so that a name in it is still a name."""
    if isinstance(data, dict):
        return {masked_names(key): masked_names(each) for key, each in data.items()}
    if isinstance(data, list):
        return list(map(masked_names, data))
    pattern = secrets_pattern(frozenset(_declared), with_pieces=False)
    return re.sub(pattern, "secret", data) if pattern and isinstance(data, str) else data


def mask_streams() -> None:
    """Mask all that is written to standard output and standard error from now on."""
    sys.stdout, sys.stderr = (stream and _MaskedStream(stream) for stream in (sys.stdout, sys.stderr))


class _MaskedStream:
    """Wraps a stream of text or of bytes. A diff is printed as bytes, to keep its line endings."""

    def __init__(self, stream: IO[Any]) -> None:
        self._stream = stream

    def write(self, data: str | bytes) -> int:
        if isinstance(data, str):
            self._stream.write(masked(data))
            return len(data)
        self._stream.write(masked(str(data, errors="surrogateescape")).encode(errors="surrogateescape"))
        return len(data)

    def writelines(self, lines: Iterable[str | bytes]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stream, name)
        return _MaskedStream(found) if name == "buffer" else found


@lru_cache(maxsize=8)
def secrets_pattern(secrets: frozenset[str], with_pieces: bool = True) -> str:
    """Return a regular expression for the secrets, and for a piece of one at either end of a line; "" for none."""
    spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
    # A long line is shortened for a message, and long output loses its middle. Either may cut a secret in two.
    cuts = [(each, at) for each in spellings if len(each) <= _LONGEST_CUT for at in range(_SHORTEST_PIECE, len(each))]
    heads, tails = pattern_for(each[:at] for each, at in cuts), pattern_for(each[-at:] for each, at in cuts)
    return pattern_for(spellings) + (f"|(?m:(?:{heads})$|^(?:{tails}))" if cuts and with_pieces else "")


def _spellings(secret: str) -> set[str]:
    """Return the forms of a secret: as it is, line by line, and as a shell, Python, JSON and a URL would quote it."""
    quoted = shlex.quote(secret)
    whole = {secret, quoted[1:-1] if quoted != secret else secret, repr(secret)[1:-1], json.dumps(secret)[1:-1]}
    whole |= {quote(secret, safe="", errors="replace"), secret.replace("'", r"'\''")}
    return {each.strip() for each in (*whole, *secret.splitlines())} if secret.strip() else set()


def pattern_for(texts: Iterable[str]) -> str:
    """Return a regular expression that matches any of the texts, the longest first."""
    return "|".join(map(re.escape, sorted(filter(None, set(texts)), key=len, reverse=True)))
