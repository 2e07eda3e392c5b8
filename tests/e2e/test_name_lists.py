"""Downloaded lists of names in the running program."""

import json
import sys

import pytest

from tests.support import fence as fence_module
from tests.support.agents import BROWSER
from tests.support.fence import crawlfence
from tests.support.log_lines import line
from tests.support.redis_server import RedisServer
from tests.support.servers import wait_until

CATALOG, AGENTS = "/SECRET/robots.json", "/SECRET/bad.txt"
HURRIED = """
from crawlfence.verify.feeds import copies
copies.REFRESH_EVERY = copies.RETRY_AFTER = copies.Feeds.refresh.__kwdefaults__["pause"] = 0
import crawlfence.__main__
"""


def publish(vendor, trainers, bad_bots):
    vendor.pages[CATALOG] = json.dumps({name: {"function": "LLM training."} for name in trainers})
    vendor.pages[AGENTS] = "\n".join(bad_bots)


@pytest.fixture
def settings(site, vendor):
    publish(vendor, ["Wombat", "Chrome"], ["Quokka", "Firefox"])
    return {
        "origin": site.url,
        "catalog_lists": [vendor.url + CATALOG],
        "robots": {"publish": True},
        "rules": [
            {"match": {"purpose": "training"}, "action": "deny"},
            {"match": {"user_agent": vendor.url + AGENTS}, "action": "deny"},
        ],
    }


def refused(fence):
    """The names that are refused. Each is tried often enough to meet every worker."""
    assert fence.get(agent=BROWSER).status == 200
    return {
        name
        for name in ("Wombat", "Numbat", "Quokka", "Bilby")
        if all(fence.get(agent=f"{name}/1.0").status == 403 for _ in range(8))
    }


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_lists_gain_a_name_turn_to_junk_and_vanish(
    start_fence, settings, vendor, workers, monkeypatch, tmp_path
):
    monkeypatch.setattr(fence_module, "COMMAND", [sys.executable, "-c", HURRIED])

    def fails_with(answer, problem):
        vendor.pages |= {CATALOG: answer, AGENTS: answer}

        def failing():
            feeds = json.loads(fence.admin("/-/status").body)["feeds"]
            return [feed for feed in feeds if problem(feed["error"] or "")]

        wait_until(lambda: len(failing()) == 2)

    with RedisServer(tmp_path) as store:
        fence = start_fence(fork=False, workers=workers, store=store.url, **settings)
        wait_until(lambda: refused(fence) == {"Wombat", "Quokka"})
        # The workers may have the list before the supervisor, which writes the note.
        note = "would match browsers or apps, and are ignored: 'Chrome'"
        wait_until(lambda: note in fence.messages)

        everyone = {"Wombat", "Numbat", "Quokka", "Bilby"}
        publish(vendor, ["Wombat", "Numbat"], ["Quokka", "Bilby"])
        wait_until(lambda: refused(fence) == everyone)
        assert b"User-agent: Numbat\n" in fence.get("/robots.txt").body

        fails_with("<html>Sign in</html>", lambda error: "JSON" in error or "web page" in error)
        assert refused(fence) == everyone
        fails_with((404, ""), lambda error: error == "status 404")
        assert fence.reload(max_wait=1).status == 200
        assert refused(fence) == everyone
        assert fence.messages.count("Cannot refresh the list of names") == 2
        assert "SECRET" not in fence.messages + fence.admin("/metrics").body.decode()

        fence.stop()
        fence = start_fence(
            fork=False, workers=workers, store=store.url, state_dir=str(fence.state), **settings
        )
        assert refused(fence) == everyone

        publish(vendor, ["Numbat"], ["Bilby"])
        wait_until(lambda: refused(fence) == {"Numbat", "Bilby"})
        assert fence.metric("worker_restarts_total") == 0
        fence.stop()


@pytest.mark.slow
@pytest.mark.parametrize("is_saved", [True, False], ids=["saved", "downloaded"])
def test_every_command_sees_the_same_names(settings, vendor, tmp_path, is_saved):
    config, log, robots = tmp_path / "fence.yaml", tmp_path / "access.log", tmp_path / "robots.txt"
    rules = [{"match": {"bot": "Wombat"}, "action": "deny"}, *settings["rules"]]
    config.write_text(json.dumps(settings | {"rules": rules}))
    log.write_text(line(0, "Wombat/1.0") + line(1, "Quokka/1.0"))
    robots.write_text("User-agent: *\nAllow: /\n")

    def run(*arguments):
        result = crawlfence(*arguments, "-c", config)
        assert result.returncode == 0, result.stderr
        return result.stdout

    if is_saved:
        run("ranges", "update")
        vendor.stop()
    assert "list catalog-127.0.0.1-" in run("bots", "--purpose", "training")
    explained = run("explain", "http://a.test/", "-A", "Wombat/1.0")
    assert "purpose training (source: list catalog-127.0.0.1-" in explained
    assert "deny with 403" in run("explain", "http://a.test/", "-A", "Quokka/1.0")
    assert "'Firefox'" in run("check", "--strict")
    assert "Wombat" in run("audit", robots)
    assert "User-agent: Wombat" in run("robots", "--robots", robots)
    for command in ("replay", "report"):
        rows = json.loads(run(command, log, "--json", "--robots", robots))["bots"]
        assert {row["bot"]: row["purpose"] for row in rows}["Wombat"] == "training"


def test_an_unknown_name_is_a_tool_unless_its_headers_or_its_address_say_more(start_fence, site):
    fence = start_fence(
        origin=site.url, bots=[{"token": "AcmeBot", "operator": "Acme", "ranges": ["9.9.9.0/24"]}]
    )
    fence.get("/program", agent="Wombat/1.0", ip="8.8.8.8")
    fence.get("/app", agent="Wombat/1.0", ip="8.8.8.8", headers={"Accept-Language": "en"})
    fence.get("/vendor", agent="Wombat/1.0", ip="9.9.9.9")
    purposes = {seen.target: seen.headers.get("X-Crawlfence-Purpose") for seen in site.seen}
    assert [purposes[path] for path in ("/program", "/app", "/vendor")] == ["tool", None, "none"]
