"""What each AI company took and sent back, judged by counts that share no code with the report."""

import csv
import gzip
import io
import json
import random
import re
from collections import Counter

import pytest

from tests.support import agents
from tests.support.agents import BROWSER, CHATGPT_USER, GOOGLEBOT, GPTBOT
from tests.support.fence import crawlfence
from tests.support.log_lines import decision_line, line, pick
from tests.support.needs import shared_data
from tests.support.redis_server import RedisServer

HOUR, DAY, WEEK = 3600, 86_400, 7 * 86_400
SECOND_WEEK = ("--since", "2026-06-04T20:26:40", "--until", "2026-06-11T20:26:40")
BOTS = {
    GPTBOT: ("OpenAI", "training", "yes"),
    CHATGPT_USER: ("OpenAI", "assistant", "yes"),
    agents.OAI_SEARCHBOT: ("OpenAI", "search", "yes"),
    GOOGLEBOT: ("Google", "search", "both"),
    agents.BINGBOT: ("Microsoft", "search", "both"),
    agents.YANDEXBOT: ("Yandex", "search", "no"),
    agents.AHREFSBOT: ("Ahrefs", "other", "no"),
}
LINKS = {
    ("https://chatgpt.com/", ""): ("OpenAI", "assistant", "yes"),
    ("-", "?utm_source=chatgpt.com"): ("OpenAI", "assistant", "yes"),
    ("android-app://com.openai.chatgpt/", ""): ("OpenAI", "assistant", "yes"),
    ("https://gemini.google.com/", ""): ("Google", "assistant", "yes"),
    ("https://www.google.de/", ""): ("Google", "search", "both"),
}


def by_activity(rows, figure):
    return {pick(row, "operator activity ai"): row[figure] for row in rows if row[figure]}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("apache-combined-2015-semicomplete.log.gz", marks=pytest.mark.slow),
        "apache-combined-2025-rootly.log",
        "nginx-main-2019-shop.log",
    ],
)
def test_a_few_lines_confirm_the_figures_of_a_real_log(name):
    path = shared_data(f"logs/{name}")
    text = (gzip.decompress if name.endswith(".gz") else bytes)(path.read_bytes()).decode()
    pages, visits = Counter(), set()
    served = r'^(\S+) .*?\[(.{14}).*"GET (\S+) \S+ (?:200|304) \S+ "(.*?)" "(.*?)"'
    not_a_page = (
        r"[^?]*(\.(css|js|png|jpe?g|gif|ico|svg|woff2?|ttf)|robots\.txt|sitemap.*xml)(\?|$)"
    )
    for address, hour, target, referer, agent in re.findall(served, text, re.MULTILINE):
        if not re.match(not_a_page, target, re.IGNORECASE):
            pages.update(re.findall(r"(Googlebot|bingbot)/", agent))
            is_browser = agent.startswith(("Mozilla", "Opera", "ELinks"))
            if is_browser and re.match(r"https?://(www\.)?google\.[a-z.]+(/|$)", referer):
                visits.add((address, hour, agent, target))

    found = json.loads(crawlfence("report", path, "--json").stdout)
    reported = {row["bot"]: row["pages_served"] for row in found["bots"]}
    assert pages
    assert {bot: reported[bot] for bot in pages} == pages
    referrals = by_activity(found["activities"], "referrals")
    assert referrals.get(("Google", "search", "both"), 0) == len(visits)


def journeys(page, referer, query):
    """The ways in which one click can look in a log: each load's target, Referer and status."""
    target, itself = page + query, f"https://a.example{page}{query}"
    ticket = f"{target}{'&' if query else '?'}crawlfence_ticket=abc"
    arrival = (target, referer, 200)
    return [
        [arrival],
        [arrival, arrival, (target, referer, 304)],
        [arrival, (f"/a.png{query}", referer, 200), (f"/next{query}", itself, 200)],
        [(target, referer, 429), (target, itself, 200), (target, itself, 200)],
        [(target, referer, 429), (target, itself, 429), (ticket, itself, 200)],
        [(target, referer, 429), (ticket, "-", 200)],
        [(target, referer, 429), (ticket, "-", 303), (target, "-", 200)],
        [(target, referer, 429), (target, itself, 429), (ticket, "-", 303), (target, "-", 200)],
        [(f"/old{query}", referer, 301), (page, referer, 200), (page, referer, 304)],
        [("/old", referer, 301), (target, referer, 429), (target, itself, 200), ("/b", "-", 200)],
        [(target, referer, 429), (target, itself, 301), ("/new", itself, 200)],
    ]


def made_up_log(seed):
    """Its lines, and the pages and visits that were put in."""
    chance, lines, pages, visits = random.Random(seed), [], Counter(), Counter()
    for number in range(400):
        agent, status = chance.choice(list(BOTS)), chance.choice([200, 200, 304, 301, 403, 500])
        target = chance.choice(["/a", "/?p=1", "/robots.txt", "/a.css?v=1"])
        method = chance.choice(["GET", "GET", "GET", "HEAD"])
        lines.append(line(number, agent, target, status=status, method=method))
        pages[BOTS[agent]] += status in (200, 304) and method == "GET" and "." not in target

        link, address = chance.choice(list(LINKS)), f"198.18.{number // 200}.{number % 200}"
        visits[LINKS[link]] += 1
        pace = chance.choice([0, 1])
        for step, (target, referer, status) in enumerate(chance.choice(journeys("/a", *link))):
            # A browser may take its steps within a second, but a person's next click is later.
            second = number + (5 if target == "/b" else pace * step)
            lines.append(line(second, BROWSER, target, address, referer=referer, status=status))
    return lines, pages, visits


@pytest.mark.parametrize("seed", range(2))
def test_a_made_up_log_gives_what_was_put_in_however_it_is_split(report, seed):
    lines, pages, visits = made_up_log(seed)
    whole = report(lines, options=("--jobs", 1))
    assert by_activity(whole["activities"], "pages_served") == pages
    assert by_activity(whole["activities"], "referrals") == visits
    for_ai = sum(count for (operator, _, _), count in pages.items() if operator == "OpenAI")
    sent = visits["OpenAI", "assistant", "yes"]
    assert whole["OpenAI"]["ai_pages_per_referral"] == round(for_ai / sent, 2)
    assert whole["Google"]["ai_pages_served"] == 0

    split = report(lines[2::3], lines[1::3], lines[::3], options=("--jobs", 2))
    assert pick(split, "activities top_pages") == pick(whole, "activities top_pages")


@pytest.fixture
def store(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.mark.slow
def test_an_access_log_the_decision_log_and_the_status_page_agree(start_fence, site, store, report):
    site.pages["/old"] = (301, "", {"Location": "/a"})
    site.pages["/gone"] = (404, "", {})
    fence = start_fence(origin=site.url, workers=2, store=store.url)
    requests = [
        *[(agents.AHREFSBOT, target, "") for target in ("/a", "/a.css", "/gone", "/old", "/?p=1")],
        *[(BROWSER, "/?p=1&token=secret", "https://gemini.google.com/")] * 8,
        (BROWSER, "/old?utm_source=perplexity", ""),
    ]
    access = []
    for agent, target, referer in requests:
        headers = {"Accept": "text/html", "Referer": referer}
        status = fence.get(target, agent, headers=headers).status
        access.append(line(0, agent, target, referer=referer or "-", status=status))
    live = [
        {"operator": each["operator"], **row}
        for each in json.loads(fence.admin("/-/status").body)["referrals"]
        for row in each["activities"]
    ]
    fence.stop()
    decisions = [json.dumps(each) + "\n" for each in fence.decisions()]
    assert "secret" not in "".join(decisions)
    logs = report(access), report(decisions)
    for rows in (live, *(found["activities"] for found in logs)):
        assert by_activity(rows, "pages_served") == {("Ahrefs", "other", "no"): 2}
        assert by_activity(rows, "referrals") == {("Google", "assistant", "yes"): 1}
    assert [found["top_pages"]["assistant_referrals"][0]["path"] for found in logs] == ["/?p=1"] * 2


def test_an_impostors_pages_are_not_the_companys(report):
    found = report([decision_line(), decision_line(verification="impostor", action="would_deny")])
    assert found["OpenAI"]["ai_pages_served"] == found["total"]["ai_pages_served"] == 1


def test_csv_has_the_activities_and_keeps_its_first_columns(run):
    lines = [line(0, GOOGLEBOT), line(0, BROWSER, referer="https://gemini.google.com/")]
    output = run(lines, options=["--csv"]).stdout
    assert output.startswith("level,operator,bot,purpose,requests,bytes,origin_seconds,refused,")
    rows = [row for row in csv.DictReader(io.StringIO(output)) if row["level"] == "activity"]
    assert [pick(row, "activity ai pages_served referrals") for row in rows] == [
        ("assistant", "yes", "0", "1"),
        ("search", "both", "1", "0"),
    ]


def test_a_value_that_a_rule_keeps_secret_names_no_page(run, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("rules: [{match: {query: {view: opensesame}}, action: allow}]")
    lines = [line(0, path="/?p=1&view=opensesame"), line(0, path="/?p=2")]
    output = run(lines, options=("-c", config, "--json")).stdout
    assert "opensesame" not in output
    assert [row["path"] for row in json.loads(output)["top_pages"]["training"]] == [
        "/?p=1",
        "/?p=2",
    ]


@pytest.mark.parametrize(
    ("missing", "is_compared"),
    [
        (range(0), True),
        (range(9 * DAY, 9 * DAY + 4 * HOUR), True),
        (range(9 * DAY, 9 * DAY + 8 * HOUR), False),
        (range(DAY // 2), False),
        (range(3 * DAY, 4 * DAY), False),
        (range(9 * DAY, 10 * DAY), False),
        (range(13 * DAY + DAY // 2, 2 * WEEK), False),
    ],
    ids=["whole", "a lull", "a short gap", "a late start", "an earlier gap", "a gap", "not over"],
)
def test_only_whole_weeks_are_compared(report, missing, is_compared):
    lines = [line(second) for second in range(0, 2 * WEEK, 900) if second not in missing]
    found = report(lines, options=SECOND_WEEK)
    assert (found["activities"][0]["previous"] is not None) == is_compared
    assert any("not compared" in note for note in found["notes"]) != is_compared


def test_a_quiet_sites_daily_files_make_whole_weeks(report):
    days = [[line(day * DAY + hour * HOUR) for hour in range(1, 24, 4)] for day in range(14)]
    assert report(*days, options=SECOND_WEEK)["previous_period"]


@pytest.mark.parametrize(
    ("lines", "sentences"),
    [
        ([], ["The logs have no request to report on."]),
        ([line(0, BROWSER)], ["were served no pages.", "assistants sent no visit that the logs"]),
        ([line(0, status=403)], ["were served no pages."]),
        ([line(0)], ["OpenAI took 1 page for training.", "100% of the requests under"]),
        (
            [line(0, BROWSER, referer="https://claude.ai/")],
            ["Anthropic's AI sent at least 1 visit."],
        ),
        ([line(0, GOOGLEBOT)], ["served no pages.", "Google took 1 page with crawlers that serve"]),
        (
            [line(0), line(0), line(0, BROWSER, referer="https://chatgpt.com/")],
            ["Its AI sent at least 1 visit (pages taken for each visit: 2)."],
        ),
    ],
)
def test_the_opening_is_true_of_small_and_one_sided_logs(run, tmp_path, lines, sentences):
    output = run(lines, options=("--html", tmp_path / "page.html")).stdout
    page = (tmp_path / "page.html").read_text().replace("&#39;", "'")
    for sentence in sentences:
        assert sentence in output
        assert sentence in page


def test_the_chart_fades_a_bar_that_the_logs_cover_in_part(run, tmp_path):
    # The first line is late in its hour, and the last is at the end of its own.
    run([line(0), line(30 * HOUR + 1990)], options=("--html", tmp_path / "page.html"))
    bars = re.findall(r'<g class="(\w*)">', (tmp_path / "page.html").read_text())
    assert bars == ["partial"] + [""] * 30
