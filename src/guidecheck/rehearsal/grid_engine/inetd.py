"""Runs a command for each connection to a listening socket that it inherits: inetd.py DESCRIPTOR COMMAND...

This file runs inside the cluster, on the system's Python. The socket is on the machine's loopback, and is the one
way into the cluster's own network.
"""

import socket
import subprocess
import sys

if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as listener:
        while True:
            with listener.accept()[0] as connection:
                subprocess.Popen(sys.argv[2:], stdin=connection.fileno(), stdout=connection.fileno())
