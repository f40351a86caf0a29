"""Chooses among a page's tabs. With `tabs: "*"` there is a choice for each label, and the page is followed for each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from guidecheck.pages import Tab
from guidecheck.plan import roles
from guidecheck.sites import Site


@dataclass(frozen=True)
class Variant:
    """Holds one choice among a page's tabs."""

    #: What its items' names end with, in brackets. The first way has none.
    label: str = ""
    #: For each set of tabs that the site leaves open, the label that is taken, in lower case.
    chosen: Mapping[tuple[str, ...], str] = field(default_factory=dict)

    def other_tab(self, tabs: Iterable[Tab], site: Site) -> Tab | None:
        """Return the first of these nested tabs that is not taken."""
        for tab in tabs:
            if tab.siblings in self.chosen:
                if self.chosen[tab.siblings] != _key(tab):
                    return tab
            elif roles.chosen_tab(tab, site) not in (None, tab.index):
                return tab
        return None

    def name(self, name: str) -> str:
        return f"{name}[{self.label}]" if self.label else name


def variants(places: Iterable[tuple[Tab, ...]], site: Site) -> list[Variant]:
    """Return as many ways as it takes to reach each of these places. Sets that share a label go together."""
    if roles.EVERY_TAB not in site.tabs:
        return [Variant()]
    places = list(dict.fromkeys(places))
    sets = dict.fromkeys(tab.siblings for tabs in places for tab in tabs if roles.named_tab(tab, site) is None)
    families: list[list[tuple[str, ...]]] = []
    for titles in sets:
        related = [each for each in families if set(_keys(titles)) & {key for other in each for key in _keys(other)}]
        families = [each for each in families if each not in related]
        families.append([*(other for each in related for other in each), titles])
    family_of = {titles: family for family in families for titles in family}
    found = [Variant("", {titles: _keys(family[0])[0] for titles, family in family_of.items()})]
    for tabs in places:
        if all(each.other_tab(tabs, site) for each in found):
            own = [tab for tab in tabs if tab.siblings in sets]
            chosen = {**found[0].chosen, **{titles: _key(tab) for tab in own for titles in family_of[tab.siblings]}}
            # One label may stand both outside and inside another.
            chosen |= {tab.siblings: _key(tab) for tab in own}
            label = ", ".join(dict.fromkeys(tab.title for tab in own if _key(tab) != found[0].chosen[tab.siblings]))
            label = " ".join(label.replace("::", ":").replace("[", "(").replace("]", ")").split()) or "tab"
            label += f" {len(found)}" * any(each.label == label for each in found)
            if not (variant := Variant(label, chosen)).other_tab(tabs, site):
                found.append(variant)
    return found


def _keys(titles: tuple[str, ...]) -> list[str]:
    """Return a key for each tab of a set, which differs even between two that have the same title."""
    folded = [title.casefold() for title in titles]
    return [title + "\n" * folded[:index].count(title) for index, title in enumerate(folded)]


def _key(tab: Tab) -> str:
    return _keys(tab.siblings)[tab.index]
