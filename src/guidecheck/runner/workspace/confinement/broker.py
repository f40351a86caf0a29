"""Runs a scheduler's setuid clients outside the confinement, where alone they get their privileges.

    broker.py serve PID NAMES    runs the programs of those names on request, until that process ends
    broker.py ask PATH ARGS...   has one run with this process's folder, variables and streams, and ends as it does

The two meet at the abstract socket $GUIDECHECK_BROKER. This file runs on the site, on Python 3.6 or later.
"""

import array
import marshal
import os
import select
import signal
import socket
import struct
import sys
import time
from contextlib import suppress

_ADDRESS = "\0" + os.environ.get("GUIDECHECK_BROKER", "")
_STREAMS = (0, 1, 2)
_PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_SAVED = b"GUIDECHECK_SAVED_"


def _is_own(connection: socket.socket) -> bool:
    """Return whether the other end belongs to this account. Any user can reach an abstract socket."""
    user: int = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1]
    return user == os.geteuid()


def serve(owner: int, names: "list[str]") -> None:
    os.closerange(3, 256)
    os.chdir("/")
    # A signal to a whole job is meant for its own programs.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(_ADDRESS)
    listener.listen(64)
    while os.path.exists(f"/proc/{owner}"):
        if select.select([listener], [], [], 0.5)[0]:
            with listener.accept()[0] as connection:
                if _is_own(connection) and not os.fork():
                    try:
                        listener.close()
                        _answer(connection, names)
                    finally:
                        os._exit(0)


def _answer(connection: socket.socket, names: "list[str]") -> None:
    import subprocess  # It is slow to import, and most brokers are never asked.

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    size, ancillary, _, _ = connection.recvmsg(8, socket.CMSG_SPACE(64))
    stdin, stdout, stderr = array.array("i", ancillary[0][2])
    argv, folder, mask, environment = marshal.loads(connection.recv(int(size), socket.MSG_WAITALL))
    if os.path.basename(argv[0]) not in names:
        return
    os.umask(mask)
    process = subprocess.Popen(
        argv, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder, env=environment, start_new_session=True
    )
    while process.poll() is None:
        if select.select([connection], [], [], 0.01)[0]:
            # Each byte is a signal to pass on. The end of them means that the caller was killed.
            number = connection.recv(1)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, number[0] if number else signal.SIGKILL)
    connection.send(bytes([process.returncode if process.returncode >= 0 else 128 - process.returncode]))


def ask(argv: "list[str]") -> int:
    with open("/proc/self/environ", "rb") as file:
        pairs = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    environment = {name[len(_SAVED) :] if name.startswith(_SAVED) else name: value for name, _, value in pairs if name}
    connection = socket.socket(socket.AF_UNIX)
    # The broker starts beside the confined command, and may be a moment behind it.
    deadline = time.monotonic() + 10
    while connection.connect_ex(_ADDRESS) and time.monotonic() < deadline:
        time.sleep(0.02)
    if _is_own(connection):
        request = marshal.dumps((argv, os.getcwd(), os.umask(0), environment))
        streams = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", _STREAMS))
        connection.sendmsg([b"%8d" % len(request)], [streams])
        connection.sendall(request)
        for each in _PASSED_ON:
            signal.signal(each, lambda number, _: connection.send(bytes([number])))
        with suppress(ConnectionError):
            for status in connection.recv(1):
                return status
    print(f"guidecheck: {argv[0]} could not be run outside the confinement", file=sys.stderr)
    return 255


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(int(sys.argv[2]), sys.argv[3].split())
    else:
        sys.exit(ask(sys.argv[2:]))
