"""Origins and visitors on a fake clock, around the real scheduler."""

import heapq
import itertools
import random
from collections import defaultdict, deque
from dataclasses import dataclass

from crawlfence.core.decision import Decision
from crawlfence.core.lanes import Rank
from crawlfence.core.request import Request
from crawlfence.shield.scheduler import TICK, Scheduler
from crawlfence.shield.turn import REFUSED, RUNNING, Turn

HTML = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CSS = b"HTTP/1.1 200 OK\r\nContent-Type: text/css\r\n"
JSON = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"


@dataclass
class Visit:
    """One request, and what became of it."""

    began: float
    seconds: float | None = None
    refused: bool = False


class Workers:
    """An origin with a number of workers, and a queue before them."""

    def __init__(self, world, count):
        self.world, self.free, self.queue = world, count, deque()

    def work(self, cost, done):
        self.queue.append((cost, done))
        self._next()

    def _next(self):
        while self.free > 0 and self.queue:
            cost, done = self.queue.popleft()
            self.free -= 1
            self.world.after(cost, lambda done=done: self._finish(done))

    def _finish(self, done):
        self.free += 1
        self._next()
        done()

    def pause(self, seconds):
        self.free -= 10_000
        self.world.after(seconds, self._resume)

    def _resume(self):
        self.free += 10_000
        self._next()


class Cores:
    """An origin that works on all requests at once, and shares its processors among them."""

    STEP = 0.005

    def __init__(self, world, count):
        self.world, self.count, self.jobs = world, count, []

    def work(self, cost, done):
        if not self.jobs:
            self.world.after(self.STEP, self._step)
        self.jobs.append([cost, done])

    def _step(self):
        for job in self.jobs:
            job[0] -= self.STEP * min(1, self.count / len(self.jobs))
        finished = [done for left, done in self.jobs if left <= 0]
        self.jobs = [job for job in self.jobs if job[0] > 0]
        if self.jobs:
            self.world.after(self.STEP, self._step)
        for done in finished:
            done()


class World:
    """The clock, the schedulers of one or more processes, and the record of all visits."""

    def __init__(self, origin, size, seed=0, capacity=None, processes=1):
        self.now, self.random = 0.0, random.Random(seed)
        self.origin = origin(self, size)
        self.visits = defaultdict(list)
        self.schedulers = [Scheduler(capacity, processes, 5000) for _ in range(processes)]
        self._events, self._order = [], itertools.count()
        self._tick()

    def after(self, seconds, action):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action))

    def run(self, until):
        while self._events[0][0] <= until:
            self.now, _, action = heapq.heappop(self._events)
            action()

    def stream(self, rate, start, end, action):
        """Calls the action at random moments, `rate` times a second on average."""
        moment = start
        while (moment := moment + self.random.expovariate(rate)) < end:
            self.after(moment - self.now, action)

    def ask(self, who, rank, cost, path="/page", *, holder=None, idle=False, then=None, **options):
        """`idle` is a request that needs no worker. A challenged one returns with rank `then`."""
        visit = options.pop("visit", None) or Visit(self.now)
        if visit.began == self.now:
            self.visits[who].append(visit)
        scheduler = self.random.choice(self.schedulers)
        is_page = options.get("is_page", True)
        headers = {"accept": "text/html" if is_page else "*/*"}
        turn = Turn(Request("GET", "", path, "", headers=headers), Decision(None), self.now)

        def answered():
            scheduler.finish(turn, options.get("head", HTML), self.now)
            visit.seconds = self.now - visit.began
            options.get("next", lambda: None)()

        def proceed():
            if turn.stage is RUNNING:
                self.after(cost, answered) if idle else self.origin.work(cost, answered)
            elif turn.stage is REFUSED:
                visit.refused = True
                if then and rank.gets_challenge:
                    delay = 0.2 if then in (Rank.SOLVED, Rank.SOLVED_DISALLOWED) else 2
                    self.after(delay, lambda: self.ask(who, then, cost, path, visit=visit))

        if scheduler.begin_at_once(turn):
            proceed()
            return
        if holder and scheduler.shares.is_exceeded(holder, self.now):
            rank, holder = Rank.NEW, None
        turn.rank, turn.holder, turn.notify = rank, holder, proceed
        scheduler.enter(turn, self.now)

    def times(self, who, since=0.0):
        """How long each visit took, in order. One that was never served counts as endless."""
        visits = (visit for visit in self.visits[who] if visit.began >= since)
        return sorted(float("inf") if each.seconds is None else each.seconds for each in visits)

    def refusals(self, since=0.0):
        visits = itertools.chain(*self.visits.values())
        return sum(visit.refused for visit in visits if visit.began >= since)

    def _tick(self):
        for scheduler in self.schedulers:
            scheduler.tick(self.now)
        self.after(TICK, self._tick)


def percentile(times, percent):
    return times[min(len(times) * percent // 100, len(times) - 1)]
