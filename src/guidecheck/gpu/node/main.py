"""Runs check.py and then the longer tests on a node, and prints one JSON answer for the whole job."""

from __future__ import annotations

import argparse
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from guidecheck.gpu import check
from guidecheck.gpu.node import worker
from guidecheck.gpu.node.meeting import Meeting

_ARRIVAL = 90  # seconds for the launcher to reach every node, and for NFS to show their files
_TEST = 240  # seconds for a test, beside the time that it is meant to take


def _checked(device: str) -> tuple[dict[str, Any], int]:
    """Return check.py's output, and how many devices are fit for more tests."""
    command = [sys.executable, "-B", check.__file__, f"--device={device}"]
    output = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace").stdout
    try:
        found = json.loads(output.splitlines()[-1])
    except (IndexError, ValueError):
        found = {}
    is_fit = not {"broken", "fault", "trouble"} & set(found)
    return {"check": output}, len(found.get("devices", ())) if is_fit else 0


def _alone(options: argparse.Namespace) -> list[Any]:
    answer, devices = _checked(options.device)
    if devices and options.bandwidth:
        [answer["bandwidth"]] = worker.run([{"test": "bandwidth", "device": options.device}], _TEST)
    if devices and options.burn:
        order = {"test": "burn", "device": options.device, "seconds": options.burn, "watch": options.watch}
        [answer["burn"]] = worker.run([order], options.burn + _TEST)
    return [answer]


def _address(options: argparse.Namespace) -> str:
    """Return a place on this node for the ranks to meet."""
    if options.file_store:
        return Path(options.folder, "store").as_uri()
    with socket.socket() as probe:
        probe.bind(("", 0))
        return f"tcp://{socket.gethostname()}:{probe.getsockname()[1]}"


def _together(options: argparse.Namespace, meeting: Meeting) -> list[Any]:
    arrived = meeting.exchange("arrived", os.getpid(), _ARRIVAL)
    answer, devices = _checked(options.device)
    if None in arrived:
        return [answer]
    ready = meeting.exchange("ready", {"devices": devices, "address": _address(options)}, check._TIMEOUT + _ARRIVAL)
    counts = [each["devices"] if each else 0 for each in ready]
    if all(counts):
        order = {"test": "all_reduce", "device": options.device, "ranks": sum(counts), "address": ready[0]["address"]}
        first = sum(counts[: meeting.number])
        answer["ranks"] = worker.run([{**order, "local": at, "rank": first + at} for at in range(devices)], _TEST)
    return [each for each in meeting.exchange("answer", answer, _TEST + _ARRIVAL) if each]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--burn", type=float, default=0, help="seconds of sustained load")
    parser.add_argument("--watch", action="store_true", help="ask nvidia-smi during that")
    parser.add_argument("--bandwidth", action="store_true")
    parser.add_argument("--nodes", type=int, default=1, help="how many run this at once, for an all-reduce")
    parser.add_argument("--folder", help="an empty folder that they all see")
    parser.add_argument("--file-store", action="store_true", help="meet in that folder, and not at a port")
    parser.add_argument("--order", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.order:
        worker.work(options.order)
    meeting = Meeting(Path(options.folder), options.nodes) if options.nodes > 1 else None
    answers = _together(options, meeting) if meeting else _alone(options)
    if not meeting or meeting.number == 0:  # a launcher could mix the lines of two nodes
        print("\n" + json.dumps({"stress": 1, "nodes": answers}))
