"""Reserves a block of loopback ports for one cluster."""

import random
import socket

from guidecheck.errors import SiteError
from guidecheck.sites.rehearsal import MAX_CLUSTERS, MAX_NODES

_SIZE = 200
# Below the ports that the kernel hands out by itself, so no outgoing connection takes one meanwhile.
_BLOCKS = range(10000, 32600, _SIZE)


class Ports:
    """Claim a block of ports by a name that all rehearsals respect, since Slurm cannot be handed open sockets."""

    def __init__(self) -> None:
        for first in random.SystemRandom().sample(_BLOCKS, len(_BLOCKS)):
            # An abstract socket is seen by every user, needs no file, and goes with its process.
            self._claim = socket.socket(socket.AF_UNIX)
            try:
                self._claim.bind(f"\0guidecheck-ports-{first}")
                for port in range(first, first + _SIZE):
                    with socket.socket() as probe:
                        probe.bind(("127.0.0.1", port))
            except OSError:
                self._claim.close()
                continue
            self.sshd, self.slurmdbd = first, first + 1
            self.controllers = range(first + 2, first + 3 + MAX_CLUSTERS)
            self.nodes = range(self.controllers.stop, self.controllers.stop + MAX_NODES)
            self.srun = range(self.nodes.stop, first + _SIZE)
            return
        raise SiteError(
            f"The rehearsal found no {_SIZE} free ports in a row between {_BLOCKS.start} and {_BLOCKS.stop}. "
            "Run fewer rehearsals at once."
        )

    def release(self) -> None:
        self._claim.close()
