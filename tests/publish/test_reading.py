"""Which text is the reader's to fill in, and to copy."""

from pathlib import Path

import pytest

from guidecheck.pages import parse_page
from guidecheck.publish.reading import commands, placeholders
from guidecheck.sites import Site


@pytest.mark.parametrize(
    ("key", "value", "parts"),
    [
        ("vsc40000", "{{ user }}", ["", "user", ""]),
        ("<BUDGET>", "{{ budget }}", ["", "budget", ""]),
        ("<PROJECT_NAME>", "demo", ["", "project", ""]),
        ("/home/me", "/home/{{ user }}", ["/home/", "user", ""]),
        ("<username>", None, ["", "user", ""]),
        ("<JOBID>", "{{ job_id }}", None),
        ("/data/big", "/secret/{{ user }}", None),
        ("python/3.11", "{{ python }}", None),
    ],
)
def test_only_what_is_the_readers_own_is_a_field(key, value, parts):
    page = parse_page(f"```bash\nls {key}\n```\n", Path("page.md"))
    site = Site(connect="rehearsal", replace={key: value} if value else {})
    assert placeholders(page, [site]) == ({key: parts} if parts else {})


def test_pythons_prompt_gets_the_empty_line_that_ends_a_loop():
    assert commands(">>> for n in [1]:\n...     n\n1\n>>> 2\n2\n", "pycon") == "for n in [1]:\n    n\n\n2"
