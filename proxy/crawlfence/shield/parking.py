"""Tells which unanswered requests cost the origin nothing: slow uploads and long polls.

A long poll looks like a very costly request. It shows itself when the origin answers later
requests at its usual speed, which a busy origin cannot do.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from crawlfence.shield.responses import is_html
from crawlfence.shield.responsiveness import Responsiveness
from crawlfence.shield.turn import Turn

UPLOAD_AFTER = 0.25
POLL_AFTER = 1.0
SILENCE = 4.0
"""Seconds without any answer, after which the origin is taken to be holding long polls."""
ANY_AFTER = 30.0
_SOONEST = 0.05
MAX_KINDS = 64
REMEMBER_FOR = 600.0


class Parking:
    """Chooses the turns to park, and remembers which kinds of request are long polls."""

    def __init__(self, responsiveness: Responsiveness) -> None:
        self._origin = responsiveness
        self._parked: Counter[str] = Counter()
        self._room: dict[str, tuple[int, float]] = {}
        """For each kind: the most that were parked at once, or -1 if none may be, and when."""

    def choose(
        self, running: Iterable[Turn], usual: float, is_overloaded: bool, now: float
    ) -> Iterator[Turn]:
        """The turns to park. Call `add` for each before taking the next."""
        slow = [turn for turn in running if now - turn.since >= _SOONEST]
        # If a page gets no answer either, silence means that the origin is busy.
        is_busy = any(now - turn.since >= POLL_AFTER and not turn.may_be_long_poll for turn in slow)
        for turn in slow:
            if self._should_park(turn, usual, is_overloaded, is_busy, now):
                yield turn

    def _should_park(
        self, turn: Turn, usual: float, is_overloaded: bool, is_busy: bool, now: float
    ) -> bool:
        age = now - turn.since
        if turn.is_uploading:
            return age >= UPLOAD_AFTER
        if age >= max(ANY_AFTER, 3 * usual):
            return True
        room = self._room_for(turn.kind, now)
        if room < 0 or (room == 0 and age < POLL_AFTER) or not turn.may_be_long_poll:
            return False
        # A poll that ends is followed by the next one, which takes its place.
        if self._parked[turn.kind] < room and (turn.holder is not None or not is_overloaded):
            return True
        if age < max(POLL_AFTER, 2 * usual):
            return False
        origin = self._origin
        is_overtaken = (
            origin.prompt_began_at >= turn.since + POLL_AFTER / 2 and origin.has_normal_speed
        )
        silence = min(age, now - origin.answered_at)
        return is_overtaken or (not is_busy and silence >= max(SILENCE, 2 * origin.last_seconds))

    def add(self, turn: Turn, now: float) -> None:
        kind = turn.kind
        self._parked[kind] += 1
        room = self._room_for(kind, now)
        if room >= 0 and turn.may_be_long_poll and not turn.is_uploading:
            self._remember(kind, max(room, self._parked[kind]), now)

    def remove(self, turn: Turn) -> None:
        kind = turn.kind
        self._parked[kind] -= 1
        if not self._parked[kind]:
            del self._parked[kind]

    def note_answers(self, turns: Iterable[Turn], now: float) -> None:
        for turn in turns:
            if turn.seconds >= POLL_AFTER and turn.may_be_long_poll and is_html(turn.response_head):
                # It was a costly page.
                self._remember(turn.kind, -1, now)

    def _room_for(self, kind: str, now: float) -> int:
        room, noted_at = self._room.get(kind, (0, now))
        return room if now - noted_at < REMEMBER_FOR else 0

    def _remember(self, kind: str, room: int, now: float) -> None:
        self._room.pop(kind, None)
        self._room[kind] = room, now
        if len(self._room) > MAX_KINDS:
            del self._room[next(iter(self._room))]
