"""Provides the PyTorch check, a single file that runs on the cluster, and judges its answers."""

from guidecheck.gpu.hook import check_source, hooked
from guidecheck.gpu.verdict import Verdict, judge, judge_check

__all__ = ["Verdict", "check_source", "hooked", "judge", "judge_check"]
