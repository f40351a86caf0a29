"""Turns a page's blocks into steps for a site, with every substitution that can be known beforehand."""

from guidecheck.plan.filling import USER_SPELLINGS, Account, variables
from guidecheck.plan.planner import plan_again, plan_page
from guidecheck.plan.step import JOB_ID, Command, File, Plan, Refusal, Row, Step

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
