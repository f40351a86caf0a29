"""Defines the actions `stat` and `slurp`."""

import errno
import os
import stat
from typing import Any, ClassVar, Literal

from pydantic import Field

from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, cause_in, expanded, failed, look, passed
from guidecheck.sites.fields import Text

Algorithm = Literal["md5", "sha1", "sha224", "sha256", "sha384", "sha512"]
_KINDS = {
    "isblk": stat.S_IFBLK,
    "ischr": stat.S_IFCHR,
    "isdir": stat.S_IFDIR,
    "isfifo": stat.S_IFIFO,
    "islnk": stat.S_IFLNK,
    "isreg": stat.S_IFREG,
    "issock": stat.S_IFSOCK,
}
_BITS = {"isuid": stat.S_ISUID, "isgid": stat.S_ISGID} | {
    f"{what}{who}": getattr(stat, f"S_I{what}{who}".upper()) for what in "rwx" for who in ("usr", "grp", "oth")
}
#: The letters that lsattr prints.
_ATTRIBUTES = {
    "A": "noatime",
    "a": "append",
    "c": "compressed",
    "C": "nocow",
    "d": "nodump",
    "D": "dirsync",
    "e": "extents",
    "E": "encrypted",
    "i": "immutable",
    "I": "indexed",
    "j": "journalled",
    "S": "synchronous",
}
_NUMBERS = {
    "uid": "u",
    "gid": "g",
    "size": "s",
    "inode": "i",
    "dev": "d",
    "nlink": "h",
    "blocks": "b",
    "block_size": "o",
}
_FIELDS = {"mode": "f", "atime": ".9X", "mtime": ".9Y", "ctime": ".9Z", "pw_name": "U", "gr_name": "G"} | _NUMBERS
_FIELDS |= {"major": "t", "minor": "T"}


def mode_values(mode: int) -> dict[str, Any]:
    """Return what `stat` and `find` say of a file's kind and permissions."""
    kinds = {name: stat.S_IFMT(mode) == kind for name, kind in _KINDS.items()}
    return {"mode": f"{stat.S_IMODE(mode):04o}", **kinds, **{name: bool(mode & bit) for name, bit in _BITS.items()}}


class Stat(AnsibleModule):
    """What there is to know of a path. It need not exist."""

    aliases: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("dest", "name"), "path"),
        **dict.fromkeys(("checksum", "checksum_algo"), "checksum_algorithm"),
        **dict.fromkeys(("mime", "mime_type", "mime-type"), "get_mime"),
        **dict.fromkeys(("attr", "attributes"), "get_attributes"),
    }
    path: str = Field(description="The path.")
    follow: bool = Field(default=False, description="Look at what a link leads to.")
    get_checksum: bool = Field(default=True, description="Register a readable file's `checksum`.")
    checksum_algorithm: Algorithm = Field(default="sha1", description="The kind of checksum.")
    get_mime: bool = Field(default=True, description="Register `mimetype` and `charset`.")
    get_attributes: bool = Field(default=True, description="Register what lsattr says.")

    def run(self, context: Context) -> Outcome:
        done = look(context, self._script())
        if done.status:
            if (cause := cause_in(done)) == os.strerror(errno.ENOENT):
                return passed(f"{self.path} does not exist.", stat={"exists": False})
            return failed(f"Cannot look at {self.path}: {cause}.", msg=cause)
        said = dict(each.split("=", 1) for each in done.stdout.split("\0") if each)
        found: dict[str, Any] = {"exists": True, "path": said["path"], **mode_values(int(said["mode"], 16))}
        found |= {name: int(said[name]) for name in _NUMBERS}
        found |= {name: float(said[name]) for name in ("atime", "mtime", "ctime")}
        found |= {name: said[name] for name in ("pw_name", "gr_name") if said[name] != "UNKNOWN"}
        found |= {name: name in said for name in ("readable", "writeable", "executable")}
        found["device_type"] = os.makedev(int(said["major"], 16), int(said["minor"], 16))
        if found["islnk"]:
            found |= {name: said[name] for name in ("lnk_target", "lnk_source")}
        if found["isreg"] and said.get("checksum"):
            found["checksum"] = said["checksum"].split()[0]
        if self.get_mime:
            kind, has_both, charset = said["mime"].partition("; charset=")
            found |= {"mimetype": kind if has_both else "unknown", "charset": charset or "unknown"}
        if self.get_attributes:
            version, letters, *_ = [*said["lsattr"].split(), None, ""]
            letters = (letters or "").replace("-", "")
            names = [_ATTRIBUTES[letter] for letter in letters if letter in _ATTRIBUTES]
            found |= {"version": version, "attr_flags": letters, "attributes": names}
        return passed(f"{found['path']} has mode {found['mode']} and {found['size']} bytes.", stat=found)

    def _script(self) -> str:
        fields = "".join(f"{name}=%{letter}\\0" for name, letter in _FIELDS.items())
        is_file = "-f $p && -r $p" + ("" if self.follow else " && ! -L $p")
        lines = [
            f'p={expanded(self.path)}; say() {{ printf "%s=%s\\0" "$@"; }}; say path "$p"; [[ $p != -* ]] || p=./$p',
            f'stat {"-L" * self.follow} --printf "{fields}" "$p" || exit',
            "exec 2>/dev/null",
            "[[ -r $p ]] && say readable; [[ -w $p ]] && say writeable; [[ -x $p ]] && say executable",
            '[[ -L $p ]] && say lnk_target "$(readlink "$p")" lnk_source "$(readlink -m "$p")"',
            f'[[ {is_file} ]] && say checksum "$({self.checksum_algorithm}sum <"$p")"' * self.get_checksum,
            'say mime "$(file --brief --mime-type --mime-encoding "$p")"' * self.get_mime,
            'say lsattr "$(lsattr -vd "$p")"' * self.get_attributes,
            "exit 0",
        ]
        return "\n".join(lines)


class Slurp(AnsibleModule):
    """A file whose content is registered, in base64."""

    aliases: ClassVar[dict[str, str]] = {"path": "src"}
    src: Text = Field(description="The file.")

    def run(self, context: Context) -> Outcome:
        done = look(context, f'p={expanded(self.src)}; printf "%s\\0" "$p"; base64 -w0 <"$p"')
        path, _, content = done.stdout.partition("\0")
        if not done.status:
            return passed(content=content, source=path, encoding="base64")
        causes = {
            os.strerror(errno.ENOENT): "File not found",
            os.strerror(errno.EACCES): "File is not readable",
            os.strerror(errno.EISDIR): "Source is a directory and must be a file",
        }
        return failed(f"{causes.get(cause_in(done), cause_in(done))}: {path}")
