"""What a reader does at a terminal."""

import shutil

import pytest

from support.harness import block

needs_rsync = pytest.mark.skipif(not shutil.which("rsync"), reason="rsync is not installed")


def test_ssh_to_the_site(guide):
    results = guide.follow(
        block("ssh -X ada@login.example.org"),
        block("ssh login.example.org 'touch made'\ntest -e ~/made"),
        block("ssh login.example.org <<EOF\nexit 3\nEOF", "exit=3"),
    )
    assert results.statuses == ["passed"] * 3, results.messages


@pytest.mark.parametrize(
    "text",
    [
        "ssh other.example.org",
        'host=other.example.org\nssh "$host" true',
        "echo 'ssh other.example.org' > go.sh\nbash go.sh",
        "git clone git@other.example.org:lab/code.git",
        "scp notes.txt ada@other.example.org:",
    ],
)
def test_another_host_is_not_dialled(local_guide, text):
    # This ssh comes first on PATH, so whatever got past would leave a mark here and dial nothing.
    mark = local_guide.root / "dialled"
    for name in ("ssh", "scp"):
        local_guide.write(f"bin/{name}", f"#!/bin/sh\ntouch {mark}\n").chmod(0o755)
    local_guide.site(setup=f"PATH={local_guide.root}/bin:$PATH")
    results = local_guide.follow(block(text), block("true"))
    assert results.statuses == ["unchecked", "passed"], results.messages
    assert not mark.exists()


@pytest.mark.parametrize("copy", ["scp -r", pytest.param("rsync -av", marks=needs_rsync)])
def test_copies_both_ways(guide, copy):
    results = guide.follow(
        block("mkdir -p 'my data/raw' up down\necho 42 > 'my data/raw/a b'"),
        block(f"{copy} 'my data' ada@login.example.org:~/up/\ncat 'up/my data/raw/a b'", "expect=42"),
        block(f"{copy} login.example.org:up down/\ncat 'down/up/my data/raw/a b'", "expect=42"),
        block(f"{copy} login.example.org:nope ."),
    )
    assert results.statuses == ["passed"] * 3 + ["failed"], results.messages


@needs_rsync
def test_a_download_does_not_remove_the_accounts_files(guide):
    guide.remote.sh("touch /scratch/$USER/moved")
    results = guide.follow(block("rsync --remove-source-files login.example.org:/scratch/$USER/moved ."))
    assert results.statuses == ["error"]
    guide.remote.sh("rm /scratch/$USER/moved")


def test_an_editor_takes_the_next_block(local_guide):
    results = local_guide.follow(
        block("nano hello.py"),
        block("print(6 * 7)", label="python"),
        block("python3 hello.py", "expect=42"),
        block("vi hello.py\npython3 hello.py"),
    )
    assert results.statuses == ["passed"] * 3 + ["unchecked"], results.messages


@pytest.mark.parametrize("wait", ["", "wait=false"])
def test_tail_reads_until_the_job_ends(guide, wait):
    submit = block("sbatch -o log --wrap 'sleep 1; echo finished'", wait)
    results = guide.follow(submit, block("tail -f log", "expect=finished"))
    assert set(results.statuses) == {"passed"}, results.messages


def test_watch_and_pagers_end(local_guide):
    results = local_guide.follow(
        block("seq 200 > long\nmore long", "expect=200"),
        block("watch -n 1 'echo a | tr a b'", "expect-re=^b$"),
        block("read -p 'Name? ' name\necho hello $name", "input=ada expect='hello ada'"),
        block("read -p 'Name? ' name"),
    )
    assert results.statuses == ["passed"] * 3 + ["failed"], results.messages
    assert "input=" in results[3].message


def test_what_needs_a_person_or_changes_the_account_is_unchecked(local_guide):
    texts = ["tmux new -s work", "htop -u $USER", "R", "apptainer shell a.sif", "srun --pty julia", "scrontab -e"]
    assert local_guide.follow(*map(block, texts)).statuses == ["unchecked"] * len(texts)
