"""Checks a script's first line."""

import re
from collections.abc import Iterator

from guidecheck.blocks.model import Script
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.registry import rule
from guidecheck.lint.rules.typography import retyped, visible
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import PREFIXES, any_of
from guidecheck.schedulers.headers import PREFIX
from guidecheck.syntax.maybe_placeholders import is_elision

_FIRST_LINE = lazy_regex(
    r"(?P<mark>#!|!#|#[ \t]+!|##!|[#!]|#1)(?P<gap> ?)(?P<path>/?(?:usr/)?(?:local/)?bin/)"
    r"(?P<program>env[ /]\S+|\w*sh\b|b[as]\w+|python[\d.]*|perl)"
)
_ARGUMENTS = lazy_regex(r"#! ?/\S*/(?P<program>env|(?:ba|da|z|k)?sh)[ \t]+(?P<rest>\S.*)")
# What the reader is not given to copy: a numbered marker, or a second column.
_ASIDE = lazy_regex(rf"\s+(#\s*)?(\(\d+\)!?|<\d+>)$|\s+(\|\s*)?(#!|{PREFIX}(?!\w)).*")
_NEEDS_SHEBANG = lazy_regex(rf"(?m)^({any_of(prefix for prefix, each in PREFIXES.items() if each.needs_shebang)})\b")
_CHOOSES_SHELL = lazy_regex(
    "|".join(rf"^{re.escape(prefix)} +{each.shell_flag}\b" for prefix, each in PREFIXES.items() if each.shell_flag),
    re.MULTILINE,
)


@rule("shebang", given="script")
def malformed_shebang(script: Script) -> Iterator[Flaw]:
    text = script.text.lstrip()
    if not (found := _FIRST_LINE.match(text)) or "\n" not in text.rstrip():
        return
    line, first = _first_line(script)
    program = found["program"].replace("env/", "env ")
    right = f"#!{found['gap'] * (found['mark'] == '#!')}/{found['path'].lstrip('/')}{program}"
    if (mistyped := re.fullmatch(r"(env )?(bsh|bahs|bsah|basg|bassh|bas|batch)", program)) and found["mark"] == "#!":
        yield Flaw(line, "shebang", "error", f"there is no interpreter `{mistyped[2]}`. Did you mean `bash`?")
    elif found[0] != right:
        # Anywhere but in a Slurm job, a first line that is only a comment leaves the script to a default shell.
        is_certain = found["mark"] in ("!", "!#", "#!") or _NEEDS_SHEBANG.search(text)
        message = f"`{found[0]}` is no shebang that works, so the script's interpreter is not found. Write `{right}`."
        yield Flaw(line, "shebang", error_if(is_certain), message, Correction(found[0], right))
    elif re.search(rf"{PREFIX} +-", first):
        message = "a directive on the shebang's line is not read. Give it a line of its own."
        yield Flaw(line, "shebang", "error", message)


def _first_line(script: Script) -> tuple[int, str]:
    text = script.text.lstrip()
    return script.line + script.text.count("\n", 0, len(script.text) - len(text)), text.partition("\n")[0]


@rule("typography", given="script")
def mistyped_shebang(script: Script) -> Iterator[Flaw]:
    line, text = _first_line(script)
    right = text if text.isascii() else retyped(text)
    if right != text and re.match(r"#! */", right):
        message = f"`{visible(text)}` has a typographic character, which is read as a letter. Write `{right.rstrip()}`."
        yield Flaw(line, "typography", "error", message, Correction(text, right.rstrip()))


@rule("shebang", given="script")
def crowded_shebang(script: Script) -> Iterator[Flaw]:
    """Report a shebang with several arguments. Linux hands the interpreter all the rest of the line as one."""
    line, text = _first_line(script)
    if not (found := _ARGUMENTS.match(_ASIDE.sub("", text.rstrip()))) or "\n" not in script.text.strip():
        return
    words, is_env = found["rest"].split(), found["program"] == "env"
    if (is_env and words[0].startswith("-")) or not any(word[0] in "#-" for word in words[words[0][0] != "#" :]):
        return
    if any(word.startswith("#") for word in words):
        cure = "Give the comment a line of its own."
    else:
        cure = "Write `env -S`." if is_env else "Keep one option, and give the others to `set` below."
    message = f"`{found['program']}` gets `{found['rest']}` as one argument, so the script does not start. {cure}"
    # With -S, qsub chooses the shell itself.
    yield Flaw(line, "shebang", error_if(not _CHOOSES_SHELL.search(script.text)), message)


@rule("shebang", given="script")
def late_shebang(script: Script) -> Iterator[Flaw]:
    if script.text.startswith("#!") or "#!/" not in script.text or not (found := _NEEDS_SHEBANG.search(script.text)):
        return
    at = next((number for number, line in enumerate(script.lines) if line.lstrip().startswith("#!/")), None)
    above = [line for line in script.lines[:at] if line.strip()]
    if at is not None and all(line.startswith("#") and not is_elision(line) for line in above):
        # A comment above is often a caption, which a reader may know to leave out.
        is_certain = not above or script.name or any(map(_NEEDS_SHEBANG.match, above))
        command = PREFIXES[found[1]].command
        message = f"{command} refuses a script unless `#!` is its very first text. Remove what stands before it."
        yield Flaw(script.line + at, "shebang", error_if(is_certain), message)
