"""Decides who needs a pass, and in which lane a request waits."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct

from crawlfence.core.actions import RuleAction
from crawlfence.core.browsers import (
    claims_to_be_browser,
    is_page_load,
    may_be_download,
    may_be_workers_page,
)
from crawlfence.core.decision import Decision
from crawlfence.core.lanes import Lane, Priority, Standing
from crawlfence.core.networks import Address, is_ipv4, network_of
from crawlfence.core.policy import ShieldPolicy
from crawlfence.core.request import Request, is_exempt
from crawlfence.limits.store import Store
from crawlfence.shield.memory import ShieldMemory
from crawlfence.shield.pass_budget import accept_pass

MAX_CHALLENGED_TARGET = 4096
"""The challenge's link repeats the query, and a front proxy must be able to carry that."""

# Each has lines of its own in its lane, so a fleet of one sort cannot hold up the others.
_KNOWN = Standing(Lane.KNOWN, "a login, a high priority or a regular address")
_HIGH = Standing(Lane.KNOWN, "a verified search crawler with a high priority")
_SEARCH = Standing(Lane.SEARCH, "a verified search crawler or user fetcher")
_SOLVED = Standing(Lane.CHECKED, "a pass that was earned by script")
_WAITED = Standing(Lane.CHECKED, "a pass that was earned by waiting")
_NEW = Standing(Lane.NEW, "not known, and cannot be challenged")
_NEW_PAGE = Standing(Lane.NEW, "not known, and may be challenged", gets_challenge=True)
_LOW = Standing(Lane.SPARE, "a low priority, but a visitor that is known or has a pass")
_SPARE = Standing(Lane.SPARE, "served from spare capacity")
_SPARE_PAGE = Standing(
    Lane.SPARE, "served from spare capacity, and may be challenged", gets_challenge=True
)


class Facts(Struct):
    """What the engine knows about a request."""

    address: Address | None
    """None if it is hidden."""
    is_disallowed: Callable[[], bool]
    """It is asked only about a stranger whom no rule has ranked low."""


@dataclass(frozen=True)
class Triage:
    """Without `spend`, its methods charge nothing to a pass."""

    store: Store
    memory: ShieldMemory

    def standing(self, request: Request, decision: Decision, facts: Facts, spend: bool) -> Standing:
        shield = decision.site.shield
        assert shield is not None
        priority = priority_of(decision)
        if priority != "low" and is_verified_search(decision):
            return _HIGH if priority == "high" else _SEARCH
        is_crawler = decision.is_crawler and priority != "high"
        # A rule that is only observed changes no lane.
        lacks_pass = decision.lacks_pass and not (decision.observed and decision.tried)
        if is_crawler or lacks_pass:
            return _SPARE

        if standing := self._earned(shield, request, decision, facts, spend):
            return _LOW if priority == "low" else standing

        is_page = shield.challenge != "never" and can_be_challenged(request, decision)
        if priority == "low" or facts.is_disallowed():
            return _SPARE_PAGE if is_page else _SPARE
        return _NEW_PAGE if is_page else _NEW

    def _earned(
        self, shield: ShieldPolicy, request: Request, decision: Decision, facts: Facts, spend: bool
    ) -> Standing | None:
        """The standing of a visitor that is known or has a pass."""
        login, address = request.credentials.login, facts.address
        is_regular = address is not None and self.memory.is_known(decision.site, address)
        if login or is_regular or priority_of(decision) == "high":
            return _KNOWN._replace(holder=login or (address and _owner_of(address)))
        held = decision.accepted_pass or accept_pass(self.store, shield.pass_budget, request, spend)
        if held is None:
            return None
        return _SOLVED if held.by_script else _WAITED


def can_be_challenged(request: Request, decision: Decision) -> bool:
    is_page = is_page_load(request) and not may_be_download(request)
    return is_page and _can_get_challenge(request, decision)


def is_challenged_if_refused(request: Request, decision: Decision) -> bool:
    """Whether the challenge replaces a refusal. If it is a page, a pass is its only way in."""
    shield = decision.site.shield
    gains_by_pass = decision.lacks_pass or (
        shield is not None and shield.challenge != "never" and not request.credentials.passes
    )
    may_be_page = may_be_workers_page(request) or may_be_download(request)
    return gains_by_pass and may_be_page and _can_get_challenge(request, decision)


def _can_get_challenge(request: Request, decision: Decision) -> bool:
    bot = decision.bot
    return (
        (bot is None or bot.source == "undeclared")
        and not is_exempt(request, decision.site.publish_robots)
        and request.can_get_page
        and len(request.target) <= MAX_CHALLENGED_TARGET
        and request.target.isascii()
        and claims_to_be_browser(request)
    )


def is_verified_search(decision: Decision) -> bool:
    bot = decision.bot
    is_search = bot is not None and bot.purpose in ("search", "user")
    return is_search and decision.evidence.verification == "verified"


def priority_of(decision: Decision) -> Priority | None:
    """A claim that could not be checked can only lower the priority."""
    rule = decision.ruling.priority_rule
    if rule is None:
        return None
    is_earned = rule.earns_privilege(decision.bot, decision.evidence.verification)
    return rule.priority if is_earned or rule.priority == "low" else None


def counts_as_allowed(request: Request, decision: Decision) -> bool:
    """Whether the shield ignores what robots.txt says about the request."""
    return (
        decision.ruling.action is RuleAction.ALLOW
        or priority_of(decision) in ("high", "normal")
        or is_exempt(request, decision.site.publish_robots)
    )


def _owner_of(address: Address) -> Address:
    """Anyone can get a whole IPv6 /48, and could make each of its networks known."""
    return address if is_ipv4(address) else network_of(address)
