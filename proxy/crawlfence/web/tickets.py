"""Takes the challenge's ticket out of the URL, before the site or its page can pass it on.

A page's markup can overrule any `Referrer-Policy`. So a ticket gets a redirect to the plain URL.
A browser without cookies brings nothing along that redirect, so we keep a mark for it in the store.
The mark is a budget of one request: spending it sets the mark, until the budget is full again.
"""

from hashlib import sha256
from urllib.parse import unquote

from crawlfence.core.browsers import is_page_load
from crawlfence.core.credentials import Pass
from crawlfence.core.networks import network_of, provider_of
from crawlfence.core.pacing import Account, Limit
from crawlfence.core.paths import readings
from crawlfence.core.policy import Site
from crawlfence.core.request import Request, host_of
from crawlfence.engine import Engine
from crawlfence.shield import trust
from crawlfence.web.answers import Answer

MARK_LIFETIME = 30.0
_MARK = Limit("ticket", MARK_LIFETIME, 1, "rate_limit")
_MAX_URL = 3800
"""All the headers must fit in the 4 kB that nginx has for them by default."""


async def trade_for_mark(engine: Engine, request: Request) -> bool:
    """For a request that has a ticket. Returns whether to redirect it to its plain URL."""
    site = engine.policy.site_for(request.authority)
    if site is None or site.observe or not _can_be_redirected(engine, request):
        return False
    ticket = request.credentials.ticket
    if ticket is None:
        return True
    mark = await engine.store.charge([(_account_of(engine, site, request), _MARK)], 0)
    # A ticket that is newer than the mark shows that the mark did not help: the visitor was
    # challenged again, as by a replica that shares no store. Another redirect would be a loop.
    return mark.admitted or ticket.age > MARK_LIFETIME - mark.wait


def redirect(url: str) -> Answer:
    return Answer(303, "ticket", b"", f"Location: {url}\r\n")


async def redeem_mark(engine: Engine, site: Site, request: Request) -> bool:
    """Gives the request a pass, if its visitor has just shown a ticket for this URL."""
    account = _account_of(engine, site, request)
    mark = await engine.store.charge([(account, _MARK)], 0, spend=False)
    if mark.admitted:
        return False
    held = Pass(account.name, 0.0, by_script=False)
    request.credentials = request.credentials._replace(passes=(held,))
    trust.lower_after_redirect(request)
    return True


def _can_be_redirected(engine: Engine, request: Request) -> bool:
    target, traps = request.target, engine.policy.traps
    # Only the ticket shows that a visitor was led into a trap, and so must not be banned.
    if traps is not None and traps.contain(readings(target)):
        return False
    if trust.depends_on_ticket(request):
        return False
    fits = len(request.authority + target) <= _MAX_URL and target.isascii() and target.isprintable()
    return fits and request.can_get_page and is_page_load(request)


def _account_of(engine: Engine, site: Site, request: Request) -> Account:
    # A visitor behind a pool of proxies may have another address at each request.
    network = 0 if engine.is_hidden(site, request) else network_of(request.client or 0)
    # With the cookies in it, no neighbour can leave a mark for a visitor who is logged in.
    browser = f"{request.user_agent}\n{';'.join(request.values_of('cookie'))}\n{network:x}"
    # Only the target can hold a line end, and it comes last.
    visit = f"{browser}\n{host_of(request.authority)}\n{unquote(request.target)}"
    digest = sha256(visit.encode(errors="surrogatepass")).hexdigest()[:32]
    return Account(f"ticket|{digest}", "pass", provider_of(network))
