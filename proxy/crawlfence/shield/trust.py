"""Keeps the request after a challenge from being trusted more than the one that was challenged.

A browser takes our page for the site's own. So when the page loads its URL again, the browser says
`Sec-Fetch-Site: same-origin` and adds `SameSite=Strict` cookies, even after another site's link.
We write down the first request's trust, in a cookie and in the ticket, and hold the next to it.

A record can only lower a request's trust. So it needs no signature, and several can be joined.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce
from zlib import crc32

from multidict import CIMultiDict, CIMultiDictProxy

from crawlfence.core.browsers import has_workers_referer, is_page_load, is_passed_on
from crawlfence.core.credentials import FetchSite, Trust
from crawlfence.core.request import Request, has_own_referer, host_of, host_of_url
from crawlfence.shield import passes
from crawlfence.shield.passes import CookieScope
from crawlfence.shield.responses import is_redirect, set_cookies

COOKIE = f"{passes.MARK}trust"
MAX_COOKIES = 150
"""A record names this many at most, so that it fits in a front proxy's buffer for headers."""
LIFETIME = passes.TICKET_LIFETIME
KEPT_AFTER_ANSWER = 5
"""Seconds. The browser may still follow a redirect, or come back in another tab."""

_SITES = {site.name.lower().replace("_", "-"): site for site in FetchSite}
_read_record = re.compile(r"([0-3])\.((?:[0-9a-f]{6})*+)\.([0-9a-f]*)").fullmatch
_is_strict = re.compile(rb"(?i);\s*samesite\s*=\s*strict").search


def of_challenged(request: Request) -> Trust | None:
    """The record for a request that gets the challenge. None if it has the site's full trust."""
    earlier = request.credentials.trust
    site = fetch_site_of(request)
    if site is FetchSite.SAME_ORIGIN and is_passed_on(request) and not _is_from_own_page(request):
        # A service worker makes any visit look like the site's own, yet cookies may be held back.
        site = FetchSite.SAME_SITE
    if site is FetchSite.SAME_ORIGIN and earlier is None:
        if "cookie" in request.headers or not passes.has_lost_referer(request):
            return None
        # It may come from our own page, in a browser that did not keep the record.
        site = FetchSite.CROSS_SITE
    cookies = ";".join(request.values_of("cookie")).encode(errors="surrogateescape")
    names = _names_in(cookies.split(b";")) if cookies else ()
    trust = Trust(site, names, passes.digest_of(request.target))
    return trust if earlier is None else _lower_of(trust, earlier)


def for_ticket(request: Request, first: Trust | None, is_repeat: bool) -> Trust | None:
    """The record in the link. If our page's cookies were lost, so was the first request's trust."""
    has_lost_record = is_repeat and passes.MARK not in request.headers.get("cookie", "")
    if has_lost_record and _is_sent_as_own(request) and passes.has_lost_referer(request):
        return Trust(FetchSite.CROSS_SITE, (), passes.digest_of(request.target))
    return first


def keep_record(trust: Trust, request: Request, scope: CookieScope) -> str:
    """The header line that gives the browser a record, unless it has that one."""
    record = packed(trust)
    if f"{scope.name(COOKIE)}={record}" in request.headers.get("cookie", ""):
        return ""
    return scope.line(COOKIE, record, LIFETIME if trust.limits_cookies else KEPT_AFTER_ANSWER)


def of_returning(request: Request, cookies: passes.Cookies, in_ticket: str) -> Trust | None:
    """The record that limits a request, if the request may come from the challenge's page."""
    kept = list(passes.values_of(cookies, COOKIE))
    if not ((in_ticket or kept) and is_page_load(request)):
        return None
    records = [record for record in _unpacked(kept) if _may_follow_our_page(request, record)]
    if _is_sent_as_own(request) or fetch_site_of(request) is FetchSite.NONE:
        records += _unpacked([in_ticket])
    return reduce(_lower_of, records) if records else None


def depends_on_ticket(request: Request) -> bool:
    """Whether only its ticket says which cookies to hold back, since our record was lost."""
    record, cookies = request.credentials.trust, ";".join(request.values_of("cookie"))
    if record is None or not record.limits_cookies or request.is_forward_auth:
        return False
    return bool(cookies) and packed(record) not in cookies


def lower_after_redirect(request: Request) -> None:
    """For a browser without cookies, whose record was in the ticket that it has given up."""
    # Our page hides the Referer if the ticket has a record.
    has_no_trace = "cookie" not in request.headers and "referer" not in request.headers
    if has_no_trace and _is_sent_as_own(request):
        lowest = Trust(FetchSite.CROSS_SITE, (), passes.digest_of(request.target))
        request.credentials = request.credentials._replace(trust=lowest)
        lower_headers(request, lowest)


def shorten_record(trust: Trust, scope: CookieScope, response_head: bytes) -> bytes:
    """The header lines that let a record run out, soon after the origin has answered."""
    if not (trust.limits_cookies and (trust.page or is_redirect(response_head))):
        return b""
    # A browser sends these along a redirect, wherever the visit began.
    added = _names_in(line for line in set_cookies(response_head) if not _is_strict(line))
    names = Counter(trust.cookie_names) | Counter(added)
    kept = Trust(trust.site, tuple(names.elements())[:MAX_COOKIES], page="")
    # HTTPS gets the record of plain HTTP too, as after a redirect from there.
    scopes = dict.fromkeys([scope._replace(scheme="http"), scope])
    return "".join(each.line(COOKIE, packed(kept), KEPT_AFTER_ANSWER) for each in scopes).encode()


def lower_headers(request: Request, trust: Trust) -> None:
    """Makes the request's headers say where the visit really began."""
    headers = CIMultiDict(request.headers)
    if "sec-fetch-site" in headers:
        headers["Sec-Fetch-Site"] = list(_SITES)[max(trust.site, fetch_site_of(request))]
    if has_own_referer(request):
        del headers["referer"]
    # A click on our link is no click on the link that began the visit.
    headers.popall("sec-fetch-user", None)
    request.headers = CIMultiDictProxy(headers)


def first_referer(request: Request, cookies: passes.Cookies, trust: Trust | None) -> str | None:
    """The challenged request's Referer. One from an earlier visit must not vouch for this one."""
    referer = passes.first_referer(cookies, request)
    if referer is None or host_of_url(referer) != host_of(request.authority):
        return referer
    return referer if trust is None and _is_sent_as_own(request) else None


def allowed_cookies(pairs: list[bytes], trust: Trust) -> list[bytes]:
    """The cookies that the first request had too. Their values may have been renewed since."""
    if not trust.limits_cookies:
        return pairs
    # Two cookies can share a name. If there is one more, we cannot tell which is the new one.
    surplus = Counter(map(_name_of, pairs)) - Counter(trust.cookie_names)
    return [pair for pair in pairs if _name_of(pair) not in surplus]


def fetch_site_of(request: Request) -> FetchSite:
    """Where a request was made. In doubt, on another site."""
    headers = request.headers
    if stated := headers.get("sec-fetch-site"):
        return _SITES.get(stated, FetchSite.CROSS_SITE)
    # Browsers send no `Sec-` headers over plain HTTP, and another site can hide its Referer.
    if has_own_referer(request):
        return FetchSite.SAME_ORIGIN
    could_state_it = "sec-fetch-mode" in headers and "referer" not in headers
    return FetchSite.NONE if could_state_it else FetchSite.CROSS_SITE


def packed(trust: Trust) -> str:
    return f"{int(trust.site)}.{''.join(trust.cookie_names)}.{trust.page}"


def _may_follow_our_page(request: Request, record: Trust) -> bool:
    # Our page sends no Referer. So a redirect has none either, and the site's own links do.
    # `Sec-Fetch-Site` is no help: after a click on our link, Firefox may say `none`.
    if "referer" not in request.headers or has_workers_referer(request):
        return True
    is_from_other_page = has_own_referer(request) and not passes.has_lost_referer(request)
    return record.page == passes.digest_of(request.target) and not is_from_other_page


def _is_from_own_page(request: Request) -> bool:
    return has_own_referer(request) and not has_workers_referer(request)


def _is_sent_as_own(request: Request) -> bool:
    """Whether the browser may take the request for the site's own."""
    return request.headers.get("sec-fetch-site", "same-origin") == "same-origin"


def _unpacked(texts: Iterable[str]) -> Iterator[Trust]:
    for parts in filter(None, map(_read_record, texts)):
        names = re.findall("......", parts[2])[:MAX_COOKIES]
        yield Trust(FetchSite(int(parts[1])), tuple(names), parts[3])


def _lower_of(one: Trust, other: Trust) -> Trust:
    names = Counter(one.cookie_names) & Counter(other.cookie_names)
    return Trust(max(one.site, other.site), tuple(names.elements()), one.page or other.page)


def _names_in(pairs: Iterable[bytes]) -> tuple[str, ...]:
    stripped = filter(None, map(bytes.strip, pairs))
    names = (_name_of(pair) for pair in stripped if not pair.startswith(passes.MARK_IN_HEAD))
    return tuple(names)[:MAX_COOKIES]


def _name_of(pair: bytes) -> str:
    """A short hash of a cookie's name."""
    return f"{crc32(pair.partition(b'=')[0].strip()) >> 8:06x}"
