"""Run an HPC cluster's user guide on the cluster, as a pytest suite."""
