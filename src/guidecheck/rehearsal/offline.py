"""Runs a command that can connect only to the TCP ports FIRST to LAST: offline.py FIRST LAST COMMAND...

This file runs inside the cluster, on the system's Python. Unlike a network namespace, Landlock leaves the nodes on
the login node's loopback, where srun listens. See landlock(7).
"""

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # system calls
_ASK_VERSION, _CONNECT_TCP, _RULE_NET_PORT = 1, 2, 2


def _call(*arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    answer: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if answer < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return answer


def possible() -> bool:
    """Return whether this kernel's Landlock knows about TCP."""
    try:
        return _call(_CREATE_RULESET, None, 0, _ASK_VERSION) >= 4
    except OSError:
        return False


def _restrict(ports: range) -> None:
    handled = struct.pack("QQ", 0, _CONNECT_TCP)
    rules = _call(_CREATE_RULESET, handled, len(handled), 0)
    for port in ports:
        _call(_ADD_RULE, rules, _RULE_NET_PORT, struct.pack("QQ", _CONNECT_TCP, port), 0)
    _call(_RESTRICT_SELF, rules, 0)  # needs no_new_privs, which bubblewrap has set


if __name__ == "__main__":
    _restrict(range(int(sys.argv[1]), int(sys.argv[2]) + 1))
    os.execvp(sys.argv[3], sys.argv[3:])
