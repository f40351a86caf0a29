"""Runs a stand-in cluster of real parts on this machine. To everything else it is only an ssh config."""

from guidecheck.rehearsal.cluster import Cluster

__all__ = ["Cluster"]
