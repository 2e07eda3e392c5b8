"""Visits that are harder than a plain one. Each must end on the page, in a real browser."""

from contextlib import ExitStack, closing

import pytest
import trustme

from tests.support.browser import BROWSERS, CHROME, launched, without_cookies
from tests.support.fence import Fence
from tests.support.front_proxies import (
    SETTINGS,
    addresses,
    edited,
    for_recipes,
    front_proxy,
    recipe_text,
)
from tests.support.servers import WebServer, wait_until
from tests.support.shield import HTML

pytestmark = pytest.mark.slow

TALL = '<p style="height:5000px">'
PAGE = f'<p id="real">The real page</p>{TALL}<p id="end">The end</p>{TALL}'
SCRIPT = {"Content-Type": "text/javascript"}
RULES = [{"match": {"path": "/f"}, "action": "challenge"}]
WORKERS = {
    "request": "onfetch = event => event.respondWith(fetch(event.request))",
    "options": "onfetch = event => event.respondWith(fetch(event.request, {cache: 'no-cache'}))",
    "url": "onfetch = event => event.respondWith(fetch(event.request.url))",
    "preload": """onactivate = event => event.waitUntil(registration.navigationPreload.enable());
        onfetch = event => event.respondWith(
            event.preloadResponse.then(response => response || fetch(event.request)))""",
    "cache": """onfetch = event => event.respondWith(caches.open("all").then(async cache => {
        const request = event.request;
        if (!await cache.match(request)) await cache.put(request, await fetch(request));
        return cache.match(request);
    }))""",
}


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as browser:
        yield browser


class World(ExitStack):
    """A site behind the proxy, behind forward-auth and behind HTTPS, and a stranger's site."""

    def __init__(self, folder):
        super().__init__()
        self.site, self.stranger = (self.enter_context(WebServer()) for _ in range(2))
        # One request uses up the rate, and only the challenge then leads to the page.
        shield = {"unchallenged_rate": "1/day"}
        self.fence = Fence(folder, origin=self.site.url, rules=RULES, shield=shield, **SETTINGS)
        self.callback(self.fence.stop)
        wait_until(lambda: self.fence.get("/f").status == 429)

        pem = folder / "site.pem"
        trustme.CA().issue_cert("site.test").private_key_and_cert_chain_pem.write_to_path(pem)
        secure = self._nginx(
            f"server {{ listen 443 ssl; ssl_certificate {pem}; ssl_certificate_key {pem};"
            f" location / {{ proxy_pass {self.fence.url}; proxy_set_header Host $http_host;"
            " proxy_set_header X-Forwarded-Proto https; } }"
        )
        self.urls = {
            "proxy": self.fence.url,
            "forward-auth": self._forward_auth("nginx/forward-auth.conf"),
            "http": f"http://site.test:{self.fence.port}",
            "www": f"http://www.site.test:{self.fence.port}",
            "https": f"https://site.test:{secure}",
        }

    def url_behind(self, recipe):
        if recipe not in self.urls:
            self.urls[recipe] = self._forward_auth(recipe)
        return self.urls[recipe]

    def _forward_auth(self, recipe):
        text = edited(recipe_text(recipe), addresses(self.fence, self.site.port))
        front = self.enter_context(front_proxy(recipe.partition("/")[0], text, host="127.0.0.1"))
        return f"http://127.0.0.1:{front.port}"

    def _nginx(self, text):
        return self.enter_context(front_proxy("nginx", text)).port

    def issued(self):
        return self.fence.metric("challenges_total", outcome="issued")

    def show_strangers(self, page, html):
        self.stranger.pages["/"] = (200, html, HTML)
        page.goto(f"http://other.test:{self.stranger.port}/")

    def follow_link(self, page, url, rel=""):
        self.show_strangers(page, f'<a id="go" rel="{rel}" href="{url}">Go</a>')
        page.click("#go")

    def headers_for(self, path):
        seen = wait_until(lambda: [each for each in self.site.seen if each.target.startswith(path)])
        return seen[-1].headers


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with World(tmp_path_factory.mktemp("journeys")) as world:
        yield world


@pytest.fixture
def world(servers):
    servers.site.seen.clear()
    servers.stranger.seen.clear()
    servers.site.pages |= dict.fromkeys(["/f", "/home"], (200, PAGE, HTML))
    return servers


@pytest.fixture
def new_page(browser, tmp_path):
    with ExitStack() as stack:

        def new_page(script=True, cookies=True):
            options = {"java_script_enabled": script, "user_agent": CHROME}
            if cookies:
                opened = closing(browser.new_context(ignore_https_errors=True, **options))
            else:
                opened = without_cookies(browser, tmp_path, **options)
            return stack.enter_context(opened).new_page()

        yield new_page


@pytest.fixture
def target(tmp_path):
    """A page at which no other test was challenged."""
    return f"/f?{tmp_path.name}"


def arrives(page):
    page.locator("#real").wait_for(timeout=15_000)


def is_scrolled(page):
    arrives(page)
    return wait_until(lambda: page.evaluate("scrollY") > 4000, seconds=5)


@pytest.mark.parametrize("way", ["proxy", "forward-auth", "http"])
def test_a_link_with_a_fragment_is_scrolled_to_it(world, new_page, target, way):
    page, url = new_page(), f"{world.urls[way]}{target}#end"
    world.follow_link(page, url)
    assert is_scrolled(page)
    assert page.url == url


@pytest.mark.parametrize("way", ["proxy", "http"])
def test_without_script_a_link_is_scrolled_to_its_fragment(world, new_page, target, way):
    page = new_page(script=False)
    world.follow_link(page, f"{world.urls[way]}{target}#end")
    assert is_scrolled(page)


@pytest.mark.parametrize("way", ["proxy", "forward-auth", "http"])
def test_with_cookies_off_the_page_comes_by_itself(world, new_page, target, way):
    page = new_page(cookies=False)
    world.follow_link(page, f"{world.urls[way]}{target}#end")
    assert is_scrolled(page)


@pytest.mark.parametrize("way", ["proxy", "forward-auth"])
def test_with_cookies_and_script_off_the_link_works_at_the_first_click(
    world, new_page, target, way
):
    page, before = new_page(script=False, cookies=False), world.issued()
    world.follow_link(page, world.urls[way] + target)
    (page if way == "proxy" else page.frame_locator("#frame")).locator("#link").click()
    arrives(page)
    assert world.issued() - before == 1


@pytest.mark.parametrize(
    ("way", "script"),
    [
        ("proxy", True),
        ("proxy", False),
        ("forward-auth", True),
        ("forward-auth", False),
        ("http", True),
        ("http", False),
        ("https", True),
    ],
)
def test_a_frame_on_another_site_gets_the_page(world, new_page, target, way, script):
    page = new_page(script)
    world.show_strangers(page, f'<iframe src="{world.urls[way]}{target}"></iframe>')
    arrives(page.frame_locator("iframe"))


@pytest.mark.parametrize("way", ["proxy", "http"])
def test_a_frame_that_may_do_nothing_has_a_link_to_the_page(world, new_page, target, way):
    page = new_page()
    world.show_strangers(page, f'<iframe sandbox src="{world.urls[way]}{target}"></iframe>')
    page.frame_locator("iframe").locator("#link").click()
    arrives(page.frame_locator("iframe"))


@pytest.mark.parametrize(
    ("first", "second", "script"),
    [
        ("https", "http", True),
        ("https", "http", False),
        ("http", "www", True),
        ("www", "http", True),
    ],
)
def test_another_scheme_or_host_costs_one_more_challenge(
    world, new_page, target, first, second, script
):
    page, before = new_page(script), world.issued()
    for number, way in enumerate([first, second, first, second]):
        page.goto(f"{world.urls[way]}{target}-{number}")
        arrives(page)
    assert world.issued() - before == 2


@pytest.fixture
def with_domain(start_fence, site):
    """The URLs of a bare domain and its `www`, which share their cookies."""
    fence = start_fence(origin=site.url, rules=RULES, shield={"cookie_domain": "site.test"})
    bare, www = (f"http://{host}:{fence.port}" for host in ("site.test", "www.site.test"))
    site.pages |= {"/f": (200, PAGE, HTML), "/f-moved": (302, "", {"Location": f"{www}/f"})}
    return fence, bare, www


@pytest.mark.parametrize("script", [True, False])
def test_with_a_cookie_domain_one_pass_holds_on_both_hosts(with_domain, new_page, script):
    (fence, bare, www), page = with_domain, new_page(script)
    for url in (www, bare):
        page.goto(f"{url}/f")
        arrives(page)
    assert fence.metric("challenges_total", outcome="issued") == 1


def test_a_redirect_within_the_cookie_domain_gains_no_trust(with_domain, world, site, new_page):
    (_, bare, _), page = with_domain, new_page()
    strict = {"name": "strict", "value": "1", "sameSite": "Strict"}
    page.context.add_cookies([strict | {"domain": ".site.test", "path": "/"}])
    world.follow_link(page, f"{bare}/f-moved")
    arrives(page)
    assert site.requests_for("/f")[-1].headers["Cookie"] is None


def install_worker(world, page, url, kind):
    world.site.pages["/w.js"] = (200, WORKERS[kind], SCRIPT)
    page.goto(f"{url}/home")
    page.evaluate(
        "navigator.serviceWorker.register('/w.js').then(() => navigator.serviceWorker.ready)"
    )


@pytest.mark.parametrize(
    ("kind", "way"),
    [(kind, way) for kind in WORKERS for way in ("proxy", "forward-auth")],
)
def test_a_visitor_gets_through_a_service_worker(world, new_page, target, kind, way):
    page, url = new_page(), world.urls[way]
    install_worker(world, page, url, kind)
    world.follow_link(page, f"{url}{target}#end")
    assert is_scrolled(page)
    assert page.url == f"{url}{target}#end"


@pytest.mark.parametrize("way", ["proxy", "forward-auth"])
@pytest.mark.parametrize("kind", ["request", "options", "preload"])
def test_a_service_worker_gains_no_cookie_by_the_challenge(world, new_page, target, kind, way):
    page, url = new_page(), world.urls[way]
    install_worker(world, page, url, kind)
    page.context.add_cookies(
        [{"name": each, "value": "1", "url": url, "sameSite": each} for each in ("Strict", "Lax")]
    )
    for path in ("/home?unchallenged", target):
        world.follow_link(page, url + path, rel="noreferrer")
        arrives(page)
    unchallenged, challenged = (world.headers_for(path)["Cookie"] for path in ("/home?", target))
    assert "Strict" in unchallenged or "Strict" not in challenged


def show_telling_page(world):
    """Its markup sends its whole URL to everyone, whatever a header says."""
    images = f'<img src="/own.png"><img src="{world.stranger.url}/foreign.png">'
    policy = '<meta name="referrer" content="unsafe-url">'
    world.site.pages["/f"] = (200, policy + PAGE + images, HTML)


def assert_no_one_saw_a_ticket(world, page, url):
    (foreign,) = wait_until(lambda: world.stranger.requests_for("/foreign.png"))
    assert foreign.headers["Referer"] == url
    assert world.headers_for("/own.png")["Referer"] == url
    assert not any(
        "crawlfence_ticket" in f"{each.target}{each.headers}" for each in world.site.seen
    )
    assert page.url == url


@pytest.mark.parametrize(("script", "cookies"), [(False, True), (False, False), (True, False)])
def test_the_ticket_is_in_no_referer(world, new_page, target, script, cookies):
    show_telling_page(world)
    page, url = new_page(script, cookies), world.fence.url + target
    world.follow_link(page, url)
    if cookies:
        page.click("#link")
    assert_no_one_saw_a_ticket(world, page, url)


@for_recipes(
    "nginx/forward-auth.conf",
    "caddy/forward-auth.Caddyfile",
    "envoy/forward-auth.yaml",
    "traefik/forward-auth.yaml",
)
@pytest.mark.parametrize("script", [True, False])
def test_with_forward_auth_the_ticket_is_in_no_referer(world, new_page, target, recipe, script):
    show_telling_page(world)
    page, url = new_page(script, cookies=False), world.url_behind(recipe) + target
    world.follow_link(page, url)
    if not script:
        page.frame_locator("#frame").locator("#link").click()
    assert_no_one_saw_a_ticket(world, page, url)


@pytest.mark.parametrize("fragment", ["#end", ""])
def test_a_stale_ticket_leaves_the_address_bar(world, new_page, target, fragment):
    page, url = new_page(), world.fence.url + target
    page.goto(f"{url}&crawlfence_ticket=stale{fragment}")
    arrives(page)
    assert page.url == url + fragment
