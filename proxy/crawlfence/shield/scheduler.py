"""Gives requests their turn at one origin.

These always hold:

- A turn is in exactly one stage, and ends with one call of `finish`.
- No one waits while there is room.
- No one is refused unless the origin is overloaded, the queue is full or `MAX_WAIT` has passed.
"""

import math
from collections import Counter, deque
from collections.abc import Hashable

from crawlfence.core.lanes import RANKS, Lane, Rank
from crawlfence.shield.capacity import CALM_AFTER, AdaptiveCapacity, FixedCapacity
from crawlfence.shield.parking import Parking
from crawlfence.shield.queue import LaneQueue
from crawlfence.shield.responses import gives_asset
from crawlfence.shield.responsiveness import Responsiveness
from crawlfence.shield.shares import FIRST_REQUESTS, Shares
from crawlfence.shield.turn import ENDED, PARKED, REFUSED, RUNNING, WAITING, Turn

TICK = 0.05
MAX_WAIT = 30.0
"""Seconds that a request may wait while the origin shows no sign of overload."""
_BACKED_UP_AFTER = 1.0
_CLEARS_WITHIN = 5.0
_ANSWERS_PER_TICK = 16


class Scheduler:
    """Call `tick` every `TICK` seconds, unless it `is_at_rest`."""

    def __init__(self, fixed: int | None, workers: int, max_waiting: int) -> None:
        """Without a `fixed` capacity, it finds one. The `workers` divide it among them."""
        self._origin = Responsiveness()
        self.capacity: AdaptiveCapacity | FixedCapacity = (
            AdaptiveCapacity(self._origin, workers)
            if fixed is None
            else FixedCapacity(max(fixed // workers, 1))
        )
        self.max_waiting = max_waiting
        self.running: dict[Turn, None] = {}
        """In the order in which they began."""
        self.queue = LaneQueue()
        self.shares = Shares()
        self.is_overloaded = False
        self.room = self.capacity.limit
        """How many may run before a request needs a rank. 0 while anyone waits."""
        self._parking = Parking(self._origin)
        self._queue_sizes: deque[int] = deque(maxlen=round(1 / TICK))
        """At each tick of the last second, while the origin is suspect."""
        self._waiter: Turn | None = None
        self._answers: list[Turn] = []
        self._other_kinds: deque[Turn] = deque(maxlen=64)
        self._running_in: Counter[Lane] = Counter()
        """The running turns that have a rank."""
        self._waited_at = self._backed_up_at = self._heard_at = -math.inf

    @property
    def is_at_rest(self) -> bool:
        is_empty = not (self.running or self.queue.size or self._answers)
        return is_empty and self.capacity.is_at_rest and not self.is_overloaded

    def begin_at_once(self, turn: Turn) -> bool:
        """Begins the turn if there is room for everyone. If not, call `enter`."""
        running = self.running
        if len(running) < self.room:
            running[turn] = None
            return True
        return False

    def enter(self, turn: Turn, now: float) -> None:
        """Takes a turn that has a rank. It then runs, waits or is refused."""
        turn.stage = WAITING
        if turn.holder is not None and self.shares.open(turn.holder) > FIRST_REQUESTS:
            turn.rank = Rank.KNOWN_FURTHER
        self.queue.add(turn)
        oldest = None if self.capacity.is_suspect else next(iter(self.running), None)
        if oldest is not None and oldest.kind != turn.kind:
            # Those that are running may be long polls. A request of another kind finds that out.
            self._other_kinds.append(turn)
        self._fill(now)
        if turn.stage is WAITING:
            self._waited_at, self._waiter = now, turn
        if self.queue.size > self.max_waiting:
            self._refuse(self.queue.least_valued(), now)

    def note_upload_ended(self, turn: Turn, now: float) -> None:
        """The origin's work begins now, so the turn counts again."""
        turn.is_uploading = False
        if turn.stage is PARKED:
            self._parking.remove(turn)
            turn.was_parked = False
            self._run(turn, now)
        elif turn.stage is RUNNING:
            turn.since = now

    def finish(self, turn: Turn, response_head: bytes, now: float) -> None:
        """Ends a turn in any stage. `response_head` is empty if the origin did not answer."""
        stage = turn.stage
        if stage is RUNNING or stage is PARKED:
            turn.seconds = now - turn.since
            turn.response_head = response_head
            if len(self._answers) < _ANSWERS_PER_TICK:
                self._answers.append(turn)
        elif stage is not WAITING:
            return
        turn.stage = ENDED
        if stage is RUNNING:
            del self.running[turn]
            if turn.rank is not None:
                self._release(turn, now)
        elif stage is PARKED:
            self._parking.remove(turn)
        else:
            self.queue.remove(turn)
            self._close_share(turn, now)
            if turn.notify is not None:
                turn.notify()
        if not self.room:
            self._fill(now)

    def tick(self, now: float) -> None:
        capacity = self.capacity
        self._origin.note_answers(self._answers, is_calm=now - self._waited_at > CALM_AFTER)
        self._parking.note_answers(self._answers, now)
        if self._answers or not self.running:
            self._heard_at = now
        elif not self.is_overloaded:
            capacity.note_silence(now - self._heard_at)
        self._answers.clear()
        for turn in self._parking.choose(self.running, capacity.usual, self.is_overloaded, now):
            self._park(turn, now)

        if self.queue.size:
            self._waited_at, self._waiter = now, self.queue.least_valued()
        capacity.adjust(self.running, self._waiter, now)
        self._waiter = None
        self._fill(now)
        self._review_overload(now)
        for rank in RANKS:
            patience = rank.patience if self.is_overloaded else MAX_WAIT
            while (oldest := self.queue.oldest(rank)) and now - oldest.since >= patience:
                self._refuse(oldest, now)
        self._fill(now)

    def _review_overload(self, now: float) -> None:
        oldest = filter(None, map(self.queue.oldest, RANKS))
        is_backed_up = any(now - turn.since >= _BACKED_UP_AFTER for turn in oldest)
        if is_backed_up:
            self._backed_up_at = now
        if not self.capacity.is_suspect:
            self._queue_sizes.clear()
            self._end_overload()
        elif not self.is_overloaded:
            self._queue_sizes.append(self.queue.size)
            self.is_overloaded = is_backed_up and not self._may_clear_soon()
        elif now - self._backed_up_at > CALM_AFTER:
            self._end_overload()

    def _end_overload(self) -> None:
        if self.is_overloaded:
            self.is_overloaded = False
            self._queue_sizes.clear()
            self.shares.forget_idle()

    def _may_clear_soon(self) -> bool:
        """Whether the queue may be what a burst or a restart has left behind."""
        sizes = self._queue_sizes
        if isinstance(self.capacity, FixedCapacity):
            return False
        return len(sizes) != sizes.maxlen or sizes[-1] < (sizes[0] - sizes[-1]) * _CLEARS_WITHIN

    def _fill(self, now: float) -> None:
        queue, limit = self.queue, self.capacity.limit
        while queue.size and len(self.running) < limit:
            search_has_its_share = self._running_in[Lane.SEARCH] >= max(limit // 4, min(limit, 2))
            self._admit(queue.choose(search_has_its_share, self.is_overloaded), now)
        while queue.size and (turn := self._next_for_headroom()):
            self._admit(turn, now)
        self.room = 0 if queue.size or self.is_overloaded else limit

    def _next_for_headroom(self) -> Turn | None:
        queue, headroom = self.queue, self.capacity.headroom
        has_room = len(self.running) < self.capacity.limit + headroom
        # After a cut, more are running than the limit allows. Known visitors keep their room.
        if not has_room and self._running_in[Lane.KNOWN] >= headroom:
            return None
        known = queue.oldest(Rank.KNOWN) or queue.oldest(Rank.KNOWN_FURTHER)
        return known or (self._next_of_other_kind() if has_room else None)

    def _next_of_other_kind(self) -> Turn | None:
        while self._other_kinds:
            turn = self._other_kinds.popleft()
            if turn.stage is WAITING and not self.capacity.is_suspect:
                return turn
        return None

    def _admit(self, turn: Turn, now: float) -> None:
        self.queue.remove(turn)
        self._run(turn, now)
        if turn.notify is not None:
            turn.notify()

    def _run(self, turn: Turn, now: float) -> None:
        turn.stage, turn.since = RUNNING, now
        self.running[turn] = None
        if turn.rank is not None:
            self._running_in[turn.rank.lane] += 1

    def _park(self, turn: Turn, now: float) -> None:
        del self.running[turn]
        turn.stage, turn.was_parked = PARKED, True
        self._parking.add(turn, now)
        self._release(turn, now)
        if turn.abandon is not None:
            turn.abandon()

    def _refuse(self, turn: Turn, now: float) -> None:
        self.queue.remove(turn)
        turn.stage = REFUSED
        self._close_share(turn, now)
        if turn.notify is not None:
            turn.notify()

    def _release(self, turn: Turn, now: float) -> None:
        if turn.rank is not None:
            self._running_in[turn.rank.lane] -= 1
        holder = turn.holder
        self._close_share(turn, now)
        is_overdrawn = holder is not None and self.shares.is_overdrawn(holder, now)
        # An asset is slow only because it waited for a worker.
        if is_overdrawn and not (turn.was_parked or gives_asset(turn.response_head)):
            self._lower_further_requests(holder, now)

    def _lower_further_requests(self, holder: Hashable, now: float) -> None:
        for turn in self.queue.all_of(Rank.KNOWN_FURTHER):
            if turn.holder == holder:
                self.queue.remove(turn)
                self._close_share(turn, now)
                turn.rank, turn.since = Rank.NEW, now
                self.queue.add(turn)

    def _close_share(self, turn: Turn, now: float) -> None:
        if turn.holder is not None:
            self.shares.close(turn, self.capacity.limit, self.capacity.usual, now)
            turn.holder = None
