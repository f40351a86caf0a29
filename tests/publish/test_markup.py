import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.publish.markup import prose, text


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Run `id <USER>` or `ls`.", "Run <code>id &lt;USER&gt;</code> or <code>ls</code>."),
        ("`` echo `date` `` failed", "<code>echo `date`</code> failed"),
        ("cannot move `a' to `b'", "cannot move `a&#x27; to `b&#x27;"),
        ("near token `('\nnear `)'", "near token `(&#x27;\nnear `)&#x27;"),
    ],
)
def test_paired_backticks_become_code(message, shown):
    assert prose(message) == shown


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("`` <>&a\n"))
def test_prose_adds_no_markup_but_code_and_loses_only_backticks(message):
    plain = re.sub(r"<code>([^<>]*)</code>", r"\1", prose(message))
    assert not set(plain) & set("<>")
    assert re.sub("[` ]", "", html.unescape(plain)) == re.sub("[` ]", "", html.unescape(text(message)))
