"""Holds an answer's measurements against the full list of tests, and against our bounds rather than its own."""

from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from guidecheck.gpu.answer import Answer, Measure
from guidecheck.gpu.check import BOUNDS

_BOUNDS = {**BOUNDS, "all_reduce": 0.0}
_OPTIONAL = {
    "cuda": ("tf32_", "bfloat16_", "all_reduce"),
    "cpu": ("tf32_", "bfloat16_", "float16_", "all_reduce"),
}


def _due(answer: Answer) -> Iterator[tuple[str, str, Measure | None]]:
    """Each device and test that the answer owes, and what it gave."""
    given = {proof.device: proof.tests for proof in answer.proofs}
    for place in answer.places:
        for test in BOUNDS:
            measure = given.get(place, {}).get(test)
            excused = measure and measure.unable
            yield place, test, None if excused and not test.startswith(_OPTIONAL[answer.device]) else measure
    if len(answer.devices) > 1 or "cpu" in answer.places:
        yield ", ".join(answer.places), "all_reduce", answer.all_reduce


def label(answer: Answer, place: str) -> str:
    return f"{place} ({answer.places[place]})" if place in answer.places and place != "cpu" else place


def wrong(answer: Answer) -> str:
    """A sentence for each device that failed a test."""
    found: dict[str, list[str]] = {}
    for place, test, measure in _due(answer):
        if not measure or measure.unable:
            continue
        error, bound = measure.error, _BOUNDS[test]
        if error is None or not 0 <= error <= bound:
            size = "NaN or infinite" if error is None else f"{error:.3g}" if bound else f"{error:.0f} wrong values"
            found.setdefault(place, []).append(f"{test} (error {size}, bound {bound:.3g})")
    return " ".join(f"{label(answer, place)} failed {', '.join(tests)}." for place, tests in found.items())


def missing(answer: Answer) -> str:
    """The first thing that is owed and absent."""
    absent = [f"{test} on {place}" for place, test, measure in _due(answer) if measure is None]
    absent += [f"the throughput of {proof.device}" for proof in answer.proofs if not proof.gflops]
    return absent[0] if absent else ""


def untested(answers: Sequence[Answer]) -> str:
    reasons = {measure.unable for answer in answers for _, _, measure in _due(answer) if measure and measure.unable}
    return f" Not tested: {'; '.join(sorted(reasons))}." if reasons else ""


def table(answer: Answer) -> Iterator[JsonValue]:
    for place, test, measure in _due(answer):
        row: dict[str, JsonValue] = {"host": answer.host, "device": place, "test": test}
        if measure and measure.unable:
            yield {**row, "unable": measure.unable}
        elif measure:
            # A record is JSON, which has no NaN.
            finite = measure.error is not None and abs(measure.error) < float("inf")
            yield {**row, "error": measure.error if finite else None, "bound": _BOUNDS[test]}
