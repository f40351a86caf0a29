"""Fills in the usual placeholders for a user, an account and a job id."""

import json
import re
from collections.abc import Sequence

from guidecheck.blocks.placeholders import find_placeholders
from guidecheck.plan.step import JOB_ID, Refusal, unchecked
from guidecheck.regex import lazy_regex
from guidecheck.results.reasons import Missing
from guidecheck.schedulers import OWNERS, PATTERNS, PREFIXES, SUPPORTED, SUPPORTED_DIALECTS, Role, any_of

_MEANINGS = {
    "user": lazy_regex(
        r"(?:insert|enter)?(?:your|my|the)?(?:[a-z0-9]{0,9}user(?:name|id)|user|login(?:name|id)?)(?:here)?"
    ),
    "account": lazy_regex(
        rf"(?:insert|enter)?(?:your|my|the)?(?:{any_of(SUPPORTED)}|billing|compute)?(?:proj(?:ect)?|account|budget|allocation)"
        r"(?:account)?(?:name|id|code|number|num|no)?(?:here)?x*"
    ),
    "job": lazy_regex(rf"(?:your|my|the)?{any_of(SUPPORTED)}?job(?:id|number|num|no)(?:number)?"),
}
_BRACKETED = r"<[^<>\n]+>|\[[^\[\]\n]+\]|(?<!\$)\{[^{}\n]+\}"
_VALUE = rf"""(?:{_BRACKETED}|"[^"\n]*"|'[^'\n]*'|[^\s;|&)`"'])+"""
# The short options of each prefix and each submit command.
_LETTERS = {
    word: dialect.letters
    for dialect in reversed(SUPPORTED_DIALECTS)
    for word in (dialect.prefix, dialect.command, *OWNERS[dialect].named(Role.SESSION))
    if word
}
_PREFIX = any_of(word for word in _LETTERS if word in PREFIXES)
_SUBMITTER = any_of(word for word in _LETTERS if word not in PREFIXES)
_REQUEST = lazy_regex(rf"(?m)^[ \t]*{_PREFIX}(?!\w).*|\b{_SUBMITTER}\b(?:.*\\\n)*.*")
_SHORT = any_of(sorted({letter for letters in _LETTERS.values() for letter in letters}))
_OPTION = lazy_regex(rf"(?<=\s)(?P<option>--[a-z-]+(?:=| +(?!-))|{_SHORT} *)(?P<value>{_VALUE})")
# A bare word is a placeholder only where it stands for a name: in a path, before @, or after an option.
_BARE_USER = lazy_regex(
    r"(?:(?<=/)|(?<=-u )|(?<=-\wu )|(?<=--user=)|(?<![\w$.{-])(?=\w+@))"
    r"(?:(?:my|your)_?)?(?:user_?name|USER_?NAME|auser|userid)(?![\w.=-])"
)
# One that a comment gives as an example, or that counts 1234.
_EXAMPLE_ACCOUNT = lazy_regex(r"(?:(?<=code \(e\.g\. )|(?<=project \(e\.g\. ))[a-z]+\d+\b|\bproj(?:ect)?_?\d*1234\d*\b")
_ANY_ID = rf"\d{{3,}}|{_BRACKETED}|(?i:job[_-]?id|jid|x{{3,}}|n{{3,}})"
_JOB_HERE = lazy_regex(
    rf"(?P<before>\b{PATTERNS.before_id} *"
    rf"|\b{PATTERNS.log_name}(?=\S+\.out|[<\[]))(?P<id>{_ANY_ID})(?![A-Za-z0-9-]|_[A-Za-z]|\S*,? \d{{3}})"
)
_MAY_REQUEST = lazy_regex(any_of(_LETTERS))
# A user name beside these is that of another service.
_OTHER_LOGIN = lazy_regex(r"docker|podman|registry|git(?:hub|lab)|ftp|https?://\S*user|password")
_BEFORE_A_JOB = lazy_regex(f"{PATTERNS.before_id}|{PATTERNS.log_name}")
_MAY_HAVE_PLACEHOLDER = lazy_regex(r"[<[{]|your|xxx")


def meaning(placeholder: str) -> str:
    """Return "user", "account" or "job" if that is what the placeholder stands for, or else ""."""
    word = re.sub(r"[\W_]", "", placeholder.lower())
    return next((kind for kind, pattern in _MEANINGS.items() if pattern.fullmatch(word)), "")


def missing_values(placeholders: Sequence[str], line: str) -> Refusal:
    """Return the refusal of a step that still holds these placeholders, the first of them on that `line`."""
    names = list(dict.fromkeys(placeholders))
    if meaning(names[0]) == "account" or re.search(rf"(?:--account|-A)[= ]*\S*{re.escape(names[0])}", line):
        message = f"{names[0]} stands for an account. Name one in the site file:\nsubmit: {{account: NAME}}"
        return unchecked(message, "account")
    table = ", ".join(f"{json.dumps(name, ensure_ascii=False)}: VALUE" for name in names)
    message = f"Nothing fills {', '.join(names)}. Give a value in the site file or the sidecar:\nreplace: {{{table}}}"
    return unchecked(message, "placeholder", Missing("values", names))


class Names:
    """Fills one page's texts. `forced` holds the options of the site's `submit`, and `texts` the page's blocks."""

    def __init__(self, user: str, forced: dict[str, str], texts: Sequence[str]) -> None:
        self._user, self._forced = user, forced
        #: The ids that the page shows its own jobs getting. Those are bound when the jobs are submitted.
        self.bound: set[str] = set()
        self.has_filled = False
        self._filled: list[str] = []
        # An example account also stands in paths, as in /scratch/project_2001234.
        given = (value for text in texts for name, value in _options(text) if name == "account")
        examples = {value for value in given if re.search(r"[<\[{]|\d{3}|[xX]{3}|_", value) and "$" not in value}
        examples |= {name for text in texts if "roj" in text for name in _EXAMPLE_ACCOUNT.findall(text)}
        spellings = "|".join(map(re.escape, sorted(examples, key=len, reverse=True)))
        self._examples = None
        if examples and "account" in forced:
            self._examples = re.compile(rf"(?<![\w$-])(?:{spellings})(?![\w-])")

    def take_filled(self) -> list[str]:
        """Return the placeholders that have been filled since the last call."""
        filled, self._filled = self._filled, []
        return list(dict.fromkeys(filled))

    def fill(self, text: str, adaptations: list[str]) -> str:
        """Return the text with its names filled in. Each is noted in `adaptations`."""

        def stand_in(written: str, value: str) -> str:
            if written != value:
                self.has_filled = True
                self._filled.append(written)
                adaptations.append(f"{written} stands for {'the latest job' if value == JOB_ID else value}")
            return value

        def request(found: re.Match[str]) -> str:
            return _OPTION.sub(lambda option: in_option(option, found[0]), found[0])

        def in_option(found: re.Match[str], line: str) -> str:
            name, written = _name_of(found["option"], line), found["value"]
            unneeded = {"job-name": "job", "mail-user": self._user, "mail-type": "NONE", "comment": "none"}
            value = self._forced.get(name) or unneeded.get(name)
            is_example = name == "account" and "$" not in written
            if value and (is_example or re.search(_BRACKETED, written) or find_placeholders(written)):
                return found["option"] + stand_in(written, value)
            return found[0]

        def job(found: re.Match[str]) -> str:
            return found[0] if found["id"] in self.bound else found["before"] + stand_in(found["id"], JOB_ID)

        if self._examples:
            text = self._examples.sub(lambda found: stand_in(found[0], self._forced["account"]), text)
        # Most texts need none of these, and the patterns are slow to find that out.
        text = _REQUEST.sub(request, text) if " -" in text and _MAY_REQUEST.search(text) else text
        text = _JOB_HERE.sub(job, text) if _BEFORE_A_JOB.search(text) else text
        lower = text.lower()
        user = "" if _OTHER_LOGIN.search(lower) else self._user
        if user and "user" in lower:
            text = _BARE_USER.sub(lambda found: stand_in(found[0], self._user), text)
        if not _MAY_HAVE_PLACEHOLDER.search(lower):
            return text
        values = {"user": user, "account": self._forced.get("account"), "job": JOB_ID}
        for written in dict.fromkeys(each.text for each in find_placeholders(text)):
            if value := values.get(kind := meaning(written)):
                # `project_<project id>` is one name, of which the account has the first part too.
                prefix = re.match(r"[a-z]+_", value) if kind == "account" else None
                text = text.replace(prefix[0] + written, written) if prefix else text
                text = text.replace(written, stand_in(written, value))
        return text


def _name_of(option: str, line: str) -> str:
    letters = _LETTERS[_MAY_REQUEST.findall(line)[0]]
    return option.strip("-= ") if option.startswith("--") else letters.get(option.strip(), "")


def _options(text: str) -> list[tuple[str, str]]:
    lines = _REQUEST.findall(text) if "-A" in text or "--account" in text else []
    return [(_name_of(found["option"], line), found["value"]) for line in lines for found in _OPTION.finditer(line)]
