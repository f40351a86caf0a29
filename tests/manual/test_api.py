"""The page on the Python API says what the code exports."""

import importlib
import pkgutil

from manual.examples import code, examples, section, table

import guidecheck

from support.harness import block


def test_the_table_has_each_packages_exports():
    found = pkgutil.walk_packages(guidecheck.__path__, "guidecheck.")
    packages = [guidecheck, *(importlib.import_module(each.name) for each in found if each.ispkg)]
    exported = {each.__name__: sorted(each.__all__) for each in packages if hasattr(each, "__all__")}
    assert {code(row[0])[0]: sorted(code(row[2])) for row in table("api.md", "The packages")} == exported


def test_the_other_public_names_import():
    named = [name for name in code(section("api.md", "The promise")) if name.startswith("guidecheck.")]
    assert [pkgutil.resolve_name(name).__name__ for name in named] == ["SiteError", "Rehearsal"]


@examples("api.md", program="import Path")
def test_the_example_lints_and_plans(local_guide, monkeypatch, capsys, program):
    local_guide.site("mycluster")
    local_guide.page(block("srun --time=1h hostname"))
    monkeypatch.chdir(local_guide.root)
    exec(program.text, {})
    assert capsys.readouterr().out == "page.md:4: option-value\npage.md: step guide\n"
