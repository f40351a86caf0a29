"""Runs real ansible-core on this machine, as the judge of what Ansible's words mean."""

import json
import os
import subprocess
import sys

from support.harness import BIN


def ansible(folder, playbook):
    """Run a playbook's text in the folder, and return the JSON that it writes to answers.json beside itself."""
    (folder / "playbook.yml").write_text(playbook)
    (folder / "ansible.cfg").write_text(
        f"[defaults]\nhome={folder}/.ansible\nremote_tmp={folder}/.ansible\ninterpreter_python={sys.executable}\n"
        "pipelining=true\ndeprecation_warnings=false\n"
    )
    done = subprocess.run(
        [BIN / "ansible-playbook", "-i", "localhost,", "-c", "local", "playbook.yml"],
        cwd=folder,
        env=os.environ | {"LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return json.loads((folder / "answers.json").read_text())
