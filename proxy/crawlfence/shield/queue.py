"""The requests that wait for the origin, and the order in which they get their turn.

A higher lane goes first, unless a lower one has had less than its share. Within a lane, there are
two orders:

- By line. Each shape has a line of its own, and the line that uses the origin least goes first. So
  a burst of one shape does not hold up the others.
- By rank, while the origin is full: the request that looks most like a usual visitor. The others
  keep a share of the origin's time, so that no one is shut out for being unusual.
"""

import heapq
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field

from crawlfence.core.lanes import Lane
from crawlfence.shield.turn import WAITING, Turn

_PASSED_OVER = dict.fromkeys(Lane, 7) | {Lane.SEARCH: 3}
"""Turns that must go to higher lanes before a lane can claim its share."""
_BY_LINE_EVERY = 4
_LIGHT_USE = 1.0
"""Seconds of recent use, which is about a fifth of one request's place."""
_FORGETTING = 0.98
"""What remains of past use after a tick."""


@dataclass(eq=False)
class Line:
    """The requests of one shape and standing."""

    lane: Lane
    waiting: OrderedDict[Turn, None] = field(default_factory=OrderedDict)
    running: int = 0
    used: float = 0.0
    """Seconds of the origin's time, lately."""
    is_in_order: bool = True
    """False after an older turn has moved here from another line."""

    @property
    def oldest(self) -> Turn:
        return next(iter(self.waiting))

    def put_in_order(self) -> None:
        if not self.is_in_order:
            self.waiting = OrderedDict.fromkeys(sorted(self.waiting, key=lambda turn: turn.since))
            self.is_in_order = True


@dataclass
class _LaneUse:
    lines: dict[tuple[str, str], Line] = field(default_factory=dict)
    waiting: int = 0
    running: int = 0
    used: float = 0.0
    passed_over: int = 0
    ranked: list[tuple[float, int, Turn]] = field(default_factory=list)
    """A heap. Turns that no longer wait are dropped later."""
    turns_given: int = 0
    used_by_unranked: float = 0.0

    def lines_in_use(self) -> list[Line]:
        return [line for line in self.lines.values() if line.waiting]


class LaneQueue:
    """Keeps the waiting turns, and counts the running ones that have a standing."""

    def __init__(self) -> None:
        self.size = 0
        self.lanes = {lane: _LaneUse() for lane in Lane}

    def add(self, turn: Turn) -> None:
        line = self._line_of(turn)
        line.waiting[turn] = None
        use = self.lanes[line.lane]
        use.waiting += 1
        self.size += 1
        if turn.rank is not None:
            heapq.heappush(use.ranked, (turn.rank, id(turn), turn))

    def put_back(self, turn: Turn) -> None:
        """Adds a turn that was removed to change its line. At the next tick it gets its place."""
        self.add(turn)
        self._line_of(turn).is_in_order = False

    def remove(self, turn: Turn) -> None:
        line = self._line_of(turn)
        del line.waiting[turn]
        self.lanes[line.lane].waiting -= 1
        self.size -= 1

    def note_begun(self, turn: Turn) -> None:
        line = self._line_of(turn)
        line.running += 1
        self.lanes[line.lane].running += 1

    def note_ended(self, turn: Turn, seconds: float) -> None:
        line = self._line_of(turn)
        for use in (line, self.lanes[line.lane]):
            use.running -= 1
            use.used += seconds
        if turn.rank is None:
            self.lanes[line.lane].used_by_unranked += seconds

    def tick(self) -> None:
        for use in self.lanes.values():
            use.used *= _FORGETTING
            use.used_by_unranked *= _FORGETTING
            use.lines = {
                key: line for key, line in use.lines.items() if line.waiting or line.running
            }
            for line in use.lines.values():
                line.used *= _FORGETTING
                line.put_in_order()
            if len(use.ranked) > 2 * use.waiting:
                use.ranked = sorted(each for each in use.ranked if each[-1].stage is WAITING)

    def lines(self) -> list[Line]:
        """The lines in which someone waits, from the highest lane down."""
        return [line for use in self.lanes.values() if use.waiting for line in use.lines_in_use()]

    def likest(self, lane: Lane) -> Turn | None:
        """The best ranked. None if no one has a rank, or if this turn goes by line."""
        use = self.lanes[lane]
        use.turns_given += 1
        # One costly page takes as long as many usual ones, so time must count too.
        has_share = use.used_by_unranked > use.used / _BY_LINE_EVERY
        while use.ranked and (has_share or use.turns_given % _BY_LINE_EVERY):
            *_, turn = heapq.heappop(use.ranked)
            if turn.stage is WAITING:
                return turn
        return None

    def first_lane_with_ranks(self) -> Lane | None:
        return next((lane for lane, use in self.lanes.items() if use.ranked), None)

    def next_line(self, lane: Lane) -> Line:
        """The least used line of the least used standing. So many shapes gain a fleet nothing."""
        by_meaning = defaultdict[str, list[Line]](list)
        for (_, meaning), line in self.lanes[lane].lines.items():
            by_meaning[meaning].append(line)
        in_use = (lines for lines in by_meaning.values() if any(line.waiting for line in lines))
        lines = (line for line in min(in_use, key=_use_of) if line.waiting)
        return min(lines, key=lambda line: (line.running, line.used, line.oldest.since))

    def lightest_line(self) -> Line | None:
        """A line that hardly uses the origin, if there is one."""
        light = (line for line in self.lines() if not line.running and line.used < _LIGHT_USE)
        return min(light, key=lambda line: line.used, default=None)

    def next_lane(self, limit: int) -> Lane:
        """The lane whose turn it is. The queue must not be empty."""
        waiting = [lane for lane, use in self.lanes.items() if use.waiting]
        if (
            len(waiting) > 1
            and waiting[0] is Lane.SEARCH
            and self._search_must_yield(waiting, limit)
        ):
            del waiting[0]
        chosen = next((lane for lane in waiting if self._is_owed(lane, limit)), waiting[0])
        for lane, use in self.lanes.items():
            is_served = lane is waiting[0] or not use.waiting
            use.passed_over = 0 if is_served else use.passed_over + 1
        return chosen

    def least_valued(self) -> Turn:
        """The oldest in the longest line of the lowest lane that has over its share of the queue.

        The queue must not be empty.
        """
        for lane, use in reversed(self.lanes.items()):
            if use.waiting > lane.share * self.size:
                break
        return max(use.lines.values(), key=lambda line: len(line.waiting)).oldest

    def _search_must_yield(self, waiting: list[Lane], limit: int) -> bool:
        """Beyond their share, search crawlers wait behind people."""
        has_its_share = self.lanes[Lane.SEARCH].running >= max(limit * Lane.SEARCH.share, 2)
        return has_its_share and waiting[1] is not Lane.SPARE

    def _is_owed(self, lane: Lane, limit: int) -> bool:
        use = self.lanes[lane]
        if use.passed_over < _PASSED_OVER[lane] or use.running >= lane.share * limit:
            return False
        return use.used < lane.share * sum(each.used for each in self.lanes.values())

    def _line_of(self, turn: Turn) -> Line:
        assert turn.standing is not None
        lane, key = turn.standing.lane, (turn.shape, turn.standing.meaning)
        lines = self.lanes[lane].lines
        return lines.get(key) or lines.setdefault(key, Line(lane))


def _use_of(lines: list[Line]) -> tuple[int, float]:
    return sum(line.running for line in lines), sum(line.used for line in lines)
