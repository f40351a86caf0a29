"""Run a module as `python -m` does, and send it SIGTERM if the guidecheck command that started it dies.

It is run by its path, with a pipe's descriptor first, and imports nothing of ours: pytest must be the first to.
"""

import os
import runpy
import signal
import sys
import threading


def _watch(pipe: int, main: int) -> None:
    os.read(pipe, 1)  # Nothing is ever written. It returns when the parent's end of the pipe is closed.
    signal.pthread_kill(main, signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_watch, args=(int(sys.argv[1]), threading.get_ident()), daemon=True).start()
    del sys.argv[:2]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
