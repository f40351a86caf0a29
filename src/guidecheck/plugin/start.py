"""Turns a pytest with --site into a run of sites."""

import signal
import threading
from functools import partial

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.plugin import reports
from guidecheck.plugin.collection import Collection
from guidecheck.plugin.controller import Controller
from guidecheck.plugin.selection import select
from guidecheck.plugin.worker import WORKER, Worker


def start(config: pytest.Config) -> None:
    try:
        selection = select(config)
    except GuidecheckError as error:
        raise pytest.UsageError(str(error)) from None
    worker = config.stash[WORKER] = Worker(selection)
    config.pluginmanager.register(Collection(config, selection), "guidecheck-collection")
    config.pluginmanager.register(reports, "guidecheck-reports")
    config.pluginmanager.register(worker, "guidecheck-worker")
    if hasattr(config, "workerinput"):
        worker.join(config.workerinput["guidecheck"], is_one_of_many=True)
    elif not config.option.collectonly:
        config.pluginmanager.register(Controller(config, selection, worker), "guidecheck-controller")
    # Jobs are cancelled on the way out, whichever signal asks for it. One that is ignored, as under nohup, stays so.
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                config.add_cleanup(partial(_restore, number))


def _restore(number: int) -> None:
    signal.signal(number, signal.SIG_DFL)
