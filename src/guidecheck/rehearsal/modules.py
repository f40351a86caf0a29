"""Writes the modulefiles, and installs the Python that some of them provide."""

import hashlib
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from guidecheck.errors import SiteError
from guidecheck.garbage import without_collection
from guidecheck.regex import lazy_regex
from guidecheck.rehearsal.layout import (
    APPS,
    APPTAINER_BIN,
    HIERARCHY,
    MODULES,
    OPENMPI_BIN,
    outside,
    provide,
    slurm_conf,
    write,
    write_all,
)
from guidecheck.sites.rehearsal import Module, Rehearsal
from guidecheck.sites.snapshot import SavedModule
from guidecheck.sites.twin import Twin

_PIP = "import runpy; runpy.run_module('pip', run_name='__main__', alter_sys=True)"
_CACHED_FROM = 500  # modules; Lmod reads fewer about as fast as it reads a cache
_NOT_LUA, _NOT_TCL = lazy_regex(rb'[^ -~]|["\\]'), lazy_regex(r'[][{}"$\\]')
# A file in memory takes a page, an inode and a name.
_FILE_SIZE = 5000


@dataclass(frozen=True)
class Dialect:
    """Describe how one module system spells a modulefile."""

    suffix: str
    header: tuple[str, ...]
    call: Callable[..., str]  # takes a function, as Lmod names it, and its arguments
    variables: dict[str, str]  # set at login


def _lua(function: str, *arguments: str) -> str:
    """Return a call in Lua. Decimal escapes keep any text a string, in every version."""
    texts = (_NOT_LUA.sub(lambda found: b"\\%03d" % found[0][0], text.encode()).decode() for text in arguments)
    return function + '("' + '", "'.join(texts) + '")'


def _tcl(function: str, *arguments: str) -> str:
    texts = (_NOT_TCL.sub(lambda found: f"\\{found[0]}", text) for text in arguments)
    return function.replace("_", "-") + ' "' + '" "'.join(texts) + '"'


DIALECTS = {
    "lmod": Dialect(".lua", (), _lua, {"BASH_ENV": "/usr/share/lmod/lmod/init/bash"}),
    "environment-modules": Dialect("", ("#%Module",), _tcl, {"BASH_ENV": "/usr/share/modules/init/bash"}),
}


def configure(root: Path, spec: Rehearsal, parts: Path) -> list[str]:
    """Set up the module system, and return what the modules stand in for. `write_files` must follow."""
    for folder in (MODULES, HIERARCHY):
        outside(root, folder).mkdir(parents=True, exist_ok=True)
    exports = [f"export {name}={value}" for name, value in DIALECTS[spec.module_system].variables.items()]
    if spec.module_system == "lmod" and len(spec.modules) >= _CACHED_FROM:
        provide(root, "lmodrc.lua", "/etc/lmodrc.lua")
    elif spec.module_system == "lmod":
        exports.append("export LMOD_IGNORE_CACHE=1")  # The user's own would go on offering a module that was removed.
    write(root, "/etc/modules.env", *exports, f"load_default_modules() {{ {_at_login(spec)}; }}")
    adaptations = [
        f"module {name} provides this machine's Python {python(root, prefix(name), parts)}"
        for name, module in spec.modules.items()
        if module.python
    ]
    if empty := [name for name, each in spec.modules.items() if each.is_empty]:
        names = ", ".join(empty) if len(empty) <= 5 else f"{', '.join(empty[:4])} and {len(empty) - 4} more"
        adaptations.append(f"modules that load but bring no software: {names}")
    return adaptations


def room_needed(spec: Rehearsal) -> int:
    """Return about how many bytes the modulefiles take, if they are so many that a disk would be slow, or else 0."""
    return 2 * _FILE_SIZE * len(spec.modules) if len(spec.modules) >= _CACHED_FROM else 0


@without_collection()
def write_files(root: Path, spec: Rehearsal) -> None:
    """Write the modulefiles below `root`."""
    write_all(root, _files(spec))


def _files(spec: Rehearsal) -> Iterator[tuple[Sequence[str], str]]:
    """Yield the text of each modulefile and each .modulerc, with the paths that have it."""
    dialect = DIALECTS[spec.module_system]
    levels = {tuple(chain) for module in spec.modules.values() for chain in module.requires}
    level_of = {chain: _level(chain) for chain in (*levels, ())}
    saved = spec.saved if isinstance(spec, Twin) else {}
    # A site may have both `x` and `x/1`, in two folders. In one, a file and a folder cannot share a name.
    named = () if dialect.suffix else spec.modules
    folders = {name[: found.start()] for name in named for found in re.finditer("/", name)}
    rules: dict[str, str] = {}

    def add_rule(file: str, rule: str) -> None:
        rules[file] = rules.get(file, "" if file.endswith(".lua") else "#%Module\n") + f"{rule}\n"

    for name, module in spec.modules.items():
        # A module has one text in all its places, but those where it makes others visible.
        paths: dict[tuple[str, ...] | None, list[str]] = {}
        own_rules = list(_rules(name, saved[name], spec.module_system)) if name in saved else ()
        for chain in dict.fromkeys(map(tuple, module.chains)):
            opens = (*chain, name) if (*chain, name) in levels else None
            paths.setdefault(opens, []).append(f"{level_of[chain]}/{name}{dialect.suffix}")
            for file, rule in own_rules:
                add_rule(f"{level_of[chain]}/{file}", rule)
        for opens, places in paths.items() if name not in folders else ():
            calls = list(_calls(name, module, opens))
            if name in saved:
                calls = _with_saved(calls, saved[name], spec.module_system)
            yield places, "\n".join([*dialect.header, *[dialect.call(*call) for call in calls], ""])
    for alias, target in spec.aliases.items() if isinstance(spec, Twin) else ():
        is_version = target in spec.modules and alias.rpartition("/")[0] == target.rpartition("/")[0] != ""
        rule = (
            _tcl("module_version", target, alias.rpartition("/")[2])
            if is_version
            else _tcl("module_alias", alias, target)
        )
        for place in spec.modules[target].chains if is_version else [[]]:
            add_rule(f"{_level(place)}/.modulerc", rule)
    alike: dict[str, list[str]] = {}
    for file, text in rules.items():
        alike.setdefault(text, []).append(file)
    yield from ((files, text) for text, files in alike.items())


def _at_login(spec: Rehearsal) -> str:
    if not spec.default_modules:
        return ":"
    if not isinstance(spec, Twin):
        return shlex.join(["module", "load", *spec.default_modules])
    # A site lists a module after those that it loaded, though it may be the one that made them visible.
    names = sorted(spec.default_modules, key=lambda name: min(map(len, spec.modules.get(name, Module()).chains)))
    return shlex.join(["module", "load", *names])


def _with_saved(calls: list[tuple[str, ...]], saved: SavedModule, system: str) -> list[tuple[str, ...]]:
    """Return the calls with a snapshot's added. Its loads come last, since this module may make them visible."""
    calls = [("conflict", name) for name in saved.conflicts] + calls + [("depends_on", name) for name in saved.loads]
    return calls + [
        ("prereq_any" if system == "lmod" and names[1:] else "prereq", *names) for names in saved.prereqs if names
    ]


def _rules(name: str, saved: SavedModule, system: str) -> Iterator[tuple[str, str]]:
    """Yield lines for a .modulerc, each with its file below the level's folder."""
    if saved.default and "/" in name:
        # Both systems read Tcl, but at each command Lmod would start a tclsh for each package.
        dialect = DIALECTS[system]
        yield f"{name.rpartition('/')[0]}/.modulerc{dialect.suffix}", dialect.call("module_version", name, "default")
    if saved.hidden and "/." not in f"/{name}":
        yield ".modulerc", _tcl("hide_version" if system == "lmod" else "module_hide", name)


def _level(chain: Sequence[str]) -> str:
    """Return the folder of the modules that this chain makes visible. Lmod searches downwards, so none nest."""
    if not chain:
        return MODULES
    # MODULEPATH cannot hold every name.
    links = (
        name.replace("/", "@") if re.fullmatch(r"[\w.+/-]{1,120}", name) else hashlib.sha256(name.encode()).hexdigest()
        for name in chain
    )
    return f"{HIERARCHY}/{'/'.join(links)}/@modules"


def prefix(name: str) -> str:
    """Return the folder of a module's software."""
    return f"{APPS}/software/{name.replace('/', '@')}"


def _calls(name: str, module: Module, opens: Sequence[str] | None) -> Iterator[tuple[str, ...]]:
    if module.family:
        yield "family", module.family
    for other in module.loads:
        yield "depends_on", other
    if opens:
        yield "prepend_path", "MODULEPATH", _level(opens)
    if module.python:
        yield "prepend_path", "PATH", f"{prefix(name)}/bin"
    if module.packages:
        yield "prepend_path", "PATH", f"{prefix(name)}/packages/bin"
        yield "prepend_path", "PYTHONPATH", f"{prefix(name)}/packages"
    if module.apptainer:
        yield "prepend_path", "PATH", APPTAINER_BIN
    if module.openmpi:
        yield "prepend_path", "PATH", OPENMPI_BIN
    if module.cluster:
        yield "setenv", "SLURM_CONF", slurm_conf(module.cluster)
    for variable, value in module.env.items():
        yield "setenv", variable, value
    for variable, folders in module.paths.items():
        for folder in reversed(folders):
            yield "prepend_path", variable, folder


def python(root: Path, prefix: str, parts: Path) -> str:
    """Make the system's Python an installation of its own, like a centre's, and return its version.

    It has pip and none of the machine's other packages, which would let a page pass without installing them.
    It is not "externally managed", so `pip install --user` works.
    """
    layers = (parts / "usr", Path("/usr"))
    links = [layer / "bin/python3" for layer in layers if (layer / "bin/python3").is_symlink()]
    name = links[0].resolve().name if links else "python3"
    programs = [layer / "bin" / name for layer in layers if (layer / "bin" / name).is_file()]
    if not programs:
        raise SiteError(f"The rehearsal's parts no longer match this machine's Python. Remove {parts} and try again.")
    home = outside(root, prefix)
    for pip in ("pip", "pip3"):
        write(root, f"{prefix}/bin/{pip}", f"#!{prefix}/bin/{name}", _PIP, mode=0o755)
    shutil.copy(programs[0], home / "bin" / name)  # through a link, Python would find the system's prefix
    for alias in ("python", "python3"):
        (home / "bin" / alias).symlink_to(name)
    for folder, pattern in ((f"lib/{name}", "*"), ("lib/python3/dist-packages", "pip"), ("include", name)):
        (home / folder).mkdir(parents=True)
        for entry in {path.name for layer in layers for path in (layer / folder).glob(pattern)}:
            if entry != "EXTERNALLY-MANAGED":
                (home / folder / entry).symlink_to(f"/usr/{folder}/{entry}")
    return name.removeprefix("python")
