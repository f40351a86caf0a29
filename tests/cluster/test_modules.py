"""One contract for both module systems, each of them real, and the advice that follows from a catalogue."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.cluster.modules import ask_catalogue, read_environment_modules, read_lmod
from guidecheck.rehearsal import Cluster
from guidecheck.runner.module_advice import failed_load, module_advice
from guidecheck.shell import Done, Route, logged_in
from guidecheck.sites import Rehearsal
from guidecheck.syntax.catalogue import Advice, Catalogue, advise

from support.harness import Guide, Remote, block

MODULES = {
    "wavelib/5.1": {},
    "wavelib/5.4": {},
    "tools/MeshKit/1.0": {},
    "tools/plot/2": {},
    "gcc/12": {},
    "mpi-red/4": {"family": "mpi"},
    "mpi-blue/4": {"family": "mpi"},
    "latticer/2": {"requires": "mpi-red/4"},
    "blas/3": {"requires": "gcc/12"},
    "solver/1": {"requires": [["gcc/12", "blas/3"], ["mpi-red/4", "latticer/2"]]},
}
CHAINS = {name: tuple(map(tuple, module.chains)) for name, module in Rehearsal(modules=MODULES).modules.items()}
# As old versions behave: whatever happens, the status is 0.
SWALLOW = 'eval "real_$(declare -f module)"; module() { real_module "$@"; return 0; }'


@pytest.fixture(scope="module", params=["lmod", "environment-modules"])
def site(request):
    with (
        Cluster("modules", Rehearsal(modules=MODULES, module_system=request.param)) as cluster,
        logged_in(Route(cluster.host, ("-F", str(cluster.ssh_config)))) as route,
    ):
        (cluster.modules / ".modulerc").write_text("#%Module\nmodule-alias waves wavelib/5.1\n")
        (cluster.modules / "wavelib/.modulerc").write_text("#%Module\nmodule-version wavelib/5.1 default old\n")
        yield Remote(cluster, route)


@pytest.fixture
def guide(tmp_path, site):
    return Guide(tmp_path, site)


@pytest.mark.cluster
def test_the_catalogue_has_every_module_and_its_chains_whatever_is_loaded(site):
    catalogue = ask_catalogue(lambda code: Done(0, site.sh(f"module load gcc/12\n{code}").encode(), b""))
    assert catalogue.modules == CHAINS
    assert catalogue.aliases == {"waves", "wavelib/old"}


@pytest.mark.cluster
def test_a_purge_may_leave_a_sticky_module_but_may_not_fail(guide, site):
    is_lmod = bool(site.sh("echo $LMOD_CMD").strip())
    own = "mkdir -p m/base m/stuck; printf '#%%Module\\nmodule-tag sticky base\\n' >m/.modulerc\n"
    own += "echo '#%Module' >m/base/1; printf '#%%Module\\nif {[module-info mode unload]} {error no}\\n' >m/stuck/1"
    lua = """mkdir -p m/base; echo 'add_property("lmod", "sticky")' >m/base/1.lua"""
    guide.site(setup=f"{lua if is_lmod else own}\nmodule use $HOME/m; module load base/1")
    results = guide.follow(
        block("module load wavelib\nmodule purge\n[[ $LOADEDMODULES == base/1 ]]"),
        block("sbatch <<'END'\n#!/bin/bash -l\nmodule purge\nmodule load wavelib\nEND"),
        # A reader's load would be left out.
        block("module purge && module load wavelib"),
        block("module load stuck/1\nmodule purge", "always"),
    )
    assert results.statuses[:3] == ["passed", "passed", "passed" if is_lmod else "failed"], results.messages
    assert is_lmod or (results[3].status, results[3].command) == ("failed", "module purge")
    guide.site(setup=f"{lua if is_lmod else own}\nmodule use $HOME/m; module load base/1", run=[], probe=["*.md"])
    guide.page(block("module load mpi-red/4"), block("module purge\nmodule load latticer/2"))
    assert guide.pytest().statuses == ["passed", "failed"]


WORKS = """
module load wavelib
[[ $LOADEDMODULES == wavelib/5.1 ]]
module load waves gcc/12 wavelib/old
module swap wavelib wavelib/5.4
ml -wavelib blas
ml mpi-red/4 latticer
ml -latticer
# Lmod swaps within a family, and the other refuses.
if [[ -n ${LMOD_CMD-} ]]; then module load mpi-blue; else module swap mpi-red mpi-blue; fi
[[ $LOADEDMODULES == gcc/12:blas/3:mpi-blue/4 ]]
ml
ml -t av
ml show wavelib
ml whatis wavelib
ml is-avail wavelib
ml unload wavelib
module try-load nothing
module load nothing || echo guarded
[[ -z ${LMOD_CMD-} ]] || ml spider solver
[[ -n ${LMOD_CMD-} ]] || { ml aliases; ml path wavelib; module load wavelib@5.4; }
ml purge
"""


@pytest.mark.cluster
def test_no_false_alarm_in_a_step_or_a_job(guide):
    results = guide.follow(
        block(WORKS, 'expect="guarded"'),
        block(f"#!/bin/bash\nset -eu{WORKS}", title="job.sh"),
        block("sbatch job.sh", 'expect="guarded"'),
    )
    assert results.statuses == ["passed"] * 3, results.messages


FAULTS = {
    "module load gcc/12 blas wavelib/3.2": "These versions exist: wavelib/5.1, wavelib/5.4.",
    "ml tools/meshkit": "Did you mean tools/MeshKit?",
    "for m in gcc solver; do module load $m; done": "solver is not visible yet: load blas/3 first, or else mpi-red/4",
    "module load latticer/2 2>/dev/null": "load mpi-red/4 first.",
    "module load wavelib/5.1; module swap wavelib wavelib/6": "wavelib/5.1, wavelib/5.4.",
}


@pytest.mark.cluster
def test_a_failed_load_in_a_step_says_what_to_do(guide):
    """The first fails with the module system's own status, and the others with 0."""
    first, *others = (block(f"module purge\n{command}", "always") for command in FAULTS)
    results = guide.follow(first, block(SWALLOW, "always"), *others)
    assert results.statuses == ["failed", "passed"] + ["failed"] * len(others)
    for result, (command, advice) in zip([results[0], *results[2:]], FAULTS.items(), strict=True):
        assert result.message.startswith(f"`{command}` exited with status ")
        assert advice in result.message.splitlines()[-1]
        assert result.message.count("There is no module") + result.message.count("not visible yet") == 1


@pytest.mark.cluster
def test_a_load_that_fails_with_status_0_fails_its_job(guide):
    script = f"#!/bin/bash\n{SWALLOW}\nmodule load gcc/12\nmodule load solver/1\necho finished"
    _, result = guide.follow(block(script, title="job.sh"), block("sbatch job.sh"))
    assert (result.status, result.line, result.jobs[0].state) == ("failed", 7, "COMPLETED")
    assert result.message.startswith(f"Job {result.jobs[0].id} is COMPLETED, but line 4")
    assert result.message.endswith("load blas/3 first, or else mpi-red/4 latticer/2.")


@pytest.mark.parametrize("command", ["false", "module load blas && false", "python -m module x"])
def test_another_failure_asks_the_site_nothing(command):
    assert module_advice(failed_load(command, ""), lambda code: pytest.fail("The site was asked.")) == ""


@pytest.mark.parametrize(
    ("wanted", "replacement", "prerequisites"),
    [
        ("wavelib/5.2", "wavelib/5.4", ()),
        ("wavelib/5.1.7", "wavelib/5.1", ()),
        ("wavelib/5.10", "wavelib/5.4", ()),
        ("WaveLib/4", "wavelib/5.1", ()),
        ("wavlib", "wavelib", ()),
        ("tools/meshkt", "tools/MeshKit", ()),
        ("tools/meshkit/0.9", "tools/MeshKit/1.0", ()),
        ("meshkit", "tools/MeshKit", ()),
        ("tools/plot/tools/plot/2", "tools/plot/2", ()),
        ("gcc/blas/gcc/blas/3", "blas/3", ("gcc/12",)),
        ("latticer/1", "latticer/2", ("mpi-red/4",)),
        ("solver", None, ("mpi-red/4", "latticer/2")),
        ("zebra/1", None, ()),
    ],
)
def test_the_nearest_module_and_its_prerequisites(wanted, replacement, prerequisites):
    advice = advise(wanted, Catalogue({**CHAINS, "solver/1": CHAINS["solver/1"][1:]}))
    assert advice == Advice(advice.text, replacement, prerequisites)
    assert all(name in advice.text for name in (wanted, replacement or "", *prerequisites))


def test_no_advice_where_the_catalogue_shows_no_reason():
    catalogue = Catalogue(CHAINS, frozenset({"waves"}))
    for name in ("wavelib", "wavelib/default", "waves", "blas/3", "./own"):
        assert advise(name, catalogue, ["gcc/12"]) is None
    assert advise("wavelib", Catalogue()) is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text('ab1/.@()[]{}":, \n', max_size=40), st.text("abB12/.@", max_size=8))
def test_any_answer_is_read_and_a_replacement_exists(answer, wanted):
    for read in (read_lmod, read_environment_modules):
        catalogue = read(f"a/1\nb/a/2\n{answer}")
        assert "a/1" in catalogue.modules
        if (advice := advise(wanted, catalogue)) and advice.replacement:
            assert Catalogue(dict.fromkeys([*catalogue.modules, *catalogue.aliases], ())).named(advice.replacement)
