"""Fills in a page's placeholders, and puts the run's own folders in place of the account's."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from guidecheck.blocks.placeholders import substitute
from guidecheck.errors import GuidecheckError
from guidecheck.pages import Page
from guidecheck.plan.infer.names import Names
from guidecheck.plan.step import JOB_ID
from guidecheck.secrecy import declare, texts_in
from guidecheck.sites import Site, templates

#: How a path may hold the account's name. `%u` is a job header's way.
USER_SPELLINGS = (
    "$USER",
    "${USER}",
    '"$USER"',
    '"${USER}"',
    "$LOGNAME",
    "${LOGNAME}",
    "$(whoami)",
    "`whoami`",
    "$(id -un)",
    "%u",
)


@dataclass(frozen=True)
class Account:
    """Holds what only a login can tell. The defaults serve for listing a page's steps."""

    user: str = "USER"
    real_home: str = "/home/USER"
    home: str = "/home/USER"  # the page's own
    #: Each spelling of an isolated folder, and the name of the page's own folder below it.
    isolated: Mapping[str, str] = field(default_factory=dict)


def variables(site: Site, account: Account, page: Page | None = None) -> dict[str, object]:
    given = {"user": account.user, "site": site.name, "workspace": account.home, "job_id": JOB_ID}
    # What one person sets for a site (local.yml, --site-var) wins over a page's defaults.
    resolved = templates.resolve({**given, **(page.vars if page else {}), **site.vars})
    declare(site.secrets, resolved)
    return resolved


def secrets_of(site: Site, user: str) -> list[str]:
    """Return the texts that the site's `secrets` stand for: as written, and with their templates filled in."""
    values = [site.vars[name] for name in site.secrets if name in site.vars]
    if values:
        with suppress(GuidecheckError):
            filled = variables(site, Account(user or "USER"))
            values += [filled[name] for name in site.secrets if name in filled]
    return list(texts_in(values))


class Filler:
    """Fills in one page's texts, and notes each change in `adaptations`. Raises TemplateError."""

    def __init__(self, site: Site, page: Page, account: Account, fills_names: bool = False) -> None:
        self._site, self._page, self._account = site, page, account
        self.table = {**site.replace, **page.replace}
        #: Every text that it has been given.
        self.seen: set[str] = set()
        self.names = Names(account.user, self._forced(), [block.text for block in page.blocks]) if fills_names else None

    def _forced(self) -> dict[str, str]:
        """Return the site's `submit` options. One that cannot be filled in is reported when a job needs it."""
        forced: dict[str, str] = {}
        submit = self._site.submit
        for name in ("account", "partition", "qos", "reservation"):
            with suppress(templates.TemplateError):
                forced |= {name: self.template(value)} if (value := getattr(submit, name)) else {}
        return forced

    @cached_property
    def _variables(self) -> dict[str, object]:
        return variables(self._site, self._account, self._page)

    @cached_property
    def _places(self) -> dict[str, str]:
        account = self._account
        homes = [account.real_home, f"~{account.user}", *(f"/home/{name}" for name in (account.user, *USER_SPELLINGS))]
        if account.home == account.real_home:
            homes = []
        # The page's own home maps to itself, since it often lies below one of the others.
        places = {**dict.fromkeys(homes, account.home), account.home: account.home}
        places |= {spelling: f"{spelling}/{name}" for spelling, name in account.isolated.items()}
        return {spelling: place for spelling, place in places.items() if spelling.strip("/")}

    @cached_property
    def _place(self) -> re.Pattern[str]:
        spellings = "|".join(map(re.escape, sorted(self._places, key=len, reverse=True)))
        return re.compile(rf"(?:(?<![\w./}}~-])|(?<=\s-[A-Za-z])|(?<=file://))(?:{spellings})(?![\w-]|\.\w)")

    def leaves_alone(self, text: str) -> bool:
        """Return whether filling in would neither change the text nor note an adaptation."""
        adaptations: list[str] = []
        return not templates.has_template(text) and self.text(text, adaptations) == text and not adaptations

    def text(self, text: str, adaptations: list[str]) -> str:
        self.seen.add(text)
        text, used = self._substituted(text, self.table)
        text = self.names.fill(text, adaptations) if self.names else text
        # What a rehearsal stands in is laid over the page as a reader would have filled it.
        stand_ins = self._site.rehearsal.replace if self._site.is_rehearsal else {}
        text, stood_in = self._substituted(text, stand_ins)
        adaptations += [f"on the rehearsal, `{value}` stands in for `{key}`" for key, value in stood_in.items()]
        adaptations += [f"{key} stands for {value.replace(JOB_ID, 'the latest job')}" for key, value in used.items()]

        def place(found: re.Match[str]) -> str:
            meant = self._places[found[0]]
            if meant != found[0]:
                what = "this run's home" if meant == self._account.home else "a fresh folder below it"
                adaptations.append(f"{found[0]} stands for {what}")
            return meant

        # The pattern holds this page's home, so each page would have to compile its own.
        return self._place.sub(place, text) if any(spelling in text for spelling in self._places) else text

    def _substituted(self, text: str, table: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        return substitute(text, {key: self.template(value) for key, value in table.items() if key in text})

    def template(self, text: str) -> str:
        self.seen.add(text)
        return templates.render(text, self._variables) if templates.has_template(text) else text
