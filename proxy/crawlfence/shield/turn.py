"""A turn: one request's claim on the origin, from its arrival to the response's head."""

from collections.abc import Callable, Hashable
from enum import Enum, auto
from functools import cached_property

from crawlfence.core.browsers import is_page_load
from crawlfence.core.decision import Decision
from crawlfence.core.lanes import Lane, Rank
from crawlfence.core.request import Request

_MAX_KIND_LENGTH = 32


class Stage(Enum):
    WAITING = auto()
    RUNNING = auto()
    """It takes up one unit of the origin's capacity."""
    PARKED = auto()
    """The origin has it, but is thought not to be working on it."""
    REFUSED = auto()
    ENDED = auto()


# Looking a member up on its class is slow in Python 3.11.
WAITING, RUNNING, PARKED, REFUSED, ENDED = Stage


class Turn:
    """Most turns begin at once and end soon. They set only what `__init__` does."""

    rank: Rank | None = None
    """None if it began at once."""
    holder: Hashable = None
    """The known visitor whose share it counts against."""
    notify: Callable[[], None] | None = None
    """Called when it stops waiting."""
    abandon: Callable[[], None] | None = None
    """Set when the client has left. It closes the origin's connection."""
    seconds = 0.0
    """How long the origin took to answer."""
    response_head = b""
    is_uploading = False
    was_parked = False

    def __init__(self, request: Request, decision: Decision, now: float) -> None:
        self.request = request
        self.decision = decision
        self.stage = RUNNING
        self.since = now
        """When it began to wait, or to run."""

    @property
    def is_known(self) -> bool:
        return self.rank is not None and self.rank.lane in (Lane.KNOWN, Lane.SEARCH)

    @cached_property
    def kind(self) -> str:
        """The path's first segment, and `?` if there is a query. Alike requests share one."""
        path, mark, _ = self.request.target.partition("?")
        return path[1:_MAX_KIND_LENGTH].partition("/")[0] + mark

    @cached_property
    def may_be_long_poll(self) -> bool:
        rule = self.decision.ruling.priority_rule
        is_low = rule is not None and rule.priority == "low"
        return not (self.decision.is_crawler or is_low or is_page_load(self.request))
