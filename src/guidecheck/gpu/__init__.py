"""The PyTorch check: one file that runs on the cluster, and the reading of its answers."""

from guidecheck.gpu.hook import check_source, hooked
from guidecheck.gpu.verdict import Verdict, judge, judge_check

__all__ = ["Verdict", "check_source", "hooked", "judge", "judge_check"]
