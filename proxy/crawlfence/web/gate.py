"""The steps that the proxy and forward-auth share: read a request, then carry out its decision."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import assert_never

from msgspec.structs import replace
from multidict import istr

from crawlfence.core import actions
from crawlfence.core.actions import ALLOW, Action
from crawlfence.core.budgets import group_of
from crawlfence.core.client_address import stated_scheme
from crawlfence.core.decision import Decision
from crawlfence.core.metrics import Count, Metric
from crawlfence.core.networks import LOCAL
from crawlfence.core.pacing import VisitorGroup
from crawlfence.core.policy import Site
from crawlfence.core.request import Request, asks_for_robots_txt
from crawlfence.core.robots.answer import UNREAD, TooManyHostsError
from crawlfence.engine import Engine
from crawlfence.shield.challenge import Tries, challenge_for
from crawlfence.shield.passes import TICKET_LIFETIME
from crawlfence.web import tickets
from crawlfence.web.answers import ROBOTS_UNAVAILABLE, TDMREP, UNKNOWN_HOST, Answer, refusal
from crawlfence.web.notices import gets_page, reference_for, refusal_page
from crawlfence.web.origin.connection import OriginError
from crawlfence.web.retries import Retries
from crawlfence.web.server.connection import ClientConnection
from crawlfence.web.snapshot import Snapshot

_USER_AGENT = istr("User-Agent")


class Challenger:
    """Gives the challenge, and reads what comes back from it."""

    def __init__(self, count: Count) -> None:
        self._count = count
        self._tries = Tries()

    def read_credentials(self, snapshot: Snapshot, request: Request) -> None:
        """Call it before the decision, for a request whose head holds `MARK_IN_HEAD`."""
        site = snapshot.config.policy.site_for(request.authority)
        if site is None or site.shield is None:
            return
        snapshot.engine.shield_memory.read_credentials(site.shield, request)
        is_recent = any(each.age < TICKET_LIFETIME for each in request.credentials.passes)
        if is_recent and self._tries.end(request):
            self._count(Metric.CHALLENGES, site.name, "passed")

    def challenge(self, snapshot: Snapshot, site: Site, request: Request) -> Answer:
        assert site.shield is not None
        memory = snapshot.engine.shield_memory
        now = memory.clock()
        earlier_tries = self._tries.add(request, now)
        self._count(Metric.CHALLENGES, site.name, "issued")
        if earlier_tries == 1:
            self._count(Metric.CHALLENGES, site.name, "looping")
        signer = memory.signer(site.shield, request)
        page = challenge_for(site.shield, signer, request, earlier_tries, now)
        return Answer(429, "challenge", page.body, page.headers, "text/html")


class Gate:
    """Holds paced requests, and gives the responses that are our own."""

    def __init__(
        self,
        current: Callable[[], Snapshot],
        fetch_robots: Callable[[Request], Awaitable[bytes]],
        origin_has_tdmrep: Callable[[Site, Request], Awaitable[bool]],
        count: Count,
    ) -> None:
        """`fetch_robots` gets an origin's robots.txt without the cache."""
        self.current = current
        self.held: Counter[VisitorGroup] = Counter()
        self.full_groups: set[VisitorGroup] = set()
        self.challenger = Challenger(count)
        self._fetch_robots = fetch_robots
        self._origin_has_tdmrep = origin_has_tdmrep
        self._retries = Retries()

    async def decide_with_mark(
        self, engine: Engine, request: Request, challenge: Decision
    ) -> Decision:
        """Only a request that would be challenged waits for the store to look for its mark."""
        if challenge.refuses and await tickets.redeem_mark(engine, challenge.site, request):
            return await engine.decide(request, full_groups=self.full_groups) or challenge
        return challenge

    async def carry_out(self, request: Request, decision: Decision) -> Answer | None:
        """Does what a decision says. Returns our own response, or None to forward the request."""
        match action := ALLOW if decision.observed else decision.action:
            case actions.ALLOW:
                pass
            case actions.DENY | actions.THROTTLE | Action.SHED:
                if not gets_page(request, decision):
                    return refusal(decision, reference_for(request, decision))
                return refusal_page(request, decision, self.current().engine, self._retries)
            case Action.DELAY:
                await self._hold(decision)
            case Action.CHALLENGE:
                challenge = self.challenger.challenge(self.current(), decision.site, request)
                return replace(challenge, reference=reference_for(request, decision))
            case _:
                assert_never(action)
        site = decision.site
        if site.answers_robots and asks_for_robots_txt(request):
            return await self.robots_txt(request, decision)
        if site.terms is not None and site.terms.is_asked_for_tdmrep(request):
            return None if await self._origin_has_tdmrep(site, request) else TDMREP
        return None

    async def robots_txt(self, request: Request, decision: Decision) -> Answer | None:
        """The published robots.txt, under the policy that is in force when it is ready.

        None leaves it to the origin.
        """
        verified = decision.evidence.verification == "verified"
        while True:
            snapshot = self.current()
            site = snapshot.config.policy.site_for(request.authority)
            if site is None:
                return UNKNOWN_HOST
            try:
                own = await snapshot.engine.robots_for(site, request, verified)
            except TooManyHostsError:
                return await self._origins_robots_txt(request, decision)
            if own is None:
                return ROBOTS_UNAVAILABLE
            if own is UNREAD and site.answers_robots and not site.publish_robots:
                # The licence's line must not take the place of the site's own file.
                return None
            if snapshot.config is self.current().config:
                published = await snapshot.published.get(site, own, request.authority)
                return Answer(200, "exempt", published)

    async def _origins_robots_txt(self, request: Request, decision: Decision) -> Answer:
        """The origin's file as it is. A 503 would stop a search crawler on the whole host."""
        if decision.may_be_search_crawler:
            with suppress(OriginError):
                # Its time-out needs a task. See `web/driver.py`.
                fetch = asyncio.ensure_future(self._fetch_robots(request))
                return Answer(200, "exempt", await fetch)
        return ROBOTS_UNAVAILABLE

    async def _hold(self, decision: Decision) -> None:
        group = group_of(decision)
        self._count_held(group, +1)
        try:
            await asyncio.sleep(decision.wait)
        finally:
            self._count_held(group, -1)

    def _count_held(self, group: VisitorGroup, change: int) -> None:
        self.held[group] += change
        if self.held[group] >= self.current().config.settings.limits.held_requests:
            self.full_groups.add(group)
        else:
            self.full_groups.discard(group)


def request_from(
    snapshot: Snapshot, connection: ClientConnection, method: str, authority: str, target: str
) -> Request:
    """The engine's view of a request, with the client that a trusted proxy states."""
    headers, trust = connection.head.headers, snapshot.trust
    if connection.trust is not trust:
        connection.trust = trust
        connection.trusted = trust.trusts(connection.peer) and not connection.is_relayed
    scheme = connection.listener.scheme
    if connection.trusted:
        client, proxied = trust.client_behind(connection.peer, headers)
        scheme = stated_scheme(headers, scheme)
    else:
        client, proxied = trust.client_at(connection.peer, headers)
        if proxied != "no" and (client is None or client in LOCAL):
            snapshot.verifier.detector.warn_of_hidden_address()
            if snapshot.config.source.has_command and not snapshot.config.settings.trusted_proxies:
                # It is the platform's router. Told "http", a site that demands HTTPS would loop.
                scheme = stated_scheme(headers, scheme)
    if proxied != "yes":
        connection.visitor = client
    agents = headers.getall(_USER_AGENT, ("",))
    user_agent = agents[0] if len(agents) == 1 else _judged_agent(agents, snapshot, method)
    request = Request(method, authority, target, user_agent, client, proxied, scheme, headers)
    request.client_is_peer = not (connection.trusted or connection.peer_is_stated)
    return request


def _judged_agent(agents: Sequence[str], snapshot: Snapshot, method: str) -> str:
    """Which of several User-Agent lines counts. The origin may believe any of them."""
    identify = snapshot.config.policy.catalog.identify

    def weight(agent: str) -> tuple[bool, ...]:
        bot = identify(agent, method)
        # A claim that can be checked comes first, so that an impostor is caught.
        return () if bot is None else (bool(bot.ranges or bot.rdns), bot.purpose != "search")

    return max(agents, key=weight)
