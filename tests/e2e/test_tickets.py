"""The proxy's redirect that takes the challenge's ticket out of the URL.

`test_forward_auth_tickets.py` has more on the mark, which is the same in both.
"""

import time

import pytest

from crawlfence.shield.passes import RIPE_AFTER
from tests.support.challenge import link_in
from tests.support.redis_server import RedisServer
from tests.support.servers import wait_until
from tests.support.shield import ALWAYS, TICKET_SECRET, load, with_ticket

HOST = {"Host": "example.org"}
FROM_OUR_PAGE = HOST | {"Sec-Fetch-Site": "same-origin"}


@pytest.fixture
def start(start_fence, site):
    def start(rules=(ALWAYS,), shield=(), **settings):
        shield = {"secrets": [TICKET_SECRET], **dict(shield)}
        return start_fence(origin=site.url, rules=list(rules), shield=shield, **settings)

    return start


@pytest.mark.parametrize(
    ("target", "location"), [("/a", "./a"), ("/a?b=%2F&c", "./a?b=%2F&c"), ("//other.test/", "./")]
)
def test_a_ticket_leads_to_the_plain_url_which_then_passes(start, site, target, location):
    fence = start()
    assert load(fence, target, headers=HOST).reason == "challenge"
    redirect = load(fence, with_ticket(target), headers=HOST)
    assert (redirect.status, redirect.headers["Cache-Control"]) == (303, "no-store")
    assert redirect.headers["Location"] == location
    assert {seen.target for seen in site.seen} <= {"/robots.txt"}
    assert load(fence, target, headers=HOST).status == 200
    assert load(fence, target, ip="198.51.100.7", headers=HOST).reason == "challenge"


def test_a_neighbours_mark_does_not_pass_a_visitor_with_other_cookies(start):
    fence = start()
    load(fence, with_ticket("/a"), headers=HOST)
    assert load(fence, "/a", {"id": "7"}, headers=HOST).reason == "challenge"


def test_without_cookies_the_page_after_the_redirect_is_not_taken_for_the_sites_own(start, site):
    fence = start()
    load(fence, with_ticket("/a"), headers=FROM_OUR_PAGE)
    load(fence, "/a", headers=FROM_OUR_PAGE)
    assert site.requests_for("/a")[0].headers["Sec-Fetch-Site"] == "cross-site"


def test_if_only_our_cookies_were_lost_the_ticket_still_holds_back_the_sites(start, site):
    fence = start()
    link = link_in(load(fence, "/a", headers={"Sec-Fetch-Site": "cross-site"}).body)
    time.sleep(RIPE_AFTER + 0.1)
    reply = load(fence, f"/a{link}", {"strict": "1"}, headers={"Sec-Fetch-Site": "same-origin"})
    assert reply.headers["Referrer-Policy"] == "strict-origin-when-cross-origin"
    assert site.requests_for("/a")[0].headers["Cookie"] is None


def test_in_an_overload_the_mark_leads_to_the_checked_lane(start, jam):
    fence = start(rules=[], shield={"capacity": 1})
    jam.hold(fence)
    # A tool's request waits for longer, and so keeps the origin overloaded.
    jam.submit(fence.get, "/", "curl/8")
    assert load(fence, "/a", headers=HOST).reason == "challenge"
    assert load(fence, with_ticket("/a"), headers=HOST).status == 303
    page = jam.submit(load, fence, "/a", headers=HOST)
    wait_until(lambda: fence.metric("shield_waiting", lane="checked"))
    jam.release()
    assert page.result().status == 200


def test_a_replica_without_the_mark_lets_the_next_ticket_open_the_page(start):
    first, second = start(), start()
    assert load(first, with_ticket("/a"), headers=HOST).status == 303
    link = link_in(load(second, "/a", headers=HOST).body)
    time.sleep(RIPE_AFTER + 0.1)
    assert load(first, f"/a{link}", headers=HOST).status == 200


@pytest.mark.slow
def test_the_mark_reaches_every_worker(start, tmp_path):
    with RedisServer(tmp_path) as store:
        fence = start(workers=3, store=store.url, limits={"store_timeout": 10})
        load(fence, with_ticket("/a"), headers=HOST)
        assert {load(fence, "/a", headers=HOST).status for _ in range(15)} == {200}
