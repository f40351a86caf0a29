"""What a night does on a site besides pytest. It is a process of its own, so that a signal can end it."""

import signal
import sys
from pathlib import Path

from guidecheck.cli.clean import clean
from guidecheck.cli.nightly.site_run import REFUSED
from guidecheck.cli.options import find_site, reached
from guidecheck.errors import GuidecheckError
from guidecheck.runner.snapshot import take_snapshot
from guidecheck.shell.route import LoginRefused


def main(name: str, hosts: str, config: str, maintenance: str, file: str = "") -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # By way of every `finally`.
    ssh_config = Path(config) if config else None
    try:
        if maintenance == "clean":
            clean(name, hosts, ssh_config)
        else:
            with reached(*find_site(name, hosts), ssh_config) as access:
                Path(file).write_text(take_snapshot(access).text())
    except GuidecheckError as error:
        print(f"{maintenance}: {error}")
        return REFUSED if isinstance(error, LoginRefused) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
