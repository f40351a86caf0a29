"""Gives the files and the options of the program that runs the longer tests on the cluster."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files

from guidecheck.gpu.hook import check_source


@dataclass(frozen=True)
class Asked:
    """Holds which tests are wanted. An answer is held to this, and not to what it says of itself."""

    device: str = "cuda"
    burn: float = 0  # seconds
    watch: Collection[str] = ("ecc", "throttling")
    bandwidth: bool = False
    nodes: int = 1

    @property
    def is_short(self) -> bool:
        """Return whether check.py does it all."""
        return not (self.burn or self.bandwidth or self.nodes > 1)

    @property
    def options(self) -> list[str]:
        flags = ["--watch"] * bool(self.watch) + ["--bandwidth"] * self.bandwidth
        return [f"--device={self.device}", f"--burn={self.burn}", f"--nodes={self.nodes}", *flags]


def program_files() -> dict[str, str]:
    """Return the text of each file, by its path in a folder that Python can then run."""
    own = (each for each in files("guidecheck.gpu.node").iterdir() if each.name.endswith(".py"))
    return {
        "__main__.py": "from guidecheck.gpu.node.main import main\n\nmain()\n",
        "guidecheck/__init__.py": "\n",
        "guidecheck/gpu/__init__.py": "\n",
        "guidecheck/gpu/check.py": check_source(),
        **{f"guidecheck/gpu/node/{each.name}": each.read_text(encoding="utf-8") for each in own},
    }
