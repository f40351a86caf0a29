"""Reads the command lines of Apptainer and Singularity, and of mpirun, to find the program that they start."""

from collections.abc import Sequence
from dataclasses import dataclass

from guidecheck.regex import lazy_regex
from guidecheck.syntax.options import Option, Options

PROGRAMS = ("apptainer", "singularity")
MPI_LAUNCHERS = ("mpirun", "mpiexec")
#: Finds a sign that some text starts a container, also through a site's wrapper or an image that is run by its name.
MENTION = lazy_regex(r"apptainer|singularity|\.sif\b")

_GLOBAL = Options("c:config= d:debug q:quiet s:silent v:verbose nocolor")
#: Of `exec`, `run` and `shell`. An option that is not here is taken to have no value.
OPTIONS = Options(
    "B:bind= H:home= o:overlay= S:scratch= s:shell= W:workdir= add-caps= app= apply-cgroups= authfile= blkio-weight= "
    "blkio-weight-device= cdi-dirs= cpu-shares= cpus= cpuset-cpus= cpuset-mems= cwd= data= device= dns= docker-host= "
    "drop-caps= env= env-file= fusemount= hostname= memory= memory-reservation= memory-swap= mount= netns-path= "
    "network= network-args= no-mount= pem-path= pids-limit= pwd= security= tmpdir= "
    "c:contain C:containall e:cleanenv f:fakeroot h:help i:ipc n:net p:pid u:userns w:writable"
)
_MPI_VALUES = {
    **dict.fromkeys(["mca", "gmca", "pmixmca", "prtemca", "genv", "env"], 2),
    **dict.fromkeys(
        [
            *("n", "np", "c", "N", "npernode", "npersocket", "ppn", "perhost", "x", "genvlist", "envlist"),
            *("H", "host", "hosts", "hostfile", "machinefile", "f", "rankfile", "rf", "wdir", "wd", "path", "prefix"),
            *("map-by", "bind-to", "rank-by", "cpus-per-proc", "cpus-per-rank", "cpu-set", "cpu-list", "cpu-bind"),
            *("d", "depth", "timeout", "stdin", "output", "output-filename", "tune", "launcher", "bootstrap", "iface"),
        ],
        1,
    ),
}
_HOLDS_OPTIONS = lazy_regex(r"(?i)\$\{?\w*(?:opt|arg|flag|bind|param|_env)\w*(?:\[@\])?\}?")


@dataclass(frozen=True)
class ContainerCall:
    """Holds a command line of Apptainer. Places count words, from the program's own name."""

    #: The subcommand, such as `exec` or `pull`.
    action: str
    action_place: int
    options: tuple[Option, ...]
    #: The place of the first operand, which is the image of `exec`, `run` and `shell`.
    image_place: int


def read_container(words: Sequence[str]) -> ContainerCall | None:
    """Return what a command asks of Apptainer or Singularity, or None if it is another program's or asks for help."""
    if not words or words[0].rpartition("/")[2] not in PROGRAMS:
        return None
    rest = _GLOBAL.parse(words[1:], guess=False)[1]
    if not rest or not rest[0].isalpha():
        return None
    options, operands = OPTIONS.parse(rest[1:], guess=False)
    while operands[1:] and _HOLDS_OPTIONS.fullmatch(operands[0]):
        more, operands = OPTIONS.parse(operands[1:], guess=False)
        options += more
    if any(option.name == "help" for option in options):
        return None
    return ContainerCall(rest[0], len(words) - len(rest), tuple(options), len(words) - len(operands))


def holds_options(word: str) -> bool:
    """Return whether the word is a variable whose name says that it stands for options."""
    return bool(_HOLDS_OPTIONS.fullmatch(word))


def mpi_program(words: Sequence[str]) -> int:
    """Return the place of the program among the words of mpirun, in Open MPI's, MPICH's or Intel's spelling."""
    place = 1
    while place < len(words) and (words[place].startswith("-") or _HOLDS_OPTIONS.fullmatch(words[place])):
        name = words[place].lstrip("-")
        is_joined = name in ("env", "genv") and "=" in "".join(words[place + 1 : place + 2])
        place += 1 + _MPI_VALUES.get(name, 0) - is_joined
    return min(place, len(words))
