"""The endpoints of the forward-auth listener. The path alone chooses one, and never a header."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from crawlfence.core.actions import Action
from crawlfence.core.decision import Decision
from crawlfence.core.metrics import Metric
from crawlfence.core.request import Request, asks_for_robots_txt
from crawlfence.core.terms import TDMREP_PATH
from crawlfence.engine import Engine
from crawlfence.shield.challenge import relative_url
from crawlfence.shield.passes import MARK_IN_HEAD
from crawlfence.telemetry.recorder import Recorder
from crawlfence.web import tickets
from crawlfence.web.answers import TDMREP, UNKNOWN_HOST, Answer, fault, with_terms
from crawlfence.web.forward_auth import questions, replies
from crawlfence.web.gate import Gate, request_from
from crawlfence.web.notices import reference_for
from crawlfence.web.request_head import bot_headers
from crawlfence.web.server.connection import ClientConnection
from crawlfence.web.server.parser import Head
from crawlfence.web.server.refusals import MALFORMED
from crawlfence.web.snapshot import Snapshot


class _Endpoint(NamedTuple):
    read: Callable[[Head], questions.Question | None]
    reply: Callable[[Answer], Answer] = replies.unchanged
    published_robots: Literal["given", "referred", "left out"] = "given"
    pass_status: int = 204
    hint: str = "Send the request's path in X-Forwarded-Uri."
    """For a question that cannot be read."""


_INGRESS_HINT = "Send X-Original-URL and X-Original-Method."
_AUTH = _Endpoint(questions.from_forwarded_headers)
_ROBOTS = _Endpoint(questions.for_robots_txt)
_ENVOY = _Endpoint(
    questions.from_envoy, replies.for_envoy, pass_status=200, hint="Set path_prefix to /envoy."
)
_ENDPOINTS = {
    "/robots.txt": _ROBOTS,
    "/nginx": _Endpoint(questions.from_forwarded_headers, replies.as_referral, "referred"),
    "/ingress-nginx": _Endpoint(
        questions.from_ingress_nginx, replies.as_status_alone, "left out", hint=_INGRESS_HINT
    ),
    "/ingress-nginx/refer": _Endpoint(
        questions.from_ingress_nginx, replies.as_referral, "referred", hint=_INGRESS_HINT
    ),
}
_NO_SUCH_ENDPOINT = fault(404, "malformed", "Ask at /ingress-nginx or /ingress-nginx/refer.")
_NO_TDMREP = fault(404, "none", "This site has no tdmrep.json.")


class ForwardAuth:
    def __init__(self, gate: Gate, recorder: Recorder) -> None:
        self._gate = gate
        self._recorder = recorder

    async def handle(self, connection: ClientConnection) -> bool:
        """Answers one question. Returns whether the connection stays open."""
        path, _, query = connection.head.path.partition("?")
        if path == "/refusal":
            return connection.answer(replies.unpack(query, self._gate.current().config.policy))
        if path == "/challenge":
            return connection.answer(self._referred_challenge(connection, query))
        if path == TDMREP_PATH:
            return connection.answer(self._tdmrep(connection.head))
        endpoint = _endpoint_at(path)
        if endpoint is None:
            connection.listener.record_rejection(_NO_SUCH_ENDPOINT, connection.peer_text)
            return connection.answer(_NO_SUCH_ENDPOINT)
        return connection.answer(await self._judge(connection, endpoint))

    async def _judge(self, connection: ClientConnection, endpoint: _Endpoint) -> Answer:
        question = endpoint.read(connection.head)
        if question is None:
            unreadable = fault(400, "malformed", endpoint.hint)
            connection.listener.record_rejection(unreadable, connection.peer_text)
            return unreadable
        if not question.is_well_formed():
            connection.listener.record_rejection(MALFORMED, connection.peer_text)
            return endpoint.reply(MALFORMED)
        gate = self._gate
        snapshot = gate.current()
        request = self._request_for(question, snapshot, connection)
        request.can_get_page = endpoint.reply is not replies.as_status_alone
        engine = snapshot.engine
        if request.credentials.has_ticket and await tickets.trade_for_mark(engine, request):
            # It is decided and counted when it comes back.
            return endpoint.reply(_redirect_to_plain_url(endpoint, request))
        decision = await self._decide(engine, request)
        if decision is None:
            connection.listener.count(Metric.REJECTED_REQUESTS, UNKNOWN_HOST.reason)
            return (
                UNKNOWN_HOST if endpoint is _ROBOTS else Answer(endpoint.pass_status, "none", b"")
            )
        is_published = decision.site.answers_robots and asks_for_robots_txt(request)
        if is_published and endpoint.published_robots == "referred":
            # It is counted when nginx comes for it.
            return replies.refer(decision.reason, "/robots.txt")

        # What the origin will answer is not known here, so a pass is recorded with no status.
        status = size = 0
        reference = None
        try:
            if is_published and endpoint.published_robots == "left out":
                return _pass(endpoint, decision)
            if _is_challenge(decision) and endpoint.reply is replies.as_referral:
                status, reference = 429, reference_for(request, decision)
                return replies.refer_to_challenge(request.target, reference)
            carry_out = gate.robots_txt if endpoint is _ROBOTS else gate.carry_out
            answer = await carry_out(request, decision)
            if answer is None:
                return _pass(endpoint, decision)
            status, size, reference = answer.status, len(answer.body), answer.reference
            return endpoint.reply(with_terms(answer, decision.site.terms))
        finally:
            log = snapshot.config.settings.log
            self._recorder.record(log, request, decision, status, size, 0.0, reference)

    async def _decide(self, engine: Engine, request: Request) -> Decision | None:
        decision = await engine.decide(request, full_groups=self._gate.full_groups)
        if decision is not None and _is_challenge(decision):
            return await self._gate.decide_with_mark(engine, request, decision)
        return decision

    def _tdmrep(self, head: Head) -> Answer:
        """Our own file, for a front end that cannot take it from the answer to its question."""
        site = self._gate.current().config.policy.site_for(questions.forwarded_host(head))
        terms = site.terms if site else None
        return with_terms(TDMREP, terms) if terms and terms.reserves_tdm else _NO_TDMREP

    def _referred_challenge(self, connection: ClientConnection, packed: str) -> Answer:
        """nginx comes for the page with the client's headers. It has been decided and recorded."""
        snapshot = self._gate.current()
        question = questions.for_challenge(connection.head, replies.unpack_target(packed))
        site = snapshot.config.policy.site_for(question.authority)
        if site is None or site.shield is None or not question.is_well_formed():
            return MALFORMED
        request = self._request_for(question, snapshot, connection)
        challenge = self._gate.challenger.challenge(snapshot, site, request)
        challenge = replace(challenge, reference=replies.unpack_reference(packed))
        return with_terms(challenge, site.terms)

    def _request_for(
        self, question: questions.Question, snapshot: Snapshot, connection: ClientConnection
    ) -> Request:
        request = request_from(
            snapshot, connection, question.method, question.authority, question.target
        )
        request.is_forward_auth = True
        question.limit_headers(request)
        if not connection.trusted:
            # Whoever asks here is a proxy, so its own address says nothing about the client.
            request.proxied = "yes"
        elif question.scheme is not None:
            request.scheme = question.scheme
        if snapshot.config.policy.has_shield and MARK_IN_HEAD in connection.raw_head:
            self._gate.challenger.read_credentials(snapshot, request)
        return request


def _endpoint_at(path: str) -> _Endpoint | None:
    # The client chooses what follows Envoy's prefix, so the path is neither decoded nor resolved.
    if path.startswith(questions.ENVOY_PREFIX):
        return _ENVOY
    # After a typing mistake, /auth would believe a client's own X-Forwarded-Uri.
    return _ENDPOINTS.get(path, None if path.startswith("/ingress") else _AUTH)


def _is_challenge(decision: Decision) -> bool:
    return decision.action is Action.CHALLENGE and decision.refuses


def _redirect_to_plain_url(endpoint: _Endpoint, request: Request) -> Answer:
    # Traefik would resolve a relative URL against our address. nginx does not tell us its port.
    whole_url = f"{request.scheme}://{request.authority}{request.target}"
    return tickets.redirect(whole_url if endpoint is _AUTH else relative_url(request.target))


def _pass(endpoint: _Endpoint, decision: Decision) -> Answer:
    headers = bot_headers(decision)
    if decision.x_robots_tag:
        headers += f"X-Robots-Tag: {decision.x_robots_tag}\r\n"
    answer = Answer(endpoint.pass_status, decision.reason, b"", headers)
    return with_terms(answer, decision.site.terms)
