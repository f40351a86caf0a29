"""Lists the usual long options and subcommands of everyday programs.

No list is whole. They serve only to know a slip in one of these words, so a word that is near none is passed over.
"""

from typing import NamedTuple

from guidecheck.schedulers import SPECS


class Tool(NamedTuple):
    options: frozenset[str]
    subcommands: frozenset[str] = frozenset()
    #: How many operands come before a program whose options are its own. None if there is no such program.
    own_operands: int | None = None


def _tool(options: str, subcommands: str = "", own_operands: int | None = None) -> Tool:
    return Tool(frozenset(options.split()), frozenset(subcommands.split()), own_operands)


_PIP = _tool(
    """user upgrade requirement editable prefix target no-deps no-index no-binary only-binary no-cache-dir cache-dir
    index-url extra-index-url find-links force-reinstall ignore-installed no-build-isolation verbose quiet outdated""",
    "install uninstall download freeze list show check config cache wheel",
)
_CONDA = _tool(
    """name prefix channel file clone yes all force envs explicit from-history no-deps no-builds override-channels
    offline dry-run prune add append remove show""",
    "activate deactivate create install uninstall update upgrade remove search list clean config info init export",
)
_CONTAINER = _tool(
    """bind nv rocm cleanenv contain containall fakeroot sandbox writable writable-tmpfs overlay no-home no-mount home
    workdir env env-file pwd force disable-cache""",
    "build exec run shell pull push inspect instance overlay cache remote",
    own_operands=2,
)
TOOLS = {
    **dict.fromkeys(("pip", "pip3"), _PIP),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _CONDA),
    **dict.fromkeys(("apptainer", "singularity"), _CONTAINER),
    "git": _tool(
        "branch depth recursive recurse-submodules global single-branch version",
        "clone checkout commit config status branch submodule fetch switch remote",
    ),
    "rsync": _tool(
        """archive verbose compress progress partial delete dry-run exclude include exclude-from recursive update
        checksum human-readable stats inplace bwlimit ignore-existing remove-source-files numeric-ids"""
    ),
    "tar": _tool("create extract exclude verbose directory strip-components remove-files use-compress-program"),
    "wget": _tool("continue quiet recursive output-document directory-prefix no-check-certificate no-parent password"),
    "curl": _tool("output location header request silent remote-name insecure upload-file"),
    **{name: _tool(options) for spec in SPECS.values() for name, options in spec.usual_options.items()},
}
