import os
import tempfile
import threading
import uuid
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from guidecheck.errors import SiteError
from guidecheck.rehearsal import Cluster, pip
from guidecheck.sites.rehearsal import Pip, Rehearsal

pytestmark = pytest.mark.cluster


@pytest.fixture
def config(monkeypatch, tmp_path):
    """The only pip settings of the user."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    return tmp_path / "pip.conf"


def wheel(folder, version):
    info = f"wavelib-{version}.dist-info"
    with zipfile.ZipFile(Path(folder, f"wavelib-{version}-py3-none-any.whl"), "w") as archive:
        archive.writestr("wavelib.py", f"print('wavelib {version}', __file__)")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: wavelib\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")


def test_a_page_installs_from_the_machines_sources_under_both_sets_of_constraints(config, login):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as wheels:
        Path(wheels).chmod(0o755)
        for version in "123":
            wheel(wheels, version)
        config.with_name("cap").write_text("wavelib!=2")
        config.write_text(f"[install]\nno-index=1\nfind_links={wheels}\ntarget=/nope\nconstraint={config.parent}/cap")
        spec = Rehearsal(modules={"python/3": {"python": True}}, pip={"constraints": "wavelib<3"})
        with Cluster("pip", spec) as cluster:
            script = """
                module load python
                pip3 -q install wavelib; python -m wavelib
                python3 -m venv v; source v/bin/activate; pip3 -q install wavelib; python -m wavelib"""
            user, venv = login(cluster, script).splitlines()
    assert user.startswith("wavelib 1 /home/student/") and "/.local/" in user
    assert venv.startswith("wavelib 1 /home/student/") and "/v/lib/" in venv
    assert "pip is held to wavelib<3" in cluster.adaptations


def test_a_download_is_cached_for_the_next_cluster(config, login, tmp_path):
    asked = []

    class Files(SimpleHTTPRequestHandler):
        def end_headers(self):
            asked.append(self.path)
            self.send_header("Cache-Control", "max-age=600")
            super().end_headers()

    folder = tmp_path / uuid.uuid4().hex  # a name that no earlier run has cached
    folder.mkdir()
    wheel(folder, "1")
    config.write_text("[global]\ntrusted-host=127.0.0.1\nno-index=1")
    with HTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{folder.name}/wavelib-1-py3-none-any.whl"
        for _ in range(2):
            with Cluster("pip", Rehearsal()) as cluster:
                assert "Successfully downloaded wavelib" in login(cluster, f"pip3 download {url}")
        server.shutdown()
    assert len(asked) == 1


def test_the_environment_beats_the_install_section_which_beats_the_global_one(config, monkeypatch):
    config.write_bytes(b"\xef\xbb\xbf[install]\r\nretries=2\r\ntimeout=2\r\n[global]\r\nretries=1\r\nproxy=1%\r\n")
    monkeypatch.setenv("PIP_TIMEOUT", "3")
    assert pip.host_settings().items() >= {"retries": "2", "timeout": "3", "proxy": "1%"}.items()


def test_a_folder_that_is_gone_is_not_mounted(config, tmp_path):
    config.write_text(f"[global]\nfind-links={tmp_path}/gone")
    assert tmp_path / "gone" not in pip.configure(tmp_path, Pip()).folders


def test_unreadable_settings_are_named_but_not_shown(config):
    config.write_text("index-url = secret")
    with pytest.raises(SiteError, match=r"pip\.conf") as caught:
        pip.host_settings()
    assert "secret" not in str(caught.value)
