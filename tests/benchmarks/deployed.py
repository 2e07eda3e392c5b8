"""What a request costs with the settings that people deploy, beside plain Caddy."""

import json
import socket
from contextlib import contextmanager
from urllib.parse import quote

from tests.benchmarks import peers
from tests.benchmarks.requests import GOOGLE, PERSON, costs
from tests.benchmarks.rig import Work, crawlfence, robots_txt, table
from tests.support.challenge import cookie_header
from tests.support.fence import app_settings
from tests.support.servers import WebServer, address_list, wait_until
from tests.support.shield import earn_pass

ARTICLE, CLOSED = "/wiki/Article", "/private/Article"
_NEW_PERSON = '"28.%d.%d.%d", sent / 65536 % 256, sent / 256 % 256, sent % 256'
_NEW_GOOGLE = '"2001:4860:4801:%x::%x", sent % 65536, sent / 65536'
_GOOGLES_LIST = address_list("66.249.66.0/27", "2001:4860:4801::/48")


def all_new(work):
    """The work with a new address, path and query on each request."""
    address = _NEW_GOOGLE if work.headers == GOOGLE else _NEW_PERSON
    script = f"""math.randomseed(os.time()); sent = math.random(1e9)
function request()
  sent = sent + 1
  wrk.headers["X-Forwarded-For"] = string.format({address})
  return wrk.format(nil, "{work.path}_" .. sent .. "?useskin=vector&r=" .. sent)
end"""
    return work._replace(lua=script)


def everything_on(folder):
    """What `init --app mediawiki` writes, with terms, lists of names and `admin.path`."""
    names = [f"Listed{number}Bot" for number in range(500)]
    listed = {name: {"operator": name, "function": "AI Data Scrapers"} for name in names}
    (folder / "robots.json").write_text(json.dumps(listed))
    (folder / "agents.txt").write_text("\n".join(f"Unwanted{name}" for name in names))
    (folder / "robots.txt").write_text(robots_txt(1000))
    settings = app_settings("mediawiki")
    settings["rules"] += [{"match": {"user_agent": str(folder / "agents.txt")}, "action": "deny"}]
    return settings | {
        "admin": {"listen": "127.0.0.1:0", "path": "/-/fence", "token": "a-token-for-benchmarks"},
        "catalog_lists": [str(folder / "robots.json")],
        "contact": "help@example.org",
        "license": "https://example.org/license.xml",
        "robots": {"file": str(folder / "robots.txt")},
        "tdm_reservation": True,
    }


@contextmanager
def deployments(folder, origin_port):
    """Yields each row's proxy and work."""
    with WebServer() as vendor, socket.create_server(("127.0.0.1", 0)) as silent:
        vendor.pages["/list"] = _GOOGLES_LIST
        settings = everything_on(folder) | {"feeds": {"google-common": f"{vendor.url}/list"}}
        # Its origin never answers, so the queue is full and each arrival pushes one request out.
        # Of 73 connections, one is at the origin and 40 wait. So 32 are busy, as in the other rows.
        full = settings | {
            "shield": settings["shield"] | {"capacity": 1},
            "limits": {"connections": 80, "drain_timeout": 0},
        }
        with (
            crawlfence(folder, origin_port) as bare,
            crawlfence(folder, origin_port, **settings) as wiki,
            crawlfence(folder, silent.getsockname()[1], **full) as overloaded,
        ):
            wait_until(lambda: wiki.metric("feed_refreshes_total", feed="google-common"))
            asset = PERSON | {"Sec-Fetch-Mode": "no-cors"}
            yield {
                "A browser, no settings": (bare, Work(ARTICLE, PERSON)),
                "A browser": (wiki, Work(ARTICLE, PERSON)),
                "Verified Googlebot": (wiki, Work(ARTICLE, GOOGLE)),
                "Refusing it by robots.txt": (wiki, Work(CLOSED, GOOGLE, 403)),
                "Challenging": (overloaded, Work(ARTICLE, PERSON, 429, connections=73)),
                "Shedding": (overloaded, Work(ARTICLE, asset, 503, connections=73)),
            }


def as_deployed(folder, origin_port, seconds):
    with peers.caddy(folder, origin_port) as caddy, deployments(folder, origin_port) as ours:
        rows = {"Plain Caddy": (*caddy, Work(ARTICLE, PERSON))}
        rows |= {name: (one.port, one.process.pid, work) for name, (one, work) in ours.items()}
        cases = {}
        for name, (port, pid, work) in rows.items():
            cases[name, "same"] = port, pid, work
            cases[name, "new"] = port, pid, all_new(work)
        found = costs(folder, cases, seconds)

    def figures(name, kind):
        cost = found[name, kind].cpu_us
        return cost, f"{found['Plain Caddy', kind].cpu_us / cost:.2f}"

    columns = ["Work", "CPU µs", "Times Caddy", "All new: CPU µs", "Times Caddy"]
    lines = ([name, *figures(name, "same"), *figures(name, "new")] for name in rows)
    table("As deployed", columns, lines)


def harder_requests(folder, origin_port, seconds):
    """A browser's requests that need more work. Each has a new address, path and query."""
    settings = everything_on(folder)
    settings["rules"] += [{"match": {"path": "/gate"}, "action": "challenge"}]
    with (
        peers.caddy(folder, origin_port) as caddy,
        crawlfence(folder, origin_port, **settings) as wiki,
    ):
        cookies = {f"_analytics{number}": f"1.2.{number:020}" for number in range(40)}
        cookies |= earn_pass(wiki, "/gate", headers={"Host": "example.org"})
        works = {
            "A chunked response": Work("/chunked"),
            "A title in Cyrillic": Work(quote("/wiki/Служба_поддержки")),
            "A pass among 40 cookies": Work(ARTICLE, cookie_header(cookies)),
            "A visit from a search engine": Work(ARTICLE, {"Referer": "https://www.google.com/"}),
        }
        proxies = {"Caddy": caddy, "crawlfence": (wiki.port, wiki.process.pid)}
        cases = {
            (name, proxy): (*running, all_new(work))
            for name, work in works.items()
            for proxy, running in proxies.items()
        }
        found = costs(folder, cases, seconds)
    lines = ([name, *(found[name, proxy].cpu_us for proxy in proxies)] for name in works)
    table("Harder requests, CPU µs", ["Work", *proxies], lines)
