"""Applies the baseline to a run: a failure that it holds is `known`, and one that is gone is reported."""

from collections import Counter

from guidecheck.plugin.selection import Selection
from guidecheck.repository.failures import entries_of, failures_in, judged
from guidecheck.results import Record, Result, Status
from guidecheck.results.baseline import FILE, REASON, Entry, as_known
from guidecheck.results.masking import Mask

_LISTED = 10


class KnownFailures:
    """Excuses each failure as often as the baseline counts it. A page's items all run in one process."""

    def __init__(self, baseline: Counter[Entry]) -> None:
        self._left = baseline.copy()

    def applied(self, result: Result, mask: Mask) -> Result:
        """Return the result, as known if every fault in it is. The baseline was made from a record with this mask."""
        entries = entries_of(mask.result(result))
        if not entries or any(self._left[entry] < count for entry, count in entries.items()):
            return result
        self._left.subtract(entries)
        return as_known(result)


def baseline_notes(selection: Selection, record: Record) -> list[str]:
    """Return the recap's lines on the baseline. The record must be masked."""
    known = sum(each.reason == REASON and each.status is Status.KNOWN for each in record.results)
    notes = [f"Failures that are known by {FILE}: {known}."] * bool(known)
    ran = {each.path for each in record.results}
    entries = [entry for entry in selection.baseline if entry.page in ran or not selection.has_paths]
    for name, site in selection.sites.items() if entries else ():
        failures = failures_in(record, name)
        gone = [entry for entry in entries if failures[entry] < selection.baseline[entry]]
        if mended := sorted(judged(gone, record, selection.project, site)):
            notes += [f"mended: {entry}" for entry in mended[:_LISTED]]
            notes.append(f"To drop what is mended ({len(mended)}), run: guidecheck baseline --site {name} --prune")
    return notes
