"""Decides which results readers see, by the option `show`."""

from dataclasses import replace
from pathlib import Path

from ruamel.yaml import YAML

from guidecheck.errors import GuidecheckError
from guidecheck.publish.guide import PageCheck, PageReport
from guidecheck.results import Status


def is_verified_only(show: object) -> bool:
    """Return whether the option's value is `verified`. Raises GuidecheckError if it is not `all` either."""
    if show not in ("all", "verified"):
        raise GuidecheckError(
            f"show: '{show}' is not a choice. Write all, or verified to mark only the pages that are verified."
        )
    return show == "verified"


def verified_part(report: PageReport) -> PageReport:
    """Return the report with only the sites on which the page is verified, and with no word of any failure."""
    return replace(report, checks=tuple(_without_causes(each) for each in report.checks if _may_be_shown(each)))


def _may_be_shown(check: PageCheck) -> bool:
    """A known failure leaves a page verified in part. To say that and hide the failure would mislead a reader."""
    statuses = {each.status for each in check.status.results.values()}
    return check.status.state == "verified" and not check.status.fault and statuses <= {Status.PASSED, Status.UNCHECKED}


def _without_causes(check: PageCheck) -> PageCheck:
    """An unchecked step may be a guess of ours that failed, so all that is kept of it is its status."""
    results = {
        name: each if each.status is Status.PASSED else replace(each, message="", output="", jobs=(), adaptations=())
        for name, each in check.status.results.items()
    }
    return replace(check, status=replace(check.status, results=results))


def plugin_show(folder: Path) -> object:
    """Return the plugin's `show` from the MkDocs settings in a folder, or None.

    Zensical drops the plugin with its options, and would publish the failures that a centre has asked to hide.
    """
    paths = [path for name in ("mkdocs.yml", "mkdocs.yaml") if (path := folder / name).is_file()]
    settings = YAML(typ="base").load(paths[0]) if paths else None
    plugins = settings.get("plugins") if isinstance(settings, dict) else None
    for each in plugins if isinstance(plugins, list) else [plugins]:
        match each:
            case {"guidecheck": {"show": show}}:
                return show
    return None
