"""Checks that are easier to say in Python. `host` is the site."""

import pytest


def test_the_account_owns_its_home(host):
    account = host.user()
    assert host.file(account.home).is_directory
    assert host.run("test -O %s/", account.home).succeeded


@pytest.mark.sites("sulis")
def test_spider_names_what_pytorch_needs(host):
    answer = host.check_output("module spider PyTorch/1.9.0 2>&1")
    chains = [line.split() for line in answer.splitlines()]
    assert ["GCC/10.2.0", "CUDA/11.1.1", "OpenMPI/4.0.5"] in chains
    assert ["GCC/10.2.0", "OpenMPI/4.0.5"] in chains
