"""Holds the names of a site's modules, and gives advice on one that cannot be loaded."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

from guidecheck.regex import lazy_regex
from guidecheck.syntax.spellings import plain_spellings, with_folders

#: The modules that, loaded in this order, make another visible. It is empty at the top of a hierarchy.
Chain = tuple[str, ...]

_MOST_VERSIONS, _MOST_CHAINS, _MOST_ALTERNATIVES = 20, 4, 5
_VERSION = lazy_regex(r"[vVrR]?\d")
#: Words that number a release, and say nothing of how it was built.
_RELEASE = lazy_regex(
    r"[a-z]|rc|alpha|beta|dev|pre|post|final|patch|pl|sp|update|rev|lts|stable"
    r"|jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec"
)


@dataclass(frozen=True)
class Catalogue:
    """Lists every module of a site, visible or not."""

    #: By full name. One with no chain at all exists, but what makes it visible is not known.
    modules: Mapping[str, tuple[Chain, ...]] = field(default_factory=dict)
    aliases: frozenset[str] = frozenset()

    def named(self, name: str) -> list[str]:
        """Return the modules that a name, with or without its version, can mean. The oldest comes first."""
        return sorted((each for each in self.modules if _means(name, each)), key=_order)


@dataclass(frozen=True)
class Advice:
    text: str
    #: The name to load in place of the wanted one, if that does not exist.
    replacement: str | None = None
    #: What to load before it.
    prerequisites: Chain = ()
    #: The versions that are built as the wanted one was, nearest first.
    alternatives: tuple[str, ...] = field(default=(), compare=False)
    #: What the name, or else its package, may plainly mean, if there are several such.
    rivals: tuple[str, ...] = field(default=(), compare=False)


def advise(wanted: str, catalogue: Catalogue, loaded: Collection[str] = ()) -> Advice | None:
    """Return why a module cannot be loaded, or None if the catalogue shows no reason."""
    name = wanted.replace("@", "/").rstrip("/").removesuffix("/default")
    if not catalogue.modules or name in catalogue.aliases or name.startswith(("/", ".")):
        return None
    if catalogue.named(name):
        missing = _missing_chains(name, catalogue, loaded)
        return Advice(f"{wanted} is not visible yet: {_load_first(missing)}.", None, missing[0]) if missing else None
    lead = f"There is no module {wanted}."
    alike: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    if meant := _respelled(name, catalogue):
        rivals = _rivals(name, catalogue)
        text, alike = f"{lead} Did you mean {' or '.join(rivals) or meant}?", (meant,)
    elif versions := _versions(name, catalogue):
        rivals = _rivals(re.split(r"/[vVrR]?\d", name)[0], catalogue)
        alike = _nearest_first(name, _same_variant(name, versions))
        meant = alike[0] if alike else nearest_version(name, versions)
        start = max(0, min(versions.index(meant) - _MOST_VERSIONS // 2, len(versions) - _MOST_VERSIONS))
        shown = versions[start : start + _MOST_VERSIONS]
        more = f" and {len(versions) - len(shown)} more" if len(shown) < len(versions) else ""
        text = f"{lead} These versions exist: {', '.join(shown)}{more}."
    elif meant := _closest(name, catalogue):
        text = f"{lead} Did you mean {meant}?"
    else:
        return Advice(f"There is no module {wanted}, nor any with a name like it.")
    if missing := _missing_chains(meant, catalogue, loaded):
        return Advice(f"{text} For {meant}, {_load_first(missing)}.", meant, missing[0], alike, rivals)
    return Advice(text, meant, (), alike, rivals)


def nearest_version(wanted: str, names: Iterable[str]) -> str:
    """Return the next newer version, or else the newest, of those that share the most leading numbers with it."""
    own = _order(wanted.partition("/")[2])
    keys = {name: _order(name.partition("/")[2]) for name in names}
    shared = {name: sum(own[:end] == key[:end] for end in range(1, len(own) + 1)) for name, key in keys.items()}
    most = max(shared.values())
    closest = sorted((name for name in keys if shared[name] == most), key=_order)
    return next((name for name in closest if keys[name] >= own), closest[-1])


def _nearest_first(wanted: str, names: list[str]) -> tuple[str, ...]:
    """Return the nearest version, and then its neighbours on either side."""
    if not names:
        return ()
    start = names.index(nearest_version(wanted, names))
    is_newer = _order(names[start]) > _order(wanted)
    places = sorted(range(len(names)), key=lambda at: (abs(at - start), (at > start) == is_newer))
    return tuple(names[at] for at in places[:_MOST_ALTERNATIVES])


def _same_variant(wanted: str, names: list[str]) -> list[str]:
    """Return the names with its variant words. Further words, such as `gpu`, will do only if they leave no choice."""
    own = _variant(wanted)
    keeping = [name for name in names if _variant(name) >= own]
    same = [name for name in keeping if _variant(name) == own]
    return same or (keeping if len(set(map(_variant, keeping))) == 1 else [])


def _variant(name: str) -> frozenset[str]:
    """Return the words in a module's version, such as `gpu`, `cuda` or a toolchain's name."""
    version = "".join(re.split(r"/(?=[vVrR]?\d)", name, maxsplit=1)[1:]) or name.partition("/")[2]
    return frozenset(word for word in re.findall(r"[a-z]+", version.lower()) if not _RELEASE.fullmatch(word))


def _means(name: str, module: str) -> bool:
    return module == name or module.startswith(f"{name}/")


def _order(name: str) -> list[tuple[int, str]]:
    """Return a sort key by which 5.10 comes after 5.9."""
    return [(int(digits or -1), word) for digits, word in re.findall(r"([0-9]{1,18})|([a-z]+)", name.lower())]


def _missing_chains(name: str, catalogue: Catalogue, loaded: Collection[str]) -> list[Chain]:
    """Return what each chain to the module still lacks, the shortest first, or [] if one lacks nothing."""
    chains = [chain for module in reversed(catalogue.named(name)) for chain in catalogue.modules[module]]
    missing = [tuple(link for link in chain if not any(_means(each, link) for each in loaded)) for chain in chains]
    return sorted(dict.fromkeys(missing), key=len) if all(missing) else []


def _load_first(missing: list[Chain]) -> str:
    others = "".join(f", or else {' '.join(way)}" for way in missing[1:_MOST_CHAINS])
    return f"load {' '.join(missing[0])} first{others}"


def _paths(catalogue: Catalogue) -> dict[str, str]:
    """Return every full name and every folder of one, by its spelling in small letters."""
    return {path.lower(): path for path in with_folders(sorted({*catalogue.modules, *catalogue.aliases}))}


def _rivals(name: str, catalogue: Catalogue) -> tuple[str, ...]:
    plain = plain_spellings(name, [*catalogue.modules, *catalogue.aliases])
    return tuple(plain) if len(plain) > 1 else ()


def _respelled(name: str, catalogue: Catalogue) -> str | None:
    """Return the name that differs only in case, or in folders that are doubled, surplus or missing."""
    if plain := plain_spellings(name, [*catalogue.modules, *catalogue.aliases]):
        return plain[-1]
    paths, parts = _paths(catalogue), name.lower().split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts)) if not (start and _VERSION.match(parts[start]))]
    for spelling in (tails[0], "/".join(dict.fromkeys(parts)), *tails[1:]):
        if spelling in paths:
            return paths[spelling]
    return next((path for small, path in paths.items() if small.endswith(f"/{tails[0]}")), None)


def _versions(name: str, catalogue: Catalogue) -> list[str]:
    parts = name.split("/")
    for end in range(len(parts) - 1, 0, -1):
        package = "/".join(parts[:end])
        meant = package if catalogue.named(package) else _respelled(package, catalogue)
        if not meant and _VERSION.match(parts[end]) and not any(map(_VERSION.match, parts[1:end])):
            meant = _closest(package, catalogue)
        found = catalogue.named(meant) if meant else []
        # A folder such as tools/ holds packages, not versions.
        if meant and any(_VERSION.match(each[len(meant) + 1 :]) or each == meant for each in found):
            return found
    return []


def _closest(name: str, catalogue: Catalogue) -> str | None:
    paths = _paths(catalogue)
    close = get_close_matches(name.lower(), paths, n=1, cutoff=0.75)
    return paths[close[0]] if close else None
