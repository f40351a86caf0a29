import subprocess

import pytest
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.errors import InputError
from guidecheck.lint.fix.source import Source

from support.harness import Guide, block

WRONG = "Not !/bin/bash\u2028\f.\n\n"
WRONG += "- A\n\n\t```bash\n\t!/bin/bash\n\t#SBATCH --time=5\n\tls \\  \n\t  -l\n\t```\n\nEnd \\  "
RIGHT = WRONG.replace("\t!/bin", "\t#!/bin").replace("ls \\  ", "ls \\")


@pytest.fixture
def fix(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, ["fix", *arguments], catch_exceptions=False)


def on_site(guide):
    return "--site=demo", f"--ssh-config={guide.remote.cluster.ssh_config}"


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.md", str.encode),
        ("a page é.md", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        ('a\t"b.md', lambda text: text.replace("bash\n", "bash\r\n").encode()),
        ("a.md", lambda text: text.replace("\n", "\r").encode()),
        ("a.md", lambda text: f"\ufeff{text}".replace("\n", "\r\n").encode("utf-16-le")),
        ("a.md", lambda text: f"\ufeff{text}".encode("utf-16-be")),
    ],
)
def test_the_diff_and_write_change_the_same_bytes_and_no_others(fix, tmp_path, name, saved):
    (tmp_path / "docs").mkdir()
    (page := tmp_path / "docs" / name).write_bytes(saved(WRONG))
    shown = fix()
    assert (shown.exit_code, page.read_bytes()) == (1, saved(WRONG))
    subprocess.run(["git", "apply"], input=shown.stdout_bytes, check=True)
    assert page.read_bytes() == saved(RIGHT)
    page.write_bytes(saved(WRONG))
    assert (fix("--write").exit_code, page.read_bytes()) == (0, saved(RIGHT))
    again = fix()
    assert (again.exit_code, again.stdout) == (0, "")


def test_links_and_modes_stay_and_a_bad_page_stops_no_other(fix, tmp_path):
    (page := tmp_path / "real.md").write_text(WRONG)
    page.chmod(0o640)
    (link := tmp_path / "shortcut.md").symlink_to("real.md")
    (tmp_path / "bad.md").write_bytes(b"\xe9")
    done = fix(".", "--write")
    assert done.exit_code == 1 and "bad.md:1: is not UTF-8" in done.stderr
    assert done.stdout.count("+++ ") == done.stdout.count("+++ b/real.md") == 1
    assert (link.is_symlink(), page.stat().st_mode & 0o777, page.read_text()) == (True, 0o640, RIGHT)
    assert sorted(each.name for each in tmp_path.iterdir()) == [".git", "bad.md", "real.md", "shortcut.md"]


def test_a_file_that_changed_meanwhile_is_left_alone(tmp_path):
    (page := tmp_path / "a.md").write_text("old\n")
    source = Source.read(page).spliced(1, 0, "old", "new")
    page.write_text("someone else's\n")
    with pytest.raises(InputError, match="has changed"):
        source.write()
    assert page.read_text() == "someone else's\n"


def test_only_the_name_that_is_loaded_changes(fix, guide):
    def text(version):
        return (
            "Use wavelib/3.2.\n\n"
            + block(f"echo wavelib/3.2; module load wavelib/{version}  # wavelib/3.2\nls /apps/wavelib/3.2.1")
            + block(f"$ module load mpi-red/4 \\\n    wavelib/{version}\nLoading wavelib/3.2", label="console")
            + block("module load wavelib/3.2", 'skip="history"')
            + block("module load wavelob/3.2")
        )

    page, other = guide.page(text("3.2")), guide.page(text("3.2"), name="elsewhere/page.md")
    before = page.read_text()
    assert fix().stdout == ""
    done = fix(*on_site(guide), "--write")
    assert (page.read_text(), other.read_text()) == ("# Guide\n\n" + text("5.1"), before), done.stderr
    assert fix(*on_site(guide)).stdout == ""


def test_a_version_is_offered_only_if_it_loads(fix, own_cluster, tmp_path):
    modules = {"cc/12": {}, "fft/3": {"requires": "cc/12"}, "mesh/2": {"requires": "mpi/4"}, "mpi/4": {}}
    guide = Guide(tmp_path, own_cluster(modules=modules))
    chain = guide.page(block("module load cc/9\nmodule load fft/2"), name="chain.md")
    hidden = guide.page(block("module load mesh/1"), name="hidden.md")
    done = fix(*on_site(guide), "--write")
    assert "module load cc/12\nmodule load fft/3" in chain.read_text(), done.stderr
    assert "mesh/1" in hidden.read_text() and "mesh/1 is gone, and is left as it is" in done.stderr


def test_what_an_include_or_a_macro_made_is_never_edited(fix, guide):
    guide.write("mkdocs.yml", "docs_dir: site_docs\nplugins: [macros]\nextra: {lib: wavelib/3.2}\n")
    snippet = guide.write("job.sh", "!/bin/bash\n#SBATCH --time=5\nmodule load wavelib/3.2\n")
    page = guide.page(block('--8<-- "job.sh"'), block("module load {{ lib }}  # wavelib/3.2"))
    before = page.read_text(), snippet.read_text()
    done = fix(*on_site(guide), "--write")
    assert (page.read_text(), snippet.read_text()) == before
    assert done.stderr.count("Change it where it comes from") == 2, done.stderr


def test_the_version_chosen_suits_the_rest_of_the_page(fix, own_cluster, tmp_path):
    names = ["tf/2.9-cpu", "tf/2.15-gpu", "GCC/10.2", "GCC/12.3", "wave/5.1", "wave/5.10"]
    guide = Guide(tmp_path, own_cluster(modules={name: {} for name in names} | {"mpi/4": {"requires": "GCC/10.2"}}))
    cases = [
        (["ml tf/{}-gpu"], "2.8", "2.15"),
        (["ml tf/{}-rocm"], "2.8", "2.8"),
        (["ml GCC/{}\nml mpi/4"], "11.1", "10.2"),
        (["ml GCC/{}", "ml mpi/4"], "11.1", "10.2"),
        (["ml {}/12.3"], "gcc", "GCC"),
        (["ml wave/{0}\nmodule swap wave/{0} wave/5.10"], "4.9", "5.1"),
        (["ml wave/{0}", "module unload wave/{0}"], "4.9", "5.1"),
        (["module swap wave/{} wave/5.10"], "4.9", "5.1"),
        (["if module is-avail wave/{0}; then ml wave/{0}; fi"], "2.0", "2.0"),
    ]
    texts = ["".join(map(block, blocks)) for blocks, _, _ in cases]
    pages = [guide.page(text.format(cases[n][1]), name=f"{n}.md") for n, text in enumerate(texts)]
    said = fix(*on_site(guide), "--write").stderr
    for page, text, (_, _, new) in zip(pages, texts, cases, strict=True):
        assert page.read_text().endswith(text.format(new)), said
    assert "gcc/12.3 has the wrong case" in said and "same variant" in said and "not written" not in said


def test_it_says_how_many_errors_it_could_not_mend(fix, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text(block("!/bin/bash\n#SBATCH --partion=gpu\nhostname"))
    left = "Could not mend 1 lint error: see `guidecheck lint`.\n"
    assert fix("--write").stderr.endswith(f"Changed 1 of 1 page. {left}")
    assert fix().stderr == left
