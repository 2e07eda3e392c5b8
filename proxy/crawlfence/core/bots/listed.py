"""Turns the records of `catalog_lists` into catalog entries.

A list is untrusted. It adds names, and never changes a bot that we or the operator describe.
"""

import re
from collections.abc import Iterable, Set
from itertools import filterfalse
from typing import NamedTuple
from unicodedata import combining, normalize

from crawlfence.core.bots.bot import Bot, Purpose
from crawlfence.core.bots.catalog import Catalog, Entry
from crawlfence.core.bots.protected import Protected

# A name reaches robots.txt, headers, metrics and logs.
_NAME = re.compile(r"[A-Za-z0-9][\w .-]{1,46}[A-Za-z0-9]", re.ASCII)
_RESERVED = ("none", "other", "unknown")
_VERSION = re.compile(r"(?:/v?| v?(?=\d+\.))\d[\w.]{0,20}$")
_NOT_IN_A_WORD = re.compile(r"[^a-z0-9]")
# Crawlers read only this much of a name in robots.txt (RFC 9309, section 2.2.1).
_ROBOTS_TOKEN = re.compile(r"[a-z_-]*")

_MAX_TEXT = 500
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")
_AFTER_OPERATOR = re.compile(r",| \(| (?:that|to) ")
_OPERATOR = re.compile(r"(?!(?i:unclear|unknown|anyone|https?:))\w[\w .&/-]{0,39}", re.ASCII)

_DOUBT = re.compile(
    r"\b(?:no|not|never|non|without|unclear|unknown|undocumented|likely|may|might|possibly"
    r"|probably|perhaps|variety|including)\b|n['\u2019]t\b|\?"
)
_SIGNS: dict[Purpose, re.Pattern[str]] = {
    # ai.robots.txt files the crawlers that collect for training under "AI Data Scrapers".
    "training": re.compile(r"\b(?:pre-?)?train(?:s|ed|ing)?\b|^ai data scrapers?\b"),
    "search": re.compile(r"\bsearch\b"),
    "user": re.compile(r"^ai (?:coding )?(?:assistant|agent)s?\b|\buser[ -](?:init|prompt|quer)"),
}


class Record(NamedTuple):
    """One entry of a list, as it is published."""

    name: str
    function: str
    operator: str


def purpose_of(function: str) -> Purpose:
    """The purpose that a free text states. One that is unclear, or states two, is `crawler`."""
    text = " ".join(function[:_MAX_TEXT].lower().split())
    stated = [purpose for purpose, sign in _SIGNS.items() if sign.search(text)]
    return stated[0] if len(stated) == 1 and not _DOUBT.search(text) else "crawler"


def operator_of(text: str) -> str:
    """The name in `[Acme](https://acme.example)`, or in `Acme, a company that…`."""
    # A name must be ASCII. This turns full-width and accented letters into plain ones.
    plain = "".join(filterfalse(combining, normalize("NFKD", text[:_MAX_TEXT])))
    name = _AFTER_OPERATOR.split(_LINK.sub(r"\1", plain))[0].strip()
    return name if _OPERATOR.fullmatch(name) else "unknown"


class ListedBots:
    """Collects what the lists add to a catalog. Of two lists with one name, the first wins."""

    def __init__(self, catalog: Catalog, protected: Protected, described: Set[Bot]) -> None:
        """`described` holds the bots that the operator has added or changed."""
        self._catalog = catalog
        self._protected = protected
        self._added: dict[str, Bot] = {}
        self._guessed = set(filter(_is_only_guessed, catalog.bots)) - described
        ours = [bot for bot in catalog.bots if bot.source != "long-tail"]
        self._groups = {name for bot in ours for name in bot.group_names}
        self._spellings = "\n".join(map(_letters, self._groups | {bot.operator for bot in ours}))

    def add(self, list_name: str, records: Iterable[Record]) -> dict[str, str]:
        """Returns the reason for each name that changes nothing."""
        left_out = {}
        for written, function, operator in records:
            name = _VERSION.sub("", written.strip()[:_MAX_TEXT])
            purpose = purpose_of(function)
            if reason := self._objection(name, purpose):
                left_out[written] = reason
                continue
            bot = Bot(
                name, purpose, operator_of(operator), ai=True, source="list", listed_in=list_name
            )
            self._added.setdefault(name.lower(), bot)
        return left_out

    def catalog(self) -> Catalog:
        kept = (e for e in self._catalog.entries if e.bot.token.lower() not in self._added)
        added = (Entry(bot, guessed_purpose=True) for bot in self._added.values())
        return Catalog([*kept, *added])

    def _objection(self, name: str, purpose: Purpose) -> str | None:
        if not _NAME.fullmatch(name) or name.lower() in _RESERVED:
            return "cannot be a bot's name"
        if harm := self._protected.harm_of_name(name):
            return harm
        if (earlier := self._added.get(name.lower())) and earlier.purpose != purpose:
            return f"got another purpose from {earlier.listed_in} first"
        known = self._catalog.get(name)
        if known and known not in self._guessed:
            return "are in the catalog already"
        sender = self._catalog.identify(f"{name}/1.0")
        extends_a_name = sender and sender is not known and sender.source != "self-declared"
        token = _ROBOTS_TOKEN.match(name.lower())
        if extends_a_name or (token and token[0] in self._groups):
            return "extend a name in the catalog"
        if _letters(name) in self._spellings:
            return "are a part or another spelling of a name in the catalog"
        return None


def _is_only_guessed(bot: Bot) -> bool:
    """Whether it is a bulk crawler of the long tail, about which a list may know more."""
    return bot.source == "long-tail" and bot.crawls and (bot.ai or bot.purpose != "search")


def _letters(name: str) -> str:
    return _NOT_IN_A_WORD.sub("", name.lower())
