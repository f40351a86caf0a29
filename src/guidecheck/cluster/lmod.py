"""Reads the catalogue of Lmod."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from guidecheck.shell import script
from guidecheck.syntax.catalogue import Catalogue, Chain

# Folders end in `/` or `:`. An alias is `name(@target)`.
_LISTED = re.compile(r"^(\w[^\s(]*(?<![/:]))(\(@.*\))?(?: <.*>)?[ \t]*$", re.MULTILINE)


class Lmod:
    """Ask Lmod which modules it has."""

    name = "lmod"
    sign = "[[ -n ${LMOD_CMD-} ]]"
    question = script("cluster", "lmod.sh")

    def read(self, answer: str) -> Catalogue:
        modules: dict[str, tuple[Chain, ...]] = {}
        for line in re.findall(r"^\[.*", answer, re.MULTILINE):
            with suppress(ValueError, TypeError, KeyError, AttributeError):
                for name, chain in _places(line):
                    modules[name] = tuple(sorted({*modules.get(name, ()), chain}))
        listed = _LISTED.findall(answer)
        unplaced: dict[str, tuple[Chain, ...]] = {name: () for name, target in listed if not target}
        return Catalogue(unplaced | modules, frozenset(name for name, target in listed if target))


def _places(line: str) -> Iterator[tuple[str, Chain]]:
    for package in json.loads(line):
        for version in package["versions"]:
            for chain in version.get("parent") or [[]]:
                # Before Lmod 7, a chain was one string: default:gcc/9:mpi/4.
                links = chain.split(":")[1:] if isinstance(chain, str) else chain
                if not version.get("hidden"):
                    yield str(version["full"]), tuple(map(str, links))
