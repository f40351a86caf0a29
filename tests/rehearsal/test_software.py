"""Modules that bring packages, pip beside them, and the other module system."""

import os
import zipfile

import pytest

from guidecheck.errors import SiteError
from guidecheck.rehearsal import Cluster, host
from guidecheck.sites.rehearsal import Rehearsal

pytestmark = pytest.mark.cluster

AWKWARD = """a "b" \\n [exit 3] {x $HOME $(false) `false` é 1"""


def wheel(folder, name):
    files = {
        f"{name}.py": f"def main(): print('{name} ran')",
        f"{name}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{name}-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}-1.0.dist-info/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{name}-1.0.dist-info/RECORD": "",
    }
    draft = folder / f"draft-{os.getpid()}"  # another worker may be at it too
    with zipfile.ZipFile(draft, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    draft.rename(folder / f"{name}-1.0-py3-none-any.whl")


@pytest.fixture(scope="module")
def wheels():
    """pip's only source. Its place is part of the cache's key, so it is the same in every run."""
    folder = host.cache() / "test-wheels"
    folder.mkdir(exist_ok=True)
    for name in ("waves", "tides"):
        if not any(folder.glob(f"{name}-*")):
            wheel(folder, name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(folder))
        yield folder


@pytest.fixture(scope="module")
def cluster(wheels):
    spec = Rehearsal(
        module_system="environment-modules",
        modules={
            "python/3": {"python": True},
            "waves/1": {"loads": "python/3", "packages": ["waves==1.0"]},
            "base/1": {"env": {"NOTE": AWKWARD}, "paths": {"LIBS": ["/a", "/b"]}},
            "red/4": {"family": "mpi"},
            "blue/4": {"family": "mpi"},
            "solver/2": {"requires": "red/4"},
        },
        default_modules="base/1",
    )
    with Cluster("software", spec) as running:
        yield running


def test_environment_modules_is_the_real_one(cluster, login):
    assert login(cluster, "module --version").startswith("Modules Release")
    assert login(cluster, 'echo "$LOADEDMODULES $LIBS $NOTE"') == f"base/1 /a:/b {AWKWARD}"


def test_environment_modules_has_families_and_levels(cluster, login):
    assert "Unable to locate" in login(cluster, "module load solver/2", status=1)
    script = "module load red solver; echo $LOADEDMODULES"
    assert login(cluster, script) == "base/1:red/4:solver/2"
    assert "conflict" in login(cluster, "module load red blue", status=1)


def test_a_module_brings_its_packages_read_only(cluster, login):
    assert "No module named" in login(cluster, "module load python; python -c 'import waves'", status=1)
    script = "module -s load waves; waves; python -c 'import waves; open(waves.__file__, \"a\")'"
    output = login(cluster, script, status=1)
    assert output.startswith("waves ran")
    assert "Read-only file system" in output
    assert "module waves/1 provides pip's waves==1.0, not the site's own build" in cluster.adaptations


@pytest.mark.parametrize(
    "install",
    [
        "export PYTHONUSERBASE=~/base; pip install -q --user tides 2>/dev/null; base/bin/tides",
        "pip install -q --target lib tides; PYTHONPATH=lib lib/bin/tides",
    ],
)
def test_pip_installs_without_a_venv(cluster, login, install):
    assert login(cluster, f"module load python; {install}") == "tides ran"


def test_a_package_that_does_not_exist_names_its_module(wheels):
    spec = Rehearsal(modules={"odd/1": {"python": True, "packages": "waves==7"}})
    with pytest.raises(SiteError, match=r"(?s)module odd/1.*waves==7"):
        Cluster("odd", spec).start()
