import pytest

from guidecheck.schedulers.forms import count_range
from guidecheck.schedulers.slurm.options import count_gpus, count_hosts, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("5", 300), ("5:30", 330), ("1:00:01", 3601), ("1-2", 93600), ("1-0:01", 86460), ("1h", None), ("", None)],
)
def test_parse_time(text, seconds):
    assert parse_time(text) == seconds


def test_counts():
    assert count_range("1-9:2,20%4") == 6
    assert count_hosts("n[1-3,7],gpu1") == 5
    assert count_gpus("a100,v100:2") == 3
