"""The commands of the page on pull requests."""

import json

from manual.examples import ROOT, examples, names
from ruamel.yaml import YAML

from guidecheck.results.baseline import Entry

from support.harness import block
from support.repository import BAD, Repository


@examples("pull-requests.md", lint="guidecheck lint docs", run="--site-changed")
def test_old_faults_fail_no_pull_request(reader, lint, run):
    page = reader.write("docs/waves.md", block("module load wavelib/3.2") + BAD)
    reader.write("checks/sites/mycluster.yml", "connect: ssh://login.example.org\nprobe: ['*.md']\n")
    for words in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "The guide"]):
        Repository.git(reader, *words)
    page.write_text("# Waves\n\n" + page.read_text())
    assert "0 errors and 0 warnings in 1 page" in reader.types(lint)
    output = reader.types(run)
    assert "2 xfailed" in output and "0 added, 0 dropped" in output
    entries = json.loads((reader.root / "checks/baseline.json").read_text())["entries"]
    assert [each["level"] for each in entries] == ["error", "failed", "failed"]


def test_the_tables_have_the_files_keys_and_the_actions_inputs():
    assert names("pull-requests.md", "The file") == {*Entry._fields, "count"}
    assert names("pull-requests.md", "The Action") == set(YAML(typ="safe").load(ROOT / "action.yml")["inputs"])
