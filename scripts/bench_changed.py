"""The time to check a pull request of one page in a large guide, against that of a guide with only that page."""

import random
import sys
from pathlib import Path

from bench_lint import section
from bench_tools import Bench, pytest, run

PAGES = 1000
_GIT = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "commit.gpgSign=false")


def guide(bench: Bench, count: int) -> Path:
    """Every page has an include and a link to the page that is edited. That one is followed, and the rest probed."""
    dice, ending = random.Random(1), '[Start](../start.md)\n\n--8<-- "parts/help.md"\n'
    pages = {f"docs/{n % 20}/{n}.md": "".join(section(dice) for _ in range(6)) + ending for n in range(count - 1)}
    nav = "".join(f"  - {name.removeprefix('docs/')}\n" for name in pages)
    files = {
        "docs/start.md": "# Start\n\n```bash\necho one\n```\n\n" + ending,
        "parts/help.md": "Ask the help desk.\n",
        "mkdocs.yml": f"site_name: Guide\nmarkdown_extensions: [pymdownx.snippets]\nnav:\n  - start.md\n{nav}",
        ".gitignore": ".guidecheck/\nwork/\n",
    }
    root = bench.project(str(count), pages | files, run=["start.md"], probe=["**/*.md"])
    for words in (["init"], ["add", "."], ["commit", "-m", "The guide"]):
        run([*_GIT, *words], root)
    (root / "docs/start.md").write_text(files["docs/start.md"].replace("one", "two"))
    run([*_GIT, "commit", "-am", "One page"], root)
    return root


def changed(bench: Bench) -> bool:
    large, alone = guide(bench, PAGES), guide(bench, 1)
    lint = (Path(sys.executable).with_name("guidecheck"), "lint", "docs")
    costs = bench.best(
        lambda: run([*lint, "--changed=HEAD^"], large, f"in 1 page; {PAGES - 1} unchanged"),
        lambda: run(lint, alone, "in 1 page"),
        lambda: pytest(large, 1, "--site-changed=HEAD^"),
        lambda: pytest(alone, 1),
    )
    ratios = []
    for name, within, own in (("lint", *costs[:2]), ("pytest", *costs[2:])):
        ratios.append(within.seconds / own.seconds)
        times = f"{within.seconds:.2f} s against {own.seconds:.2f} s"
        print(f"  {name}: one page of {PAGES} takes {ratios[-1]:.2f} times as long as alone: {times} (under 2)")
    return max(ratios) < 2
