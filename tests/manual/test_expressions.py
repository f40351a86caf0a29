"""docs/expressions.md"""

from manual.examples import code, examples, table

from guidecheck.runner.actions.modules import MODULES
from guidecheck.runner.actions.registry import action_class
from guidecheck.syntax.expressions.filters import FILTERS
from guidecheck.syntax.expressions.lookups import LOOKUPS
from guidecheck.syntax.expressions.tests import TESTS

from support.checks import running


@examples("expressions.md", first="name: Bash")
def test_the_example_passes(local_guide, first):
    with running(local_guide, first.text) as (run, names):
        assert [str(run.result(name).status) for name in names] == ["passed"] * 5


def test_every_filter_test_and_lookup_is_listed():
    listed = [set(code(row[1])[0].split()) for row in table("expressions.md", "Conditions and templates")]
    assert listed == [set(FILTERS), set(TESTS), set(LOOKUPS)]


def test_every_module_is_listed_with_keys_that_it_has():
    rows = {name: set(code(row[1])) for row in table("expressions.md", "Modules") for name in code(row[0])}
    assert rows.keys() == {*MODULES, "assert"}
    for name in rows.keys() - {"shell"}:
        assert rows[name] - {"auto", "apt", "rpm", "msg"} <= action_class(name).model_fields.keys()
