"""Holds what differs between Torque and OpenPBS. PBS Pro counts as OpenPBS, whose source it shares."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Flavour:
    """Describe one of the two. They give the same negative exit status different meanings."""

    name: str
    walltime: int
    memory: tuple[int, ...]
    #: The other negative statuses that are the job's own doing: its processors, or a script that cannot start.
    own_faults: tuple[int, ...]
    #: The flag with which qstat and qdel reach finished jobs. To Torque, -x means XML.
    history: tuple[str, ...]
    #: Stands before an array's index in the name of its output.
    separator: str
    #: A pattern for the values of -m.
    mail: str


TORQUE = Flavour("torque", -11, (-10,), (-8, -9, -12), history=(), separator="-", mail="n|p|[abef]+")
OPENPBS = Flavour("openpbs", -29, (-26, -27), (-24, -25, -28), history=("-x",), separator=".", mail="n|(?!j$)[abej]+")
FLAVOURS = {each.name: each for each in (TORQUE, OPENPBS)}
