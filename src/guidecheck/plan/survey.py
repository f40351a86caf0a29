"""Surveys a guide's pages for the labels, tabs, hosts and placeholders that a site file should know of."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from guidecheck.blocks.labels import SHELL_LABELS
from guidecheck.blocks.placeholders import find_placeholders
from guidecheck.blocks.reader import typed_shell
from guidecheck.pages import Page
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, command_pattern
from guidecheck.schedulers.headers import PREFIX
from guidecheck.syntax import remote
from guidecheck.syntax.statements import calls

_SHELL_LINE = lazy_regex(
    rf"^(?:#!.*sh\b|{PREFIX}\s|(?:\S*[$>] )?(?:module\s+[a-z-]+\b|export\s+\w+=|(?:"
    + command_pattern(Role.SUBMIT | Role.SESSION | Role.CANCEL | Role.LOOK)
    + r"|ssh|scp|rsync|cd|ls|mkdir|source|pip3?|conda|git|wget|tar)\s))",
    re.MULTILINE,
)
_HOST = lazy_regex(r"[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)*")


@dataclass
class Survey:
    """Counts, for each label, tab, host and placeholder, the blocks that have it."""

    pages: int = 0
    blocks: int = 0
    #: The labels that guidecheck does not take for shell, and how many of their blocks look like it.
    labels: Counter[str] = field(default_factory=Counter)
    like_shell: Counter[str] = field(default_factory=Counter)
    tabs: Counter[str] = field(default_factory=Counter)
    hosts: Counter[str] = field(default_factory=Counter)
    placeholders: Counter[str] = field(default_factory=Counter)

    def add(self, page: Page) -> None:
        self.pages += 1
        blocks = [block for block in page.blocks if block.fenced]
        self.blocks += len(blocks)
        for block in blocks:
            self.tabs.update({tab.title for tab in block.tabs})
            if block.label not in SHELL_LABELS:
                self.labels[block.label] += 1
                if not _SHELL_LINE.search(block.text):
                    continue
                self.like_shell[block.label] += 1
            typed = typed_shell(block)
            self.hosts.update(set(_hosts(typed)))
            self.placeholders.update({each.text for each in find_placeholders(typed)})


def _hosts(text: str) -> Iterator[str]:
    if not any(name in text for name in remote.OPTIONS):
        return
    # The shell would read `<user>@login` as redirections.
    for call in calls(re.sub(r"<[^<>\n]+>|\[[^\[\]\n]+\]", "_", text)):
        if call.name in remote.OPTIONS:
            yield from filter(_HOST.fullmatch, remote.read_remote(call.name, call.args).hosts)
