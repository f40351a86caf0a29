"""Reports how many of a run's failures the baseline holds, and which of its entries no longer fail."""

from guidecheck.plugin.selection import Selection
from guidecheck.repository.failures import failures_in, retested
from guidecheck.results import Record, Status
from guidecheck.results.baseline import FILE, REASON

_LISTED = 10


def baseline_notes(selection: Selection, record: Record) -> list[str]:
    """Return the recap's lines on the baseline. The record must be masked."""
    known = sum(each.reason == REASON and each.status is Status.KNOWN for each in record.results)
    notes = [f"Failures that are known by {FILE}: {known}."] * bool(known)
    ran = {each.path for each in record.results}
    entries = [entry for entry in selection.baseline if entry.page in ran or not selection.has_paths]
    for name, site in selection.sites.items() if entries else ():
        failures = failures_in(record, name)
        gone = [entry for entry in entries if failures[entry] < selection.baseline[entry]]
        if mended := sorted(retested(gone, record, selection.project, site)):
            notes += [f"mended: {entry}" for entry in mended[:_LISTED]]
            notes.append(f"To drop what is mended ({len(mended)}), run: guidecheck baseline --site {name} --prune")
    return notes
