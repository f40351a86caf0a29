from guidecheck.results import Result, Status
from guidecheck.results.causes import causes


def result(path, status=Status.FAILED, **details):
    return Result(path, "demo", "live", "probe", path, 3, status, details=details)


def test_the_widest_cause_comes_first_and_counts_pages():
    gone = {"cause": "a/1 is gone", "cure": "2 exists"}
    found = causes(
        [
            result("x.md", cause="-p old is refused", others=[{**gone, "line": 9}]),
            result("y.md", **gone),
            result("y.md", **gone, line=20),
            result("z.md", Status.KNOWN, **gone),
            result("z.md"),
        ]
    )
    assert list(map(str, found)) == ["a/1 is gone: 2 pages; 2 exists", "-p old is refused: 1 page"]
    assert found[0].places == (("x.md", 9), ("y.md", 3), ("y.md", 20))
