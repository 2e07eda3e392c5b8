"""A turn: one request's claim on the origin, from its arrival to the end of the origin's work."""

from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property

from crawlfence.core.browsers import is_page_load
from crawlfence.core.decision import Decision
from crawlfence.core.lanes import Lane, Standing
from crawlfence.core.request import Request
from crawlfence.core.shapes import Kind


class Stage(Enum):
    NEW = auto()
    """The scheduler has not taken it yet."""
    WAITING = auto()
    RUNNING = auto()
    """It takes up one unit of the origin's capacity."""
    PARKED = auto()
    """The origin has it, but has shown that it is not working on it."""
    REFUSED = auto()
    ENDED = auto()


# Looking a member up on its class is slow in Python 3.11.
NEW, WAITING, RUNNING, PARKED, REFUSED, ENDED = Stage


class Turn:
    """Most turns begin at once and end soon. They set only what `__init__` does."""

    standing: Standing | None = None
    """None until it must wait, or is reported."""
    shape = ""
    """Set together with `standing`."""
    rank: float | None = None
    """Set if it looks more like a usual visitor than most who wait. The lowest goes first."""
    notify: Callable[[], None] | None = None
    """Called when it stops waiting."""
    abandon: Callable[[], None] | None = None
    """Set when the client has left. It closes the origin's connection."""
    seconds = 0.0
    """How long the origin took."""
    response_head = b""
    is_uploading = False
    was_parked = False

    def __init__(self, request: Request, decision: Decision, now: float) -> None:
        self.request = request
        self.decision = decision
        self.stage = NEW
        self.since = now
        """When it began to wait, or to run."""

    @property
    def kind(self) -> Kind:
        assert self.standing is not None
        return Kind(self.shape, self.standing.lane is Lane.KNOWN)

    @cached_property
    def may_be_long_poll(self) -> bool:
        """The request can rule it out. Only the origin's behaviour can confirm it."""
        rule = self.decision.ruling.priority_rule
        is_low = rule is not None and rule.priority == "low"
        return not (self.decision.is_crawler or is_low or is_page_load(self.request))
