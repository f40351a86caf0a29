"""Run `clean` or `snapshot` in a subprocess that a signal can stop."""

import signal
import sys
from pathlib import Path

from guidecheck.cli.clean import clean_site
from guidecheck.cli.nightly.site_run import REFUSED
from guidecheck.cli.options import connected, find_site
from guidecheck.errors import GuidecheckError
from guidecheck.runner.snapshot import take_snapshot
from guidecheck.secrecy import mask_streams
from guidecheck.shell.route import LoginRefused


def main(name: str, hosts: str, config: str, task: str, file: str = "") -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # An exception, so that every `finally` runs.
    ssh_config = Path(config) if config else None
    try:
        if task == "clean":
            clean_site(name, hosts, ssh_config)
        else:
            with connected(*find_site(name, hosts), ssh_config) as access:
                Path(file).write_text(take_snapshot(access).text())
    except GuidecheckError as error:
        print(f"{task}: {error}")
        return REFUSED if isinstance(error, LoginRefused) else 1
    return 0


if __name__ == "__main__":
    mask_streams()
    sys.exit(main(*sys.argv[1:]))
