"""What passes between the schedulers of an origin, one in each worker, and its one `Capacity`."""

from collections.abc import Hashable, Sequence
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from crawlfence.core.shapes import Kind
from crawlfence.core.templates import Templates
from crawlfence.shield.likeness import Profile, Traits


class Outcome(IntEnum):
    """What has become of a request at the origin."""

    PENDING = auto()
    PAGE = auto()
    ASSET = auto()
    """It may have needed no worker, so a quick answer says nothing about the origin."""
    FAILED = auto()


class Sample(NamedTuple):
    """One request at the origin. Samples sort by when they began."""

    began: float
    seconds: float
    """So far, if it is pending."""
    kind: Kind
    outcome: Outcome
    may_be_idle: bool = False
    """It may be a long poll or a slow upload, which costs the origin nothing."""


class Report(NamedTuple):
    """A scheduler's news since its last report. `asked` and `answers` may be samples."""

    asked: Sequence[tuple[str, str, Hashable]]
    """The method, target and client of new requests."""
    answers: Sequence[Sample]
    running: Sequence[Sample]
    waiting: int
    longest_wait: float
    arrived: int
    joined: int
    """How many requests have begun to wait."""
    admitted: int
    """How many have left the queue for the origin."""
    parked: int
    """How many have turned out to cost the origin nothing, apart from expected polls."""
    templates_version: int | None
    """Of the scheduler's copy. None if it wants no newer one yet."""
    calm_visitors: Sequence[Traits] = ()
    """Requests that were answered while no one waited, apart from crawlers'."""
    wants_profile: bool = False
    uploading: int = 0
    """How many of `running` have not sent their whole body."""
    has_full_queue: bool = False


class State(StrEnum):
    """What is known about the origin. The value is the label that operators see."""

    OPEN = "open"
    MEASURING = "measuring"
    FULL = "full"


class Cause(StrEnum):
    """Why a state was entered. The value is the label that operators see."""

    START = "start"
    LATE = "late"
    ERRORS = "errors"
    UNKNOWN = "unknown"
    DOUBT = "doubt"
    LOAD = "load"
    NOT_LOAD = "not_load"
    BACKLOG = "backlog"
    RESTART = "restart"
    CALM = "calm"


class Orders(NamedTuple):
    """What one scheduler is to do until its next report."""

    limit: int
    headroom: int = 0
    """Further room, for shapes that have nothing running."""
    known_room: int = 0
    """How many requests of known visitors may run, whatever else is running."""
    state: State = State.OPEN
    cause: Cause = Cause.START
    since: float = 0.0
    """When the state was entered. During a measurement, earlier requests do not count."""
    is_overloaded: bool = False
    """Requests are refused when their lane's patience ends."""
    may_rest: bool = False
    """Nothing will change while there are no requests."""
    had_room_at: float = 0.0
    """When the latest page began that was answered in its usual time."""
    had_worker_at: float = 0.0
    """The same, for a page that cannot have come from a cache."""
    is_stated: bool = False
    """The operator has chosen the limit."""
    holds_up_pages: bool = False
    """Pages are late, so a request that looks like a long poll may well be a costly one."""
    templates: Templates | None = None
    """If they have changed."""
    profile: Profile | None = None
    """If it is wanted."""
