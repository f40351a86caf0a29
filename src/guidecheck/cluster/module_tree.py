"""Reads a site's whole module tree, for a snapshot."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from posixpath import normpath
from typing import Any

from guidecheck.cluster.modules import Capture
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.shell import quote, script
from guidecheck.sites.snapshot import MODULE_NAME, WORD, SavedModule
from guidecheck.syntax.catalogue import Chain

_LISTED = lazy_regex(r"(\S+?(?<![/:]))(?:\(([^()]*)\))?(?: <(.*)>)?\s*")
_LUA = lazy_regex(r"""\s*(\w+)\s*\(((?:\s*(?:"[^"\\]*"|'[^'\\]*')\s*,?)+)\)\s*;?\s*(?:--.*)?""")
_TCL = lazy_regex(r"\s*(module\s+\w+|[\w-]+)\s+([^$\[#;\\]+)(?:;?\s*#.*)?")
_LOADS = ("load", "always_load", "depends_on", "module_load", "module_add")
_is_name = lazy_regex(MODULE_NAME).fullmatch


@dataclass
class _File:
    name: str
    folder: str
    chains: set[Chain]
    hidden: bool = False
    default: bool = False
    family: str | None = None
    loads: list[str] = field(default_factory=list)
    prereqs: list[Chain] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)


def ask_tree(capture: Capture, is_personal: Callable[[str], bool]) -> dict[str, Any]:
    """Return a snapshot's keys for modules, without personal folders. Raises SiteError on a partial answer."""
    login = _ask(capture, "__gc_login")
    system = login["system"].strip() or "none"
    files: dict[str, _File] = {}
    aliases: dict[str, str] = {}
    if system == "lmod":
        files = _spidered(login["spider"], {normpath(each) for each in login["top"].strip().split(":")})
        levels = {file.folder: file.chains for file in files.values()}
    else:
        levels = _levels(capture) if system != "none" else {}
    levels = {folder: chains for folder, chains in sorted(levels.items()) if not is_personal(folder)}
    if levels:
        answer = _ask(capture, f"__gc_contents {' '.join(map(quote, levels))}")
        if system == "lmod":
            aliases = dict(re.findall(r"^([^\s(]+)\(@(\S+)\)", answer["listing"], re.MULTILINE))
        else:
            files = dict(_listed(answer["listing"], levels))
            aliases = dict(re.findall(r"^(\S+)(?<!/default) -> (\S+)", answer["aliases"], re.MULTILINE))
        for line in answer["statements"].splitlines():
            path, _, statement = line.partition("\t")
            if file := files.get(normpath(path)):
                _note(file, statement, is_lua=path.endswith(".lua"))
    modules = _merged(file for file in files.values() if file.folder in levels and _is_name(file.name))
    return {
        "module_system": system,
        "default_modules": [name for name in login["loaded"].strip().split(":") if name in modules],
        "aliases": {name: target for name, target in aliases.items() if _is_name(name) and _is_name(target)},
        "modules": modules,
    }


def _ask(capture: Capture, command: str) -> dict[str, str]:
    done = capture(f"{script('cluster', 'module_tree.sh')}\n{command} && printf '\\n@@ end\\n'")
    _, *parts = re.split(r"^@@ (\w+)\n", done.stdout, flags=re.MULTILINE)
    if done.status or parts[-2:-1] != ["end"]:
        raise SiteError(f"The module system did not list all its modules (status {done.status}).")
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _spidered(answer: str, top: set[str]) -> dict[str, _File]:
    files = {}
    try:
        # A modulefile may print something of its own first. With no modules, the answer may be a list.
        for package in (json.loads(answer.strip().rpartition("\n")[2]) or {}).values():
            for path, entry in package.items():
                name = entry["fullName"]
                folder = normpath(entry.get("mpath") or path.removesuffix(".lua").removesuffix(name))
                chains = {tuple(chain) for chain in entry.get("parentAA") or [()]} | ({()} if folder in top else set())
                # The weight of a version that is marked as the default begins with a sign of who marked it.
                is_default = bool(re.search(r"(^|/)[\^su][^/]*$", entry.get("wV") or ""))
                files[normpath(path)] = _File(
                    name, folder, chains, bool(entry.get("hidden")), is_default, entry.get("family") or None
                )
    except (ValueError, TypeError, KeyError, AttributeError):
        raise SiteError("Lmod's spider gave an answer that cannot be read. A snapshot needs Lmod 7 or later.") from None
    return files


def _levels(capture: Capture) -> dict[str, set[Chain]]:
    """Return each folder of Environment Modules, and the chains that lead to it."""
    levels: dict[str, set[Chain]] = defaultdict(set)
    chain: Chain = ()
    # The question stops following folders after a minute.
    command = f"{{\necho '@@ levels'\n{script('cluster', 'environment_modules.sh')}\n}}; ((SECONDS < 60))"
    for line in _ask(capture, command)["levels"].splitlines():
        if line.startswith("@"):
            chain = tuple(line.split()[1:])
        elif line.startswith("/") and line.endswith(":"):
            levels[normpath(line[:-1])].add(chain)
    return levels


def _listed(listing: str, levels: dict[str, set[Chain]]) -> Iterator[tuple[str, _File]]:
    folder = ""
    for line in listing.splitlines():
        if line.startswith("/") and line.endswith(":"):
            folder = normpath(line[:-1])
        elif folder in levels and (found := _LISTED.fullmatch(line)):
            name, symbols, tags = found[1], (found[2] or "").split(":"), (found[3] or "").split(":")
            if "@" not in symbols:
                hidden = "H" in tags or "/." in f"/{name}"
                yield f"{folder}/{name}", _File(name, folder, levels[folder], hidden, "default" in symbols)


def _note(file: _File, statement: str, is_lua: bool) -> None:
    """Record a modulefile's statement, unless it computes its names."""
    if not (found := (_LUA if is_lua else _TCL).fullmatch(statement)):
        return
    function, names = re.sub(r"[\s-]+", "_", found[1]), re.findall(r"""[^\s"',{}]+""", found[2])
    if not names or not all(_is_name(name) and not name.startswith("-") for name in names):
        return
    if function in _LOADS:
        file.loads += names
    elif function == "prereq_any" or (function == "prereq" and not is_lua):
        file.prereqs.append(tuple(names))
    elif function in ("prereq", "prereq_all"):
        file.prereqs += [(name,) for name in names]
    elif function == "conflict":
        file.conflicts += names
    elif function == "family":
        file.family = names[0]


def _merged(files: Iterable[_File]) -> dict[str, SavedModule]:
    """Return what holds for all the files of a name that lies in several folders."""
    named: dict[str, list[_File]] = defaultdict(list)
    for file in sorted(files, key=lambda file: file.folder):
        named[file.name].append(file)
    modules = {}
    for name, own in named.items():
        shared: dict[str, Any] = {
            key: [each for each in dict.fromkeys(getattr(own[0], key)) if all(each in getattr(f, key) for f in own)]
            for key in ("loads", "prereqs", "conflicts")
        }
        chains = sorted({chain for file in own for chain in file.chains if all(link in named for link in chain)})
        if chains:
            modules[name] = SavedModule(
                requires=tuple(chains),
                default=any(file.default for file in own),
                hidden=all(file.hidden for file in own),
                family=own[0].family if re.fullmatch(WORD, str(own[0].family)) else None,
                **shared,
            )
    return modules
