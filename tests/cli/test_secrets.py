"""No command prints the value of a secret."""

import json

import pytest

from guidecheck.secrecy import declare, masked

from support.harness import block
from support.processes import on_terminal

SECRET = "plum'kettle-7341"
SITE = {"vars": {"token": SECRET}, "secrets": ["token"], "replace": {"<TOKEN>": "{{ token }}"}}


def assert_masked(text):
    assert "secret" in text and "plum" not in text and "kettle" not in text, text
    assert "Traceback" not in text, text


@pytest.mark.parametrize(
    ("keys", "command"),
    [
        ({}, "steps site_docs"),
        ({"vars": {"stem": "kettle", "token": "plum-{{ stem }}"}}, "steps site_docs"),
        ({"setup": "hub-login {{ token | quote }}"}, "doctor"),
        ({"setup": "hub-login {{ token | quote }}"}, "snapshot"),
        ({"setup": "hub-login {{ token | quote }}"}, "nightly"),
        ({"vars": {"stem": "kettle", "token": "plum-{{ stem }}"}, "setup": "hub-login {{ token }}"}, "doctor"),
        ({"vars": {"token": "plum {{ kettle"}}, "clean"),
        ({}, "adopt site_docs"),
    ],
)
def test_commands(local_guide, keys, command):
    local_guide.site(**SITE | keys)
    local_guide.page(block('hub-login "<TOKEN>"'))
    done = local_guide.cli(*command.split(), "--site=demo")
    assert_masked(done.stdout + done.stderr)
    for path in local_guide.root.glob(".guidecheck/**/*"):
        assert not path.is_file() or b"kettle" not in path.read_bytes(), path


def test_json_stays_json(local_guide):
    local_guide.site(**SITE)
    local_guide.page(block('hub-login "<TOKEN>"'))
    assert_masked(str(json.loads(local_guide.cli("steps", "site_docs", "--site=demo", "--format=json").stdout)))


def test_a_diff_is_masked_and_keeps_its_other_bytes(local_guide):
    local_guide.site(**SITE)
    page = local_guide.page(block(f"!/bin/bash\n#SBATCH --job-name=café\n# {SECRET}"))
    done = local_guide.cli("fix", str(page), "--site=demo")
    assert_masked(done.stdout + done.stderr)
    assert "+#!/bin/bash\n #SBATCH --job-name=café" in done.stdout


def test_a_snapshot_holds_none_and_can_be_read_back(guide):
    guide.site(vars={"token": "wavelib"}, secrets=["token"])
    command = ("snapshot", "--site=demo", f"--ssh-config={guide.remote.cluster.ssh_config}")
    assert guide.cli(*command).returncode == 0
    text = (guide.root / "checks/snapshots/demo.json").read_text()
    assert "secret/5.1" in text and "wavelib" not in text
    assert "Nothing has changed" in guide.cli(*command).stdout


@pytest.fixture
def looping(local_guide):
    local_guide.site(vars={"token": "plum-kettle"}, secrets=["token"], run=[])
    task = '{name: Log in, shell: "sleep 0.5; hub-login {{ item }}", loop: ["{{ token }}"]}'
    local_guide.write("checks/site.yml", f"- name: Site\n  tasks:\n    - {task}\n")
    return local_guide


@pytest.mark.parametrize("option", ["-v", "-n1", "--collect-only"])
def test_pytest_masks_even_a_node_id(looping, option):
    assert_masked(looping.pytest(option).output)


def test_the_live_display_does_too(looping):
    with on_terminal(looping.root, "pytest", "--site=demo", "-p", "no:hypothesispytest") as terminal:
        terminal.expect("1 failed")
    assert_masked(terminal.seen)


def test_a_mask_is_not_masked_again():
    declare(["token"], {"token": ["secret", "cret-key"]})
    assert masked(masked("a secret")) == "a <secret>"
