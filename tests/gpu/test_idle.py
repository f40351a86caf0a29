import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.gpu.idle import count_transfers

IDLE = {
    "a = torch.randn(3, 3).cuda()": 1,
    "b = torch.ones(3, device='cuda' if torch.cuda.is_available() else 'cpu')": 1,
    "def main():\n    c = a.to('cuda')\nif __name__ == '__main__':\n    main()": 1,
    "net = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU()).cuda()": 1,
    "print(f'on {a.device}')": 0,
}
BUSY = [
    "a @ b",
    "a += 1",
    "-a",
    "a == b",
    "a[b]",
    "a.sum()",
    "net(a)",
    "torch.nn.Linear(4, 4)(a)",
    "torch.nn.functional.relu(a)",
    "(f or g)(a)",
    "import train",
    "from x import y",
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(list(IDLE)), max_size=5))
def test_placings_are_counted(lines):
    assert count_transfers(ast.parse("\n".join(["import torch", *lines]))) == sum(IDLE[line] for line in lines)


@pytest.mark.parametrize("line", BUSY)
def test_what_may_compute_is_not_idle(line):
    assert count_transfers(ast.parse("\n".join([*IDLE, line]))) is None
