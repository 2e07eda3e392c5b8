"""Everything that a configuration decides. Immutable: a reload builds a new one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from crawlfence.core.address_book import AddressBook
from crawlfence.core.bots.bot import Bot
from crawlfence.core.bots.catalog import Catalog
from crawlfence.core.pacing import Rate
from crawlfence.core.request import MAX_AUTHORITY_LENGTH, host_of
from crawlfence.core.robots.file import RobotsTxt
from crawlfence.core.rules.book import RuleBook
from crawlfence.core.rules.rule import Rule
from crawlfence.core.rules.text import TextPatterns
from crawlfence.core.terms import SiteTerms
from crawlfence.core.traps import Traps


@dataclass(frozen=True)
class Origin:
    """The address of a site's web server, and how to connect to it."""

    scheme: Literal["http", "https", "unix"]
    host: str
    """For `unix`, the socket's path."""
    port: int = 0
    ca_certificates: str | None = None
    server_name: str | None = None
    reads_bodies: bool = False
    """The operator states that it reads every request body before it answers."""
    keep_alive: bool = True
    command: str | None = None
    """The program's name, if it is the application that `serve -- COMMAND` runs."""

    @property
    def authority(self) -> str:
        if self.scheme == "unix":
            return "localhost"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        if self.command is not None:
            # Its port changes at each start. The name in hashes and saved state must not.
            return f"command:{self.command}"
        return f"unix:{self.host}" if self.scheme == "unix" else f"{self.scheme}://{self.authority}"


@dataclass(frozen=True)
class ShieldPolicy:
    """A site's `shield`. `settings/shield.py` describes the fields."""

    has_lanes: bool
    """False if the shield is off, but a rule needs the challenge."""
    capacity: int | None
    """None is `auto`."""
    challenge: Literal["never", "under_load", "disallowed"]
    known_after: float
    session_cookies: TextPatterns | None
    secrets: tuple[bytes, ...] = field(repr=False)
    pass_budget: Rate
    unchallenged_rate: Rate
    message: str
    link_text: str
    language: str
    cookie_domain: str | None = None


@dataclass(frozen=True, eq=False)
class Site:
    """A set of host names with one origin and one set of rules."""

    name: str
    hosts: tuple[str, ...]
    """Names, or `*.example.org`. None at all means every host that no other site names."""
    origin: Origin | None
    rules: RuleBook
    licences: RuleBook | None = None
    """Rules that open the licences' own URLs. They are tried on a request that is refused."""
    terms: SiteTerms | None = None
    terms_files: RuleBook | None = None
    """As `licences`, for the files that hold a site's terms. These are open to everyone."""
    observe: bool = False
    """Decide, count and log, but forward everything."""
    robots_file: RobotsTxt | None = None
    robots_refresh: float = 300.0
    publish_robots: bool = False
    answers_robots: bool = False
    """We answer /robots.txt: to publish the rules, or only to add the licence."""
    content_signal: bool = False
    """State the training policy in the published file as a Content-Signal line too."""
    usage_signals: bool = False
    """Refuse training-only bots where the site's robots.txt says not to train."""
    shield: ShieldPolicy | None = None
    challenges_disallowed: bool = False
    """The paths that robots.txt disallows for `*` always need a pass."""
    mixes_holders: bool = False
    """One request may draw on the budgets of more than one holder."""
    contact: str | None = None
    """An e-mail address, or an http(s) URL."""
    page_texts: Mapping[str, str] = field(default_factory=dict)
    """Its `pages`, by the names in `settings/pages.py`."""

    @property
    def opening_rules(self) -> tuple[Rule, ...]:
        """The rules of `terms_files` and `licences`."""
        books = filter(None, (self.terms_files, self.licences))
        return tuple(rule for book in books for rule in book.rules)

    @property
    def published_rules(self) -> tuple[Rule, ...]:
        """The rules that the published robots.txt is made from, in order."""
        lasting = (rule for rule in self.rules.rules if not rule.is_override)
        return (*self.opening_rules, *lasting)


@dataclass(frozen=True, eq=False)
class Policy:
    """The configuration that is in use: its sites, rules and bots."""

    catalog: Catalog
    sites: tuple[Site, ...]
    max_wait: float = 2.0
    traps: Traps | None = None
    addresses: AddressBook = field(default_factory=AddressBook)

    def site_for(self, authority: str) -> Site | None:
        by_host = self._by_host
        if by_host:
            host = host_of(authority)
            if host in by_host:
                return by_host[host]
            # A log may have a host of any length, and only its end can match.
            host = host[-MAX_AUTHORITY_LENGTH:]
            while "." in host:
                host = host.partition(".")[2]
                if site := by_host.get(f"*.{host}"):
                    return site
        return self._catch_all

    @property
    def observe(self) -> bool:
        """Whether nothing is enforced on any site."""
        return all(site.observe for site in self.sites)

    @cached_property
    def has_shield(self) -> bool:
        return any(site.shield is not None for site in self.sites)

    @cached_property
    def signers(self) -> dict[str, Bot]:
        """The bot behind each key directory. An entry in the config outranks the catalog's."""
        bots = sorted(self.catalog.bots, key=lambda bot: bot.source != "config")
        return {signer: bot for bot in reversed(bots) for signer in bot.signers}

    @cached_property
    def _by_host(self) -> dict[str, Site]:
        return {host: site for site in self.sites for host in site.hosts}

    @cached_property
    def _catch_all(self) -> Site | None:
        return next((site for site in self.sites if not site.hosts), None)
