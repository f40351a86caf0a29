"""Checks a step's output against what it must hold, as that streams by."""

import re
from collections.abc import Callable, Sequence

from guidecheck.pages import Annotation, Metric
from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation
from guidecheck.runner.failure import Failure, last_lines
from guidecheck.shell import Output
from guidecheck.syntax.shown import count_found

_OVERLAP = 4096

#: Puts the real job ids into a page's text. They may become known while the command runs.
Binder = Callable[[str], str]


class Shown:
    """Compares what one command prints with the output that the page shows for it.

    The first `unsure` lines may be a listing's. If only such a line is missing, the step is unchecked.
    """

    def __init__(self, lines: Sequence[str], bind: Binder, unsure: int = 0) -> None:
        self._sought = list(lines)
        self._sure = list(lines[unsure:]) if unsure else self._sought
        self._bind = bind

    def read(self, text: str) -> None:
        for sought in [self._sought] if self._sure is self._sought else [self._sought, self._sure]:
            if sought:
                del sought[: count_found([self._bind(line) for line in sought], text)]

    def failure(self, printed: str, line: int, command: str) -> Failure | None:
        self.read("")
        if not self._sought:
            return None
        instead = f"It printed:{last_lines(printed)}" if printed.strip() else "It printed nothing."
        sought = self._bind((self._sure or self._sought)[0]).strip()
        where = " at that place" if count_found([sought], printed) else ""
        cause = f"The page shows `{sought}`, which the command did not print{where}."
        message = f"{cause} {instead}"
        if self._sure:
            return Failure(Status.FAILED, message, line, command, reason="output", facts=Explanation(cause))
        message += "\nThat line may belong to output that changes. Show each command at a prompt of its own."
        return Failure(Status.UNCHECKED, message, line, command, reason="output")


class MeantFailure:
    """Tells the failure that a step's `exit=` expects from any other."""

    def __init__(self, status: int | str | None) -> None:
        self._status = status
        self.was_seen = False

    def check(self, failure: Failure) -> None:
        """Raise the failure, unless it is the one that is expected."""
        if failure.code is None or not self._status:
            raise failure
        if self._status not in ("nonzero", failure.code):
            failure.message = f"The step should fail with status {self._status}, not {failure.code}. {failure.message}"
            raise failure
        self.was_seen = True


class Expectations:
    """Checks a step's `expect`, `expect-re`, `reject` and `metric`."""

    def __init__(self, note: Annotation, bind: Binder) -> None:
        self._note, self._bind = note, bind
        self._texts, self._patterns = list(note.expect), list(note.expect_re)
        self._rejected: str | None = None
        self._figure: str | None = None
        self._before = ""

    @property
    def readers(self) -> tuple[Callable[[str], None], ...]:
        note = self._note
        return (self.read,) if note.expect or note.expect_re or note.reject or note.metric else ()

    def read(self, text: str) -> None:
        text, self._before = self._before + text, _last_whole_lines(self._before + text)
        self._texts = [each for each in self._texts if self._bind(each) not in text]
        self._patterns = [each for each in self._patterns if not re.search(each, text, re.MULTILINE)]
        for each in self._note.reject:
            if self._rejected is None and (start := text.find(self._bind(each))) >= 0:
                line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
                self._rejected = f"The output holds `{each}`, which is rejected:{last_lines(line)}"
        if metric := self._note.metric:
            for found in re.finditer(metric.pattern, text, re.MULTILINE):
                self._figure = found[1]

    def hang_on_the_end(self, printed: Output) -> bool:
        """Return whether more output could change the verdict. `printed` may hold some that has not been read yet."""
        if self._note.metric:
            return True
        printed.flush()
        return not self._rejected and bool(self._note.reject or self._texts or self._patterns)

    @property
    def metrics(self) -> dict[str, float]:
        """Return the last figure that was printed, since the first ones are often a warm-up's."""
        value = number(self._figure) if self._figure else None
        return {self._note.metric.name: value} if self._note.metric and value is not None else {}

    def failure(self, printed: str) -> Failure | None:
        ending = f" It ends:{last_lines(printed)}" if printed.strip() else " There was none."
        metric = self._note.metric
        if self._rejected:
            return Failure(Status.FAILED, self._rejected)
        if self._texts:
            cause = f"The output does not hold `{self._bind(self._texts[0])}`."
        elif self._patterns:
            cause = f"Nothing in the output matches `{self._patterns[0]}`."
        elif metric and not self.metrics:
            cause = f"The output gives no number for {metric.name} (`{metric.pattern}`)."
        else:
            cause, ending = out_of_bounds(metric, self.metrics[metric.name]) if metric else "", ""
        return Failure(Status.FAILED, cause + ending, facts=Explanation(cause)) if cause else None


def number(text: str) -> float | None:
    """Return the text's number, or None. `1,234.5` is one; `1,5` could be read two ways, and is not. Nor is nan."""
    text = text.strip().rstrip(".")
    plain = r"[-+]?(\d+|\d{1,3}(,\d{3})+)?(\.\d+)?([eE][-+]?\d{1,2})?"
    return float(text.replace(",", "")) if re.fullmatch(plain, text, re.ASCII) and re.match(r"[-+.]*\d", text) else None


def out_of_bounds(metric: Metric, value: float) -> str:
    if metric.reference is not None and abs(value - metric.reference) > (metric.tolerance or 0) * (1 + 1e-9):
        return (
            f"{metric.name} is {value:.10g}, and should be within {metric.tolerance:.10g} of {metric.reference:.10g}."
        )
    if metric.min is not None and value < metric.min:
        return f"{metric.name} is {value:.10g}, and should be at least {metric.min:.10g}."
    if metric.max is not None and value > metric.max:
        return f"{metric.name} is {value:.10g}, and should be at most {metric.max:.10g}."
    return ""


def _last_whole_lines(text: str) -> str:
    """Return the whole lines to read again with the next piece, so that a match may span the two."""
    end = text[-_OVERLAP:]
    end = end if len(text) <= _OVERLAP else end.partition("\n")[2]
    return end if not end or end.endswith("\n") else end + "\n"
