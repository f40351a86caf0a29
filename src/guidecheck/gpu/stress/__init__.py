"""Ships the longer PyTorch tests in guidecheck.gpu.node, and judges their answer."""

from guidecheck.gpu.stress.program import Asked, program_files
from guidecheck.gpu.stress.verdict import judge_stress

__all__ = ["Asked", "judge_stress", "program_files"]
