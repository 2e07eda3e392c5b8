"""Detects a proxy that stands in front of a site but is not in `trusted_proxies`.

Any client can send a forwarding header, or forge a crawler's name. So an address is judged by what
all of a site's networks do, and by its own traffic. What one client sends counts only for itself.
"""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from typing import Generic, TypeVar

from msgspec import Struct, field
from multidict import istr

from crawlfence.core.networks import Address, network_of, parse_address
from crawlfence.core.request import Request, host_of

MAX_NETWORKS = 256
MAX_ADDRESSES = 1024
KEPT_FOR = 1800
MIN_FORWARDING_NETWORKS = 8
"""Once `trusted_proxies` is set, this many networks must forward before their headers count."""

VERIFICATION_COUNTS_FOR = 3600
MAX_BALANCER_NETWORKS = 4
SHARED_BY_AGENTS = 8
"""An address that sends this many User-Agents seems to carry many visitors."""
STATED_IS_TRUSTED_FOR = 60
"""Seconds. A trusted proxy's word holds until the address has been shared for this long."""
BALANCER_SUSPECTED_AFTER = 600
DOUBTS_TO_REPORT = 10

_CDN_CLIENT_HEADERS = tuple(map(istr, ("cf-connecting-ip", "fastly-client-ip")))
_FORWARDED_FOR = istr("x-forwarded-for")
_Value = TypeVar("_Value")
log = logging.getLogger(__name__)


class _Arrival(IntEnum):
    FORWARDED = auto()
    DIRECT = auto()
    DIRECT_BY_ADDRESS = auto()
    """Its Host is an IP address. Scanners reach a server in this way even if it is behind a CDN."""


class _Recent(Generic[_Value]):
    """A value for each recent address or network.

    It keeps two generations. A full or old generation replaces the one before it.
    """

    def __init__(self, clock: Callable[[], float], size: int) -> None:
        self.current: dict[Address, _Value] = {}
        self.previous: dict[Address, _Value] = {}
        self._clock = clock
        self._size = size
        self._began = clock()

    def add(self, key: Address, value: _Value) -> _Value:
        self._rotate_if_due()
        self.current[key] = value
        return value

    def get(self, key: Address) -> _Value | None:
        return self.current.get(key) or self.previous.get(key)

    def _rotate_if_due(self) -> None:
        if len(self.current) >= self._size or self._clock() - self._began >= KEPT_FOR:
            self._rotate()

    def _rotate(self) -> None:
        self.previous = self.current
        self.current = {}
        self._began = self._clock()


class _Arrivals(_Recent[_Arrival]):
    """How the first request of each recent network arrived.

    It counts as they come, since any client can make us ask for the counts with one header.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__(clock, MAX_NETWORKS)
        self._counts = Counter[_Arrival]()

    def add(self, key: Address, value: _Arrival) -> _Arrival:
        """For a network that is not in `current`."""
        super().add(key, value)
        self._counts[value] += 1
        if key in self.previous:
            self._counts[self.previous[key]] -= 1
        return value

    def counts(self) -> Counter[_Arrival]:
        self._rotate_if_due()
        return self._counts

    def _rotate(self) -> None:
        super()._rotate()
        self._counts = Counter(self.previous.values())


class _Sender(Struct):
    """What one address has sent."""

    agents: set[int] = field(default_factory=set)
    """Hashes of its first User-Agents."""
    shared_at: float = math.inf
    doubted_at: float = math.inf
    """When a search crawler's claim first failed from it, and was let pass."""


class _SiteTraffic:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.networks = _Arrivals(clock)
        self.senders = _Recent[_Sender](clock, MAX_ADDRESSES)
        self.verified_at = -math.inf
        self.doubts = 0
        """Search crawlers' failed claims that were let pass since a crawler was last verified."""
        self.doubted_at = -math.inf


class ProxyDetector:
    """What each site's traffic shows about a proxy in front of it. Sites are given by name."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self._sites = defaultdict[str, _SiteTraffic](lambda: _SiteTraffic(clock))
        self._has_warned = False

    def warn_of_hidden_address(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                "A request came from a private address, a CDN or another proxy, so its client's "
                "address is hidden: impostors cannot be told from real crawlers, bans and "
                "per-client limits do not apply, and its X-Forwarded headers do not reach the "
                "origin. List the proxy in trusted_proxies."
            )

    def note_visitor(self, site: str, request: Request) -> None:
        address = request.client
        if address is None or request.proxied == "yes":
            return
        traffic = self._sites[site]
        network, senders = network_of(address), traffic.senders
        if network not in traffic.networks.current:
            traffic.networks.add(network, _arrival_of(request))
        sender = senders.current.get(address)
        if sender is None:
            sender = senders.add(address, senders.previous.get(address) or _Sender())
        if len(sender.agents) < SHARED_BY_AGENTS:
            sender.agents.add(hash(request.user_agent))
            if len(sender.agents) == SHARED_BY_AGENTS:
                sender.shared_at = self.clock()

    def note_verified_crawler(self, site: str) -> None:
        traffic = self._sites[site]
        if traffic.doubts and self.is_paused(site):
            log.info("A crawler was verified on site %s, so impostors are refused again.", site)
        traffic.verified_at, traffic.doubts = self.clock(), 0

    def may_be_balancer(self, site: str, request: Request) -> bool:
        """Whether a real crawler could arrive from this address. A TCP balancer adds no header."""
        traffic, now = self._sites[site], self.clock()
        if now - traffic.verified_at <= VERIFICATION_COUNTS_FOR:
            return False
        shared_for = now - _sender_of(request, traffic).shared_at
        if not request.client_is_peer:
            return shared_for >= STATED_IS_TRUSTED_FOR
        direct = traffic.networks.counts()[_Arrival.DIRECT]
        return shared_for >= 0 or direct <= MAX_BALANCER_NETWORKS

    def note_doubted_search_claim(self, site: str, request: Request) -> None:
        traffic, now = self._sites[site], self.clock()
        sender = _sender_of(request, traffic)
        sender.doubted_at = min(sender.doubted_at, now)
        traffic.doubts, traffic.doubted_at = traffic.doubts + 1, now
        if traffic.doubts == DOUBTS_TO_REPORT + 1:
            log.warning(
                "On site %s, search crawlers' claims keep failing and none is verified. They come "
                "from addresses that may be a load balancer's, so they are not refused as "
                "impostors. If one stands in front, list it in trusted_proxies.",
                site,
            )

    def is_paused(self, site: str) -> bool:
        """Whether many failed claims have been let pass lately. It only informs the operator."""
        traffic = self._sites[site]
        is_recent = self.clock() - traffic.doubted_at < VERIFICATION_COUNTS_FOR
        return is_recent and traffic.doubts > DOUBTS_TO_REPORT

    def paused_sites(self) -> Iterator[str]:
        return (site for site in self._sites if self.is_paused(site))

    def came_through_proxy(self, site: str, request: Request, proxies_named: bool) -> bool:
        """Whether the request's address seems to be that of an unlisted proxy."""
        traffic = self._sites[site]
        if _says_it_was_forwarded(request):
            arrivals = traffic.networks.counts()
            direct = arrivals[_Arrival.DIRECT]
            if _has_address_as_host(request):
                direct += arrivals[_Arrival.DIRECT_BY_ADDRESS]
            # This request counts even where no visitor is noted, as in a replay.
            forwarded = arrivals[_Arrival.FORWARDED] or 1
            if forwarded > direct and (forwarded >= MIN_FORWARDING_NETWORKS or not proxies_named):
                return True
        return traffic.doubts > 0 and self._is_balancer(traffic, _sender_of(request, traffic))

    def _is_balancer(self, traffic: _SiteTraffic, sender: _Sender) -> bool:
        """Many visitors have long come from it, crawlers fail there, and no one else arrives."""
        suspected_for = self.clock() - max(sender.shared_at, sender.doubted_at)
        if suspected_for < BALANCER_SUSPECTED_AFTER:
            return False
        return traffic.networks.counts().total() <= MAX_BALANCER_NETWORKS


def _sender_of(request: Request, traffic: _SiteTraffic) -> _Sender:
    return traffic.senders.get(request.client or 0) or _Sender()


def _arrival_of(request: Request) -> _Arrival:
    if _says_it_was_forwarded(request):
        return _Arrival.FORWARDED
    return _Arrival.DIRECT_BY_ADDRESS if _has_address_as_host(request) else _Arrival.DIRECT


def _says_it_was_forwarded(request: Request) -> bool:
    if request.proxied != "no":
        return True
    # A trusted proxy may pass on a CDN's header, which then names another client than ours.
    for name in _CDN_CLIENT_HEADERS:
        stated = request.headers.get(name)
        if stated is not None and parse_address(stated) not in (None, request.client):
            return True
    first, comma, _ = request.headers.get(_FORWARDED_FOR, "").partition(",")
    return bool(comma) and parse_address(first.strip()) not in (None, request.client)


def _has_address_as_host(request: Request) -> bool:
    return parse_address(host_of(request.authority).strip("[]")) is not None
