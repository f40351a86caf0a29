"""Makes pip inside the cluster find packages where this machine's pip does."""

import configparser
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from guidecheck.errors import SiteError
from guidecheck.rehearsal import host
from guidecheck.rehearsal.layout import PIP_CACHE, outside, write
from guidecheck.sites.rehearsal import Pip

# Only where packages come from. Where they go (target, user, prefix) is the page's business.
_FOLDERS = ("index-url", "extra-index-url", "find-links")
_FILES = ("cert", "client-cert", "constraint")
_OTHERS = ("no-index", "trusted-host", "proxy", "timeout", "default-timeout", "retries", "only-binary", "prefer-binary")
_SINGLE = ("index-url", "cert", "client-cert")  # the rest are lists, split at white space


@dataclass
class Sources:
    """Hold what pip's settings ask of the cluster."""

    folders: list[Path] = field(default_factory=list)  # to mount, each under its own name
    adaptations: list[str] = field(default_factory=list)


def configure(root: Path, spec: Pip) -> Sources:
    """Write /etc/pip.conf, which holds in any HOME and any venv, and yields to a page's own settings."""
    sources = Sources(adaptations=[f"pip is held to {constraint}" for constraint in spec.constraints])
    found = host_settings()
    settings = {key: " ".join(found[key].split()) for key in _OTHERS if key in found}
    for key in (*_FOLDERS, *_FILES):
        words = [found[key].strip()] if key in _SINGLE and key in found else found.get(key, "").split()
        if carried := " ".join(_carry(root, key, word, sources) for word in words if word).strip():
            settings[key] = carried
    if spec.constraints:
        write(root, "/etc/pip/constraints.txt", *spec.constraints)
        settings["constraint"] = f"{settings.get('constraint', '')} /etc/pip/constraints.txt".strip()
    settings |= {"cache-dir": PIP_CACHE, "compile": "no", "disable-pip-version-check": "yes"}
    write(root, "/etc/pip.conf", "[global]", *(f"{key} = {value}" for key, value in settings.items()), mode=0o600)
    return sources


def host_settings() -> dict[str, str]:
    """Return the settings of `pip install` on this machine, in pip's own order of precedence."""
    parser = configparser.RawConfigParser(strict=False)
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for file in _config_files():
        parser.clear()
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):
            # The parser's own message quotes the line, which may hold a password.
            raise SiteError(f"The rehearsal cannot read pip's settings in {file}. See: pip config list") from None
        for name in filter(parser.has_section, sections):
            sections[name] |= {_key(key): value for key, value in parser.items(name) if value}
    variables = {_key(name[4:]): value for name, value in os.environ.items() if name.startswith("PIP_") and value}
    return sections["global"] | sections["install"] | variables


def _key(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--")


def _config_files() -> list[Path]:
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    files = [Path(folder, "pip/pip.conf") for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    files.append(Path("/etc/pip.conf"))
    if chosen and Path(chosen).exists():
        return [*files, Path(chosen)]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return [*files, Path.home() / ".pip/pip.conf", config / "pip/pip.conf"]


def _carry(root: Path, key: str, word: str, sources: Sources) -> str:
    """Make one place that a setting names available inside, and return its name there, or nothing."""
    if "://" in word and not word.startswith("file:"):
        return word
    path = Path(unquote(urlsplit(word).path)) if word.startswith("file:") else Path(word).expanduser()
    if not os.access(path, os.R_OK):
        return ""
    path = path.resolve()
    if key in _FILES and path.is_file():
        return copy_in(root, path)
    if not host.reachable(path):
        sources.adaptations.append(f"pip does not look in {path}, which only root can read")
        return ""
    # The pages of an index in .../simple link to files beside that folder.
    beside = path.name == "simple" and len(path.parts) > 3 and path.parent != Path.home()
    sources.folders.append(path.parent if beside else path)
    return str(path) if key in _FILES else path.as_uri()


def copy_in(root: Path, file: Path) -> str:
    """Copy a file of this machine into the cluster, whoever may read it here, and return its path there."""
    folder = outside(root, "/etc/host")
    folder.mkdir(parents=True, exist_ok=True)
    name = f"file{len(list(folder.iterdir()))}"
    shutil.copyfile(file, folder / name)
    return f"/etc/host/{name}"


def downloads(cache: Path) -> dict[str, Path]:
    """Return the parts of pip's cache that outlive a cluster, by their path inside. Built wheels do not."""
    return {f"{PIP_CACHE}/{name}": host.shared_folder(cache / f"pip-{name}") for name in ("http", "http-v2")}
