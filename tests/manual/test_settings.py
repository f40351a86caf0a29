"""The manual's site files and other settings, each put to use."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from bs4 import BeautifulSoup
from manual.examples import examples

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.publish.notify.deliver import read_addresses
from guidecheck.sites import Project

from support.harness import Guide, block
from support.published import Published


@examples("sites.md", site="title: Example", local="example:\n")
def test_a_site_file_and_its_overrides(guide, site, local):
    guide.write("checks/sites/example.yml", site.text)
    first, draft, other = (guide.page(name=name) for name in ("tutorials/a.md", "tutorials/draft.md", "b.md"))
    project = Project(guide.root)
    assert project.pages(project.site("example")) == ([first], [other, draft])

    guide.write("checks/local.yml", local.text)
    mine = Project(guide.root).site("example")
    assert (mine.connection.user, mine.title, mine.limits.jobs) == ("ada", "Example cluster", 2)

    # `follow` goes to the shared rehearsal, whatever `connect` says.
    guide.site(**{**site.yaml, **local.yaml["example"], "limits": None})
    [result] = guide.follow(block("srun printenv SLURM_JOB_ACCOUNT | grep -x <PROJECT_NAME>"))
    assert (result.status, result.output) == ("passed", "my-allocation\n"), result.message


@examples("confinement.md", site="confine: true", step="xargs rm", message="Confinement stopped")
def test_a_stray_write_is_stopped(guide, site, step, message):
    guide.site(**site.yaml)
    guide.remote.sh("mkdir /scratch/$USER/logs; touch /scratch/$USER/logs/run1.log")
    [result] = guide.follow(block(step.text))
    assert guide.remote.sh("ls /scratch/$USER/logs; rm -r /scratch/$USER/logs") == "run1.log\n"
    assert (result.status, result.message.split()) == ("error", message.text.split())


def follow_on(own_cluster, folder, example, *blocks):
    """Follow a page on the rehearsal that an example describes."""
    keys = {"connect": "rehearsal", **example.yaml}
    guide = Guide(folder, own_cluster(**{"partitions": {"batch": {}}, "modules": {}, **keys["rehearsal"]}))
    guide.site(**keys)
    results = guide.follow(*blocks)
    assert results.statuses == ["passed"] * len(blocks), results.messages


@examples("rehearsal.md", site="connect: rehearsal")
def test_a_described_site(own_cluster, tmp_path, site):
    session = """
        $ sinfo -h -o '%P %l %D %G' | cat
        $ module load python/3.11.10 GCC/10.2.0 OpenMPI/4.0.5
        $ echo $CC; ls -d /scratch/$USER
        gcc
        /scratch/student
        $ python -m pip --version
        pip ...
    """
    partitions = 'expect="short* 1-00:00:00 2" expect="gpu 12:00:00 1 gpu:a100:4"'
    hidden = block("module purge; module load OpenMPI/4.0.5", "exit=nonzero")
    follow_on(own_cluster, tmp_path, site, block(session, partitions, "console"), hidden)


@examples("rehearsal.md", site="accounts:")
def test_accounts_and_qos(own_cluster, tmp_path, site):
    job = block("srun -q debug -t 1 printenv SLURM_JOB_ACCOUNT SLURM_JOB_QOS", "expect=physics expect=debug")
    limit = block("sacctmgr -nP show qos debug format=MaxWall,MaxTRES", 'expect="00:10:00|cpu=4,gres/gpu=1"')
    follow_on(own_cluster, tmp_path, site, job, limit)


@examples("rehearsal.md", site="clusters:")
def test_several_clusters(own_cluster, tmp_path, site):
    before = block("module is-loaded cluster/main; sinfo -o '%P %G'", "expect=batch reject=v100")
    after = block("module swap cluster/east; sinfo -o '%P %G'", "expect=gpu:v100:4 reject=batch")
    follow_on(own_cluster, tmp_path, site, before, after)


@pytest.fixture
def wheels():
    """Not in tmp_path: started by root, a rehearsal runs as `nobody`, who cannot reach that."""
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "torch.whl").touch()
        yield folder


@examples("rehearsal.md", command="PIP_FIND_LINKS")
def test_pip_finds_local_wheels(own_cluster, local_guide, monkeypatch, wheels, command):
    local_guide.site(replace={"/opt/wheels": wheels})
    results = local_guide.follow(block(command.text), block("printenv PIP_FIND_LINKS"))
    assert results.statuses == ["passed", "passed"], results.messages
    monkeypatch.setenv("PIP_FIND_LINKS", results[1].output.strip())
    assert "torch.whl" in own_cluster().sh("ls $(sed -n 's|^find-links = file://||p' /etc/pip.conf)")


@examples("rehearsal.md", site="conda: true")
def test_a_download_is_replaced_only_on_a_rehearsal(local_guide, site):
    """Only planned: conda comes from the network."""
    commands = ["wget https://example.org/Miniconda3.sh", "conda install pytorch-gpu"]
    page = read_page(local_guide.page(block("\n".join(commands))))
    rehearsed = ["cp /rehearsal/Miniconda3.sh .", "conda install pytorch-cpu"]
    for connect, typed in (("rehearsal", rehearsed), ("local://", commands)):
        local_guide.site(connect=connect, **site.yaml)
        [step] = plan_page(page, Project(local_guide.root).site("demo")).steps
        assert [command.text for command in step.commands] == typed


@pytest.mark.cluster
@examples("rehearsal.md", program="import subprocess")
def test_a_rehearsal_from_python(capfd, program):
    exec(program.text, {})
    printed = capfd.readouterr().out
    assert "batch*" in printed
    assert "Accepted publickey for student" in printed


@examples("publishing.md", plugin="- search", extension="markdown_extensions:")
@examples("status.md", table="guidecheck-sites")
def test_the_guide_is_published(tmp_path, plugin, extension, table):
    guide = Published(tmp_path, "# Page\n\n" + block("true"))
    guide.write("site_docs/index.md", "# Home\n\n" + table.text)
    guide.record()
    for settings, is_whole in ((plugin, True), (extension, False)):
        guide.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\n" + settings.text)
        with chdir(tmp_path):
            assert "Verified" in guide.build().text
        assert (tmp_path / "site/status/demo.svg").exists() == is_whole
        assert (
            bool(BeautifulSoup((tmp_path / "site/index.html").read_text(), "html.parser").select("[role=main] table"))
            == is_whole
        )


@examples("publishing.md", settings="show: verified")
def test_only_what_is_verified_is_shown(tmp_path, settings):
    guide = Published(tmp_path, "# Page\n\n" + block("true"))
    guide.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\n" + settings.text)
    guide.record(days_ago=8)
    assert not guide.build().select(".gc-standing, .gc-result")


@examples("nightly.md", addresses="owners:")
def test_news_goes_to_a_pages_owner(local_guide, addresses):
    path = local_guide.write("notify.yml", addresses.text)
    found = read_addresses({"GUIDECHECK_NOTIFY_FILE": str(path)}, local_guide.root / "project")
    assert found.of("ml-team") == ["jsons://hooks.example.org/ml"]
    assert found.of("unknown") == found.of(None) == [addresses.yaml["default"]]
