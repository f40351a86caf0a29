"""The modulefiles, and the Python that some of them provide."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from guidecheck.errors import SiteError
from guidecheck.rehearsal.dialects import DIALECTS
from guidecheck.rehearsal.layout import APPS, MODULES, outside, slurm_conf, write
from guidecheck.sites.rehearsal import Module, Rehearsal

_PIP = "import runpy; runpy.run_module('pip', run_name='__main__', alter_sys=True)"


def configure(root: Path, spec: Rehearsal, parts: Path) -> list[str]:
    """Write the modules, and return what they stand in for."""
    dialect = DIALECTS[spec.module_system]
    outside(root, MODULES).mkdir(parents=True, exist_ok=True)
    write(
        root,
        "/etc/modules.env",
        *(f"export {name}={value}" for name, value in dialect.variables.items()),
        f"load_default_modules() {{ {shlex.join(['module', 'load', *spec.default_modules])}; }}"
        if spec.default_modules
        else "load_default_modules() { :; }",
    )
    levels = {tuple(chain) for module in spec.modules.values() for chain in module.requires}
    adaptations = []
    for name, module in spec.modules.items():
        for chain in module.chains:
            opens = (*chain, name) if (*chain, name) in levels else None
            calls = (dialect.call(*call) for call in _calls(name, module, opens))
            write(root, f"{_level(chain)}/{name}{dialect.suffix}", *dialect.header, *calls)
        if module.python:
            version = python(root, prefix(name), parts)
            adaptations.append(f"module {name} provides this machine's Python {version}")
    if empty := [name for name, each in spec.modules.items() if not (each.python or each.packages or each.cluster)]:
        names = ", ".join(empty) if len(empty) <= 5 else f"{', '.join(empty[:4])} and {len(empty) - 4} more"
        adaptations.append(f"modules that load but bring no software: {names}")
    return adaptations


def _level(chain: Sequence[str]) -> str:
    """The folder of the modules that this chain makes visible. Lmod searches downwards, so levels never nest."""
    if not chain:
        return MODULES
    return f"{APPS}/hierarchy/{'/'.join(name.replace('/', '@') for name in chain)}/@modules"


def prefix(name: str) -> str:
    """Where a module's software lies."""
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
