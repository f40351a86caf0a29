"""Describes the JSON that the longer tests print, and what is found in it."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

_Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Products(BaseModel, strict=True):
    """Holds the sustained run of one type on one device."""

    products: PositiveInt
    wrong: NonNegativeInt
    gflops: _Rate | None


class Burn(BaseModel, strict=True):
    seconds: _Rate
    devices: dict[str, dict[str, Products]]


class Sensors(BaseModel, strict=True):
    """Holds nvidia-smi's lines."""

    addresses: dict[str, tuple[str, str]]  # each device's UUID and PCI address
    before: list[str]
    during: dict[str, PositiveInt]  # each line, and how often it was printed
    after: list[str]
    trouble: str | None


class Copy(BaseModel, strict=True):
    origin: str
    target: str
    gb_s: _Rate
    wrong: NonNegativeInt
    is_direct: bool


class Rank(BaseModel, strict=True):
    rank: int
    ranks: int
    rounds: int
    wrong: NonNegativeInt
    gb_s: _Rate
    seconds: _Rate  # to sum one value


class Work(BaseModel, strict=True):
    """Holds what one worker process reported."""

    at: str | None = None  # the last place that it reached
    fault: str | None = None  # why the machine did not work
    trouble: str | None = None  # why the test itself could not finish
    burn: Burn | None = None
    sensors: Sensors | None = None
    copies: list[Copy] = []
    rank: Rank | None = None


class NodeAnswer(BaseModel, strict=True):
    check: str  # the output of check.py
    burn: Work = Work()
    bandwidth: Work = Work()
    ranks: list[Work] = []


class JobAnswer(BaseModel, strict=True):
    stress: Literal[1]
    nodes: list[NodeAnswer] = Field(min_length=1)


@dataclass
class Findings:
    """Gathers sentences and figures. Only with no `faults` and no `gaps` is there a pass."""

    faults: list[str] = field(default_factory=list)
    #: What was asked for, and could not be measured or understood.
    gaps: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
