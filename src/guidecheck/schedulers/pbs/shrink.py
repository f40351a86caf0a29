"""Rewrites a call of qsub, and its script's directives, to ask for less.

Each value is changed where it stands. A later -l would not do: dialects differ in how it joins the earlier ones.
"""

import re

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Request
from guidecheck.schedulers.headers import directives
from guidecheck.schedulers.pbs import SPEC, header
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.sizes import Size, first_indices
from guidecheck.syntax.options import words_of

_OPTION = lazy_regex(r"""(?<!\S)-([ltJ])(\s*["']?)([^\s"']+)""")
_GPUS = lazy_regex(r"(?<![^:])(n?gpus=)(\d{1,9})")


def shrink(request: Request, script: str, asked: Size, size: Size) -> tuple[list[str], str]:
    """Return the arguments and the script, whose lines keep their numbers."""

    def lower(letter: str, value: str) -> str:
        if letter == "l" and size[:2] == asked[:2]:
            return value
        if letter == "l":
            return ",".join(_resource(each, size) for each in value.split(","))
        return first_indices(value, size.array) if size.array < asked.array else value

    def in_text(option: re.Match[str]) -> str:
        return f"-{option[1]}{option[2]}{lower(option[1], option[3])}"

    # Torque also takes options after the script's name.
    words = [*words_of(request.options), *request.operands]
    for place, (before, word) in enumerate(zip(["", *words], words[:], strict=False)):
        if before in ("-l", "-t", "-J"):
            words[place] = lower(before[1], word)
        elif attached := _OPTION.fullmatch(word):
            words[place] = in_text(attached)
    if "--" in request.values:
        words[len(words) - len(request.operands) :] = ["--", *request.operands]
    lines = (script := header.unfolded(script) if "flavour" in request.values else script).split("\n")
    for each in directives(script, SPEC.dialects[0], request.values.get("C") or None):
        lines[each.line] = _OPTION.sub(in_text, each.text)
    return words, "\n".join(lines)


def _resource(text: str, size: Size) -> str:
    name, _, value = text.partition("=")
    if name in ("nodes", "select"):
        return f"{name}={_chunks(value, size)}"
    if name in ("gpus", "ngpus", "naccelerators") and value.isdecimal():
        return f"{name}={min(int(value), max(size.gpus // size.nodes, 1))}"
    return text


def _chunks(text: str, size: Size) -> str:
    """Lower `4:ppn=8:gpus=2+n07`. One of each kind of chunk is kept for as long as there is room."""
    chunks, room = [each for each in text.split("+") if each][: size.nodes], size.nodes
    for place, chunk in enumerate(chunks):
        count = min(pbs.count_chunks(chunk)[0], room - len(chunks[place + 1 :]))
        chunks[place] = re.sub(r"^\d+(?=:|$)", str(count), chunk)
        room -= count
    if pbs.count_chunks("+".join(chunks))[1] > size.gpus:
        with_gpus = sum(nodes for nodes, gpus in map(pbs.count_chunks, chunks) if gpus)
        chunks = [_with_gpus(chunk, max(size.gpus // with_gpus, 1)) for chunk in chunks]
    return "+".join(chunks)


def _with_gpus(chunk: str, most: int) -> str:
    """Lower a chunk's GPUs, and its MPI ranks with them if each GPU has a whole number of those."""
    found = _GPUS.search(chunk)
    if not found or (gpus := int(found[2])) <= most:
        return chunk
    if (ranks := re.search(r"\bmpiprocs=(\d{1,9})", chunk)) and int(ranks[1]) % gpus == 0:
        chunk = chunk.replace(ranks[0], f"mpiprocs={int(ranks[1]) // gpus * most}")
    return _GPUS.sub(rf"\g<1>{most}", chunk)
