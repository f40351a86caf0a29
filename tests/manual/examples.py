"""The manual's code blocks and tables, taken from its own text."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from guidecheck.pages import read_page

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
#: Every example that a test has asked for.
TESTED = set()


@cache
def read(name):
    return read_page(PAGES[name])


@dataclass(frozen=True)
class Example:
    """The one block of a page that holds `words`. It is found late, so an edit to it fails only its own tests."""

    page: str
    words: str

    @property
    def block(self):
        found = [block for block in read(self.page).blocks if self.words in self.text_of(block)]
        assert len(found) == 1, f"{len(found)} blocks of {self.page} hold {self.words!r}, and a test needs exactly one"
        return found[0]

    @property
    def text(self):
        return self.text_of(self.block)

    @property
    def yaml(self):
        return YAML(typ="safe").load(self.text)

    @staticmethod
    def text_of(block):
        return block.text.rstrip("\n") + "\n"


def examples(page, /, **words):
    """Gives a test each named example as an argument, and counts those as tested."""
    chosen = [Example(page, each) for each in words.values()]
    TESTED.update(chosen)
    return pytest.mark.parametrize(list(words), [chosen], ids=[pytest.HIDDEN_PARAM])


def section(page, heading):
    """The text from a heading to the next."""
    [text] = re.findall(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##+ |\Z)", PAGES[page].read_text(), re.M | re.S)
    return text


def table(page, heading):
    """The cells of the first table under a heading, row by row, without its head."""
    rows = re.search(r"(^\|.*\n)+", section(page, heading), re.M)[0].splitlines()[2:]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in rows]


def code(text):
    """What stands in backticks."""
    return re.findall(r"`([^`]+)`", text)


def names(page, heading, column=0):
    """The names in a column of a table, without their values: `exit=N` is `exit`."""
    return {re.split("[= ]", each)[0] for row in table(page, heading) for each in code(row[column])}


def ssh_settings(remote, without=()):
    """The lines of ssh's config that lead to a rehearsal."""
    command = ["ssh", "-G", "-F", remote.cluster.ssh_config, remote.cluster.host]
    settings = subprocess.run(command, text=True, capture_output=True, check=True).stdout.splitlines()
    wanted = {"hostname", "port", "user", "identityfile", "identitiesonly", "hostkeyalias", "userknownhostsfile"}
    return "".join(f"{line}\n" for line in settings if line.split()[0] in wanted - set(without))
