"""The order of turns, and the scheduler's bounds, with a fixed capacity and a fake clock."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlfence.core.decision import Decision
from crawlfence.core.lanes import Rank
from crawlfence.core.request import Request
from crawlfence.shield.scheduler import MAX_WAIT, TICK, Scheduler
from crawlfence.shield.shares import FIRST_REQUESTS, MAX_OPEN_REQUESTS
from crawlfence.shield.turn import ENDED, PARKED, REFUSED, RUNNING, WAITING, Turn
from tests.shield.simulation import CSS, HTML, Workers, World, percentile


class Line:
    """A scheduler, and the clock that it is given."""

    def __init__(self, capacity=1, workers=1, max_waiting=1000):
        self.scheduler, self.now = Scheduler(capacity, workers, max_waiting), 0.0

    def join(self, rank, holder=None, path="/"):
        request = Request("GET", "", path, "", headers={"accept": "text/html"})
        turn = Turn(request, Decision(None), self.now)
        if not self.scheduler.begin_at_once(turn):
            turn.rank, turn.holder = rank, holder
            self.scheduler.enter(turn, self.now)
        return turn

    def serve_one(self):
        """Ends the oldest running turn. Returns the newest one that runs after that."""
        self.scheduler.finish(next(iter(self.scheduler.running)), HTML, self.now)
        return next(reversed(self.scheduler.running))

    def wait(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            self.scheduler.tick(self.now)


def test_the_lanes_are_served_in_order():
    line = Line()
    line.join(Rank.NEW)
    ranks = [rank for rank in Rank if rank is not Rank.SOLVED_DISALLOWED]
    for rank in reversed(ranks):
        line.join(rank)
    assert [line.serve_one().rank for _ in ranks] == ranks


@pytest.mark.parametrize(("rank", "turns"), [(Rank.SEARCH, 20), (Rank.NEW, 10), (Rank.SPARE, 0)])
def test_guaranteed_shares_hold_against_a_higher_lane(rank, turns):
    line = Line()
    for _ in range(100):
        line.join(Rank.KNOWN)
        line.join(rank)
    assert Counter(line.serve_one().rank for _ in range(80))[rank] == turns


def test_search_crawlers_leave_the_rest_to_people_but_not_to_scrapers():
    line = Line(capacity=8)
    for rank in [Rank.SPARE] * 20 + [Rank.SEARCH] * 20 + [Rank.NEW_PAGE] * 6:
        line.join(rank)
    assert [line.serve_one().rank for _ in range(8)] == [Rank.SEARCH] * 2 + [Rank.NEW_PAGE] * 6
    assert {line.serve_one().rank for _ in range(8)} == {Rank.SEARCH}


def test_each_rank_waits_for_its_own_time():
    line = Line()
    line.join(Rank.NEW)
    turns = {rank: line.join(rank) for rank in Rank}
    for seconds in range(1, 17):
        line.wait(1 if seconds > 1 else 1.1)
        refused = {rank for rank, turn in turns.items() if turn.stage is REFUSED}
        assert refused == {rank for rank in Rank if rank.patience <= seconds}


@pytest.mark.parametrize(("rank", "next_one"), [(Rank.NEW, -1), (Rank.KNOWN, 0)])
def test_a_backed_up_low_lane_serves_its_newest_first(rank, next_one):
    line = Line()
    turns = [line.join(rank) for _ in range(5)]
    assert line.serve_one() is turns[1]
    line.wait(1.1)
    assert line.serve_one() is turns[2:][next_one]


def test_a_full_queue_refuses_its_lowest_and_oldest():
    line = Line(max_waiting=3)
    ranks = [Rank.NEW, Rank.NEW, Rank.SPARE, Rank.NEW, Rank.KNOWN, Rank.SPARE, Rank.KNOWN]
    stages = [turn.stage for turn in [line.join(rank) for rank in ranks]]
    assert stages == [RUNNING, REFUSED, REFUSED, WAITING, WAITING, REFUSED, WAITING]


def test_a_client_that_leaves_gives_up_its_place():
    line = Line()
    _, leaver, stayer = (line.join(Rank.NEW) for _ in range(3))
    line.scheduler.finish(leaver, b"", 0)
    assert line.serve_one() is stayer


def test_an_origin_that_never_answers_is_waited_for_but_not_for_ever():
    line = Line(capacity=None)
    last = [line.join(Rank.NEW_PAGE) for _ in range(100)][-1]
    line.wait(MAX_WAIT - 1)
    assert last.stage is WAITING
    line.wait(2)
    assert last.stage is REFUSED


def test_an_upload_counts_only_once_its_body_is_there():
    line = Line()
    upload, reader = line.join(Rank.NEW), line.join(Rank.NEW_PAGE)
    upload.is_uploading = True
    line.wait(0.5)
    assert (upload.stage, reader.stage) == (PARKED, RUNNING)
    line.scheduler.note_upload_ended(upload, line.now)
    later = line.join(Rank.KNOWN)
    line.scheduler.finish(reader, HTML, line.now)
    assert (upload.stage, later.stage) == (RUNNING, WAITING)


@pytest.mark.parametrize(("capacity", "workers", "each"), [(8, 2, 4), (7, 2, 3), (2, 4, 1)])
def test_workers_divide_a_fixed_capacity(capacity, workers, each):
    assert Line(capacity, workers).scheduler.capacity.limit == each


@pytest.mark.parametrize("path", ["/diff", "/diff/x.css"])
def test_further_requests_wait_for_other_known_visitors_whatever_their_url(path):
    line = Line()
    line.join(Rank.NEW)
    eager = [line.join(Rank.KNOWN, "eager", path) for _ in range(MAX_OPEN_REQUESTS - 1)]
    assert not line.scheduler.shares.is_exceeded("eager", 0)
    eager.append(line.join(Rank.KNOWN, "eager", path))
    assert line.scheduler.shares.is_exceeded("eager", 0)
    stranger, other = line.join(Rank.SOLVED), line.join(Rank.KNOWN, "other")
    order = [*eager[:FIRST_REQUESTS], other, *eager[FIRST_REQUESTS:], stranger]
    assert [line.serve_one() for _ in order] == order


def test_a_known_visitor_that_floods_does_not_hold_up_the_others():
    world = World(Workers, 4, capacity=4)
    world.stream(200, 0, 30, lambda: world.ask("greedy", Rank.KNOWN, 0.2, holder="greedy"))
    world.stream(2, 0, 30, lambda: world.ask("regular", Rank.KNOWN, 0.02, holder="regular"))
    world.stream(2, 0, 30, lambda: world.ask("newcomer", Rank.NEW_PAGE, 0.02, then=Rank.SOLVED))
    world.run(40)
    assert world.times("regular")[-1] < 1
    assert world.times("newcomer", since=5)[-1] < 5


@pytest.mark.parametrize("path", ["/diff", "/diff/x.css"])
def test_its_further_requests_do_not_keep_newcomers_out_either(path):
    world = World(Workers, 4, capacity=4)
    world.stream(40, 0, 120, lambda: world.ask("greedy", Rank.KNOWN, 1, path, holder="greedy"))
    world.stream(2, 0, 120, lambda: world.ask("newcomer", Rank.NEW_PAGE, 0.02, then=Rank.SOLVED))
    world.run(140)
    assert percentile(world.times("newcomer"), 95) < 10


@pytest.mark.parametrize("capacity", [None, 4])
def test_a_known_visitors_assets_outlast_very_slow_pages(capacity):
    world = World(Workers, 4, capacity=capacity)

    def load_assets():
        for _ in range(30):
            world.ask("asset", Rank.KNOWN, 0.01, "/a.css", holder=world.now, head=CSS)

    world.stream(5, 0, 70, lambda: world.ask("flood", Rank.NEW_PAGE, 8, "/diff"))
    world.stream(0.3, 20, 65, load_assets)
    world.run(100)
    assert world.times("asset")[-1] < 20


_STEPS = st.one_of(
    st.tuples(st.just("join"), st.sampled_from(Rank)),
    st.tuples(st.sampled_from(["finish", "upload", "uploaded"]), st.integers(0, 30)),
    st.tuples(st.just("wait"), st.sampled_from([0.05, 0.3, 1.1, 6])),
)


@given(st.sampled_from([None, 1, 3]), st.lists(_STEPS, max_size=80))
def test_no_turn_is_lost_and_no_room_is_wasted(capacity, steps):
    line, turns = Line(capacity, max_waiting=6), []
    scheduler = line.scheduler
    for step, value in steps:
        if step == "join":
            turns += (line.join(value, "a" if value is Rank.KNOWN else None) for _ in range(3))
        elif step == "wait":
            line.wait(value)
        elif turns:
            turn = turns[value % len(turns)]
            if step == "finish":
                scheduler.finish(turn, HTML, line.now)
            elif step == "uploaded":
                scheduler.note_upload_ended(turn, line.now)
            else:
                turn.is_uploading = True
        stages = Counter(turn.stage for turn in turns)
        assert (stages[RUNNING], stages[WAITING]) == (len(scheduler.running), scheduler.queue.size)
        assert stages[WAITING] <= 6
        assert not stages[WAITING] or stages[RUNNING] >= scheduler.capacity.limit
    for turn in turns:
        scheduler.finish(turn, b"", line.now)
    line.wait(40)
    assert {turn.stage for turn in turns} <= {ENDED, REFUSED}
    assert scheduler.is_at_rest
    assert not scheduler.shares.is_exceeded("a", line.now + 1000)
