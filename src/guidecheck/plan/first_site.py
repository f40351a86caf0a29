"""Writes a first site file from a survey of the pages. Each guess goes into a comment."""

from collections import Counter
from collections.abc import Callable, Iterator

from guidecheck.errors import counted
from guidecheck.plan.infer.names import meaning
from guidecheck.plan.roles import EVERY_TAB
from guidecheck.plan.survey import Survey
from guidecheck.sites import parse_connection
from guidecheck.syntax.yaml_edits import quoted

_MOST, _MOST_TABS, _LONGEST = 15, 6, 100
# Centres use these for commands and for output alike, and output must never be run.
_AMBIGUOUS = ("", "text", "txt", "none", "default", "output", "plaintext")


def _head(connect: str) -> list[str]:
    return [
        "# Written by `guidecheck init`. An entry in a comment is a suggestion: remove its # to take it.",
        "",
        "# ssh://[user@]host, local:// on the login node itself, or rehearsal: a stand-in with none of your software.",
        f"connect: {quoted(connect)}",
        "",
    ]


def site_without_pages(connect: str) -> str:
    """Return the text of a site file for a project that has only checks."""
    groups = ["# The hosts that a play can name.", "# groups: {login: login, compute: {partition: batch}}", ""]
    return "\n".join([*_head(connect), *groups])


def first_site(survey: Survey, name: str, connect: str) -> str:
    """Return the text of a site file that probes every page, and is ready to follow unedited ones."""
    own_host = (parse_connection(connect).host or "").lower()
    name = name.lower()

    def is_shell(label: str) -> bool:
        return label not in _AMBIGUOUS and survey.like_shell[label] >= max(2, survey.labels[label] * 2 / 3)

    lines = [
        *_head(connect),
        "# Probing loads each page's modules, dry-runs its job requests and looks up its paths. It submits no job.",
        f'probe: ["**"]  # {counted(survey.pages, "page")}, {counted(survey.blocks, "code block")}',
        "probe_run_pages: true  # a page under `run` keeps the probes of what its steps do not try",
        "snapshot_mentions: true  # a snapshot also looks up the paths that pages only mention",
        "",
        "# Pages to follow from top to bottom. Read `guidecheck steps PAGE`; then `guidecheck adopt` adds it.",
        "run: []",
        "",
        "# Read each page as a reader does: files named in prose, commands in running text, and job scripts.",
        "infer: true",
        *_tabs(survey.tabs, name),
        "",
        "# A job that is over a limit runs at the limit's size. One run's jobs may use `budget` of node time.",
        "shrink: true",
        "limits: {budget: 10h}",
        "",
        "# The kernel refuses a page's writes outside its workspace. List any folder that pages may change.",
        "confine: true",
        "# writable: [/projects/demo/cache]",
        *_submit(survey.placeholders),
        *_section(
            "languages",
            "More labels of code blocks that mean shell.",
            Counter({label: count for label, count in survey.like_shell.items() if count >= survey.labels[label] / 10}),
            is_shell,
            note=lambda label: f"shell in {survey.like_shell[label]} of {counted(survey.labels[label], 'block')}",
        ),
        *_section(
            "hosts",
            "The names under which pages mention this site. No page ever makes guidecheck dial a host.",
            survey.hosts,
            lambda host: host == own_host or host.partition(".")[0] == name,
        ),
        *_section(
            "replace",
            "Placeholders, and what runs in their place. `infer` fills those for a user, an account and a job id.",
            Counter({text: count for text, count in survey.placeholders.items() if not meaning(text)}),
            lambda text: False,
            entry=lambda text: f'{quoted(text)}: "VALUE"',
        ),
    ]
    return "\n".join(lines) + "\n"


def _section(
    key: str,
    about: str,
    counts: Counter[str],
    is_sure: Callable[[str], bool],
    *,
    entry: Callable[[str], str] = lambda text: f"- {quoted(text)}",
    note: Callable[[str], str] | None = None,
) -> Iterator[str]:
    found = _ranked(counts)
    shown = [text for place, text in enumerate(found) if place < _MOST or is_sure(text)]
    if shown:
        yield from ("", f"# {about}", f"{key}:")
    for text in shown:
        remark = note(text) if note else counted(counts[text], "block")
        yield f"  {'' if is_sure(text) else '# '}{entry(text)}  # {remark}"
    if len(found) > len(shown):
        yield f"  # and {len(found) - len(shown)} rarer ones"


def _tabs(counts: Counter[str], name: str) -> Iterator[str]:
    """Yield the lines that have every tab followed, except beside a tab that has the site's name."""
    found = _ranked(counts)
    own = [title for title in found if title.lower() == name][:1]
    yield ""
    yield '# "*" follows a page once for each tab. Of a set that has a tab named here, only that one is taken.'
    if others := [title for title in found if title not in own][:_MOST_TABS]:
        yield f"# The commonest: {', '.join(f'{quoted(title)} ({counts[title]})' for title in others)}."
    yield f"tabs: [{quoted(own[0])}, {quoted(EVERY_TAB)}]" if own else f"tabs: {quoted(EVERY_TAB)}"


def _submit(placeholders: Counter[str]) -> Iterator[str]:
    """Yield the lines that suggest an account."""
    yield from ("", "# The account that jobs are charged to. It also fills the pages' placeholders for one.")
    found = [text for text in _ranked(placeholders) if meaning(text) == "account"]
    remark = f"  # as for {quoted(found[0])}, in {counted(placeholders[found[0]], 'block')}" if found else ""
    yield f"# submit: {{account: my-project}}{remark}"


def _ranked(counts: Counter[str]) -> list[str]:
    return sorted((text for text in counts if len(text) <= _LONGEST), key=lambda text: (-counts[text], text))
