"""Lint's time, against markdown-it-py's for only parsing the same pages, and at ten times the pages."""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench_tools import Bench, Unmeasured
from markdown_it import MarkdownIt

from guidecheck.lint import lint_page
from guidecheck.pages import find_pages, read_page

WORDS = "the job runs on a `node` with **one** [queue](queues.md) and writes its output to your project folder"


def section(dice: random.Random) -> str:
    """Prose and a block. One block in eight is a job script, and one in four a transcript, as in centres' guides."""
    number = dice.randrange(1, 10**6)
    job = f"#!/bin/bash\n#SBATCH --account=<project>\n#SBATCH -J run{number}\n#SBATCH --time=0:{number % 60}:00\n"
    job += f"#SBATCH --nodes=2  # two\n#SBATCH --mem={number}K\n\nmodule load tool/{number}\nsrun -n 2 ./tool in.dat"
    transcript = f"$ sbatch run{number}.sh\nSubmitted batch job {number}\n$ ls\nslurm-{number}.out"
    commands = f'module load tool/{number}\nexport OUT="$HOME/{number}"\ntool --fast \\\n    --out "$OUT"'
    code = dice.choice([job, *[transcript] * 2, *[commands] * 5])
    lines = [" ".join(dice.choices(WORDS.split(), k=14)) for _ in range(7)]
    return "## Part {}\n\n{}\n{}\n{}\n\n- {}\n- {}\n\n{}\n{}\n\n```bash\n{}\n```\n\n".format(number, *lines, code)


def generate(folder: Path, count: int) -> list[Path]:
    dice = random.Random(1)
    for number in range(count):
        (folder / f"{number}.md").write_text("".join(section(dice) for _ in range(6)))
    return find_pages(folder)


def lint(pages: list[Path]) -> None:
    for path in pages:
        lint_page(read_page(path))


def parse(pages: list[Path]) -> None:
    parser = MarkdownIt()
    for path in pages:
        parser.parse(path.read_text(encoding="utf-8"))


def seconds(work: Callable[[list[Path]], None], pages: list[Path]) -> float:
    start = time.process_time()
    work(pages)
    return time.process_time() - start


def lint_row(bench: Bench) -> bool:
    folder = bench.pages
    with tempfile.TemporaryDirectory() as scratch:
        few = find_pages(folder) if folder else generate(Path(scratch), 500)[::10]
        few = [path for path in few if path.suffix.lower() != ".rst" and path.is_file()]
        if not few:
            raise Unmeasured(f"There is no Markdown page in {folder}.")
        many = few * 10 if folder else find_pages(Path(scratch))
        for work in (parse, lint):  # so that no round pays for compiling patterns
            work(few)
        # Taken in turn, so that a busy spell of the machine falls on all three.
        rounds = [(seconds(parse, few), seconds(lint, few), seconds(lint, many)) for _ in range(bench.rounds)]
        parsing, linting, tenfold = map(sum, zip(*rounds, strict=True))
        against, growth = linting / parsing, tenfold / linting
    print(f"  {len(few)} pages: lint takes {against:.2f} times as long as markdown-it-py's parse (at most 2)")
    print(f"  {len(many)} pages: lint takes {growth:.1f} times as long as for {len(few)} (linear is 10; at most 13)")
    return against <= 2 and growth <= 13
