"""The scheduler with `capacity: auto`, before simulated origins and on a fake clock."""

import pytest

from crawlfence.core.lanes import Rank
from crawlfence.shield.capacity import INITIAL
from tests.shield.simulation import JSON, Cores, Workers, World, percentile

FLOOD_BEGINS, COUNTED_FROM, FLOOD_ENDS = 5, 10, 25
ORIGINS = {
    "four workers": (Workers, 4, 0.2),
    "one core": (Cores, 1, 0.1),
    "slow pages": (Workers, 4, 2.0),
    "many workers": (Workers, 16, 0.3),
}
FLEETS = {
    "a tool": {"rank": Rank.NEW, "is_page": False},
    "copied headers": {"rank": Rank.NEW_PAGE},
    "obeys Refresh": {"rank": Rank.NEW_PAGE, "then": Rank.WAITED},
    "solves the script": {"rank": Rank.SPARE_PAGE, "then": Rank.SOLVED_DISALLOWED},
}
seeds = pytest.mark.parametrize("seed", range(3))


def varied(world, mean, spread):
    return mean * world.random.lognormvariate(-(spread**2) / 2, spread)


def add_audience(world, end=40):
    ask, holder = world.ask, lambda: world.random.randrange(1, 20)
    world.stream(5, 0, end, lambda: ask("known", Rank.KNOWN, 0.02, holder=holder()))
    world.stream(1, 0, end, lambda: ask("search", Rank.SEARCH, 0.02))
    world.stream(2, 0, end, lambda: ask("newcomer", Rank.NEW_PAGE, 0.02, then=Rank.SOLVED))


def besieged(origin, fleet, seed, spread=0.02, path="/diff", **options):
    kind, size, cost = ORIGINS[origin]
    world = World(kind, size, seed, **options)
    add_audience(world)

    def ask():
        world.ask("flood", cost=varied(world, cost, spread), path=path, **FLEETS[fleet])

    world.stream(10 * size / cost, FLOOD_BEGINS, FLOOD_ENDS, ask)
    return world


def assert_people_are_served(world, p95):
    world.run(50)
    known = world.times("known", COUNTED_FROM)
    assert known[-1] < 10
    assert percentile(known, 95) < p95
    assert percentile(world.times("search", COUNTED_FROM), 90) < 10
    assert percentile(world.times("newcomer", COUNTED_FROM), 90) < 5
    assert world.refusals(since=FLOOD_ENDS + 10) == 0


@pytest.mark.parametrize("fleet", FLEETS)
@pytest.mark.parametrize("origin", ORIGINS)
def test_people_are_served_through_a_flood(origin, fleet):
    world = besieged(origin, fleet, seed=1)
    assert_people_are_served(world, p95=max(0.5, ORIGINS[origin][2]))


@seeds
def test_costly_pages_may_vary_widely(seed):
    assert_people_are_served(besieged("four workers", "obeys Refresh", seed, spread=0.7), p95=1)


def one_core_that_puts_cheap_requests_first(seed, rate, cost):
    world = World(Cores, 1, seed)
    world.stream(8, 0, 25, lambda: world.ask("known", Rank.KNOWN, 0.004, idle=True))
    world.stream(rate, 5, 25, lambda: world.ask("flood", Rank.SPARE_PAGE, cost, "/diff"))
    return world


@seeds
def test_the_limit_falls_even_if_the_origin_puts_cheap_requests_first(seed):
    world = one_core_that_puts_cheap_requests_first(seed, rate=100, cost=0.1)
    world.run(13)
    assert world.schedulers[0].capacity.limit <= 5


@seeds
def test_known_visitors_do_not_wait_for_a_cut_to_take_effect(seed):
    world = one_core_that_puts_cheap_requests_first(seed, rate=30, cost=0.35)
    world.run(40)
    assert world.times("known")[-1] < 0.5


@seeds
def test_quick_assets_do_not_hide_an_overload(seed):
    world = besieged("four workers", "copied headers", seed)
    world.stream(200, 0, 30, lambda: world.ask("asset", Rank.KNOWN, 0.002, "/a.css", idle=True))
    assert_people_are_served(world, p95=0.5)


@seeds
@pytest.mark.parametrize("origin", ["four workers", "slow pages"])
def test_a_flood_gains_nothing_by_looking_like_assets(origin, seed):
    plain, disguised = (besieged(origin, "a tool", seed, path=path) for path in ("/d", "/d/x.css"))
    for world in (plain, disguised):
        world.run(50)
    assert disguised.visits == plain.visits


@seeds
def test_several_workers_share_one_origin(seed):
    assert_people_are_served(besieged("four workers", "copied headers", seed, processes=2), p95=2)


def test_the_origin_is_kept_busy_and_everything_comes_to_rest():
    world = besieged("four workers", "copied headers", seed=0)
    world.run(70)
    served = sum(seconds < 10 for seconds in world.times("flood", COUNTED_FROM))
    assert served > 0.7 * 20 * (FLOOD_ENDS - COUNTED_FROM)
    (scheduler,) = world.schedulers
    assert scheduler.is_at_rest
    assert scheduler.capacity.limit == INITIAL


def test_a_flood_that_moves_to_other_pages_is_still_held():
    world = World(Workers, 4)
    add_audience(world)
    world.stream(200, 2, 8, lambda: world.ask("flood", Rank.NEW_PAGE, 0.1, "/log"))
    world.stream(200, 8, FLOOD_ENDS, lambda: world.ask("flood", Rank.NEW_PAGE, 0.3, "/diff"))
    assert_people_are_served(world, p95=0.7)


def test_a_flood_is_found_with_no_other_traffic_to_compare():
    world = World(Workers, 4)
    world.stream(200, 0, 20, lambda: world.ask("flood", Rank.NEW_PAGE, 0.2, "/diff"))
    world.run(5)
    assert world.schedulers[0].is_overloaded
    assert len(world.origin.queue) <= 4


@seeds
@pytest.mark.parametrize("spread", [0, 0.8])
@pytest.mark.parametrize("cost", [0.05, 0.5, 2])
def test_a_healthy_origin_takes_200_at_once(cost, spread, seed):
    world = World(Workers, 1000, seed)
    add_audience(world, end=20)
    world.run(5)
    for _ in range(200):
        world.ask("crowd", Rank.NEW_PAGE, varied(world, cost, spread), "/story")
    world.run(60)
    assert world.refusals() == 0
    assert percentile(world.times("crowd"), 50) < 0.3 + 5 * cost


@seeds
@pytest.mark.parametrize(("workers", "rate", "cost"), [(1000, 300, 0.3), (8, 60, 0.1)])
def test_a_sudden_crowd_that_the_origin_can_serve_is_not_refused(workers, rate, cost, seed):
    world = World(Workers, workers, seed)
    world.stream(rate, 0, 15, lambda: world.ask("crowd", Rank.NEW_PAGE, varied(world, cost, 0.5)))
    world.run(30)
    assert world.refusals() == 0
    assert percentile(world.times("crowd", since=5), 95) < 4 * cost


def add_long_polls(world, count, rank=Rank.NEW, **options):
    def poll():
        world.ask(
            "poll", rank, 12, "/poll", idle=True, is_page=False, head=JSON, next=poll, **options
        )

    for _ in range(count):
        poll()


@pytest.mark.parametrize("has_audience", [True, False])
def test_long_polls_do_not_fill_the_origin(has_audience):
    world = World(Workers, 4)
    add_audience(world, end=50 if has_audience else 0)
    world.run(2)
    add_long_polls(world, 200)
    world.run(50)
    assert world.refusals() == 0
    assert all(seconds < 0.2 for seconds in world.times("known") + world.times("newcomer"))
    later = [visit.seconds for visit in world.visits["poll"] if 20 < visit.began < 35]
    assert 12 <= max(later) < 13


def test_long_polls_give_a_fixed_capacity_back():
    world = World(Workers, 4, capacity=2)
    add_long_polls(world, 2)
    add_audience(world, end=40)
    world.run(45)
    assert world.refusals(since=6) == 0


@seeds
@pytest.mark.parametrize("seconds", [2, 6])
def test_a_restart_refuses_no_one(seconds, seed):
    world = World(Workers, 8, seed)
    add_audience(world, end=20)

    def ask():
        world.ask(
            "reader", Rank.NEW_PAGE, varied(world, 0.05, 0.5), world.random.choice("aaabc") * 2
        )

    world.stream(40, 0, 20, ask)
    world.after(5, lambda: world.origin.pause(seconds))
    world.run(40)
    assert world.refusals() == 0
    assert world.times("reader")[-1] > seconds - 1
