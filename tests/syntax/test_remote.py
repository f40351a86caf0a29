import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.syntax.remote import OPTIONS, Place, read_remote


@pytest.mark.parametrize(
    "line",
    [
        "ssh -p 22 -i key ada@Login.example.org -t ls",
        "ssh ssh://ada@login.example.org:22",
        "sftp login.example.org:data",
        "scp -P 22 ./a:b ada@lab@login.example.org:",
        "scp a scp://login.example.org/data",
        "rsync -av -e ssh --exclude a:b login.example.org:data/ .",
        r"scp C:\data login.example.org:",
    ],
)
def test_the_host(line):
    name, *arguments = line.split()
    assert read_remote(name, arguments).hosts == ("login.example.org",)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.from_regex(r"[a-z][a-z.-]{1,9}", fullmatch=True), st.text().filter(lambda path: not path.startswith("//")))
def test_a_place_keeps_its_path(host, path):
    assert read_remote("scp", [f"ada@{host}:{path}", "."]).places == (Place(host, path), Place(None, "."))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(list(OPTIONS)), st.lists(st.text("-aeJp:@/[]1 ", max_size=6), max_size=5))
def test_every_host_comes_from_the_arguments(name, arguments):
    assert all(host in " ".join(arguments).lower() for host in read_remote(name, arguments).hosts)
