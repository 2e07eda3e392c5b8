"""What the shield of one process remembers. It lasts through reloads."""

import secrets
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from crawlfence.core.credentials import Credentials
from crawlfence.core.networks import Address
from crawlfence.core.policy import ShieldPolicy, Site
from crawlfence.core.request import Request, host_of
from crawlfence.core.rules.parameters import read_cookies
from crawlfence.shield import passes, trust
from crawlfence.shield.known_addresses import KnownAddresses, Sighting
from crawlfence.shield.logins import companion_lines, login_of, sets_a_cookie
from crawlfence.shield.tokens import Signer

KEY_BYTES = 32
MAX_UNSHARED_SIGHTINGS = 5000


class Saved(NamedTuple):
    """What a restart or a new worker needs."""

    keys: tuple[bytes, ...]
    address_key: bytes
    addresses: bytes


class ShieldMemory:
    """The generated keys and the known addresses."""

    def __init__(self, clock: Callable[[], float]) -> None:
        """`clock` gives the time of day, since tokens and addresses outlive the process."""
        self.clock = clock
        self.keys: tuple[bytes, ...] = (secrets.token_bytes(KEY_BYTES),)
        """For the sites that state no `secrets`."""
        self.address_key = secrets.token_bytes(KEY_BYTES)
        self.sightings = 0
        """How many have been added. It tells whether the addresses need saving."""
        self._saved_addresses = b""
        self._unshared: list[Sighting] = []

    @cached_property
    def known(self) -> KnownAddresses:
        """Built on first use, since it takes 3 MB."""
        return KnownAddresses(self.address_key, self._saved_addresses)

    def saved(self) -> Saved:
        addresses = self.known.to_bytes() if self.sightings else self._saved_addresses
        return Saved(self.keys, self.address_key, addresses)

    def restore(self, saved: Saved) -> None:
        """Call it before any other use."""
        self.keys, self.address_key, self._saved_addresses = saved

    def signer(self, shield: ShieldPolicy, request: Request) -> Signer:
        host, domain = host_of(request.authority), shield.cookie_domain
        # A browser refuses a cookie for a domain that its host is not in.
        is_covered = domain is not None and f".{host}".endswith(f".{domain}")
        return Signer(shield.secrets or self.keys, host, domain if is_covered else None)

    def cookie_scope(self, shield: ShieldPolicy, request: Request) -> passes.CookieScope:
        return passes.CookieScope(request.scheme, self.signer(shield, request).domain)

    def read_credentials(self, shield: ShieldPolicy, request: Request) -> None:
        """Sets the request's credentials, and undoes what the challenge's page did to it."""
        signer, now = self.signer(shield, request), self.clock()
        pairs = ";".join(request.values_of("cookie")).split(";")
        # A site may have dozens of its own.
        cookies = read_cookies([pair for pair in pairs if passes.MARK in pair])
        found, unripe = passes.valid_passes(signer, cookies, now)
        sent_target, ticket_pass, trust_in_ticket = request.target, None, ""
        passes.drop_referers_ticket(request)
        if passes.TICKET_PARAMETER in request.target:
            request.target, ticket, trust_in_ticket = passes.split_ticket(request.target)
            ticket_pass = passes.pass_for_ticket(signer, ticket, request.target, now)
            found += filter(None, [ticket_pass])
        found.sort(key=lambda each: not each.by_script)
        first_trust = trust.of_returning(request, cookies, trust_in_ticket)
        if first_trust is not None:
            trust.lower_headers(request, first_trust)
        names = shield.session_cookies
        request.credentials = Credentials(
            login=login_of(signer, names, pairs, cookies, now) if names else None,
            passes=tuple(found),
            unripe_pass=unripe,
            first_referer=trust.first_referer(request, cookies, first_trust),
            trust=first_trust,
            has_ticket=request.target != sent_target,
            ticket=ticket_pass,
        )

    def is_known(self, site: Site, address: Address) -> bool:
        return self.known.is_known(site.name, address, self.clock())

    def note_served(self, site: Site, known_after: float, address: Address) -> None:
        sighting = self.known.sighting(site.name, address, known_after, self.clock())
        self.add_sightings([sighting])
        if len(self._unshared) < MAX_UNSHARED_SIGHTINGS:
            self._unshared.append(sighting)

    def add_sightings(self, sightings: Iterable[Sighting]) -> None:
        for sighting in sightings:
            self.known.add(sighting)
            self.sightings += 1

    def cookies_to_add(self, shield: ShieldPolicy, request: Request, response_head: bytes) -> bytes:
        """The header lines to add to the origin's response."""
        lines = self.companions(shield, request, response_head)
        if (first_trust := request.credentials.trust) is not None:
            scope = self.cookie_scope(shield, request)
            lines += trust.shorten_record(first_trust, scope, response_head)
        if request.credentials.has_ticket:
            lines += passes.hide_ticket(response_head)
        return lines

    def companions(self, shield: ShieldPolicy, request: Request, response_head: bytes) -> bytes:
        """The header lines to add to a response that logs someone in or out."""
        if shield.session_cookies is None or not sets_a_cookie(response_head):
            return b""
        signer = self.signer(shield, request)
        lines = companion_lines(signer, shield.session_cookies, response_head, self.clock())
        return "".join(lines).encode(errors="surrogateescape")

    def take_sightings(self) -> list[Sighting]:
        """Those since the last call, for the other workers."""
        sightings, self._unshared = self._unshared, []
        return sightings
