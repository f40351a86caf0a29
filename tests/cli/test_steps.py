import json

from support.harness import block


def test_every_block_has_a_row_in_both_formats(local_guide):
    local_guide.site(replace={"<ME>": "me"})
    local_guide.page(
        block("echo <ME>"),
        block("print(1)", label="python", title="a.py"),
        block("words", label="text"),
        block("echo <PROJECT_NAME>"),
        block("true", 'skip="slow"'),
    )
    rows = json.loads(local_guide.cli("steps", "site_docs", "--site", "demo", "--format", "json").stdout)
    actions = [(3, "run"), (7, "write"), (11, "none"), (15, "fail"), (20, "unchecked")]
    assert [(row["line"], row["action"]) for row in rows] == actions
    text = local_guide.cli("steps", "site_docs/page.md", "--site", "demo")
    assert text.returncode == 0
    assert text.stdout.splitlines() == ["{path}:{line}: {action}: {reason}".format(**row) for row in rows]


def test_a_bad_page_is_named_and_the_others_are_listed(local_guide):
    local_guide.page(block("true", "tiemout=1s"), name="bad.md")
    local_guide.page(block("true"))
    done = local_guide.cli("steps", "site_docs")
    assert done.returncode == 1
    assert "bad.md:3" in done.stderr
    assert "page.md:3: run" in done.stdout


def test_a_folder_without_pages_is_refused(local_guide):
    local_guide.write("empty/notes.txt", "")
    done = local_guide.cli("steps", "empty")
    assert (done.returncode, "holds no page" in done.stderr) == (2, True)
