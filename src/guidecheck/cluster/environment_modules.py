"""Reads the catalogue of Environment Modules, the module system that is written in Tcl."""

import re

from guidecheck.shell import script
from guidecheck.syntax.catalogue import Catalogue, Chain

# `name(@)` is an alias, `name/1(default:old)` has other names for its version, and `<L>` is a tag.
_LISTED = re.compile(r"(\w[^\s(]*(?<![/:]))(?:\((.*)\))?(?: <.*>)?\s*")


class EnvironmentModules:
    """Ask Environment Modules which modules it has."""

    name = "environment-modules"
    sign = "[[ -n ${MODULES_CMD-}${MODULESHOME-} ]]"
    question = script("cluster", "environment_modules.sh")

    def read(self, answer: str) -> Catalogue:
        modules: dict[str, tuple[Chain, ...]] = {}
        aliases = set()
        chain: Chain = ()
        for line in answer.splitlines():
            if line.startswith("@"):
                chain = tuple(line.split()[1:])
            elif found := _LISTED.fullmatch(line):
                name, symbols = found[1], found[2].split(":") if found[2] else []
                if "@" in symbols:
                    aliases.add(name)
                else:
                    modules[name] = tuple(sorted({*modules.get(name, ()), chain}))
                    aliases |= {f"{name.rpartition('/')[0]}/{symbol}" for symbol in symbols if symbol != "default"}
        return Catalogue(modules, frozenset(aliases))
