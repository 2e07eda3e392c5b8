"""The challenge: a small page at the URL that was asked for. It never redirects."""

import re
from base64 import b64encode
from collections.abc import Hashable
from functools import lru_cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import NamedTuple

from crawlfence.core.networks import client_of
from crawlfence.core.policy import ShieldPolicy
from crawlfence.core.request import Request
from crawlfence.shield import passes
from crawlfence.shield.tokens import Signer

AUTOMATIC_TRIES = 2
REFRESH_AFTER = 2
TRIES_KEPT_FOR = 30.0
MAX_TRIES_KEPT = 100_000
_MAX_REFRESH_URL = 1024
"""All the headers must fit in the 4 kB that nginx has for them by default."""

_SCRIPT = re.sub(r"(?m)^ *(?://.*\n|\n)?", "", (files(__package__) / "challenge.js").read_text())
_STYLE = (
    ":root{color-scheme:light dark}"
    "body{font:1.1em/1.5 sans-serif;max-width:32em;margin:15vh auto;padding:0 1em}"
)


def _source(inline: str) -> str:
    return f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"


_POLICY = (
    f"Content-Security-Policy: default-src 'none'; img-src data:; script-src {_source(_SCRIPT)}; "
    f"style-src {_source(_STYLE)}\r\n"
)


class Challenge(NamedTuple):
    """The page, and its header lines."""

    body: bytes
    headers: str


class Tries:
    """How often each visitor was challenged at each URL lately. It has two generations.

    A visitor without cookies comes back with no trace of the last try, so we must count them.
    """

    def __init__(self) -> None:
        self._current: dict[Hashable, int] = {}
        self._previous: dict[Hashable, int] = {}
        self._began = 0.0

    def add(self, request: Request, now: float) -> int:
        """Counts a challenge. Returns how many came before it."""
        age = now - self._began
        if age >= TRIES_KEPT_FOR or len(self._current) >= MAX_TRIES_KEPT:
            self._previous = self._current if age < 2 * TRIES_KEPT_FOR else {}
            self._current, self._began = {}, now
        key = _key_of(request)
        earlier = self._current.get(key) or self._previous.get(key, 0)
        self._current[key] = earlier + 1
        return earlier

    def end(self, request: Request) -> bool:
        """Forgets a visitor that has come back with a pass. False if it was not challenged here."""
        key = _key_of(request)
        return self._current.pop(key, 0) + self._previous.pop(key, 0) > 0


def _key_of(request: Request) -> Hashable:
    client = client_of(request.client or 0)
    return hash((request.authority, request.target, request.user_agent, client))


def challenge_for(
    shield: ShieldPolicy, signer: Signer, request: Request, earlier_tries: int, now: float
) -> Challenge:
    secure = "; Secure" if request.scheme == "https" else ""
    attributes = f"; Path=/; SameSite=Lax{secure}; Max-Age="
    headers = _POLICY
    if earlier_tries < AUTOMATIC_TRIES:
        headers += f"Refresh: {REFRESH_AFTER}{_same_url(request.target)}\r\n"
    # A new pass in the place of one that is nearly ripe would start the wait again.
    token = request.credentials.unripe_pass
    if token is None:
        token = signer.sign("pass", now)
        cookie = f"{passes.PASS_COOKIE}={token}"
        headers += f"Set-Cookie: {cookie}{attributes}{passes.PASS_LIFETIME}; HttpOnly\r\n"
    referer = request.headers.get("referer", "")
    if passes.is_plain_referer(referer) and not passes.has_lost_referer(request):
        cookie = f"{passes.REFERER_COOKIE}={passes.pack_referer(request.target, referer)}"
        headers += f"Set-Cookie: {cookie}{attributes}{passes.REFERER_LIFETIME}; HttpOnly\r\n"

    link = escape(passes.ticket_link(signer, request.target, now))
    start, middle, end = _page(shield.language, shield.message, shield.link_text, attributes)
    return Challenge(b"".join((start, token.encode(), middle, link.encode(), end)), headers)


@lru_cache(maxsize=256)
def _page(language: str, message: str, link_text: str, attributes: str) -> tuple[bytes, ...]:
    """The parts of the page before the token, before the link, and after it."""
    start = (
        f'<!DOCTYPE html><html lang="{language}"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(message)}</title>'
        f'<style>{_STYLE}</style></head><body data-token="'
    )
    middle = (
        f'" data-bits="{passes.PROOF_BITS}" data-tries="{AUTOMATIC_TRIES}"'
        f' data-cookie="{passes.PROOF_COOKIE}"'
        f' data-attributes="{attributes}{passes.PASS_LIFETIME}">'
        f'<main><p>{escape(message)}</p><p><a id="link" rel="nofollow" href="'
    )
    end = f'">{escape(link_text)}</a></p></main><script>{_SCRIPT}</script></body></html>'
    return start.encode(), middle.encode(), end.encode()


def _same_url(target: str) -> str:
    """The URL for the Refresh header. Without one, a page with a fragment would only scroll."""
    path, mark, query = target.partition("?")
    # A relative URL cannot leave the host, whatever the path.
    url = f"./{path.rpartition('/')[2]}{mark}{query}"
    return f"; url={url}" if len(url) <= _MAX_REFRESH_URL and url.isprintable() else ""
