"""Reads command lines as getopt_long does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from guidecheck.regex import lazy_regex

_ENTRY = lazy_regex(r"(?:(?P<letter>\w):)?(?P<name>[\w-]+)(?P<value>[=?]?)")
_NO_VALUE = lazy_regex(r"^-|^\.?/|\.(sh|slurm|sbatch|sl|job|pbs|py)$|^(ba|z|tc)?sh$|^python")


@dataclass(frozen=True)
class Option:
    """Holds one option. `name` is its full name, however it was spelt; `words` are as typed."""

    name: str
    value: str | None
    words: tuple[str, ...]
    known: bool = True
    line: int | None = None  # from 0, for a directive in a script


class Options:
    """Lists a command's options: `t:time=` takes a value, `exclusive?` may, and `H:hold` or `v` takes none."""

    def __init__(self, spec: str) -> None:
        self.values: dict[str, str] = {}
        self.letters: dict[str, str] = {}
        for entry in _ENTRY.finditer(spec):
            self.values[entry["name"]] = entry["value"]
            if entry["letter"] or len(entry["name"]) == 1:
                self.letters[entry["letter"] or entry["name"]] = entry["name"]

    def parse(self, words: Sequence[str], permute: bool = False, guess: bool = True) -> tuple[list[Option], list[str]]:
        """Return the options and the operands. Unless `permute`, the first operand ends the options.

        With `guess`, an unknown option (a site's own) takes the next word if a program is still to come.
        """
        options: list[Option] = []
        operands: list[str] = []
        rest = list(words)
        while rest:
            word = rest.pop(0)
            if word == "--":
                break
            if word.startswith("--"):
                options.append(self._long(word, rest, guess))
            elif word.startswith("-") and word != "-":
                options += self._short(word, rest)
            else:
                operands.append(word)
                if not permute:
                    break
        return options, operands + rest

    def lacks_value(self, option: Option) -> bool:
        """Return whether an option that needs a value was given none."""
        return option.known and option.value is None and self.values[option.name] == "="

    def _long(self, word: str, rest: list[str], guess: bool) -> Option:
        name, equals, value = word[2:].partition("=")
        meant = [name] if name in self.values else [known for known in self.values if known.startswith(name)]
        known = len(meant) == 1
        name = meant[0] if known else name
        if equals:
            return Option(name, value, (word,), known)
        guessed = guess and not known and len(rest) > 1 and not _NO_VALUE.search(rest[0])
        if rest and (guessed or (known and self.values[name] == "=")):
            return Option(name, rest[0], (word, rest.pop(0)), known)
        return Option(name, None, (word,), known)

    def _short(self, word: str, rest: list[str]) -> list[Option]:
        options: list[Option] = []
        for index, letter in enumerate(word[1:], 2):
            name = self.letters.get(letter)
            if name is None:
                return [*options, Option(letter, word[index:] or None, (f"-{word[index - 1 :]}",), known=False)]
            if self.values[name] and word[index:]:
                return [*options, Option(name, word[index:], (f"-{word[index - 1 :]}",))]
            if self.values[name] == "=" and rest:
                return [*options, Option(name, rest[0], (f"-{letter}", rest.pop(0)))]
            options.append(Option(name, None, (f"-{letter}",)))
        return options


def last_values(options: Iterable[Option]) -> dict[str, str]:
    """Return each option's value, the last one winning. A flag's is ""."""
    return {option.name: option.value or "" for option in options}


def words_of(options: Iterable[Option], without: Iterable[str] = ()) -> list[str]:
    dropped = set(without)
    return [word for option in options if option.name not in dropped for word in option.words]
