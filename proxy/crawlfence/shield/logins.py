"""Recognises a login with no help from the application.

When the origin sets a session cookie, we add a companion: a cookie that signs its value. A client
can invent the session cookie, but not the companion.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from hashlib import sha256
from itertools import islice

from crawlfence.core.rules.parameters import read_cookies
from crawlfence.core.rules.text import TextPatterns
from crawlfence.shield.passes import MARK, MAX_VALUES_TRIED, Cookies
from crawlfence.shield.responses import set_cookies
from crawlfence.shield.tokens import Signer

MAX_LIFETIME = 365 * 24 * 3600
SESSION_LIFETIME = 30 * 24 * 3600
"""For a cookie that has no end, since a browser may restore its session for a long time."""
_PREFIX = f"{MARK}login_"
_COPIED_ATTRIBUTES = ("path", "max-age", "expires", "secure", "samesite", "partitioned")


def sets_a_cookie(response_head: bytes) -> bool:
    """A quick test, for every response. On bytes, `in` is slower than `find`."""
    return response_head.lower().find(b"set-cookie") >= 0


def companion_lines(
    signer: Signer, names: TextPatterns, response_head: bytes, now: float
) -> Iterator[str]:
    """A Set-Cookie line for each session cookie that the response sets or clears."""
    for line in set_cookies(response_head):
        pair, *rest = line.decode(errors="surrogateescape").split(";")
        ((name, (value,)),) = read_cookies([pair]).items()
        if not names.match(name):
            continue
        attributes = {part.partition("=")[0].strip().lower(): part.strip() for part in rest}
        lifetime = _lifetime(attributes, now)
        # A login holds on other hosts only if the origin shares it with just our domain.
        domain = attributes.get("domain", "").partition("=")[2].strip(" .").lower()
        is_shared = domain == signer.domain
        own_signer = signer if is_shared else signer._replace(domain=None)
        token = own_signer.sign("login", now + lifetime, f"{name}={value}")
        if not value or lifetime <= 0:
            token, attributes["max-age"] = "", "Max-Age=0"
        copied = "".join(f"; {attributes[key]}" for key in _COPIED_ATTRIBUTES if key in attributes)
        scope = f"; Domain={domain}" if is_shared else ""
        yield f"Set-Cookie: {_companion_of(name)}={token}{scope}{copied}; HttpOnly\r\n"


def login_of(
    signer: Signer, names: TextPatterns, pairs: list[str], ours: Cookies, now: float
) -> str | None:
    """A name for the login that a request's cookies prove, if they prove one."""
    if not any(name.startswith(_PREFIX) for name in ours):
        return None
    theirs = read_cookies(pair for pair in pairs if names.match(pair.partition("=")[0].strip()))
    sessions = (
        (name, value, companion)
        for name, values in theirs.items()
        for companion in ours.get(_companion_of(name), ())
        for value in values
    )
    for name, value, companion in islice(sessions, 2 * MAX_VALUES_TRIED):
        token = signer.verify("login", companion, f"{name}={value}")
        if token is not None and now < token.moment:
            # Not the nonce: logging in again must not give one user a new share.
            return _digest(f"{name}={value}")
    return None


def _lifetime(attributes: dict[str, str], now: float) -> float:
    """RFC 6265 section 5.3: Max-Age outranks Expires, and one that is not valid is ignored."""
    max_age = attributes.get("max-age", "").partition("=")[2].strip()
    if re.fullmatch(r"-?[0-9]{1,18}", max_age):
        return min(int(max_age), MAX_LIFETIME)
    if expires := parsedate_tz(attributes.get("expires", "").partition("=")[2]):
        with suppress(ValueError, OverflowError):
            return min(mktime_tz(expires) - now, MAX_LIFETIME)
    return SESSION_LIFETIME


def _companion_of(name: str) -> str:
    return _PREFIX + _digest(name)[:8]


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
