"""The redirect that takes the challenge's ticket out of the URL, asked as a front proxy asks."""

import time
from base64 import urlsafe_b64encode

import pytest

from crawlfence.shield.passes import RIPE_AFTER
from tests.support.challenge import PAGE_LOAD
from tests.support.fence import Fence, fetch
from tests.support.redis_server import RedisServer
from tests.support.shield import ALWAYS, TICKET_SECRET, with_ticket

READER = "203.0.113.9"
SETTINGS = {
    "listen": "off",
    "forward_auth": {"listen": "127.0.0.1:0"},
    "origin": "http://127.0.0.1:9",
    "shield": {"secrets": [TICKET_SECRET]},
    "traps": {"paths": ["/trap"]},
    "rules": [{"match": {"path": "/closed"}, "action": "deny"}, ALWAYS],
}


@pytest.fixture(scope="module")
def fence(tmp_path_factory):
    fence = Fence(tmp_path_factory.mktemp("fence"), **SETTINGS)
    yield fence
    fence.stop()


def ask(fence, target, ip=READER, headers=()):
    stated = {"Host": "example.org:8443", "Proto": "https", "Uri": target, "For": ip}
    sent = {f"X-Forwarded-{name}": value for name, value in stated.items()}
    return fetch(fence.auth_port, "/auth", PAGE_LOAD | sent | dict(headers))


@pytest.mark.parametrize("target", ["/a", "/a?", "/a?b=%2F&c", "//other.test/"])
def test_a_ticket_leads_to_the_plain_url_which_then_passes(fence, target):
    assert ask(fence, target).reason == "challenge"
    reply = ask(fence, with_ticket(target))
    assert reply.status == 303
    assert reply.headers["Location"] == f"https://example.org:8443{target}"
    assert reply.headers["Cache-Control"] == "no-store"
    assert ask(fence, target).status == 204


def test_the_mark_is_for_one_url_one_browser_and_one_network(fence):
    ask(fence, with_ticket("/marked"))
    assert ask(fence, "/marked", ip="203.0.113.10").status == 204
    assert ask(fence, "/marked?more").reason == "challenge"
    assert ask(fence, "/marked", ip="198.51.100.7").reason == "challenge"
    assert ask(fence, "/marked", headers={"User-Agent": "Mozilla/5.0"}).reason == "challenge"


@pytest.mark.parametrize("age", [-10, 400])
def test_a_ticket_that_does_not_hold_earns_no_mark(fence, age):
    assert ask(fence, with_ticket("/stale", age)).status == 303
    assert ask(fence, "/stale").reason == "challenge"


def test_a_mark_lifts_only_the_challenge(fence):
    ask(fence, with_ticket("/closed"))
    assert ask(fence, "/closed").status == 403


def test_a_second_click_on_the_link_is_redirected_too(fence):
    link = with_ticket("/twice")
    assert [ask(fence, link).status for _ in range(2)] == [303, 303]


def test_a_visitor_who_is_challenged_in_spite_of_the_mark_passes_by_the_next_ticket(fence):
    assert ask(fence, with_ticket("/again")).status == 303
    next_link = with_ticket("/again", age=-0.1)
    time.sleep(RIPE_AFTER + 0.1)
    assert ask(fence, next_link).status == 204


def test_a_workers_fetch_is_not_redirected_since_a_page_cannot_show_that(fence):
    sent = {"Sec-Fetch-Mode": "cors", "Sec-Fetch-Dest": "empty"}
    assert ask(fence, with_ticket("/fetched"), headers=sent).status == 204


def test_a_visitor_who_was_led_into_a_trap_keeps_the_ticket_that_says_so(fence):
    link = with_ticket("/trap") + "-1.."
    assert ask(fence, link, "192.0.2.7", {"Sec-Fetch-Site": "same-origin"}).status == 204


@pytest.mark.parametrize("url", ["https://other.test/", "//other.test/"])
def test_a_made_up_referral_cannot_redirect_to_another_host(fence, url):
    packed = urlsafe_b64encode(f"303 ticket\nLocation: {url}\r\n\n".encode()).decode()
    assert fetch(fence.auth_port, f"/refusal?{packed}").status == 400


@pytest.mark.slow
def test_the_mark_reaches_other_replicas_and_outlasts_the_store(start_fence, tmp_path):
    with RedisServer(tmp_path) as store:
        shared = SETTINGS | {"store": store.url, "limits": {"store_timeout": 10}}
        first, second = start_fence(**shared), start_fence(**shared)
        ask(first, with_ticket("/a"))
        assert ask(second, "/a").status == 204
        store.kill()
        assert ask(first, "/b").reason == "challenge"
        ask(first, with_ticket("/b"))
        assert ask(first, "/b").status == 204
