"""The commands that the manual shows, typed by guidecheck, and the output that it shows for them."""

import json
import re
import shlex

from manual.examples import ROOT, examples
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Project

from support.harness import block

LOAD = block("module load wavelib/5.4")


def at_line(line, text):
    """A page whose one block has its last line there."""
    return "\n" * (line - 2 - text.count("\n")) + block(text)


@examples("README.md", commands="guidecheck init")
def test_a_first_look_at_a_guide(reader, commands):
    reader.write("docs/waves.md", LOAD + block("srun --partition=gpu hostname"))
    reader.write("docs/first-job.md", "# First job\n\nType `module load wavelib/5.1`.\n")
    output = reader.types(commands)
    assert "0 errors and 0 warnings in 2 pages" in output
    assert "inferred by inline: Type `module load wavelib/5.1`." in output
    assert Project(reader.root).site("mycluster").run == ("first-job.md",)
    assert "3 passed" in output and "Pages: Verified: 1; Probed only: 1" in output
    assert "first-job.md" in (reader.root / ".guidecheck/report/index.html").read_text()


@examples("whole-guide.md", check="guidecheck init")
@examples("fix.md", fix="guidecheck fix")
def test_a_whole_guide_is_probed_and_fixed(reader, check, fix):
    page = reader.write("docs/waves.md", LOAD)
    output = reader.types(check)
    assert {".guidecheck/", "checks/local.yml"} <= set((reader.root / ".gitignore").read_text().split())
    assert "in 1 page" in output and "1 passed" in output

    page.write_text(LOAD.replace("5.4", "5.3"))
    assert "\n+module load wavelib/5.4\n" in reader.types(fix)
    assert page.read_text() == LOAD


@examples("adopt.md", adopt=" adopt ", sidecar="blocks:")
def test_a_page_is_adopted_once_its_sidecar_is_filled_in(reader, adopt, sidecar):
    script = block("#!/bin/bash\n#SBATCH --time=1\n./simulate")
    reader.write("docs/first-job.md", "# First job\n\nA job script looks like this.\n\n\n" + script)
    assert reader.cli("init", "--site=mycluster", "--connect=ssh://login.example.org").returncode == 0
    site = reader.root / "checks/sites/mycluster.yml"
    site.write_text(site.read_text().replace("{budget:", "{poll: 0.2, budget:"))
    cluster = reader.remote.cluster
    way = [f"--hosts={cluster.host}", f"--ssh-config={cluster.ssh_config}"]
    assert reader.cli("adopt", "docs", "--site=mycluster", "--write", *way).returncode == 1
    drafted = reader.root / "checks/pages/first-job.yml"
    assert re.search(".*".join(map(re.escape, sidecar.text.split("..."))), drafted.read_text()), drafted.read_text()

    drafted.write_text(drafted.read_text().replace("  # ", "  ", 2).replace("  #   hidden", "    hidden"))
    reader.write("checks/pages/simulate", "#!/bin/sh\n")
    assert "Followed: 0 of 0 commands and 1 of 1 job scripts" in reader.types(adopt)
    assert Project(reader.root).site("mycluster").run == ("first-job.md",)


@examples("index.md", command="pytest")
def test_the_home_pages_command_follows_an_unlisted_page(reader, command):
    reader.write("docs/first-job.md", "# First job\n\nType `module load wavelib/5.1`.\n")
    reader.write("checks/sites/mycluster.yml", "connect: ssh://login.example.org\n")
    assert "1 passed" in reader.types(command)


@examples("running.md", run="pytest --site turing\n", clean="guidecheck clean")
@examples("README.md", shown="REHEARSAL")
@examples("history.md", history="guidecheck history")
def test_a_run_its_output_and_its_history(reader, monkeypatch, run, clean, shown, history):
    # The shipped page installs PyTorch. This one only has its names.
    ids = re.findall(r"site_docs/\S+", shown.text)
    shipped = Project(ROOT).site("turing")
    steps = plan_page(read_page(ROOT / "site_docs/turing/pytorch.md"), shipped).steps
    assert set(ids) <= {f"site_docs/turing/pytorch.md::turing::{step.name}" for step in steps}
    asked = re.search(r"::turing::(\S+)", history.text)[1]
    names = dict.fromkeys([asked, *(each.split("::")[2] for each in ids)])
    notes = [f"id={name}" + " gpu=train.py" * any(each.endswith(f"::{name}::gpu") for each in ids) for name in names]
    reader.page(block("pass", title="train.py"), *(block("true", note) for note in notes), name="turing/pytorch.md")
    reader.site("turing", connect="rehearsal", title=shipped.title, run="turing")

    output = reader.types(run)
    for line in re.sub(r" +\(\d+ s\)|^\.\.\.\n", "", shown.text, flags=re.MULTILINE).splitlines():
        assert line in output
    assert "Nothing" in reader.types(clean, replace={"NAME": "turing"})

    monkeypatch.chdir(reader.root)
    commands = [shlex.split(line.partition("  ")[0]) for line in history.text.splitlines()]
    assert {command[0] for command in commands} == {"guidecheck"}
    pages, page, step = (CliRunner().invoke(app, command[1:], catch_exceptions=False).stdout for command in commands)
    assert re.fullmatch(r"site_docs/turing/pytorch.md on turing \(rehearsal\): last passed .*\n", pages)
    assert all(f"  {name}: passed on " in page for name in names)
    assert [(item["name"], item["status"]) for item in json.loads(step)[0]["items"]] == [(asked, "passed")]


@examples("debugging.md", debug="--site-debug")
def test_a_page_is_debugged(reader, debug):
    reader.site("turing", run="turing")
    reader.page(LOAD, block("false"), name="turing/pytorch.md")
    reader.write("typed", "echo loaded-$WAVELIB\n")
    output = reader.types(debug, replace={"pytorch.md": "pytorch.md < typed || echo status-$?"})
    assert "loaded-5.4" in output and "status-1" in output


@examples("probes.md", keys="probe:", recap="is gone")
def test_probes_are_grouped_by_cause(guide, keys, recap):
    assert "connect" not in keys.yaml
    guide.site(run=[], **keys.yaml)
    places = re.findall(r"site_docs/(\S+):(\d+)", recap.text)
    for name, line in places:
        page = guide.root / "site_docs" / name
        above = page.read_text() if page.exists() else ""
        guide.write(page, above + at_line(int(line) - above.count("\n"), "module load wavelib/3.2"))
    for number in range(int(re.search(r"(\d+) pages", recap.text)[1]) - len(dict(places))):
        guide.page(block("module load wavelib/3.2"), name=f"other-{number}.md")
    output = guide.pytest().output
    assert re.search(r"\s+".join(map(re.escape, recap.text.removesuffix("...\n").split())), output), output


@examples("probes.md", keys="wrappers:")
def test_wrappers_are_probed_as_their_commands(guide, keys):
    guide.site(run=[], probe=["*.md"], **keys.yaml)
    guide.page(block("sinteractive -t 5\nsinteractive -p short\nsession --quick --shell zsh --cores 1 -t 5"))
    done = guide.pytest()
    assert done.statuses == ["failed", "passed", "passed"], done.output
    assert "--partition=interactive" in done.results[0]["message"]


@examples("snapshots.md", commands="guidecheck snapshot", changes="max_time was", overlay="rehearsal:")
def test_a_snapshot_its_twin_and_its_changes(reader, own_cluster, commands, changes, overlay):
    reader.site("turing", run="turing/waves.md", probe="turing", **overlay.yaml)
    reader.write("site_docs/turing/pytorch.md", at_line(48, "srun --partition=gpu hostname"))
    reader.write("site_docs/turing/waves.md", at_line(12, "module load wavelib/5.4"))
    output = reader.types(commands)
    assert "Saved checks/snapshots/turing.json" in output
    assert "twin" in output
    assert "python/3.11.10" in output  # It is not in the snapshot, so it is reported.
    assert "2 passed" in output

    saved = json.loads((reader.root / "checks/snapshots/turing.json").read_text())
    changed = own_cluster(
        partitions={"short": {"nodes": 2, "max_time": "1h"}, "gpu": {"gpus": {"a100": 4}, "max_time": "1h"}},
        modules={name: {} for name in saved["modules"] if name != "wavelib/5.4"},
    ).cluster
    again = reader.cli("snapshot", "--site=turing", f"--hosts={changed.host}", f"--ssh-config={changed.ssh_config}")
    assert changes.text in again.stdout


@examples("nightly.md", commands="guidecheck nightly")
def test_a_good_night_is_quiet(reader, commands):
    reader.site()
    reader.page(LOAD)
    reader.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\nplugins: [guidecheck]\n")
    assert reader.types(commands) == ""
    assert "Verified" in (reader.root / ".guidecheck/guide/page/index.html").read_text()
    assert (reader.root / ".guidecheck/nightly/demo.log").is_file()
