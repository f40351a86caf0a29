"""Turns a page's blocks into steps for a site, with every substitution that can be known beforehand."""

from importlib import import_module
from typing import TYPE_CHECKING

from guidecheck.plan.filling import USER_SPELLINGS, Account, variables
from guidecheck.plan.step import JOB_ID, Command, File, Plan, Refusal, Row, Step

if TYPE_CHECKING:
    from guidecheck.plan.planner import plan_again, plan_page

__all__ = [
    "JOB_ID",
    "USER_SPELLINGS",
    "Account",
    "Command",
    "File",
    "Plan",
    "Refusal",
    "Row",
    "Step",
    "plan_again",
    "plan_page",
    "variables",
]


def __getattr__(name: str) -> object:
    """Import the rest when it is asked for, so that a run of checks alone starts sooner."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.planner"), name)
