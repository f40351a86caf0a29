"""Put `...` in place of what is private in real output, or would differ in the next run."""

import re
from collections.abc import Mapping

from guidecheck.regex import lazy_regex
from guidecheck.results.misprint import Misprint
from guidecheck.schedulers import PATTERNS
from guidecheck.secrecy import pattern_for

ANYTHING = "..."
_LONGEST = 240
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?(?:Z|[+-]\d\d:?\d\d| [A-Z]{1,3}[SDE]?T\b| UTC)?"
_PASSING = lazy_regex(
    rf"""<(?:user|workspace|run|secret)>                                 # as a record has them
      | (?<![\w:.])(?:[A-Z][a-z]{{2}},?[ ])?(?:{_MONTH}[ ]+\d\d?|\d\d?[ ]{_MONTH}[ ]\d{{4}})
        [ ](?-x:{_CLOCK})(?:[ ]\d{{4}}\b)?                               # as `date` prints it
      | (?<![\w:.])(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?(?-x:{_CLOCK})(?![\w:])
      | (?<![\w.-])\d+\.\d+(?=[ ]?(?:[mµun]?s|secs?|seconds)\b)          # a timing
      | (?<=\btmp\.)[A-Za-z\d]{{10}}\b                                   # from mktemp
      | (?<=://)[^\s/@:]+:[^\s/@]+(?=@)                                  # a password in a URL
    """,
    re.VERBOSE,
)
_CREDENTIAL = lazy_regex(
    r"""(?i)((?:token|secret|passw(?:or)?d|(?:api|access|secret)[_-]?key)["']?\s*[=:]\s*["']?|bearer\s)[^\s&"']+"""
)
# A short number could be anything, so it is a job's id only where it looks like one.
_BEFORE_AN_ID = lazy_regex(rf"(?i)(job(s| allocation|[ _]?id)?[ =:#_-]+|\bid[ =:]+|{PATTERNS.log_name}|\.[oe])$")
_AFTER_AN_ID = lazy_regex(r"\s*$|\.(out|err|log)\b|\.{3}|[;\[]")


def masked(line: str, misprint: Misprint, placeholders: Mapping[str, str] | None = None) -> str:
    """Return a line of output as a page may show it. `placeholders` maps real values to the page's words for them."""
    line = _swapped(line, dict.fromkeys(misprint.private, ANYTHING))
    line = _swapped(line, placeholders or {})
    line = _CREDENTIAL.sub(rf"\1{ANYTHING}", _PASSING.sub(ANYTHING, line))
    line = _without_jobs(line, misprint.jobs)
    line = re.sub(r"\.\.\.(?:[/@]?\.\.\.)+", ANYTHING, line).rstrip()
    return line if len(line) <= _LONGEST else line[:_LONGEST].rstrip() + ANYTHING


def _swapped(line: str, table: Mapping[str, str]) -> str:
    pattern = rf"(?<![^\W_])(?:{pattern_for(table)})(?![^\W_])"
    return re.sub(pattern, lambda found: table[found[0]], line) if table else line


def _without_jobs(line: str, jobs: Mapping[str, str]) -> str:
    """Put the page's example in place of each id, since later commands may name it."""

    def swap(found: re.Match[str]) -> str:
        before, after = line[: found.start()], line[found.end() :]
        stands_alone = not before.strip() or before.endswith(("-", "_", "."))
        is_id = len(found[0]) > 3 or _BEFORE_AN_ID.search(before) or (stands_alone and _AFTER_AN_ID.match(after))
        return (jobs[found[0]] or ANYTHING) if is_id else found[0]

    return re.sub(rf"(?<!\d)(?<!\d\.)(?:{pattern_for(jobs)})(?!\d)", swap, line) if jobs else line
