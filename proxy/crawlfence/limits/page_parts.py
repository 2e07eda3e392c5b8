"""Crawl-delay for a request that looks like a part of a page, such as a style sheet.

Such a request is free, but `/index.php/x.css` may be a page. So the response has the last word.
A client that got a page pays afterwards. Until that debt is over, all its requests pay beforehand.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from crawlfence.core.decision import Decision
from crawlfence.core.pacing import ANY_WAIT, Budget, Limit, is_page_part
from crawlfence.core.request import Request
from crawlfence.limits.store import Store

_is_below_a_script = re.compile(r"(?i)[^?]*\.(?:php\d?|cgi|pl|aspx?|jsp)[/;]").match
# Servers that do not know a font's or an icon's type call it a stream of bytes.
_has_pages_type = re.compile(
    rb"(?i)\r\ncontent-type:[ \t]*+(?!image/|font/|text/css|\w+/(?:[\w.-]*(?:script|font)|octet))"
).search


def looks_like_page_part(request: Request, resolved_target: str, decision: Decision) -> bool:
    if not is_page_part(request, resolved_target, decision.may_be_search_crawler):
        return False
    # Forward-auth sees no response, so there the URL must leave less doubt.
    is_doubtful = request.is_forward_auth and _is_below_a_script(resolved_target)
    return not is_doubtful or _is_verified_search(decision)


def is_in_debt(store: Store, delays: Sequence[Budget]) -> bool:
    return not store.charge_at_once(_debts(delays), 0, spend=False).admitted


def settle(store: Store, decision: Decision, status: int, response_head: bytes) -> None:
    """Charges the decision's `unpaid_delays`, if the response is a page."""
    # A site's broken link to an image is not the fault of a person or a search crawler.
    pays_for_errors = decision.is_crawler and not decision.may_be_search_crawler
    is_answer = status < 300 or (status >= 400 and pays_for_errors)
    if not (is_answer and _has_pages_type(response_head)):
        return
    delays = decision.unpaid_delays
    # Some sites answer 200 for a missing image. A real search crawler owes one page for them all.
    if not (_is_verified_search(decision) and is_in_debt(store, delays)):
        store.charge_at_once([*delays, *_debts(delays)], ANY_WAIT)


def _debts(delays: Sequence[Budget]) -> list[Budget]:
    """A twin of each budget, which only pages in disguise are charged to."""
    return [(account, _twin_of(limit)) for account, limit in delays]


@lru_cache(maxsize=256)
def _twin_of(limit: Limit) -> Limit:
    return limit._replace(name=f"{limit.name}:debt")


def _is_verified_search(decision: Decision) -> bool:
    return decision.may_be_search_crawler and decision.evidence.verification == "verified"
