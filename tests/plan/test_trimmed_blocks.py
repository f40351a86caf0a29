from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Project

from support.harness import Guide


def test_blank_lines_that_the_build_drops_still_count_in_the_digest(tmp_path):
    steps = []
    for extensions in ("[]", "[pymdownx.superfences]"):
        (root := tmp_path / str(len(steps))).mkdir()
        guide = Guide(root)
        guide.write("mkdocs.yml", f"site_name: G\ndocs_dir: site_docs\nmarkdown_extensions: {extensions}\n")
        page = read_page(guide.page("```bash\n\necho a\n```\n"))
        steps += plan_page(page, Project(root).site("demo")).steps
    assert [step.block.text for step in steps] == ["\necho a\n", "echo a\n"]
    assert steps[0].digest == steps[1].digest
