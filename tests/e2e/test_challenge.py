"""What people report of other challenges, each tried on ours in real browsers."""

import subprocess
import time
from contextlib import ExitStack

import pytest

from crawlfence.shield.passes import MAX_REFERER_LENGTH
from tests.support.agents import IMESSAGE
from tests.support.browser import BROWSERS, CHROME, downloaded, launched, without_cookies
from tests.support.challenge import PAGE_LOAD, cookie_header, cookies_in, link_in, solve
from tests.support.fence import fetch
from tests.support.front_proxies import SETTINGS, addresses, edited, front_proxy, recipe_text
from tests.support.needs import program
from tests.support.servers import wait_until
from tests.support.shield import ALWAYS, HTML, earn_pass, load

PAGE = (200, '<title>Real</title><p id="real">The real page</p><p id="L127">Line</p>', HTML)
with_and_without_script = pytest.mark.parametrize("script", [True, False], ids=["script", "none"])


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    with ExitStack() as stack:

        def new_page(script=True, **options):
            context = browser.new_context(java_script_enabled=script, user_agent=CHROME, **options)
            stack.callback(context.close)
            return context.new_page()

        yield new_page


@pytest.fixture
def fence(start_fence, site):
    site.pages["/f"] = PAGE
    return start_fence(origin=site.url, shield=True, rules=[ALWAYS])


@pytest.fixture
def behind_nginx(fence):
    """Puts nginx with these directives in front, and gives its URL."""
    with ExitStack() as stack:

        def start(directives, outside=""):
            location = f"proxy_pass {fence.url}; proxy_set_header Host $http_host; {directives}"
            text = f"{outside} server {{ listen 80; location / {{ {location} }} }}"
            return f"http://127.0.0.1:{stack.enter_context(front_proxy('nginx', text)).port}"

        yield start


def arrives(page):
    page.locator("#real").wait_for(timeout=20_000)


def status_of(page):
    return page.evaluate("performance.getEntriesByType('navigation')[0].responseStatus")


def issued(fence):
    return fence.metric("challenges_total", outcome="issued")


@with_and_without_script
def test_the_query_and_fragment_are_kept_with_no_extra_history(fence, site, new_page, script):
    page, url = new_page(script), f"{fence.url}/f?x=1&y=%2F;z#L127"
    page.goto(f"{site.url}/before")
    page.goto(url)
    arrives(page)
    assert page.url == url
    assert [
        seen.target for seen in site.seen if seen.target[:2] == "/f" and "icon" not in seen.target
    ] == ["/f?x=1&y=%2F;z"]
    assert (issued(fence), fence.metric("challenges_total", outcome="passed")) == (1, 1)
    names = {cookie["name"] for cookie in page.context.cookies()}
    assert ("crawlfence_proof_http" in names) == script
    page.go_back()
    assert page.url == f"{site.url}/before"


def test_a_first_time_visitor_gets_through_a_real_overload(start_fence, site, jam, new_page):
    site.pages["/f"] = PAGE
    fence, page = start_fence(origin=site.url, shield={"capacity": 1}), new_page()
    jam.hold(fence)
    page.goto(f"{fence.url}/f#L127", wait_until="commit")
    wait_until(lambda: fence.metric("shield_waiting", lane="checked"))
    # The Refresh header must not interrupt the wait.
    time.sleep(2.2)
    jam.release()
    arrives(page)
    assert issued(fence) == 1
    assert page.url.endswith("#L127")


@with_and_without_script
def test_a_proxy_that_drops_cookies_causes_no_loop(fence, behind_nginx, new_page, script):
    page = new_page(script)
    page.goto(behind_nginx('proxy_set_header Cookie "";') + "/f")
    arrives(page)
    assert issued(fence) == 2
    assert fence.metric("challenges_total", outcome="looping") == 1


@pytest.mark.slow
@with_and_without_script
def test_where_nothing_works_the_tries_end(fence, behind_nginx, new_page, script):
    page = new_page(script)
    page.goto(behind_nginx('proxy_set_header Cookie ""; set $args "";') + "/f")
    wait_until(lambda: issued(fence) == 3)
    # Longer than a refresh takes.
    page.wait_for_timeout(2500)
    assert issued(fence) == 3


def test_with_cookies_and_script_off_the_keyboard_gives_the_page(fence, site, browser, tmp_path):
    with without_cookies(
        browser, tmp_path / "profile", java_script_enabled=False, user_agent=CHROME
    ) as context:
        page = context.new_page()
        page.goto(f"{fence.url}/f?a=b")
        page.locator("#link").wait_for()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        arrives(page)
        assert context.cookies() == []
    assert issued(fence) == 1
    assert site.requests_for("/f?a=b")


def test_cookies_are_secure_only_over_https(fence):
    for scheme in ("http", "https"):
        reply = load(fence, headers={"X-Forwarded-Proto": scheme, "Referer": "https://a.test/"})
        for text in (*reply.headers.get_all("Set-Cookie"), reply.body.decode()):
            assert ("; Secure" in text, "SameSite=Lax" in text) == (scheme == "https", True)


def test_a_strict_policy_that_is_added_in_front_stops_no_one(behind_nginx, new_page):
    page = new_page()
    page.goto(
        behind_nginx("add_header Content-Security-Policy \"default-src 'none'\" always;") + "/f"
    )
    arrives(page)


def test_the_script_needs_no_modern_feature_and_nothing_from_elsewhere(fence, site, new_page):
    page = new_page()
    gone = ["crypto", "Promise", "fetch", "Worker", "TextEncoder", "Uint8Array", "BigInt", "URL"]
    # The tab's storage outlasts the challenge's page. Its policy reports any load from elsewhere.
    page.add_init_script(
        f"""if (location.search && !sessionStorage.faults) {{
            sessionStorage.faults = "none";
            for (const name of {gone}) delete window[name];
            for (const kind of ["error", "securitypolicyviolation"])
                addEventListener(kind, () => sessionStorage.faults = kind);
        }}"""
    )
    page.goto(f"{fence.url}/f?old")
    arrives(page)
    assert page.evaluate("sessionStorage.faults") == "none"
    assert "crawlfence_proof_http" in {cookie["name"] for cookie in page.context.cookies()}
    assert {seen.target for seen in site.seen} <= {"/f?old", "/robots.txt", "/favicon.ico"}


@pytest.mark.parametrize("name", ["lynx", "w3m"])
def test_a_text_browser_shows_the_page_and_can_follow_its_link(fence, tmp_path, name):
    flags = {
        "lynx": ["-dump", "-width=400"],
        "w3m": ["-dump", "-o", "display_link_number=1", "-cols", "400"],
    }

    def show(url):
        command = [program(name), *flags[name], url]
        return subprocess.run(
            command, capture_output=True, text=True, env={"HOME": tmp_path}
        ).stdout

    shown = show(f"{fence.url}/f?a=b")
    assert "Continue to the page" in shown
    link = shown.split()[-1]
    assert link.startswith(f"{fence.url}/f?a=b&crawlfence_ticket=")
    wait_until(lambda: "The real page" in show(link))


def test_a_pass_follows_its_browser_from_network_to_network(fence):
    proof = earn_pass(fence, ip="198.51.100.1")
    for ip in ("2001:db8::1", "203.0.113.5", "192.0.2.99"):
        assert load(fence, "/f", proof, ip).status == 200
    assert issued(fence) == 1


def test_a_form_without_a_pass_reaches_the_origin_once(fence, site, new_page):
    site.pages["/form"] = (
        200,
        '<form method="post" action="/f"><input id="real" name="a" value="b">',
        HTML,
    )
    page = new_page()
    page.goto(f"{fence.url}/form")
    arrives(page)
    page.context.clear_cookies()
    page.click("input")
    page.keyboard.press("Enter")
    page.locator("#L127").wait_for()
    assert [(seen.method, seen.body) for seen in site.requests_for("/f")] == [("POST", b"a=b")]


@with_and_without_script
def test_ten_tabs_all_pass(fence, new_page, script):
    context = new_page(script).context
    tabs = [context.new_page() for _ in range(10)]
    for number, tab in enumerate(tabs):
        tab.goto(f"{fence.url}/f?tab={number}", wait_until="commit")
    for tab in tabs:
        arrives(tab)


def test_late_answers_to_other_tabs_do_not_lower_a_pass(fence):
    replies = [load(fence, f"/f?tab={number}") for number in range(10)]
    jar = dict([solve(replies[-1].body)])
    for reply in reversed(replies):
        jar |= cookies_in(reply.headers.get_all("Set-Cookie"))
        served = load(fence, "/f", jar)
        assert (served.status, served.headers["Set-Cookie"]) == (200, None)


def test_a_cache_keeps_neither_the_challenge_nor_a_pass(behind_nginx, new_page, tmp_path):
    url = behind_nginx(
        "proxy_cache all; proxy_cache_valid 200 1h; proxy_ignore_headers Cache-Control Set-Cookie;",
        outside=f"proxy_cache_path {tmp_path}/cache keys_zone=all:1m;",
    )
    first, second = new_page(), new_page()
    first.goto(f"{url}/f")
    arrives(first)
    second.goto(f"{url}/f")
    assert status_of(second) == 200
    assert (second.title(), second.context.cookies()) == ("Real", [])


def test_a_link_previewer_gets_the_page_and_its_image(fence, site):
    site.pages["/a.png"] = b"PNG"
    accepts = {"Accept": "text/html,*/*"}
    assert b"real" in fence.get("/f", IMESSAGE, headers=accepts).body
    assert fence.get("/a.png", IMESSAGE, headers=accepts).body == b"PNG"


def test_only_page_loads_are_challenged(fence, site, vendor, new_page):
    site.pages |= {
        "/a.css": (200, "p{}", {"Content-Type": "text/css"}),
        "/w.js": (200, "", {"Content-Type": "text/javascript"}),
    }
    page = new_page()
    page.goto(f"{fence.url}/f")
    arrives(page)
    page.context.clear_cookies()
    page.evaluate(
        """() => {
        document.head.insertAdjacentHTML("beforeend", "<link rel=stylesheet href=/a.css>");
        new Image().src = "/a.png";
        fetch("/data", {headers: {Accept: "text/html"}});
        new Worker("/w.js");
        new WebSocket(`ws://${location.host}/socket`);
        }"""
    )
    other = page.context.new_page()
    other.goto(vendor.url)
    other.evaluate(f"() => {{ fetch('{fence.url}/api', {{method: 'PUT'}}).catch(() => 0) }}")
    expected = {"/a.css", "/a.png", "/data", "/w.js", "/socket", "/api"}
    wait_until(lambda: expected <= {seen.target for seen in site.seen})
    assert issued(fence) == 1


def test_a_download_holds_the_real_bytes(fence, site, new_page):
    site.pages["/a.zip"] = (200, b"PK real", {"Content-Type": "application/zip"})
    page = new_page()
    url = f"{fence.url}/a.zip"
    assert downloaded(page, lambda: page.goto(url, wait_until="commit")) == b"PK real"
    assert fence.get("/a.zip", "Wget/1.21").body == b"PK real"


def test_a_download_link_is_not_challenged(fence, site, new_page):
    site.pages |= {
        "/a.zip": b"PK real",
        "/": (200, '<a id="real" download href=/a.zip>a</a>', HTML),
    }
    page = new_page()
    page.goto(fence.url)
    arrives(page)
    page.context.clear_cookies()
    assert downloaded(page, lambda: page.click("#real")) == b"PK real"


@pytest.mark.parametrize("path", ["//x.test", "/\\x.test", "//x.test/%2F..?//y.test"])
def test_the_link_stays_on_the_host(fence, new_page, path):
    page = new_page(script=False)
    page.goto(fence.url + path, wait_until="domcontentloaded")
    assert page.locator("a").evaluate("link => link.host") == fence.url.removeprefix("http://")
    assert link_in(load(fence, path).body).startswith("?")
    url = page.url
    wait_until(
        lambda: page.wait_for_timeout(20) or fence.metric("challenges_total", outcome="passed")
    )
    assert page.url == url


def test_the_longest_headers_fit_the_default_buffer_of_nginx(behind_nginx):
    port = int(behind_nginx("").rpartition(":")[2])
    sent = PAGE_LOAD | {"Referer": "https://a.test/".ljust(MAX_REFERER_LENGTH, "a")}
    sent |= cookie_header({f"c{number}": "" for number in range(200)})
    for length in (1000, 4000):
        assert fetch(port, "/?" + "a" * length, sent).reason == "challenge"


@with_and_without_script
def test_the_origin_sees_the_first_referer(fence, site, vendor, new_page, script):
    page, search = new_page(script), f"http://other.test:{vendor.port}/"
    vendor.pages["/"] = (200, f'<a href="{fence.url}/f">x</a>', HTML)
    page.goto(search)
    page.click("a")
    arrives(page)
    assert [seen.headers.get_all("Referer") for seen in site.requests_for("/f")] == [[search]]


def test_our_counters_see_the_first_referer_and_one_visit(fence):
    reply = load(fence, "/f", headers={"Referer": "https://www.google.com/"})
    jar = cookies_in(reply.headers.get_all("Set-Cookie")) | dict([solve(reply.body)])
    assert [load(fence, "/f", jar).status for _ in range(2)] == [200, 200]
    assert fence.metric("referrals_total", operator="Google", kind="search") == 1


@pytest.mark.slow
@with_and_without_script
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_a_visit_without_cookies_is_one_referral(fence, behind_nginx, new_page, script):
    page, assistant = new_page(script), "https://chatgpt.com/"
    without_cookies = behind_nginx('proxy_set_header Cookie "";')
    link = f'<a href="{without_cookies}/f">x</a>'
    headers = HTML | {"Referrer-Policy": "origin"}
    page.route(assistant, lambda route: route.fulfill(body=link, headers=headers))
    page.goto(assistant)
    page.click("a")
    arrives(page)
    page.reload()
    arrives(page)
    assert fence.metric("referrals_total", operator="OpenAI", kind="assistant") == 1


@pytest.mark.parametrize("language", ["und", "*", ";;q=é", ""])
def test_no_language_is_an_error(fence, language):
    assert load(fence, headers={"Accept-Language": language}).reason == "challenge"


def test_without_script_the_text_and_the_link_are_in_view(fence, new_page):
    page = new_page(script=False)
    page.goto(fence.url, wait_until="domcontentloaded")
    bottom = page.locator("#link").evaluate("link => link.getBoundingClientRect().bottom")
    assert 0 < bottom < page.evaluate("innerHeight")


def test_the_operator_can_replace_the_text(fence, new_page):
    fence.reload(
        shield={"message": "Einen <Moment>", "link_text": "Weiter & los", "language": "de"}
    )
    page = new_page(script=False)
    page.goto(fence.url, wait_until="domcontentloaded")
    assert page.evaluate("document.documentElement.lang") == "de"
    assert page.title() == "Einen <Moment>"
    assert page.evaluate("document.links[0].text").strip() == "Weiter & los"
    shown = page.evaluate("document.documentElement.innerText")
    assert shown.replace("\N{WORD JOINER}", "").startswith("Einen <Moment>")


@pytest.mark.parametrize("recipe", ["nginx/forward-auth.conf", "caddy/forward-auth.Caddyfile"])
def test_forward_auth_has_the_challenge(start_fence, site, recipe):
    fence = start_fence(origin=site.url, rules=[ALWAYS], **SETTINGS)
    text = edited(recipe_text(recipe), addresses(fence, site.port))
    with front_proxy(recipe.partition("/")[0], text) as front:
        target = "/f?" + "a" * 4000
        reply = front.get(target, headers=PAGE_LOAD)
        assert reply.status == 429
        assert reply.reason == "challenge"
        assert reply.headers["Refresh"] == "2"
        assert reply.headers["Content-Type"].startswith("text/html")
        for cookies in (dict([solve(reply.body)]), cookies_in(reply.headers.get_all("Set-Cookie"))):
            sent = PAGE_LOAD | cookie_header(cookies)
            wait_until(lambda sent=sent: front.get("/f", headers=sent).status == 200)
        # A redirect this long may not fit a front proxy's buffer, so the ticket itself passes.
        assert front.get("/f" + link_in(reply.body), headers=PAGE_LOAD).status == 200
    assert fence.metric("requests_total", action="challenge") == issued(fence)


def test_a_workers_fetch_gets_the_challenge_in_the_place_of_being_shed(start_fence, site, jam):
    fence = start_fence(origin=site.url, shield={"capacity": 1})
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /f"
    sent = {"Sec-Fetch-Mode": "cors", "Sec-Fetch-Dest": "empty", "Referer": f"{fence.url}/w.js"}
    jam.hold(fence)
    assert fence.get("/f", ip="203.0.113.9", headers=sent).reason == "challenge"
