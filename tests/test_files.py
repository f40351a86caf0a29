from pathlib import Path

import pytest

from guidecheck.errors import InputError
from guidecheck.files import line_of, load_yaml, read_text

PATH = Path("site.yml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_marks_and_line_ends_are_removed(tmp_path, encoding, newline):
    (tmp_path / "f").write_bytes(f"\ufeffé{newline}b{newline}".encode(encoding))
    assert read_text(tmp_path / "f") == "é\nb\n"


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"a\r\nb\r\ncaf\xe9\n", 3, "not UTF-8"),
        (b"\xef\xbb\xbfa\n\xe9", 2, "not UTF-8"),
        ("a\nb".encode("utf-16-le"), 1, "not UTF-8"),
        ("a\nb".encode("utf-16") + b"x", 2, "not UTF-8"),
        (b"x" * 5_000_001, None, "5 MB"),
    ],
    ids=["latin-1", "after a mark", "no mark", "cut", "large"],
)
def test_what_is_not_text(tmp_path, data, line, cause):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(InputError, match=cause) as caught:
        read_text(tmp_path / "f")
    assert caught.value.line == line


@pytest.mark.parametrize("name", ["missing", "."])
def test_unreadable(tmp_path, name):
    with pytest.raises(InputError, match="cannot be read"):
        read_text(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: 2\na: 3\n", 12, 'duplicate key "a"'),
        ("a:\n\tb: 1\n", 11, "tab"),
        ("a: 1\nb: c: d\n", 11, "bad YAML"),
        ('a: "open\nb: 1\n', 10, "bad YAML"),
        ("a: 1\nb: *nowhere\n", 11, "alias"),
        ("a: 1\nb: \x07\n", 11, "character"),
        ("a: 1\n---\nb: 1\n", 11, "second YAML document"),
        ("a: 2026-13-45\n", None, "bad YAML value"),
        ("a: &a [*a]\n", 10, "aliases"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), 10, "aliases"),
        ("- " * 2000 + "x", 10, "too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_yaml(text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load_yaml(text, PATH, first_line=10)
    assert caught.value.line == line
    assert caught.value.cure


def test_line_of_the_deepest_key_that_exists():
    data = load_yaml("a: &a\n  b:\n    - x\n    - c: 1\nd:\n  <<: *a\n", PATH, first_line=3)
    assert line_of(data, ["a", "b", 1, "c"]) == 6
    assert line_of(data, ["a", "b", 0, "c"]) == 5
    assert line_of(data, ["a", "b", 7]) == 4
    assert line_of(data, ["d", "b"]) == 7
    assert line_of(data, ["z"]) is None
    assert line_of(load_yaml("", PATH), ["a"]) is None
