"""An origin that sends more than its response. No visitor may get what was meant for another."""

import os
import shutil
import threading
import time
from functools import partial

import pytest

from crawlfence.services.surplus_marks import KEPT_FOR
from tests.support.redis_server import RedisServer
from tests.support.servers import wait_until
from tests.support.wire import OK, Peer, request, status_of

SECRET = b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n"
NO_CONTENT = b"HTTP/1.1 204 No Content\r\n\r\n"


@pytest.fixture
def fence(start_fence, own_origin):
    """Its own, because it remembers a surplus."""
    return start_fence(origin=own_origin.url)


@pytest.fixture
def origin(own_origin):
    return own_origin


def connections_for_three_requests(client, origin):
    origin.answer(OK)
    before = len(origin.peers)
    assert [client.ask(request())[1] for _ in range(3)] == [b"ok"] * 3
    return len(origin.peers) - before


@pytest.mark.parametrize(
    ("response", "surplus"),
    [(OK, SECRET), (OK, b"HTTP/1.1 2"), (OK, b"junk"), (CHUNKED, SECRET), (NO_CONTENT, b"body")],
)
def test_surplus_bytes_reach_no_one_and_end_all_reuse(client, origin, response, surplus):
    origin.answer(response + surplus)
    assert client.ask(request())[1] == (b"" if response is NO_CONTENT else b"ok")
    assert connections_for_three_requests(client, origin) == 3


def test_a_surplus_on_an_idle_connection_is_reported_and_outlives_a_reload(fence, client, origin):
    client.ask(request())
    origin.peers[0].send(SECRET)
    wait_until(lambda: fence.metric("origin_sent_surplus", site="default"))
    wait_until(lambda: "origin_keep_alive: false" in fence.messages)
    assert fence.reload(limits={"drain_timeout": 2}).status == 200
    assert connections_for_three_requests(client, origin) == 3


def keep(folder):
    pass


def make_old(folder):
    (mark,) = folder.iterdir()
    os.utime(mark, (0, time.time() - KEPT_FOR))


@pytest.mark.parametrize(("change", "connections"), [(keep, 3), (make_old, 1), (shutil.rmtree, 1)])
def test_a_recent_mark_outlives_a_restart(start_fence, fence, client, origin, change, connections):
    origin.answer(OK + SECRET)
    client.ask(request())
    fence.stop()
    change(fence.state / "surplus")
    restarted = start_fence(origin=origin.url, state_dir=str(fence.state))
    with Peer.to(restarted.port) as visitor:
        assert connections_for_three_requests(visitor, origin) == connections


def test_a_mark_that_is_deleted_before_the_stop_stays_deleted(fence, client, origin):
    origin.answer(OK + SECRET)
    client.ask(request())
    wait_until(lambda: list(fence.state.glob("surplus/*.json")))
    shutil.rmtree(fence.state / "surplus")
    fence.stop()
    assert not (fence.state / "surplus").exists()


def test_all_workers_follow_the_one_that_saw_a_surplus(start_fence, origin, tmp_path):
    with RedisServer(tmp_path) as store:
        fence = start_fence(origin=origin.url, store=store.url, workers=2)
        origin.answer(OK + SECRET)
        assert fence.get().status == 200
        wait_until(lambda: fence.metric("origin_sent_surplus", site="default") == 2)
        fence.stop()


@pytest.mark.parametrize("late", [SECRET + OK, b"junk" + OK, b"the end of a page\r\n\r\n" + OK])
def test_a_surplus_just_before_the_next_response_is_not_taken_for_it(client, origin, late):
    client.ask(request())
    origin.script = lambda peer, head: peer.send(late if peer is origin.peers[0] else OK)
    assert client.ask(request())[1] == b"ok"
    assert connections_for_three_requests(client, origin) == 3


@pytest.mark.parametrize(("method", "status"), [("GET", 200), ("DELETE", 502)])
def test_a_request_that_waits_on_another_reused_connection_is_taken_off_it(
    fence, client, origin, method, status
):
    both_came = threading.Barrier(2)
    origin.script = lambda peer, head: (both_came.wait(), peer.send(OK))
    with Peer.to(fence.port) as other:
        other.send(request())
        client.ask(request())
        other.message()
    waiting = []
    origin.script = lambda peer, head: waiting.append(peer)
    client.send(request(f"{method} / HTTP/1.1"))
    wait_until(partial(len, waiting))
    origin.answer(OK)
    (idle,) = set(origin.peers) - set(waiting)
    idle.send(SECRET)
    assert status_of(client.message()[0]) == status


@pytest.mark.parametrize(
    ("sent", "response"),
    [
        (request(), OK + b"\r\n"),
        (request("HEAD / HTTP/1.1"), OK),
        (request("POST / HTTP/1.1", "Content-Length: 1", body=b"x"), OK + SECRET),
    ],
    ids=["a line end", "a body for HEAD", "an unread upload"],
)
def test_what_can_reach_no_one_does_not_end_reuse(client, origin, sent, response):
    origin.answer(response)
    client.send(sent)
    client.head() if sent.startswith(b"HEAD") else client.message()
    assert connections_for_three_requests(client, origin) == 1


def test_reuse_can_be_turned_off(fence, client, origin):
    fence.reload(origin_keep_alive=False)
    assert connections_for_three_requests(client, origin) == 3
    assert b"\r\nConnection: close\r\n" in origin.heads[0]
