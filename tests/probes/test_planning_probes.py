import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.pages import Block, Page, read_page
from guidecheck.plan.probes.planner import ModuleProbe, plan_probes
from guidecheck.sites import Site

from support.harness import block


@pytest.fixture
def plan(tmp_path):
    def plan(*blocks, **keys):
        (path := tmp_path / "page.md").write_text("# Guide\n\n" + "".join(blocks))
        return plan_probes(read_page(path), Site(connect="local://", **keys))

    return plan


def sent(probe):
    parts = probe.calls if isinstance(probe, ModuleProbe) else probe.options
    return [" ".join(part.words) for part in parts]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("module load a/1 && touch x", ["module load a/1"]),
        ("$ ml a\nmodule load shown-in-output", ["ml a"]),
        ("module load a <my module> $B $(touch x) c/X.Y.Z modulename", ["module load a"]),
        ("module load mysql {{ python }}", ["module load mysql"]),
        ("module save x\nmodule sh-to-mod bash y\nmodule source z\nmodule load a", ["module load a"]),
        ("ml use /x/modulefiles\nmodule use ~/own\nml a", ["ml use /x/modulefiles", "ml a"]),
        ("module -w save unload b\nmodule load a", ["module load a"]),
        ("Then (as ever:\nmodule load a", ["module load a"]),
        ("cat >j.sh <<EOF\n#!/bin/bash\nmodule load a\nEOF\ncat <<EOF\nmodule load b\nEOF", ["module load a"]),
        ("#SBATCH -A t01 --time=5 (1)\n#SBATCH -N N -p <queue>\n#SBATCH -d afterok:12", ["--time=5"]),
        ("#SBATCH --reservation=course --mem=1G # memory\n#SBATCH --time=hh:mm:ss\n#SBATCH ...", ["--mem=1G"]),
        ("srun -p gpu --prolog=/bin/x --mem=$M ./a.out -n 4", ["-p gpu"]),
        ("sbatch --wrap 'touch x' -t 5", ["-t 5"]),
    ],
)
def test_only_literal_words_are_sent(plan, text, wanted):
    (probe,) = plan(block(text, label="text"))
    assert (sent(probe), probe.unchecked) == (wanted, "")


@pytest.mark.parametrize("text", ["module load <name>", "module load $X", "#SBATCH -A [budget code]", "#flux: -N1"])
def test_a_block_with_nothing_to_ask_is_unchecked(plan, text):
    (probe,) = plan(block(text))
    assert probe.unchecked


@pytest.mark.parametrize("text", ["module avail", "ml = 3", "sbatch --help", "# module load a", "echo module load a"])
def test_a_block_that_claims_nothing_has_no_probe(plan, text):
    assert plan(block(text)) == []


def test_words_keep_their_lines_and_srun_in_a_script_is_no_request(plan):
    script = "#!/bin/bash\n#SBATCH -t 5\nmodule load a \\\n  b\nsrun -n 4 app"
    header, modules, line = plan(block(script, title="j.sh"), block("sbatch \\\n -p gpu j.sh"))
    assert [probe.name for probe in (header, modules, line)] == ["guide::sbatch", "guide::modules", "guide::sbatch-2"]
    assert modules.calls[0].line_of("b") == 7
    assert [option.line for option in line.options] == [5, 13]
    assert (header.is_partial, line.is_partial) == (True, False)


def test_a_purge_ends_earlier_loads_and_other_tabs_are_not_read(plan):
    tabs = "".join(f'=== "{name}"\n\n    ```\n    module load {name}\n    ```\n\n' for name in ("one", "two"))
    probes = plan(block("module use /x\nml a\nmodule purge"), tabs, block("ml c"), tabs=["two"])
    assert [" ".join(each.words) for each in probes[-1].before] == ["module use /x", "module purge", "module load two"]


PIECES = (
    "module load|module use|module swap|ml|#SBATCH|#PBS|srun|sbatch|qsub|-p|--time=|-a|a/1|/x|:|\n|\n$|\\\n|<<E|\nE\n"
    "|$X|$(id)|`id`|<x y>|{{ m }}|'|\"|(|é|&&|#!/bin/bash"
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=14))
def test_no_text_crashes_or_sends_an_expansion(pieces):
    page = Page(None, (Block(1, 2, " ".join(pieces)),))
    for probe in plan_probes(page, Site(connect="local://")):
        assert not set("$`{").intersection("".join(sent(probe)))


@pytest.mark.parametrize(
    ("text", "may_fail"),
    [
        ("if module is-avail a/2; then module load a/2; fi", [True]),
        ("case $HOSTNAME in\n a*) module load a;;\nesac\nml b", [True, False]),
        ("Then (as ever:\nif [ -d x ]; then\n ml a\nfi\nml b", [True, False]),
        ("[ -d x ] && ml a\ncd x && ml b", [True, False]),
    ],
)
def test_a_load_under_a_condition_may_fail(plan, text, may_fail):
    (probe,) = plan(block(text))
    assert [each.may_fail for each in probe.calls] == may_fail


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        (["export SBATCH_PARTITION=gpu\nsbatch -t 5 j.sh"], ["-t 5", "--partition=gpu"]),
        (['export SALLOC_QOS="long"', "salloc -t 5"], ["-t 5", "--qos=long"]),
        (["export SBATCH_PARTITION=gpu", "#!/bin/bash\n#SBATCH -t 5"], ["-t 5", "--partition=gpu"]),
        (["SLURM_PARTITION=gpu srun -t 5 true"], ["-t 5", "--partition=gpu"]),
        (["export SBATCH_PARTITION=gpu\nsbatch -p short j.sh"], ["-p short"]),
        (["export SBATCH_PARTITION=gpu\nsalloc -t 5"], ["-t 5"]),
        (["export SBATCH_PARTITION=$P\nsbatch -t 5 j.sh"], ["-t 5"]),
        (["export SBATCH_PARTITION=gpu\nunset SBATCH_PARTITION\nsbatch -t 5 j.sh"], ["-t 5"]),
    ],
)
def test_slurms_variables_count_as_options(plan, texts, wanted):
    assert sent(plan(*map(block, texts))[-1]) == wanted


def test_what_follows_a_login_elsewhere_is_not_this_sites(plan):
    away, hosts = "ssh me@other.example.org\nml a\nsalloc -t 5", ["login.example.org"]
    assert ["other.example.org" in each.unchecked for each in plan(block(away), hosts=hosts)] == [True, True]
    assert sent(plan(block(away + "\nexit\nml b"), hosts=hosts)[0]) == ["ml b"]
    assert sent(plan(block(away))[0]) == ["ml a"]
    for line in ("ssh Login.example.org", "ssh other.example.org ls", "ssh -N -L 1:a:1 other.example.org"):
        assert sent(plan(block(f"{line}\nml a"), hosts=hosts)[0]) == ["ml a"]


def test_what_was_filled_in_is_no_placeholder(plan):
    text = "#SBATCH -p <queue>\n#SBATCH -q your-qos\n#SBATCH -C <kind>\nmodule load <tool> your-other"
    found = plan(block(text), replace={"<queue>": "xxxl", "<tool>": "your-tool/1", "<kind>": "[your kind]"})
    assert [sent(probe) for probe in found] == [["-p xxxl"], ["module load your-tool/1"]]


def test_a_word_for_the_number_of_slots_is_a_placeholder(plan):
    assert [sent(probe) for probe in plan(block("#$ -pe mpi no_cores\n#$ -l rmem=2G"))] == [["-l rmem=2G"]]


def test_a_letter_with_a_unit_is_a_placeholder(plan):
    assert [sent(probe) for probe in plan(block("#$ -l rmem=NG\n#$ -pe smp 2"))] == [["-pe smp 2"]]
