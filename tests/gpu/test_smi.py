"""The reading of nvidia-smi. The lines follow its manual and NVML's bit masks, and are not recorded from a GPU."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.gpu.stress.answer import Findings, Sensors
from guidecheck.gpu.stress.smi import judge_sensors

UUID = "GPU-01234567-89ab-cdef-0123-456789abcdef"


def line(reasons=0, corrected=0, uncorrected=0, uuid=UUID, bus="00000000:3B:00.0", celsius=71):
    mask = f"0x{reasons:016X}" if isinstance(reasons, int) else reasons
    return f"{uuid}, {bus}, {mask}, {celsius}, {corrected}, {uncorrected}"


def judged(during=None, before=None, after=None, watch=("ecc", "throttling"), trouble=None):
    lines = [[line()] if each is None else each for each in (before, during, after)]
    addresses = {"cuda:0": (UUID, "0000:3b:00.0")}
    sensors = Sensors(addresses=addresses, before=lines[0], during=Counter(lines[1]), after=lines[2], trouble=trouble)
    judge_sensors(sensors, {"cuda:0": "cuda:0 (H100)"}, watch, found := Findings())
    return found


def test_a_healthy_gpu_may_reach_its_power_limit():
    found = judged([line(0x4, celsius=80), line(0x4), line(0x1), line(0x2 | 0x10 | 0x100) + "\r"])
    assert (found.faults, found.gaps, found.metrics) == ([], [], {"burn_celsius": 80})
    assert found.remarks == ["cuda:0 (H100) at 0000:3b:00.0 was at its power limit in 2 of 4 samples."]


@pytest.mark.parametrize(
    ("reasons", "words"),
    [([0x20], "heat, by the driver"), ([0x48], "heat, by the hardware"), ([0x8C], "power brake"), ([8, 8], "slowdown")],
)
def test_throttling_is_a_fault(reasons, words):
    [fault] = judged([line(), *map(line, reasons)]).faults
    assert words in fault and f"{len(reasons)} of {len(reasons) + 1} samples" in fault


def test_one_hardware_slowdown_may_be_a_change_of_clock():
    found = judged([line(), line(0x8)])
    assert not found.faults and "1 of 2 samples" in found.remarks[0]


def test_only_new_ecc_errors_are_faults():
    old = [line(corrected=7)]
    found = judged(old, old, old)
    assert (found.faults, found.gaps) == ([], []) and "before the run: 7" in found.remarks[0]
    assert "new corrected ECC errors: 2" in judged(old, old, [line(corrected=9)]).faults[0]
    assert "new uncorrected ECC errors: 1" in judged([line(uncorrected=1)], after=[]).faults[0]


def test_a_gpu_is_known_by_its_uuid_or_its_address_and_never_by_its_place():
    other = line(0x40, 5, uuid="GPU-other", bus="00000000:5E:00.0")
    for own in (line(bus="[N/A]"), line(uuid="GPU-of-a-mig-instance")):
        assert judged([other, own], [own], [other, own]) == Findings(metrics={"burn_celsius": 71})
    assert len(judged([other], [other], [other]).gaps) == 2


@pytest.mark.parametrize(
    "word", ["[N/A]", "N/A", "[Not Supported]", "[Unknown Error]", "[GPU requires reset]", "", "-1"]
)
def test_what_is_no_number_is_no_pass(word):
    assert judged([line(), line(word)]).gaps
    assert not judged([line(word)], watch=["ecc"]).gaps
    for odd in ([line(corrected=word)], [line(uncorrected=word)]):
        assert judged(before=odd).gaps and judged(after=odd).gaps
        assert not judged(odd, odd, odd, watch=["throttling"]).gaps


@pytest.mark.parametrize(
    "keys",
    [
        {"during": [line(0x8000)]},
        {"during": []},
        {"before": []},
        {"after": ["Unable to determine the device handle for GPU 0000:3B:00.0: Unknown Error"]},
        {"before": [line(corrected=4)]},
        {"trouble": "nvidia-smi exited with status 15"},
    ],
)
def test_what_was_not_measured_is_no_pass(keys):
    assert judged(**keys).gaps


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789xAF[]N/ ,²-", max_size=5), min_size=3, max_size=3))
def test_only_plain_zeros_pass_as_no_errors(cells):
    found = judged(after=[line(cells[0], cells[1], cells[2])])
    assert found.faults or found.gaps or all(int(cell) == 0 for cell in cells[1:])
