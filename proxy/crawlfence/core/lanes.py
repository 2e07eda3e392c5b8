"""The lanes in which requests wait while the origin is full."""

from enum import Enum, StrEnum
from typing import Literal

Priority = Literal["high", "normal", "low"]


class Lane(StrEnum):
    """The label that operators see. The first lane is served first, and shed last."""

    KNOWN = "known"
    SEARCH = "search"
    CHECKED = "checked"
    NEW = "new"
    SPARE = "spare"


class Rank(Enum):
    """One queue within a lane. They are served in this order."""

    KNOWN = Lane.KNOWN, 15, "a login, a high priority, a regular address or an old pass"
    KNOWN_FURTHER = Lane.KNOWN, 15, "a known visitor that has several requests open already"
    SEARCH = Lane.SEARCH, 5, "a verified search crawler or user fetcher"
    SOLVED = Lane.CHECKED, 4, "a pass that was earned by script"
    WAITED = Lane.CHECKED, 4, "a pass that was earned by waiting"
    SOLVED_DISALLOWED = Lane.CHECKED, 4, "a pass earned by script, on a disallowed path"
    WAITED_DISALLOWED = Lane.CHECKED, 4, "a pass earned by waiting, on a disallowed path"
    # Ahead of page loads, because those can move up by passing the challenge.
    NEW = Lane.NEW, 3, "not known, and cannot be challenged"
    NEW_PAGE = Lane.NEW, 1, "not known, and may be challenged"
    SPARE_CHECKED = Lane.SPARE, 4, "a low priority, but a visitor that is known or has a pass"
    SPARE = Lane.SPARE, 2, "served only from spare capacity"
    SPARE_PAGE = Lane.SPARE, 1, "served only from spare capacity, and may be challenged"

    def __init__(self, lane: Lane, patience: float, meaning: str) -> None:
        self.lane = lane
        self.patience = patience
        """Seconds that a request may wait during an overload."""
        self.meaning = meaning
        self.gets_challenge = self.name.endswith("_PAGE")
        """Whether a request that gets no turn is challenged. If not, it is shed."""

    __hash__ = object.__hash__


RANKS = tuple(Rank)
"""For the request path: looping over an enum's class is slow."""
