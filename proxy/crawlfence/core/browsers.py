"""What a request's headers say about a browser. Anyone can copy them, so they prove nothing."""

import re

from multidict import istr

from crawlfence.core.pacing import is_page_part
from crawlfence.core.request import Request, has_own_referer

_names_a_browser = re.compile(r"Mozilla/|Opera/|UCWEB|Lynx/|w3m/|E?Links[ /]|NetSurf/|Dillo/").match
# Browsers on old phones name XHTML or WAP before it.
_puts_html_first = re.compile(
    r"text/html|(?:application/xml,)?(?:application/xhtml|\w+/vnd\.wap).{0,200}text/html"
).match
_names_a_script = re.compile(r"[^?]*\.m?js(?:\?|\Z)").match
_names_a_file = re.compile(
    r"(?i)[^?]*\.(?:zip|t?gz|bz2|xz|zst|7z|tar|rar|iso|dmg|exe|msi|apk|deb|rpm|jar|whl"
    r"|pdf|epub|csv|ics|txt|json|(?:doc|xls|ppt)x?|od[tsp]|mp[34]|ogg|flac|wav|webm)(?:\?|\Z)"
).match
_PAGE_DESTINATIONS = ("document", "iframe", "frame")
# An istr is looked up without folding its case again.
_FETCH_MODE, _FETCH_DESTINATION = istr("sec-fetch-mode"), istr("sec-fetch-dest")
_ACCEPT, _ACCEPT_LANGUAGE = istr("accept"), istr("accept-language")
_PREFETCH_HEADERS = tuple(map(istr, ("sec-purpose", "purpose", "x-purpose", "x-moz")))
_NOT_ON_PAGE_LOADS = (istr("range"), istr("upgrade"), *_PREFETCH_HEADERS)


def claims_to_be_browser(request: Request) -> bool:
    """Whether its name or its headers are a browser's. An app's browser may have any name."""
    if _names_a_browser(request.user_agent):
        return True
    headers = request.headers
    if mode := headers.get(_FETCH_MODE):
        return mode == "navigate" or is_passed_on(request)
    # Some libraries ask for HTML too, but not in a language.
    return _ACCEPT_LANGUAGE in headers and _asks_for_html(request)


def has_browser_headers(request: Request) -> bool:
    """Whether it sends what browsers send on every request, and few programs do."""
    return _FETCH_MODE in request.headers or _ACCEPT_LANGUAGE in request.headers


def is_prefetch(request: Request) -> bool:
    return any(map(request.headers.__contains__, _PREFETCH_HEADERS))


def is_page_load(request: Request) -> bool:
    """Whether the response will be shown as a page: not an asset, a `fetch` or a WebSocket."""
    headers = request.headers
    if request.method != "GET":
        return False
    if mode := headers.get(_FETCH_MODE):
        is_shown = headers.get(_FETCH_DESTINATION, "document") in _PAGE_DESTINATIONS
        is_page = (mode == "navigate" and is_shown) or is_passed_on(request)
    elif hides_its_headers(request):
        is_page = not is_asset(request)
    else:
        # Android's embedded browsers put their app's name in this header, on page loads too.
        is_script = headers.get("x-requested-with", "").lower() == "xmlhttprequest"
        is_page = _asks_for_html(request) and not is_script
    return is_page and not any(map(headers.__contains__, _NOT_ON_PAGE_LOADS))


def is_in_frame(request: Request) -> bool:
    """Over plain HTTP, browsers do not say so."""
    return request.headers.get(_FETCH_DESTINATION) in ("iframe", "frame")


def is_passed_on(request: Request) -> bool:
    """Whether it is a page load that went through a service worker, and kept a page's headers."""
    headers = request.headers
    if headers.get(_FETCH_MODE) not in ("navigate", "same-origin"):
        return False
    if headers.get(_FETCH_DESTINATION) != "empty":
        return "service-worker-navigation-preload" in headers
    # A link with `download` lacks these.
    return _asks_for_html(request) and "upgrade-insecure-requests" in headers


def may_be_workers_page(request: Request) -> bool:
    """Whether a service worker may show the response as a page. It looks like any `fetch`."""
    is_fetch = request.method == "GET" and request.headers.get(_FETCH_DESTINATION) == "empty"
    return is_fetch and has_workers_referer(request) and not is_asset(request)


def may_be_download(request: Request) -> bool:
    """Whether it may come from a link with `download`. Firefox sends that like any other link."""
    if "Gecko/" not in request.user_agent or not has_own_referer(request):
        return False
    return (bool(_names_a_file(request.target)) or is_asset(request)) and is_page_load(request)


def has_workers_referer(request: Request) -> bool:
    """Whether its Referer is a script of the site, as when a worker has made the request."""
    return bool(_names_a_script(request.headers.get("referer", ""))) and has_own_referer(request)


def _asks_for_html(request: Request) -> bool:
    return _puts_html_first(request.headers.get(_ACCEPT, "")) is not None


def hides_its_headers(request: Request) -> bool:
    """Whether it comes from a log or a report that leaves a browser's usual headers out."""
    return _ACCEPT not in request.headers and (request.is_made_up or not request.shows("accept"))


def is_asset(request: Request) -> bool:
    """Whether the path names a style sheet, script, font or image."""
    return is_page_part(request, request.target, for_search=True)
