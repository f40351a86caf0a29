"""Ships the longer PyTorch tests in guidecheck.gpu.node, and judges their answer."""

from guidecheck.gpu.stress.program import Asked as Asked
from guidecheck.gpu.stress.program import program_files as program_files
from guidecheck.gpu.stress.verdict import judge_stress as judge_stress
