"""Says which commands are not run unless someone has asked for them: they could do harm, or would never end."""

import posixpath
import re
from collections.abc import Sequence

from guidecheck.plan.infer import commands
from guidecheck.plan.infer.model import Item, Words
from guidecheck.plan.infer.names import meaning, missing_values
from guidecheck.plan.infer.stand_ins import is_metavariable
from guidecheck.plan.step import Refusal, unchecked
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import PATTERNS, Role, command_pattern, commands_for
from guidecheck.syntax import remote

# These reach beyond the workspace in ways that no guard of ours sees.
_FAR_REACHING = lazy_regex(
    rf"{command_pattern(Role.CRON)}|"
    r"sudo|su|doas|mkfs.*|u?mount|reboot|shutdown|systemctl|pkill|killall|passwd|chsh|crontab|at|mailx?|sendmail|mutt"
    r"|ssh-add|sshfs|k(init|destroy)|kubectl|oc|helm|openstack|terraform|ansible.*|docker|rclone|s3cmd|s5cmd|aws|gcloud"
    r"|gsutil|az|swift|mc|globus.*|restic|(nfs4_)?setfacl|chown|apt(-get)?|yum|dnf|zypper|brew|mysql.*|mariadb.*|psql"
    r"|mongo\w*|twine|i(init|put|rm|rsync|chmod)|hsi|htar|ws_(release|share|extend)"
)
_CANCELLERS, _MANAGERS = commands_for(Role.CANCEL), commands_for(Role.MANAGE)
_BULK_CHANGE = lazy_regex(
    r"\w+[-_](?:delete|remove|purge|destroy|wipe|put|publish)|--?(?:cleanall|shutdown|purge|destroy)"
)
_CHANGES_A_STORE = {"install", "gc", "add", "set", "pull", "copy", "migrate", "mark", "external", "bootstrap"}
_DESTROYING = (
    "delete|del|remove|rm|purge|prune|clean|cleanup|wipe|destroy|erase|reset|restore|kill|revoke|uninstall|publish"
    "|upload|push|put|login|grant"
)
_DESTROYS = lazy_regex(
    rf"(?:.*[\W_])?(?:{_DESTROYING})(?:[\W_].*)?|dd|shred|fusermount3?|ssh-\w+|{command_pattern(Role.ADMIN)}"
)
_DESTROYING_WORD = lazy_regex(rf"(?:{_DESTROYING})|--\S*(?:delete|remove|purge|destroy|revoke|reset)\S*")
# What a page says of a program of the site's own that holds the account's keys, or acts on another service.
_OF_A_SERVICE = lazy_regex(
    r"(?i)\b(?:buckets?|object stor\w+|s3|tokens?|passwords?|passphrase|credentials?|secret|authenticat\w+|key pair"
    r"|permissions?|access rights?|shar(?:e|ing)|publish\w*|upload\w*|connections?|delet\w+|remov\w+|revok\w+"
    r"|(?:en|de)crypt\w*|deploy\w*|tape|archival|e-?mail)\b"
)
_NEVER_ENDS = lazy_regex(
    r"(?:jupyter[ -](?:lab|notebook)|tensorboard|mlflow (?:ui|server)|mkdocs serve|python\S* -m http\.server|\w*vnc\w*"
    r"|[\w-]*server|firefox|xterm|xclock|xeyes|vglrun|rstudio|spyder|gdb\w*|ddt|\w+ (?:\w+ )?edit"
    rf"|{command_pattern(Role.ATTACH)}|{PATTERNS.never_ends})(?: .*)?"
    r"|matlab|paraview|vmd|sas|stata|mathematica"
)
_SENDS = lazy_regex(r"-[XdFTu]$|--(data|form|upload|request|json|post|user|(ask-)?password)")
_IS_UNATTENDED = lazy_regex(r"(?m)&\s*$|<<|\s--?(?:batch|help|version|offline|[hV])\b")
_OF_THE_SHELL = {
    "test",
    "[",
    "true",
    "false",
    "printf",
    "sleep",
    "set",
    "read",
    "sort",
    "uniq",
    "cut",
    "tr",
    "tee",
    "seq",
}


def held_back(text: str, found: Sequence[Words], said: str, is_guess: bool = True) -> Refusal | None:
    """Return why these commands are not run, given what the page says of them.

    Unless `is_guess`, they stand in a shell block, and only what no guard of ours could contain is held back.
    """
    fetched = next((place for place, words in enumerate(found) if words[0] in ("wget", "curl")), len(found))
    runs_fetched = any(words[0] in ("bash", "sh", "source") or words[0][:2] == "./" for words in found[fetched:])
    why = "It runs whatever a download holds" if is_guess and (runs_fetched or pipes_into_shell(text)) else ""
    for words in found:
        if _NEVER_ENDS.fullmatch(" ".join(words)) and not _IS_UNATTENDED.search(text):
            return unchecked(f"`{words[0]}` needs a person, or runs until it is stopped.", "terminal")
        if not why and (
            what := (harm(words) or _acts_elsewhere(words, said)) if is_guess else _uncontained_harm(words)
        ):
            why = f"`{words[0]}` {what}"
    return _unsafe(why) if why else None


def held_back_once_filled(item: Item) -> Refusal | None:
    """Return why a shell block is not run with a name that we filled in. As written it would have reached nothing."""
    for words in item.commands:
        for word in words[1:]:
            value = word.rpartition("=")[2]
            if word[:2] == "--" and not word[-1].isdigit() and is_metavariable(word) and not meaning(value):
                return missing_values([value], "")
        is_foreign = "/" not in words[0] and not commands.is_known(words[0])
        if what := (is_foreign and harm(words)) or _acts_elsewhere(words, item.context):
            return _unsafe(f"`{words[0]}` {what}")
    return None


def _unsafe(why: str) -> Refusal:
    cure = "To have it run, `match` it in the sidecar, with `instead`."
    return unchecked(f"{why}, so it is not run unasked. {cure}", "unsafe")


def harm(words: Words, in_job: bool = False) -> str:
    """Return why the command is not run on a guess, or "". A job may remove a file that it names in its own folder."""
    name = posixpath.basename(words[0])
    operands = [word for word in words[1:] if not word.startswith("-")]
    if commands.only_asks(words):
        return ""
    if name in ("rm", "rmdir", "unlink"):
        is_own = in_job and not any(re.search(r"^[/~]|[$`]|\.\.", word) for word in operands)
        return "" if is_own else "removes files"
    if name in (*commands.LAUNCHERS, "xargs", "watch", "timeout", "parallel", "find"):
        inner = next((words[at:] for at in range(1, len(words)) if re.fullmatch(r"rm|sudo|p?kill", words[at])), None)
        if "-delete" in words:
            return "removes files"
        return harm(inner, in_job and name in commands.LAUNCHERS) if inner else ""
    if name in _CANCELLERS:
        return "cancels more than one job" if not operands or len(words) > 2 else ""
    if name in ("chmod", "chgrp"):
        return "changes the rights to a whole folder" if "-R" in words or "--recursive" in words else ""
    if name in remote.OPTIONS:
        is_local = name == "rsync" and not re.search(r":|--(delete|remove)", " ".join(words))
        return "" if is_local else "reaches another host"
    if name in _MANAGERS and operands[:1] != ["show"]:
        return "changes a job or the cluster"
    # These keep their stores and settings where the site's module says, which need not be in $HOME.
    if name in ("spack", "eb", "uenv") and _CHANGES_A_STORE.intersection(operands[:3] if name != "eb" else ["install"]):
        return "may change the account's own software store"
    asked = [*operands[:2], *(word for word in words if word[:2] == "--")] if commands.has_subcommands(name) else []
    if _DESTROYS.fullmatch(name) or any(map(_DESTROYING_WORD.fullmatch, asked)):
        return "may change things outside the workspace"
    return _uncontained_harm(words)


def pipes_into_shell(text: str) -> bool:
    """Return whether it runs whatever a download holds."""
    return bool(re.search(r"\b(curl|wget)\b[^\n]*\|\s*(sudo )?(ba|z)?sh\b|sh\b.*[<$]\((curl|wget)\b", text))


def _uncontained_harm(words: Words) -> str:
    name = posixpath.basename(words[0])
    if name in ("curl", "wget") and any(map(_SENDS.match, words[1:])):
        return "sends data to another host"
    if name == "kill" and any(word.isdecimal() for word in words[1:]):
        return "ends a process that the page did not start"
    is_sites = (
        words[0] == name and not commands.is_known(name) and any(map(_BULK_CHANGE.fullmatch, [name, *words[1:2]]))
    )
    is_far = (_FAR_REACHING.fullmatch(name) or is_sites) and not commands.only_asks(words)
    return "may change things outside the workspace" if is_far else ""


def _acts_elsewhere(words: Words, said: str) -> str:
    """Return why an unknown program is not run, or "". Only the page's prose can say what such a program does."""
    is_unknown = not (commands.is_known(words[0]) or commands.only_looks(words) or commands.edited(words))
    is_unknown |= words[0] in ("source", ".", "bash") and bool(re.match(r"/(?!.*activate$)", "".join(words[1:2])))
    is_own = words[0].startswith("./") or words[0] in _OF_THE_SHELL or commands.opens_session(words)
    found = _OF_A_SERVICE.search(said) if is_unknown and not is_own else None
    return f'may change things outside the workspace, for the page speaks of "{found[0]}"' if found else ""
