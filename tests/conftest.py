from contextlib import contextmanager

import pytest

from guidecheck.rehearsal import Cluster
from guidecheck.shell import Route, logged_in
from guidecheck.sites import Rehearsal

from support.harness import Guide, Remote

SHARED = {
    "partitions": {
        "short": {"nodes": 2, "max_time": "1h"},
        "gpu": {"gpus": {"a100": 4}, "max_time": "12h"},
        "stopped": {"state": "down"},
    },
    "modules": {
        "wavelib/5.1": {"env": {"WAVELIB": "5.1"}},
        "wavelib/5.4": {"env": {"WAVELIB": "5.4"}},
        "mpi-red/4": {"family": "mpi"},
        "mpi-blue/4": {"family": "mpi"},
        "latticer/2": {"requires": "mpi-red/4"},
    },
    "folders": ["/scratch/$USER"],
}
GRID_ENGINE = {
    "parallel_environments": {"smp": "$pe_slots", "mpi": 4, "fill": "$fill_up"},
    "resources": {"rmem": "memory"},
    "projects": ["demo"],
}


@contextmanager
def started(spec):
    # Unlike Slurm's defaults, these end a cancelled job soon, and list an ended one for as long as the tests run.
    if "grid_engine" not in spec:
        spec = spec | {"slurm": {"KillWait": 2, "MinJobAge": 86400, **spec.get("slurm", {})}}
    with (
        Cluster("standin", Rehearsal(**spec)) as cluster,
        logged_in(Route(cluster.host, ("-F", str(cluster.ssh_config)))) as route,
    ):
        yield Remote(cluster, route)


@pytest.fixture(scope="session")
def remote():
    """One cluster for each process. A test that changes or breaks a cluster uses `own_cluster`."""
    with started(SHARED) as remote:
        yield remote


@pytest.fixture(scope="session")
def grid_engine_remote():
    """The shared cluster's like, with Grid Engine in place of Slurm."""
    with started(SHARED | {"grid_engine": GRID_ENGINE}) as remote:
        yield remote


@pytest.fixture
def own_cluster(request):
    """Starts a cluster for this test alone: the shared one's `rehearsal:` section, with these keys over it.

    `own_cluster(accounts={"demo": {}}, qos={"debug": {"MaxWall": 10}})` has accounting, and enforces its limits.
    `own_cluster(slurm={"EnforcePartLimits": "ALL"})` refuses at once what is over a partition's limits.
    """

    def start(**keys):
        manager = started({**SHARED, **keys})
        request.addfinalizer(lambda: manager.__exit__(None, None, None))
        return manager.__enter__()

    return start


@pytest.fixture
def guide(tmp_path, remote):
    """A project whose site is the shared cluster."""
    return Guide(tmp_path, remote)


@pytest.fixture
def grid_engine_guide(tmp_path, grid_engine_remote):
    """A project whose site is the shared Grid Engine. Its site file leaves the scheduler to be detected."""
    return Guide(tmp_path, grid_engine_remote)


@pytest.fixture
def local_guide(tmp_path):
    """A project whose site is this machine, which has no scheduler."""
    return Guide(tmp_path)


def pytest_itemcollected(item):
    """Mark each test that uses a site's fixture. One that reaches a site in another way says so itself."""
    if {"remote", "grid_engine_remote", "own_cluster", "local_guide"} & set(item.fixturenames):
        item.add_marker(pytest.mark.cluster)
    if item.path.parent.name == "gpu":
        item.add_marker(pytest.mark.heavy)


@pytest.fixture(autouse=True)
def _own_secrets(monkeypatch):
    """A secret that one test's site declares is not masked in the next."""
    monkeypatch.setattr("guidecheck.secrecy._declared", set())
