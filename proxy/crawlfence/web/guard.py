"""Puts a scheduler in front of each shielded origin, and connects it to the origin's capacity."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from time import monotonic

from crawlfence.core.actions import REFUSALS, Action
from crawlfence.core.decision import Decision, Reason
from crawlfence.core.lanes import Lane, Standing
from crawlfence.core.metrics import Metric, Series
from crawlfence.core.networks import Address
from crawlfence.core.policy import Site
from crawlfence.core.request import Request
from crawlfence.engine import Engine
from crawlfence.shield.capacity import PROBE_LIMIT
from crawlfence.shield.messages import Orders, Report
from crawlfence.shield.origins import OriginKey
from crawlfence.shield.scheduler import TICK, Scheduler
from crawlfence.shield.triage import is_challenged_if_refused
from crawlfence.shield.turn import REFUSED, WAITING, Turn
from crawlfence.tasks import SharedTasks
from crawlfence.telemetry.tally import Tally
from crawlfence.web import tickets
from crawlfence.web.batch import Batch
from crawlfence.web.driver import Wakeup
from crawlfence.web.snapshot import Snapshot

RETRY_AFTER = 10.0
_CHALLENGE: tuple[Action, Reason, float] = Action.CHALLENGE, "challenge", 0.0
_SHED: tuple[Action, Reason, float] = Action.SHED, "overload", RETRY_AFTER
MAX_SAMPLED = 16
"""Requests in each tick whose lane is counted although they did not have to wait."""
_MAX_NOTED = 16_384
_NOTED_PER_TICK = 100
"""Beyond these, an address waits for one of its later requests."""
_NOTE_AGAIN_AFTER = 60.0
ORDERS_WITHIN = 1.0
"""Seconds after which a scheduler goes on with the orders that it has."""
log = logging.getLogger(__name__)

AskCapacity = Callable[[OriginKey, Report], Awaitable[Orders]]
"""Sends a report to the main process. Raises ConnectionError if that has gone."""


class Guard:
    """One site's use of a scheduler. Sites that have the same origin share the scheduler."""

    def __init__(
        self, site: Site, clock: "SchedulerClock", current: Callable[[], Snapshot], tally: Tally
    ) -> None:
        assert site.shield is not None
        self.site = site
        self.clock = clock
        self.scheduler = clock.scheduler
        self._shield = site.shield
        self._current = current
        self._tally = tally
        self._sample: list[Turn] = []
        self._admitted = 0
        self._served: list[Request] = []
        self._noted: set[Address | None] = set()
        self._noted_until = 0.0
        # Alerts use these, and `increase()` sees the first event only if they start at zero.
        tally.events[Metric.SHIELD_REQUESTS, site.name, Lane.SEARCH, "shed"] += 0
        tally.events[Metric.CHALLENGES, site.name, "looping"] += 0

    def begin_at_once(self, turn: Turn) -> bool:
        """Begins the turn if there is room for everyone. If not, call `wait_for_turn`."""
        if not self.scheduler.begin_at_once(turn):
            return False
        self._start_clock()
        self._admitted += 1
        if self._admitted <= MAX_SAMPLED:
            self._sample.append(turn)
        return True

    async def wait_for_turn(self, turn: Turn, batch: Batch) -> bool:
        """Returns whether the request may go to the origin.

        In observe mode it always may, at once. Its turn then waits without it.
        """
        engine, request = self._current().engine, turn.request
        standing = engine.standing(request, turn.decision, spend=True)
        if standing.gets_challenge and await self._redeem_mark(engine, turn):
            standing = engine.standing(request, turn.decision, spend=True)
        self._start_clock()
        self.scheduler.enter(turn, standing, monotonic())
        if turn.stage is not WAITING:
            self._conclude(turn, "admitted")
        elif self.site.observe:
            turn.notify = partial(self._conclude, turn, "waited")
        else:
            wakeup = Wakeup()
            turn.notify = partial(batch.call_soon, wakeup.fire)
            try:
                await wakeup
            finally:
                # Also if the client has left.
                self._conclude(turn, "waited")
        return self.site.observe or turn.stage is not REFUSED

    def resume(self, turn: Turn) -> None:
        """Has a parked turn wait for room again. The clock may have stopped meanwhile."""
        self._start_clock()
        self.scheduler.resume(turn, monotonic())

    def _start_clock(self) -> None:
        if not self.clock.is_running:
            self.clock.start()

    async def _redeem_mark(self, engine: Engine, turn: Turn) -> bool:
        """Only a request that may soon be challenged waits for the store to look for its mark."""
        if self.site.observe or not self.scheduler.orders.is_overloaded:
            return False
        return await tickets.redeem_mark(engine, self.site, turn.request)

    def _conclude(self, turn: Turn, outcome: str) -> None:
        """Counts a turn whose wait is over, and changes its decision if it was refused."""
        standing, allowed = turn.standing, turn.decision
        assert standing is not None
        turn.notify = None
        if turn.stage is REFUSED:
            challenges = standing.gets_challenge or is_challenged_if_refused(turn.request, allowed)
            action, reason, wait = _CHALLENGE if challenges else _SHED
            refusal = Decision(
                allowed.site,
                allowed.bot,
                allowed.evidence,
                action=action,
                reason=reason,
                observed=self.site.observe,
                wait=wait,
                ruling=allowed.ruling,
            )
            outcome = refusal.action_label
            # In observe mode, a refusal by the rules is the one that would have happened.
            if not (refusal.observed and allowed.action in REFUSALS):
                turn.decision = refusal
        self._tally.events[Metric.SHIELD_REQUESTS, self.site.name, standing.lane, outcome] += 1

    def note_served(self, turn: Turn) -> None:
        """Call it when the origin has answered without an error."""
        request = turn.request
        if request.client in self._noted and turn.since < self._noted_until:
            return
        if len(self._served) >= _NOTED_PER_TICK:
            return
        # A flood must not make its own addresses known.
        if self.scheduler.room and not turn.decision.is_crawler:
            self._served.append(request)

    def catch_up(self) -> None:
        """Does the work that requests have left for later. It is quicker in one run."""
        self._count_admitted()
        self._note_addresses()

    def _note_addresses(self) -> None:
        served, self._served = self._served, []
        now, known_after = monotonic(), self._shield.known_after
        if now >= self._noted_until or len(self._noted) >= _MAX_NOTED:
            self._noted.clear()
            self._noted_until = now + min(known_after / 10, _NOTE_AGAIN_AFTER)
        engine = self._current().engine
        for request in served:
            if request.client is None or request.client in self._noted:
                continue
            self._noted.add(request.client)
            if not engine.verifier.is_hidden(self.site, request):
                engine.shield_memory.note_served(self.site, known_after, request.client)

    def _count_admitted(self) -> None:
        """Counts the requests that began at once. Under heavy traffic, a sample stands for all."""
        sample, self._sample = self._sample, []
        admitted, self._admitted = self._admitted, 0
        engine = self._current().engine
        for index, turn in enumerate(sample):
            # This also keeps a copy of robots.txt at hand, for when a flood begins.
            standing = turn.standing or engine.standing(turn.request, turn.decision, spend=False)
            series = Metric.SHIELD_REQUESTS, self.site.name, standing.lane, "admitted"
            self._tally.events[series] += (admitted + index) // len(sample)

    def gauges(self) -> Iterator[tuple[Series, float]]:
        scheduler, orders, site = self.scheduler, self.scheduler.orders, self.site.name
        yield (Metric.SHIELD_CAPACITY, site), orders.limit
        yield (Metric.SHIELD_RUNNING, site), len(scheduler.running)
        yield (Metric.SHIELD_OVERLOADED, site), orders.is_overloaded
        yield (Metric.SHIELD_STATE, site, orders.state, orders.cause), 1
        for lane, use in scheduler.queue.lanes.items():
            yield (Metric.SHIELD_WAITING, site, lane), use.waiting


class SchedulerClock:
    """Has one scheduler report and obey, for as long as it has something to do."""

    def __init__(self, key: OriginKey, scheduler: Scheduler, ask: AskCapacity) -> None:
        self.scheduler = scheduler
        self.guards: list[Guard] = []
        self.is_running = False
        self._key = key
        self._ask = ask
        self._tasks = SharedTasks()
        self._is_failing = False

    def start(self, wait: float = TICK) -> None:
        self.is_running = True
        self._tasks.start(object(), partial(self._run, wait))

    async def close(self) -> None:
        await self._tasks.close()

    async def _run(self, wait: float) -> None:
        try:
            with suppress(ConnectionError):
                await asyncio.sleep(wait)
                while await self._tick():
                    await asyncio.sleep(TICK)
        finally:
            self.is_running = False

    async def _tick(self) -> bool:
        """Returns whether there is more to do."""
        scheduler, before = self.scheduler, self.scheduler.orders
        orders = await self._next_orders()
        scheduler.obey(orders, monotonic())
        for guard in self.guards:
            guard.catch_up()
        if orders.is_overloaded and not before.is_overloaded:
            log.warning("The origin %s is overloaded; the lowest lanes are shed.", self._key.origin)
        elif before.is_overloaded and not orders.is_overloaded:
            log.info("The origin %s is no longer overloaded.", self._key.origin)
        return not scheduler.is_at_rest

    async def _next_orders(self) -> Orders:
        """The old ones if no new ones come. Without a tick, no one's wait would ever run out."""
        try:
            async with asyncio.timeout(ORDERS_WITHIN):
                orders = await self._ask(self._key, self.scheduler.report(monotonic()))
        except ConnectionError:
            raise
        except Exception as error:
            if not self._is_failing:
                log.warning(
                    "The shield of %s got no new limit, and keeps its last one.",
                    self._key.origin,
                    exc_info=not isinstance(error, TimeoutError),
                )
            self._is_failing = True
            return self.scheduler.orders
        self._is_failing = False
        return orders


class Guards:
    """The guard of each site that has lanes. A reload keeps the schedulers that still fit."""

    def __init__(
        self, current: Callable[[], Snapshot], ask: AskCapacity, tally: Tally, max_clients: int
    ) -> None:
        self._current = current
        self._ask = ask
        self._tally = tally
        self._max_clients = max_clients
        self._clocks: dict[OriginKey, SchedulerClock] = {}
        self.by_site: dict[str, Guard] = {}
        self.update()

    def update(self) -> None:
        """Call it after each reload."""
        self.catch_up()
        config = self._current().config
        settings, old_clocks = config.settings, self._clocks
        # Requests that wait must leave connections for those that would go first.
        max_waiting = min(settings.limits.connections, self._max_clients) // 2
        self._clocks, self.by_site = {}, {}
        for site in config.policy.sites:
            if (key := OriginKey.of(site)) is None:
                continue
            if key not in self._clocks:
                self._clocks[key] = old_clocks.get(key) or self._new_clock(key, settings.workers)
                self._clocks[key].guards = []
            clock = self._clocks[key]
            self.by_site[site.name] = Guard(site, clock, self._current, self._tally)
            clock.guards.append(self.by_site[site.name])
            clock.scheduler.max_waiting = max_waiting

    def catch_up(self) -> None:
        for guard in self.by_site.values():
            guard.catch_up()

    async def close(self) -> None:
        await asyncio.gather(*(clock.close() for clock in self._clocks.values()))

    def gauges(self) -> Iterator[tuple[Series, float]]:
        for guard in self.by_site.values():
            yield from guard.gauges()

    def _new_clock(self, key: OriginKey, workers: int) -> SchedulerClock:
        # A flood may be going on, so the limit is low until the first orders come.
        first_orders = Orders(limit=max(key.fixed // workers, 1) if key.fixed else PROBE_LIMIT)
        clock = SchedulerClock(key, Scheduler(first_orders, self._standing_of, 0), self._ask)
        clock.start(wait=0)
        return clock

    def _standing_of(self, turn: Turn) -> Standing:
        return self._current().engine.standing(turn.request, turn.decision, spend=False)
