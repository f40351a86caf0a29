"""Finds what a module's name plainly means, where only its case is wrong or a folder in it is doubled."""

from collections.abc import Iterable

_MOST_PARTS = 12


def with_folders(modules: Iterable[str]) -> Iterable[str]:
    split = (module.split("/") for module in modules)
    return ("/".join(parts[:end]) for parts in split for end in range(1, len(parts) + 1))


def plain_spellings(name: str, modules: Iterable[str]) -> list[str]:
    """Return each module, or folder of modules, that the name may plainly mean. If it exists, that is only itself."""
    paths = set(with_folders(modules))
    if name in paths:
        return [name]
    readings = undoubled(name)
    return sorted(path for path in paths if path.lower() in readings)


def undoubled(name: str) -> set[str]:
    """Return the name in small letters, and all that is left of it as repeats such as `apps/apps` are taken out."""
    found = [tuple(name.lower().split("/"))]
    for parts in found if len(found[0]) <= _MOST_PARTS else ():
        for size in range(1, len(parts) // 2 + 1):
            for at in range(len(parts) - 2 * size + 1):
                shorter = parts[:at] + parts[at + size :]
                if parts[at : at + size] == parts[at + size : at + 2 * size] and shorter not in found:
                    found.append(shorter)
    return {"/".join(parts) for parts in found}
