"""Renders the report's page for one page or checks file: each item's result, and all that is known of a failure."""

import html
from collections.abc import Iterator
from pathlib import Path

from guidecheck.errors import InputError
from guidecheck.files import read_text
from guidecheck.pages import Block
from guidecheck.publish.guide import CheckedGuide
from guidecheck.publish.marks import failure
from guidecheck.publish.markup import printable, prose, text
from guidecheck.publish.status.failures import onset_html
from guidecheck.publish.status.grid import node_grid
from guidecheck.publish.status.onset import Onsets, last_try
from guidecheck.publish.status.sites import Dated, SiteStatus
from guidecheck.publish.status_markup import Heading, Key, Part, date_and_count, table
from guidecheck.publish.words import Word, page_word, result_word
from guidecheck.results import Result, Status
from guidecheck.results.diagnosis import diagnose

_LONGEST_OUTPUT, _JOBS = 20_000, 8
#: How many lines of source are shown above and below the one at fault.
_AROUND = 2
_EXPLAINED = (Status.FAILED, Status.KNOWN, Status.ERROR)


class Details:
    def __init__(self, guide: CheckedGuide, sites: list[SiteStatus]) -> None:
        self._guide, self._sites, self._onsets = guide, sites, Onsets(guide.history)

    def of(self, path: str) -> list[Part]:
        key = Key()
        return [*(part for site in self._sites for part in self._on_site(site, path, key)), *key.parts()]

    def _on_site(self, site: SiteStatus, path: str, key: Key) -> Iterator[Part]:
        page, errors = site.pages.get(path), [each for each in site.errors if each.result.path == path]
        tasks = [task for task in site.tasks if task.result.path == path]
        if not (page or tasks):
            return
        yield Heading(2, site.site.title)
        items, unrun = [(task.result, task.word) for task in tasks], {}
        blocks: dict[str, Block] = {}
        if page:
            yield f"<p>{key.mark(page_word(page))}{date_and_count(page)}</p>"
            yield f"<p>{prose(page.fault)}</p>" * bool(page.fault and not page.failing)
            checks = self._guide.report(site.project.root / path).checks
            for check in (each for each in checks if each.site.name == site.name):
                blocks = {item.name: item.block for item in (*check.items, *check.probes)}
                unrun = {each.step: each.words for each in check.unrun}

            items = [(each, result_word(each, page.is_in_doubt)) for each in page.results.values()]
        explained = {each.name: (each, word) for each, word in items if each.status in _EXPLAINED}
        explained |= {
            each.result.name: (each.result, each.word) for each in errors if each.result.name not in explained
        }
        for result, word in explained.values():
            yield self._card(site, result, word, blocks.get(result.name), errors, key)
        yield from (node_grid(task, site.id_of(task.result), key) for task in tasks)
        rows = []
        for result, word in items:
            mark_id = f' id="{html.escape(site.id_of(result))}"' * (result.name not in explained)
            note = unrun.get(result.name) or prose(diagnose(result).cause, 400)
            rows.append([f"<span{mark_id}>{text(result.name)}</span>", key.mark(word), note])
        yield table(["Step" if page else "Check", "Result", "Note"], rows)

    def _card(
        self, site: SiteStatus, result: Result, word: Word, block: Block | None, errors: list[Dated], key: Key
    ) -> str:
        parts = [f"<h3>{key.mark(word)} {text(result.name)}</h3>", failure(result)]
        if result.status is Status.FAILED:
            parts.append(onset_html(self._onsets.of(result)))
        parts += [onset_html(last_try(e.date)) for e in errors if e.result is result]
        parts.append(_source(site.project.root / result.path, result, block))
        parts.append(_printed("Output", result.output))
        # A sweep has a job for each node, and those that went wrong say most.
        for job in sorted(result.jobs, key=lambda job: job.exit_code == 0)[:_JOBS]:
            title = f"Job {text(job.id)}: {text(job.state)}" + f" on {text(job.node)}" * bool(job.node)
            parts.append(_printed(title, job.log) or f"<h4>{title}</h4>")
        if result.inferred:
            parts.append(f"<p>Inferred by {prose(result.inferred, 500)}</p>")
        if result.adaptations:
            differences = "".join(f"<li>{prose(each, 500)}</li>" for each in result.adaptations[:40])
            parts.append(f"<h4>What differed from the page</h4><ul>{differences}</ul>")
        name = html.escape(site.id_of(result))
        return f'<section class="gc-card gc-tone-{word.tone}" id="{name}">{"".join(parts)}</section>'


def _printed(title: str, output: str) -> str:
    shown = text(output, _LONGEST_OUTPUT)
    return f"<h4>{title}</h4><pre><samp>{shown}</samp></pre>" if shown.strip() else ""


def _source(file: Path, result: Result, block: Block | None) -> str:
    """Return the file's lines around the one at fault, as they stand today."""
    line = _line_today(result, block) if block else result.line
    title = f"<h4>Source: {text(result.path)}:{line}</h4>"
    if block and block.source:
        title += f"<p>The block is included from {text(block.source)}.</p>"
    try:
        lines = printable(read_text(file)).split("\n")
    except InputError:
        return title
    shown = ""
    for number in range(max(line - _AROUND, 1), min(line + _AROUND, len(lines)) + 1):
        row = f"{'>' if number == line else ' '} {number:>4}  {html.escape(lines[number - 1][:400])}"
        shown += f"<mark>{row}</mark>\n" if number == line else f"{row}\n"
    return f"{title}<pre><code>{shown}</code></pre>" if shown else title


def _line_today(result: Result, block: Block) -> int:
    """Return the line at fault. A result outlives an edit to the prose above its block, which moves the line."""
    lines = {block.line_at(offset): each for offset, each in enumerate(block.text.rstrip("\n").split("\n"))}
    command = result.command.strip().partition("\n")[0]
    if matches := [number for number, each in lines.items() if command and command in each]:
        return min(matches, key=lambda number: abs(number - result.line))
    return result.line if result.line in lines else block.line
