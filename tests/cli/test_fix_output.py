"""`guidecheck fix --output`, on the records of real runs."""

import json
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.lint.fix.output_masks import masked
from guidecheck.lint.fix.output_merge import Kept, merged
from guidecheck.results.misprint import Misprint
from guidecheck.runner.steps.misprints import hosts_in
from guidecheck.syntax.shown import count_found

from support.harness import BIN, block


def console(text, note=""):
    return block(text, note, label="console")


def fix(guide, *arguments):
    return guide.cli("fix", "--site=demo", "--output", *arguments)


def mended(guide):
    """Run the pages, fix them, and see them pass. Gives what `fix` said."""
    assert "failed" in guide.pytest().statuses
    done = fix(guide, "--write")
    assert done.returncode == 0, done.stderr
    again = guide.pytest()
    assert set(again.statuses) == {"passed"}, done.stdout + done.stderr + again.output
    return done.stderr


COMMAND = r"$ printf 'head\nnew\n\n  deep\n'"
FORMS = {
    "list.md": "# T\n\n- A\n\n\t```console\n\t$ echo one\n\tone\n\t{0}\n\thead\n{1}\t$ echo two\n\ttwo\n\t```\n",
    "quote.md": "# T\n\n> ```console\n> {0}\n> head\n{1}> ```\n\nEnd  ",
    "note.md": "# T\n\n!!! note\n\n    ```console\n    {0}\n    head\n{1}    ```\n",
    "block.rst": "T\n===\n\n.. code-block:: console\n\n   {0}\n   head\n{1}\nEnd.\n",
    "tabs.rst": "T\n===\n\n.. note::\n\n\t.. code-block:: console\n\n\t\t{0}\n\t\thead\n{1}",
}
SAVED = {
    "lf": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "unended": lambda text: text.rstrip("\n").encode(),
    "utf16": lambda text: f"\ufeff{text}".encode("utf-16-le"),
}


def test_the_diff_and_write_change_only_the_stale_lines_in_any_format(local_guide):
    guide, before, after = local_guide, {}, {}
    guide.site(run=["*.md", "*.rst"])
    subprocess.run(["git", "init", "-q", guide.root], check=True)
    for name, form in FORMS.items():
        margin = re.search(r"(?m)^(.*)head$", form)[1]
        new = f"{margin}new\n{margin.rstrip()}\n{margin}  deep\n"
        for way, saved in SAVED.items():
            page = guide.write(f"site_docs/{way}-{name}", "")
            before[page], after[page] = (saved(form.format(COMMAND, lines)) for lines in (f"{margin}old\n", new))
            page.write_bytes(before[page])
    assert guide.pytest().statuses.count("failed") == len(before)
    shown = subprocess.run([BIN / "guidecheck", "fix", "--site=demo", "--output"], cwd=guide.root, capture_output=True)
    assert (shown.returncode, {page: page.read_bytes() for page in before}) == (1, before)
    subprocess.run(["git", "apply"], input=shown.stdout, cwd=guide.root, check=True)
    assert {page: page.read_bytes() for page in before} == after, shown.stderr
    for page, data in before.items():
        page.write_bytes(data)
    assert fix(guide, "--write").returncode == 0
    assert {page: page.read_bytes() for page in before} == after
    assert set(guide.pytest().statuses) == {"passed"}
    assert (fix(guide).returncode, fix(guide).stderr) == (0, "Nothing to fix.\n")


def test_nothing_private_reaches_the_page(guide):
    guide.site(vars={"key": "hunter2-abc"}, secrets=["key"], replace={"KEY": "{{ key }}", "myproject": "phys-42"})
    script = """
        echo "user $USER in $PWD/data on $(hostname)"
        getent passwd $USER | cut -d: -f6 | sed 's/.*/home &, key KEY, for myproject/'
        srun sh -c 'echo job $SLURM_JOB_ID ran on $SLURMD_NODENAME'
        echo "at $(date), see http://$(hostname):8888/?token=$RANDOM$RANDOM&x=1"
    """
    page = guide.page(block(script, title="tell.sh"), console("$ bash tell.sh\nold"))
    mended(guide)
    assert page.read_text().partition("$ bash tell.sh\n")[2].splitlines()[:4] == [
        "user ... in .../data on ...",
        "home ..., key ..., for myproject",
        "job ... ran on ...",
        "at ..., see http://...:8888/?token=...&x=1",
    ]


def test_an_example_job_id_stays_for_the_commands_that_name_it(guide):
    job = block("#!/bin/bash\necho done", title="job.sh")
    text = "$ sbatch job.sh | sed 's/$/ today/'\nSubmitted batch job 123456{}"
    page = guide.page(job, console(text.format("")), console("$ cat slurm-123456.out\ndone"))
    lost = console("$ sbatch job.sh >/dev/null; echo sent\nSubmitted batch job 123456") + block("cat slurm-123456.out")
    other = guide.page(job, lost, name="lost.md")
    guide.pytest()
    said = fix(guide, "--write").stderr
    assert console(text.format(" today")) in page.read_text(), said
    assert lost in other.read_text() and "needs the job id 123456" in said
    assert set(guide.pytest(page).statuses) == {"passed"}


def test_output_that_the_page_would_misread_becomes_an_ellipsis(local_guide):
    guide = local_guide
    guide.site(run=["*.md", "*.rst"], replace={"NAME": "ada"})
    guide.write("mkdocs.yml", "docs_dir: site_docs\nplugins: [macros]\nextra: {x: 1}\n")
    odd = ["a", "$ touch made", "b", "```", "c", "{{ x }}", "d", "NAME", '--8<-- "mkdocs.yml"', "e"]
    data = guide.write("odd.txt", "\n".join(odd))
    page = guide.page(console(f"$ cat {data}\nold"), "Prose.\n")
    python = guide.write(
        "site_docs/python.rst", "T\n===\n\n>>> import os; print(os.getcwd(), 'a\\n\\nb')\nold\n\nEnd.\n"
    )
    pre = guide.write("site_docs/pre.md", '<pre class="language-console">\n$ printf "\\74b\\76\\n"\nold\n</pre>\n')
    pre.write_text(pre.read_text().replace("<pre ", "<pre><code ").replace("</pre>", "</code></pre>"))
    mended(guide)
    assert page.read_text().endswith("\na\n...\nb\n...\nc\n...\nd\n...\n...\ne\n```\n\nProse.\n")
    assert python.read_text().endswith("\n... a\nb\n\nEnd.\n")
    assert "\n&lt;b&gt;\n" in pre.read_text()


def test_what_the_author_left_out_stays_out_and_long_output_is_abridged(local_guide):
    command = "$ echo Start 7; seq -f 'step %g' 20000; echo Energy: -4.25; echo End"
    kept = local_guide.page(console(f"{command}\nStart ...\n[...]\nstep 20000\nEnergy: -4.5\nEnd"))
    close = local_guide.page(console(f"{command}\nEnergy: -4.5"), name="close.md")
    ends = local_guide.page(console("$ seq -f 'n%g' 100\nold"), name="ends.md")
    silent = local_guide.page(console("$ true\nold\n$ echo a\na"), name="silent.md")
    said = mended(local_guide)
    assert kept.read_text().endswith(console(f"{command}\nStart ...\n[...]\nstep 20000\nEnergy: -4.25\nEnd"))
    assert close.read_text().endswith(console(f"{command}\n...\nEnergy: -4.25\n..."))
    assert "n5\n...\nn96\n" in ends.read_text()
    assert silent.read_text().endswith(console("$ true\n$ echo a\na")) and "nothing is left to compare" in said


def test_the_record_counts_only_while_the_steps_are_as_they_were(local_guide):
    guide = local_guide
    page = guide.page(block("x=1"), console("$ echo x is $x\nx is 0"), block("true", "id=last"))
    text = page.read_text()
    guide.pytest(f"{page}::demo::last")
    page.write_text(text.replace("x=1", "x=2"))
    done = fix(guide, "--write")
    assert (done.stdout, page.read_text()) == ("", text.replace("x=1", "x=2"))
    assert "has changed since the run" in done.stderr and "Could not mend 1 shown output." in done.stderr
    page.write_text(text.replace("# Guide\n", "# Guide\n\nMore words.\n"))
    assert "\n-x is 0\n+x is 1\n" in fix(guide).stdout


def test_every_unchecked_mismatch_is_mended_at_once_from_the_newest_run(local_guide):
    guide, data = local_guide, local_guide.write("data", "first\n")
    page = guide.page(console(f"$ cat {data}\nold"), console("$ echo new; echo more\nold"))
    guide.pytest("--site-results=kept")
    data.write_text("second\nand more\n")
    # With `always`, the second step runs though the first has failed.
    page.write_text(
        page.read_text().replace("```console\n$ echo", "<!-- guidecheck: always=true -->\n```console\n$ echo")
    )
    guide.pytest("--site-results=kept")
    newest = max((guide.root / "kept").glob("*-*.json"))
    newest.write_text(newest.read_text().replace('"status": "failed"', '"status": "unchecked"'))
    assert [each["reason"] for each in json.loads(newest.read_text())["results"]] == ["output", "output"]
    assert fix(guide, "--results=kept", "--write").returncode == 0
    assert guide.pytest().statuses == ["passed", "passed"]
    assert "second\nand more\n```" in page.read_text()


def test_an_error_an_include_and_a_known_failure_are_left(local_guide):
    guide = local_guide
    guide.write("mkdocs.yml", "docs_dir: site_docs\n")
    guide.write("shown.txt", "old\n")
    pages = [
        guide.page(console("$ ls missing\nold\n$ true", "strict=false"), name="error.md"),
        guide.page(console('$ echo new\n--8<-- "shown.txt"'), name="include.md"),
        guide.page(console("$ echo new\nold", 'known="a bug"'), name="known.md"),
    ]
    before = [page.read_text() for page in pages]
    assert guide.pytest().statuses == ["failed", "failed", "known"]
    said = fix(guide, "--write").stderr
    assert [page.read_text() for page in pages] == before
    assert "error.md:5: The output shown no longer matches, but the command exited with status 2" in said
    assert "where it comes from" in said and "Could not mend 2 shown outputs." in said


def test_a_secret_that_is_declared_after_the_run_is_masked_too(local_guide):
    local_guide.page(console("$ echo licence $((1234 * 1000))\nold"))
    local_guide.pytest()
    local_guide.site(vars={"licence": "1234000"}, secrets=["licence"])
    assert "\n+licence ...\n" in fix(local_guide).stdout


def test_wrong_usage_is_told_its_cure(local_guide):
    local_guide.page(console("$ echo new\nold"))
    for arguments, cure in [
        (["--output"], "Name the site with --site"),
        (["--site=demo", "--results=."], "Add --output"),
        (["--site=demo", "--output"], "First run: pytest --site demo"),
    ]:
        done = local_guide.cli("fix", *arguments)
        assert done.returncode == 2 and cure in done.stderr, done.stderr


def test_a_rehearsals_output_is_called_so_and_is_not_offered_for_a_live_site(local_guide):
    local_guide.site(connect="rehearsal")
    local_guide.page(console("$ echo new\nold"))
    local_guide.pytest()
    assert "a rehearsal's, not the cluster's" in fix(local_guide).stderr
    local_guide.site()
    assert "holds no live run of demo" in fix(local_guide).stderr


@pytest.mark.parametrize(
    ("real", "shown"),
    [
        ("7 tasks of gcc-7 took 0.25 s in job 7", "7 tasks of gcc-7 took ... s in job ..."),
        ("slurm-7.out train_7.log 1.7 cudnn 8.9.2.26", "slurm-....out train_....log 1.7 cudnn 8.9.2.26"),
        ("run.98765.log 987654", "run.123456.log 987654"),
        ("[2031-01-02T03:04:05Z] /scratch/<user>/<run>/a", "[...] /scratch/.../a"),
        ("API_KEY=abc https://me:pw@example.org", "API_KEY=... https://...@example.org"),
    ],
)
def test_masks(real, shown):
    assert masked(real, Misprint(0, 0, real, [], {"7": "", "98765": "123456"}, [])) == shown


def test_a_machine_is_known_with_its_domain_and_by_its_siblings():
    text = "login02.hpc.example.org, gpu-a17-ib0 10.0.0.5 10.0.0.55 relogin01 login"
    found = hosts_in(text, ["login01.hpc.example.org", "gpu-a0", "10.0.0.5"])
    assert found == {"login02.hpc.example.org", "gpu-a17-ib0", "10.0.0.5"}


LINES = st.lists(
    st.sampled_from(["a", "b", "a b", "a ...", "... b", "...", "", "  c", "<user>.", "1.5 s", "7"]), max_size=40
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(LINES, LINES)
def test_what_is_offered_is_always_found_in_the_output(shown, real):
    printed = "\n".join(real)
    misprint = Misprint(0, 0, printed, shown, {"7": ""}, [])
    lines = [shown[each.place] if isinstance(each, Kept) else masked(each, misprint) for each in merged(shown, printed)]
    assert count_found(lines, printed) == len(lines)
