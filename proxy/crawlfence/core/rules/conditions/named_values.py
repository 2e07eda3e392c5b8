"""Conditions on a value that has a name: a query parameter, a header or a cookie.

The values may be secrets, so they are never described.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Self

from multidict import istr

from crawlfence.core.rules.conditions.base import Answer, Condition, Doubt, Filter
from crawlfence.core.rules.gaps import END_GAP, has_gap
from crawlfence.core.rules.parameters import (
    loose_name,
    plain_query,
    read_cookies,
    read_query,
)
from crawlfence.core.rules.text import Regex, TextPatterns
from crawlfence.core.rules.visit import Visit

HIDDEN = "(hidden)"
"""Shown in the place of a value that may be secret."""
MAX_VALUES_TRIED = 16
"""For one name. A client that sends more gets the rule's restrictions, and none of its grants."""
_COOKIE = istr("cookie")


class NamedValue(Condition):
    """A condition on the values that a request gives for one name."""

    subject = "request"

    def __init__(self, name: str, values: Iterable[str | Regex]) -> None:
        super().__init__(values)
        self.name = name
        self._exactly = TextPatterns(self.values).match
        self._in_any_case = TextPatterns(self.values, ignore_case=True).match

    @classmethod
    def from_setting(cls, value: Mapping[str, Iterable[str | Regex]]) -> list[Self]:
        return [cls(name, values) for name, values in value.items()]

    @property
    def identity(self) -> Hashable:
        return super().identity, self.name

    def describe(self) -> Sequence[str]:
        return [self.name if "*" in self.values else f"{self.name}={HIDDEN}"]

    def _answer(self, strict: Collection[str], loose: Collection[str]) -> Answer:
        """`loose` has all of `strict`, and what only some servers would find."""
        if len(loose) > MAX_VALUES_TRIED:
            return Doubt.PARTLY
        for value in loose:
            if self._in_any_case(value):
                return True if strict and all(map(self._exactly, loose)) else Doubt.PARTLY
        return False


class QueryHas(NamedValue):
    key = "query"
    reads = "target"

    def __init__(self, name: str, values: Iterable[str | Regex]) -> None:
        super().__init__(name, values)
        self.loose_name = loose_name(name)

    @classmethod
    def filter_for(cls, conditions: Sequence[Self]) -> Filter:
        by_name = defaultdict[str, list[Self]](list)
        for each in conditions:
            by_name[each.loose_name].append(each)

        def possible(visit: Visit) -> Collection[Self]:
            if visit.request.has_gaps:
                return conditions
            query = visit.request.target.partition("?")[2]
            if not query:
                return ()
            plain = visit.plain_query = plain_query(query)
            return [each for name in by_name if name in plain for each in by_name[name]]

        return possible

    def holds(self, visit: Visit) -> Answer:
        if visit.request.has_gaps and self._depends_on_gaps(visit.request.target):
            return Doubt.UNKNOWN
        if visit.plain_query is None:
            query = visit.request.target.partition("?")[2]
            visit.plain_query = query and plain_query(query)
        if self.loose_name not in visit.plain_query:
            return False
        visit.query = visit.query or read_query(visit.request.target.partition("?")[2])
        strict, loose = visit.query
        return self._answer(strict.get(self.name, ()), loose.get(self.loose_name, ()))

    def _depends_on_gaps(self, target: str) -> bool:
        values = read_query(target.partition("?")[2]).loose.get(self.loose_name)
        if not values:
            return target.endswith(END_GAP)
        return "*" not in self.values and any(map(has_gap, values))


class HeaderHas(NamedValue):
    key = "header"
    picks_people = True

    def __init__(self, name: str, values: Iterable[str | Regex]) -> None:
        super().__init__(name, values)
        # An istr is looked up without folding its case again.
        self._lower_name = istr(name.lower())
        # CGI and PHP give `X_Name` and `X-Name` to the application as one variable.
        self._twin = istr(self._lower_name.replace("-", "_"))

    def holds(self, visit: Visit) -> Answer:
        request = visit.request
        if self._lower_name not in request.headers and self._twin not in request.headers:
            return False if request.shows(self._lower_name) else Doubt.UNKNOWN
        strict = request.values_of(self._lower_name)
        if self._twin != self._lower_name and self._twin in request.headers:
            return self._answer(strict, strict + request.values_of(self._twin))
        return self._answer(strict, strict)


class CookieHas(NamedValue):
    key = "cookie"
    picks_people = True

    def holds(self, visit: Visit) -> Answer:
        request = visit.request
        header = ";".join(request.values_of(_COOKIE))
        if self.name not in header:
            return False if header or request.shows(_COOKIE) else Doubt.UNKNOWN
        visit.cookies = visit.cookies or read_cookies(header.split(";"))
        values = visit.cookies.get(self.name, ())
        return self._answer(values, values)
