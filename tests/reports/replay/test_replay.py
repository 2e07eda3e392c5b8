"""`crawlfence replay`, run as an operator runs it."""

import csv
import gzip
import io
import json
import random
import re
from collections import Counter
from html.parser import HTMLParser

import pytest
import yaml

from crawlfence.reports.logs.blocks import BLOCK_BYTES
from tests.support.agents import AHREFSBOT, BINGBOT, BROWSER, CLAUDEBOT, GOOGLEBOT, GPTBOT
from tests.support.fence import crawlfence
from tests.support.log_lines import GOOGLE, START, decision_line, line, pick
from tests.support.needs import shared_data
from tests.support.servers import address_list, free_port

ROBOTS = "User-agent: *\nDisallow: /private\nCrawl-delay: 10\n"
NO_TRAINING = {"name": "no-training", "match": {"purpose": "training"}, "action": "deny"}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        text = yaml.safe_dump(content) if isinstance(content, dict) else "".join(content)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def run(write):
    def run(lines, *options, robots=ROBOTS, **settings):
        if robots is not None:
            options += ("--robots", write("robots.txt", robots))
        if settings:
            options += ("-c", write("config.yaml", settings))
        return crawlfence("replay", write("access.log", lines), *options)

    return run


@pytest.fixture
def report(run):
    """The JSON report, with the exit status and the bots by name."""

    def report(lines, *options, **settings):
        result = run(lines, "--json", *options, **settings)
        assert result.stderr == ""
        found = json.loads(result.stdout)
        return found | {bot["bot"]: bot for bot in found["bots"]} | {"exit": result.returncode}

    return report


def test_figures_for_each_bot_operator_and_purpose(report):
    found = report(
        [
            line(0, path="/a"),
            line(1, path="/b", size=1000),
            line(20, path="/private/x?id=1", size=30),
            line(21, path="/private/x?id=2", size=4),
            line(40, path="/a"),
            line(0, CLAUDEBOT, "/a", size=7),
            line(0, GOOGLEBOT, ip=GOOGLE),
            line(1, GOOGLEBOT),
            line(0, BROWSER, "/private", size=5),
            "rubbish\n",
            "\n",
        ]
    )
    assert pick(found, "exit lines requests unreadable skipped") == (0, 11, 9, 1, 1)
    assert pick(found["unreadable_samples"][0], "line text") == (10, "rubbish")
    bot = found["GPTBot"]
    assert pick(bot, "operator purpose requests bytes pages") == ("OpenAI", "training", 5, 1234, 4)
    assert pick(bot, "robots_violations crawl_delay_violations") == (2, 1)
    assert pick(bot, "refused denied throttled bytes_saved") == (3, 2, 1, 1034)
    assert pick(bot["top_paths"]["robots"][0], "path requests") == ("/private/x?id=1", 1)
    assert pick(bot["top_paths"]["crawl_delay"][0], "path requests") == ("/b", 1)
    assert bot["causes"][0]["cause"] == "robots.txt line 2: Disallow: /private"
    assert pick(found["Googlebot"]["verification"], "verified unknown impostor") == (1, 1, 0)
    assert pick(found["purposes"][0], "purpose requests pages") == ("training", 6, 4)
    assert [row["operator"] for row in found["operators"]] == ["OpenAI", "Google", "Anthropic"]
    assert pick(found["people"], "requests bytes refused") == (1, 5, 0)
    buckets = found["timeline"]["buckets"]
    assert [sum(each[name] for each in buckets) for name in ("people", "bots", "refused")] == [
        1,
        5,
        3,
    ]


def test_it_agrees_with_the_live_proxy_on_its_decision_log(start_fence, site):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /private\nCrawl-delay: 900\n"
    fence = start_fence(origin=site.url, rules=[NO_TRAINING], log={"people": True})
    for agent in (AHREFSBOT, GPTBOT, GOOGLEBOT, BROWSER):
        for path in ("/a", "/b", "/private", "/robots.txt"):
            fence.get(path, agent, ip=GOOGLE if agent == GOOGLEBOT else "192.0.2.1")
    decisions = fence.decisions(at_least=16)
    log = "\n".join(map(json.dumps, decisions))
    found = json.loads(crawlfence("replay", "-c", fence.config, "--json", input=log).stdout)
    live = Counter((each["bot"], each["action"]) for each in decisions)
    assert live["AhrefsBot", "throttle"] == 1
    assert {bot["bot"]: pick(bot, "denied throttled") for bot in found["bots"]} == {
        name: (live[name, "deny"], live[name, "throttle"])
        for name in ("AhrefsBot", "GPTBot", "Googlebot")
    }


def test_a_hurt_search_crawler_comes_first_and_exits_1(run):
    result = run([line(0), line(0, GOOGLEBOT, "/private", GOOGLE), line(1, GOOGLEBOT, "/", GOOGLE)])
    assert result.returncode == 1
    assert result.stdout.splitlines()[:2] == [
        "Warning: Search crawler Googlebot would be refused 1 of 2 requests (1 of them verified).",
        "  1 by robots.txt line 2: Disallow: /private",
    ]


@pytest.mark.parametrize(("delay", "max_wait"), [(10, 2), (1.5, 0), (0.4, 0), (1, 2)])
def test_whole_second_stamps_do_not_make_a_polite_crawler_a_violator(report, delay, max_wait):
    lines = [line(0.7 + number * delay, BINGBOT) for number in range(200)]
    found = report(lines, robots=f"User-agent: *\nCrawl-delay: {delay}\n", max_wait=max_wait)
    assert pick(found["bingbot"], "requests crawl_delay_violations refused held") == (200, 0, 0, 0)


def test_a_crawler_at_twice_the_pace_loses_half_its_requests(report):
    found = report([line(5 * number) for number in range(100)])
    assert pick(found["GPTBot"], "crawl_delay_violations throttled") == (50, 50)


def test_what_a_crawler_loads_to_render_a_page_is_not_paced(report):
    parts = [line(0, path=path, referer="https://a.example/") for path in ("/a.css", "/a.png")]
    assert report([line(0), *parts])["GPTBot"]["refused"] == 0


def test_order_compression_and_jobs_change_nothing(tmp_path, write):
    lines = [line(10 * n, BINGBOT, f"/{n % 9}") for n in range(20_000)]
    lines += [line(5 * n, path=f"/{n % 2}") for n in range(40_000)]
    assert sum(map(len, lines)) > 2 * BLOCK_BYTES
    lines.sort(key=lambda text: text.split()[3][1:3] + text.split()[3][-8:])
    options = ("--json", "--robots", write("robots.txt", ROBOTS))
    (tmp_path / "old.gz").write_bytes(gzip.compress("".join(lines[:23_000]).encode()))
    reports = [
        crawlfence("replay", write("whole", lines), "--jobs", 1, *options),
        crawlfence("replay", write("new", lines[23_000:]), tmp_path / "old.gz", *options),
        crawlfence(
            "replay",
            "-",
            "--jobs",
            3,
            *options,
            input="".join(random.Random(1).sample(lines, len(lines))),
        ),
    ]
    first, *others = (json.loads(each.stdout) | {"files": None} for each in reports)
    refused = [pick(bot, "bot refused") for bot in first["bots"]]
    assert refused == [("GPTBot", 20_000), ("bingbot", 0)]
    assert others == [first, first]


def test_unreadable_lines_are_numbered_within_their_file(report):
    count = 2 * BLOCK_BYTES // len(line(0, BROWSER))
    found = report([line(0, BROWSER)] * count + ["bad\n"] * 30)
    assert (found["unreadable"], len(found["unreadable_samples"])) == (30, 10)
    assert found["unreadable_samples"][0]["line"] == count + 1


def test_a_deny_rule_does_not_hide_violations_and_observe_mode_shows_refusals(report):
    lines = [line(0), line(1), line(30, path="/private")]
    found = report(lines, rules=[NO_TRAINING], mode="observe")
    assert pick(found["GPTBot"], "denied robots_violations crawl_delay_violations") == (3, 1, 1)
    assert pick(found["causes"][0], "cause requests") == ("rule no-training", 3)
    assert any("Observe mode" in note for note in found["notes"])


def test_limits_on_people_are_replayed_in_order_too(report):
    rule = {"name": "all", "match": {"purpose": "none"}, "rate": "2/minute", "per": "client"}
    patient = [line(60 * n, BROWSER, ip="192.0.2.9") for n in range(9, 0, -1)]
    found = report(patient + [line(0, BROWSER)] * 5, rules=[rule])
    assert pick(found["warnings"][0], "kind refused") == ("people", 3)
    assert found["exit"] == 1


def caddy_line(uri="/", **headers):
    headers = {name.replace("_", "-"): [value] for name, value in headers.items()}
    request = {"remote_ip": "192.0.2.1", "uri": uri, "headers": headers | {"User-Agent": [BROWSER]}}
    return json.dumps({"ts": START, "size": 1, "request": request}) + "\n"


def denying(**matches):
    return [{"name": name, "match": match, "action": "deny"} for name, match in matches.items()]


def skipped(found):
    """The number of requests and the reason, for each rule that could not be evaluated."""
    note = r"Rule (\S+) could not be evaluated for (\d+) requests?, and was skipped: (.*)\."
    matches = filter(None, (re.fullmatch(note, text) for text in found["notes"]))
    return {each[1]: (int(each[2]), each[3]) for each in matches}


def test_what_a_log_lacks_neither_refuses_nor_admits(report):
    rules = [{"name": "key", "match": {"header": {"X-Key": "a"}}, "action": "allow"}]
    rules += denying(
        keyless={"not": {"header": {"X-Key": "a"}}},
        either={"any": [{"cookie": {"a": "b"}}, {"not": {"cookie": {"a": "c"}}}]},
        direct={"not": {"header": {"X-Forwarded-For": "*"}}},
        unreferred={"path": "/img", "not": {"header": {"Referer": "*"}, "host": "*.example"}},
    )
    lines = [line(0, path="/private"), line(0, BROWSER, "/img"), line(0, BROWSER, end="10.0.0.1")]
    lines.append(line(0, BROWSER, "/img", referer="https://a.example/"))
    found = report(lines, rules=rules)
    assert [row["cause"][:15] for row in found["causes"]] == ["robots.txt line", "rule unreferred"]
    assert found["total"]["refused"] == 2
    no_key = (4, "the log does not record the X-Key header, or hides its value")
    assert skipped(found) == {
        "key": no_key,
        "keyless": no_key,
        "either": (4, "the log does not record cookies, or hides them"),
        "direct": (3, "the log does not record the X-Forwarded-For header, or hides its value"),
        "unreferred": (1, "the log does not record the host (name it with --host)"),
    }


@pytest.mark.parametrize(
    ("match", "refused", "unknown"),
    [
        ({"header": {"X-Key": "a"}}, 1, 0),
        ({"not": {"header": {"Authorization": "*"}}}, 2, 0),
        ({"not": {"header": {"Authorization": "Bearer *"}}}, 2, 1),
        ({"not": {"cookie": {"session": "*"}}}, 1, 1),
        ({"header": {"Signature-Agent": "*"}}, 1, 0),
    ],
)
def test_caddys_headers_are_used_unless_redacted(report, match, refused, unknown):
    lines = [
        caddy_line(X_Key="a", Signature_Agent='"https://a.example"'),
        caddy_line(Authorization="REDACTED", Cookie="REDACTED"),
        caddy_line(Cookie="session=1"),
    ]
    found = report(lines, rules=denying(it=match))
    assert (found["total"]["refused"], skipped(found).get("it", [0])[0]) == (refused, unknown)


def test_a_guessed_host_finds_the_site_and_its_robots_txt_but_decides_no_rule(report, site):
    site.pages["/robots.txt"] = lambda seen: ROBOTS if seen.headers["Host"] == "a.example" else ""
    sites = [{"name": "a", "hosts": ["a.example", "b.example"], "origin": site.url}]
    settings = {"sites": sites, "rules": denying(a={"host": "a.example"}), "robots": None}
    lines = [line(0, BROWSER, host="a.example"), line(0, BROWSER), line(0, path="/private")]
    found = report(lines, **settings)
    assert (found["people"]["refused"], found["GPTBot"]["robots_violations"]) == (1, 1)
    assert skipped(found)["a"][0] == 2
    assert report(lines, "--host", "a.example", **settings)["people"]["refused"] == 2


def test_rules_see_the_logged_referer_of_a_rendering_bot(report):
    parts = [line(0, path="/a.png", referer=f"https://{name}.example/") for name in "aab"]
    rules = denying(other={"path": "/a.png", "not": {"header": {"Referer": "https://a.*"}}})
    found = report([line(0), *parts], rules=rules)
    assert [pick(row, "cause requests") for row in found["causes"]] == [("rule other", 1)]


def test_the_robots_condition_needs_the_file_for_people_too(report, site):
    site.pages["/robots.txt"] = ROBOTS
    lines = [line(0, BROWSER, "/private"), line(0, BROWSER), line(0)]
    found = report(lines, robots=None, origin=site.url, rules=denying(it={"robots": "disallowed"}))
    assert (found["people"]["refused"], skipped(found)) == (1, {})
    for settings in ({}, {"origin": f"http://127.0.0.1:{free_port()}"}):
        found = report(lines, robots=None, rules=denying(it={"robots": "allowed"}), **settings)
        assert found["total"]["refused"] == 0
        assert skipped(found) == {"it": (3, "robots.txt is unavailable (give one with --robots)")}


@pytest.mark.parametrize(
    "match",
    [{"query": {"key": "s3cret"}}, {"header": {"X-Key": "s3cret"}}, {"cookie": {"a": "s3cret"}}],
)
def test_no_secret_reaches_a_report(run, tmp_path, match):
    lines = [line(0, path="/private?key=s3cret"), "s3cret\n", caddy_line(X_Key="s3cret")]
    rules, page = denying(it={"not": match}), tmp_path / "report.html"
    outputs = [run(lines, *options, rules=rules) for options in (["--html", page], ["--json"])]
    outputs.append(run(["s3cret\n"], rules=rules))
    for text in (page.read_text(), *(each.stdout + each.stderr for each in outputs)):
        assert "(hidden)" in text and "s3cret" not in text


def test_unreadable_lines_are_quoted_without_queries_and_credentials(report):
    found = report([line(0), "GET /a?key=1 then Cookie: a=b\n"])
    assert found["unreadable_samples"][0]["text"] == "GET /a?… then Cookie…"


@pytest.mark.parametrize("jobs", [1, 2, 4])
def test_bots_share_a_clients_budget_whatever_the_jobs(report, jobs):
    rules = [
        {"name": "first", "match": {"purpose": "training"}, "action": "robots"},
        {"name": "limit", "match": {"purpose": "training"}, "per": "client", "rate": "30/hour"},
    ]
    agents = (GPTBOT, CLAUDEBOT, "CCBot/2.0", "Bytespider")
    lines = [line(n, agents[n % 4]) for n in range(100)]
    found = report(lines, "--jobs", jobs, robots="", rules=rules)
    assert [pick(row, "cause requests") for row in found["causes"]] == [("rule limit", 70)]


def test_a_shared_budget_gives_one_report_over_many_blocks_whatever_the_jobs(report):
    rules = [{"match": {"purpose": "training"}, "per": "client", "rate": "30/hour"}]
    agents = (GPTBOT, CLAUDEBOT, "CCBot/2.0", "Bytespider", BROWSER)
    lines = [line(n, agents[n % 5], ip=f"192.0.2.{n % 3}") for n in range(80_000)]
    assert sum(map(len, lines)) > 2 * BLOCK_BYTES
    first, *others = (report(lines, "--jobs", jobs, robots="", rules=rules) for jobs in (1, 2, 4))
    assert 60_000 < first["total"]["refused"] < 64_000
    assert others == [first, first]


def test_logged_impostors_stay_impostors_and_are_not_the_bots_pages(report):
    impostor = decision_line(target="/private/.env", verification="impostor", action="deny")
    bot = report([impostor] * 10 + [decision_line(target="/a", action="would_shed")])["GPTBot"]
    assert pick(bot["verification"], "verified unknown impostor") == (1, 0, 10)
    assert pick(bot, "denied pages robots_violations") == (10, 1, 0)
    assert [row["path"] for row in bot["top_paths"]["all"]] == ["/a"]


def test_a_logged_signer_or_undeclared_crawler_is_not_taken_for_a_person(report):
    person = decision_line(user_agent=BROWSER, bot="none", verification="none")
    signed = [decision_line(second, user_agent=BROWSER) for second in (20, 0, 1)]
    undeclared = decision_line(user_agent=BROWSER, bot="Google-undeclared", operator="Google")
    found = report([person, *signed, undeclared])
    assert pick(found["GPTBot"], "requests throttled") == (3, 1)
    assert (found["people"]["requests"], found["Google-undeclared"]["requests"]) == (1, 1)


def test_a_referral_is_not_a_request_to_decide(report):
    referral = {"operator": "OpenAI", "kind": "assistant"}
    lines = [decision_line(client=None, user_agent="", bot="none", referral=referral)]
    found = report([*lines, decision_line()], rules=denying(all={"path": "/"}))
    assert pick(found, "requests skipped warnings") == (1, 1, [])


KEY = {"query": {"key": "s3cret"}}
NO_KEY = "the log hides the value of key in the query"
NO_URL = "the log hides a part of the URL"


@pytest.mark.parametrize(
    ("match", "reason"),
    [
        (KEY, NO_KEY),
        ({"not": KEY}, NO_KEY),
        ({"query": {"key": {"regex": "hidden|."}}}, NO_KEY),
        ({"any": [KEY, {"path": "/other"}]}, NO_KEY),
        ({"not": {"any": [KEY, {"path": "/other"}]}}, NO_KEY),
        ({"path": "/w?key=s3cret"}, NO_URL),
        ({"path": "/*hidden"}, NO_URL),
        ({"not": {"path": "/*key=s3cret"}}, NO_URL),
        ({"robots": "allowed"}, NO_URL),
    ],
)
def test_a_rule_on_a_hidden_value_cannot_be_evaluated(report, match, reason):
    lines = [decision_line(target="/w?key=(hidden)&a=1")]
    robots = "User-agent: *\nDisallow: /w?key=old"
    found = report(lines, robots=robots, rules=denying(it=match, other={"path": "/other"}))
    assert found["total"]["refused"] == 0
    assert skipped(found) == {"it": (1, reason)}


@pytest.mark.parametrize(
    ("match", "refused"),
    [
        ({"query": {"key": "*"}}, 1),
        ({"query": {"a": "1"}}, 1),
        ({"path": "/*key="}, 1),
        ({"path": {"regex": "^/w$"}}, 1),
        ({"any": [KEY, {"path": "/w"}]}, 1),
        (KEY | {"path": "/other"}, 0),
        ({"path": "/*&action="}, 0),
    ],
)
def test_a_rule_that_does_not_depend_on_a_hidden_value_decides(report, match, refused):
    found = report([decision_line(target="/w?key=(hidden)&a=1")], rules=denying(it=match))
    assert found["total"]["refused"] == refused
    assert skipped(found) == {}


@pytest.mark.parametrize(
    "logged",
    [
        caddy_line("/w?key=REDACTED&a=1"),
        line(0, BROWSER, "/w?key=[FILTERED]"),
        line(0, BROWSER, "/w?key=%5BREDACTED%5D"),
        decision_line(target="/w?a=".ljust(1024, "a")),
    ],
    ids=["Caddy", "brackets", "escaped", "cut short"],
)
def test_other_redactions_cannot_be_evaluated_either(report, logged):
    found = report([logged], rules=denying(it={"not": KEY}))
    assert skipped(found) == {"it": (1, NO_KEY)}


def test_a_client_that_sends_the_word_hidden_is_judged_by_it(report):
    lines = [decision_line(target="/?key=(hidden)"), line(20, path="/?key=(hidden)")]
    assert report(lines, rules=denying(it={"not": KEY}))["total"]["refused"] == 1


def test_a_redacted_cookie_cannot_be_evaluated(report):
    rules = denying(it={"not": {"cookie": {"pass": "s3cret"}}})
    found = report([caddy_line(Cookie="pass=REDACTED; a=1")], rules=rules)
    assert skipped(found) == {"it": (1, "the log does not record cookies, or hides them")}


@pytest.mark.parametrize(
    ("lines", "refused", "is_noted"),
    [
        ("Disallow: /w\nAllow: /w?title=Home", 0, True),
        ("Disallow: /w?title=Special:", 0, True),
        ("Disallow: /*hidden", 0, True),
        ("Disallow: /w?\nDisallow: /w?title=Special:", 1, False),
        ("Disallow: /*&action=", 0, False),
    ],
)
def test_robots_txt_refuses_only_whatever_the_hidden_value(report, lines, refused, is_noted):
    found = report([decision_line(target="/w?title=(hidden)")], robots=f"User-agent: *\n{lines}")
    note = f"robots.txt could not be evaluated for 1 request, and was skipped: {NO_URL}."
    assert found["GPTBot"]["refused"] == refused
    assert found["GPTBot"]["robots_violations"] == refused
    assert (note in found["notes"]) == is_noted


def test_an_unread_log_suggests_format_which_then_reads_it(run, report):
    lines = [f"{START}|192.0.2.1|GET /private HTTP/1.1|{GPTBOT}\n"]
    assert "--format" in run(lines).stderr
    assert any("--format" in note for note in report([*lines, line(0)])["notes"])
    found = report(
        lines, "--format", "log_format x '$msec|$remote_addr|$request|$http_user_agent';"
    )
    assert found["GPTBot"]["denied"] == 1


def test_a_peer_that_forwards_for_itself_is_no_proxy(report):
    assert report([line(0, GOOGLEBOT, ip=GOOGLE, end=f'"{GOOGLE}"')])["notes"] == []


def test_a_person_who_passed_does_not_vouch_for_other_lines(report):
    lines = [line(0, BROWSER), line(1, BROWSER, "/b"), line(2, BROWSER, ip=GOOGLE), line(3)]
    assert pick(report(lines)["people"], "requests refused") == (2, 0)
    assert report(lines, rules=denying(b={"path": "/b"}))["people"]["refused"] == 1


CHALLENGES = {
    "rule wall": {
        "shield": True,
        "rules": [{"name": "wall", "match": {"path": "/private"}, "action": "challenge"}],
    },
    "rule trial": {
        "shield": True,
        "rules": [
            {
                "name": "trial",
                "match": {"path": "/private"},
                "action": "challenge",
                "mode": "observe",
            }
        ],
    },
    "shield.challenge: disallowed": {"shield": {"challenge": "disallowed"}},
}


@pytest.mark.parametrize("cause", CHALLENGES)
def test_people_are_challenged_but_neither_refused_nor_throttled(report, cause):
    lines = [line(0, BROWSER), line(0, BROWSER, "/private/a"), line(0, BROWSER, "/private/b")]
    lines += [line(0, BROWSER, "/private/a.css"), line(0, BROWSER, "/private", method="POST")] * 300
    found = report(lines, **CHALLENGES[cause])
    assert pick(found, "exit warnings causes") == (0, [], [])
    assert pick(found["people"], "challenged refused held bytes_saved") == (2, 0, 0, 0)
    assert [pick(row, "cause requests") for row in found["challenges"]] == [(cause, 2)]
    notes = " ".join(found["notes"])
    assert "does not show passes" in notes and "are not simulated" in notes


def test_a_limit_behind_a_challenge_still_refuses_people(report):
    rule = {"match": {"path": "/"}, "action": "challenge", "rate": "2/hour", "per": "client"}
    found = report([line(0, BROWSER)] * 5, shield=True, rules=[rule])
    assert (found["exit"], *pick(found["people"], "challenged refused")) == (1, 2, 3)


@pytest.mark.parametrize("jobs", [1, 3])
def test_bots_share_the_unchallenged_rate(report, jobs):
    shield = {"challenge": "disallowed", "unchallenged_rate": "4/hour"}
    lines = [line(n, ("curl/8.5.0", "Wget/1.21")[n % 2], "/private") for n in range(10)]
    found = report(lines, "--jobs", jobs, shield=shield)
    causes = [pick(row, "cause requests") for row in found["causes"]]
    assert causes == [("shield.unchallenged_rate", 6)]


def test_a_log_does_not_show_logins(report):
    rule = {"name": "it", "match": {"not": {"logged_in": True}}, "action": "challenge"}
    found = report([line(0, BROWSER)], shield={"session_cookies": ["id"]}, rules=[rule])
    assert skipped(found) == {"it": (1, "the log does not show who was logged in")}


def test_a_log_does_not_show_who_was_known(report):
    rule = {"name": "it", "match": {"known": False}, "action": "deny"}
    found = report([line(0, BROWSER)], shield=True, rules=[rule])
    assert skipped(found) == {"it": (1, "the log does not show whom the shield knew")}


def test_a_trap_bans_the_address_whatever_it_calls_itself_next(report):
    lines = [line(9, BROWSER), line(5, "MadeUpBot/1.0", "/trap"), line(0, BROWSER)]
    found = report(lines, traps={"paths": ["/trap"]})
    assert [pick(row, "cause requests") for row in found["causes"]] == [("a trap", 2)]


def test_compare_lists_what_changes_and_warns_about_either(report, write):
    no_search = {"name": "oops", "match": {"bot": "Googlebot"}, "action": "deny"}
    other = write("other.yaml", {"rules": [NO_TRAINING, no_search]})
    lines = [line(0), line(20), line(21), line(0, GOOGLEBOT, ip=GOOGLE), line(0, AHREFSBOT)]
    found = report(lines, "--compare", other)
    assert [pick(row, "bot before after requests") for row in found["compare"]["changes"]] == [
        ("GPTBot", "allow", "deny", 2),
        ("GPTBot", "throttle", "deny", 1),
        ("Googlebot", "allow", "deny", 1),
    ]
    assert (found["total"]["refused"], found["compare"]["total"]["refused"]) == (1, 4)
    assert (found["exit"], found["warnings"][0]["configs"]) == (1, [str(other)])


def test_a_fresh_list_verifies_but_does_not_convict_and_is_fetched_once(report, vendor):
    vendor.pages["/ips.json"] = address_list("192.0.2.0/28")
    bots = [{"token": "AcmeBot", "purpose": "training", "ranges": [f"{vendor.url}/ips.json"]}]
    found = report([line(20 * n, "AcmeBot/1", ip=f"192.0.2.{n}") for n in range(40)], bots=bots)
    assert pick(found["AcmeBot"]["verification"], "verified unknown impostor") == (16, 24, 0)
    assert (found["AcmeBot"]["refused"], len(vendor.seen)) == (0, 1)


def test_reverse_dns_is_asked_only_on_request_and_once_an_address(report, resolver):
    resolver.name("192.0.2.1", "a.crawl.acme.example")
    settings = {
        "bots": [{"token": "AcmeBot", "purpose": "search", "rdns": [".crawl.acme.example"]}],
        "dns": {"servers": [resolver.address]},
    }
    lines = [line(20 * n, "AcmeBot/1", ip=f"192.0.2.{1 + n % 2}") for n in range(10)]
    assert report(lines, **settings)["AcmeBot"]["verification"]["unknown"] == 10
    assert resolver.questions == []
    found = report(lines, "--dns", **settings)
    assert pick(found["AcmeBot"]["verification"], "verified impostor") == (5, 5)
    asked = [name for name, _ in resolver.questions if name.endswith(".2.0.192.in-addr.arpa")]
    assert (found["exit"], len(asked)) == (0, 2)


def test_forwarded_addresses_count_only_from_a_trusted_peer(report):
    lines = [line(0, GOOGLEBOT, ip="10.0.0.1", end=f'"203.0.113.5, {GOOGLE}"')]
    untrusted, trusted = report(lines), report(lines, "--trusted-proxy", "10.0.0.0/8")
    assert untrusted["Googlebot"]["verification"]["unknown"] == 1
    assert any("--trusted-proxy" in note for note in untrusted["notes"])
    assert (trusted["Googlebot"]["verification"]["verified"], trusted["notes"]) == (1, [])


@pytest.mark.parametrize("origin", [None, "down"])
def test_with_no_robots_txt_it_says_so_and_refuses_nothing(report, origin):
    settings = {"origin": f"http://127.0.0.1:{free_port()}"} if origin else {}
    found = report([line(0, GOOGLEBOT, "/private", GOOGLE)], robots=None, **settings)
    assert (found["exit"], found["total"]["refused"]) == (0, 0)
    assert found["notes"][0].startswith("Judged without a robots.txt")


def test_each_host_gets_its_own_robots_txt_from_the_origin(report, site):
    site.pages["/robots.txt"] = lambda seen: ROBOTS if seen.headers["Host"] == "a.example" else ""
    lines = [line(0, path="/private", host=host) for host in ("a.example", "b.example", "c/d")]
    found = report(lines * 2, origin=site.url, robots=None)
    assert found["GPTBot"]["robots_violations"] == 2
    assert [seen.headers["Host"] for seen in site.seen] == ["a.example", "b.example"]


def test_lines_for_no_site_are_counted_and_host_places_them(report):
    sites = [{"name": "a", "hosts": "a.example", "rules": [NO_TRAINING]}]
    sites.append({"name": "b", "hosts": "b.example"})
    lines = [line(0), line(0, host="b.example")]
    found = report(lines, sites=sites)
    assert found["without_site"] == 1 and "--host" in found["notes"][0]
    assert report(lines, "--host", "a.example", sites=sites)["GPTBot"]["denied"] == 1


def test_uncatalogued_agents_are_listed(report):
    agents = ["ZorkBot/2.0"] * 3 + ["Hello World"] * 2 + ["Roku/12", BROWSER, GPTBOT]
    found = report([line(0, agent) for agent in agents])
    assert [pick(row, "bot user_agent requests") for row in found["uncatalogued"]] == [
        ("ZorkBot", "ZorkBot/2.0", 3),
        ("Hello", "Hello World", 2),
        (None, "Roku/12", 1),
    ]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_a_clients_text_stays_text(run, tmp_path):
    markup = "<script>x</script><img/src=x>[red]\x1b[2J\u202e"
    lines = [line(0, path="/private" + markup), line(0, markup), markup + "\n"]
    lines.append(line(0, CLAUDEBOT, "=1+1;=2"))
    shown = markup.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")

    terminal = run(lines, "--html", tmp_path / "report.html").stdout
    assert terminal.count(shown) == 3 and "\x1b" not in terminal
    page = Page((tmp_path / "report.html").read_text())
    assert shown in page.text and "\x1b" not in page.text
    assert "svg" in page.tags and not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}
    rows = {row["bot"]: row for row in csv.DictReader(io.StringIO(run(lines, "--csv").stdout))}
    assert rows["ClaudeBot"]["top_path"] == "'=1+1%3B***"
    assert pick(rows["GPTBot"], "requests bytes denied") == ("1", "100", "1")


def test_an_empty_log_is_an_empty_report(report, tmp_path):
    found = report([], "--html", tmp_path / "report.html")
    assert pick(found, "exit lines bots first") == (0, 0, [], None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["bad.log"], "bad.log:1: not in a known format"),
        (["absent.log"], "absent.log: No such file"),
        (["."], "Is a directory"),
        (["good.log", "--json", "--csv"], "Choose one"),
        (["good.log", "--format", "$request"], "--format records no time"),
        (["good.log", "--dns"], "dns.servers"),
        (["good.log", "--compare", "absent.yaml"], "absent.yaml"),
        (["good.log", "--trusted-proxy", "nonsense"], "expected a CIDR"),
        (["good.log", "--html", "absent/report.html"], "folder that exists"),
        (["--html", "bad.log", "good.log"], "would overwrite a log"),
    ],
)
def test_bad_usage_and_input_exit_2(write, tmp_path, options, message):
    write("good.log", line(0))
    write("bad.log", "not a log\n")
    result = crawlfence("replay", *options, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_real_log_adds_up():
    log = shared_data("logs/nginx-main-2019-shop.log")
    found = json.loads(crawlfence("replay", log, "--json").stdout)
    bots = {bot["bot"]: bot for bot in found["bots"]}
    for name in ("bingbot", "AhrefsBot", "Applebot"):
        own = [text for text in log.read_text().splitlines() if f"{name}/" in text]
        assert pick(bots[name], "requests bytes") == (len(own), sum(int(t.split()[9]) for t in own))
    assert found["people"]["requests"] + found["all_bots"]["requests"] == found["lines"] == 648
