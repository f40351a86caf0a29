"""Runs the actions of a checks file. Another package adds one under the entry point group `guidecheck.actions`."""

from guidecheck.runner.actions.action import Action, Outcome
from guidecheck.runner.actions.context import Context

__all__ = ["Action", "Context", "Outcome"]
