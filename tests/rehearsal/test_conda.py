"""The installer, and the conda that it installs. A shipped site follows conda into a job."""

import json
import select
import socket

import pytest

from guidecheck.rehearsal import Cluster, conda
from guidecheck.sites.rehearsal import Rehearsal

pytestmark = pytest.mark.cluster

CONDA = "/home/student/mini/bin/conda"


@pytest.fixture(scope="module")
def cluster(login):
    with Cluster("snakes", Rehearsal(conda=True)) as running:
        login(running, f"bash {conda.INSTALLER} -b -p /home/student/mini")
        yield running


def test_the_installation_is_a_real_one_of_its_own(cluster, login):
    script = f"""
        {CONDA} init bash >/dev/null; . ~/.bashrc; conda activate base
        python -c 'import conda, os, sys; print(sys.prefix, os.lstat(conda.__file__).st_nlink)'"""
    assert login(cluster, script) == "/home/student/mini 1"  # a second link would lead into the cache


@pytest.mark.parametrize(("options", "message"), [("-b -p /home/student/mini", "already exists"), ("", "give it -b")])
def test_the_installer_refuses(cluster, login, options, message):
    assert message in login(cluster, f"bash {conda.INSTALLER} {options}", status=1)


def test_defaults_means_conda_forge(cluster, login):
    shown = json.loads(login(cluster, f"{CONDA} config --show default_channels --json"))
    assert [channel["name"] for channel in shown["default_channels"]] == ["conda-forge"]


@pytest.mark.parametrize("wanted", ["-c {} zlib", "{}::zlib"])
def test_no_other_channel_is_asked(cluster, login, wanted):
    with socket.create_server(("127.0.0.1", 0)) as server:
        words = wanted.format(f"http://127.0.0.1:{server.getsockname()[1]}/other")
        output = login(cluster, f"timeout 20 {CONDA} create -y -n odd {words}", status=1)
        assert "allowlist" in output
        assert not select.select([server], [], [], 0)[0]


def test_only_whole_packages_from_the_channel_are_kept(tmp_path):
    fetched = tmp_path / "root/rehearsal/run/conda"
    for name, channel in {"good": "https://example.org/conda-forge", "built": "file:///home/conda-forge"}.items():
        (fetched / name / "info").mkdir(parents=True)
        (fetched / name / "info/repodata_record.json").write_text(json.dumps({"url": f"{channel}/noarch/x.conda"}))
    (fetched / "half/info").mkdir(parents=True)
    conda.keep_packages(tmp_path / "root", tmp_path)
    assert [path.name for path in (tmp_path / "conda-packages").iterdir() if path.is_dir()] == ["good"]
