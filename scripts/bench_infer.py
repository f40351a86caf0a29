"""The time to read and plan pages with `infer`, against that without it."""

import random
import time
from pathlib import Path

from bench_lint import section
from bench_tools import Bench, Unmeasured

from guidecheck.errors import InputError
from guidecheck.pages import find_pages, read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Site


def tutorial(dice: random.Random) -> str:
    """Return a section that only inference can follow: commands in a list, and a file that the prose names."""
    number = dice.randrange(1, 10**6)
    return (
        f"## Try it\n\n- Load it with `module load tool/{number}`.\n- Make a folder: `mkdir run{number}`\n\n"
        f"Save this as `sum{number}.py`:\n\n```python\nprint(sum(range({number})))\n```\n\n"
        f"Then run `python3 sum{number}.py`.\n\n"
    )


def generate(folder: Path) -> list[Path]:
    """Write pages on which inference finds about a third more steps, as it does in centres' guides."""
    dice = random.Random(1)
    for number in range(1000):
        text = "".join(section(dice) for _ in range(6))
        (folder / f"{number}.md").write_text(text + tutorial(dice) * (number % 4 == 0))
    return find_pages(folder)


def plan(pages: list[Path], site: Site) -> tuple[float, int]:
    """Return the processor time that planning took, and how many steps it found."""
    start, steps = time.process_time(), 0
    for path in pages:
        try:
            steps += len(plan_page(read_page(path), site).steps)
        except InputError:
            continue
    return time.process_time() - start, steps


def infer(bench: Bench) -> bool:
    pages = find_pages(bench.pages) if bench.pages else generate(bench.folder)
    sites = [plain := Site(connect="local://"), plain.inferring()]
    # Taken in turn, so that a busy spell of the machine falls on both; but on other pages, so that no cache is shared.
    batches = [pages[start : start + 100] for start in range(0, len(pages), 100)]
    pairs = [(batch, batches[place - len(batches) // 2]) for place, batch in enumerate(batches)]
    turns = [turn for pair in pairs for turn in zip(pair, sites, strict=True)]
    rounds = [[plan(*turn) for turn in turns] for _ in range(bench.rounds)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    (without, written), (with_it, steps) = (map(sum, zip(*best[side::2], strict=True)) for side in (0, 1))
    if steps <= written:
        raise Unmeasured("Inference found no step on these pages.")
    print(f"  {len(pages)} pages: {with_it:.1f} s for {steps} steps with infer, {without:.1f} s for {written} without")
    print(f"  planning takes {with_it / without:.2f} times as long with infer (at most 2)")
    return with_it <= 2 * without
