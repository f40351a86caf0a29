"""Compares an answer's measurements with the full list of tests, using our bounds rather than its own."""

from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from guidecheck.gpu.answer import Measure, ProcessAnswer
from guidecheck.gpu.check import BOUNDS

_BOUNDS = {**BOUNDS, "all_reduce": 0.0}
_OPTIONAL = {
    "cuda": ("tf32_", "bfloat16_", "all_reduce"),
    "cpu": ("tf32_", "bfloat16_", "float16_", "all_reduce"),
}


def _required(answer: ProcessAnswer) -> Iterator[tuple[str, str, Measure | None]]:
    """Yield each device and test that the answer must cover, with its measurement or None."""
    given = {proof.device: proof.tests for proof in answer.proofs}
    for device in answer.device_names:
        for test in BOUNDS:
            measure = given.get(device, {}).get(test)
            excused = measure and measure.unable
            yield device, test, None if excused and not test.startswith(_OPTIONAL[answer.device]) else measure
    if len(answer.devices) > 1 or "cpu" in answer.device_names:
        yield ", ".join(answer.device_names), "all_reduce", answer.all_reduce


def label(answer: ProcessAnswer, device: str) -> str:
    return f"{device} ({answer.device_names[device]})" if device in answer.device_names and device != "cpu" else device


def wrong(answer: ProcessAnswer) -> str:
    """Return a sentence for each device that failed a test, or "" if none did."""
    found: dict[str, list[str]] = {}
    for device, test, measure in _required(answer):
        if not measure or measure.unable:
            continue
        error, bound = measure.error, _BOUNDS[test]
        if error is None or not 0 <= error <= bound:
            size = "NaN or infinite" if error is None else f"{error:.3g}" if bound else f"{error:.0f} wrong values"
            found.setdefault(device, []).append(f"{test} (error {size}, bound {bound:.3g})")
    return " ".join(f"{label(answer, device)} failed {', '.join(tests)}." for device, tests in found.items())


def missing(answer: ProcessAnswer) -> str:
    """Return the first required measurement that the answer lacks, or ""."""
    absent = [f"{test} on {device}" for device, test, measure in _required(answer) if measure is None]
    absent += [f"the throughput of {proof.device}" for proof in answer.proofs if not proof.gflops]
    return absent[0] if absent else ""


def untested(answers: Sequence[ProcessAnswer]) -> str:
    reasons = {
        measure.unable for answer in answers for _, _, measure in _required(answer) if measure and measure.unable
    }
    return f" Not tested: {'; '.join(sorted(reasons))}." if reasons else ""


def table(answer: ProcessAnswer) -> Iterator[JsonValue]:
    for device, test, measure in _required(answer):
        row: dict[str, JsonValue] = {"host": answer.host, "device": device, "test": test}
        if measure and measure.unable:
            yield {**row, "unable": measure.unable}
        elif measure:
            # A record is JSON, which has no NaN.
            finite = measure.error is not None and abs(measure.error) < float("inf")
            yield {**row, "error": measure.error if finite else None, "bound": _BOUNDS[test]}
