"""The options of Grid Engine's qsub, whose names have one dash however long they are."""

from collections.abc import Sequence

from guidecheck.syntax.options import Option

_FLAGS = "clear cwd h hard help inherit noshell nostdin notify soft terse V verbose verify"
_ONE_VALUE = """@ a A ac ar b bgio binding c C ckpt dc display dl e hold_jid hold_jid_ad i j jc js jsv l m M masterl
masterq mbind N now o ot p P par petask pty q r R rdi rou S sc scope shell si sync t tc tcon umask v w wd xd
xd_run_as_image_user xdv"""
#: How many words follow each option.
QSUB = (
    dict.fromkeys(_FLAGS.split(), 0)
    | dict.fromkeys(_ONE_VALUE.split(), 1)
    | {"pe": 2, "clearp": 1, "clears": 2, "adds": 3, "mods": 3}
)


def parse_qsub(words: Sequence[str], permute: bool = False) -> tuple[list[Option], list[str]]:
    """The options and the operands. An unknown option takes the next word, unless that is an option."""
    options: list[Option] = []
    operands: list[str] = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if not word.startswith("-"):
            operands.append(word)
            if not permute:
                break
            continue
        name = word[1:]
        count = QSUB.get(name, int(bool(rest) and not rest[0].startswith("-")))
        if name == "binding" and rest[:1] in (["env"], ["pe"], ["set"]):
            count = 2
        values, rest = rest[:count], rest[count:]
        options.append(Option(name, " ".join(values) if values else None, (word, *values), name in QSUB))
    return options, operands + rest
