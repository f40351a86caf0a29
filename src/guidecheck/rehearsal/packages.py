"""Installs the real Python packages that modules bring."""

import platform
from pathlib import Path

from guidecheck.rehearsal import modules, pip
from guidecheck.rehearsal.layout import outside
from guidecheck.rehearsal.store import Store
from guidecheck.sites.rehearsal import Rehearsal

_SOURCES = ("index-url", "extra-index-url", "find-links", "no-index", "constraint")


def configure(root: Path, spec: Rehearsal, store: Store) -> list[str]:
    """Install what the cache lacks, link each module to its packages, and say what it brings."""
    adaptations = []
    for name, module in spec.modules.items():
        if not module.packages:
            continue
        wanted = sorted(set(module.packages))
        python = sorted(outside(root, f"{modules.prefix(spec.pythons(name)[0])}/bin").glob("python3*"))[-1].name
        # Where pip looks decides which build it takes.
        sources = [pip.host_settings().get(key) for key in _SOURCES]
        folder = store.install(
            "packages",
            (wanted, python, platform.machine(), sources, sorted(spec.pip.constraints)),
            "packages.sh",
            *wanted,
            failure=f"pip could not install the packages of the module {name}. Check its `packages` in the site file.",
        )
        link = outside(root, f"{modules.prefix(name)}/packages")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
        adaptations.append(f"module {name} provides pip's {', '.join(module.packages)}, not the site's own build")
    return adaptations
