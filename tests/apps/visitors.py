"""Readers, a fleet and browsers on a real application, and a record of what each was told."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest

from tests.support.agents import BROWSER
from tests.support.challenge import link_in, solve
from tests.support.shield import load

READERS_EACH_SECOND, SCRAPERS_EACH_SECOND = 4, 20
MAX_VISITS = 800


class Visitors:
    """They keep to the proxy's port, so they go on after a restart."""

    def __init__(self, fence, site, browser):
        self._fence, self._site, self._browser = fence, site, browser
        self.refusals = []
        """The reason of each refusal or challenge that any of them got."""
        self.unanswered = []
        """What scrapers sent and then gave up on. The proxy may have logged any outcome."""

    def load(self, target, ip, cookies=()):
        reply = load(self._fence, target, cookies, ip)
        self._note(reply.reason)
        return reply

    def browser_at(self, ip):
        page = self._browser.new_page(
            base_url=self._fence.url, user_agent=BROWSER, extra_http_headers={"X-Forwarded-For": ip}
        )
        page.set_default_timeout(60_000)
        page.on("response", lambda reply: self._note(reply.headers.get("x-crawlfence-reason")))
        return page

    @contextmanager
    def readers(self):
        """They come until the block ends, and each must get its page. Yields their visits."""

        def read(number):
            target = self._site.pages[number % len(self._site.pages)]
            assert self.load(target, f"{60 + number % 40}.1.1.1").status == 200, target

        with _arriving(read, lambda: READERS_EACH_SECOND) as visits:
            yield visits

    @contextmanager
    def fleet(self):
        """Scrapers that solve the challenge. The block begins once the origin is overloaded."""

        def scrape(number):
            target, ip = self._site.costly(), f"{11 + number % 9}.{number % 251}.{number >> 8}.1"
            try:
                reply = self.load(target, ip)
                if reply.reason == "challenge":
                    # A proof of work is slow in Python, so most take the page's link.
                    self._pass_challenge(reply.body, target, ip, by_script=number % 25 == 0)
            except ConnectionRefusedError:
                pass  # The proxy is restarting.
            except OSError:
                self.unanswered.append(target)

        each_second = SCRAPERS_EACH_SECOND
        with _arriving(scrape, lambda: each_second) as visits:
            for _ in range(180):
                time.sleep(0.5)
                if self._fence.metric("shield_overloaded"):
                    break
                # A quick machine serves them all in time, so then they come faster.
                if sum(not visit.done() for visit in visits) < each_second / 3:
                    each_second *= 1.5
            else:
                pytest.fail("the origin was never found overloaded")
            yield

    def _pass_challenge(self, page, target, ip, by_script):
        if by_script:
            self.load(target, ip, [solve(page)])
        else:
            time.sleep(1.2)
            self.load(urljoin(target, link_in(page)), ip)
            self.load(target, ip)

    def _note(self, reason):
        # A ticket's redirect refuses no one.
        if reason not in (None, "ticket"):
            self.refusals.append(reason)


@contextmanager
def _arriving(visit, each_second):
    """Starts numbered visits at a rate, however slow the site is. Yields their futures."""
    stopping, visits = threading.Event(), []
    places = threading.Semaphore(MAX_VISITS)

    def arrive():
        while not stopping.wait(1 / each_second()):
            if places.acquire(blocking=False):
                visits.append(pool.submit(visit, len(visits)))
                visits[-1].add_done_callback(lambda _: places.release())

    with ThreadPoolExecutor(MAX_VISITS + 1) as pool:
        arrivals = pool.submit(arrive)
        try:
            yield visits
        finally:
            stopping.set()
            arrivals.result()
    for each in visits:
        each.result()
