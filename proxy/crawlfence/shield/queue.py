"""The requests that wait for the origin, and the order in which they get their turn."""

from collections import OrderedDict
from collections.abc import Iterator

from crawlfence.core.lanes import Lane, Rank
from crawlfence.shield.turn import Turn

_MAX_PASSED_OVER = {Rank.SEARCH: 3, Rank.SOLVED_DISALLOWED: 3, Rank.NEW: 7}
"""The guaranteed shares. After this many turns have gone to others, the next goes to this rank."""
_IN_ORDER_OF_ARRIVAL = (Lane.KNOWN, Lane.SEARCH)


class LaneQueue:
    """One queue for each rank. Every operation takes constant time."""

    def __init__(self) -> None:
        self.size = 0
        self._queues = {rank: OrderedDict[Turn, None]() for rank in Rank}
        self._passed_over = dict.fromkeys(_MAX_PASSED_OVER, 0)

    def add(self, turn: Turn) -> None:
        self._queue_of(turn)[turn] = None
        self.size += 1

    def remove(self, turn: Turn) -> None:
        del self._queue_of(turn)[turn]
        self.size -= 1

    def sizes(self) -> Iterator[tuple[Lane, int]]:
        return ((rank.lane, len(queue)) for rank, queue in self._queues.items())

    def oldest(self, rank: Rank) -> Turn | None:
        return next(iter(self._queues[rank]), None)

    def all_of(self, rank: Rank) -> list[Turn]:
        return list(self._queues[rank])

    def least_valued(self) -> Turn:
        """The oldest of the lowest rank. The queue must not be empty."""
        return next(iter(next(filter(None, reversed(self._queues.values())))))

    def choose(self, search_has_its_share: bool, is_backed_up: bool) -> Turn:
        """The one that goes next. The queue must not be empty."""
        waiting = [rank for rank, queue in self._queues.items() if queue]
        if search_has_its_share and Rank.SEARCH in waiting:
            people = [rank for rank in waiting if rank.lane not in (Lane.SEARCH, Lane.SPARE)]
            waiting = people or waiting
        passed_over = self._passed_over
        owed = (rank for rank, most in _MAX_PASSED_OVER.items() if passed_over[rank] >= most)
        chosen = next((rank for rank in owed if rank in waiting), waiting[0])
        for rank in passed_over:
            passed_over[rank] = passed_over[rank] + 1 if rank in waiting else 0
        if chosen in passed_over:
            passed_over[chosen] = 0
        queue = self._queues[chosen]
        # Not all can be served. The newest is the least likely to have given up.
        takes_newest = is_backed_up and chosen.lane not in _IN_ORDER_OF_ARRIVAL
        return next(reversed(queue) if takes_newest else iter(queue))

    def _queue_of(self, turn: Turn) -> OrderedDict[Turn, None]:
        assert turn.rank is not None
        return self._queues[turn.rank]
