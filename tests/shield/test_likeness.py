"""The order within a lane: what is learned, how requests rank, and who is served in a flood."""

import json

import pytest

from crawlfence.core.networks import parse_address
from crawlfence.core.request import Request
from crawlfence.shield.likeness import MAX_COUNTS, Profile, Ranking, Traits
from tests.shield.lookalikes import Lookalikes
from tests.shield.readers import HOST, invented_visitors, logged_visitors
from tests.shield.simulation import NEW, Workers, World

READER = {
    "target": "/wiki/Main",
    "agent": "Firefox",
    "ip": "192.0.2.1",
    "referer": "",
    "shape": "a",
}
WITHOUT_RANKS = 0.1
"""The share that is served at ten times the capacity, if all have the same chance."""


def traits(**changes):
    asked = READER | changes
    headers = {"accept": "text/html", "referer": asked["referer"]}
    client = parse_address(asked["ip"])
    request = Request("GET", HOST, asked["target"], asked["agent"], client, headers=headers)
    return Traits.of(request, asked["shape"])


def usual_profile():
    profile = Profile()
    for _ in range(200):
        profile.learn(traits())
    return profile


def ranking_in(fleet, profile=None):
    ranking = Ranking(profile or usual_profile())
    for number in range(300):
        ranking.rank(fleet(number))
    return ranking


FLEETS = {
    "shape": lambda number: traits(shape="b"),
    "unread pages": lambda number: traits(target=f"/wiki/{number}"),
    "one User-Agent": lambda number: traits(agent="Chrome"),
    "a new User-Agent each time": lambda number: traits(agent=f"Chrome/{number}"),
    "network": lambda number: traits(ip=f"198.51.{number % 256}.1"),
    "Referer": lambda number: traits(referer="https://other.test/"),
}


@pytest.mark.parametrize("trait", FLEETS)
def test_one_trait_is_enough_to_put_a_reader_first(trait):
    ranking = ranking_in(FLEETS[trait])
    assert ranking.rank(traits()) is not None
    assert ranking.rank(FLEETS[trait](300)) is None


def test_no_one_is_ranked_among_a_perfect_copy():
    assert ranking_in(lambda number: traits()).rank(traits()) is None


def test_tracking_parameters_do_not_make_a_page_unread():
    assert traits(target="/a?utm_source=x&id=1&fbclid=y") == traits(target="/a?id=1")


def test_a_saved_profile_ranks_as_before():
    restored = Profile.restored(json.loads(json.dumps(usual_profile().saved())))
    assert ranking_in(FLEETS["unread pages"], restored).rank(traits()) is not None


@pytest.mark.parametrize(
    "text", ["wiki", "Main", "Firefox", "192.0", str(parse_address("192.0.2.1"))]
)
def test_a_saved_profile_holds_no_address_and_no_text(text):
    assert text not in json.dumps(usual_profile().saved())


@pytest.mark.parametrize(
    "damage",
    [{"key": "00"}, {"key": None}, {"requests": -1}, {"counts": [[1, -1]]}, {"counts": [1]}],
    ids=str,
)
def test_a_damaged_profile_is_refused(damage):
    with pytest.raises((TypeError, ValueError)):
        Profile.restored(usual_profile().saved() | damage)


def test_invented_pages_fill_no_table_and_push_out_no_page_that_is_read():
    profile = usual_profile()
    for number in range(2 * MAX_COUNTS):
        profile.learn(traits(target=f"/{number}"))
    assert len(profile.counts) <= MAX_COUNTS
    assert profile.counts[profile.hash_of(traits().page)] >= 200


def test_a_flood_does_not_become_usual():
    world = World(Workers, 4)
    world.stream(200, 0, 30, lambda: world.ask("flood", NEW, 0.2, "/diff"))
    world.run(30)
    assert world.capacity.profile.requests <= 8


@pytest.fixture(scope="module", params=["invented", "logged"])
def visitors(request):
    return invented_visitors(0) if request.param == "invented" else logged_visitors()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fleet", "goal"),
    [("facets", 0.95), ("one-agent", 0.95), ("random-query", 0.9), ("copycat", 0.8)],
)
def test_first_visits_go_before_look_alikes(visitors, fleet, goal):
    served = Lookalikes(fleet, processes=2).served(visitors)
    assert served["first_visit"] >= goal
    assert served["rare_browser"] > WITHOUT_RANKS
    assert served["unread_page"] > WITHOUT_RANKS
    assert served["crowd"] > WITHOUT_RANKS


@pytest.mark.slow
@pytest.mark.parametrize("fleet", ["facets", "random-query"])
@pytest.mark.parametrize(("share", "page"), [(0.03, "/feed"), (0.3, "/feed"), (0.3, None)])
@pytest.mark.parametrize("is_tool", [False, True])
def test_pages_from_a_cache_do_not_hide_a_fleet(fleet, share, page, is_tool):
    world = Lookalikes(fleet, seconds=20, cached_share=share, cached_page=page, is_tool=is_tool)
    assert world.served(logged_visitors())["first_visit"] >= 0.9


def test_a_fleet_that_grows_slowly_does_not_pass_for_usual():
    served = Lookalikes("copycat", grows_for=300).served(invented_visitors(0))
    assert served["first_visit"] >= 0.8


def test_with_no_history_readers_and_fleet_have_the_same_chance():
    served = Lookalikes("copycat", has_history=False, seconds=100).served(invented_visitors(0))
    assert served["first_visit"] == pytest.approx(served["fleet"], abs=0.1)
