"""Lmod's modulefiles, and the Python that some of them provide."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from guidecheck.errors import SiteError
from guidecheck.rehearsal.layout import APPS, MODULES, outside, write
from guidecheck.sites.rehearsal import Module, Rehearsal

_PIP = "import runpy; runpy.run_module('pip', run_name='__main__', alter_sys=True)"


def configure(root: Path, spec: Rehearsal, parts: Path) -> list[str]:
    """Write the modules, and return what they stand in for."""
    outside(root, MODULES).mkdir(parents=True, exist_ok=True)
    levels = {tuple(chain) for module in spec.modules.values() for chain in module.requires}
    adaptations = []
    for name, module in spec.modules.items():
        for chain in module.chains:
            opens = (*chain, name) if (*chain, name) in levels else None
            write(root, f"{_level(chain)}/{name}.lua", *_modulefile(name, module, opens))
        if module.python:
            version = _python(root, _prefix(name), parts)
            adaptations.append(f"module {name} provides this machine's Python {version}")
    if empty := [name for name, module in spec.modules.items() if not module.python]:
        names = ", ".join(empty) if len(empty) <= 5 else f"{', '.join(empty[:4])} and {len(empty) - 4} more"
        adaptations.append(f"modules that load but bring no software: {names}")
    return adaptations


def _level(chain: Sequence[str]) -> str:
    """The folder of the modules that this chain makes visible. Lmod searches downwards, so levels never nest."""
    if not chain:
        return MODULES
    return f"{APPS}/hierarchy/{'/'.join(name.replace('/', '@') for name in chain)}/@modules"


def _prefix(name: str) -> str:
    return f"{APPS}/software/{name.replace('/', '@')}"


def _modulefile(name: str, module: Module, opens: Sequence[str] | None) -> Iterator[str]:
    if module.family:
        yield _call("family", module.family)
    for other in module.loads:
        yield _call("depends_on", other)
    if opens:
        yield _call("prepend_path", "MODULEPATH", _level(opens))
    if module.python:
        yield _call("prepend_path", "PATH", f"{_prefix(name)}/bin")
    for variable, value in module.env.items():
        yield _call("setenv", variable, value)
    for variable, folders in module.paths.items():
        for folder in reversed(folders):
            yield _call("prepend_path", variable, folder)


def _call(function: str, *arguments: str) -> str:
    """A Lua call. Decimal escapes keep any text a string, in every version of Lua."""
    texts = (
        "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03}" for byte in text.encode())
        for text in arguments
    )
    return function + '("' + '", "'.join(texts) + '")'


def _python(root: Path, prefix: str, parts: Path) -> str:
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
