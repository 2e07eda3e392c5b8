"""A scheduler's clock and a guarded turn, at moments that real sockets cannot give on demand."""

import asyncio
from collections import Counter
from unittest.mock import Mock

import pytest

from crawlfence.core.decision import Decision
from crawlfence.core.request import Request
from crawlfence.shield.messages import Orders, Outcome
from crawlfence.shield.origins import OriginKey
from crawlfence.shield.scheduler import MAX_WAIT, Scheduler
from crawlfence.shield.turn import PARKED, REFUSED, WAITING
from crawlfence.web import guard as guard_module
from crawlfence.web.driver import Driver
from crawlfence.web.exchange import Exchange
from crawlfence.web.guard import Guard, SchedulerClock
from crawlfence.web.guarded_turn import GuardedTurn
from crawlfence.web.origin.connection import OriginError
from crawlfence.web.upload import gather_body
from tests.shield.simulation import NEW

ORDERS = Orders(limit=1, may_rest=True)
EVENT_STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"


async def answer(key, report):
    return ORDERS


async def fail(key, report):
    raise ValueError("a fault")


async def never_answer(key, report):
    await asyncio.Event().wait()


@pytest.fixture
async def new_guard():
    clocks = []

    def new_guard(ask=answer):
        scheduler = Scheduler(ORDERS, lambda turn: NEW, max_waiting=10)
        clocks.append(SchedulerClock(OriginKey("origin", 1, False), scheduler, ask))
        tally = Mock(events=Counter())
        return Guard(Mock(observe=False), clocks[-1], Mock(), tally)

    yield new_guard
    for clock in clocks:
        await clock.close()


def enter(guard, waited=0.0):
    turn = GuardedTurn(guard, Request("PUT", "", "/", ""), Decision(guard.site))
    guard.scheduler.enter(turn, NEW, turn.since - waited)
    return turn


def parked_upload(guard):
    turn = enter(guard, waited=MAX_WAIT)
    turn.note_upload_began()
    guard.scheduler.obey(ORDERS, turn.since + MAX_WAIT)
    assert turn.stage is PARKED
    return turn


@pytest.mark.parametrize("ask", [fail, never_answer])
async def test_a_wait_runs_out_although_no_orders_come(new_guard, monkeypatch, caplog, ask):
    monkeypatch.setattr(guard_module, "ORDERS_WITHIN", 0)
    guard = new_guard(ask)
    enter(guard)
    guard.clock.start(wait=0)
    for _ in range(2):
        turn, has_ended = enter(guard, waited=MAX_WAIT), asyncio.Event()
        turn.notify = has_ended.set
        await asyncio.wait_for(has_ended.wait(), 20)
        assert turn.stage is REFUSED
    assert caplog.text.count("keeps its last one") == 1


async def test_the_end_of_a_parked_upload_starts_a_clock_that_rests(new_guard):
    guard = new_guard()
    upload = parked_upload(guard)
    assert guard.scheduler.is_at_rest
    upload.before_upload_ends(Mock())
    assert guard.clock.is_running


async def test_an_upload_whose_response_begins_to_flow_is_not_refused(new_guard):
    guard, proceed = new_guard(), Mock()
    upload = parked_upload(guard)
    enter(guard)
    upload.before_upload_ends(proceed)
    assert upload.stage is WAITING
    upload.note_relayed(EVENT_STREAM, 10, is_stalled=False)
    proceed.assert_called_once_with(True)


async def test_an_origin_that_times_out_has_failed(new_guard):
    guard, client = new_guard(), Mock()
    client.parser.expects_body, client.head.headers = False, {}
    origin = Mock(status=0, complete=False, was_stale=False, error=OriginError("timeout", "slow"))
    origin.take_body.return_value = [], 0
    turn, exchange = enter(guard), Exchange(client)
    with pytest.raises(OriginError):
        await exchange.ask(Mock(take=lambda can_retry: origin), b"", False, False, turn)
    exchange.answer(Mock(status=504, body=b""))
    turn.end(exchange)
    assert [each.outcome for each in guard.scheduler.report(0).answers] == [Outcome.FAILED]


async def test_the_held_end_of_an_upload_counts_as_buffered(new_guard):
    guard, client = new_guard(), Mock(input=b"", has_closed=False)
    client.head = Mock(method="PUT", chunked=False)
    origin = Mock(status=200, writing_paused=False, buffered_bytes=lambda: 0)
    turn, exchange = parked_upload(guard), Exchange(client)
    await exchange.ask(Mock(take=lambda can_retry: origin), b"", False, False, turn)
    enter(guard)

    def parse_the_end(data, position):
        client.parser.expects_body = False
        return data, len(data)

    client.input, client.parser.parse_body = b"the end", parse_the_end
    client.on_input()
    assert exchange.buffered_bytes() == len(b"the end")
    client.listener.note_buffering.assert_called_with(client)


async def test_a_small_body_is_read_although_the_requests_before_it_paused_reading():
    client = Mock(input=b"a part", has_closed=False, head=Mock(chunked=False, headers={}))
    client.parser.may_end_in.return_value = False
    driver = Driver(gather_body(client), asyncio.get_running_loop())
    driver.resume()
    driver.cancel()
    client.resume_reading.assert_called()


async def test_a_client_may_leave_while_the_store_looks_for_its_mark(new_guard, monkeypatch):
    guard = new_guard()
    guard.scheduler.obey(Orders(limit=1, is_overloaded=True), 0.0)
    turn = GuardedTurn(guard, Request("GET", "", "/", ""), Decision(guard.site))
    never = asyncio.get_running_loop().create_future()
    monkeypatch.setattr(guard_module.tickets, "redeem_mark", lambda *arguments: never)
    assert not guard.begin_at_once(turn)
    driver = Driver(guard.wait_for_turn(turn, Mock()), asyncio.get_running_loop())
    driver.resume()
    driver.cancel()
    turn.end(Exchange(Mock()))
    assert never.cancelled()
    assert (guard.scheduler.running, guard.scheduler.queue.size) == ({}, 0)
