"""`guidecheck fix` and the module names that are plainly misspelt."""

from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.syntax.spellings import plain_spellings

from support.harness import Guide, block

MODULES = ["apps/wave/2.1", "apps/gcc/fft/3", "Python/3.11", "R/4.3", "r/4.3", "libs/hdf/1", "libs/libs/HDF/1", "cc/12"]
MENDED = {
    "apps/apps/wave/2.1": "apps/wave/2.1",
    "apps/apps/wave": "apps/wave",
    "apps/apps/apps/Wave/2.1": "apps/wave/2.1",
    "apps/gcc/apps/gcc/fft/3": "apps/gcc/fft/3",
    "apps/apps/wave/1.9": "apps/wave/2.1",
    "python": "Python",
    "PYTHON/3.11": "Python/3.11",
}
LEFT = {
    "R/R/4.3": "may mean R/4.3 or r/4.3",
    "R/R/4.1": "may mean R or r.",
    "libs/libs/hdf/1": "may mean libs/hdf/1 or libs/libs/HDF/1",
    "MESH/MESH/2": "has a doubled prefix, and is left as it is",  # It loads only after cc/12.
    "intel/Python/3.11": "",  # It may be another build.
    "wave/2.1": "",
    "Pyhton/3.11": "",
}


def test_a_name_is_mended_if_it_has_one_cure_and_that_loads(own_cluster, tmp_path):
    remote = own_cluster(modules={name: {} for name in MODULES} | {"mesh/2": {"requires": "cc/12"}})
    guide = Guide(tmp_path, remote)
    guide.site(run=[], probe=["*.md"])
    text = "module load {0}  # a note\nmodule unload {0}"
    pages = {name: guide.page(block(text.format(name)), name=f"{n}.md") for n, name in enumerate(MENDED | LEFT)}
    said = guide.cli("fix", "--site=demo", f"--ssh-config={remote.cluster.ssh_config}", "--write").stderr
    for name, page in pages.items():
        assert page.read_text().endswith(block(text.format(MENDED.get(name, name)))), said
    assert all(words in said for words in LEFT.values()), said
    assert "apps/apps/wave has a doubled prefix. apps/wave loads" in said
    assert "python has the wrong case. Python loads" in said
    assert guide.pytest(*(pages[name] for name in MENDED)).statuses == ["passed"] * len(MENDED)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text("abcXY12.-", min_size=1, max_size=4), min_size=1, max_size=5), st.data())
def test_any_doubled_run_of_folders_in_any_case_leads_back_to_the_module(parts, data):
    start = data.draw(st.integers(0, len(parts) - 1))
    end = data.draw(st.integers(start + 1, len(parts)))
    module, wrong = "/".join(parts), "/".join(parts[:end] + parts[start:]).swapcase()
    assert module in plain_spellings(wrong, [module, "other/1"])
    assert plain_spellings(module, [module, module.swapcase()]) == [module]
    assert plain_spellings(f"else/{module}", [module]) == []
