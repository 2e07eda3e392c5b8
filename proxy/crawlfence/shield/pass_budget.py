"""What one pass is good for: a number of pages, and many more assets.

A request's URL says which of the two it is, but a client can make a page look like an asset.
So the origin's response has the last word.
"""

from crawlfence.core.browsers import is_asset
from crawlfence.core.credentials import Pass
from crawlfence.core.pacing import ANY_WAIT, Account, Rate
from crawlfence.core.request import Request
from crawlfence.limits.store import Store
from crawlfence.shield.responses import gives_asset

ASSETS_PER_PAGE = 20


def accept_pass(store: Store, budget: Rate, request: Request, spend: bool) -> Pass | None:
    """The best pass of the request that is within its budget. Without `spend`, it is free."""
    for held in request.credentials.passes:
        if not is_asset(request):
            if store.charge_at_once([(_account(held), budget.limit("pages"))], 0, spend).admitted:
                return held
        elif _admits_asset(store, budget, _account(held), spend):
            if spend:
                request.credentials = request.credentials._replace(paid_for_asset=held)
            return held
    return None


def settle_asset(store: Store, budget: Rate, held: Pass, response_head: bytes) -> None:
    """Charges a page for a request that was let in as an asset, unless it got one."""
    if not gives_asset(response_head):
        store.charge_at_once([(_account(held), budget.limit("pages"))], ANY_WAIT)


def _admits_asset(store: Store, budget: Rate, account: Account, spend: bool) -> bool:
    # The last page of the budget still gets its assets. A pass that is in debt does not.
    pages = budget.limit("pages", burst=budget.requests + 1)
    if not store.charge_at_once([(account, pages)], 0, spend=False).admitted:
        return False
    assets = budget._replace(requests=budget.requests * ASSETS_PER_PAGE).limit("assets")
    return store.charge_at_once([(account, assets)], 0, spend).admitted


def _account(held: Pass) -> Account:
    return Account(f"pass|{held.identity}", "pass")
