from contextlib import closing

import pytest

from guidecheck.shell import Output, Relay, Route, Shell, Timer

pytestmark = pytest.mark.cluster


def test_a_ping_leaves_the_status_and_the_options(tmp_path):
    with closing(Relay(Route())) as relay:
        shell, output = Shell(relay), Output()
        shell.login(str(tmp_path))
        shell.run("set -u; (exit 7)", Output(), Timer(20).check, strict=False)
        shell.ping()
        shell.run("echo $? ${-//[^u]/}", output, Timer(20).check)
    assert str(output).split() == ["7", "u"]
