"""The front proxies' recipes, run as shipped with only their addresses replaced."""

import asyncio
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import aiohttp
import pytest
from aiohttp import web

from tests.support.challenge import PAGE_LOAD, cookie_header, cookies_in, solve
from tests.support.front_proxies import (
    ACME,
    ACMEBOT,
    CDN,
    SETTINGS,
    STRANGER,
    addresses,
    edited,
    for_recipes,
    forward_auth_occupied,
    front_proxy,
    recipe_text,
)
from tests.support.servers import free_port, wait_until

NGINX = ["nginx/front-proxy.conf", "nginx/forward-auth.conf"]
CADDY = ["caddy/front-proxy.Caddyfile", "caddy/forward-auth.Caddyfile"]
TRAEFIK = ["traefik/front-proxy.yaml", "traefik/forward-auth.yaml"]
ENVOY = "envoy/forward-auth.yaml"
every_recipe = for_recipes(*NGINX, *CADDY, ENVOY, *TRAEFIK)
all_but_traefik = for_recipes(*NGINX, *CADDY, ENVOY)
nginx_recipes = for_recipes(*NGINX)

ROBOTS = "User-agent: *\nDisallow: /private\n"
UPLOAD = bytes(range(256)) * 4096 * 24
CLAIMS = {
    "X-Forwarded-For": ACME,
    "X-Forwarded-Host": "forged.test",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Uri": "/robots.txt?forged",
    "X-Real-IP": ACME,
    "X_Real_IP": ACME,
    "X_Forwarded_For": ACME,
    "Forwarded": f"for={ACME}",
    "X_Crawlfence_Bot": "forged",
    **{
        f"X-Forwarded-{name}": "forged"
        for name in ("Method", "Port", "Prefix", "Scheme", "Server", "Ssl")
    },
    **{
        f"X-Crawlfence-{name}": "forged"
        for name in ("Answer", "Bot", "Purpose", "Reason", "Verification")
    },
}
TRAEFIK_BEHIND_A_CDN = {
    "forwardAuth:\n": "forwardAuth:\n        trustForwardHeader: true\n",
    'X-Forwarded-Uri: ""\n': 'X-Forwarded-Uri: ""\n          X-Forwarded-Host: ""\n',
}


def claims_for(recipe):
    """One recipe answers 400 to a claim to be a bot, since it cannot drop that everywhere."""
    if recipe != "nginx/front-proxy.conf":
        return CLAIMS
    refused = ("X-Crawlfence-Bot", "X-Crawlfence-Purpose", "X-Crawlfence-Verification")
    return {name: value for name, value in CLAIMS.items() if name not in refused}


@pytest.fixture
def start_front():
    with ExitStack() as stack:

        def start(recipe, replacements):
            text = edited(recipe_text(recipe), replacements)
            return stack.enter_context(front_proxy(recipe.partition("/")[0], text))

        yield start


@pytest.fixture
def start(recipe, start_front, start_fence, site):
    """Gives the front proxy and crawlfence. `edits` are an operator's changes to the recipe."""
    site.pages["/robots.txt"] = ROBOTS

    def start(site_port=site.port, edits=(), **settings):
        fence = start_fence(origin=f"http://127.0.0.1:{site_port}", **SETTINGS | settings)
        return start_front(recipe, dict(edits) | addresses(fence, site_port)), fence

    return start


def claims_in(request):
    seen = request.headers.items()
    return [(name, value) for name, value in seen if "forged" in value or ACME in value]


@every_recipe
def test_refusals_reach_the_crawler_intact(start, site):
    paid = {"match": {"path": "/paid"}, "action": "deny", "status": 402}
    paid |= {"message": "Licences cost €5.", "license": "https://example.org/license.xml"}
    wordy = {"match": {"path": "/wordy"}, "action": "deny", "message": "No. " * 5000}
    front, fence = start(rules=[paid, wordy, {"match": {"path": "/slow"}, "crawl_delay": 100}])
    assert front.crawl("/slow/1").body == b"page"
    replies = [front.crawl(target) for target in ("/paid", "/private", "/slow/2", "/wordy")]
    assert [(reply.status, reply.reason) for reply in replies] == [
        (402, "rule"),
        (403, "robots"),
        (429, "crawl_delay"),
        (403, "rule"),
    ]
    for reply in replies:
        assert reply.headers.get_all("Cache-Control") == ["no-store"]
        assert reply.headers["Content-Type"] == "text/plain; charset=utf-8"
    paywall, disallowed, early, _ = replies
    assert paywall.body.decode() == "Licences cost €5.\nLicence: https://example.org/license.xml\n"
    assert paywall.headers["Link"] == '<https://example.org/license.xml>; rel="license"'
    assert b"robots.txt disallows" in disallowed.body
    assert 0 < int(early.headers["Retry-After"]) <= 100

    assert front.crawl("/private", method="HEAD")[::2] == (403, b"")
    assert front.crawl("/private", method="POST", body=b"a=b")[::2] == (403, disallowed.body)
    assert front.crawl("/a/..//%70rivate").reason == "robots"
    assert [seen.target for seen in site.seen] == ["/robots.txt", "/slow/1"]
    assert fence.metric("requests_total") == 8


@every_recipe
def test_the_challenge_arrives_whole_and_lets_a_person_in_on_any_port(start):
    host = "example.org:8443"
    front, fence = start(shield=True, rules=[{"match": {"path": "/f"}, "action": "challenge"}])
    sent = PAGE_LOAD | {"Host": host, "Sec-Fetch-Site": "none", "Referer": f"http://{host}/"}
    direct = fence.get("/f?direct", ip=STRANGER, headers=sent)
    reply = front.get("/f", headers=sent)
    assert (reply.status, reply.reason) == (429, "challenge")
    assert reply.headers["Content-Type"] == direct.headers["Content-Type"]
    assert [name for name in direct.headers if name not in reply.headers] == []
    cookies = cookies_in(reply.headers.get_all("Set-Cookie"))
    assert cookies.keys() == cookies_in(direct.headers.get_all("Set-Cookie")).keys()

    proof = cookie_header(cookies | dict([solve(reply.body)]))
    assert front.get("/f", headers=sent | proof).body == b"page"


@every_recipe
def test_crawlers_get_503_while_robots_txt_cannot_be_read(recipe, start, site):
    site.pages["/robots.txt"] = (500, "oops")
    front, _ = start()
    refused = front.crawl("/")
    # Envoy would take 503 for an outage.
    assert refused.status == (429 if recipe == ENVOY else 503)
    assert refused.reason == "robots_unavailable"
    assert (refused.headers["Retry-After"], refused.headers["Cache-Control"]) == ("30", "no-store")
    assert front.get("/").body == b"page"


@all_but_traefik
def test_the_sites_own_responses_pass_with_x_robots_tag_added(start, site):
    site.pages["/drafts/own"] = (200, "page", {"X-Robots-Tag": "nofollow"})
    site.pages |= {f"/{status}": (status, "the site's own") for status in (403, 502, 503)}
    front, _ = start(rules=[{"match": {"path": "/drafts/"}, "x_robots_tag": "noindex"}])
    assert front.crawl("/drafts/a").headers.get_all("X-Robots-Tag") == ["noindex"]
    both = front.crawl("/drafts/own").headers.get_all("X-Robots-Tag")
    assert sorted(both) == ["nofollow", "noindex"]
    assert "X-Robots-Tag" not in front.crawl("/posts/a").headers
    for status in (403, 502, 503):
        assert front.crawl(f"/{status}")[::2] == (status, b"the site's own")
        assert len(site.requests_for(f"/{status}")) == 1
    odd = "/a//b/24%2F06?p=x.git;a=log"
    front.crawl(odd)
    assert site.seen[-1].target == odd


@for_recipes("traefik/forward-auth.yaml")
def test_traefiks_extra_router_publishes_robots_txt(start):
    router = (
        "    # robots:\n"
        "    #   rule: Host(`example.org`) && Path(`/robots.txt`)\n"
        "    #   service: crawlfence\n"
    )
    uncommented = {router: router.replace("# ", "")}
    rule = {"match": {"bot": "AcmeBot"}, "action": "deny"}
    front, _ = start(edits=uncommented, rules=[rule], robots={"publish": True})
    assert b"AcmeBot" in front.crawl("/robots.txt").body


@for_recipes(*NGINX, *CADDY, ENVOY, "traefik/front-proxy.yaml")
def test_robots_txt_is_the_sites_own_until_it_is_published(start):
    front, fence = start(rules=[{"match": {"bot": "AcmeBot"}, "action": "deny"}])
    assert front.crawl("/robots.txt").body.decode() == ROBOTS
    assert fence.reload(robots={"publish": True}).status == 200
    published = front.crawl("/robots.txt?fresh")
    assert published.status == 200
    assert b"AcmeBot" in published.body
    assert front.crawl("/robots.txt", method="HEAD")[::2] == (200, b"")
    assert fence.metric("requests_total", reason="exempt", verification="verified") == 3
    assert published.body == fence.get("/robots.txt", headers={"Host": "example.org"}).body


@every_recipe
def test_a_clients_own_claims_change_nothing_and_never_reach_the_site(recipe, start, site):
    claims = claims_for(recipe)
    front, fence = start(sites=[{"name": "site", "hosts": "example.org"}])
    assert front.get("/private", ACMEBOT, headers=claims).reason == "robots"
    assert front.get("/bot", ACMEBOT, headers=claims).status == 200
    assert front.get("/person", headers=claims).status == 200
    assert front.crawl("/real").status == 200
    bot, person, real = (site.requests_for(target)[0] for target in ("/bot", "/person", "/real"))

    for request in (bot, person):
        assert claims_in(request) == []
        assert request.headers["X-Forwarded-For"].split(",")[0] == STRANGER
        assert request.headers["X-Forwarded-Proto"] == "http"
        assert request.headers["Host"] == request.headers["X-Forwarded-Host"] == "example.org"
    assert [name for name in person.headers if "crawlfence" in name.lower()] == []
    assert bot.headers["X-Crawlfence-Verification"] == "unknown"
    told = [real.headers[f"X-Crawlfence-{name}"] for name in ("Bot", "Purpose", "Verification")]
    assert told == ["AcmeBot", "training", "verified"]
    assert [(line["method"], line["client"]) for line in fence.decisions(3)] == [
        ("GET", STRANGER),
        ("GET", STRANGER),
        ("GET", ACME),
    ]


@every_recipe
def test_the_documented_change_for_a_cdn_believes_the_cdn_alone(start):
    appending = 'header_up X-Forwarded-For "{vars.chain}, {remote_host}"'
    edits = {
        "X-Forwarded-For $remote_addr": "X-Forwarded-For $proxy_add_x_forwarded_for",
        "\nexample.org {": "\nexample.org {\nvars chain {header.X-Forwarded-For}",
        "{vars.next_hop}": f"{{vars.next_hop}} {{\n{appending}\n}}",
        "method GET\n": f"method GET\n{appending}\n",
        "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%": "%REQ(x-forwarded-for)%",
        **TRAEFIK_BEHIND_A_CDN,
    }
    front, fence = start(edits=edits, trusted_proxies=["127.0.0.1", CDN])
    for source in (CDN, STRANGER):
        assert front.get("/", ACMEBOT, source, {"X-Forwarded-For": ACME}).status == 200
    assert front.crawl("/").status == 200
    assert [line["client"] for line in fence.decisions(3)] == [ACME, STRANGER, ACME]


@for_recipes("traefik/forward-auth.yaml")
@pytest.mark.parametrize("edits", [{}, TRAEFIK_BEHIND_A_CDN], ids=["as shipped", "changed"])
def test_a_client_of_a_cdn_cannot_choose_what_traefik_asks_about(start, edits):
    front, fence = start(edits=edits, sites=[{"name": "site", "hosts": "example.org"}])
    assert front.get("/private", ACMEBOT, CDN, CLAIMS).reason == "robots"
    assert fence.decisions(1)[0]["method"] == "GET"


@every_recipe
def test_large_uploads_and_cookies_survive(start, site):
    limits = "client_max_body_size 1g; large_client_header_buffers 4 32k;"
    front, fence = start(edits={"upstream crawlfence {": limits + "upstream crawlfence {"})
    cookie = "session=" + "x" * 16384
    reply = front.get("/upload", headers={"Cookie": cookie}, method="POST", body=UPLOAD)
    assert reply.status == 200
    assert (site.seen[-1].body == UPLOAD, site.seen[-1].headers["Cookie"]) == (True, cookie)
    assert front.crawl("/private", headers={"Cookie": cookie}).reason == "robots"
    assert fence.metric("requests_total") == 2


@all_but_traefik
def test_people_are_served_while_crawlfence_is_down(recipe, start, start_fence, site):
    # These ports stay reserved while crawlfence is down.
    listeners = {"listen": f"127.0.0.1:{free_port()}"}
    listeners["forward_auth"] = {"listen": f"127.0.0.1:{free_port()}"}
    front, fence = start(**listeners)
    assert front.crawl("/private").status == 403
    fence.stop()
    assert front.get("/page", headers=claims_for(recipe)).body == b"page"
    assert claims_in(site.seen[-1]) == []
    assert front.get("/robots.txt").body.decode() == ROBOTS
    status = front.get("/form", method="POST", body=b"a=b").status
    expected = (502, []) if recipe == "caddy/front-proxy.Caddyfile" else (200, [b"a=b"])
    assert (status, [seen.body for seen in site.requests_for("/form")]) == expected

    start_fence(origin=site.url, **SETTINGS | listeners)
    assert front.crawl("/private").status == 403


@for_recipes("traefik/front-proxy.yaml")
def test_traefik_serves_people_once_a_health_check_has_failed(start, site):
    front, fence = start(edits={"interval: 2s": "interval: 100ms"})
    fence.stop()
    wait_until(lambda: front.get("/page", headers=CLAIMS).status == 200)
    assert claims_in(site.seen[-1]) == []


@for_recipes("nginx/forward-auth.conf", "caddy/forward-auth.Caddyfile", ENVOY)
def test_people_are_served_while_forward_auth_is_full(start):
    front, fence = start(limits={"connections": 1, "drain_timeout": 1}, max_wait=60)
    with forward_auth_occupied(fence):
        assert front.get("/page").body == b"page"
    assert fence.metric("rejected_requests_total") == 1


@every_recipe
def test_a_site_that_hangs_up_is_not_sent_the_request_again(recipe, start, site):
    site.pages["/order"] = lambda request: 1 / 0
    front, _ = start()
    reply = front.get("/order", method="POST", body=b"one")
    assert reply.status == (503 if recipe == ENVOY else 502)
    assert len(site.requests_for("/order")) == 1


async def _echo(request):
    if request.path != "/socket":
        return web.Response(text=ROBOTS + request.headers.get("X-Forwarded-For", ""))
    websocket = web.WebSocketResponse()
    await websocket.prepare(request)
    async for message in websocket:
        await websocket.send_str(message.data)
    return websocket


@pytest.fixture
async def echo_site():
    runner = web.ServerRunner(web.Server(_echo), shutdown_timeout=1)
    await runner.setup()
    yield runner
    await runner.cleanup()


@every_recipe
async def test_websockets_survive(start, echo_site):
    await web.TCPSite(echo_site, "127.0.0.1", 0).start()
    front, fence = start(site_port=echo_site.addresses[0][1])
    async with aiohttp.ClientSession(headers={"Host": "example.org"}) as session:
        for word in ("one", "two"):
            async with session.ws_connect(f"http://127.0.0.1:{front.port}/socket") as websocket:
                await websocket.send_str(word)
                assert await websocket.receive_str() == word
    assert (await asyncio.to_thread(front.crawl, "/private")).status == 403
    wait_until(lambda: fence.metric("requests_total") == 3)


@nginx_recipes
async def test_the_clients_address_crosses_unix_sockets(
    recipe, start_front, start_fence, echo_site
):
    # pytest's own folders can be too deep for the 108 bytes of a socket's path.
    with TemporaryDirectory() as folder:
        at = {port: f"unix:{folder}/{port}.sock" for port in (3000, 8080, 9881)}
        await web.UnixSite(echo_site, f"{folder}/3000.sock").start()
        listeners = {"listen": at[8080], "forward_auth": {"listen": at[9881]}}
        fence = start_fence(origin=at[3000], trusted_proxies="unix", **SETTINGS | listeners)
        front = start_front(recipe, {f"127.0.0.1:{port}": path for port, path in at.items()})
        passed = await asyncio.to_thread(front.crawl, "/page")
        refused = await asyncio.to_thread(front.crawl, "/private")
    assert (passed.body.decode(), refused.reason) == (ROBOTS + ACME, "robots")
    assert fence.metric("requests_total", verification="verified") == 2
    assert "WARNING" not in fence.messages


@nginx_recipes
def test_a_cache_never_shows_a_refusal_to_a_person(recipe, start, site, tmp_path):
    cache = (
        f"proxy_cache_path {tmp_path}/cache keys_zone=pages:1m;"
        "proxy_cache pages; proxy_cache_valid any 1h;"
    )
    front, _ = start(edits={"upstream crawlfence {": cache + "upstream crawlfence {"})
    assert front.crawl("/private").status == 403
    assert [front.get("/private").body for _ in range(2)] == [b"page", b"page"]
    assert len(site.requests_for("/private")) == 1
    # A hit never reaches a proxy behind the cache, but forward-auth is asked before it.
    assert front.crawl("/private").status == (403 if "forward-auth" in recipe else 200)


@for_recipes("nginx/forward-auth.conf")
def test_nginx_asks_once_about_a_file_that_it_serves_itself(start, tmp_path):
    (tmp_path / "files/empty").mkdir(parents=True)
    (tmp_path / "files/index.html").write_text("index")
    step = "real_ip_header X-Crawlfence-Client;"
    location = f"location /files/ {{ root {tmp_path}; }}"
    rule = {"match": {"bot": "AcmeBot"}, "crawl_delay": 100, "x_robots_tag": "noindex"}
    front, fence = start(edits={step: step + location}, rules=[rule])
    page = front.crawl("/files/")
    assert (page.body, page.headers.get_all("X-Robots-Tag")) == (b"index", ["noindex"])
    assert fence.metric("requests_total") == 1
    assert front.crawl("/files/").status == 429
    nginx_refusal = front.get("/files/empty/")
    assert (nginx_refusal.status, nginx_refusal.reason) == (403, None)
    assert front.get("/.crawlfence/answer").status == 404
