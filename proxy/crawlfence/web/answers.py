"""The responses that are our own. No cache may keep one, or it could be shown to a person."""

import time
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from math import ceil
from typing import NamedTuple

from crawlfence.core.actions import RuleAction
from crawlfence.core.decision import Decision

_EXPLANATIONS = {
    "rule": "This site does not allow this request.",
    "impostor": "This request does not come from the crawler that its User-Agent names.",
    "robots": "This site's robots.txt disallows this path for your crawler.",
    "robots_unavailable": "This site's robots.txt cannot be read just now. Try again later.",
    "crawl_delay": "Too soon: this site sets a Crawl-delay.",
    "rate_limit": "Too many requests.",
    "usage": "This site's robots.txt does not allow its content to be used for training.",
    "overload": "This site is very busy. Try again in a moment.",
    "trap": "A path that robots.txt disallows was fetched from this address.",
}


class Answer(NamedTuple):
    """A response that crawlfence makes itself."""

    status: int
    reason: str
    body: bytes
    headers: str = ""
    """Further header lines, each with its line end."""
    media_type: str = "text/plain"

    def head(self) -> bytes:
        """The status line and the headers, without the closing blank line."""
        start = _head(self.status, self.reason, len(self.body), self.media_type, int(time.time()))
        return start + self.headers.encode()


def fault(status: int, reason: str, text: str) -> Answer:
    return Answer(status, reason, f"{text}\n".encode())


def refusal(decision: Decision) -> Answer:
    rule, text, licence = decision.rule, _EXPLANATIONS[decision.reason], None
    if rule is not None and rule.action is RuleAction.DENY:
        text, licence = rule.message or rule.reason or text, rule.license
    return _refusal(decision.status or 403, decision.reason, text, licence, ceil(decision.wait))


@lru_cache(maxsize=256)
def _refusal(status: int, reason: str, text: str, licence: str | None, retry_after: int) -> Answer:
    headers = f"Retry-After: {retry_after}\r\n" if retry_after else ""
    if licence:
        text += f"\nLicence: {licence}"
        headers += f'Link: <{licence}>; rel="license"\r\n'
    return Answer(status, reason, f"{text}\n".encode(), headers)


ROBOTS_UNAVAILABLE = Answer(
    503, "robots_unavailable", b"robots.txt cannot be read just now.\n", "Retry-After: 30\r\n"
)
UNKNOWN_HOST = fault(421, "unknown_host", "No site here has this host name.")


@lru_cache(maxsize=256)
def _head(status: int, reason: str, length: int, media_type: str, now: int) -> bytes:
    sized = "" if status == 204 else f"Content-Length: {length}\r\n"
    return (
        f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n"
        f"Date: {formatdate(now, usegmt=True)}\r\n"
        f"Content-Type: {media_type}; charset=utf-8\r\n{sized}"
        f"Cache-Control: no-store\r\nX-Crawlfence-Reason: {reason}\r\n"
    ).encode()
