"""A first site file, from a survey. What is a guess stands in a comment."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from guidecheck.plan.survey import Survey
from guidecheck.sites import parse_connection

_MOST, _LONGEST = 15, 100
# Centres use these for commands and for output alike, and output must never be run.
_AMBIGUOUS = ("", "text", "txt", "none", "default", "output", "plaintext")
_MEANINGS = {
    "{{ user }}": r"(your|my)?(user(name|id)?|login(name)?)",
    "{{ project }}": r"(your|my)?(proj(ect)?|account|budget|allocation)(name|id|code|number)?x*",
    "{{ job_id }}": r"(your|my|slurm)?job(id|number)",
}


def first_site(survey: Survey, name: str, connect: str) -> str:
    own_host = (parse_connection(connect).host or "").lower()
    name = name.lower()

    def is_shell(label: str) -> bool:
        return label not in _AMBIGUOUS and survey.like_shell[label] >= max(2, survey.labels[label] * 2 / 3)

    lines = [
        "# Written by `guidecheck init`. An entry in a comment is a suggestion: remove its # to take it.",
        "",
        "# ssh://[user@]host, local:// on the login node itself, or rehearsal: a stand-in with none of your software.",
        f"connect: {_quoted(connect)}",
        "",
        "# Probing loads each page's modules and dry-runs its job requests. It runs nothing else and submits no job.",
        f'probe: ["**"]  # {_count(survey.pages, "page")}, {_count(survey.blocks, "code block")}',
        "",
        "# Pages to follow from top to bottom. Read `guidecheck steps PAGE` before you add one.",
        "run: []",
        *_section(
            "languages",
            "More labels of code blocks that mean shell.",
            Counter({label: count for label, count in survey.like_shell.items() if count >= survey.labels[label] / 10}),
            is_shell,
            note=lambda label: f"shell in {survey.like_shell[label]} of {_count(survey.labels[label], 'block')}",
        ),
        *_section(
            "tabs",
            "Of a set of tabs, the one that is this site's. With none named, the first is taken.",
            survey.tabs,
            lambda title: title.lower() == name,
        ),
        *_section(
            "hosts",
            "The names under which pages mention this site. No page ever makes guidecheck dial a host.",
            survey.hosts,
            lambda host: host == own_host or host.partition(".")[0] == name,
        ),
        *_section(
            "replace",
            "Placeholders, and what runs in their place. {{ project }} needs `vars: {project: my-project}`.",
            survey.placeholders,
            lambda text: _meaning(text) == "{{ user }}",
            entry=lambda text: f"{_quoted(text)}: {_quoted(_meaning(text))}",
        ),
    ]
    return "\n".join(lines) + "\n"


def _section(
    key: str,
    about: str,
    counts: Counter[str],
    is_sure: Callable[[str], bool],
    *,
    entry: Callable[[str], str] = lambda text: f"- {_quoted(text)}",
    note: Callable[[str], str] | None = None,
) -> Iterator[str]:
    found = sorted((text for text in counts if len(text) <= _LONGEST), key=lambda text: (-counts[text], text))
    shown = [text for place, text in enumerate(found) if place < _MOST or is_sure(text)]
    if shown:
        yield from ("", f"# {about}", f"{key}:")
    for text in shown:
        remark = note(text) if note else _count(counts[text], "block")
        yield f"  {'' if is_sure(text) else '# '}{entry(text)}  # {remark}"
    if len(found) > len(shown):
        yield f"  # and {len(found) - len(shown)} rarer ones"


def _meaning(placeholder: str) -> str:
    word = re.sub(r"[\W_]", "", placeholder.lower())
    return next((value for value, pattern in _MEANINGS.items() if re.fullmatch(pattern, word)), "")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _quoted(text: str) -> str:
    """A YAML string on one line whatever the text holds, so that it cannot leave a comment either."""
    escaped = (each if each.isprintable() else f"\\U{ord(each):08x}" for each in re.sub(r'["\\]', r"\\\g<0>", text))
    return f'"{"".join(escaped)}"'
