import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.blocks.writes import predict_writes
from guidecheck.shell import script


def run(text, folder):
    code = f"__gc_ours=({folder})\n{script('runner.workspace', 'guard.sh')}\n{predict_writes(text).text}"
    return subprocess.run(
        ["bash", "-c", code],
        cwd=folder,
        env={"HOME": str(folder), "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("cp a /x/b; cat /x/c", ["/x/b"]),
        ("cd /etc && ls > log", ["/etc/log"]),
        ("{ cd /etc && ls; } > log", ["./log"]),
        ("cd /nope; touch a", ["./a"]),
        ("mkdir a; cd a; touch b", ["./a", "./a/b"]),
        ("(cd /etc); touch a", ["./a"]),
        ("for n in 1 2; do rm /x/$n; done", ["/x/1", "/x/2"]),
        ("a=/x b=y; rm $a/$b/z; echo > $a/$b/w", ["/x/y/z", "/x/y/w"]),
        ("timeout 5 sh -c 'tar xf a.tar -C /x'", ["/x"]),
        ("cat > a <<EOF\nrm /x\nEOF", ["./a"]),
        ("cat > a <<EOF\nrm /x\n./a\nEOF\n./a", ["./a", "/x"]),
    ],
)
def test_places(tmp_path, text, places):
    rows = run(text, tmp_path).stdout.replace(str(tmp_path), ".").splitlines()[1:]
    assert [row.partition(" ")[2] for row in rows] == places


WORDS = [
    *(
        "rm",
        "cd",
        "cp",
        "find",
        "tar",
        "eval",
        "bash -c",
        "srun",
        "timeout",
        "x=",
        "for x in",
        "; do",
        "; done",
        "-delete",
    ),
    *(
        "$(touch ran)",
        "`touch ran`",
        "<(touch ran)",
        "${x:-$(touch ran)}",
        "$x",
        "'",
        '"',
        "''",
        "(",
        ")",
        ";",
        ">",
        "\n",
        "a",
    ),
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join))
def test_a_shadow_runs_nothing_of_its_text(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("shadow")
    assert run(text, folder).returncode != 2
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "text", ["curl -fsSLo /x/a URL", "wget -qO /x/a URL", "unzip -qd /x/a b.zip", "rsync -a b /x/a --exclude .git"]
)
def test_options_do_not_hide_the_place(tmp_path, text):
    assert [row.partition(" ")[2] for row in run(text, tmp_path).stdout.splitlines()[1:]] == ["/x/a"]
