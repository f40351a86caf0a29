import pytest

from support.browser import launched


@pytest.fixture(scope="module")
def browser():
    """A Chromium for `support.browser.opened`. A module that uses it is marked `heavy`."""
    with launched() as browser:
        yield browser
