"""The reverse proxy. Every request goes through the same phases, in this order:

1. Read: make a request of the head. A malformed one ends here. One for an application that is
   still starting waits here, so that no limit or measurement counts that time. One with
   the challenge's ticket is redirected, and is decided when it comes back.
2. Decide: ask the engine.
3. Carry out: hold the request if it is early, or find our own answer.
4. Take a turn: with the shield, wait while the origin is full, or be refused.
5. Respond: send our own answer, or forward the request and relay the origin's response.
6. Finish: free what it holds, settle its budgets and record it. This also runs if the client left.
"""

import asyncio
import logging
import re
from functools import lru_cache
from time import monotonic

from multidict import istr

from crawlfence.core.actions import CHALLENGE
from crawlfence.core.decision import Decision
from crawlfence.core.metrics import Count, Metric
from crawlfence.core.policy import Site
from crawlfence.core.request import Request, is_well_formed
from crawlfence.engine import Engine
from crawlfence.limits import page_parts
from crawlfence.shield.challenge import relative_url
from crawlfence.shield.passes import MARK_IN_HEAD
from crawlfence.telemetry.recorder import Recorder
from crawlfence.web import tickets
from crawlfence.web.answers import UNKNOWN_HOST, Answer, fault, with_terms
from crawlfence.web.exchange import Exchange
from crawlfence.web.gate import Gate, request_from
from crawlfence.web.guard import Guards
from crawlfence.web.guarded_turn import GuardedTurn
from crawlfence.web.notices import failure
from crawlfence.web.origin.connection import OriginError
from crawlfence.web.request_head import request_head
from crawlfence.web.server.connection import ClientConnection
from crawlfence.web.server.parser import HTTP_10, HTTP_11, Head
from crawlfence.web.server.refusals import MALFORMED, ORIGIN_FULL, BadRequestError
from crawlfence.web.snapshot import Snapshot
from crawlfence.web.upload import gather_body

_HOST = istr("Host")
CLIENT_LEFT = 499
_WARN_EVERY = 60.0
_ABSOLUTE_URL = re.compile(r"https?://([^/?#@]+)([/?].*)?", re.IGNORECASE)
_BAD_GATEWAY = fault(502, "origin_error", "The site is not answering. Try again shortly.")
_GATEWAY_TIMEOUT = fault(504, "origin_timeout", "The site took too long to answer.")
log = logging.getLogger(__name__)


class Proxy:
    """Handles the requests of the public listener."""

    def __init__(self, gate: Gate, guards: Guards, recorder: Recorder, count: Count) -> None:
        self._gate = gate
        self._guards = guards
        self._recorder = recorder
        self._count = count
        self._warned_at: dict[str, float] = {}
        self._start = asyncio.Event() if gate.current().config.source.has_command else None

    def release(self) -> None:
        """Ends the wait for the application's start."""
        if self._start is not None:
            self._start.set()
            self._start = None

    async def handle(self, client: ClientConnection) -> bool:
        """Answers one request. Returns whether the connection stays open."""
        gate = self._gate
        snapshot = gate.current()
        # 1. Read.
        request = self._read(snapshot, client)
        if self._start is not None and _is_for_command(snapshot, request):
            await self._start.wait()
            # From the beginning, since there may have been a reload.
            return await self.handle(client)
        engine = snapshot.engine
        if request.credentials.has_ticket and await tickets.trade_for_mark(engine, request):
            return client.answer(tickets.redirect(relative_url(request.target)))
        # 2. Decide.
        decision = await engine.decide(request, full_groups=gate.full_groups)
        if decision is None:
            raise BadRequestError(UNKNOWN_HOST)
        if decision.action is CHALLENGE:
            decision = await gate.decide_with_mark(engine, request, decision)
        exchange, turn = Exchange(client), None
        try:
            # 3. Carry out.
            answer = await gate.carry_out(request, decision)
            # 4. Take a turn.
            guard = self._guards.by_site.get(decision.site.name)
            if answer is None and guard and client.parser.expects_body and not guard.site.observe:
                answer = await self._gather_body(client)
            if answer is None and guard:
                turn = GuardedTurn(guard, request, decision)
                if not guard.begin_at_once(turn):
                    answer = await self._wait_for_turn(turn, client)
            # 5. Respond.
            if answer is not None:
                return exchange.answer(with_terms(answer, decision.site.terms))
            return await self._forward(snapshot, request, decision, exchange, turn)
        finally:
            # 6. Finish.
            self._finish(snapshot, request, decision, exchange, turn)

    def _read(self, snapshot: Snapshot, client: ClientConnection) -> Request:
        """Raises BadRequestError."""
        head = client.head
        authority, target = head.headers.get(_HOST, ""), head.path
        if target[0] != "/" or head.version is not HTTP_11:
            authority, target = _locate_unusual(head, authority)
        if "#" in target or not _is_well_formed_host(authority):
            raise BadRequestError(MALFORMED)
        request = request_from(snapshot, client, head.method, authority, target)
        if snapshot.config.policy.has_shield and client.raw_head.find(MARK_IN_HEAD) >= 0:
            self._gate.challenger.read_credentials(snapshot, request)
        return request

    async def _gather_body(self, client: ClientConnection) -> Answer | None:
        """A body that is slow to come must not hold a turn. Returns our answer if it times out."""
        try:
            await gather_body(client)
        except BadRequestError as error:
            self._count(Metric.REJECTED_REQUESTS, error.answer.reason)
            return error.answer
        return None

    async def _wait_for_turn(self, turn: GuardedTurn, client: ClientConnection) -> Answer | None:
        """Returns the shield's refusal, or None once the request may go to the origin."""
        if await turn.guard.wait_for_turn(turn, client.listener.batch):
            return None
        return await self._gate.carry_out(turn.request, turn.decision)

    async def _forward(
        self,
        snapshot: Snapshot,
        request: Request,
        decision: Decision,
        exchange: Exchange,
        turn: GuardedTurn | None,
    ) -> bool:
        """Returns whether the client's connection stays open."""
        client, pool = exchange.client, snapshot.pools[decision.site]
        request.authority = request.authority or pool.origin.authority
        upgrade = _upgrade_asked(client.head) if client.head.upgrade else None
        # An origin that leaves a body unread takes it for the next request.
        may_leave_body = client.parser.expects_body and not pool.origin.reads_bodies
        last = may_leave_body or not pool.reuses
        sent = request_head(client, request, decision, upgrade, last)
        try:
            origin = await exchange.ask(pool, sent, upgrade is not None, last, turn)
            if turn is not None and origin.status < 400:
                turn.guard.note_served(turn)
            added = _added_headers(snapshot.engine, request, decision, exchange.response_head)
            return await exchange.relay(origin, added, turn)
        except OriginError as error:
            answer = self._report(error, decision.site)
            may_have_arrived = exchange.has_sent or answer is _GATEWAY_TIMEOUT
            answer = failure(answer, answer.reason, request, decision, may_have_arrived)
        except BadRequestError as error:
            self._count(Metric.REJECTED_REQUESTS, error.answer.reason)
            answer = error.answer
            if answer is ORIGIN_FULL:
                answer = failure(answer, "overload", request, decision, may_have_arrived=True)
        return exchange.answer(with_terms(answer, decision.site.terms))

    def _finish(
        self,
        snapshot: Snapshot,
        request: Request,
        decision: Decision,
        exchange: Exchange,
        turn: GuardedTurn | None,
    ) -> None:
        if turn is not None:
            turn.end(exchange)
            decision = turn.decision
        elif exchange.client.forwarding is not None:
            exchange.close()
        engine = snapshot.engine
        if (held := request.credentials.paid_for_asset) and exchange.origin_seconds:
            engine.settle_asset(decision.site, held, exchange.response_head)
        if decision.unpaid_delays and exchange.response_head:
            page_parts.settle(engine.store, decision, exchange.status, exchange.response_head)
        exchange.client.listener.batch.call_soon(
            self._recorder.record,
            snapshot.config.settings.log,
            request,
            decision,
            exchange.status or CLIENT_LEFT,
            exchange.size,
            exchange.origin_seconds,
            exchange.reference,
        )

    def _report(self, error: OriginError, site: Site) -> Answer:
        self._count(Metric.ORIGIN_ERRORS, site.name, error.kind)
        if monotonic() - self._warned_at.get(site.name, -_WARN_EVERY) >= _WARN_EVERY:
            self._warned_at[site.name] = monotonic()
            log.warning("The origin %s failed: %s.", site.origin, error)
        return _GATEWAY_TIMEOUT if error.kind == "timeout" else _BAD_GATEWAY


def _is_for_command(snapshot: Snapshot, request: Request) -> bool:
    site = snapshot.config.policy.site_for(request.authority)
    return site is not None and site.origin is not None and site.origin.command is not None


@lru_cache(maxsize=64)
def _is_well_formed_host(authority: str) -> bool:
    return is_well_formed(authority, "/")


def _locate_unusual(head: Head, authority: str) -> tuple[str, str]:
    """The host and path of a request that is not plain HTTP/1.1. Raises BadRequestError."""
    target = head.path
    # RFC 9112 section 6.1: HTTP/1.0 has no chunks, so the two sides could frame it differently.
    is_sound = head.version is HTTP_11 or (
        head.version is HTTP_10 and "transfer-encoding" not in head.headers
    )
    if is_sound and head.method != "CONNECT":
        if target[0] == "/" or (target == "*" and head.method == "OPTIONS"):
            return authority, target
        # RFC 9112 section 3.2.2: the host in the URL replaces the Host header.
        if url := _ABSOLUTE_URL.fullmatch(target):
            return url[1], "/" + (url[2] or "").removeprefix("/")
    raise BadRequestError(MALFORMED)


def _upgrade_asked(head: Head) -> str | None:
    protocols = head.headers.get("upgrade", "")
    # A tunnel that carries more HTTP would take further requests past every check.
    if re.search(r"(?i)\b(?:h2c?|http|tls)\b", protocols):
        return None
    return protocols if protocols and head.version is HTTP_11 else None


def _added_headers(engine: Engine, request: Request, decision: Decision, head: bytes) -> bytes:
    """The lines that we add to the head of the origin's response."""
    tag, shield = decision.x_robots_tag, decision.site.shield
    added = b"X-Robots-Tag: %b\r\n" % tag.encode() if tag else b""
    if shield and (shield.session_cookies is not None or request.credentials.is_from_challenge):
        added += engine.shield_memory.cookies_to_add(shield, request, head)
    if decision.site.terms is not None:
        added += decision.site.terms.lines_missing_from(head)
    return added
