"""Runs the examples of docs/checks.md."""

import json
import os
import tomllib

from jsonschema import Draft7Validator
from manual.examples import examples

ACTION = examples("checks.md", action="class FreeSpace", entry="[project.entry-points")
PLAYS = examples("checks.md", first="After maintenance", nodes="nodes: each", room="name: Room")


def install(action, entry, guide, monkeypatch):
    [(group, points)] = tomllib.loads(entry.text)["project"]["entry-points"].items()
    [(name, target)] = points.items()
    guide.write("lib/site_actions.py", action.text)
    guide.write("lib/site_actions-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: site-actions\nVersion: 1\n")
    guide.write("lib/site_actions-1.dist-info/entry_points.txt", f"[{group}]\n{name} = {target}\n")
    monkeypatch.setenv("PYTHONPATH", str(guide.root / "lib"))


@ACTION
@PLAYS
@examples("checks.md", test="import pytest")
def test_the_examples_pass_and_the_action_can_fail(guide, monkeypatch, action, entry, first, nodes, room, test):
    install(action, entry, guide, monkeypatch)
    guide.site(run=[])
    guide.write("checks/manual.yml", first.text + nodes.text + room.text)
    guide.write("checks/test_manual.py", test.text)
    guide.write(
        "checks/wrong.yml", "- tasks:\n  - free_space: {path: ., min_gb: 1e12}\n  - free_space: {path: /nope}\n"
    )

    run = guide.pytest("checks")

    good = {each["id"]: each for each in run.results if each["path"] != "checks/wrong.yml"}
    assert [each["status"] for each in good.values()] == ["passed"] * 8, run.output
    assert "checks/manual.yml::demo::scratch-is-a-folder" in good
    assert good["checks/manual.yml::demo::there-is-free-space"]["metrics"]["free_kb"] >= 1000
    assert "2 of 2 nodes passed" in good["checks/manual.yml::demo::every-node-sees-scratch"]["message"]
    full, missing = (each for each in run.results if each["path"] == "checks/wrong.yml")
    assert (full["status"], missing["status"]) == ("failed", "failed")
    assert "has only" in full["message"]
    assert "df exited with status 1" in missing["message"]


@ACTION
@PLAYS
def test_the_schema_knows_an_installed_action(local_guide, monkeypatch, action, entry, first, nodes, room):
    install(action, entry, local_guide, monkeypatch)
    printed = local_guide.cli("schema", "checks").stdout
    validator = Draft7Validator(json.loads(printed))

    validator.validate(first.yaml + nodes.yaml + room.yaml)
    validator.validate([{"tasks": [{"free_space": {"path": "/", "min_gb": "{{ least }}"}}]}])
    assert not validator.is_valid([{"tasks": [{"free_space": {"path": "/", "min_tb": 1}}]}])
    assert "The least that passes." in printed


@examples("checks.md", commands="guidecheck schema checks", comment="yaml-language-server")
def test_an_editor_finds_the_schema_from_a_checks_file(reader, commands, comment):
    reader.types(commands)
    schema = json.loads(
        (reader.root / os.path.normpath("checks/" + comment.text.split("$schema=")[1].strip())).read_text()
    )
    assert Draft7Validator(schema).is_valid([{"tasks": [{"shell": "true"}]}])
    assert not Draft7Validator(schema).is_valid([{"tasks": [{"shel": "true"}]}])
