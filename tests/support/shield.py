"""Ways to fill an origin, and to get past the challenge, in end-to-end tests."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from crawlfence.shield.passes import RIPE_AFTER, ticket_link
from crawlfence.shield.tokens import Signer
from tests.support.challenge import PAGE_LOAD, cookie_header, solve
from tests.support.servers import wait_until

ALWAYS = {"match": {"path": "/"}, "action": "challenge"}
TICKET_SECRET = "s" * 32
HTML = {"Content-Type": "text/html; charset=utf-8"}


def load(fence, target="/", cookies=(), ip="203.0.113.9", headers=(), **options):
    """A browser's page load."""
    sent = PAGE_LOAD | cookie_header(dict(cookies)) | dict(headers)
    return fence.get(target, ip=ip, headers=sent, **options)


def earn_pass(fence, target="/", **options):
    reply = load(fence, target, **options)
    assert reply.reason == "challenge"
    return dict([solve(reply.body)])


def with_ticket(target, age=2 * RIPE_AFTER):
    """The link of a challenge on example.org."""
    signer = Signer((TICKET_SECRET.encode(),), "example.org")
    return target.partition("?")[0] + ticket_link(signer, target, "", time.time() - age)


class Jam(ThreadPoolExecutor):
    """Sends requests in the background. The site holds those for /hold until `release`."""

    def __init__(self, site):
        super().__init__(300)
        self._site, self._released = site, threading.Event()
        site.pages["/hold"] = lambda seen: self._released.wait(60) and "held"

    def hold(self, fence):
        before = len(self._site.requests_for("/hold"))
        future = self.submit(load, fence, "/hold", ip="203.0.113.200")
        wait_until(lambda: len(self._site.requests_for("/hold")) > before)
        return future

    def release(self):
        self._released.set()

    def __exit__(self, *exception):
        self.release()
        return super().__exit__(*exception)
