"""Origins and visitors on a fake clock, around the real schedulers, capacity and shapes."""

import heapq
import itertools
import math
import random
from collections import defaultdict, deque
from dataclasses import dataclass

from crawlfence.core.decision import Decision
from crawlfence.core.lanes import Lane, Standing
from crawlfence.core.request import Request
from crawlfence.core.shapes import Shapes
from crawlfence.shield.capacity import Capacity
from crawlfence.shield.likeness import Profile
from crawlfence.shield.scheduler import TICK, Scheduler
from crawlfence.shield.turn import REFUSED, RUNNING, WAITING, Turn
from tests.shield.readers import HOST

HTML = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CSS = b"HTTP/1.1 200 OK\r\nContent-Type: text/css\r\n"
JSON = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Type: text/html\r\n"

KNOWN = Standing(Lane.KNOWN, "known")
SEARCH = Standing(Lane.SEARCH, "search")
SOLVED = Standing(Lane.CHECKED, "solved")
WAITED = Standing(Lane.CHECKED, "waited")
NEW = Standing(Lane.NEW, "a tool")
NEW_PAGE = Standing(Lane.NEW, "a page load", gets_challenge=True)
SPARE = Standing(Lane.SPARE, "a tool")
SPARE_PAGE = Standing(Lane.SPARE, "a page load", gets_challenge=True)


_PAGE_LOAD, _FETCH = {"accept": "text/html"}, {"accept": "*/*"}
_ALLOWED = Decision(None)


@dataclass(slots=True)
class Visit:
    """One request, and what became of it."""

    began: float
    cost: float
    seconds: float = math.inf
    """Endless if it was never served."""
    refused: bool = False
    refused_at: float = math.inf


class Workers:
    """An origin with a number of workers, and a queue before them. A full queue gives 502."""

    def __init__(self, world, count, backlog=math.inf):
        self.world, self.free, self.backlog, self.queue = world, count, backlog, deque()

    def work(self, cost, done):
        if self.free <= 0 and len(self.queue) >= self.backlog:
            self.world.after(0.001, lambda: done(BAD_GATEWAY))
            return
        self.queue.append((cost, done))
        self._next()

    def pause(self, seconds):
        self.free -= 10_000
        self.world.after(seconds, self._resume)

    def _next(self):
        while self.free > 0 and self.queue:
            cost, done = self.queue.popleft()
            self.free -= 1
            self.world.after(cost * self.world.slowdown, lambda done=done: self._finish(done))

    def _finish(self, done):
        self.free += 1
        self._next()
        done()

    def _resume(self):
        self.free += 10_000
        self._next()


class Cores:
    """An origin that works on all requests at once, and shares its processors among them."""

    def __init__(self, world, count):
        self.world, self.count, self.jobs = world, count, []
        self._progress = self._updated_at = 0.0
        """The work that a job has had, if it has run since the start."""
        self._order, self._plan = itertools.count(), None

    def work(self, cost, done):
        self._catch_up()
        ends_at = self._progress + cost * self.world.slowdown
        heapq.heappush(self.jobs, (ends_at, next(self._order), done))
        self._plan_next_end()

    def pause(self, seconds):
        count = self.count
        self._set_count(0)
        self.world.after(seconds, lambda: self._set_count(count))

    def _set_count(self, count):
        self._catch_up()
        self.count = count
        self._plan_next_end()

    def _speed(self):
        return min(1, self.count / len(self.jobs)) if self.jobs else 0

    def _catch_up(self):
        self._progress += (self.world.now - self._updated_at) * self._speed()
        self._updated_at = self.world.now

    def _plan_next_end(self):
        plan = self._plan = object()
        if self._speed():
            seconds = max(self.jobs[0][0] - self._progress, 0) / self._speed()
            self.world.after(seconds, lambda: plan is self._plan and self._finish())

    def _finish(self):
        self._catch_up()
        _, _, done = heapq.heappop(self.jobs)
        self._plan_next_end()
        done()


class World:
    """The clock, an origin, the shield before it, and the record of all visits."""

    def __init__(self, origin, size, seed=0, capacity=None, processes=1, shield=True, **options):
        self.now, self.random = 1000.0, random.Random(seed)
        self.slowdown, self.is_down = 1, False
        self.observes = options.pop("observes", False)
        self.origin = origin(self, size, **options)
        self.visits = defaultdict(list)
        self.capacity = Capacity(Shapes(), Profile(), capacity, processes, self.observes)
        self.schedulers = [
            Scheduler(self.capacity.orders_for(None), lambda turn: turn.true_standing, 5000)
            for _ in range(processes if shield else 0)
        ]
        self._start = self.now
        self._events, self._order = [], itertools.count()
        # Its own generator, so that the visitors are the same whatever the shield does.
        self._balancer = random.Random(seed)
        for number, scheduler in enumerate(self.schedulers):
            self.after(TICK * number / processes, lambda each=scheduler: self._tick(each))

    @property
    def elapsed(self):
        return self.now - self._start

    def after(self, seconds, action):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action))

    def at(self, moment, action):
        self.after(moment - self.elapsed, action)

    def run(self, until):
        while self._events and self._events[0][0] <= self._start + until:
            self.now, _, action = heapq.heappop(self._events)
            action()

    def stream(self, rate, start, end, action):
        """Calls the action at random moments, `rate` times a second on average."""
        moments = random.Random(self.random.random())

        def plan(last):
            if (moment := last + moments.expovariate(rate)) < end:
                self.at(moment, lambda: (action(), plan(moment)))

        plan(start)

    def ask(self, who, standing, cost, path="/page", *, head=HTML, idle=False, **options):
        """Sends a request. `idle` is one that needs no worker.

        `then` is the standing with which it returns from a challenge. `next` is called at its end.
        """
        visit = options.pop("visit", None)
        if visit is None:
            self.visits[who].append(visit := Visit(self.elapsed, cost))
        headers = _PAGE_LOAD if head is HTML and standing not in (NEW, SPARE) else _FETCH
        client = options.get("client") or self._balancer.getrandbits(32)
        if referer := options.get("referer"):
            headers = headers | {"referer": referer}
        request = Request("GET", HOST, path, options.get("agent", ""), client, headers=headers)
        turn = Turn(request, _ALLOWED, self.now)
        turn.true_standing = standing
        scheduler = self._balancer.choice(self.schedulers) if self.schedulers else None
        go_on = options.get("next", lambda: None)

        def answered(answer=head):
            if scheduler:
                scheduler.finish(turn, answer, self.now)
            if answer is not BAD_GATEWAY:
                visit.seconds = self.elapsed - visit.began
            go_on()

        def proceed():
            if turn.stage is RUNNING and self.is_down:
                self.after(0.001, lambda: answered(BAD_GATEWAY))
            elif turn.stage is RUNNING:
                self.after(cost, answered) if idle else self.origin.work(cost, answered)
            elif turn.stage is REFUSED:
                visit.refused, visit.refused_at = True, self.elapsed
                then = standing.gets_challenge and options.pop("then", None)
                retry = lambda: self.ask(who, then, cost, path, visit=visit, **options)  # noqa: E731
                self.after(0.2 if then is SOLVED else 2, retry if then else go_on)

        if scheduler is None:
            turn.stage = RUNNING
        if scheduler is None or scheduler.begin_at_once(turn):
            proceed()
            return
        if self.observes:
            turn.notify = lambda: setattr(visit, "refused", turn.stage is REFUSED)
            scheduler.enter(turn, standing, self.now)
            self.origin.work(cost, answered)
            return
        turn.notify = proceed
        scheduler.enter(turn, standing, self.now)
        if turn.stage is WAITING and options.get("patience"):
            leave = lambda: turn.stage is WAITING and scheduler.finish(turn, b"", self.now)  # noqa: E731
            self.after(options["patience"], leave)

    def times(self, who, since=0.0):
        """How long each visit took, in order."""
        return sorted(visit.seconds for visit in self.visits[who] if visit.began >= since)

    def refusals(self, *whom, since=0.0):
        visits = itertools.chain(*(self.visits[who] for who in whom or self.visits))
        return sum(visit.refused for visit in visits if visit.began >= since)

    def _tick(self, scheduler):
        if not scheduler.is_at_rest:
            orders = self.capacity.hear(scheduler, scheduler.report(self.now), self.now)
            scheduler.obey(orders, self.now)
        self.after(TICK, lambda: self._tick(scheduler))


def percentile(times, percent):
    return times[min(len(times) * percent // 100, len(times) - 1)]
