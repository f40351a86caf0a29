"""Gives the recap its lines on sweeps."""

from collections.abc import Collection, Iterator, Sequence

from guidecheck.errors import counted
from guidecheck.results import Result
from guidecheck.results.nodes.ranges import in_ranges
from guidecheck.results.nodes.summary import groups, unchecked
from guidecheck.results.result import node_verdicts

_CAUSES = 10


def sweep_lines(results: Sequence[Result]) -> Iterator[str]:
    """Yield each sweep's first line and, below it, its nodes by cause."""
    for result in results:
        if verdicts := node_verdicts(result):
            found = groups(verdicts)
            lines = [f"{result.id}: {result.message}", *map(str, found[:_CAUSES])]
            lines += [f"{len(found) - _CAUSES} more causes, in the record"] * (len(found) > _CAUSES)
            if missed := len(unchecked(verdicts)):
                lines.append(
                    f"{counted(missed, 'node')} of {len(verdicts)} {'was' if missed == 1 else 'were'} not checked"
                )
            yield "\n".join(line.partition("\n")[0] for line in lines)


def unswept(named: Collection[str] | None, results: Sequence[Result]) -> str:
    """Return a line on the nodes of --site-nodes that no sweep has, or "" if there are none."""
    rest = set(named or ()).difference(*map(node_verdicts, results))
    return f"--site-nodes names {in_ranges(rest)}, which no sweep of this run has reached." if rest else ""
