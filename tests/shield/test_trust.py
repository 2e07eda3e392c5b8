"""What the origin gets after a challenge. `e2e/test_challenge_trust.py` asks a real browser."""

import pytest

from crawlfence.shield.passes import MAX_REFERER_LENGTH
from tests.support.challenge import cookies_in, link_in, solve
from tests.support.fence import Fence
from tests.support.servers import WebServer
from tests.support.shield import ALWAYS, load

LAX, STRICT = {"lax": "1"}, {"strict": "1"}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with WebServer() as site:
        fence = Fence(tmp_path_factory.mktemp("trust"), origin=site.url, rules=[ALWAYS])
        yield site, fence
    fence.stop()


class Browser:
    def __init__(self, servers):
        self.site, self.fence = servers
        self.jar = {}

    def get(self, target, fetch_site, cookies, **headers):
        headers["Sec-Fetch-Site"] = fetch_site
        reply = load(self.fence, target, cookies | self.jar, headers=headers)
        self.jar |= cookies_in(reply.headers.get_all("Set-Cookie"))
        if reply.reason == "ticket":
            return self.get(reply.headers["Location"][1:], fetch_site, cookies, **headers)
        return reply

    def is_challenged(self, target, fetch_site="cross-site", cookies=LAX, **headers):
        reply = self.get(target, fetch_site, cookies, **headers)
        assert reply.reason == "challenge"
        return reply.body

    def comes_back(self, page, target, cookies=LAX | STRICT, **headers):
        """The headers that the origin gets."""
        self.jar |= [solve(page)]
        assert self.get(target, "same-origin", cookies, **headers).status == 200
        return self.site.seen[-1].headers


@pytest.fixture
def browser(servers):
    return Browser(servers)


@pytest.mark.parametrize(
    ("stated", "expected"),
    [(each, each) for each in ("cross-site", "same-site", "none", "same-origin")]
    + [("unheard-of", "cross-site")],
)
def test_the_origin_gets_the_first_fetch_site(browser, stated, expected):
    page = browser.is_challenged("/f", stated)
    assert browser.comes_back(page, "/f").get_all("Sec-Fetch-Site") == [expected]


def test_our_page_is_no_referer_and_no_click(browser):
    added = {"Referer": f"{browser.fence.url}/f", "Sec-Fetch-User": "?1"}
    seen = browser.comes_back(browser.is_challenged("/f"), "/f", **added)
    assert seen["Referer"] is None
    assert seen["Sec-Fetch-User"] is None
    assert seen["Cookie"] == "lax=1"


def test_a_referer_too_long_to_keep_is_dropped(browser):
    page = browser.is_challenged("/f", Referer="https://a.test/".ljust(MAX_REFERER_LENGTH + 1, "a"))
    assert browser.comes_back(page, "/f", Referer=f"{browser.fence.url}/f")["Referer"] is None


def test_an_earlier_visits_referer_vouches_for_no_later_one(browser):
    browser.is_challenged("/f", "same-origin", Referer=f"{browser.fence.url}/menu")
    del browser.jar["crawlfence_pass_http"]
    assert browser.comes_back(browser.is_challenged("/f"), "/f")["Referer"] is None


def test_a_renewed_cookie_is_kept(browser):
    assert browser.comes_back(browser.is_challenged("/f"), "/f", {"lax": "2"})["Cookie"] == "lax=2"


def test_a_strict_cookie_cannot_hide_behind_a_lax_one_of_its_name(browser):
    seen = browser.comes_back(browser.is_challenged("/f"), "/f", {"lax": "strict; lax=1"})
    assert seen["Cookie"] is None


def test_a_second_challenge_keeps_the_first_record(browser):
    browser.is_challenged("/f")
    del browser.jar["crawlfence_pass_http"]
    page = browser.is_challenged("/f", "same-origin", LAX | STRICT)
    assert browser.comes_back(page, "/f")["Cookie"] == "lax=1"


def test_the_ticket_needs_no_cookie_of_ours(browser):
    page = browser.is_challenged("/f", "same-site")
    browser.jar.clear()
    seen = browser.comes_back(page, "/f" + link_in(page))
    assert seen["Sec-Fetch-Site"] == "same-site"
    assert seen["Cookie"] == "lax=1"


def test_the_record_outlasts_the_tickets_redirect(browser):
    page = browser.is_challenged("/f", "same-site")
    seen = browser.comes_back(page, "/f" + link_in(page))
    assert (seen["Sec-Fetch-Site"], seen["Cookie"]) == ("same-site", "lax=1")


def test_the_ticket_gains_nothing_when_only_our_cookies_are_lost(browser):
    browser.is_challenged("/lost")
    browser.jar.clear()
    page = browser.is_challenged("/lost", "same-origin", LAX | STRICT)
    browser.jar.clear()
    assert browser.comes_back(page, "/lost" + link_in(page))["Cookie"] is None


@pytest.mark.parametrize("tickets", [1, 2])
@pytest.mark.parametrize("keeps_tickets", [True, False], ids=["reload", "refresh"])
def test_a_ticket_in_the_strangers_link_gains_nothing(servers, browser, tickets, keeps_tickets):
    ticket = link_in(Browser(servers).is_challenged("/other", "none", LAX | STRICT))[1:]
    link = "/f?" + "&".join([ticket] * tickets)
    page, back = browser.is_challenged(link), link if keeps_tickets else "/f"
    seen = browser.comes_back(page, back, Referer=f"{browser.fence.url}/f")
    assert seen["Sec-Fetch-Site"] == "cross-site"
    assert seen["Cookie"] == "lax=1"


def test_a_login_on_the_same_page_works_at_once(browser):
    page = browser.is_challenged("/f")
    browser.comes_back(page, "/f")
    seen = browser.comes_back(page, "/f", LAX | {"user": "7"}, Referer=f"{browser.fence.url}/f")
    assert seen["Cookie"] == "lax=1; user=7"
