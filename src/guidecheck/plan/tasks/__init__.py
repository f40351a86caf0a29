"""Turns a checks file into test items for a site."""

from guidecheck.plan.tasks.items import Section as Section
from guidecheck.plan.tasks.items import TaskItem as TaskItem
from guidecheck.plan.tasks.planner import plan_checks as plan_checks
from guidecheck.plan.tasks.planner import plan_included as plan_included
from guidecheck.plan.tasks.variables import declared_variables as declared_variables
from guidecheck.plan.tasks.variables import names_in_action as names_in_action
from guidecheck.plan.tasks.variables import scope as scope
