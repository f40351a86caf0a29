"""A site file's keys."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from guidecheck.errors import GuidecheckError
from guidecheck.pages.model import INFERENCES, Page
from guidecheck.pages.values import inferences
from guidecheck.sites.base import Model
from guidecheck.sites.connection import Connection, parse_connection
from guidecheck.sites.fields import (
    Duration,
    Folder,
    Glob,
    Many,
    NodeTime,
    Template,
    Text,
    Variable,
    VariableName,
    Walltime,
    Words,
)
from guidecheck.sites.rehearsal import Rehearsal
from guidecheck.sites.validation import NOT_A_KEY

_Kind = Literal["files", "inline", "jobs", "sections", "names"]
_Infer = bool | _Kind | list[_Kind]


def _option_name(name: str) -> str:
    if not re.fullmatch(r"-{0,2}\w[\w-]*=?", name):
        raise ValueError(f"'{name}' is not the name of an option. Write a list like [--uenv, --view]")
    return name.lstrip("-").removesuffix("=")


class Submit(Model):
    """What is forced on every job."""

    account: Template | None = None
    partition: Template | None = None
    qos: Template | None = None
    reservation: Template | None = None
    args: Words = ()


class Limits(Model):
    """How much a run may ask of the site. Times are in seconds."""

    jobs: PositiveInt = 4
    nodes: PositiveInt = 2
    gpus: NonNegativeInt = 4
    array: NonNegativeInt = 8
    walltime: Walltime = 15 * 60.0
    queue_wait: Duration = 2 * 3600.0
    poll: Duration = 60.0
    step: Duration = 10 * 60.0
    keep: NonNegativeInt = 3
    budget: NodeTime | None = None


class Lint(Model):
    """The scheduler options that are a centre's own, and the rules that it switches off."""

    options: Many[Annotated[str, AfterValidator(_option_name)]] = ()
    off: Many[Text] = ()


class Site(Model):
    """One cluster. Its templates are checked, but not yet filled in."""

    name: Annotated[str, NOT_A_KEY] = ""
    title: str = ""
    connect: str
    hosts: Many[Text] = ()
    scheduler: Literal["slurm", "pbs", "none"] | None = None
    workspace: Folder = "~/guidecheck"
    isolate: Many[Folder] = ()
    setup: Template = ""
    run: Many[Glob] = ()
    probe: Many[Glob] = ()
    languages: Many[str] = ()
    tabs: Many[Text] = ()
    infer: Annotated[tuple[str, ...], BeforeValidator(inferences, json_schema_input_type=_Infer)] = ()
    shrink: bool = False
    vars: dict[VariableName, Variable] = Field(default_factory=dict)
    secrets: Many[VariableName] = ()
    replace: dict[Text, Template] = Field(default_factory=dict)
    submit: Submit = Field(default_factory=Submit)
    limits: Limits = Field(default_factory=Limits)
    lint: Lint = Field(default_factory=Lint)
    rehearsal: Rehearsal = Field(default_factory=Rehearsal)

    @property
    def connection(self) -> Connection:
        return parse_connection(self.connect)

    @property
    def is_rehearsal(self) -> bool:
        return self.connection.kind == "rehearsal"

    @property
    def target(self) -> Literal["live", "rehearsal"]:
        return "rehearsal" if self.is_rehearsal else "live"

    def inference_on(self, page: Page) -> frozenset[str]:
        """Return the kinds of inference that are on for the page. Its front matter or sidecar wins."""
        return frozenset(self.infer) if page.infer is None else page.infer

    def inferring(self) -> "Site":
        """Return the same site with every kind of inference on."""
        return self.model_copy(update={"infer": INFERENCES})

    def connected_by(self, url: str) -> "Site":
        """The same site over the connection that --hosts gives, where a bare host means ssh."""
        url = url if "://" in url or url == "rehearsal" else f"ssh://{url}"
        try:
            parse_connection(url)
        except ValueError as error:
            raise GuidecheckError(f"--hosts: {error}.") from None
        return self.model_copy(update={"connect": url})

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, data: object) -> object:
        if not isinstance(data, Mapping):
            return data
        # A known key with nothing after it, as when all below it is commented out, is a key left out.
        given = {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
        return {"title": given.get("name", ""), **given}

    @field_validator("connect")
    @classmethod
    def _can_connect(cls, url: str) -> str:
        parse_connection(url)
        return url

    @field_validator("scheduler", mode="before")
    @classmethod
    def _any_case(cls, name: object) -> object:
        return name.lower() if isinstance(name, str) else name

    @field_validator("languages")
    @classmethod
    def _lower_case(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(label.lower() for label in labels)

    @field_validator("setup", mode="before")
    @classmethod
    def _one_script(cls, commands: object) -> object:
        if isinstance(commands, list) and all(isinstance(command, str) for command in commands):
            return "\n".join(commands)
        return commands
