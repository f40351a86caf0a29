"""List the reasons for which something on a page is not followed to a pass, each with what would fix it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Reason(NamedTuple):
    words: str
    #: One line to add or to run.
    cure: str


#: A result's `reason` is one of these keys, or empty. Records store them, so a key can never change.
REASONS = {
    "not-run": Reason("the page is not followed", "guidecheck adopt PAGE --site SITE"),
    "not-inferred": Reason("only inference would run it", "infer: true"),
    "label": Reason("its label is not taken for shell", "languages: [LABEL]"),
    "tab": Reason("it is in a tab that is not followed", 'tabs: "*"'),
    "skipped": Reason("it is marked `skip`", "instead: COMMAND, in place of skip"),
    "macro": Reason(
        "it holds a macro or an include that cannot be expanded", "macros: {NAME: VALUE}, in guidecheck.yml"
    ),
    "placeholder": Reason("it holds a placeholder", 'replace: {"PLACEHOLDER": VALUE}'),
    "account": Reason("it needs an account to charge", "submit: {account: NAME}"),
    "template": Reason("it needs a program or an input of the reader's", "copy: FILE, in the page's sidecar"),
    "ambiguous": Reason("it can be read in two ways", "file: NAME, in the page's sidecar"),
    "unsafe": Reason("it is not safe to run on a guess", "instead: COMMAND, in the page's sidecar"),
    "example": Reason("the page shows it, but not for typing", "instead: COMMAND, in the page's sidecar"),
    "terminal": Reason("it needs a person at a terminal", "instead: COMMAND, in the page's sidecar"),
    "host": Reason("it names another host", "hosts: [NAME], if that is this site"),
    "scheduler": Reason("it is for a scheduler that the site does not have", 'run: ["!PAGE"]'),
    "needs": Reason("it needs a GPU or the live site", "connect: ssh://HOST"),
    "outside": Reason("it would write outside the workspace", "isolate: [FOLDER]"),
    "confined": Reason("confinement stopped it", "writable: [FOLDER]"),
    "limits": Reason("its job is over a limit", "shrink: true"),
    "shrunk": Reason("its job ran at a smaller size", "limits: {nodes: N, gpus: N, array: N}"),
    "cancelled": Reason("its job was cancelled before it ran", "instead: COMMAND, which lets the job run"),
    "budget": Reason("the run's budget was spent", "limits: {budget: TIME}"),
    "output": Reason("it did not print what the page shows", "guidecheck fix --site SITE --output"),
    "printed": Reason("it ended well, but printed an error", "expect: ERROR, in the page's sidecar, if that is meant"),
    "unsure": Reason("it failed, perhaps by a wrong guess", "pytest --site SITE --site-debug PAGE"),
    "after": Reason("a page that it comes after did not pass", "pytest --site SITE --site-debug PAGE"),
    "earlier": Reason("an earlier step did not pass", "mend that step; `infer: true` tries the next heading meanwhile"),
    "doubt": Reason("it failed, perhaps for want of an earlier step", "pytest --site SITE --site-debug PAGE"),
    "timeout": Reason("it ran for longer than `limits.step`", "timeout: TIME, in the page's sidecar"),
    "failed": Reason("it failed", "mend the page; for a retired module, guidecheck fix --site SITE"),
    "baseline": Reason(
        "it failed, as the baseline knows", "mend the page, then: guidecheck baseline --site SITE --prune"
    ),
    "error": Reason("the site got in the way", "guidecheck doctor --site SITE"),
}


class Missing(NamedTuple):
    """Describe what a step lacks, so that a fix can be suggested. A result holds it as `details["missing"]`."""

    #: "values": of these placeholders. "line": something in place of this line of a script. "file": this file, program
    #: or package. "text": what is typed into this file. "name": a choice of these two names for the block. "block": a
    #: choice, for this name, of the blocks on these two lines. "saved": only that an earlier step saves its file.
    kind: Literal["values", "line", "file", "text", "name", "block", "saved"]
    names: Sequence[str] = ()
