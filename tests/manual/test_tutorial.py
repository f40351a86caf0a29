"""The tutorial, from its first command to its last."""

from bs4 import BeautifulSoup
from manual.examples import examples, read

from guidecheck.sites import Project

STEPS = {
    "page": "# Your first job",
    "lint": "guidecheck lint",
    "fix": "guidecheck fix",
    "init": "guidecheck init",
    "steps": "guidecheck steps",
    "rehearse": "--site-depth run",
    "local": "connect: ssh://",
    "doctor": "guidecheck doctor",
    "adopt": "guidecheck adopt",
    "run": "pytest --site mycluster\n",
    "settings": "site_name:",
    "build": "mkdocs build",
    "report": "guidecheck report",
}


def test_the_test_below_takes_every_block_in_the_pages_order():
    blocks = [block for block in read("tutorial.md").blocks if not block.annotation.skip]
    assert all(words in block.text for words, block in zip(STEPS.values(), blocks, strict=True))


@examples("tutorial.md", **STEPS)
def test_from_a_first_lint_to_a_verified_page(
    reader, page, lint, fix, init, steps, rehearse, local, doctor, adopt, run, settings, build, report
):
    """Each block is typed as a step, so the output that the tutorial shows is compared too."""

    def banner():
        reader.types(build)
        return BeautifulSoup((reader.root / "site/first-job/index.html").read_text(), "html.parser").article.text

    path = reader.write("docs/first-job.md", page.text)
    reader.types(lint)
    assert "+#SBATCH --cpus-per-task=1" in reader.types(fix)
    reader.types(init)
    assert 'connect: "rehearsal"' in (reader.root / "checks/sites/mycluster.yml").read_text()
    reader.types(steps)
    assert "2 passed" in reader.types(rehearse, replace={"(2 s)": "..."})

    reader.write("checks/local.yml", local.text)
    assert reader.types(doctor).startswith("site mycluster: live")
    reader.types(adopt)
    assert Project(reader.root).site("mycluster").run == ("first-job.md",)
    output = reader.types(run)
    assert "site mycluster: live" in output and "2 passed" in output
    assert path.read_text() == page.text.replace("cpus_per_task", "cpus-per-task")

    reader.write("mkdocs.yml", settings.text)
    text = banner()
    assert "Verified" in text and "in part" not in text
    assert (reader.root / "site/status/index.html").exists()
    reader.types(report)
    assert "first-job.md" in (reader.root / ".guidecheck/report/index.html").read_text()
    path.write_text(path.read_text().replace("Hello", "Goodbye"))
    assert "Changed since checked" in banner()
