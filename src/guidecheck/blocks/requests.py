"""What a script asks of a scheduler, in its directives and on its submit lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from guidecheck.blocks.model import Dialect, Directive, JobRequest, Script, arguments
from guidecheck.syntax import grid_engine, pbs, slurm
from guidecheck.syntax.lexer import Command, Word, scan
from guidecheck.syntax.maybe_placeholders import is_marked
from guidecheck.syntax.options import Option

DIRECTIVE = re.compile(r"([ \t]*)(#SBATCH(?=\s|-|$)|#PBS(?=\s)|#\$(?=\s))(.*)")
_DIALECTS: dict[str, Dialect] = {"#SBATCH": "sbatch", "#PBS": "pbs", "#$": "grid engine"}
_SUBMITS = re.compile(r"sbatch|srun|salloc|qsub")
_SECOND_COLUMN = re.compile(r"\S {2,}(?=#(?:SBATCH|PBS|\$) +-|#!/)")
_MARKER = re.compile(r"\s(?:\(\d+\)!?|<\d+>|[①-⑳❶-❿]|\\)\s*$")
# A directive is no shell command: these mean nothing in it.
_PLAIN = str.maketrans(";&|()`", "\ue000\ue001\ue002\ue003\ue004\ue005")
_BACK = {plain: special for special, plain in _PLAIN.items()}


def job_requests(script: Script) -> list[JobRequest]:
    """Return the script's job headers, and then its submit lines."""
    return [*headers(script), *submit_lines(script)]


def without_markers(text: str) -> str:
    """Return a script without the annotation markers that would break it. A reader sees them as buttons."""
    lines = re.sub(r"(?m)(?<=\\) +# *\(\d+\)!? *$", "", text).split("\n")
    return "\n".join(_MARKER.sub("", line) if DIRECTIVE.match(line) and line[-1] != "\\" else line for line in lines)


def headers(script: Script) -> Iterator[JobRequest]:
    if not re.search(r"#(SBATCH|PBS|\$\s+[-–—])", script.text) or (script.kind == "other" and script.text[:2] != "#!"):
        return
    requests: dict[str, JobRequest] = {}
    has_shebang = False
    for number, text in own_lines(script):
        found = DIRECTIVE.match(text)
        if text.startswith("#!/") or (found and found[3].split()[:1] in (["hetjob"], ["packjob"])):
            yield from requests.values()
            requests, has_shebang = {}, has_shebang or not found
        elif found and (found[2] != "#$" or re.search(r"(?m)^\s*#\$\s+[-–—]", script.text)):
            dialect = _DIALECTS[found[2]]
            request = requests.setdefault(dialect, JobRequest(dialect, is_whole=has_shebang, expands=script.expands))
            request.directives.append(directive := _directive(found, number, dialect))
            request.options += directive.options
        elif requests and text.strip() and not text.lstrip().startswith("#") and not is_marked(text):
            for request in requests.values():
                request.is_whole = True
            if not has_shebang:
                yield from requests.values()
                requests = {}
    yield from requests.values()


def own_lines(script: Script) -> Iterator[tuple[int, str]]:
    """The lines that are in no here-document, string or second column, each with its line in the block."""
    inner = set(_in_second_column(script))
    for command in script.scanned if _may_nest(script.text) else ():
        if here := command.here:
            inner.update(range(here.line, here.line + here.text.count("\n") + 1))
        for word in command.words:
            inner.update(range(word.line + 1, word.line + word.source.count("\n") + 1))
    return ((number, text) for number, text in enumerate(script.lines, script.line) if number not in inner)


def _in_second_column(script: Script) -> Iterator[int]:
    """Where scripts are set side by side, the lines on which the first has nothing."""
    if not re.search(r"(?:  |\t)#[SP$!]", script.text):
        return
    lines = [line.expandtabs() for line in script.lines]
    if starts := [found.end() for line in lines if (found := _SECOND_COLUMN.search(line))]:
        margin = " " * (min(starts) - 2)
        yield from (number for number, line in enumerate(lines, script.line) if line.startswith(margin))


def _may_nest(text: str) -> bool:
    return "<<" in text or bool(re.search(r"""(?m)^[^#\n]*["'][\s\S]*^\s*#(SBATCH|PBS|\$|!)""", text))


def _directive(found: re.Match[str], line: int, dialect: Dialect) -> Directive:
    text = _MARKER.sub("", re.sub(r"\s#.*", "", found[3]) if not re.search("[\"']", found[3]) else found[3])
    if re.fullmatch(r"[\w =:,./%@+-]*", text, re.ASCII):
        words = [Word(line, [("plain", word)]) for word in text.split()]
    else:
        scanned = scan(text.translate(_PLAIN), line)
        parts = [word.parts for command in scanned for word in command.words]
        words = [Word(line, [(kind, part.translate(_BACK)) for kind, part in each]) for each in parts]
    values = [word.value for word in words]
    if dialect == "sbatch":  # its comments need no space before them
        cut = next((at for at, word in enumerate(words) if word.parts[0][0] == "plain" and "#" in word.parts[0][1]), -1)
        values = values if cut < 0 else [*values[:cut], values[cut].partition("#")[0]]
    # What a word processor has changed is reported as that, and cannot be read further.
    is_readable = all(text.isascii() or kind == "string" for word in words for kind, text in word.parts)
    options, operands = _parse(dialect, values, permute=True) if is_readable else ([], [])
    placed = [replace(option, line=line) for option in options]
    return Directive(line, found[1], found[2], words, placed, operands, found[0])


def submit_lines(script: Script) -> Iterator[JobRequest]:
    if script.is_refused or not _SUBMITS.search(script.text):
        return
    for command in script.commands:
        words = arguments(command)
        if words and _SUBMITS.fullmatch(program := words[0].rpartition("/")[2]) and "".join(words).isascii():
            dialect = _dialect(program, words[1:])
            options, operands = _parse(dialect, words[1:], permute=False)
            yield JobRequest(dialect, [_placed(option, command) for option in options], operands=operands)


def _dialect(program: str, words: Sequence[str]) -> Dialect:
    if program != "qsub":
        return "sbatch" if program == "sbatch" else "srun" if program == "srun" else "salloc"
    is_grid_engine = any(
        (word[:1] == "-" and len(word) > 2 and word[1:] in grid_engine.QSUB) or re.match(r"[hs]_\w+=|(y|yes|no)$", word)
        for word in words
    )
    return "grid engine" if is_grid_engine else "pbs"


def _parse(dialect: Dialect, words: Sequence[str], permute: bool) -> tuple[list[Option], list[str]]:
    if dialect == "pbs":
        return pbs.parse_qsub(words, permute)
    if dialect == "grid engine":
        return grid_engine.parse_qsub(words, permute)
    return slurm.OPTIONS[dialect].parse(words, permute)


def _placed(option: Option, command: Command) -> Option:
    word = next((word for word in command.words if word.value == option.words[0]), command.words[0])
    return replace(option, line=word.line)
