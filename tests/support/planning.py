"""Plans a page that is given as text."""

import textwrap

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Site


def planned(folder, text, name="page.md", **keys):
    """Return the page's plan, with `infer` unless `keys` says otherwise."""
    (folder / name).write_text(textwrap.dedent(text))
    return plan_page(read_page(folder / name), Site(**{"connect": "local://", "infer": True, **keys}))


def actions(plan):
    """Return what each step does: its commands, `> FILE`, or `! REASON`."""

    def action(step):
        if step.refusal:
            return f"! {step.refusal.reason}"
        return f"> {step.file.name}" if step.file and not step.commands else "; ".join(c.text for c in step.commands)

    return [action(step) for step in plan.steps if step.name != "no-steps"]
