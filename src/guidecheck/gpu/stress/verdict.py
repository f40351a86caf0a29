"""Turns the answer of the longer tests into a verdict. Whatever was asked for must be in it."""

from collections.abc import Sequence
from itertools import permutations

from pydantic import JsonValue, ValidationError

from guidecheck.gpu.check import CROWDED
from guidecheck.gpu.node.all_reduce import ROUNDS
from guidecheck.gpu.stress.answer import Findings, JobAnswer, NodeAnswer, Work
from guidecheck.gpu.stress.program import Asked
from guidecheck.gpu.stress.smi import judge_sensors
from guidecheck.gpu.verdict import Verdict, judge_check


def judge_stress(stdout: str, asked: Asked) -> Verdict:
    """Return the verdict on a job's output. Its `devices` are those of the node that has the fewest."""
    lines = [line for line in stdout.splitlines() if line.lstrip().startswith('{"stress"')]
    if not lines:
        return judge_check("")
    try:
        nodes = JobAnswer.model_validate_json(lines[-1]).nodes
    except ValidationError:
        return Verdict("error", "The answer of the PyTorch check is cut off or garbled. Check the workspace's quota.")
    checks = [judge_check(node.check) for node in nodes]
    if bad := [each for each in checks if each.status != "passed"]:
        return min(bad, key=lambda each: each.status != "failed")
    hosts = [_texts(each, "hosts")[0] for each in checks]
    labels = [_labels(each, asked.device) for each in checks]
    found = Findings(metrics={"matmul_gflops": min(each.metrics["matmul_gflops"] for each in checks)})
    details = {**min(checks, key=lambda each: len(_texts(each, "devices"))).details, "hosts": list[JsonValue](hosts)}
    if asked.bandwidth:
        _bandwidth(nodes[0].bandwidth, labels[0], found)
        details["copies"] = [each.model_dump() for each in nodes[0].bandwidth.copies]
    if asked.burn:
        _burn(nodes[0].burn, labels[0], asked, found)
        details["burn"] = nodes[0].burn.burn.model_dump() if nodes[0].burn.burn else None
    if asked.nodes > 1:
        _all_reduce(nodes, hosts, labels, asked, found)
    metrics = {name: float(f"{value:.4g}") for name, value in found.metrics.items()}
    if found.faults or found.gaps:
        return Verdict("failed" if found.faults else "error", " ".join([*found.faults, *found.gaps]), details, metrics)
    return Verdict("passed", " ".join([checks[0].message, *found.remarks]), details, metrics)


def _texts(check: Verdict, key: str) -> list[str]:
    values = check.details[key]
    assert isinstance(values, list)
    return list(map(str, values))


def _labels(check: Verdict, device: str) -> dict[str, str]:
    """Return each device's name for a message, keyed by torch's name for it."""
    if device == "cpu":
        return {"cpu": "cpu"}
    return {f"cuda:{index}": f"cuda:{index} ({name})" for index, name in enumerate(_texts(check, "devices"))}


def _has_stopped(work: Work, test: str, found: Findings) -> bool:
    """Return whether the worker ended early, and add why to the findings."""
    headline = (work.fault or "").partition("\n")[0]
    if work.trouble:
        found.gaps.append(f"{test} could not finish: {work.trouble}")
    elif work.fault and any(words in work.fault for words in CROWDED):
        found.gaps.append(f"{test} could not run, as a GPU is full or held by another process: {headline}")
    elif work.fault:
        found.faults.append(f"{test} stopped{f' at {work.at}' if work.at else ''}: {headline}")
    return bool(work.trouble or work.fault)


def _burn(work: Work, labels: dict[str, str], asked: Asked, found: Findings) -> None:
    has_stopped = _has_stopped(work, "The sustained run", found)
    if asked.device == "cuda" and asked.watch:
        if work.sensors:
            judge_sensors(work.sensors, labels, asked.watch, found)
        elif not has_stopped:
            found.gaps.append("The answer leaves out what nvidia-smi said.")
    if has_stopped:
        return
    if not work.burn or work.burn.seconds < asked.burn:
        found.gaps.append("The answer leaves out the sustained run, or part of it.")
        return
    rates, products = [], 0
    for device, label in labels.items():
        for kind in ("float32", "float16") if asked.device == "cuda" else ("float32",):
            run = work.burn.devices.get(device, {}).get(kind)
            if run and run.wrong:
                found.faults.append(f"{label} gave {run.wrong} wrong values in {run.products} {kind} products.")
            if not (run and run.gflops):
                found.gaps.append(f"The answer leaves out the sustained run in {kind} on {label}.")
                continue
            products += run.products
            rates += [run.gflops] if kind == "float32" else []
    if rates:
        found.metrics["burn_gflops"] = min(rates)
    found.remarks.append(f"All {products} products were right, in {work.burn.seconds:.0f} s of load.")


def _bandwidth(work: Work, labels: dict[str, str], found: Findings) -> None:
    if _has_stopped(work, "The bandwidth test", found):
        return
    copies = {(each.origin, each.target): each for each in work.copies}
    slowest: dict[str, tuple[float, str]] = {}
    for origin, target in permutations(["host", *labels], 2):
        path = f"from {origin} to {target}"
        if not (copy := copies.get((origin, target))):
            found.gaps.append(f"The answer leaves out the copy {path}.")
            continue
        if copy.wrong:
            found.faults.append(f"The copy {path} gave {copy.wrong} wrong words.")
        name = "to_device_gb_s" if origin == "host" else "from_device_gb_s" if target == "host" else "peer_gb_s"
        own = (copy.gb_s, path if copy.is_direct else f"{path}, through the host")
        slowest[name] = min(slowest.get(name, own), own)
    found.metrics |= {name: rate for name, (rate, _) in slowest.items()}
    said = "; ".join(f"{rate:.3g} GB/s {path}" for rate, path in slowest.values())
    found.remarks.append(f"The slowest copies: {said}.")


def _all_reduce(
    nodes: Sequence[NodeAnswer], hosts: list[str], labels: list[dict[str, str]], asked: Asked, found: Findings
) -> None:
    if len(set(hosts)) != asked.nodes or len(hosts) != asked.nodes:
        found.gaps.append(
            f"The all-reduce needs {asked.nodes} nodes, and answers came from {', '.join(hosts)}. "
            "The launcher must start one process on each, and each must see the workspace."
        )
        return
    ranks, total = [], sum(map(len, labels))
    for node, host, own in zip(nodes, hosts, labels, strict=True):
        for label, work in zip(own.values(), node.ranks, strict=False):
            if not _has_stopped(work, f"The rank on {label} of {host}", found) and work.rank:
                ranks.append(work.rank)
                if work.rank.wrong:
                    found.faults.append(f"The all-reduce gave {work.rank.wrong} wrong values on {label} of {host}.")
    whole = [(number, total, ROUNDS) for number in range(total)]
    if sorted((each.rank, each.ranks, each.rounds) for each in ranks) != whole:
        found.gaps += [] if found.faults or found.gaps else ["The answer leaves out a rank of the all-reduce."]
        return
    found.metrics["all_reduce_gb_s"] = rate = min(each.gb_s for each in ranks)
    found.metrics["all_reduce_us"] = max(each.seconds for each in ranks) * 1e6
    backend = "NCCL" if asked.device == "cuda" else "gloo"
    found.remarks.append(f"{total} ranks on {', '.join(hosts)} summed correctly with {backend}, at {rate:.3g} GB/s.")
