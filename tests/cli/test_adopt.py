"""`guidecheck adopt`, as a user types it."""

import os
import re
import signal
import subprocess
from uuid import uuid4

import pytest

from guidecheck.sites import Project

from support.harness import BIN, block
from support.processes import family, is_alive, until

GOOD = "Type `mkdir made` to begin.\n\n" + block("ls -d made")


def way(guide):
    return ["--site=demo", *([f"--ssh-config={guide.remote.cluster.ssh_config}"] if guide.remote else [])]


def adopt(guide, *args):
    done = guide.cli("adopt", *way(guide), *args)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def checks(guide):
    found = (guide.root / "checks").rglob("*")
    return {str(path.relative_to(guide.root / "checks")): path.read_bytes() for path in found if path.is_file()}


def take(guide, name, **values):
    """Uncomment every suggestion of a sidecar, and fill in its blanks."""
    path = guide.root / "checks/pages" / name
    text = re.sub(r"(?m)^( +)# ", r"\1", path.read_text())
    path.write_text(re.sub("VALUE|COMMAND", lambda blank: values[blank[0]], text))
    return text


def script(*lines):
    return block("\n".join(["#!/bin/bash", "#SBATCH --time=1", *lines]))


def test_a_passing_page_is_listed_and_then_runs_as_it_was_followed(local_guide):
    guide = local_guide
    site = f"# Ours.\r\nconnect: local://\r\nworkspace: {guide.root}/work\r\nrun:\r\n- old.md  # first\r\n"
    guide.write("checks/sites/demo.yml", "").write_bytes(site.encode())
    guide.page("Type `ls /not/there` now.\n\n", block("true"), name="old.md")
    guide.page(GOOD, block("echo <colour>"), name="start/a*b.md")
    guide.page(block("true"), name="start/ab.md")
    guide.page(block("false"), name="bad.md")
    guide.page(block("true", "colour=red"), name="faulty.md")
    guide.page("Only words.\n", name="words.md")
    named = [f"site_docs/{name}.md" for name in ("start/a*b", "bad", "faulty", "words")]
    before, shown = checks(guide), adopt(guide, *named)
    assert (shown.returncode, checks(guide)) == (1, before)
    assert "site_docs/start/a*b.md: passes. Followed: 2 of 3 commands" in shown.stdout
    assert "site_docs/bad.md: does not pass (failed=1)" in shown.stdout
    assert "site_docs/faulty.md:3: unknown annotation key 'colour'" in shown.stdout
    assert "site_docs/words.md has no step" in shown.stdout
    (record,) = (line.removeprefix("Record: ") for line in shown.stderr.split("\n") if line.startswith("Record: "))
    assert (guide.root / record).exists()

    assert "Wrote checks/sites/demo.yml" in adopt(guide, *named, "--write").stdout
    written = checks(guide)
    assert written["sites/demo.yml"] == f'{site}- "start/a[*]b.md"\r\n'.encode()
    assert written.keys() == {"sites/demo.yml", "pages/start/a*b.yml", "pages/bad.yml"}
    assert "nothing to change" in adopt(guide, *named, "--write").stdout
    assert checks(guide) == written

    ran = [(each["path"].removeprefix("site_docs/"), each["status"]) for each in guide.pytest().results]
    assert ran == [("old.md", "passed"), *(("start/a*b.md", each) for each in ("passed", "passed", "unchecked"))]


def test_the_diff_is_what_write_would_do(local_guide):
    guide = local_guide
    guide.site(run=[], infer=True)
    guide.page(GOOD, name="!good.md")
    guide.page(block("echo <colour>"), name="deep/er.md")
    subprocess.run(["git", "apply"], cwd=guide.root, input=adopt(guide, "site_docs").stdout, text=True, check=True)
    assert checks(guide).keys() == {"sites/demo.yml", "pages/deep/er.yml"}
    project = Project(guide.root)
    assert project.pages(project.site("demo"))[0] == [guide.root / "site_docs/!good.md"]
    assert "nothing to change" in adopt(guide, "site_docs", "--write").stdout


def test_each_suggestion_cures_its_page(guide):
    guide.site(run=[], infer=True, shrink=True, limits={"array": 2})
    program = block("print('{}')", label="python")
    pages = {
        "blanks": (block("echo <colour> 'a: \"b\" #c'\n") + block("$ echo <size>\n$ echo <shape>"), '"<shape>"'),
        "program": (script("./bin/simulate") + script("cat input.dat"), 'copy: "simulate"'),
        "path": (script("my_program --fast"), '"my_program": "VALUE"'),
        "module": (script("module load my_module", "true"), '"my_module": "VALUE"'),
        "gap": (script("true", f"echo ... {'long ' * 20}line"), 'long line": "COMMAND"'),
        "editor": (block("nano notes.txt") + "Then:\n\n" + block("cat notes.txt"), 'copy: "notes.txt"'),
        "terminal": (block("htop") + block("htop"), "nth: 2"),
        "unsafe": ("Type `rm -rf ~/old` to begin.\n", 'instead: "COMMAND"'),
        "two": (program.format(1) + program.format(2) + block("python3 hello.py"), 'file: "hello.py"'),
        "shrunk": (script("#SBATCH --array=1-9", "./simulate"), 'copy: "simulate"'),
        "foreign": (block("scancel 2021_[1-3]"), 'instead: "COMMAND"'),
        "shown": (block("$ echo one\ntwo", label="console"), 'output: "ignore"'),
        "broken": (block("module load wavelib/0.1") + block("true"), 'skip: "WHY"'),
    }
    for name, (text, _) in pages.items():
        guide.page(text, name=f"{name}.md")
    first = adopt(guide, "site_docs", "--write")
    assert (first.returncode, first.stdout.count("does not pass")) == (1, len(pages)), first.stdout
    for name, (_, suggested) in pages.items():
        value = "wavelib/5.4" if name == "module" else "echo"
        assert suggested in take(guide, f"{name}.yml", VALUE=value, COMMAND="true"), name
    for name in ("simulate", "input.dat", "notes.txt"):
        guide.write(f"checks/pages/{name}", "#!/bin/sh\n")

    second = adopt(guide, "site_docs", "--write")
    assert second.returncode == 0, second.stdout
    assert set(Project(guide.root).site("demo").run) == {f"{name}.md" for name in pages}
    assert re.findall(r"(\w+)\.md: passes(?!.*100%)", second.stdout) == ["broken", "editor"], second.stdout


def test_an_existing_sidecar_loses_nothing(local_guide):
    guide = local_guide
    guide.site(run=[])
    guide.page(block("echo gompei <colour>"), block("htop"), block("sleep 999"))
    mine = 'replace: {gompei: "{{ user }}"}  # ours\nblocks:\n- match: sleep\n  skip: too slow\n\nowner: ada\n'
    path = guide.write("checks/pages/page.yaml", mine)
    assert adopt(guide, "site_docs", "--write").returncode == 1
    drafted = path.read_text()
    assert "".join(re.sub(r"(?m)^ *#.*", "", drafted).split()) == "".join(mine.split())
    assert "nothing to change" in adopt(guide, "site_docs", "--write").stdout

    path.write_text(re.sub(r"(?m)^( *)# ", r"\1", drafted).replace("COMMAND", "true"))
    filled = path.read_text()
    assert "Followed: 2 of 3 commands" in adopt(guide, "site_docs", "--write").stdout
    assert path.read_text() == f"{filled}infer: true\n"


def test_a_page_before_it_keeps_its_inference_but_a_listed_one_is_not_changed(local_guide):
    guide = local_guide
    guide.site(run=["first.md"])
    guide.page("Type `mkdir made` to begin.\n\n", block("true"), name="first.md")
    guide.page(block("ls -d made"))
    guide.write("checks/pages/page.yml", "after: first.md\n")
    before, held = checks(guide), adopt(guide, "site_docs/page.md", "--write")
    assert (held.returncode, checks(guide)) == (1, before) and "Adopt the two together" in held.stdout

    guide.site(run=[])
    assert adopt(guide, "site_docs/page.md", "--write").returncode == 0
    assert guide.pytest().statuses == ["passed"]


def test_the_share_is_of_the_whole_guide(local_guide):
    guide = local_guide
    guide.site(run=["listed.md", "edited.md"])
    for name in ("listed", "edited", "never", "tried", "page"):
        guide.page(block("true"), block("echo {}".format("<colour>" if name == "tried" else 1)), name=f"{name}.md")
    guide.pytest()
    adopt(guide, "site_docs/tried.md")
    guide.page(block("true"), block("echo 2"), name="edited.md")
    assert adopt(guide, "site_docs/page.md").stdout.splitlines()[-3:] == [
        "Of the whole guide, followed on demo: 6 of 10 commands and 0 of 0 job scripts (60%).",
        "    3  the page is not followed; cure: guidecheck adopt PAGE --site demo",
        '    1  it holds a placeholder; cure: replace: {"PLACEHOLDER": VALUE}',
    ]


def test_the_options_reach_pytest_from_any_folder(guide):
    guide.site(run=[], infer=True, connect="rehearsal", replace={"<colour>": "{{ colour }}"})
    guide.page(block("test <colour> = red"))
    options = [f"--hosts={guide.remote.cluster.host}", "--site-var=colour=red", "--write"]
    argv = [BIN / "guidecheck", "adopt", "page.md", *way(guide), *options]
    done = subprocess.run(argv, cwd=guide.root / "site_docs", text=True, capture_output=True)
    assert done.returncode == 0 and "followed on demo: 1 of 1" in done.stdout, done


@pytest.mark.parametrize(
    ("keys", "settings", "page", "said"),
    [
        ({"run": ["*.md", "!page.md"]}, "", GOOD, "demo.yml:4: '!page.md' leaves the page out"),
        ({}, "addopts = -k inline", GOOD, "pytest's settings left some of its steps out"),
        ({"setup": "false"}, "", GOOD, "does not pass (error=1"),
        ({}, "", block("ssh other.example.org true"), "does not pass (nothing passed)"),
    ],
)
def test_what_no_sidecar_can_cure_changes_nothing(local_guide, keys, settings, page, said):
    local_guide.site(**{"run": [], **keys})
    local_guide.write("pytest.ini", f"[pytest]\n{settings}\n")
    local_guide.page(page)
    before, done = checks(local_guide), adopt(local_guide, "site_docs/page.md", "--write")
    assert (done.returncode, checks(local_guide)) == (1, before) and said in done.stdout, done.stdout


def test_a_page_that_the_budget_put_off_is_not_adopted(guide):
    guide.site(run=[], infer=True, limits={"budget": "1s"})
    guide.page(block("true"), script("true"))
    done = adopt(guide, "site_docs", "--write")
    assert done.returncode == 1 and "budget did not cover" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["pytest.ini"], "holds no page of the guide"),
        (["site_docs", "--site-var=colour"], "gives no value"),
        (["site_docs", "--site=dem"], "Did you mean 'demo'?"),
        (["site_docs", "--hosts=a,b"], "--hosts"),
    ],
)
def test_wrong_usage(local_guide, args, said):
    local_guide.page(GOOD)
    done = adopt(local_guide, *args)
    assert done.returncode == 2 and said in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["ctrl-c", "term", "kill"],
)
def test_a_signal_cancels_the_job_and_changes_no_file(guide, send, number):
    name = uuid4().hex
    guide.site(run=[])
    guide.page(GOOD, name="a.md")
    guide.page(block(f"sbatch -J {name} --wrap 'sleep 300'"))
    before = checks(guide)
    process = subprocess.Popen(
        [BIN / "guidecheck", "adopt", "site_docs", "--write", *way(guide)],
        cwd=guide.root,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    until(lambda: guide.remote.sh(f"squeue -h -n {name}"))
    children = family(process.pid)
    send(process.pid, number)
    said = process.communicate(timeout=60)[1]
    assert process.returncode == (-number if number == signal.SIGKILL else 130) and "Traceback" not in said, said
    assert not guide.remote.sh(f"squeue -h -t PD,R -n {name}")
    assert checks(guide) == before and not list(guide.root.glob(".guidecheck/ledger/*"))
    until(lambda: not any(map(is_alive, children)))
