"""Track which content tabs enclose each position on a page."""

from dataclasses import dataclass

from markdown_it.token import Token

from guidecheck.pages.model import Tab


@dataclass(frozen=True)
class Frame:
    """Describe an admonition, a tab or a `///` block that is still open."""

    marker: str  # the slashes that close it; "" where indentation does
    titles: list[str] | None  # of a tab's set, which grows as the page is read
    index: int
    opening: str = ""


class TabTracker:
    """Keep `frames` up to date. Pass it every token, in order."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self._just_closed: list[str] | None = None  # the set that a tab would join if it came next

    def follow(self, token: Token) -> None:
        titles, self._just_closed = self._just_closed, None
        marker = token.meta.get("marker", "")
        if token.type == "open" or token.meta.get("opens"):
            if token.meta["tab"] is None:
                self.frames.append(Frame(marker, None, 0, token.meta.get("words", token.content)))
                return
            if titles is None or token.meta["new"]:
                titles = []
            self.frames.append(Frame(marker, titles, len(titles)))
            titles.append(token.meta["tab"])
        elif token.type in ("close", "slashes"):
            for depth, frame in reversed(list(enumerate(self.frames))):
                if frame.marker == marker:
                    self._just_closed = frame.titles
                    del self.frames[depth:]
                if frame.marker in (marker, ""):  # slashes cannot close what lies outside an indented block
                    break


def tabs_of(frames: tuple[Frame, ...]) -> tuple[Tab, ...]:
    """Return the tabs among these frames. Call it only once the whole page is read, when every set is complete."""
    return tuple(Tab(frame.titles[frame.index], tuple(frame.titles), frame.index) for frame in frames if frame.titles)
