"""The rows that need only this machine."""

import json
import sys
from functools import partial
from statistics import median

from bench_tools import Bench, peers, pytest, pytest_command, run, transcript


def steps(bench: Bench) -> bool:
    files = {"site_docs/page.md": transcript(200), "theirs.md": transcript(200, "shell")}
    root = bench.project("steps", files, run=["*.md"])
    byexample = [peers() / "bin/byexample", "-l", "shell", "--pretty", "none", "theirs.md"]
    bare = bench.project("bare", {"test_bare.py": _EMPTY_TESTS})
    loaded = bench.project("loaded", {"test_bare.py": _EMPTY_TESTS, "conftest.py": _LIBRARIES})
    ours, theirs, *floors = bench.best(
        partial(pytest, root, 200),
        partial(run, byexample, root, "Pass: 200 Fail: 0"),
        *(partial(run, [*pytest_command(), "-pno:guidecheck"], each, " 200 passed in ") for each in (bare, loaded)),
    )
    ratio = ours.seconds / theirs.seconds
    print(f"  200 steps: {ours.seconds:.2f} s, {ratio:.2f} times byexample's {theirs.seconds:.2f} s (at most 2)")
    for what, floor in zip(("alone", "and the libraries that a page needs"), floors, strict=True):
        print(f"  pytest {what}, with 200 empty tests: {floor.seconds / theirs.seconds:.2f} times byexample's")
    return ratio <= 2


_LIBRARIES = "import filelock, markdown_it, ruamel.yaml, tree_sitter\nfrom pydantic import BaseModel, Field\n"
_EMPTY_TESTS = "".join(f"def test_{number}(): pass\n" for number in range(200))


def tasks(bench: Bench) -> bool:
    """Ansible is slow enough for its time for 200 to be worked out from those for 1 and for 20."""

    def play(count: int, **keys: object) -> str:
        listed = [{"name": f"Task {number}", "shell": f"echo {number}"} for number in range(count)]
        return json.dumps([{"name": "Bench", **keys, "tasks": listed}], indent=1)

    theirs = {f"{count}.yml": play(count, hosts="localhost", gather_facts=False) for count in (1, 20)}
    root = bench.project("tasks", {"checks/tasks.yml": play(200), **theirs})
    ansible = [peers() / "bin/ansible-playbook", "-i", "localhost,", "-c", "local"]
    ansible += ["-e", json.dumps({"ansible_python_interpreter": str(peers() / "bin/python")})]
    ours, one, twenty = bench.best(
        partial(pytest, root, 200), *(partial(run, [*ansible, f"{n}.yml"], root, f"ok={n} ") for n in (1, 20))
    )
    each = (twenty.seconds - one.seconds) / 19
    ratio = (one.seconds + 199 * each) / ours.seconds
    print(f"  200 tasks: {ours.seconds:.2f} s, {ratio:.0f} times faster than ansible-core (at least 100)")
    print(f"  ansible-core: {one.seconds:.2f} s for one task, and {each * 1000:.0f} ms for each of 19 more")
    return ratio >= 100


# Two runs of pytest differ by more than the plugin costs, so its import and hooks are timed from within.
_OWN_TIME = """
import sys, time, pytest, pluggy
start = time.perf_counter()
import guidecheck.plugin
spent = time.perf_counter() - start

def timed(function):
    def call(*args):
        global spent
        start = time.perf_counter()
        try:
            return function(*args)
        finally:
            spent += time.perf_counter() - start
    return call

def add(self, hook, add=pluggy.HookCaller._add_hookimpl):
    if hook.plugin is guidecheck.plugin:
        hook.function = timed(hook.function)
    add(self, hook)

pluggy.HookCaller._add_hookimpl = add
status = pytest.main(sys.argv[1:])
open("spent", "a").write(f"{spent}\\n")
sys.exit(status)
"""


def idle(bench: Bench) -> bool:
    root = bench.project("idle", {"test_one.py": "def test_one(): pass\n"})

    def milliseconds(*argv: str) -> float:
        return run(argv, root, " 1 passed").seconds * 1000

    # One lucky run would decide a best-of. In pairs that take turns to go first, the machine's moods cancel.
    differences, bare = [], []
    for number in range(20 * bench.rounds):
        flags = ((), ("-pno:guidecheck",))[:: 1 if number % 2 else -1]
        pair = {each: milliseconds(*pytest_command(), *each) for each in flags}
        bare.append(pair["-pno:guidecheck",])
        differences.append(pair[()] - bare[-1])
    for _ in range(bench.rounds):
        milliseconds(sys.executable, "-Wignore", "-c", _OWN_TIME, *pytest_command()[1:])
    own = min(map(float, (root / "spent").read_text().split())) * 1000
    added = median(differences)
    print(f"  pytest without --site: {added:+.0f} ms on {median(bare):.0f} ms (at most 20)")
    print(f"  the plugin's import and hooks, timed from within: {own:.1f} ms")
    return max(added, own) <= 20


def growth(bench: Bench) -> bool:
    """Start-up is taken off, or it would hide a cost that grows with the square."""

    def pages(count: int, text: str) -> dict[str, str]:
        return {f"site_docs/{number}.md": text for number in range(count)}

    def output(megabytes: int) -> dict[str, str]:
        return pages(1, f"```bash\nhead -c {megabytes}M < <(yes one line of what a long build prints)\n```\n")

    projects = [(pages(1, transcript(count)), count) for count in (1, 200, 2000)]
    projects += [(pages(count, transcript(1)), count) for count in (10, 100)]
    projects += [(output(megabytes), 1) for megabytes in (300, 3000)]
    start, *costs = bench.best(
        *(
            partial(pytest, bench.project(str(place), files, run=["*.md"]), passed)
            for place, (files, passed) in enumerate(projects)
        )
    )
    is_met = True
    for what, few, many in zip(("200 steps", "10 pages", "300 MB of output"), costs[::2], costs[1::2], strict=True):
        ratio = (many.seconds - start.seconds) / max(few.seconds - start.seconds, 0.001)
        print(
            f"  ten times {what}: {ratio:.1f} times the time (at most 13; {start.seconds:.2f} s to start,"
            f" {few.seconds:.2f} s, {many.seconds:.2f} s); memory {few.megabytes:.0f} MB, then {many.megabytes:.0f} MB"
        )
        is_met &= ratio <= 13
    return is_met and costs[-1].megabytes <= 1.1 * costs[-2].megabytes
