"""Decides who needs a pass, and in which lane a request waits."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from crawlfence.core.actions import RuleAction
from crawlfence.core.browsers import claims_to_be_browser, is_page_load
from crawlfence.core.decision import Decision
from crawlfence.core.lanes import Priority, Rank
from crawlfence.core.networks import Address, is_ipv4, network_of
from crawlfence.core.policy import ShieldPolicy
from crawlfence.core.request import Request, is_exempt
from crawlfence.limits.store import Store
from crawlfence.shield.memory import ShieldMemory
from crawlfence.shield.pass_budget import accept_pass

MAX_CHALLENGED_TARGET = 4096
"""The challenge's link repeats the query, and a front proxy must be able to carry that."""


class Standing(NamedTuple):
    """A request's rank, and the known visitor whose share it counts against."""

    rank: Rank
    holder: Hashable = None


class Facts(NamedTuple):
    """What the engine knows about a request."""

    address: Address | None
    """None if it is hidden."""
    is_disallowed: bool


@dataclass(frozen=True)
class Triage:
    """Without `spend`, its methods charge nothing to a pass."""

    store: Store
    memory: ShieldMemory

    def standing(
        self,
        request: Request,
        decision: Decision,
        facts: Facts,
        spend: bool,
        exceeds_share: Callable[[Hashable], bool],
    ) -> Standing:
        shield, bot = decision.site.shield, decision.bot
        assert shield is not None
        priority = priority_of(decision)
        if priority != "low" and is_verified_search(decision):
            return Standing(Rank.KNOWN if priority == "high" else Rank.SEARCH)
        is_crawler = decision.is_crawler and priority != "high"
        # A rule that is only observed changes no lane.
        lacks_pass = decision.lacks_pass and not (decision.observed and decision.tried)
        if is_crawler or lacks_pass:
            return Standing(Rank.SPARE)

        standing = self._earned(shield, request, decision, facts, spend)
        if standing is not None:
            if priority == "low":
                return Standing(Rank.SPARE_CHECKED)
            is_greedy = standing.holder is not None and exceeds_share(standing.holder)
            return Standing(Rank.NEW) if is_greedy else standing

        is_page = shield.challenge != "never" and can_be_challenged(request, decision)
        signals = self.memory.signals[decision.site.name]
        is_spare = priority == "low" or facts.is_disallowed
        if is_spare or (bot is None and signals.is_contradictory(request)):
            return Standing(Rank.SPARE_PAGE if is_page else Rank.SPARE)
        return Standing(Rank.NEW_PAGE if is_page else Rank.NEW)

    def _earned(
        self, shield: ShieldPolicy, request: Request, decision: Decision, facts: Facts, spend: bool
    ) -> Standing | None:
        """The standing of a visitor that is known or has a pass."""
        login, address = request.credentials.login, facts.address
        is_regular = address is not None and self.memory.is_known(decision.site, address)
        if login or is_regular or priority_of(decision) == "high":
            return Standing(Rank.KNOWN, login or (address and _owner_of(address)))
        held = decision.accepted_pass or accept_pass(self.store, shield.pass_budget, request, spend)
        if held is None:
            return None
        if held.age >= shield.known_after:
            return Standing(Rank.KNOWN, held.identity)
        return Standing(_CHECKED[held.by_script, facts.is_disallowed])


_CHECKED = {
    (True, False): Rank.SOLVED,
    (False, False): Rank.WAITED,
    (True, True): Rank.SOLVED_DISALLOWED,
    (False, True): Rank.WAITED_DISALLOWED,
}
"""By whether the pass was earned by script, and whether the path is disallowed."""


def can_be_challenged(request: Request, decision: Decision) -> bool:
    bot = decision.bot
    return (
        (bot is None or bot.source == "undeclared")
        and not is_exempt(request, decision.site.publish_robots)
        and request.can_get_page
        and len(request.target) <= MAX_CHALLENGED_TARGET
        and request.target.isascii()
        and claims_to_be_browser(request)
        and is_page_load(request)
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
