"""Worlds in which a fleet imitates the readers, and passes any challenge."""

from typing import NamedTuple

from crawlfence.core.networks import parse_address
from tests.shield.readers import GROUPS, Readers
from tests.shield.simulation import JSON, NEW_PAGE, Workers, World

WORKERS, COST = 4, 0.2
CAPACITY = WORKERS / COST
RATES = dict(zip(GROUPS, (2, 0.5, 0.5, 2), strict=True))
"""Visits per second."""
BROWSER = NEW_PAGE._replace(gets_challenge=False)
SETTLES_WITHIN = 15 + 15 * COST


class Lookalikes(NamedTuple):
    """A calm history, then a fleet at ten times the capacity."""

    fleet: str
    seed: int = 0
    processes: int = 1
    seconds: float = 40
    """That are counted."""
    grows_for: float = 0
    """Seconds in which it doubles again and again, from one request a second."""
    has_history: bool = True
    cached_share: float = 0
    """Of all requests. They are answered from a cache, and need no worker."""
    cached_page: str | None = None
    """What they ask for. With None, they have the same URLs as the others."""
    is_tool: bool = False
    """The fleet sends no page load's headers and gets JSON, as a long poll does."""

    def served(self, visitors):
        """The share of each group's visits that is served."""
        readers = Readers(visitors, self.seed)
        world = World(Workers, WORKERS, self.seed, processes=self.processes)

        def ask(who, load):
            sender = {"agent": load.agent, "referer": load.referer}
            sender["client"] = parse_address(load.address)
            if who == "fleet" and self.is_tool:
                sender["head"] = JSON
            if self.cached_share and world.random.random() < self.cached_share:
                target = self.cached_page or load.target
                world.ask("cached", BROWSER, 0.001, target, idle=True, **sender)
            else:
                cost = COST * world.random.uniform(0.5, 1.5)
                world.ask(who, BROWSER, cost, load.target, **sender)

        history = readers.history if self.has_history else []
        for second, load in enumerate(history):
            world.at(second, lambda load=load: ask("history", load))
        begins = len(history)
        full_at = begins + self.grows_for
        counted_from = full_at + SETTLES_WITHIN
        end = counted_from + self.seconds

        def scrape():
            ask("fleet", readers.fleet(self.fleet, world.elapsed - begins))

        for second in range(0, self.grows_for, 10):
            rate = (10 * CAPACITY) ** (second / self.grows_for)
            world.stream(rate, begins + second, begins + second + 10, scrape)
        world.stream(10 * CAPACITY, full_at, end, scrape)
        world.stream(1, begins, full_at, lambda: ask("history", readers.first_visit()))
        for group, rate in RATES.items():
            visit = getattr(readers, group)
            world.stream(rate, full_at, end, lambda g=group, visit=visit: ask(g, visit()))
        world.run(end + 10)
        times = {group: world.times(group, counted_from) for group in (*GROUPS, "fleet")}
        return {group: sum(each < 10 for each in all) / len(all) for group, all in times.items()}
