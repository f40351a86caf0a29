"""`metrics`, `drift`, `peers` and `matrix`, where they need no scheduler."""

import pytest

from guidecheck.errors import InputError
from guidecheck.runner.actions import Outcome
from guidecheck.runner.tasks.figures import Peers
from guidecheck.sites.checks import Figure

from support.checks import as_named, check, play


def slow_among(speeds, **keys):
    """`speeds` has a list for each kind of hardware."""
    outcomes = [
        Outcome(metrics={"x": each}, details={"hardware": kind}) for kind, own in enumerate(speeds) for each in own
    ]
    peers = Peers([Figure(name="x", peers="10%", **keys)], outcomes)
    return [each.metrics["x"] for each in outcomes if peers.judge(each).failure]


def test_peers_are_those_with_the_same_hardware():
    assert slow_among([[100, 100, 90, 89, 300], [10, 10, 5], [1]]) == [89, 5]
    assert slow_among([[100, 85]]) == [85]
    assert slow_among([[10, 10, 11, 12, 1]], better="lower") == [12]


def test_a_matrix_and_several_figures(local_guide):
    results = check(
        local_guide,
        r"""
        - name: Built by {{ cc }}
          shell: echo a={{ level }} b={{ item }}
          matrix: {cc: "{{ compilers }}", level: [1, 5]}
          loop: [7]
          register: built
          metrics: ['a=a=(\d)', {name: b, regex: 'b=(\d)', min: 7}]
        - name: All
          assert: {that: "built.results | length == 4"}
        """,
        head="  vars: {compilers: [gcc/13, llvm]}\n",
    )
    names = ["built-by-gcc-13-1-7", "built-by-gcc-13-5-7", "built-by-llvm-1-7", "built-by-llvm-5-7", "all"]
    assert [(each.name, each.status) for each in results] == [(name, "passed") for name in names], results.messages
    assert (results[1].metrics, results[1].bounds["b"]["min"]) == ({"a": 5, "b": 7}, 7)
    assert len({each.digest for each in results}) == 5
    found = as_named(
        local_guide,
        r"""
        - {name: failed second, shell: echo 1 2, metrics: ['a=(\d) ', {name: b, regex: ' (\d)', max: 1}]}
        - {name: failed lonely, shell: echo 1, metric: {name: a, peers: 5%}}
        """,
    )
    assert (found["second"].metrics, "nodes: each" in found["lonely"].message) == ({"a": 1, "b": 2}, True)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("matrix: {a: []}", "a value or more"),
        ("matrix: {a: 3}", "should be a list"),
        ('matrix: {a: "{{ unknown }}"}', "before the run"),
        ("metric: {name: a, peers: 10}", "such as 10%"),
        ("metric: {name: a, drift: 100%}", "better: lower"),
        ("metric: {name: a}, metrics: [{name: a}]", "two figures"),
    ],
)
def test_a_mistake_is_named_with_its_line(local_guide, keys, said):
    with pytest.raises(InputError, match=said) as raised:
        check(local_guide, f"- {{shell: ls, {keys}}}")
    assert raised.value.line == 3


def test_drift_is_from_the_last_passes_alone(local_guide):
    local_guide.site(run=[])
    tasks = """
        - {name: Plain, shell: "echo {{ speed }}", metric: {name: speed, drift: 15%}}
        - {name: Looped, shell: "echo {{ speed }}", loop: ["{{ user }}"], metric: {name: speed, drift: 15%}}
    """
    local_guide.write("checks/site.yml", play(tasks))
    runs = [local_guide.pytest(f"--site-var=speed={speed}") for speed in (100, 70, 70)]
    assert [run.statuses for run in runs] == [["passed"] * 2, ["failed"] * 2, ["failed"] * 2]
    assert runs[2].results[0]["message"] == "speed is 70, over 15% below the median of its last passes, 100."
