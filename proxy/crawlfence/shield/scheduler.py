"""Gives one worker's requests their turn at one origin, as the origin's `Capacity` orders.

These always hold:

- A turn is in exactly one stage, and ends with one call of `finish`.
- No one waits while there is room.
- No one is refused unless the origin is overloaded, the queue is full or `MAX_WAIT` has passed.
"""

from collections.abc import Callable, Hashable

from crawlfence.core.lanes import Lane, Standing
from crawlfence.core.templates import Templates
from crawlfence.shield.likeness import MIN_HISTORY, Ranking, Traits
from crawlfence.shield.messages import Orders, Outcome, Report, Sample, State
from crawlfence.shield.parking import POLL_AFTER, Parking
from crawlfence.shield.queue import LaneQueue, Line
from crawlfence.shield.responses import gives_asset, has_failed, is_html
from crawlfence.shield.shares import Shares
from crawlfence.shield.turn import ENDED, PARKED, REFUSED, RUNNING, WAITING, Turn

TICK = 0.1
MAX_WAIT = 60.0
"""Seconds that a request may wait while the origin is not overloaded."""
SETTLES_WITHIN = 60.0
"""An overload's first seconds, in which known visitors may still wait for `MAX_WAIT`."""
CHALLENGE_AFTER = 1.0
_SAMPLES_PER_TICK = 16
_VISITORS_PER_TICK = 64
_TEMPLATES_EVERY = 0.5
"""Seconds between copies. They change often on a new site, and a copy takes milliseconds."""
_IN_ORDER, _IN_ORDER_FOR = (Lane.KNOWN, Lane.SEARCH), 10.0
_STARVED_AFTER = 15.0
"""Seconds of waiting that earn every second turn, until there is an overload."""
_BUSY_VISITORS = {
    3: "a known visitor that has several requests open",
    9: "a known visitor that has many requests open",
}
"""From so many at once, all of a visitor's requests wait apart. A fleet's pile up like that."""
_RESUMED = "the end of an upload"
_GREEDY = Standing(Lane.NEW, "a known visitor that takes far more than its share")


class Scheduler:
    """Every `TICK` seconds, unless it `is_at_rest`, send its `report` and have it `obey`."""

    def __init__(
        self, orders: Orders, standing_of: Callable[[Turn], Standing], max_waiting: int
    ) -> None:
        """`standing_of` is for turns that began at once, so it must charge nothing."""
        self.orders = orders
        self.max_waiting = max_waiting
        self.running: dict[Turn, None] = {}
        """In the order in which they began."""
        self.queue = LaneQueue()
        self.room = orders.limit
        """How many may run before a request needs a standing. 0 while anyone waits."""
        self._standing_of = standing_of
        self._templates = Templates()
        self._templates_version = -1
        self._templates_at = self._not_overloaded_at = 0.0
        self._shares = Shares()
        self._holders: dict[Turn, Hashable] = {}
        self._parking = Parking()
        self._uncounted: set[Turn] = set()
        self._in_headroom: set[Turn] = set()
        """They leave the limit to the others. Or else a fleet of many shapes would take it all."""
        self._ranking: Ranking | None = None
        """It exists while the origin is not open."""
        self._is_turn_of_starved = False
        self._calm: list[Turn] = []
        self._asked: list[Turn] = []
        self._answered: list[Turn] = []
        self._at_once = self._joined = self._admitted = self._parked = 0

    @property
    def is_at_rest(self) -> bool:
        is_empty = not (self.running or self.queue.size or self._answered)
        return is_empty and self.orders.may_rest

    def begin_at_once(self, turn: Turn) -> bool:
        """Begins the turn if there is room for everyone. If not, call `enter`."""
        running = self.running
        if len(running) < self.room:
            running[turn] = None
            turn.stage = RUNNING
            self._at_once += 1
            return True
        return False

    def enter(self, turn: Turn, standing: Standing, now: float) -> None:
        """Takes a turn, which then runs, waits or is refused."""
        if (holder := standing.holder) is not None:
            if self._shares.is_exceeded(holder, now):
                standing = _GREEDY
            else:
                self._holders[turn] = holder
                standing = self._set_apart(standing, self._shares.open(holder, turn))
        self._classify(turn, standing)
        if self._ranking is not None and self._ranking.usual.requests >= MIN_HISTORY:
            turn.rank = self._ranking.rank(Traits.of(turn.request, turn.shape))
        self._wait(turn, now)

    def resume(self, turn: Turn, now: float) -> None:
        """The origin's work on a parked turn is about to begin, so it waits for room again."""
        self._parking.remove(turn)
        assert turn.standing is not None
        if (holder := turn.standing.holder) is not None:
            self._holders[turn] = holder
            self._shares.open(holder, turn)
        turn.standing, turn.was_parked = turn.standing._replace(meaning=_RESUMED), False
        self._wait(turn, now)

    def finish(self, turn: Turn, response_head: bytes, now: float) -> None:
        """Ends a turn in any stage. `response_head` is empty if the origin did not answer."""
        stage, turn.stage = turn.stage, ENDED
        if stage is RUNNING:
            turn.seconds, turn.response_head = now - turn.since, response_head
            del self.running[turn]
            if response_head and len(self._answered) < _SAMPLES_PER_TICK:
                self._answered.append(turn)
            if response_head and self.room and len(self._calm) < _VISITORS_PER_TICK:
                self._calm.append(turn)
            if turn.standing is not None:
                self._release(turn, now)
        elif stage is PARKED:
            turn.seconds, turn.response_head = now - turn.since, response_head
            self._parking.remove(turn)
        elif stage is WAITING:
            self._dismiss(turn, now)
        else:
            turn.stage = stage
            return
        if turn.standing is not None:
            self._parking.note_answer(turn, self.orders, now)
        if not self.room:
            self._fill(now)

    def report(self, now: float) -> Report:
        for turn in (*self.running, *self._answered):
            if turn.standing is None:
                self._classify(turn, self._standing_of(turn))
                if turn.stage is RUNNING:
                    self.queue.note_begun(turn)
        wants_templates = now - self._templates_at >= _TEMPLATES_EVERY
        requests = (turn.request for turn in self._asked)
        report = Report(
            asked=[(each.method, each.target, each.client) for each in requests],
            answers=[_answer_of(turn) for turn in self._answered if self._is_own_time(turn)],
            running=[self._pending(turn, now) for turn in self.running],
            waiting=self.queue.size,
            longest_wait=max((now - line.oldest.since for line in self.queue.lines()), default=0.0),
            arrived=self._at_once + self._joined,
            joined=self._joined,
            admitted=self._admitted,
            parked=self._parked,
            templates_version=self._templates_version if wants_templates else None,
            calm_visitors=[self._traits_of(t) for t in self._calm if not t.decision.is_crawler],
            wants_profile=self._ranking is None and self.orders.state is not State.OPEN,
            uploading=sum(turn.is_uploading for turn in self.running),
            has_full_queue=self.queue.size >= self.max_waiting,
        )
        self._calm, self._asked, self._answered = [], [], []
        self._at_once = self._joined = self._admitted = self._parked = 0
        return report

    def obey(self, orders: Orders, now: float) -> None:
        if orders.since != self.orders.since:
            self._uncounted = set(self._reported()) if orders.state is State.MEASURING else set()
            self._in_headroom = set()
        if orders.templates is not None:
            self._templates, self._templates_version = orders.templates, orders.templates.version
            self._templates_at = now
            self._rename_shapes()
        if self.orders.state is not State.OPEN and orders.state is State.OPEN:
            self._shares.forget_idle()
        if orders.state is State.OPEN:
            self._ranking = None
        elif orders.profile is not None:
            self._ranking = Ranking(orders.profile)
        self.orders = orders
        if not orders.is_overloaded:
            self._not_overloaded_at = now
        for turn, is_shown in self._parking.choose(self._reported(), orders, now):
            # The site's own polls keep coming in a flood, and must not end its measurement.
            self._parked += is_shown or turn in self._uncounted
            self._park(turn, now)
        self.queue.tick()
        self._fill(now)
        self._refuse_overdue(now)
        self._fill(now)

    def _set_apart(self, standing: Standing, open_turns: list[Turn]) -> Standing:
        """The standing of a known visitor's newest turn. Its waiting turns move along with it."""
        for least, meaning in _BUSY_VISITORS.items():
            if len(open_turns) >= least:
                standing = standing._replace(meaning=meaning)
        if len(open_turns) in _BUSY_VISITORS:
            for turn in open_turns:
                if turn.stage is WAITING and turn.standing and turn.standing.meaning != _RESUMED:
                    self.queue.remove(turn)
                    turn.standing = standing
                    self.queue.put_back(turn)
        return standing

    def _rename_shapes(self) -> None:
        """A line under an old name would never have a request running, and so would go first."""
        queue = self.queue
        for turn in self._reported():
            queue.note_ended(turn, 0.0)
            self._name_shape(turn)
            queue.note_begun(turn)
        for line in queue.lines():
            if line.oldest.shape != self._shape_of(line.oldest):
                for turn in list(line.waiting):
                    queue.remove(turn)
                    self._name_shape(turn)
                    queue.put_back(turn)

    def _reported(self) -> list[Turn]:
        """The running turns, but for those that have begun at once since the report."""
        return [turn for turn in self.running if turn.standing is not None]

    def _pending(self, turn: Turn, now: float) -> Sample:
        # A client must not be able to make the origin look late.
        seconds = 0.0 if turn.is_uploading else now - turn.since
        may_be_idle = self._parking.may_be_idle(turn, now)
        return Sample(turn.since, seconds, turn.kind, Outcome.PENDING, may_be_idle)

    def _is_own_time(self, turn: Turn) -> bool:
        """False if the origin waited: for a body that did not come, or for a poll's news."""
        gave_up = turn.is_uploading and turn.response_head.startswith(b"HTTP/1.1 4")
        return not gave_up and not self._parking.is_poll(turn)

    def _classify(self, turn: Turn, standing: Standing) -> None:
        turn.standing = standing
        self._name_shape(turn)
        if len(self._asked) < _SAMPLES_PER_TICK:
            self._asked.append(turn)

    def _name_shape(self, turn: Turn) -> None:
        turn.shape = self._shape_of(turn)

    def _shape_of(self, turn: Turn) -> str:
        return self._templates.shape_of(turn.request.method, turn.request.target)

    def _traits_of(self, turn: Turn) -> Traits:
        if not turn.shape:
            self._name_shape(turn)
        return Traits.of(turn.request, turn.shape)

    def _wait(self, turn: Turn, now: float) -> None:
        turn.stage, turn.since = WAITING, now
        self.queue.add(turn)
        self._joined += 1
        self._fill(now)
        if self.queue.size > self.max_waiting:
            self._refuse(self.queue.least_valued(), now)

    def _fill(self, now: float) -> None:
        queue, orders = self.queue, self.orders
        while queue.size and (turn := self._next_turn(now)):
            self._admit(turn, now)
        is_open = orders.state is State.OPEN and not orders.is_overloaded
        self.room = orders.limit if is_open and not queue.size else 0

    def _next_turn(self, now: float) -> Turn | None:
        """The request that may begin now, if any."""
        queue, orders = self.queue, self.orders
        known = queue.lanes[Lane.KNOWN]
        counted = len(self.running) - len(self._uncounted)
        if counted - len(self._in_headroom) < orders.limit:
            return self._starved(now) or self._next_in_lane(queue.next_lane(orders.limit), now)
        if known.waiting and known.running < orders.known_room:
            return self._next_in_lane(Lane.KNOWN, now)
        has_headroom = counted < orders.limit + orders.headroom or self._needs_witness(counted, now)
        return self._next_for_headroom(now) if has_headroom else None

    def _starved(self, now: float) -> Turn | None:
        """In a rush, one lane must not bear all the waiting. That would look like an overload."""
        if self.orders.state is not State.FULL or self.orders.is_overloaded:
            return None
        self._is_turn_of_starved = not self._is_turn_of_starved
        oldest = min((line.oldest for line in self.queue.lines()), key=lambda turn: turn.since)
        return oldest if self._is_turn_of_starved and now - oldest.since > _STARVED_AFTER else None

    def _next_for_headroom(self, now: float) -> Turn | None:
        """One that looks like a usual visitor, or else one whose line hardly uses the origin."""
        queue, orders = self.queue, self.orders
        line = queue.lightest_line()
        lane = line.lane if line else queue.first_lane_with_ranks()
        turn = queue.likest(lane) if lane else None
        if turn is None and line:
            turn = self._next_in_line(line, now)
        if turn is None:
            return None
        is_extra = orders.state is State.FULL or turn.rank is not None
        if is_extra and len(self._in_headroom) < orders.headroom:
            self._in_headroom.add(turn)
        return turn

    def _next_in_lane(self, lane: Lane, now: float) -> Turn:
        """Not by rank while we measure, since the probes must be of those that fill the origin."""
        likest = self.queue.likest(lane) if self.orders.state is State.FULL else None
        return likest or self._next_in_line(self.queue.next_line(lane), now)

    def _next_in_line(self, line: Line, now: float) -> Turn:
        # Not all can be served. The newest is the least likely to have given up.
        is_in_order = line.lane in _IN_ORDER and now - line.oldest.since < _IN_ORDER_FOR
        takes_newest = self.orders.is_overloaded and not is_in_order
        return next(reversed(line.waiting)) if takes_newest else line.oldest

    def _needs_witness(self, counted: int, now: float) -> bool:
        """Whether long polls may have taken all the room. One more request will show that."""
        orders = self.orders
        return counted == orders.limit + orders.headroom and all(
            now - turn.since >= POLL_AFTER and self._parking.may_be_idle(turn, now)
            for turn in reversed(self.running)
        )

    def _admit(self, turn: Turn, now: float) -> None:
        self.queue.remove(turn)
        if now > turn.since:
            # Its shape may have been learned while it waited.
            self._name_shape(turn)
        self.queue.note_begun(turn)
        self._admitted += 1
        turn.stage, turn.since = RUNNING, now
        self.running[turn] = None
        if turn.notify is not None:
            turn.notify()

    def _park(self, turn: Turn, now: float) -> None:
        del self.running[turn]
        turn.stage, turn.was_parked = PARKED, True
        self._release(turn, now)
        if turn.abandon is not None:
            turn.abandon()

    def _release(self, turn: Turn, now: float) -> None:
        """Call it when a turn that has a standing stops running."""
        self.queue.note_ended(turn, turn.seconds)
        self._uncounted.discard(turn)
        self._in_headroom.discard(turn)
        # An asset is slow only because it waited for a worker. So is a page while we drain.
        is_own_time = self.orders.state is not State.MEASURING and not gives_asset(
            turn.response_head
        )
        self._close_share(turn, turn.seconds if is_own_time else 0.0, now)

    def _refuse_overdue(self, now: float) -> None:
        # Polls are not a backlog. It takes a witness or a few seconds to tell.
        all_may_be_idle = all(self._parking.may_be_idle(turn, now) for turn in self.running)
        is_overloaded = self.orders.is_overloaded and not all_may_be_idle
        is_settling = now - self._not_overloaded_at < SETTLES_WITHIN and not self.orders.is_stated
        for line in self.queue.lines():
            may_refuse = is_overloaded and not (is_settling and line.lane is Lane.KNOWN)
            while line.waiting and now - line.oldest.since >= _patience(line.oldest, may_refuse):
                self._refuse(line.oldest, now)

    def _refuse(self, turn: Turn, now: float) -> None:
        turn.stage = REFUSED
        self._dismiss(turn, now)

    def _dismiss(self, turn: Turn, now: float) -> None:
        self.queue.remove(turn)
        self._close_share(turn, 0.0, now)
        if turn.notify is not None:
            turn.notify()

    def _close_share(self, turn: Turn, seconds: float, now: float) -> None:
        if (holder := self._holders.pop(turn, None)) is not None:
            self._shares.close(holder, turn, seconds, self.orders.limit, now)


def _patience(turn: Turn, is_overloaded: bool) -> float:
    assert turn.standing is not None
    # An upload that has come this far should not have to be sent again.
    if not is_overloaded or turn.standing.meaning == _RESUMED:
        return MAX_WAIT
    return CHALLENGE_AFTER if turn.standing.gets_challenge else turn.standing.lane.patience


def _answer_of(turn: Turn) -> Sample:
    head = turn.response_head
    outcome = Outcome.ASSET if gives_asset(head) else Outcome.PAGE
    outcome = Outcome.FAILED if has_failed(head) else outcome
    may_be_idle = turn.may_be_long_poll and outcome is Outcome.PAGE and not is_html(head)
    return Sample(turn.since, turn.seconds, turn.kind, outcome, may_be_idle)
