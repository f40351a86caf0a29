"""Runs the examples of docs/checks.md."""

import json
import re
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from guidecheck.runner.actions.registry import OWN, RESOURCES
from guidecheck.sites.checks import KEYWORDS
from guidecheck.sites.filters import FILTERS, TESTS

MANUAL = (Path(__file__).parent.parent / "docs/checks.md").read_text()


def fences(label):
    return re.findall(rf"```{label}\n(.*?)```", MANUAL, re.DOTALL)


def install_the_action(guide, monkeypatch):
    [(group, points)] = tomllib.loads(fences("toml")[0])["project"]["entry-points"].items()
    [(name, target)] = points.items()
    guide.write("lib/site_actions.py", fences("python")[1])
    guide.write("lib/site_actions-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: site-actions\nVersion: 1\n")
    guide.write("lib/site_actions-1.dist-info/entry_points.txt", f"[{group}]\n{name} = {target}\n")
    monkeypatch.setenv("PYTHONPATH", str(guide.root / "lib"))


def test_the_examples_pass_and_the_action_can_fail(guide, monkeypatch):
    install_the_action(guide, monkeypatch)
    guide.site(run=[])
    guide.write("checks/manual.yml", "".join(fences("yaml")))
    guide.write("checks/test_manual.py", fences("python")[0])
    guide.write(
        "checks/wrong.yml", "- tasks:\n  - free_space: {path: ., min_gb: 1e12}\n  - free_space: {path: /nope}\n"
    )

    run = guide.pytest("checks")

    good = {each["id"]: each for each in run.results if each["path"] != "checks/wrong.yml"}
    assert [each["status"] for each in good.values()] == ["passed"] * 12, run.output
    assert "checks/manual.yml::demo::scratch-is-a-folder" in good
    assert good["checks/manual.yml::demo::there-is-free-space"]["metrics"]["free_kb"] >= 1000
    assert "2 of 2 nodes passed" in good["checks/manual.yml::demo::every-node-sees-scratch"]["message"]
    full, missing = (each for each in run.results if each["path"] == "checks/wrong.yml")
    assert (full["status"], missing["status"]) == ("failed", "failed")
    assert "has only" in full["message"]
    assert "df exited with status 1" in missing["message"]


def test_the_schema_knows_an_installed_action(local_guide, monkeypatch):
    install_the_action(local_guide, monkeypatch)
    printed = local_guide.cli("schema", "checks").stdout
    validator = Draft7Validator(json.loads(printed))

    validator.validate(YAML(typ="safe").load("".join(fences("yaml"))))
    validator.validate([{"tasks": [{"free_space": {"path": "/", "min_gb": "{{ least }}"}}]}])
    assert not validator.is_valid([{"tasks": [{"free_space": {"path": "/", "min_tb": 1}}]}])
    assert "The least that passes." in printed


def test_the_manual_names_every_keyword_action_and_filter():
    prose = re.sub(r"```.*?```", "", MANUAL, flags=re.DOTALL)
    named = set(" ".join(re.findall(r"`([^`]+)`", prose)).split())
    assert {*KEYWORDS, *OWN, *RESOURCES, *FILTERS, *TESTS} - named == set()
