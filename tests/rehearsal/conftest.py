import subprocess

import pytest


@pytest.fixture(scope="session")
def login():
    """Run a script in a login shell of a cluster, stopping at the first failure."""

    def run(cluster, script, *, status=0):
        done = subprocess.run(
            ["ssh", "-F", cluster.ssh_config, cluster.host, "bash -l"],
            input=f"export HOME=$(mktemp -d -p ~); cd; set -e; {{\n{script}\n}} </dev/null",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stdout
        return done.stdout.strip()

    return run
