"""Turns a checks file into test items for a site."""

from guidecheck.plan.tasks.items import Section, TaskItem
from guidecheck.plan.tasks.planner import plan_checks, plan_included
from guidecheck.plan.tasks.variables import declared_variables, names_in_action, scope

__all__ = ["Section", "TaskItem", "declared_variables", "names_in_action", "plan_checks", "plan_included", "scope"]
