"""Reads what a call of qsub, qrsh or qlogin asks for.

Beside the options under their own names, a request's `values` holds: `l`, all its hard resources; `account`,
`partition` and `reservation`; and, once it is completed, `home`, `slots_per_node` and `own_defaults`.
Once a call of qrsh is prepared, `folder` is its own in the workspace, and `watched` is the file with its command.
"""

import math
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from guidecheck.done import Ask
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Request
from guidecheck.schedulers.grid_engine import SPEC
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.settings import Settings, environments_of, matching, most_slots
from guidecheck.schedulers.headers import directives
from guidecheck.syntax.options import Option, last_values, words_of

_MAIL = lazy_regex(r"""(?<!\S)-[mM][ \t]+("[^"]*"|'[^']*'|[^\s#]+)""")
_ALIASES = {key: flag[1:] for key, flag in SPEC.submit_flags.items()}
_SHELL = lazy_regex(r"(\S*/)?(ba|da|z|k|t?c|fi)?sh( +(-[il]+|--(login|norc|noprofile)))*")
# The page's home, and then each file of default options, the weakest first. qsub finds the account's home in the
# password file, so it would miss the page's file.
_DEFAULTS = r"""
home=${GUIDECHECK_STATE:+${GUIDECHECK_STATE%/*}/home}
printf %s "${home:-$HOME}"
for file in "${SGE_ROOT:-/var/lib/gridengine}/${SGE_CELL:-default}/common/sge_request" \
  "$(getent passwd "$(id -u)" | cut -d: -f6)/.sge_request" "${home:-$HOME}/.sge_request" .sge_request; do
  printf '\0'; cat -- "$file" 2>/dev/null
done; true"""


def script_of(command: str, arguments: Sequence[str]) -> str | None:
    """Return the job script's path, "-" for standard input, or None if there is no script."""
    options, operands = sge.QSUB.parse(arguments)
    values = last_values(options)
    if command != "qsub" or "help" in values or sge.is_yes(values.get("b")):
        return None
    return operands[0] if operands else "-"


def prefix_of(options: Iterable[Option]) -> str:
    """Return what starts a directive, given the command line's options."""
    return last_values(options).get("C", SPEC.dialects[0].prefix)


def read_request(command: str, arguments: Sequence[str], script: str, defaults: str = "") -> Request:
    """Return the request that a command's arguments, its script and the text of its default files make together."""
    options, operands = sge.QSUB.parse(arguments)
    lines = script.split("\n")
    header = list(directives(script, SPEC.dialects[0], prefix_of(options)))
    for each in header:
        lines[each.line] = each.prefix + _MAIL.sub("", each.rest)
    # Only the command line can say that the operands are no script.
    written = [[option for option in _options_in(each.rest) if option.name != "b"] for each in header]
    values = _merged([list(map(_options_in, defaults.split("\n"))), written, [options]])
    values |= {name: values[key] for name, key in _ALIASES.items() if key in values}
    walltime = sge.parse_time(sge.pairs(values["l"]).get("h_rt", ""))
    is_attached = command != "qsub"
    only_asks = bool({"help", "verify", "inherit"} & values.keys()) or values.get("w") in ("v", "p")
    is_no_job = "help" in values or (only_asks and "@" not in values)
    return Request(
        command=command,
        options=tuple(options),
        operands=tuple(operands),
        values=values,
        gpus=sum(_gpus(values).values()),
        array=len(sge.parse_tasks(values.get("t", ""))),
        walltime=walltime if walltime and walltime < math.inf else None,
        has_mail=values.get("m", "n") != "n",
        script="\n".join(lines) if script else None,
        is_no_job=is_no_job,
        waits=is_attached or sge.is_yes(values.get("sync")),
        is_attached=is_attached,
        shell=_shell_flags(operands) if is_attached and not is_no_job else None,
        unbounded=_unbounded(command, values),
    )


def completed(ask: Ask, request: Request) -> Request:
    """Return the request with its default options, with its paths in the page's home, and with its size."""
    home, *files = ask(["sh", "-c", _DEFAULTS]).stdout.split("\0")
    arguments = [*words_of(request.options), *request.operands]
    full = read_request(request.command, arguments, request.script or "", "\n".join(files))
    values = {**full.values, "home": home, "own_defaults": "".join(files[2:3])}
    values |= {name: _at_home(values[name], home) for name in ("o", "e", "i", "wd") if name in values}
    if "cwd" not in values:
        values.setdefault("wd", home)
    full = replace(full, values=values, has_mail=request.has_mail or full.has_mail)
    return _measured(Settings(ask), full)


def slots_of(request: Request) -> float:
    """Return the most slots that a request takes, which is infinite for a range such as `4-`."""
    wanted = request.values.get("pe", " 1").partition(" ")[2]
    return math.inf if re.search("-(,|$)", wanted) else max(map(int, re.findall(r"\d{1,10}", wanted)), default=1)


def _options_in(line: str) -> list[Option]:
    """Return the options on one line of a header or a file. `#` ends it even within quotes, and `\\` is plain."""
    words = re.findall(r"""(?:"[^"]*"?|'[^']*'?|[^\s"'])+""", line.partition("#")[0])
    return sge.QSUB.parse([re.sub("[\"']", "", word) for word in words], permute=True)[0]


def _merged(sources: Iterable[Sequence[Sequence[Option]]]) -> dict[str, str]:
    """Return the value of each option. A source is a list of lines, and beats the sources before it."""
    values = {"l": ""}
    for source in sources:
        queues: list[str] = []
        for line in source:
            is_soft = False
            for option in line:
                name, value = option.name, option.value or ""
                is_soft = name == "soft" or (is_soft and name != "hard")
                if name == "clear":
                    values, queues = {"l": ""}, []
                elif is_soft and name in ("l", "q"):
                    values[f"soft {name}"] = ",".join(filter(None, [values.get(f"soft {name}"), value]))
                elif name == "l":
                    values["l"] = ",".join(filter(None, [values["l"], value]))
                elif name == "q":
                    queues.append(value)
                    values["q"] = ",".join(queues)
                else:
                    values.pop({"cwd": "wd", "wd": "cwd"}.get(name, name), None)
                    values[name] = value
    return values


def _gpus(values: dict[str, str]) -> dict[str, int]:
    """Return the count that each resource for GPUs is given."""
    asked = sge.pairs(f"{values.get('soft l', '')},{values['l']}")
    amounts = {name: sge.parse_amount(value) for name, value in asked.items() if sge.is_gpu(name)}
    return {
        name: int(asked[name].lower() != "false") if amount is None else math.ceil(min(amount, 1e9))
        for name, amount in amounts.items()
    }


def _shell_flags(operands: Sequence[str]) -> str | None:
    """Return the flags for the bash that stands for the reader's shell, or None if a program is run."""
    if not operands:
        return "-li"
    if not _SHELL.fullmatch(typed := shlex.join(operands).replace("'", "")):
        return None
    return "-li" if re.search(r" -(i?l|-login)", typed) else "-i"


def _unbounded(command: str, values: dict[str, str]) -> str:
    if "@" in values:
        return "it takes options from a file"
    if "t" in values and not sge.parse_tasks(values["t"]):
        return "its tasks cannot be counted"
    if {"adds", "mods", "clearp", "clears", "petask", "scope", "par"} & values.keys():
        return "it has options whose effect on its size is not known"
    return "it gives qrsh a script" if command == "qrsh" and not sge.is_yes(values.get("b", "y")) else ""


def _at_home(paths: str, home: str) -> str:
    """Return a list of paths with the page's home in place of the account's."""
    return re.sub(r"(?:^|(?<=[,:]))~(?=/|,|$)|\$HOME\b", lambda found: home, paths)


def _measured(settings: Settings, request: Request) -> Request:
    """Return the request with its nodes and GPUs. Slots that may be spread count as the nodes that they would fill."""
    slots, nodes, values = slots_of(request), 1, dict(request.values)
    if "pe" in values:
        fewest = min(_slots_per_node(settings, values, slots), default=1)
        if math.isinf(slots) and fewest < slots:
            return replace(request, unbounded=request.unbounded or "it does not say how many slots it takes at most")
        if fewest < slots:
            nodes, values["slots_per_node"] = math.ceil(slots / fewest), str(int(fewest))
    gpus = 0
    for name, count in _gpus(values).items():
        known = settings.resources.get(name)
        times = {"NO": 1, "JOB": 1, "HOST": nodes}.get(known.consumable if known else "YES", slots)
        gpus += int(count * min(times, 1e9))
    return replace(request, values=values, nodes=nodes, gpus=gpus)


def _slots_per_node(settings: Settings, values: dict[str, str], slots: float) -> Iterable[float]:
    """Yield how many slots a job gets on one node, for each parallel environment and queue that it may be given."""
    for queue in settings.chosen(values.get("q", "")):
        for name in matching(environments_of(queue), values["pe"].partition(" ")[0]):
            rule = settings.environment(name).get("allocation_rule", "")
            if rule == "$pe_slots":
                yield math.inf
            elif rule == "$fill_up":
                yield most_slots(queue) or math.inf
            elif rule == "$round_robin" and slots < math.inf:
                yield math.ceil(slots / max(len(settings.hosts()), 1))
            else:
                yield max(int(rule), 1) if rule.isdecimal() else 1
