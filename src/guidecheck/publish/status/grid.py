"""Renders a sweep as a grid of nodes, above a table that names every node by its cause."""

import html
import re
from math import ceil
from urllib.parse import quote

from guidecheck.publish.markup import prose, sign
from guidecheck.publish.status.sites import Dated
from guidecheck.publish.status_markup import Key, table, text
from guidecheck.publish.words import Word, tally
from guidecheck.results import Status
from guidecheck.results.nodes.ranges import in_ranges
from guidecheck.results.result import node_verdicts

#: Up to this many nodes have a cell each. More share `_BLOCKS` cells, so that the grid can still be taken in.
_CELLS, _BLOCKS = 256, 100
_CAUSES = 30
_LONGEST_LIST = 100_000


def node_grid(task: Dated, name: str, key: Key) -> str:
    """Return a fold that is open if a node did not pass, or "" if the task is no sweep. `name` is an id to build on."""
    if not (verdicts := node_verdicts(task.result)):
        return ""
    words = {node: task.node_word(verdicts[node]) for node in sorted(verdicts, key=_by_number)}
    rows, row_ids = [], dict[str, str]()
    for number, (nodes, note) in enumerate(_groups(task, words)):
        row_id = f"{name}-nodes-{number}"
        row_ids |= {node: row_id for node in nodes if verdicts[node]["status"] != Status.PASSED}
        listed = f'<span id="{html.escape(row_id)}">{text(in_ranges(nodes), _LONGEST_LIST)}</span>'
        rows.append([listed, key.mark(words[nodes[0]], len(nodes)), prose(note, 400)])
    names = list(words)
    size = 1 if len(names) <= _CELLS else ceil(len(names) / _BLOCKS)
    cells = "".join(_cell(names[at : at + size], words, row_ids) for at in range(0, len(names), size))
    counts = ", ".join(key.mark(word, count) for word, count in tally(words.values()))
    blocks = f"<p>Each cell stands for {size} nodes, and has the sign of the worst.</p>" * (size > 1)
    return (
        f'<details class="gc-sweep"{" open" * bool(row_ids)}><summary>{text(task.name)}. {counts}</summary>{blocks}'
        f'<ul class="gc-grid{" gc-blocks" * (size > 1)}" aria-label="Nodes of {text(task.name)}" data-search-exclude>'
        f"{cells}</ul>{table(['Nodes', 'Result', 'Note'], rows)}</details>"
    )


def _by_number(name: str) -> list[tuple[int, str]]:
    return [(len(part) if place % 2 else 0, part) for place, part in enumerate(re.split(r"([0-9]+)", name))]


def _groups(task: Dated, words: dict[str, Word]) -> list[tuple[list[str], str]]:
    """Return the nodes by result and cause, the worst first, each group with a note. Rare causes share a group."""
    verdicts, found = node_verdicts(task.result), []
    for word, _ in tally(words.values()):
        by_cause: dict[str, list[str]] = {}
        for name in (name for name in words if words[name] == word):
            node = verdicts[name]
            by_cause.setdefault(str(node.get("cause") or node.get("message", "")), []).append(name)
        groups = sorted(by_cause.values(), key=len, reverse=True)
        for names in groups[:_CAUSES]:
            notes = [str(verdicts[name].get("message", "")) for name in names]
            found.append((names, f"On {names[0]}: " * (len(set(notes)) > 1) + notes[0]))
        if rest := groups[_CAUSES:]:
            found.append(([name for names in rest for name in names], f"{len(rest):,} more notes are in the record."))
    return sorted(found, key=lambda group: verdicts[group[0][0]]["status"] == Status.PASSED)


def _cell(names: list[str], words: dict[str, Word], row_ids: dict[str, str]) -> str:
    """Return the cell of one node or of several. If one did not pass, it is a link to that node's row."""
    missed = [name for name in names if name in row_ids]
    worst, count = tally(words[name] for name in missed or names)[0]
    if len(names) == 1:
        label = f'{text(names[0])}<span class="gc-spoken">: {worst.text}</span>'
    else:
        span = min(in_ranges(names), f"{names[0]} to {names[-1]}", key=len)
        label = f"{text(span)} <small>{count} {worst.text.lower()}</small>"
    label = sign(worst.sign) + label
    if target := next((row_ids[name] for name in missed if words[name] == worst), ""):
        label = f'<a href="#{quote(target, errors="replace")}">{label}</a>'
    return f'<li class="gc-tone-{worst.tone}">{label}</li>'
