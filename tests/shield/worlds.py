"""Worlds drawn at random, and the judge of what the shield does in them.

A flood is *held* if, once settled, known visitors' p90 is at most twice what the best fixed
capacity gives, plus one costly page and 0.5 s. A healthy site is *unharmed* if no one is refused,
and the shield adds at most 2 s, plus the slowdown itself, to the p95 of the same world without it.
"""

import itertools
import math
import random
from dataclasses import dataclass
from typing import NamedTuple

from tests.shield.simulation import (
    CSS,
    HTML,
    JSON,
    KNOWN,
    NEW,
    NEW_PAGE,
    SEARCH,
    SOLVED,
    WAITED,
    Cores,
    Workers,
    World,
    percentile,
)

SERVED_WITHIN = 30
EVENTS = (
    "slower",
    "bad seconds",
    "freeze",
    "slow pages",
    "polls",
    "crowd",
    "gallery",
    "webhooks",
    "deploy",
    "chat",
)
FLEETS = ("tools", "browsers", "solvers", "known addresses")
_PAGES = ("/wiki/Page_{}", "/wiki/Page_{}", "/news/{}", "/search?q=word{}")
_MOST_PER_SECOND = 1300


def _between(draw, low, high):
    """Small values are as likely as large ones."""
    return low * (high / low) ** draw.random()


def _ask_cache(world, standing, path):
    world.ask("cached", standing, 0.001, path, idle=True, patience=SERVED_WITHIN)


def keep_polling(world, clients, end, draw, news_every=None):
    """A poll times out, unless it is a chat's and there is news."""

    def poll():
        lasts = min(draw.expovariate(1 / news_every), 25) if news_every else 12
        if world.elapsed < end:
            world.ask("poll", NEW, lasts, "/api/poll", head=JSON, idle=True, next=poll)

    for _ in range(clients):
        world.after(draw.uniform(0, 2), poll)


@dataclass
class Site:
    """An origin and its usual traffic."""

    seed: int
    origin: str
    size: int
    backlog: float
    processes: int
    rate: float
    cost: float
    spread: float
    assets: str
    begins: float
    """When the flood or the event begins."""
    has_cache: bool = False
    """Its front page is popular, and needs no worker."""
    is_api: bool = False
    """Its visitors are programs, so no request is a page load."""

    @classmethod
    def draw(cls, seed, draw, most_use):
        origin = draw.choice(("pool", "cores", "502"))
        size = draw.randint(1, 4) if origin == "cores" else round(_between(draw, 2, 32))
        rate = _between(draw, 0.5, 30)
        return cls(
            seed=seed,
            origin=origin,
            size=size,
            backlog=round(size * _between(draw, 1, 8)) + 4 if origin == "502" else math.inf,
            processes=draw.randint(1, 4),
            rate=rate,
            cost=min(_between(draw, 0.01, 0.5), most_use * size / rate),
            spread=draw.uniform(0.2, 1),
            assets=draw.choice(("none", "none", "static", "from workers")),
            begins=draw.choice((0, 60)),
            has_cache=random.Random(f"cache {seed}").random() < 0.3,
            is_api=random.Random(f"api {seed}").random() < 0.15,
        )

    def world(self, end, **options):
        if self.origin == "502":
            options["backlog"] = self.backlog
        origin = Cores if self.origin == "cores" else Workers
        world = World(origin, self.size, self.seed, processes=self.processes, **options)
        for who, share in (("known", 0.4), ("search", 0.1), ("new", 0.5)):
            world.stream(self.rate * share, 0, end, self._visitor(world, who))
        if self.has_cache:
            world.stream(self.rate, 0, end, lambda: _ask_cache(world, NEW_PAGE, "/"))
        return world

    def varied(self, draw, mean):
        return mean * draw.lognormvariate(-(self.spread**2) / 2, self.spread)

    def _visitor(self, world, who):
        draw = random.Random(f"{self.seed} {who}")

        def visit():
            known = KNOWN._replace(holder=draw.randrange(50))
            new = NEW if self.is_api else NEW_PAGE
            standing = {"known": known, "search": SEARCH, "new": new}[who]
            path = draw.choice(_PAGES).format(draw.randrange(100_000))
            has_assets = self.assets != "none" and who != "search"
            then_load = (
                (lambda: load_assets(known if who == "known" else NEW)) if has_assets else bool
            )
            cost, head = self.varied(draw, self.cost), JSON if self.is_api else HTML
            world.ask(who, standing, cost, path, head=head, then=SOLVED, next=then_load)

        def load_assets(standing):
            for name in ("/static/site.css", "/static/site.js", "/static/logo.png"):
                world.ask("asset", standing, 0.002, name, head=CSS, idle=self.assets == "static")

        return visit


class Flood(NamedTuple):
    site: Site
    cost: float
    times: int
    """How many times the origin's capacity it asks for. 0 for a number of busy clients."""
    clients: int
    fleet: str
    has_own_shape: bool
    folders: int
    """Over how many it spreads its own pages. Each may become a shape."""
    decoys: float = 0
    """How often a request comes with one for robots.txt, which needs no worker."""
    polls: int = 0
    """How many of the site's own visitors keep a long poll open."""

    @classmethod
    def draw(cls, seed):
        draw = random.Random(f"flood {seed}")
        site = Site.draw(seed, draw, most_use=0.4)
        return cls(
            site,
            cost=_between(draw, 0.05, 3),
            times=draw.choice((2, 10, 0)),
            clients=round(site.size * _between(draw, 3, 20)),
            fleet=draw.choice(FLEETS),
            has_own_shape=draw.random() < 0.5,
            folders=draw.choice((1, 1, 12, 40)),
            decoys=draw.choice((0, 0, 0.03, 0.3)),
            polls=draw.choice((0, 0, 0, 0, 100)),
        )

    @property
    def settled_at(self):
        return self.site.begins + 15 + 15 * self.cost

    def run(self, watch=bool, **options):
        site = self.site
        # Long enough for 20 visits of known visitors.
        end = self.settled_at + max(15, 50 / site.rate)
        world = site.world(end, **options)
        keep_polling(world, self.polls, end, random.Random(site.seed))
        draw, numbers = random.Random(site.seed), itertools.count(1_000_000)
        folders = [f"/diff/part{number}/{{}}" for number in range(self.folders)]
        paths, places = folders if self.has_own_shape else _PAGES[:1], random.Random(site.seed)

        def ask(**options):
            standing = {
                "tools": NEW,
                "known addresses": KNOWN._replace(holder=-draw.randrange(1, 300)),
            }
            if self.decoys and places.random() < self.decoys:
                _ask_cache(world, NEW, "/robots.txt")
            world.ask(
                "flood",
                standing.get(self.fleet, NEW_PAGE),
                site.varied(draw, self.cost),
                places.choice(paths).format(next(numbers)),
                head=JSON if self.fleet == "tools" and self.has_own_shape else HTML,
                then={"solvers": SOLVED, "browsers": WAITED}.get(self.fleet),
                **options,
            )

        def keep_busy():
            if world.elapsed < end:
                world.after(0.01, lambda: ask(next=keep_busy))

        if self.times:
            rate = min(self.times * site.size / self.cost, _MOST_PER_SECOND)
            world.stream(rate, site.begins, end, lambda: ask(patience=SERVED_WITHIN))
        else:
            world.at(site.begins, lambda: [keep_busy() for _ in range(self.clients)])
        watch(world)
        world.run(end + SERVED_WITHIN)
        return world


class FloodResult(NamedTuple):
    is_held: bool
    p90: float
    known_served: float
    search_served: float
    new_served: float
    refused_while_settling: int
    refused_after_settling: int
    """Known visitors who came while it settled, and waited in vain until after that."""


def judge_flood(flood):
    world, since = flood.run(), flood.settled_at
    p90 = percentile(world.times("known", since), 90)
    allowance = flood.cost + 0.5
    # Lazy, since one fixed capacity that is too good decides, and most worlds need none.
    fixed = (
        percentile(flood.run(capacity=capacity).times("known", since), 90)
        for capacity in _capacities_for(flood.site)
    )
    early = [visit for visit in world.visits["known"] if visit.refused and visit.began < since]
    return FloodResult(
        is_held=p90 <= allowance or all(p90 <= 2 * best + allowance for best in fixed),
        p90=p90,
        known_served=_share_served(world.times("known", since)),
        search_served=_share_served(world.times("search", since)),
        new_served=_share_served(world.times("new", since)),
        refused_while_settling=sum(visit.refused_at < since for visit in early),
        refused_after_settling=sum(visit.refused_at >= since for visit in early),
    )


def _capacities_for(site):
    """Workers divide a number, so only multiples of them differ."""
    each = {math.ceil(site.size * factor / site.processes) for factor in (0.5, 0.75, 1, 1.5, 2, 3)}
    return sorted(number * site.processes for number in each)


def _share_served(times):
    return sum(seconds <= SERVED_WITHIN for seconds in times) / len(times) if times else 1.0


class Healthy(NamedTuple):
    site: Site
    event: str
    strength: float
    """From 0 to 1."""

    @classmethod
    def draw(cls, seed, event=None):
        """Draws until it has a site that serves everyone without the shield."""
        draw = random.Random(f"healthy {seed}")
        drawn = draw.choice(EVENTS)
        event = event or drawn
        while True:
            site = Site.draw(seed, draw, most_use=0.13 if event == "slower" else 0.4)
            if event in ("polls", "chat") and random.Random(f"quick {seed}").random() < 0.3:
                # Its own pages are as quick as a cache's.
                site.cost = 0.002
            healthy = cls(site, event, draw.random())
            if healthy.waits(healthy.run(shield=False))[-1] <= SERVED_WITHIN:
                return healthy

    @property
    def slowdown(self):
        """The seconds that the event adds to a page, or that it lasts if it is a freeze."""
        if self.event == "freeze":
            return 2 + 8 * self.strength
        return self.site.cost * (self._factor - 1)

    @property
    def _outage(self):
        """The seconds in which the origin is down, off and on. No shield could serve all then."""
        return 0.3 * 80**self.strength if self.event == "deploy" else 0

    @property
    def _factor(self):
        return {"slower": 2 + 4 * self.strength, "bad seconds": 5 + 25 * self.strength}.get(
            self.event, 1
        )

    def waits(self, world):
        """The times of all visits since the event, less what a poll or report itself takes."""
        since = self.site.begins + self._outage
        return sorted(
            visit.seconds - (visit.cost if who in ("poll", "report") else 0)
            for who, visits in world.visits.items()
            for visit in visits
            # So many quick answers would flatter the p95.
            if visit.began >= since and who != "cached"
        )

    def run(self, watch=bool, **options):
        end = self.site.begins + 45
        world = self.site.world(end, **options)
        world.at(self.site.begins, lambda: self._begin(world, end))
        watch(world)
        world.run(end + 90)
        return world

    def _begin(self, world, end):
        site, strength, draw = self.site, self.strength, random.Random(self.site.seed)
        world.slowdown = self._factor
        match self.event:
            case "bad seconds":
                world.after(10, lambda: setattr(world, "slowdown", 1))
            case "deploy":
                changes = sorted(
                    draw.uniform(0, self._outage) for _ in range(2 * draw.randrange(6))
                )
                for moment in (0, *changes, self._outage):
                    world.after(moment, lambda: setattr(world, "is_down", not world.is_down))
            case "freeze":
                world.origin.pause(self.slowdown)
            case "slow pages":
                # They wait for something else, or take workers that the site can spare.
                path = draw.choice(("/wiki/Report", "/wiki/Page_{}", "/reports/{}"))
                count = 3 + round(7 * strength)
                idle = site.origin == "cores" or site.size < 2 * count
                for number in range(count):
                    world.ask("report", NEW_PAGE, 25, path.format(number), idle=idle)
            case "polls" | "chat":
                news_every = _between(draw, 1, 30) if self.event == "chat" else None
                keep_polling(world, round(10 * 20**strength), end, draw, news_every)
            case "crowd" | "rush":
                # A rush is more than the origin can serve, but it ends before the waits are long.
                share = 0.5 + 0.35 * strength if self.event == "crowd" else 0.9 + 0.5 * strength
                cost = _between(draw, 0.02, 1)
                rate = (site.size - site.rate * site.cost) * share / cost
                read = lambda: world.ask("crowd", NEW_PAGE, site.varied(draw, cost), "/news/1")  # noqa: E731
                world.stream(min(rate, 300), site.begins, end, read)
            case "gallery":
                cost = _between(draw, 0.02, 0.3)
                for number in range(30 + round(70 * strength)):
                    path = f"/thumb/{number}.png"
                    world.ask("burst", NEW, site.varied(draw, cost), path, head=CSS, client=7)
            case "webhooks":
                cost = _between(draw, 0.02, 0.5)
                for _ in range(50 + round(150 * strength)):
                    world.ask("burst", NEW, site.varied(draw, cost), "/hook", head=JSON, client=7)


class HealthyResult(NamedTuple):
    is_unharmed: bool
    refusals: int
    added: float


def judge_healthy(healthy):
    shielded, bare = healthy.run(), healthy.run(shield=False)
    waits = healthy.waits(shielded)
    added = percentile(waits, 95) - percentile(healthy.waits(bare), 95)
    is_served = not shielded.refusals() and waits[-1] < math.inf
    return HealthyResult(is_served and added <= 2 + healthy.slowdown, shielded.refusals(), added)
