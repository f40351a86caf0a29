"""Reads a site's own wrapper, such as a script that opens a session, as the scheduler's command that it runs."""

from collections.abc import Mapping, Sequence
from typing import Protocol


class Wrapper(Protocol):
    """Describes a wrapper, as the site file does."""

    @property
    def command(self) -> Sequence[str]:
        """Return the words that take the place of the wrapper's name."""

    @property
    def options(self) -> Mapping[str, str]:
        """Return the wrapper's own options, each with the scheduler's name for it, or "" if it has none."""


Wrappers = Mapping[str, Wrapper]


def unwrapped(words: Sequence[str], wrappers: Wrappers) -> list[tuple[str, int]]:
    """Return the words of the command that is really run, each with the place of the word that it comes from."""
    wrapper = wrappers.get(words[0].rpartition("/")[2]) if words else None
    if not wrapper:
        return [(word, place) for place, word in enumerate(words)]
    found, is_value = [(word, 0) for word in wrapper.command], False
    for place, word in enumerate(words[1:], 1):
        name, equals, value = word.partition("=")
        if is_value:
            is_value = False
        elif f"{name}=" in wrapper.options and not wrapper.options[f"{name}="]:
            is_value = not equals
        elif (meant := wrapper.options.get(name, wrapper.options.get(f"{name}="))) is None:
            found.append((word, place))
        elif meant:
            found.append((meant + (equals if meant.startswith("--") else "") + value, place))
    return found
