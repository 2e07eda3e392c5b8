"""The shield with `capacity: auto`, before simulated origins and on a fake clock."""

import itertools
import math
import random

import pytest

from crawlfence.core.shapes import Kind
from crawlfence.shield.capacity import GRACE, OPEN_LIMIT, RUSH_LASTS
from crawlfence.shield.messages import Cause, State
from tests.shield.simulation import (
    BAD_GATEWAY,
    CSS,
    HTML,
    JSON,
    KNOWN,
    NEW,
    NEW_PAGE,
    SEARCH,
    SOLVED,
    SPARE_PAGE,
    WAITED,
    Cores,
    Workers,
    World,
    percentile,
)
from tests.shield.worlds import Flood, Healthy, judge_flood, judge_healthy, keep_polling

FLOOD_BEGINS = 10
ORIGINS = {
    "four workers": (Workers, 4, 0.2),
    "one core": (Cores, 1, 0.1),
    "slow pages": (Workers, 4, 2.0),
    "many workers": (Workers, 16, 0.5),
}
FLEETS = {
    "a tool": {"standing": NEW},
    "copied headers": {"standing": NEW_PAGE},
    "obeys Refresh": {"standing": NEW_PAGE, "then": WAITED},
    "solves the script": {"standing": SPARE_PAGE, "then": SOLVED},
}
seeds = pytest.mark.parametrize("seed", range(3))


def test_healthy_worlds_are_unharmed():
    results = [judge_healthy(Healthy.draw(seed)) for seed in range(40)]
    assert sum(each.refusals for each in results) == 0
    assert sum(each.is_unharmed for each in results) >= 39


@pytest.mark.parametrize(
    ("event", "seed"),
    [("polls", 20016), ("polls", 20043), ("crowd", 2008), ("crowd", 20338), ("webhooks", 1296)],
)
def test_worlds_that_are_hard_to_leave_unharmed(event, seed):
    """Polls among a site's rare shapes, crowds whose times vary widely, and a burst on one core."""
    assert judge_healthy(Healthy.draw(seed, event)).is_unharmed


@pytest.mark.parametrize("seed", [120099, 130165, 141103, 143007, 162375])
def test_an_origin_that_only_just_keeps_up_has_no_overload(seed):
    assert judge_healthy(Healthy.draw(seed)).refusals == 0


def test_a_slow_backend_does_not_starve_one_lane_into_an_overload():
    assert judge_healthy(Healthy.draw(190071)).refusals == 0


@pytest.mark.parametrize("seed", [3, 9, 12, 32, 170173, 170332])
def test_a_rush_that_ends_before_the_waits_are_long_has_no_overload(seed):
    assert judge_healthy(Healthy.draw(seed, "rush")).refusals == 0


def test_a_queue_that_a_measurement_held_back_does_not_overflow_the_origin():
    assert judge_healthy(Healthy.draw(160196)).is_unharmed


def busy_clients(clients, end):
    """They keep four workers behind, but no one waits for more than `clients / 20` seconds."""
    world = World(Workers, 4)
    add_audience(world, end)

    def ask():
        if world.elapsed < end:
            world.ask("flood", NEW, varied(world, 0.2, 0.2), "/diff", next=ask)

    world.at(FLOOD_BEGINS, lambda: [ask() for _ in range(clients)])
    return world


def test_bearable_waits_become_an_overload_if_they_last():
    world = busy_clients(200, end=300)
    world.run(FLOOD_BEGINS + RUSH_LASTS)
    assert world.refusals() == 0
    world.run(FLOOD_BEGINS + RUSH_LASTS + 2 * GRACE)
    assert world.capacity.is_overloaded


def test_a_full_queue_is_an_overload_even_if_its_waits_are_bearable():
    world = busy_clients(200, end=300)
    world.schedulers[0].max_waiting = 150
    world.run(FLOOD_BEGINS + RUSH_LASTS)
    assert world.capacity.is_overloaded


@seeds
@pytest.mark.parametrize("patience", [3, 10, 15])
def test_a_fleet_cannot_put_off_the_overload_by_leaving_the_queue(patience, seed):
    cost = 3
    settled_at = FLOOD_BEGINS + 15 + 15 * cost
    world = World(Workers, 4, seed)
    add_audience(world, settled_at)

    def ask():
        world.ask("flood", NEW_PAGE, varied(world, cost, 0.2), "/diff", patience=patience)

    world.stream(13, FLOOD_BEGINS, settled_at, ask)
    world.run(settled_at)
    assert world.capacity.is_overloaded


@pytest.mark.parametrize("seed", [100024, 100038, 100053, 100061, 100095])
def test_a_chats_polls_are_not_taken_for_a_flood(seed):
    assert judge_healthy(Healthy.draw(seed, "chat")).is_unharmed


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(100080, id="tools that also ask for robots.txt"),
        pytest.param(100663, id="tools beside a cached page"),
        pytest.param(100298, id="a measurement in which only robots.txt is timed at first"),
        pytest.param(100475, id="the site's own polls go on"),
        pytest.param(100736, id="an API whose own polls go on"),
        pytest.param(113, id="an API with a cached page"),
    ],
)
def test_requests_that_need_no_worker_do_not_hide_a_flood(seed):
    flood = Flood.draw(seed)
    assert percentile(flood.run().times("known", flood.settled_at), 90) < 3 + 6 * flood.cost


@pytest.mark.parametrize("seed", [120214, 120343, 120369, 120457, 130351])
def test_an_api_that_starts_in_a_flood_does_not_take_it_for_long_polls(seed):
    assert judge_flood(Flood.draw(seed)).is_held


@pytest.mark.parametrize("seed", [120128, 120168, 120251])
def test_several_workers_do_not_overfill_a_tiny_origin_that_gives_502(seed):
    assert judge_flood(Flood.draw(seed)).known_served >= 0.97


def test_a_measurement_compares_each_kind_of_request_with_its_own_probes():
    """The readers pile up behind a fleet of many shapes, whose pages alone are slow when probed."""
    flood = Flood.draw(150499)
    assert percentile(flood.run().times("known", flood.settled_at), 90) < flood.cost


@pytest.mark.parametrize("seed", [180067, 180088])
def test_a_measurement_does_not_begin_by_letting_in_a_fleet_of_known_addresses(seed):
    assert judge_flood(Flood.draw(seed)).is_held


def test_long_polls_do_not_raise_the_limit_that_a_measurement_finds():
    assert judge_flood(Flood.draw(150418)).is_held


def test_slow_assets_behind_pages_do_not_make_a_large_origin_look_small():
    assert judge_healthy(Healthy.draw(60489)).added < 10


def test_floods_are_held():
    floods = [Flood.draw(seed) for seed in range(120)]
    # The others take seconds each. `make worlds` runs them all.
    small = [each for each in floods if (each.times or 2) * each.site.size / each.cost < 60]
    results = [judge_flood(each) for each in small]
    assert len(results) >= 40
    assert sum(each.is_held for each in results) >= 0.9 * len(results)
    assert sum(each.known_served for each in results) >= 0.95 * len(results)
    assert sum(each.search_served for each in results) >= 0.85 * len(results)
    assert sum(each.refused_while_settling for each in results) == 0


def varied(world, mean, spread):
    return mean * world.random.lognormvariate(-(spread**2) / 2, spread)


def add_audience(world, end):
    def known():
        world.ask("known", KNOWN._replace(holder=world.random.randrange(1, 20)), 0.02)

    world.stream(5, 0, end, known)
    world.stream(1, 0, end, lambda: world.ask("search", SEARCH, 0.02))
    world.stream(2, 0, end, lambda: world.ask("newcomer", NEW_PAGE, 0.02, then=SOLVED))


def besieged(origin, fleet, seed, spread=0.02, path="/diff", head=HTML, **options):
    kind, size, cost = ORIGINS[origin]
    world = World(kind, size, seed, **options)
    world.settled_at = FLOOD_BEGINS + 15 + 15 * cost
    world.flood_ends = world.settled_at + 15
    add_audience(world, world.flood_ends + 30)

    def ask():
        world.ask("flood", cost=varied(world, cost, spread), path=path, head=head, **FLEETS[fleet])

    world.stream(10 * size / cost, FLOOD_BEGINS, world.flood_ends, ask)
    return world


def assert_people_are_served(world, p95):
    world.run(world.flood_ends + 40)
    known = world.times("known", world.settled_at)
    assert known[-1] < 10
    assert percentile(known, 95) < p95
    assert world.refusals("known") == 0
    assert percentile(world.times("search", world.settled_at), 90) < 10
    assert percentile(world.times("newcomer", world.settled_at), 90) < 5
    assert world.refusals(since=world.flood_ends + 10) == 0


def states_of(world):
    """Fills a list with each state that the world enters, and its cause."""
    states = []

    def watch():
        if states[-1:] != [state := (world.capacity.state, world.capacity.cause)]:
            states.append(state)
        world.after(0.05, watch)

    watch()
    return states


@pytest.mark.parametrize("fleet", FLEETS)
@pytest.mark.parametrize("origin", ORIGINS)
def test_people_are_served_through_a_flood(origin, fleet):
    world = besieged(origin, fleet, seed=1)
    assert_people_are_served(world, p95=max(0.5, 1.5 * ORIGINS[origin][2]))


def test_a_flood_is_measured_then_full_and_then_everything_comes_to_rest():
    world = besieged("four workers", "copied headers", seed=0)
    states = states_of(world)
    world.run(world.flood_ends + 40)
    assert [state for state, _ in states] == ["open", "measuring", "full", "open"]
    assert [cause for _, cause in states] == ["start", "late", "load", "calm"]
    assert world.schedulers[0].is_at_rest
    assert world.capacity.limit == OPEN_LIMIT


def test_observe_mode_counts_refusals_and_learns_nothing_from_the_flood():
    world = besieged("four workers", "copied headers", seed=0, observes=True)
    states = states_of(world)
    world.run(world.settled_at)
    assert [state for state, _ in states] == ["open", "full"]
    assert world.refusals("flood") > 0
    assert world.capacity.shapes.usual(Kind("GET /page", is_known=True)).seconds < 0.05


def test_the_origin_is_kept_busy():
    world = besieged("four workers", "copied headers", seed=0)
    world.run(world.flood_ends + 10)
    served = sum(seconds < 10 for seconds in world.times("flood", world.settled_at))
    assert served > 0.7 * 20 * (world.flood_ends - world.settled_at)


@seeds
def test_costly_pages_may_vary_widely(seed):
    assert_people_are_served(besieged("four workers", "obeys Refresh", seed, spread=0.7), p95=1)


@seeds
def test_a_flood_is_held_even_if_the_origin_puts_cheap_requests_first(seed):
    world = World(Cores, 1, seed)
    world.stream(8, 0, 40, lambda: world.ask("known", KNOWN, 0.004, idle=True))
    world.stream(100, 5, 40, lambda: world.ask("flood", SPARE_PAGE, 0.1, "/diff"))
    world.run(35)
    assert world.capacity.state is State.FULL
    assert len(world.origin.jobs) <= 8
    assert world.times("known")[-2] < 0.5


@seeds
def test_quick_assets_do_not_hide_an_overload(seed):
    world = besieged("four workers", "copied headers", seed)
    world.stream(
        100, 0, 45, lambda: world.ask("asset", KNOWN, 0.002, "/a.css", head=CSS, idle=True)
    )
    assert_people_are_served(world, p95=0.5)


@seeds
@pytest.mark.parametrize(
    ("path", "head"), [("/d/x.css", HTML), ("/d/x.css", CSS), ("/diff", HTML + b"Age: 0\r\n")]
)
def test_a_flood_gains_nothing_by_looking_cheap(path, head, seed):
    assert_people_are_served(besieged("four workers", "a tool", seed, path=path, head=head), 0.5)


@seeds
@pytest.mark.parametrize("processes", [2, 4])
def test_several_workers_share_one_origin(processes, seed):
    world = besieged("four workers", "copied headers", seed, processes=processes)
    assert_people_are_served(world, p95=1)


@seeds
def test_an_origin_that_gives_502_when_full_is_kept_below_that(seed):
    world = besieged("four workers", "copied headers", seed, backlog=4)
    world.run(world.flood_ends + 30)
    known = world.times("known", world.settled_at)
    assert sum(map(math.isfinite, known)) >= 0.97 * len(known)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("rate", "restarts"), [(30, 1), (30, 4), (100, 4)])
def test_a_restarts_errors_are_not_taken_for_the_origins_limit(rate, restarts, seed):
    world = World(Workers, 50, seed)
    for who, standing in (("known", KNOWN), ("newcomer", NEW_PAGE)):
        world.stream(
            rate / 2, 0, 50, lambda w=who, s=standing: world.ask(w, s, varied(world, 0.2, 0.5))
        )
    for moment in range(25, 25 + 3 * restarts, 3):
        world.at(moment, lambda: setattr(world, "is_down", True))
        world.at(moment + 1, lambda: setattr(world, "is_down", False))
    world.run(60)
    assert world.refusals() == 0
    assert percentile(world.times("newcomer", since=40), 95) < 2


@seeds
def test_a_url_that_always_fails_does_not_lower_the_limit(seed):
    world = World(Workers, 16, seed)
    add_audience(world, 60)
    world.stream(40, 0, 60, lambda: world.ask("reader", NEW_PAGE, 0.1, "/story"))
    world.stream(30, 10, 60, lambda: world.ask("fault", NEW, 0.01, "/broken", head=BAD_GATEWAY))
    world.run(55)
    assert world.capacity.state is State.OPEN
    assert world.refusals() == 0
    world.run(70)
    assert percentile(world.times("reader"), 95) < 1


def test_a_flood_that_moves_to_other_pages_is_still_held():
    world = World(Workers, 4)
    world.settled_at, world.flood_ends = 40, 55
    add_audience(world, 80)
    world.stream(200, 2, 20, lambda: world.ask("flood", NEW_PAGE, 0.1, "/log"))
    world.stream(200, 20, 55, lambda: world.ask("flood", NEW_PAGE, 0.3, "/diff"))
    assert_people_are_served(world, p95=0.7)


def test_a_flood_is_found_with_no_other_traffic_to_compare():
    world = World(Workers, 4)
    world.stream(200, 0, 40, lambda: world.ask("flood", NEW_PAGE, 0.2, "/diff"))
    world.run(30)
    assert world.capacity.is_overloaded
    assert len(world.origin.queue) <= 4


@seeds
def test_a_flood_that_grows_for_ten_minutes_does_not_become_usual(seed):
    world = World(Cores, 1, seed)
    add_audience(world, 660)

    def keep_busy():
        world.ask("flood", NEW_PAGE, varied(world, 0.2, 0.3), "/diff", next=keep_busy)

    for number in range(60):
        world.at(10 + 10 * number, keep_busy)
    world.run(680)
    assert percentile(world.times("known", since=600), 90) < 0.5


@pytest.mark.parametrize(("workers", "seed"), [(1, 5), (2, 0)])
def test_a_small_origin_whose_limit_swings_is_doubted_only_once(workers, seed):
    world, doubts = World(Workers, workers, seed), set()
    add_audience(world, 50)
    world.stream(
        90, 10, 50, lambda: world.ask("flood", NEW_PAGE, varied(world, 0.05, 0.5), "/search")
    )
    for tick in range(100, 500):
        world.run(tick / 10)
        if world.capacity.cause is Cause.DOUBT:
            doubts.add(world.capacity.orders_for(None).since)
    assert len(doubts) == 1
    assert world.capacity.is_overloaded


def busy_site(seed, end):
    """Four workers, and so many quick requests of strangers that a fleet does not double them."""
    world = World(Workers, 4, seed)
    add_audience(world, end)
    world.stream(
        25, 0, end, lambda: world.ask("reader", NEW, varied(world, 0.02, 0.5), agent="usual")
    )
    return world


@pytest.mark.parametrize("seed", [18, 20, 48, 57, 98, 155, 249])
def test_doubts_do_not_put_off_an_overload(seed):
    """In these worlds, a second measurement finds hardly any slowdown at the limit."""
    world = busy_site(seed, 60)

    def keep_busy():
        cost = varied(world, 0.4, 0.3)
        world.after(0.5, lambda: world.ask("flood", NEW_PAGE, cost, "/history", next=keep_busy))

    for number in range(300):
        world.at(12 + number / 25, keep_busy)
    world.run(12 + GRACE + 20)
    assert world.capacity.is_overloaded


@pytest.mark.parametrize("folders", [1, 6, 12])
@seeds
def test_a_busy_sites_readers_are_served_in_the_lane_of_a_costly_fleet(seed, folders):
    world, numbers = busy_site(seed, 100), itertools.count()

    def ask():
        path = f"/diff/part{world.random.randrange(folders)}/{next(numbers)}"
        world.ask("flood", NEW, varied(world, 2, 0.5), path, agent="unusual")

    world.stream(20, 30, 100, ask)
    world.run(130)
    assert percentile(world.times("reader", since=75), 90) < 5


def test_a_restart_in_a_flood_goes_on_with_the_limit():
    world = World(Workers, 4)
    world.capacity.resume_full(5, world.now)
    world.stream(200, 0, 10, lambda: world.ask("flood", NEW_PAGE, 0.2, "/diff"))
    world.run(5)
    assert world.capacity.state is State.FULL
    assert len(world.origin.queue) <= 8


@pytest.mark.parametrize("clients", [14, 30])
def test_a_busy_origin_that_answers_in_milliseconds_is_not_measured(clients):
    world = World(Cores, 1)
    states = states_of(world)

    def keep_busy():
        world.ask("reader", NEW_PAGE, 0.001, next=keep_busy)

    for _ in range(clients):
        keep_busy()
    world.run(4)
    assert states == [("open", "start")]


@seeds
@pytest.mark.parametrize("spread", [0, 0.8])
@pytest.mark.parametrize("cost", [0.05, 0.5, 2])
def test_a_healthy_origin_takes_200_at_once(cost, spread, seed):
    world = World(Workers, 1000, seed)
    add_audience(world, end=20)
    world.run(5)
    for _ in range(200):
        world.ask("crowd", NEW_PAGE, varied(world, cost, spread), "/story")
    world.run(60)
    assert world.refusals() == 0
    assert percentile(world.times("crowd"), 50) < 2 + cost


@seeds
@pytest.mark.parametrize(("workers", "rate", "cost"), [(1000, 300, 0.3), (8, 60, 0.1)])
def test_a_sudden_crowd_that_the_origin_can_serve_is_not_refused(workers, rate, cost, seed):
    world = World(Workers, workers, seed)
    world.stream(rate, 0, 25, lambda: world.ask("crowd", NEW_PAGE, varied(world, cost, 0.5)))
    world.run(40)
    assert world.refusals() == 0
    assert percentile(world.times("crowd", since=15), 95) < 4 * cost


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("factor", "seconds"), [(6, math.inf), (15, 10)])
def test_a_slower_backend_is_not_taken_for_a_flood(factor, seconds, seed):
    world = World(Workers, 200, seed)
    world.stream(15, 0, 50, lambda: world.ask("known", KNOWN, varied(world, 0.2, 0.2)))
    world.stream(15, 0, 50, lambda: world.ask("newcomer", NEW_PAGE, varied(world, 0.2, 0.2)))
    world.at(10, lambda: setattr(world, "slowdown", factor))
    world.at(10 + seconds, lambda: setattr(world, "slowdown", 1))
    world.run(70)
    assert world.refusals() == 0
    assert percentile(world.times("known"), 95) < 0.3 * factor
    assert percentile(world.times("newcomer"), 95) < 0.3 * factor + 1.5


@seeds
@pytest.mark.parametrize("path", ["/page", "/app/report"])
def test_very_slow_pages_do_not_hold_up_quick_ones(path, seed):
    world = World(Workers, 32, seed)
    add_audience(world, 45)
    world.at(10, lambda: [world.ask("report", NEW_PAGE, 25, path) for _ in range(10)])
    world.run(60)
    assert world.refusals() == 0
    assert world.times("newcomer")[-1] < 2


def add_long_polls(world, count):
    def poll():
        world.ask("poll", NEW, 12, "/poll", idle=True, head=JSON, next=poll)

    for _ in range(count):
        poll()


@pytest.mark.parametrize("has_audience", [True, False])
def test_long_polls_do_not_fill_the_origin(has_audience):
    world = World(Workers, 4)
    add_audience(world, end=48 if has_audience else 0)
    world.run(2)
    add_long_polls(world, 200)
    world.run(50)
    assert world.refusals() == 0
    assert all(seconds < 1 for seconds in world.times("known") + world.times("newcomer"))
    later = [visit.seconds for visit in world.visits["poll"] if 20 < visit.began < 35]
    assert 12 <= max(later) < 13


@seeds
@pytest.mark.parametrize(("capacity", "polls"), [(2, 2), (8, 30)])
def test_long_polls_give_a_fixed_capacity_back(capacity, polls, seed):
    world = World(Workers, 8, seed, capacity=capacity)
    add_long_polls(world, polls)
    add_audience(world, end=40)
    world.run(45)
    assert world.refusals() == 0
    assert world.times("newcomer")[-1] < 2


@pytest.mark.parametrize("news_every", [None, 8])
@pytest.mark.parametrize(
    ("capacity", "polls", "pages_per_second"), [(None, 1500, 0), (None, 1500, 5), (8, 60, 5)]
)
def test_many_polls_on_a_quick_site_are_not_refused(capacity, polls, pages_per_second, news_every):
    world = World(Workers, 8, seed=1, capacity=capacity)
    if pages_per_second:
        world.stream(pages_per_second, 0, 70, lambda: world.ask("reader", NEW_PAGE, 0.002))
    world.at(30, lambda: keep_polling(world, polls, 70, random.Random(1), news_every))
    world.run(150)
    assert world.refusals() == 0
    assert max(visit.seconds - visit.cost for visit in world.visits["poll"]) < 15


@seeds
@pytest.mark.parametrize("capacity", [None, 4])
def test_a_fleet_cannot_pass_for_long_polls_by_asking_for_a_cached_page(capacity, seed):
    world = besieged("four workers", "a tool", seed, head=JSON, capacity=capacity)
    world.stream(60, 0, 45, lambda: world.ask("decoy", NEW, 0.001, "/robots.txt", idle=True))
    assert_people_are_served(world, p95=1)


def test_polls_that_wait_while_their_shape_is_learned_do_not_go_before_a_page():
    world = World(Workers, 8, capacity=8)
    add_long_polls(world, 30)
    world.ask("reader", NEW_PAGE, 0.02, "/")
    world.run(10)
    assert world.refusals() == 0
    assert world.times("reader")[-1] < 1


@seeds
@pytest.mark.parametrize("seconds", [2, 6])
def test_a_restart_refuses_no_one(seconds, seed):
    world = World(Workers, 8, seed)
    add_audience(world, end=20)

    def ask():
        path = "/" + world.random.choice("aaabc") * 2
        world.ask("reader", NEW_PAGE, varied(world, 0.05, 0.5), path)

    world.stream(40, 0, 20, ask)
    world.after(5, lambda: world.origin.pause(seconds))
    world.run(40)
    assert world.refusals() == 0
    assert world.times("reader")[-1] > seconds - 1
