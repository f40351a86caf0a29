"""Registers the plugin's parts when pytest is given --site."""

from contextlib import ExitStack

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.plugin import reports
from guidecheck.plugin.collection import Collection
from guidecheck.plugin.controller import Controller
from guidecheck.plugin.importing import lean_run
from guidecheck.plugin.masks import MaskedTerminal
from guidecheck.plugin.selection import select
from guidecheck.plugin.signals import Signals
from guidecheck.plugin.worker import WORKER, Worker


def start(config: pytest.Config) -> None:
    config.add_cleanup((stack := ExitStack()).close)
    stack.enter_context(lean_run())
    try:
        selection = select(config)
    except GuidecheckError as error:
        raise pytest.UsageError(str(error)) from None
    worker = config.stash[WORKER] = Worker(config, selection)
    config.pluginmanager.register(Collection(config, selection), "guidecheck-collection")
    if selection.tests:
        from guidecheck.plugin.python_tests import PythonTests

        config.addinivalue_line("markers", "sites(*names): run this test of checks/ only on these sites")
        config.pluginmanager.register(PythonTests(worker), "guidecheck-python-tests")
    if config.option.site_debug:
        from guidecheck.plugin.debugging import Debugging, check_options

        check_options(config)
        config.pluginmanager.register(Debugging(config, worker), "guidecheck-debugging")
    config.pluginmanager.register(MaskedTerminal(), "guidecheck-masked-terminal")
    config.pluginmanager.register(reports, "guidecheck-reports")
    config.pluginmanager.register(worker, "guidecheck-worker")
    config.pluginmanager.register(signals := Signals(config), "guidecheck-signals")
    if hasattr(config, "workerinput"):
        worker.join(config.workerinput["guidecheck"], is_xdist=True)
        signals.watch_controller(worker.stop_file)
    elif not config.option.collectonly:
        config.pluginmanager.register(Controller(config, selection, worker), "guidecheck-controller")
