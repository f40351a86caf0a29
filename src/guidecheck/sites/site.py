"""Define the keys of a site file. The models' docstrings and descriptions appear in `guidecheck schema`."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    TypeAdapter,
    field_validator,
    model_validator,
)

from guidecheck.errors import GuidecheckError
from guidecheck.pages.model import INFERENCES, Page
from guidecheck.pages.values import inferences
from guidecheck.schedulers import DIALECTS
from guidecheck.sites.base import Model
from guidecheck.sites.connection import Connection, parse_connection
from guidecheck.sites.fields import (
    Duration,
    Folder,
    Glob,
    Many,
    NodeTime,
    SchedulerName,
    Template,
    Text,
    Variable,
    VariableName,
    Walltime,
    Words,
    split_words,
)
from guidecheck.sites.rehearsal import Rehearsal
from guidecheck.sites.validation import NOT_A_KEY

_Kind = Literal["files", "inline", "jobs", "sections", "names"]
_Infer = bool | _Kind | list[_Kind]


def _option_name(name: str) -> str:
    if not re.fullmatch(r"-{0,2}\w[\w-]*=?", name):
        raise ValueError(f"'{name}' is not the name of an option. Write a list like [--uenv, --view]")
    return name.lstrip("-").removesuffix("=")


def _flag(name: str) -> str:
    if not re.fullmatch(r"--?\w[\w-]*=?", name):
        raise ValueError(f"'{name}' is not an option. Write it with its dashes, like --cores")
    return name


class Submit(Model):
    """What is forced on every job."""

    account: Template | None = Field(default=None, description="The account that every job is charged to.")
    partition: Template | None = Field(default=None, description="The partition that every job goes to.")
    qos: Template | None = Field(default=None, description="Every job's quality of service.")
    reservation: Template | None = Field(default=None, description="The reservation that every job runs in.")
    args: Words = Field(default=(), description="More options for every submission.")


class Limits(Model):
    """How much a run may ask of the site. Times are in seconds."""

    jobs: PositiveInt = Field(default=4, description="Jobs at once, across workers. Default: 4.")
    sweep: PositiveInt | None = Field(default=None, description="A sweep's jobs at once. Default: `jobs`.")
    nodes: PositiveInt = Field(default=2, description="A request for more nodes is only dry-run. Default: 2.")
    gpus: NonNegativeInt = Field(default=4, description="A request for more GPUs is only dry-run. Default: 4.")
    array: NonNegativeInt = Field(default=8, description="A larger job array is only dry-run. Default: 8.")
    walltime: Walltime = Field(
        default=15 * 60.0, description="The cap on a job's time limit, with its unit. Default: 15m."
    )
    queue_wait: Duration = Field(default=2 * 3600.0, description="How long a job may wait in the queue. Default: 2h.")
    poll: Duration = Field(default=60.0, description="The longest gap between scheduler queries. Default: 60s.")
    step: Duration = Field(default=10 * 60.0, description="How long a step or task may take. Default: 10m.")
    keep: NonNegativeInt = Field(default=3, description="How many failed workspaces stay for inspection. Default: 3.")
    budget: NodeTime | None = Field(
        default=None, description="The node time that one run's jobs may use, such as 10h. Default: no limit."
    )


class Lint(Model):
    """The scheduler options that are a centre's own, and the rules that it switches off."""

    options: Many[Annotated[str, AfterValidator(_option_name)]] = Field(
        default=(), description="Scheduler options that are this site's own, such as --uenv."
    )
    off: Many[Text] = Field(default=(), description="Rules to switch off.")


class Wrapper(Model):
    """A command of the site's own that hands its arguments to one of the scheduler's."""

    command: Annotated[tuple[str, ...], BeforeValidator(split_words, json_schema_input_type=str | list[str])] = Field(
        description="The scheduler's command that it runs, with the options that it adds."
    )
    options: dict[Annotated[str, AfterValidator(_flag)], str] = Field(
        default_factory=dict,
        description='Its own options, each with the scheduler\'s, or with "". End a name with = if it takes a value.',
    )

    @field_validator("command")
    @classmethod
    def _submits(cls, words: tuple[str, ...]) -> tuple[str, ...]:
        if not words or words[0] not in DIALECTS:
            raise ValueError(f"it does not begin with a command that asks for a job. Use {', '.join(sorted(DIALECTS))}")
        return words

    @field_validator("options")
    @classmethod
    def _to_options(cls, options: dict[str, str]) -> dict[str, str]:
        return {name: meant and _flag(meant).removesuffix("=") for name, meant in options.items()}


def _wrapper(value: object) -> object:
    return {"command": value} if isinstance(value, str) else value


class Group(Model):
    """The compute nodes that a play's `hosts` can name."""

    partition: Text = Field(description="The partition that holds them, or several with commas between.")
    gpus: NonNegativeInt | Literal["all"] = Field(default=0, description="The GPUs that each node's job asks for.")
    time: Walltime | None = Field(default=None, description="The time limit of each node's job, with its unit.")
    args: Words = Field(default=(), description="More options for each submission.")
    before: str = Field(default="", description="Commands that run before each submission.")
    at_once: PositiveInt | None = Field(default=None, description="Jobs at once. Default: limits.sweep.")


def _group_name(name: str) -> str:
    if name in ("all", "localhost") or not re.fullmatch(r"[\w.-]+", name):
        raise ValueError(f"a group cannot be called '{name}'. Use letters, digits and _, but not all or localhost")
    return name


def _group(value: object) -> object:
    if value != "login" and not isinstance(value, Mapping):
        raise ValueError(f"should be login, or keys such as {{partition: short}}, not {value!r}")
    return value


class Site(Model):
    """One cluster. Its templates are checked, but not yet filled in."""

    name: Annotated[str, NOT_A_KEY] = ""
    title: str = Field(default="", description="The site's name in reports.")
    connect: str = Field(description="ssh://[user@]host[:port], local:// or rehearsal.")
    hosts: Many[Text] = Field(default=(), description="The names under which pages mention this site.")
    scheduler: SchedulerName | None = Field(default=None, description="Detected when left out.")
    workspace: Folder = Field(
        default="~/guidecheck", description="Where pages run. Compute nodes must see it. Default: ~/guidecheck."
    )
    isolate: Many[Folder] = Field(
        default=(), description="Other folders that pages write in. Each page gets a fresh one below them."
    )
    confine: bool | Literal["landlock", "namespace"] = Field(
        default=False,
        description="Have the kernel refuse a page's writes outside the workspace, `isolate` and `writable`.",
    )
    writable: Many[Folder] = Field(
        default=(), description="Folders or files that pages may change as they are. Nothing in them is removed after."
    )
    setup: Template = Field(default="", description="Commands that run first in every shell.")
    run: Many[Glob] = Field(
        default=(), description="Pages followed in full: globs below the docs folder. !glob leaves out."
    )
    probe: Many[Glob] = Field(default=(), description="Pages only probed: globs, as for `run`.")
    probes_may_submit: bool = Field(
        default=False,
        description="Where the scheduler has no dry run, let a probe submit a held job and remove it at once.",
    )
    probe_run_pages: bool = Field(
        default=False,
        description="Where `run` and `probe` both name a page, also probe what its steps do not try.",
    )
    snapshot_mentions: bool = Field(
        default=False,
        description="Let a snapshot look up the paths that pages only mention, and those below modules' variables.",
    )
    languages: Many[str] = Field(default=(), description='More fence labels that mean shell. "" is no label.')
    tabs: Many[Text] = Field(
        default=(),
        description='Of a set of tabs, the one whose blocks are steps. "*" follows each in turn. Default: the first.',
    )
    infer: Annotated[tuple[str, ...], BeforeValidator(inferences, json_schema_input_type=_Infer)] = Field(
        default=(),
        description="Read pages as a reader does: true, or a list from files, inline, jobs, sections and names.",
    )
    shrink: bool = Field(
        default=False,
        description="Run a page's job that is over a limit at the limit's size. A pass then counts in part.",
    )
    vars: dict[VariableName, Variable] = Field(default_factory=dict, description="Variables for templates.")
    groups: dict[
        Annotated[str, AfterValidator(_group_name)], Annotated[Group | Literal["login"], BeforeValidator(_group)]
    ] = Field(default_factory=dict, description="What a play's `hosts` can name: login, or a partition's nodes.")
    secrets: Many[VariableName] = Field(
        default=(), description="The names of those vars whose values are masked in records and reports."
    )
    replace: dict[Text, Template] = Field(
        default_factory=dict, description="Literal text on a page, and what runs in its place."
    )
    # A section that is left out is not validated, since its validator would have to be built for that.
    submit: Submit = Field(default_factory=Submit.model_construct, description="What is forced on every job.")
    wrappers: dict[Text, Annotated[Wrapper, BeforeValidator(_wrapper, json_schema_input_type=str | Wrapper)]] = Field(
        default_factory=dict, description="The site's own submit commands, each with the scheduler's that it runs."
    )
    limits: Limits = Field(default_factory=Limits.model_construct, description="How much a run may ask of the site.")
    lint: Lint = Field(
        default_factory=Lint.model_construct, description="What `guidecheck lint --site` should know of this site."
    )
    rehearsal: Rehearsal = Field(
        default_factory=Rehearsal.model_construct, description="The stand-in cluster for `connect: rehearsal`."
    )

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
        """Return the same site with the connection that --hosts gives, where a bare host means ssh."""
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

    @field_validator("confine", mode="before")
    @classmethod
    def _one_mechanism(cls, value: object) -> object:
        if value in ("landlock", "namespace"):
            return value
        try:
            return TypeAdapter(bool).validate_python(value)
        except ValueError:
            raise ValueError(f"should be true, false, landlock or namespace, not {value!r}") from None

    @field_validator("languages")
    @classmethod
    def _lower_case(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(label.lower() for label in labels)

    @field_validator("setup", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _one_script(cls, commands: object) -> object:
        if isinstance(commands, list) and all(isinstance(command, str) for command in commands):
            return "\n".join(commands)
        return commands
