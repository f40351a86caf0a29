"""Blocks and a site in, steps out, with every substitution that can be known beforehand."""

from guidecheck.plan.filling import Account, variables
from guidecheck.plan.planner import plan_page
from guidecheck.plan.step import JOB_ID, Command, File, Plan, Refusal, Row, Step

__all__ = ["JOB_ID", "Account", "Command", "File", "Plan", "Refusal", "Row", "Step", "plan_page", "variables"]
