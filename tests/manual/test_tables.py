"""The manual's tables name all that the code has, and nothing else."""

import dataclasses
import json
import re
from typing import get_args

import pytest
from manual.examples import PAGES, code, examples, names, read, section, table
from ruamel.yaml import YAML
from typer.main import get_command
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.cli.lint.formats import LintFormat
from guidecheck.lint import RULES
from guidecheck.pages.values import READERS
from guidecheck.publish.mkdocs_plugin import GuidecheckPlugin
from guidecheck.publish.report.prometheus import GAUGES
from guidecheck.results import Kind, Result, Status
from guidecheck.runner.actions.modules import MODULES
from guidecheck.runner.actions.registry import OWN, RESOURCES
from guidecheck.sites import Rehearsal, Site
from guidecheck.sites.checks import KEYWORDS
from guidecheck.sites.checks.model import INCLUDES
from guidecheck.sites.rehearsal import Module, Partition
from guidecheck.sites.site import Limits

from support.harness import block

COMMANDS = get_command(app).commands


def flags(command):
    return {flag for each in COMMANDS[command].params for flag in each.opts if flag.startswith("--")}


TABLES = {
    ("sites.md", "A site file"): set(Site.model_fields) - {"name"},
    ("sites.md", "Limits"): Limits.model_fields,
    ("rehearsal.md", "Describe your site"): set(Rehearsal.model_fields) - {"pip"} | {"pip.constraints"},
    ("rehearsal.md", "Partitions"): Partition.model_fields,
    ("rehearsal.md", "Modules"): Module.model_fields,
    ("lint.md", "Rules"): RULES,
    ("checks.md", "Keywords"): KEYWORDS,
    ("checks.md", "Actions"): OWN.keys() - {*MODULES, *INCLUDES, "assert", "include_vars"},
    ("ansible.md", "Includes"): {*INCLUDES, "import_playbook", "include_vars", "vars_files"},
    ("running.md", "Statuses"): [str(status) for status in Status],
    ("running.md", "The record"): [field.name for field in dataclasses.fields(Result)],
    ("nightly.md", "The nightly run"): flags("nightly"),
    ("status.md", "The status page and the report"): flags("report"),
    ("status.md", "Metrics"): GAUGES,
    ("publishing.md", "Publishing the guide"): dict(GuidecheckPlugin.config_class._schema),
    ("pages.md", "Annotations"): set(READERS) - {"metric", "reference", "tolerance", "min", "max"},
}


@pytest.mark.parametrize(("page", "heading"), TABLES)
def test_a_table_has_the_codes_names(page, heading):
    assert names(page, heading) == set(TABLES[page, heading])


def test_the_keys_of_a_figure_have_their_own_section():
    assert set(re.findall(r" `?(\w+)=", section("pages.md", "Figures"))) == set(READERS) - names(
        "pages.md", "Annotations"
    )


@pytest.mark.parametrize(
    ("page", "heading", "model"), [("sites.md", "Limits", Limits), ("rehearsal.md", "Partitions", Partition)]
)
def test_the_defaults_are_the_codes(page, heading, model):
    given = {}
    for keys, defaults, _ in table(page, heading):
        if re.search(r"[`\d]", defaults):
            given |= zip(code(keys), YAML(typ="safe").load(f"[{defaults.replace('`', '')}]"), strict=True)
    assert len(given) >= 5
    assert model(**given) == model()


def test_each_action_has_the_keys_of_its_row():
    rows = {code(row[0])[0]: re.sub(r"\(.*?\)", "", row[1]) for row in table("checks.md", "Actions")}
    for name in ("torch", "node_size"):
        rows[name] = rows[name].replace("`job`'s keys but `script`", rows["job"].replace("`script`", ""))
    for name in set(rows) - {"set_fact"}:
        assert set(code(rows[name])) == set(OWN[name].model_fields), name


def test_the_resources():
    resources = re.findall(r"^\| \*\*.*\| (.*) \|$", section("checks.md", "Actions"), re.MULTILINE)
    assert set(code(re.sub(r"\(.*?\)", "", " ".join(resources)))) == set(RESOURCES)


def test_the_kinds_of_result():
    [kinds] = (row[1] for row in table("running.md", "The record") if row[0] == "`kind`")
    assert set(code(kinds)) == set(get_args(Kind))


def test_pytests_options(pytestconfig):
    ours, testinfras = (
        {name for option in pytestconfig._parser.getgroup(group).options for name in option.names()}
        for group in ("guidecheck", "testinfra")
    )
    assert names("running.md", "Options") - testinfras == ours - {"--guidecheck-site"}


def test_every_command_and_flag_is_named_and_no_other():
    manual = "\n".join(path.read_text() for path in PAGES.values())
    shown = re.findall(r"(?:`|^)guidecheck ([a-z]+)([^`#\n]*)", "\n".join(typed()), re.MULTILINE)
    assert {command for command, _ in shown} == set(COMMANDS)
    for command, rest in shown:
        assert set(re.findall(r"--[\w-]+", rest)) <= flags(command), command + rest
    assert {flag for command in COMMANDS for flag in flags(command)} <= set(re.findall(r"--[\w-]+", manual))


def typed():
    """All of the manual that is code."""
    for name, path in PAGES.items():
        yield from (each.text for each in read(name).blocks)
        yield from code(re.sub(r"(`{3,}).*?\1", "", path.read_text(), flags=re.DOTALL))


@examples("lint.md", usage="guidecheck lint PATH")
def test_lints_usage_and_formats(local_guide, usage):
    assert set(re.findall(r"--\w+", usage.text)) == flags("lint")
    formats = {code(row[0])[0]: row[1] for row in table("lint.md", "Lint")}
    assert re.search(r"--format (\S+)]", usage.text)[1].split("|") == list(formats) == list(LintFormat)
    done = CliRunner().invoke(app, ["lint", str(local_guide.page(block("srun --time=1h true"))), "--format=json"])
    assert (done.exit_code, list(json.loads(done.stdout)[0])) == (1, re.findall(r'"(\w+)"', formats["json"]))
