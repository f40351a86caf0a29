"""Names the filters and tests that templates have beside Jinja's own. They are defined in `expressions`."""

from guidecheck.syntax.expressions.filters import FILTERS
from guidecheck.syntax.expressions.tests import TESTS
from guidecheck.syntax.expressions.texts import truth

__all__ = ["FILTERS", "TESTS", "truth"]
