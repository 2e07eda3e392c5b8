"""Matches text against wildcards and regular expressions, in time linear in its length."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

import re2

T = TypeVar("T")
_MAX_MEMORY = 2 * 1024 * 1024
"""For the expressions of one `TextPatterns`."""
_SEARCHED_TOGETHER = 16


@dataclass(frozen=True)
class Regex:
    """A regular expression in RE2's syntax. It may match anywhere in a text."""

    regex: str

    def __str__(self) -> str:
        return f"regex {self.regex}"


class TextPatterns:
    """A set of regular expressions, and of whole texts in which `*` stands for anything."""

    def __init__(self, patterns: Iterable[str | Regex], *, ignore_case: bool = False) -> None:
        """`ignore_case` is for the texts alone. Raises ValueError."""
        patterns = list(patterns)
        expressions = [each.regex for each in patterns if isinstance(each, Regex)]
        texts = [
            each.lower() if ignore_case else each for each in patterns if isinstance(each, str)
        ]
        self._ignore_case = ignore_case
        self._whole_texts = frozenset(text for text in texts if "*" not in text)
        # Most wildcards are at one end, and comparing an end is several times quicker than RE2.
        with_one_star = {text for text in texts if text.count("*") == 1}
        prefixes = {text for text in with_one_star if text.endswith("*")}
        # RE2 knows more letter cases than `lower` does.
        suffixes = {text for text in with_one_star if text.startswith("*") and not ignore_case}
        self._prefixes = tuple(text[:-1] for text in prefixes)
        self._suffixes = tuple(text[1:] for text in suffixes)
        for text in set(texts) - self._whole_texts - prefixes - suffixes:
            body = ".*".join(map(re2.escape, text.split("*")))
            expressions.append(f"(?i)^{body}$" if ignore_case else f"^{body}$")
        self._regexes = _regex_set(expressions, _MAX_MEMORY) if expressions else None

    def match(self, text: str) -> bool:
        folded = text.lower() if self._ignore_case else text
        if folded in self._whole_texts:
            return True
        if folded.startswith(self._prefixes) or folded.endswith(self._suffixes):
            return True
        return self._regexes is not None and bool(self._regexes.matching(text))


class RegexIndex(Generic[T]):
    """Finds the values whose regular expressions match a text, in a few passes over it."""

    def __init__(self, entries: Iterable[tuple[Regex, T]]) -> None:
        """The expressions of each value must fit in one `TextPatterns`."""
        expressions = defaultdict[T, list[str]](list)
        for each, value in entries:
            expressions[value].append(each.regex)
        values = list(expressions)
        self._sets: list[tuple[_RegexSet, list[T]]] = []
        for start in range(0, len(values), _SEARCHED_TOGETHER):
            some = values[start : start + _SEARCHED_TOGETHER]
            owners = [value for value in some for _ in expressions[value]]
            together = [each for value in some for each in expressions[value]]
            self._sets.append((_regex_set(together, len(some) * _MAX_MEMORY), owners))

    def matching(self, text: str) -> list[T]:
        found = []
        for regexes, owners in self._sets:
            for position in regexes.matching(text):
                found.append(owners[position])
        return found


class _RegexSet:
    """Regular expressions that are searched for in one pass."""

    def __init__(self, expressions: list[str], max_memory: int) -> None:
        options = re2.Options()
        options.dot_nl = True
        options.log_errors = False
        options.max_mem = max_memory
        self._set = re2.Set.SearchSet(options)
        try:
            for expression in expressions:
                self._set.Add(expression)
            self._set.Compile()
        except re2.error:
            raise ValueError(_problem_in(expressions, options)) from None

    def matching(self, text: str) -> Iterable[int]:
        """The positions of those that match."""
        # RE2's `.` does not match a byte that is not UTF-8, so such a byte could hide the rest.
        return self._set.Match(text.encode(errors="replace")) or ()


_in_use = WeakValueDictionary[tuple[int, tuple[str, ...]], _RegexSet]()


def _regex_set(expressions: list[str], max_memory: int) -> _RegexSet:
    """Compiling may take milliseconds, so rules, sites and reloads share the result."""
    key = max_memory, tuple(expressions)
    return _in_use.get(key) or _in_use.setdefault(key, _RegexSet(expressions, max_memory))


def _problem_in(expressions: list[str], options: "re2.Options") -> str:
    for expression in expressions:
        try:
            re2.compile(expression, options)
        except re2.error as error:
            # What follows the colon is a part of the expression, which may be secret.
            problem = error.args[0].decode(errors="replace").partition(":")[0]
            if re.search(r"\(\?<?[=!]|\\[1-9]", expression):
                problem = "it has no look-ahead, look-behind or back-references; use `not`"
            return f"not a regular expression for RE2: {problem}"
    return "the regular expressions are too large; split them over several rules"
