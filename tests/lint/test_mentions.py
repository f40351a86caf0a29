"""Tests lint's warnings on what a page only mentions, from a snapshot."""

from pathlib import Path

import pytest

from guidecheck.lint.snapshot import offline_findings
from guidecheck.pages import parse_page
from guidecheck.sites import Site
from guidecheck.sites.snapshot import read_snapshot

from support.harness import block

SNAPSHOT = read_snapshot(Path(__file__).parents[1] / "snapshot/format-4.json")
GONE = "/site/apps/old/env.sh"


def findings(text):
    site = Site(name="larch", connect="local://")
    return offline_findings(parse_page(f"# Guide\n\n{text}\n", Path("page.md")), site, SNAPSHOT)


@pytest.mark.parametrize(
    ("text", "rule", "said"),
    [
        (f"Source a profile, for example `{GONE}`.", "unknown-path", "apps has no old"),
        (f"## Installation notes\n\nIt was installed as `{GONE}`.", "unknown-path", "apps has no old"),
        (f"Edit this file:\n\n{block(GONE, label='text')}", "unknown-path", "apps has no old"),
        (block(f"solve --with=a,{GONE}"), "unknown-path", "apps has no old"),
        (block("module load mesh-kit/2\nsource ${MESH_DIR}/old/env.sh"), "unknown-path", "/site/apps/old"),
        (block("module load mesh-kit/2") + "See `$MESH_DIR/old/a`.", "unknown-path", "/site/apps/old"),
        (block("module load mesh-kit/2\nls $MESH_ROOT/bin"), "unknown-path", "$MESH_ROOT is not set"),
        ("| Version | Module |\n|---|---|\n| 1 | `mesh-kit/1` |", "unknown-module", "mesh-kit/2"),
        ("Load a module, such as `mesh-kit/1`.", "unknown-module", "mesh-kit/2"),
        ("The `meshkit` module has the tools.", "unknown-module", "Did you mean mesh-kit?"),
        ("Run `module load solver/3`.", "unknown-module", "only after gcc/12"),
        ("## Partitions\n\nLarge jobs go to `higmem`.", "unknown-partition", "Did you mean highmem?"),
        (block("module load mesh-kit/2\nmesher a"), "unknown-command", "mesh-kit/2 has mesh-run"),
        (block("module load mesh-kit/2") + block("mesh-start a"), "unknown-command", "mesh-kit/2 has mesh-run"),
    ],
)
def test_a_mention_of_what_the_site_lacks_is_one_warning(text, rule, said):
    (found,) = findings(text)
    assert (found.rule, found.severity) == (rule, "warning") and said in found.message


@pytest.mark.parametrize(
    "text",
    [
        f"It used to be in `{GONE}`.",
        f"On Rowan, source a profile such as `{GONE}`.",
        f"Inside the container, look at, for example, `{GONE}`.",
        f"## Known issues\n\nSee for example `{GONE}`.",
        "Give a folder, for example `/site/results/a`.",
        block(f"$ which solve\n{GONE}"),
        block(f"apptainer exec a.sif cat {GONE}"),
        block(f"solve --with=a,{GONE}", "nolint=unknown-path"),
        block("module load mesh-kit/2\nexport MESH_DIR=$PWD\nls $MESH_DIR/old/a"),
        block("module load mesh-kit/2\nls $INPUTS/a $MESH_DIR/new/a"),
        block("module load mesh-kit/2\nsource setup.sh\nls $MESH_ROOT/bin"),
        block("ls $MESH_DIR/old/a\nmodule load mesh-kit/2"),
        "| Module | Larch | Rowan |\n|---|---|---|\n| `mesh-kit/1` | | X |",
        "Load a module, such as `mesh-kit/1`.\n\n" + block("module use ~/modules"),
        "Load a module, such as `other/1` or `mesh-kit/2`.",
        "The `Solver` module is fast, and Python's `mesh` module is not.",
        "Load `gcc`, and run `module load solver/3`.",
        "The `higmem` flag is for large arrays.",
        block("module load mesh-kit/2\nmesh-run a\nmesher a"),
        block("module load gcc/12\nmesher a"),
        block("module load mesh-kit/2") + block("mesher a"),
    ],
)
def test_what_may_well_be_right_is_left_alone(text):
    assert findings(text) == []
