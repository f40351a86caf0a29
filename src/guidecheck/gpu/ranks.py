"""Groups the answers of a script's processes by launch and rank, so that each rank can be asked for its own proof.

A process may have a rank from several launchers, as when srun starts torchrun. Its children inherit them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guidecheck.gpu.answer import ProcessAnswer
from guidecheck.gpu.check import RANKS


class Rank(NamedTuple):
    number: str
    answers: list[ProcessAnswer]

    @property
    def computed(self) -> bool:
        return any(answer.computed for answer in self.answers)

    @property
    def node(self) -> str:
        return self.answers[0].launch.get("SLURMD_NODENAME", self.answers[0].host)


def _launches(answers: Sequence[ProcessAnswer], variables: Sequence[str] = (*RANKS,)) -> Iterator[list[Rank]]:
    """Yield the ranks of each launch that used a GPU. A page may also run its script once without, to fetch data."""
    for variable in variables:
        launches: dict[tuple[str | None, ...], dict[str, Rank]] = {}
        for answer in answers:
            if (number := answer.launch.get(variable)) is not None:
                ranks = launches.setdefault(tuple(map(answer.launch.get, RANKS[variable])), {})
                ranks.setdefault(number, Rank(number, [])).answers.append(answer)
        for ranks in launches.values():
            if any(rank.computed for rank in ranks.values()):
                yield sorted(ranks.values(), key=lambda rank: (len(rank.number), rank.number))


def idle(answers: Sequence[ProcessAnswer]) -> Rank | None:
    """Return a rank that did not compute on a GPU while another of its launch did, if there is one."""
    return next((rank for ranks in _launches(answers) for rank in ranks if not rank.computed), None)


def absent(answers: Sequence[ProcessAnswer]) -> tuple[int, int] | None:
    """Return a rank of torchrun that left no answer, and how many there are. Other launchers may mix programs."""
    for ranks in _launches(answers, ["RANK"]):
        launch, seen = ranks[0].answers[0].launch, {rank.number for rank in ranks}
        if "TORCHELASTIC_RUN_ID" in launch and launch.get("WORLD_SIZE", "").isdecimal():
            size = int(launch["WORLD_SIZE"])
            if (number := next((each for each in range(size) if str(each) not in seen), None)) is not None:
                return number, size
    return None


def summary(answers: Sequence[ProcessAnswer]) -> str:
    """Return a sentence that counts the ranks of the largest launch, or "" if there was only one."""
    ranks = max(_launches(answers), key=len, default=[])
    nodes = ", ".join(sorted({rank.node for rank in ranks}))
    return f" All {len(ranks)} ranks gave proof, on {nodes}." if len(ranks) > 1 else ""
