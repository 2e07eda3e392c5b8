"""Reads the named values in a query or a Cookie header."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

# PHP ends a name at `[]` or a zero byte, and reads a dot or a space in it as `_`.
_END_OF_NAME = re.compile(r"(?:\[\]|\0).*", re.DOTALL)
_TO_UNDERSCORE = str.maketrans(". ", "__")


class Parameters(NamedTuple):
    """The distinct values of each name in a query. Servers disagree, so there are two readings."""

    strict: dict[str, set[str]]
    """As the URL standard reads them."""
    loose: dict[str, set[str]]
    """By `loose_name`. It adds what some common server would find."""


def loose_name(name: str) -> str:
    name = name.strip().lower()
    return name if name.isalnum() else _END_OF_NAME.sub("", name).translate(_TO_UNDERSCORE)


def plain_query(query: str) -> str:
    """A text that contains the loose name of every parameter. Searching it is quick."""
    return _decoded(query).lower().replace(".", "_").replace(" ", "_")


def read_query(query: str) -> Parameters:
    found = Parameters(defaultdict(set), defaultdict(set))
    for part in set(query.split("&")):
        name, _, value = part.partition("=")
        name, value = _decoded(name), _decoded(value)
        found.strict[name].add(value)
        found.loose[loose_name(name)].add(value)
        # Perl's CGI module, which gitweb uses, also splits at `;`.
        for piece in part.split(";") if ";" in part else ():
            name, _, value = piece.partition("=")
            found.loose[loose_name(_decoded(name))].add(_decoded(value))
    return found


def read_cookies(pairs: Iterable[str]) -> dict[str, set[str]]:
    """The distinct values of each cookie, without quotes and decoded. A pair is `name=value`."""
    found = defaultdict(set)
    for pair in pairs:
        name, _, value = pair.partition("=")
        found[name.strip()].add(unquote(value.strip().strip('"')))
    return found


def _decoded(text: str) -> str:
    return unquote_plus(text) if "%" in text or "+" in text else text
