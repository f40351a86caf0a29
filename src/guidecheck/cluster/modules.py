"""Reads a site's catalogue of modules, from Lmod or from Environment Modules, the system that is written in Tcl."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from guidecheck.regex import lazy_regex
from guidecheck.shell import Done, script
from guidecheck.syntax.catalogue import Catalogue, Chain

#: Runs shell code in a subshell of a login, as `Shell.capture` does.
Capture = Callable[[str], Done]

# Folders end in `/` or `:`. An alias is `name(@target)`.
_LMOD_ENTRY = lazy_regex(r"^(\w[^\s(]*(?<![/:]))(\(@.*\))?(?: <.*>)?[ \t]*$", re.MULTILINE)
# `name(@)` is an alias, `name/1(default:old)` has other names for its version, and `<L>` is a tag.
_TCL_ENTRY = lazy_regex(r"(\w[^\s(]*(?<![/:]))(?:\((.*)\))?(?: <.*>)?\s*")


def ask_catalogue(capture: Capture) -> Catalogue:
    """Ask the site for all its modules. The catalogue is empty where there is no module system that we know."""
    # Lmod comes first, since it sets the other's variables too.
    system, _, answer = capture(
        f"if [[ -n ${{LMOD_CMD-}} ]]; then echo '= lmod'\n{script('cluster', 'lmod.sh')}\n"
        "elif [[ -n ${MODULES_CMD-}${MODULESHOME-} ]]; then echo '= environment-modules'\n"
        f"{script('cluster', 'environment_modules.sh')}\nfi"
    ).stdout.partition("\n")
    if system == "= lmod":
        return read_lmod(answer)
    return read_environment_modules(answer) if system == "= environment-modules" else Catalogue()


def read_lmod(answer: str) -> Catalogue:
    """Return the catalogue in what lmod.sh prints. What cannot be understood is left out."""
    modules: dict[str, tuple[Chain, ...]] = {}
    for line in re.findall(r"^\[.*", answer, re.MULTILINE):
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            for name, chain in _places(line):
                modules[name] = tuple(sorted({*modules.get(name, ()), chain}))
    listed = _LMOD_ENTRY.findall(answer)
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


def read_environment_modules(answer: str) -> Catalogue:
    """Return the catalogue in what environment_modules.sh prints. What cannot be understood is left out."""
    modules: dict[str, tuple[Chain, ...]] = {}
    aliases = set()
    chain: Chain = ()
    for line in answer.splitlines():
        if line.startswith("@"):
            chain = tuple(line.split()[1:])
        elif found := _TCL_ENTRY.fullmatch(line):
            name, symbols = found[1], found[2].split(":") if found[2] else []
            if "@" in symbols:
                aliases.add(name)
            else:
                modules[name] = tuple(sorted({*modules.get(name, ()), chain}))
                aliases |= {f"{name.rpartition('/')[0]}/{symbol}" for symbol in symbols if symbol != "default"}
    return Catalogue(modules, frozenset(aliases))
