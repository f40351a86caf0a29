import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.errors import InputError
from guidecheck.lint import lint_page
from guidecheck.pages import Block, Page, read_page
from guidecheck.plan.probes.commands import like_names
from guidecheck.plan.probes.model import CommandProbe, NameProbe, PathProbe
from guidecheck.plan.probes.planner import plan_probes
from guidecheck.sites import Project, Site

from support.harness import Guide, block

WRAPPERS = {
    "sinteractive": "srun --pty -p short",
    "session": {"command": "salloc", "options": {"--cores": "--cpus-per-task", "-i": "", "--shell=": ""}},
}


@pytest.fixture
def plan(tmp_path):
    def plan(*parts, **keys):
        (path := tmp_path / "page.md").write_text("# Guide\n\n" + "\n\n".join(parts))
        return plan_probes(read_page(path), Site(name="larch", connect="local://", **keys))

    return plan


def paths(probes):
    """Return each path, with a ? if the page may make it."""
    return [use.path + "?" * use.may_be_made for each in probes if isinstance(each, PathProbe) for use in each.uses]


def commands(probes):
    return [use.name for each in probes if isinstance(each, CommandProbe) for use in each.uses]


def names(probes):
    return [f"{each.kind} {name}" for each in probes if isinstance(each, NameProbe) for name in each.names]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("cp -r /site/data/a /site/data/b .", "/site/data/a /site/data/b"),
        ("source /site/apps/env.sh\nsrun -n 2 /site/apps/bin/solve in", "/site/apps/env.sh /site/apps/bin/solve"),
        ("export PATH=/site/apps/bin:$HOME/bin:$PATH", "/site/apps/bin"),
        ("ROOT=/site/apps/k\ngcc -I$ROOT/include a.c", "/site/apps/k? /site/apps/k/include"),
        ("tar xzf /site/data/a.tgz -C /site/o\nsolve < /site/data/in", "/site/data/a.tgz /site/o? /site/data/in"),
        ("module use /site/modules\nsbatch -o /site/log /site/job.sh", "/site/modules /site/log? /site/job.sh"),
        ("export PATH=/site/new/bin:$PATH\nmkdir -p /site/new/bin", ""),
        ("export PYTHONPATH=/site/new\npip install a", "/site/new?"),
        ("solve --out=/site/data/r", "/site/data/r?"),
        ("ls /site/apps/k-2/*.dat /site/apps/w-1/$CASE", "/site/apps/k-2 /site/apps/w-1"),
        ("cat /work/y07/shared/a", "/work/y07/shared/a"),
        ("apptainer exec /site/images/k.sif cat /inside/the/image", "/site/images/k.sif"),
        ("export APPTAINER_BIND=/site/lib/a:/in/a,/site/lib/b", "/site/lib/a /site/lib/b"),
        ("$ which solve\n/site/apps/bin/solve", ""),
        ("which solve\n/site/apps/bin/solve", ""),
        ("$ cat /site/data/a\ncat: /site/data/a: No such file or directory, not found", ""),
        ("mkdir -p /site/data/o/p\ncd /site/data/o\nsort a > /site/data/s\ncat /site/data/s", ""),
        ("[ -f /site/apps/a ] && source /site/apps/a\nif [ -d x ]; then\n cd /site/apps/b\nfi", ""),
        ("cd /scratch/project_2001/run\nls /home/ada/x /work/t01/t01/auser /site/users/ada", ""),
        ("ls /path/to/a /site/data/<name> /site/my_data/a /site/USERNAME/a /usr/lib/a /etc/a/b", ""),
        ("scp /site/data/a far:\nrsync far:/site/a /site/b\necho /site/data/c", ""),
        ("apptainer shell k.sif\ncd /inside/the/image", ""),
        ("ssh far.example.org\ncd /far/away", ""),
    ],
)
def test_the_paths_in_a_block(plan, text, wanted):
    assert paths(plan(block(text), hosts=["login.example.org"])) == wanted.split()


@pytest.mark.parametrize(
    ("parts", "is_probed"),
    [
        (["The data are in `/site/data/a`."], True),
        (["On Larch, the data are in `/site/data/a`."], True),
        (["The data can be found in this folder:", block("/site/data/a", label="text")], True),
        (["It prints:", block("/site/data/a", label="text")], False),
        (["On Rowan, the data are in `/site/data/a`."], False),
        (["- Rowan: `/site/data/a`"], False),
        (["The data are no longer in `/site/data/a`."], False),
        (["Give a full path, e.g.:", "- a file: `/site/data/a`"], False),
        (["The tool creates `/site/data/a`."], False),
        (["## News of 3.4.2021", "The data are in `/site/data/a`."], False),
        (["On your laptop, run:", block("cd /site/data/a")], False),
        ([block("apptainer shell k.sif"), block("cd /site/data/a")], False),
        ([block("cd /site/data/a", 'skip="not now"')], False),
    ],
)
def test_what_the_prose_says_of_a_path(plan, parts, is_probed):
    assert paths(plan(*parts)) == ["/site/data/a"] * is_probed


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        (["ml k\ncd run\nsrun -n 4 solve in\nmpirun -np 2 mesh"], "solve mpirun mesh"),
        (["solve in\nml k", "mesh in"], "mesh"),
        (["ml k\n./solve\nsrun my_program\nsqueue\ncommand -v a && a"], ""),
        (["ml k\ngcc -o solve a.c\nsrun solve\nf() { ls; }\nf"], "gcc"),
        (["ml k\nmesh a\npip install viewer\nviewer a"], "mesh"),
        (["export PATH=$HOME/bin:$PATH", "ml k\nsolve"], ""),
        (["ml k $OTHER\nsolve"], ""),
        (["ml k\nmake\nsrun solve"], ""),
        (["ml k", "cat >j.sh <<E\n#!/bin/bash\nmodule purge\nE\nsolve"], ""),
    ],
)
def test_the_commands_that_modules_should_bring(plan, texts, wanted):
    assert [name for name in commands(plan(*map(block, texts))) if name != "pip"] == wanted.split()


@pytest.mark.parametrize("second", ["Coarse maps. Use these.", "Coarse maps:"])
def test_what_an_item_denies_ends_with_its_inner_list(plan, second):
    text = f"1. These are not ready:\n    * `/site/data/a`\n2. {second}\n    * `/site/data/b`"
    assert paths(plan(text)) == ["/site/data/b"]
    assert paths(plan(f"These were removed:\n\n{text}")) == []
    assert paths(plan("* These were removed:\n* `/site/data/a`")) == []


def test_a_load_in_the_text_may_bring_a_command(plan):
    assert commands(plan("Run `module load other`.", block("ml k\nsolve"))) == []
    assert commands(plan("Run `module load k`.", block("ml k\nsolve"))) == ["solve"]


@pytest.mark.parametrize(
    ("name", "programs", "wanted"),
    [
        ("gmx_mpi", "gmx gmx_d mdrun", "gmx gmx_d"),
        ("namd2", "namd3 psfgen", "namd3"),
        ("samtool", "samtools", "samtools"),
        ("braker", "braker.pl", "braker.pl"),
        ("vasp.sh", "vasp", ""),
        ("gcc_test", "gcc", ""),
        ("mpirun", "mpicc mpiexec", ""),
    ],
)
def test_like_names(name, programs, wanted):
    assert like_names(name, programs.split()) == wanted.split()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Run `module load a/1 b`, or `ml c/<version>`.", "module a/1,module b,module c"),
        ("It is in the `a/1.2` module, which has the `numpy` module.", "module a/1.2"),
        ("Add `--partition=big` or `#SBATCH --qos=long`.", "partition big,qos long"),
        (
            "Use `srun -p big,wide --pty bash` or `sinteractive -q long`.",
            "partition big,partition wide,partition short,qos long",
        ),
        ("Jobs go to the `big` and `wide` partitions, with QoS `long`.", "partition big,partition wide,qos long"),
        ("Jobs write to the `data` partition of the disk. Use `mkdir -p logs` and `-p 22`.", ""),
        ("Use `--partition=<name>`, `module load NAME`, `module swap old new` or `sbatch -M far -p big`.", ""),
        ("The `big` partition for jobs was retired. `module load a/1` no longer works.", ""),
        ("For example, `module load viewer` changes variables.", ""),
        ("- Module `a/1` installed May 2021", ""),
        ("Use the `big` partition.", "partition big"),
        ("Use the `big` partition for large files. Use the `scratch` partition.", ""),
        ("If you do not need a GPU, use the `big` partition.", "partition big"),
        ("Do not compile here; run `module load a/1` in a job.", "module a/1"),
        ("Use the `big` partition for jobs that do not need a GPU, not the `wide` partition.", "partition big"),
        ("Do not use the `big` or `wide` partition for jobs. The `a/1` and `b/1` modules do not exist.", ""),
        ("Run `module load a/1`, which is not yet installed.", ""),
        ("Load the `mesher` module, or load the module `solver/<version>-mpi`.", "module mesher,module solver"),
        ("Load the correct `PrgEnv` module. Load the `fuse` module into the kernel.", ""),
        ("Do not load the `mesher` module.", ""),
    ],
)
def test_the_names_in_running_text(plan, text, wanted):
    assert ",".join(names(plan(text, wrappers=WRAPPERS))) == wanted


def test_a_bare_version_of_a_package_that_the_page_loads_is_a_guess(plan):
    found = plan("We have `a/1` and `b/1`.", "| Rowan | `a/3` |\n|---|---|", block("module load a/2"))
    assert [(each.names, each.is_guess) for each in found if isinstance(each, NameProbe)] == [(("a/1",), True)]


def test_a_block_may_list_several_places(plan):
    assert paths(plan("They are kept in:", block("/site/data/a\n/site/data/b"))) == ["/site/data/a", "/site/data/b"]


def test_what_is_repeated_counts_at_its_first_line(plan):
    found = plan(block("ml k\nsolve /site/data/a\nmesh /site/data/b\nsolve /site/data/a"))
    for probe in (each for each in found if isinstance(each, PathProbe | CommandProbe)):
        assert (probe.line, [use.line for use in probe.uses]) == (5, [5, 6])
    assert len(found) == 3


def test_look_ups_change_no_other_name_or_digest(plan, tmp_path):
    found = plan("Use `ml a/1`.", block("cat /site/data/a"), block("ml k\nsolve"), block("ml b\nsalloc -t 5"))
    before = plan_probes(read_page(tmp_path / "page.md"), Site(connect="local://"), with_lookups=False)
    assert [(each.name, each.digest) for each in found[:3]] == [(each.name, each.digest) for each in before]
    assert [each.name for each in found[3:]] == ["guide::module-names", "guide::paths", "guide::commands"]


@pytest.mark.parametrize(
    ("text", "name", "wanted"),
    [
        ("sinteractive -t 5", "guide::sinteractive", "srun --pty -p short -t 5"),
        ("session -i --shell zsh --cores=2 --shell=zsh -t 5", "guide::session", "salloc --cpus-per-task=2 -t 5"),
    ],
)
def test_a_wrapper_is_read_as_its_command(plan, text, name, wanted):
    (probe,) = plan(block(text), wrappers=WRAPPERS)
    sent = " ".join([probe.command, *(word for option in probe.options for word in option.words)])
    assert (probe.name, sent) == (name, wanted)
    assert plan(block(text)) == []


def test_lint_reads_a_wrapper_too(tmp_path):
    (path := tmp_path / "page.md").write_text(block("sinteractive -p gpu\nsession -i --cores 2 --time=1h"))
    found = lint_page(read_page(path), Site(connect="local://", wrappers=WRAPPERS))
    assert [(each.line, each.rule) for each in found] == [(3, "option-value")]


@pytest.mark.parametrize(
    ("wrapper", "said"),
    [("ssh node", "asks for a job"), ("", "asks for a job"), ({"command": "srun", "options": {"c": ""}}, "dashes")],
)
def test_a_bad_wrapper_is_a_clear_error(tmp_path, wrapper, said):
    Guide(tmp_path).site(wrappers={"go": wrapper})
    with pytest.raises(InputError, match=said):
        Project(tmp_path).site("demo")


PIECES = (
    "ml k\n|cp|cat|srun|mpirun|-np|-p|A=|export PATH=|/site/apps/a|/site/apps/|$A|:|\n|\n$|\\\n|<<E|\nE\n"
    "|$(id)|`id`|<x y>|{{ m }}|'|\"|(|é|&&|>|#!/bin/bash\n|solve|sinteractive|session|--shell|apptainer|;|*|.."
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=12), st.sampled_from(["", " "]))
def test_no_text_crashes_or_looks_up_an_expansion(pieces, gap):
    page = Page(None, (Block(1, 2, gap.join(pieces), "bash"),))
    found = plan_probes(page, Site(connect="local://", wrappers=WRAPPERS))
    assert not set("$`{*;' \n").intersection("".join(paths(found) + commands(found)))
