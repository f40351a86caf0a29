"""The proof that a page's script used a GPU: one file that runs on the cluster, and the reading of its answers."""

from guidecheck.gpu.hook import check_source, hooked
from guidecheck.gpu.verdict import Verdict, judge

__all__ = ["Verdict", "check_source", "hooked", "judge"]
