"""Reads nvidia-smi's lines from a sustained run, for throttling and new ECC errors."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from guidecheck.gpu.node.sensors import FIELDS
from guidecheck.gpu.stress.answer import Findings, Sensors

# NVML's reasons for a lowered clock, by bit, each with the number of samples that makes it a fault.
# A GPU reports a hardware slowdown for a moment as it changes its clock.
_HARMFUL = {
    0x08: ("a hardware slowdown", 2),
    0x20: ("heat, by the driver", 1),
    0x40: ("heat, by the hardware", 1),
    0x80: ("the power brake", 1),
}
_POWER_CAP = 0x04  # any healthy GPU reaches it under load
_HARMLESS = 0x01 | 0x02 | _POWER_CAP | 0x10 | 0x100  # idle, set clocks, sync boost and the display's clock


class Reading(NamedTuple):
    """Holds one line about one GPU. What is not a number, such as `[N/A]`, is None."""

    reasons: int | None
    celsius: int | None
    corrected: int | None
    uncorrected: int | None
    line: str


def readings(lines: Iterable[str], uuid: str, bus: str) -> list[Reading]:
    """Return the lines about the GPU that has this UUID or this PCI address."""
    found = []
    for line in lines:
        cells = [cell.strip() for cell in line.split(",")]
        if len(cells) == len(FIELDS) and (cells[0] == uuid or (_pci(bus) and _pci(cells[1]) == _pci(bus))):
            reasons = int(cells[2], 16) if re.fullmatch(r"0x[0-9A-Fa-f]{1,16}", cells[2]) else None
            heat, single, double = (int(cell) if re.fullmatch(r"[0-9]{1,20}", cell) else None for cell in cells[3:])
            found.append(Reading(reasons, heat, single, double, line))
    return found


def _pci(address: str) -> tuple[int, ...]:
    """Return the numbers in a PCI address. CUDA writes its domain with four digits, and nvidia-smi with eight."""
    found = re.fullmatch(r"([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)\.([0-7])", address.lower())
    return tuple(int(part, 16) for part in found.groups()) if found else ()


def judge_sensors(sensors: Sensors, labels: dict[str, str], watch: Collection[str], found: Findings) -> None:
    """Add what nvidia-smi shows of each device. `labels` has each one's name for a message."""
    if sensors.trouble:
        found.gaps.append(f"{_without(watch)} {sensors.trouble}")
    heat: list[int] = []
    for device, label in labels.items():
        uuid, bus = sensors.addresses.get(device, ("?", "?"))
        before, during, after = (readings(each, uuid, bus) for each in (sensors.before, sensors.during, sensors.after))
        label = f"{label} at {bus}"
        heat += [each.celsius for each in during if each.celsius is not None]
        gaps = []
        if "throttling" in watch:
            gaps.append(_throttling([(each, sensors.during[each.line]) for each in during], label, found))
        if "ecc" in watch:
            gaps.append(_ecc(before, during, after, label, found))
        found.gaps += [] if sensors.trouble else filter(None, gaps)
    if heat:
        found.metrics["burn_celsius"] = max(heat)


def _without(watch: Collection[str]) -> str:
    return f"Not measured: {' and '.join(sorted(watch))}. To do without, change `watch`."


def _throttling(samples: list[tuple[Reading, int]], label: str, found: Findings) -> str:
    """Add the GPU's throttling to the findings. Return why that is not wholly known, or ""."""
    total = sum(count for _, count in samples)

    def showing(bits: int) -> int:
        return sum(count for each, count in samples if (each.reasons or 0) & bits)

    for bit, (cause, least) in _HARMFUL.items():
        if count := showing(bit):
            kind = found.faults if count >= least else found.remarks
            kind.append(f"{label} was throttled for {cause} in {count} of {total} samples.")
    if count := showing(_POWER_CAP):
        found.remarks.append(f"{label} was at its power limit in {count} of {total} samples.")
    if not samples:
        return f"{_without(['throttling'])} nvidia-smi said nothing of {label} under load. A longer `burn` may help."
    known = _HARMLESS | sum(_HARMFUL)
    if odd := [each.line for each, _ in samples if each.reasons is None or each.reasons & ~known]:
        return f"{_without(['throttling'])} The clock reasons of {label} are not understood: {odd[0]}"
    return ""


def _ecc(before: list[Reading], during: list[Reading], after: list[Reading], label: str, found: Findings) -> str:
    """Add the GPU's new ECC errors to the findings. Return why those are not wholly known, or ""."""
    if len(before) != 1:
        return f"{_without(['ecc'])} nvidia-smi did not list {label} before the run."
    gap = "" if len(after) == 1 else f"{_without(['ecc'])} nvidia-smi did not list {label} after the run."
    for kind in ("corrected", "uncorrected"):
        old, later = getattr(before[0], kind), [getattr(each, kind) for each in (*during, *after)]
        if old is not None and (new := max((count - old for count in later if count is not None), default=0)) > 0:
            found.faults.append(f"{label} had new {kind} ECC errors: {new}.")
        elif old is None or (after and later[-1] != old):
            line = (after or before)[0].line
            gap = gap or f"{_without(['ecc'])} {label} has no ECC, or its counts are off or were reset: {line}"
        elif old:
            found.remarks.append(f"{label} had {kind} ECC errors before the run: {old}.")
    return gap
