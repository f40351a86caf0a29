import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.syntax.durations import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("20m", 1200), ("1h30m", 5400), ("2d", 172800), ("45", 45), ("0.5s", 0.5), (" 1H 30M ", 5400)],
)
def test_parse(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(("text", "seconds"), [("30", 1800), ("1.5", 90), ("30s", 30), ("1-01:00:05", 90005)])
def test_only_a_bare_number_takes_the_given_unit(text, seconds):
    assert parse_duration(text, bare_unit="m") == seconds


@pytest.mark.parametrize("text", ["", "m", "-1s", "1h30", "30m1h", "10:00", "5ms", "inf", "nan", "1e9", "9" * 400])
def test_refused(text):
    with pytest.raises(ValueError, match="such as 90s"):
        parse_duration(text)


@pytest.mark.parametrize(("seconds", "text"), [(0, "0s"), (0.25, "0.25s"), (59.9999, "1m"), (5400.2, "1h30m")])
def test_format(seconds, text):
    assert format_duration(seconds) == text


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, 10**8))
def test_round_trip(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


def test_minutes_may_follow_hours_without_their_unit():
    assert parse_duration("1h30", bare_unit="m") == 5400
