"""Define the results of checks, and the record that stores a run's results."""

from guidecheck.results.record import Record, SiteRecord
from guidecheck.results.result import JobResult, Kind, Result, Status, Target

__all__ = ["JobResult", "Kind", "Record", "Result", "SiteRecord", "Status", "Target"]
