"""The check's arithmetic, with real torch, on the CPU and on any real GPU. Faults are injected by wrapping torch."""

import contextlib
import json

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from guidecheck import gpu
from guidecheck.gpu import check

# The all-reduce forks, and the test runner has threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


def judged(device="cpu", seed=0):
    found = check.examine(torch, device, seed)
    return gpu.judge_check(
        json.dumps({**check._blank(), **found, "device": device, "examined": True, "finished": True})
    )


def caught(verdict):
    assert verdict.status == "failed", verdict.message
    assert verdict.message.startswith("Wrong numbers")
    rows = [row for row in verdict.details["tests"] if "bound" in row]
    failed = {row["test"] for row in rows if row["error"] is None or row["error"] > row["bound"]}
    assert all(f"{test} (error" in verdict.message for test in failed)
    return failed


def spoil(monkeypatch, owner, name, damage, dtype=torch.float32):
    """Have `damage` change, in place, each result of that type. References are float64, and stay sound."""
    real = getattr(owner, name)

    def spoilt(*args, **options):
        result = real(*args, **options)
        for tensor in tree_leaves(result):
            if tensor.dtype == dtype:
                damage(tensor.data)
        return result

    monkeypatch.setattr(owner, name, spoilt)


def flip(tensor, bit=0):
    words = tensor.view(torch.int32 if tensor.element_size() == 4 else torch.int16)
    words[(3,) * tensor.dim()] ^= 1 << bit


@pytest.mark.parametrize("seed", range(1, 5))
def test_no_false_alarm(device, seed):
    verdict = judged(device, seed)
    assert verdict.status == "passed", verdict.message


@pytest.mark.parametrize(
    ("dtype", "tests"),
    [
        (torch.float32, {"integer_matmul", "large_matmul"}),
        (torch.float16, {"float16_integer_matmul"}),
        (torch.bfloat16, {"bfloat16_integer_matmul"}),
    ],
)
def test_the_lowest_bit_of_one_value(device, monkeypatch, dtype, tests):
    spoil(monkeypatch, torch, "matmul", flip, dtype)
    assert caught(judged(device)) >= tests


@pytest.mark.parametrize("value", [0, float("nan"), float("inf")])
def test_a_tile_of_zeros_or_nan(device, monkeypatch, value):
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        spoil(monkeypatch, torch, "matmul", lambda result: result[16:24, 32:40].fill_(value), dtype)
    assert caught(judged(device)) >= {"float32_matmul", "float16_matmul", "bfloat16_matmul"}


def test_tf32_passed_off_as_float32(device, monkeypatch):
    real = torch.matmul
    monkeypatch.setattr(torch, "matmul", lambda a, b: real(a.half().to(a.dtype), b.half().to(b.dtype)))
    assert caught(judged(device)) == {"float32_matmul"}
    monkeypatch.setenv("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "1")
    assert judged(device).status == "passed"


def test_a_wrong_convolution(device, monkeypatch):
    spoil(monkeypatch, torch.nn.functional, "conv2d", lambda result: result[1, 2, 3, 4].add_(0.01))
    assert caught(judged(device)) == {"convolution"}


@pytest.mark.parametrize(("factor", "also"), [(1.0002, set()), (0, {"training"}), (float("nan"), {"training"})])
def test_a_wrong_gradient(device, monkeypatch, factor, also):
    spoil(monkeypatch, torch.autograd, "grad", lambda slope: slope.mul_(factor))
    assert caught(judged(device)) == {"input_gradient", "weight_gradient", *also}


def test_a_copy_with_one_stuck_bit(device, monkeypatch):
    spoil(monkeypatch, torch.Tensor, "copy_", lambda words: words[77].bitwise_or_(1 << 9), torch.int32)
    assert caught(judged(device)) == {"copy"}


def test_a_wrong_all_reduce_on_one_rank(monkeypatch):
    real = torch.distributed.all_reduce

    def all_reduce(tensor):
        real(tensor)
        if torch.distributed.get_rank() == 1:
            flip(tensor)

    monkeypatch.setattr(torch.distributed, "all_reduce", all_reduce)
    assert caught(judged()) == {"all_reduce"}


def test_the_defaults_that_a_script_left_do_not_matter(device):
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.device("meta"):
            verdict = judged(device)
    finally:
        torch.set_default_dtype(torch.float32)
    assert verdict.status == "passed", verdict.message


class PretendGpus(TorchFunctionMode):
    """CPU tensors that say they are on a GPU, and that refuse to mix with others, as real ones do."""

    faulty = None

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        places = {getattr(each, "place", "cpu") for each in tree_leaves(args) if isinstance(each, torch.Tensor)}
        if func == torch.Tensor.device.__get__:
            return torch.device(places.pop())
        if name == "copy_":
            return func(*args)
        assert len(places) <= 1, f"{name} mixes {places}"
        place = places.pop() if places else "cpu"
        if name == "cpu" or (name == "to" and isinstance(args[1], str)):
            place, func, args = args[1] if name == "to" else "cpu", torch.clone, args[:1]
        elif "device" in kwargs:
            place, kwargs["device"] = kwargs["device"], "cpu"
        result = func(*args, **kwargs)
        for each in tree_leaves(result):
            if isinstance(each, torch.Tensor):
                each.place = place
        if name == "matmul" and place == self.faulty and result.dtype == torch.float16:
            flip(result)
        return result


@pytest.fixture
def gpus(monkeypatch):
    """An A100 and a V100."""

    def all_reduce(tensors):
        total = sum(tensor.cpu() for tensor in tensors)
        for tensor in tensors:
            tensor.copy_(total)

    pretended = {
        "version.cuda": "12.6",
        "cuda.init": lambda: None,
        "cuda.device_count": lambda: 2,
        "cuda.device": lambda place: contextlib.nullcontext(),
        "cuda.synchronize": lambda place: None,
        "cuda.get_device_name": ["A100", "V100"].__getitem__,
        "cuda.get_device_capability": {"cuda:0": (8, 0), "cuda:1": (7, 0)}.get,
        "cuda.nccl.is_available": lambda tensors: True,
        "cuda.nccl.all_reduce": all_reduce,
    }
    for name, value in pretended.items():
        monkeypatch.setattr(f"torch.{name}", value)
    monkeypatch.setattr(check, "_GPU_SIZE", 512)
    with PretendGpus() as mode:
        yield mode


def test_the_gpu_path_lists_what_an_old_gpu_cannot_do(gpus):
    verdict = judged("cuda")
    assert verdict.status == "passed", verdict.message
    unable = {(row["device"], row["test"]) for row in verdict.details["tests"] if "unable" in row}
    assert unable == {("cuda:1", test) for test in ("tf32_matmul", "bfloat16_matmul", "bfloat16_integer_matmul")}
    assert verdict.details["tests"][-1]["test"] == "all_reduce"


def test_the_gpu_path_names_the_bad_gpu_and_a_wrong_all_reduce(gpus, monkeypatch):
    gpus.faulty = "cuda:1"
    monkeypatch.setattr("torch.cuda.nccl.all_reduce", lambda tensors: None)
    verdict = judged("cuda")
    assert caught(verdict) == {"float16_integer_matmul", "all_reduce"}
    assert "cuda:1 (V100) failed float16_integer_matmul (error 1 wrong" in verdict.message
    assert "A100" not in verdict.message
