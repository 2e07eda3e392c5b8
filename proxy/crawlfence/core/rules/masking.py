"""Keeps the query values that rules compare with out of the decision log, if they may be secret."""

import re
from collections.abc import Container, Iterable
from urllib.parse import unquote_plus

from crawlfence.core.actions import RuleAction
from crawlfence.core.rules.conditions.named_values import HIDDEN, QueryHas
from crawlfence.core.rules.parameters import loose_name
from crawlfence.core.rules.rule import Rule

_is_plain_word = re.compile(r"[a-z]{1,12}").fullmatch
_NAME = re.compile(r"(?:^|;)([^;=]*+)=")


def secret_parameters(rules: Iterable[Rule]) -> frozenset[str]:
    """The loose names of the query parameters whose values may be secrets."""
    return frozenset(
        condition.loose_name
        for rule in rules
        for condition in rule.match.find(QueryHas)
        if _may_be_secret(condition, rule)
    )


def masked(target: str, secret_names: Container[str]) -> str:
    """The target without those values. Each ends at the next `&`, since it may hold a `;`."""
    path, mark, query = target.partition("?")
    return path + mark + "&".join(_masked_part(part, secret_names) for part in query.split("&"))


def _masked_part(part: str, secret_names: Container[str]) -> str:
    for name in _NAME.finditer(part):
        if loose_name(unquote_plus(name[1])) in secret_names:
            return part[: name.end()] + HIDDEN
    return part


def _may_be_secret(condition: QueryHas, rule: Rule) -> bool:
    """`action=history` in a rule that restricts is no secret, and it helps the log's reader."""
    if "*" in condition.values:
        return False
    is_exception = rule.action in (RuleAction.ALLOW, RuleAction.ROBOTS) and not rule.challenges
    grants = is_exception or rule.unlimited or rule.priority == "high"
    is_negated = condition not in rule.match.conditions
    return grants or is_negated or not all(_is_plain_word(str(each)) for each in condition.values)
