"""Keeps an inferred step out of the account's real folders, where a program could write without the guard seeing it."""

from guidecheck.blocks.writes import PredictedWrites
from guidecheck.plan import Step
from guidecheck.regex import lazy_regex
from guidecheck.runner.session import SiteSession
from guidecheck.runner.workspace.guard import check_writes
from guidecheck.shell import quote

# A folder that a program is told of, or is started in. Search paths are only read.
_HANDED_OVER = lazy_regex(
    r"""(?m)^[^#\n]*?(?:\b(?!(?:PYTHON|MODULE|LD_LIBRARY_|MAN|C)?PATH=)\w+=|\b(?:cd|pushd|venv) +)"?(/[\w./+-]+)"""
)
_USER = lazy_regex(r"\$USER\b|\$\{USER\}")
_ACCOUNT = lazy_regex(r"\$\{?S(?:LURM|BATCH)\w*_ACCOUNT\}?")


def check_own_folders(step: Step, session: SiteSession) -> None:
    """Raise Failure if the step hands over a folder of the user's or the project's that `isolate` does not cover."""
    user, account = session.account.user, session.forced.account or "ACCOUNT"
    names = {user, account}
    texts = [(command.text, command.line) for command in step.commands if not command.python]
    texts += [(step.file.data.decode(errors="replace"), step.block.line)] if step.file else []
    texts = [(_USER.sub(user, _ACCOUNT.sub(account, text)), line) for text, line in texts]
    paths = [(path, line) for text, line in texts for path in _HANDED_OVER.findall(text)]
    lines = [f"__gc_write {line} through {quote(quote(path))}" for path, line in paths if names & {*path.split("/")}]
    check_writes(PredictedWrites(lines, writes=bool(lines)), session.capture, session.workspace.writable)
