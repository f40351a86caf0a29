import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.sites import Connection, parse_connection


@pytest.mark.parametrize(
    ("url", "connection"),
    [
        ("rehearsal", Connection("rehearsal")),
        ("local://", Connection("local")),
        ("ssh://MyAlias", Connection("ssh", "MyAlias")),
        ("SSH://me@uni.example@login.example:8022/", Connection("ssh", "login.example", "me@uni.example", 8022)),
        ("ssh://[::1]:22", Connection("ssh", "::1", None, 22)),
    ],
)
def test_connections(url, connection):
    assert parse_connection(url) == connection


@pytest.mark.parametrize(
    ("url", "says"),
    [
        ("me@host", "Write ssh://"),
        ("local://host", "Write ssh://"),
        ("ssh://", "form"),
        ("ssh://host/home", "form"),
        ("ssh://host?sudo=true", "ssh's config"),
        ("ssh://-v", "option"),
        ("ssh://-v@host", "option"),
        ("ssh://host:70000", "65535"),
        ("ssh://me:secret@host", "password"),
    ],
)
def test_refusals(url, says):
    with pytest.raises(ValueError, match=says) as caught:
        parse_connection(url)
    assert "secret" not in str(caught.value)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("a1-@:/ ;", max_size=6))
def test_what_is_accepted_is_one_plain_argument_for_ssh(address):
    try:
        connection = parse_connection(f"ssh://{address}")
    except ValueError:
        return
    for word in filter(None, (connection.host, connection.user)):
        assert not word.startswith("-")
        assert not set(word) & set(" ;/")
