"""Tells which unanswered requests cost the origin nothing: long polls and slow uploads.

Such a request looks like a very costly one, and any client can send one that does. It shows itself
when the origin answers a later page in its usual time, which a busy origin cannot do. Its shape
then has places, which the next polls take at once.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crawlfence.core.bounded_table import BoundedTable
from crawlfence.shield.messages import Cause, Orders, State
from crawlfence.shield.responses import has_failed, is_html
from crawlfence.shield.turn import Turn

POLL_AFTER = 0.5
SURELY_POLL = 5.0
ANY_AFTER = 30.0
"""Seconds after which even a page load may be taken for a poll."""
SILENCE = 4.0
"""Seconds in which nothing ends, after which an origin that has only polls is not taken as busy."""
MAX_SHAPES = 64
REMEMBER_FOR = 600.0
_GROWTH = 4


@dataclass(slots=True)
class _Habits:
    """What the origin has shown about one shape."""

    places: int = 0
    """How many are parked without new evidence."""
    places_until: float = -math.inf
    is_sure: bool = False
    """One has lasted for seconds beside timely pages. So the places hold in a flood too."""
    is_work_until: float = -math.inf
    """It has lately been a costly page."""
    begins_at_once_until: float = -math.inf
    """It has lately been served without the end of its body."""


class Parking:
    """Chooses the turns to park, and remembers which shapes are long polls."""

    def __init__(self) -> None:
        self._parked: Counter[str] = Counter()
        self._habits: BoundedTable[str, _Habits] = BoundedTable(MAX_SHAPES)
        self._slow_ended_at = self._slow_seconds = 0.0

    def may_be_idle(self, turn: Turn, now: float) -> bool:
        """Whether the origin may be doing nothing for a running turn."""
        if now - turn.since >= ANY_AFTER:
            return True
        habits = self._habits.get(turn.shape) or _Habits()
        if turn.is_uploading:
            return now > habits.begins_at_once_until
        return turn.may_be_long_poll and now > habits.is_work_until

    def is_poll(self, turn: Turn) -> bool:
        """Whether an answered turn was a long poll, however soon it ended."""
        habits = self._habits.get(turn.shape)
        is_sure = habits is not None and habits.is_sure and turn.since < habits.places_until
        return is_sure and turn.may_be_long_poll and not has_failed(turn.response_head)

    def choose(
        self, running: Sequence[Turn], orders: Orders, now: float
    ) -> Iterator[tuple[Turn, bool]]:
        """The turns to park, and whether each has shown itself. It counts them as parked."""
        maybe_idle = [turn for turn in running if self.may_be_idle(turn, now)]
        is_alone = len(maybe_idle) == len(running) and orders.cause is not Cause.LATE
        silent_from = now - SILENCE - 2 * self._slow_seconds if is_alone else -math.inf
        for turn in maybe_idle:
            is_silent = max(turn.since, self._slow_ended_at) <= silent_from
            if not orders.holds_up_pages and (is_silent or self._is_overtaken(turn, orders, now)):
                self._parked[turn.shape] += 1
                self._add_places(turn, now)
                yield turn, True
            elif self._has_place(turn, orders, now):
                self._parked[turn.shape] += 1
                yield turn, False

    def remove(self, turn: Turn) -> None:
        self._parked -= Counter([turn.shape])

    def note_answer(self, turn: Turn, orders: Orders, now: float) -> None:
        if turn.is_uploading and turn.response_head.startswith(b"HTTP/1.1 2"):
            self._habits_of(turn).begins_at_once_until = now + REMEMBER_FOR
        if turn.was_parked:
            self._note_parked_answer(turn, orders)
        if turn.seconds < POLL_AFTER:
            return
        if not turn.was_parked:
            self._slow_ended_at, self._slow_seconds = now, turn.seconds
        if not turn.may_be_long_poll:
            return
        if is_html(turn.response_head):
            self._habits_of(turn).is_work_until = now + REMEMBER_FOR
        elif _is_limited(orders) and orders.state is State.FULL and not turn.was_parked:
            self._habits_of(turn).is_work_until = now + SURELY_POLL

    def _note_parked_answer(self, turn: Turn, orders: Orders) -> None:
        habits = self._habits_of(turn)
        # When the origin drains, the last of its own queue are old too, and pages overtake them.
        has_lasted = orders.had_room_at > max(turn.since, orders.since) + SURELY_POLL
        if turn.seconds < SURELY_POLL and not habits.is_sure:
            habits.places = habits.places * 3 // 4
        elif has_lasted and orders.state is not State.MEASURING and not orders.holds_up_pages:
            habits.is_sure = True

    def _is_overtaken(self, turn: Turn, orders: Orders, now: float) -> bool:
        # In a full origin, the page may have had the worker of a slow request that ended.
        not_before = self._slow_ended_at if orders.state is State.FULL else 0.0
        is_long_overtaken = orders.had_room_at > max(turn.since + SURELY_POLL, not_before)
        if is_long_overtaken and not self._may_be_next(turn, now):
            return True
        # While the limit keeps the origin quick, any costly request is overtaken for a while.
        if _is_limited(orders) and turn.since >= orders.since and not turn.is_uploading:
            return False
        # A stated limit cannot grow meanwhile, so there any timely page must do.
        shown_at = orders.had_room_at if orders.is_stated else orders.had_worker_at
        return shown_at > max(turn.since + POLL_AFTER, not_before)

    def _may_be_next(self, turn: Turn, now: float) -> bool:
        """Whether requests of about its age keep ending, as they do in the origin's own queue."""
        return now - self._slow_ended_at < SILENCE and now - turn.since < 2 * self._slow_seconds

    def _add_places(self, turn: Turn, now: float) -> None:
        if turn.may_be_long_poll and not turn.is_uploading:
            habits = self._habits_of(turn)
            habits.places = max(habits.places, _GROWTH * self._parked[turn.shape])
            habits.places_until = now + REMEMBER_FOR

    def _has_place(self, turn: Turn, orders: Orders, now: float) -> bool:
        habits = self._habits.get(turn.shape)
        if habits is None or now > habits.places_until or now - turn.since < POLL_AFTER / 10:
            return False
        is_trusted = habits.is_sure or not orders.holds_up_pages
        return is_trusted and self._parked[turn.shape] < habits.places

    def _habits_of(self, turn: Turn) -> _Habits:
        return self._habits.put(turn.shape, self._habits.get(turn.shape) or _Habits())


def _is_limited(orders: Orders) -> bool:
    """By a limit that the shield has chosen."""
    return orders.state is not State.OPEN and not orders.is_stated
