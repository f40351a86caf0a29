"""Describes a figure that a task measures, and the limits that it must keep."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from guidecheck.pages import Metric
from guidecheck.sites.base import Model
from guidecheck.sites.checks.conditions import Expression
from guidecheck.sites.fields import Text

#: The keys of a figure that may be templates.
LIMITS = ("reference", "tolerance", "min", "max", "peers", "drift")


def _percentage(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?%", text):
        raise ValueError(f"should be a share of the median, such as 10%, not {text!r}")
    return text


Number = Annotated[float, Field(allow_inf_nan=False)]
Percentage = Annotated[str, AfterValidator(_percentage), Field(json_schema_extra={"pattern": "%$"})]


class Figure(Model):
    """A number to keep in history: read from the output by `regex`, or given by the expression `value`."""

    name: Text = Field(description="The figure's name.")
    regex: Text | None = Field(
        default=None, description="Finds it in the output, with one (group). The last match counts."
    )
    value: Expression | None = Field(default=None, description="An expression that gives it.")
    reference: Number | None = Field(default=None, description="What it should be, within `tolerance`.")
    tolerance: Annotated[str, Field(pattern=r"^\d+(\.\d+)?%?$")] | None = Field(
        default=None, description="A number, or a share such as 10%."
    )
    min: Number | None = Field(default=None, description="The least that passes.")
    max: Number | None = Field(default=None, description="The most that passes.")
    peers: Percentage | None = Field(
        default=None, description="How much worse a node may be than the median of those with the same hardware."
    )
    drift: Percentage | None = Field(
        default=None, description="How much worse it may be than the median of its own last passes."
    )
    better: Literal["higher", "lower"] = Field(
        default="higher", description="Which way is better, for `peers` and `drift`. Default: higher."
    )

    @model_validator(mode="before")
    @classmethod
    def _as_on_a_page(cls, data: object) -> object:
        return dict(zip(("name", "regex"), data.split("=", 1), strict=False)) if isinstance(data, str) else data

    @model_validator(mode="after")
    def _is_consistent(self) -> "Figure":
        if (self.reference is None) != (self.tolerance is None):
            raise ValueError("reference and tolerance go together. Give both")
        if self.regex and self.value:
            raise ValueError("regex and value are two ways to get the figure. Keep one")
        if self.better == "higher" and any(float(each[:-1]) >= 100 for each in (self.peers, self.drift) if each):
            raise ValueError("no figure is more than 100% below a median. Give less, or write `better: lower`")
        try:
            if self.regex and re.compile(self.regex).groups != 1:
                raise ValueError("regex must have exactly one (group), around the figure")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"regex is not a regular expression ({error})") from None
        return self

    @property
    def bounds(self) -> Metric:
        tolerance = float((self.tolerance or "0").rstrip("%"))
        if (self.tolerance or "").endswith("%"):
            tolerance *= abs(self.reference or 0) / 100
        return Metric(self.name, self.regex or "", self.reference, tolerance, self.min, self.max)


def late_limits(written: object) -> set[str]:
    """Return the limits that are templates, in a figure as it is written or in a list of them."""
    if isinstance(written, list):
        return {key for each in written for key in late_limits(each)}
    return {key for key in LIMITS if isinstance(written, dict) and "{{" in str(written.get(key))}


def without_late_limits(written: object) -> object:
    """Return a figure as it is written, or a list of them, with only what can be checked before the run."""
    if isinstance(written, list):
        return [without_late_limits(each) for each in written]
    if not isinstance(written, dict):
        return written
    late, pair = late_limits(written), {"reference", "tolerance"}
    return {key: value for key, value in written.items() if key not in (late | pair if late & pair else late)}
