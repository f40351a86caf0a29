"""Figures that are read from a step's output."""

import pytest

from support.harness import block

SPEED = r'metric="speed=speed: (\S+)"'


@pytest.mark.parametrize(
    ("bounds", "figure", "status", "kept"),
    [
        ("reference=790 tolerance=10%", "711", "passed", 711),
        ("reference=790 tolerance=10%", "710.9", "failed", 710.9),
        ("reference=790 tolerance=10%", "900", "failed", 900),
        ("min=1000", "1,200.5", "passed", 1200.5),
        ("min=0", "-1e-3", "failed", -0.001),
        ("max=0", "2", "failed", 2),
        ("max=5", "nan", "failed", None),
        ("min=5", "inf", "failed", None),
        ("", "", "failed", None),
    ],
)
def test_a_figure_is_held_to_its_bounds_and_kept(local_guide, bounds, figure, status, kept):
    (result,) = local_guide.follow(block(f"echo speed: {figure}", f"{SPEED} {bounds}"))
    assert (result.status, result.metrics.get("speed")) == (status, kept)


def test_the_last_figure_of_a_jobs_output_counts(guide):
    (result,) = guide.follow(block("sbatch --wrap 'echo speed: 1; echo speed: 800'", f"{SPEED} min=700"))
    assert (result.status, result.metrics) == ("passed", {"speed": 800})
