"""Runs Grid Engine in place of Slurm. Its daemons listen on every address, so the cluster has a network of its own."""
