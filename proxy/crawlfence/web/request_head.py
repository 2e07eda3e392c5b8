"""The head of a request as the origin gets it. The client's own lines stay as they were sent."""

import re

from multidict import istr

from crawlfence.core.credentials import NO_CREDENTIALS, Trust
from crawlfence.core.decision import Decision
from crawlfence.core.networks import format_address
from crawlfence.core.request import Request
from crawlfence.shield.passes import MARK_IN_HEAD, TICKET_PARAMETER
from crawlfence.shield.trust import allowed_cookies
from crawlfence.web.headers import HOP_BY_HOP, lines_named, without_connection_options
from crawlfence.web.server.connection import ClientConnection

_OURS = (
    *HOP_BY_HOP,
    "x-forwarded-(?:for|proto|host)",
    "x-crawlfence-(?:bot|purpose|verification|reason)",
)
_ONLY_A_PROXYS = ("forwarded", "x-real-ip", "x-forwarded-(?:port|scheme|ssl)")
_drop_from_trusted = lines_named(_OURS).sub
_drop_from_untrusted = lines_named((*_OURS, *_ONLY_A_PROXYS)).sub
_drop_host = lines_named(["host"]).sub
_drop_referer = lines_named(["referer"]).sub
_LOWERED = ("Referer", "Sec-Fetch-Site", "Sec-Fetch-User")
_drop_lowered = lines_named(map(str.lower, _LOWERED)).sub
_drop_cookies = lines_named(["cookie"]).sub
_drop_our_cookies = re.compile(rb";\s*%b[^;]*" % MARK_IN_HEAD).sub
_COOKIE_LINE = re.compile(rb"(?i)(\r\ncookie:)([^\r]*)")
_has_ticket_in_referer = re.compile(rb"(?i)\r\nreferer:[^\r]*" + TICKET_PARAMETER.encode()).search
_AS_SENT = ("utf-8", "surrogateescape")
# An istr is looked up without folding its case again.
_CONNECTION, _HOST = istr("Connection"), istr("Host")
_FORWARDED_FOR, _FORWARDED_HOST = istr("X-Forwarded-For"), istr("X-Forwarded-Host")
_USUAL_OPTIONS = (["keep-alive"], ["close"], ["Keep-Alive"])


def request_head(
    client: ClientConnection, request: Request, decision: Decision, upgrade: str | None, last: bool
) -> bytes:
    """The head for the origin. `last` tells it to read no further request on the connection."""
    headers, raw = client.head.headers, client.raw_head
    lines = raw[raw.index(b"\r\n") : -4]
    options = headers.getall(_CONNECTION, None)
    if options is not None and options not in _USUAL_OPTIONS:
        lines = without_connection_options(lines, ",".join(options).encode(*_AS_SENT))

    if request.credentials is not NO_CREDENTIALS:
        lines = _as_before_the_challenge(lines, request)

    chain, host = client.peer_text, request.authority
    if client.trusted:
        lines = _drop_from_trusted(b"", lines)
        stated = headers.getall(_FORWARDED_FOR, None)
        if stated is None and request.proxied == "no" and request.client is not None:
            stated = [format_address(request.client)]
        if stated is not None:
            chain = ", ".join(filter(None, (*stated, chain)))
        host = headers.get(_FORWARDED_HOST, host)
    else:
        lines = _drop_from_untrusted(b"", lines)
    added = f"\r\nX-Forwarded-For: {chain}" if chain else ""
    added += f"\r\nX-Forwarded-Proto: {request.scheme}\r\nX-Forwarded-Host: {host}\r\n"
    if decision.bot is not None:
        added += bot_headers(decision)
    if upgrade is not None:
        added += f"Connection: Upgrade\r\nUpgrade: {upgrade}\r\n"
    elif last:
        added += "Connection: close\r\n"

    start = f"{request.method} {request.target} HTTP/1.1"
    if headers.get(_HOST) != request.authority:
        lines = _drop_host(b"", lines)
        start += f"\r\nHost: {request.authority}"
    start_bytes = start.encode("utf-8", "surrogateescape")
    return b"".join((start_bytes, lines, added.encode("utf-8", "surrogateescape"), b"\r\n"))


def _as_before_the_challenge(lines: bytes, request: Request) -> bytes:
    """The lines without our cookies, and without what the challenge's page has added."""
    credentials = request.credentials
    lines = _COOKIE_LINE.sub(_foreign_cookies, lines)
    if credentials.trust is not None:
        lines = _within_trust(lines, request, credentials.trust)
    referer = credentials.first_referer
    if referer is None and _has_ticket_in_referer(lines):
        # The request's own copy has lost the ticket.
        referer = request.headers.get("referer")
    if referer is None:
        return lines
    return _drop_referer(b"", lines) + b"\r\nReferer: " + referer.encode(*_AS_SENT)


def _within_trust(lines: bytes, request: Request, trust: Trust) -> bytes:
    sent = [pair for _, line in _COOKIE_LINE.findall(lines) for pair in line.split(b";")]
    lines = _drop_cookies(b"", _drop_lowered(b"", lines))
    if cookies := allowed_cookies(sent, trust):
        lines += b"\r\nCookie: " + b"; ".join(map(bytes.strip, cookies))
    for name in filter(request.headers.__contains__, _LOWERED):
        lines += f"\r\n{name}: {request.headers[name]}".encode(*_AS_SENT)
    return lines


def _foreign_cookies(line: re.Match[bytes]) -> bytes:
    kept = _drop_our_cookies(b"", b";" + line[2])[1:]
    return line[1] + kept if kept.strip() else b""


def bot_headers(decision: Decision) -> str:
    if decision.bot is None:
        return ""
    # An origin may grant `verified` a privilege. An undeclared crawler made no claim to verify.
    undeclared = decision.bot.source == "undeclared"
    verification = "none" if undeclared else decision.evidence.verification
    return (
        f"X-Crawlfence-Bot: {decision.bot.token}\r\n"
        f"X-Crawlfence-Purpose: {decision.bot.purpose}\r\n"
        f"X-Crawlfence-Verification: {verification}\r\n"
    )
