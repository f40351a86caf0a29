"""A here-document's download has the bytes that bash writes, or is not offered."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.publish.downloads import here_files

from support.harness import block
from support.published import Published


def written(text, folder):
    for path in folder.iterdir():
        path.unlink()
    subprocess.run(["bash", "-c", text], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "text",
    [
        "cat > a.sh <<'EOF'\n$HOME `id` \\$x \\\n\n\ttab\nEOF\nwc a.sh",
        'cat <<"EOF" >./a.sh  # save it\n$(id)\nEOF',
        "cat << \\END > 'a b'\n$x\nEND",
        "cat <<EOF | tee a.sh > /dev/null\n\\$HOME costs 5$, \\`a\\` \\\\ \\n one \\\nline\nEOF",
        "tee a.sh <<-EOF\n\t\tin\n  \tout\n\tEOF\ncat > b.sh <<EOF\nEOF",
        "cat > a.sh <<'A'\ncat > b.sh <<B\nx\nB\nA",
    ],
)
def test_each_file_is_what_bash_writes(text, tmp_path):
    assert dict(here_files(text)) == written(text, tmp_path) != {}


@pytest.mark.parametrize(
    "text",
    [
        *(f"cat > a <<EOF\n{body}\nEOF" for body in ("$HOME", "${x}", "$(id)", "`id`", "$?", "\\\\$x", "$\\\nx")),
        "cat >> a <<EOF\nx\nEOF",
        "tee -a a <<EOF\nx\nEOF",
        "cat > a <<EOF\nx\nEOF\necho y >> a",
        "cat header - > a <<EOF\nx\nEOF",
        "cat <<EOF | sort > a\nx\nEOF",
        "python > a <<EOF\nprint(1)\nEOF",
        "cat > $name.sh <<EOF\nx\nEOF",
        "cat > /dev/null <<EOF\nx\nEOF",
        "cat > a <<EOF\nx\n  EOF",
        "cat > a <<EOF\nx",
        "if false; then\ncat > a <<EOF\nx\nEOF\nfi",
    ],
)
def test_what_only_the_shell_can_know_is_not_offered(text):
    assert not list(here_files(text))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.sampled_from(["<<", "<<-"]),
    st.sampled_from(["E", "'E'", '"E"', "\\E"]),
    st.lists(st.sampled_from([*"\\\\\n\n\t$ 'Eé", "\\$", "\\`", "\\\n"]), max_size=10).map("".join),
)
def test_no_file_differs_from_bashs(tmp_path_factory, operator, end, body):
    text = f"cat > a {operator}{end}\n{body}\nE\n"
    if found := dict(here_files(text)):
        assert found == written(text, tmp_path_factory.mktemp("here"))


def test_a_transcripts_prompts_are_not_in_the_file(tmp_path):
    guide = Published(tmp_path, block("$ cat > ~/a.txt <<EOF\n> one\n> EOF\n$ cat a.txt\none", label="console"))
    assert json.loads(guide.build().select_one("[data-files]")["data-files"]) == [["a.txt", "one\n", []]]
