"""Runs a script on every node of a partition, alone or in pairs."""
