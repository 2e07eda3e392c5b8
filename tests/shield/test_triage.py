"""The lane of each kind of request, and who is always challenged."""

import pytest
from multidict import CIMultiDict, CIMultiDictProxy

from crawlfence.core.credentials import Credentials, Pass
from crawlfence.core.lanes import Lane
from crawlfence.core.networks import parse_address
from crawlfence.core.request import Request
from tests.support.agents import BROWSER, CHATGPT_USER, FEED_READER, GOOGLEBOT, GPTBOT, IMESSAGE
from tests.support.browser import CHROME
from tests.support.challenge import PAGE_LOAD
from tests.support.engine import HIDDEN, STRANGER, VENDOR

ROBOTS = "User-agent: *\nDisallow: /diff\n"
FIREFOX = BROWSER
LOGIN = Credentials(login="user")
OLD_BROWSER = {"Accept": "text/html", "Accept-Language": "en"}
DOWNLOAD = {"Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "empty", "Accept-Language": "en"}
THROUGH_WORKER = PAGE_LOAD | DOWNLOAD | {"Upgrade-Insecure-Requests": "1"}
OLD_PHONE = {"Accept": "application/vnd.wap.xhtml+xml,text/html", "Accept-Language": "en"}
IN_APP = ["Dalvik/2.1.0 (Linux; U; Android 13)", "Safari/19618 CFNetwork/1496", "UCWEB/2.0", "a"]
# A lane, and whether a request that gets no turn in it is challenged.
KNOWN, SEARCH, CHECKED, NEW, SPARE = ((lane, False) for lane in Lane)
NEW_PAGE, SPARE_PAGE = (Lane.NEW, True), (Lane.SPARE, True)
CHALLENGE = {"match": {"path": "/blame"}, "action": "challenge"}


def with_pass(age=5, by_script=True):
    return Credentials(passes=(Pass("pass", age, by_script),))


def request(target="/", agent=BROWSER, ip=STRANGER, headers=PAGE_LOAD, method="GET", **fields):
    sent = CIMultiDictProxy(CIMultiDict(headers))
    return Request(method, "a.test", target, agent, parse_address(ip), headers=sent, **fields)


async def standing(bench, *arguments, **options):
    asked = request(*arguments, **options)
    decision = await bench.engine.decide(asked)
    return bench.engine.standing(asked, decision, spend=True)


async def place(bench, *arguments, **options):
    found = await standing(bench, *arguments, **options)
    return found.lane, found.gets_challenge


async def action(bench, *arguments, **options):
    return (await bench.engine.decide(request(*arguments, **options))).action_label


def make_known(bench, ip):
    memory, (site,) = bench.engine.shield_memory, bench.engine.policy.sites
    for _ in range(2):
        memory.note_served(site, 0, parse_address(ip))


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({}, NEW_PAGE),
        ({"target": "/diff"}, SPARE_PAGE),
        ({"target": "/a/../diff"}, SPARE_PAGE),
        ({"target": "/robots.txt"}, NEW),
        ({"credentials": LOGIN, "target": "/diff"}, KNOWN),
        ({"credentials": with_pass(age=600)}, CHECKED),
        ({"credentials": with_pass()}, CHECKED),
        ({"credentials": with_pass(by_script=False)}, CHECKED),
        ({"credentials": with_pass(), "target": "/diff"}, CHECKED),
        ({"agent": GOOGLEBOT, "ip": VENDOR}, SEARCH),
        ({"agent": CHATGPT_USER, "ip": VENDOR}, SEARCH),
        ({"agent": GOOGLEBOT, "ip": HIDDEN}, SPARE),
        ({"agent": GPTBOT, "ip": VENDOR, "credentials": with_pass(age=600)}, SPARE),
        *(({"agent": agent}, NEW) for agent in (FEED_READER, IMESSAGE, "git/2.39", "curl/8")),
        ({"agent": "curl/8", "target": "/diff"}, SPARE),
        ({"agent": "Lynx/2.9", "headers": OLD_BROWSER}, NEW_PAGE),
        *(
            ({"agent": agent, "headers": headers}, NEW_PAGE)
            for agent in IN_APP
            for headers in (PAGE_LOAD, OLD_BROWSER, OLD_PHONE)
        ),
        ({"agent": IN_APP[0], "headers": {}}, NEW),
        ({"agent": "Acme/1.0", "headers": {"Accept": "text/html, image/gif"}}, NEW),
        ({"headers": OLD_BROWSER | {"Accept": "application/rss+xml, text/html"}}, NEW),
        ({"headers": DOWNLOAD}, NEW),
        ({"headers": PAGE_LOAD | DOWNLOAD}, NEW),
        ({"headers": THROUGH_WORKER}, NEW_PAGE),
        ({"headers": {"Accept": "*/*"}}, NEW),
        ({"headers": OLD_BROWSER}, NEW_PAGE),
        ({"headers": OLD_BROWSER, "scheme": "https"}, NEW_PAGE),
        ({"headers": {"Accept": "*/*"}, "credentials": with_pass()}, CHECKED),
        *(({"method": method}, NEW) for method in ("POST", "HEAD", "OPTIONS")),
        *(
            ({"headers": PAGE_LOAD | change}, NEW)
            for change in (
                {"Sec-Fetch-Mode": "cors"},
                {"Sec-Fetch-Mode": "no-cors", "Sec-Fetch-Dest": "image"},
                {"Sec-Fetch-Dest": "embed"},
                {"Sec-Purpose": "prefetch"},
                {"Range": "bytes=0-"},
                {"Upgrade": "websocket"},
            )
        ),
        ({"headers": OLD_BROWSER | {"X-Requested-With": "XMLHttpRequest"}}, NEW),
    ],
    ids=str,
)
async def test_lanes(fence, asked, expected):
    assert await place(await fence(ROBOTS, shield=True), **asked) == expected


async def test_with_challenge_never_a_page_load_waits_like_any_other(fence):
    bench = await fence(ROBOTS, shield={"challenge": "never"})
    assert [await place(bench, path) for path in ("/", "/diff")] == [NEW, SPARE]


async def test_a_known_address_counts_for_people_and_tools_but_not_for_crawlers(fence):
    bench = await fence(ROBOTS, shield=True)
    for ip in (VENDOR, HIDDEN):
        make_known(bench, ip)
    places = [await place(bench, "/", agent, VENDOR) for agent in (FEED_READER, "git/2", GPTBOT)]
    assert places == [KNOWN, KNOWN, SPARE]
    assert await place(bench, ip=HIDDEN) == NEW_PAGE
    assert (await standing(bench, "/", "git/2", VENDOR)).holder == parse_address(VENDOR)


async def test_a_crawler_gains_nothing_by_hiding_its_name(fence):
    bots = [{"token": "AcmeBot", "operator": "Acme", "purpose": "seo", "ranges": [VENDOR]}]
    bench = await fence(ROBOTS, shield=True, bots=bots)
    make_known(bench, VENDOR)
    assert await place(bench, ip=VENDOR, credentials=with_pass(age=600)) == SPARE


async def test_a_login_has_a_share_of_its_own(fence):
    bench = await fence(ROBOTS, shield=True)
    assert (await standing(bench, credentials=LOGIN)).holder == LOGIN.login


async def test_each_sort_of_visitor_in_a_lane_has_a_standing_of_its_own(fence):
    bench = await fence(ROBOTS, {"match": {"path": "/export"}, "priority": "low"}, shield=True)
    solved = await standing(bench, credentials=with_pass())
    assert solved != await standing(bench, credentials=with_pass(by_script=False))
    logged_in = await standing(bench, "/export", credentials=LOGIN)
    assert logged_in != await standing(bench, "/export", "curl/8")


async def test_priority(fence):
    bench = await fence(
        ROBOTS,
        {"match": {"path": "/api/export"}, "priority": "low"},
        {"match": {"path": "/diff/style.css"}, "priority": "normal"},
        {"match": {"path": "/api"}, "priority": "high"},
        {"match": {"bot": "GPTBot"}, "priority": "high"},
        {"match": {"path": "/api/secret"}, "action": "deny"},
        shield=True,
    )
    assert await place(bench, "/api/poll") == KNOWN
    assert await place(bench, "/api/export", credentials=LOGIN) == SPARE
    assert await place(bench, "/api/export") == SPARE_PAGE
    assert await place(bench, "/api/../diff") == SPARE_PAGE
    assert await place(bench, "/diff/style.css") == NEW_PAGE
    assert await action(bench, "/api/secret") == "deny"
    assert [await place(bench, "/", GPTBOT, ip) for ip in (VENDOR, HIDDEN)] == [
        KNOWN,
        SPARE,
    ]


async def test_a_pass_past_its_budget_counts_as_none_until_it_refills(fence):
    bench = await fence(ROBOTS, shield={"pass_budget": "2/minute"})
    places = [await place(bench, credentials=with_pass()) for _ in range(3)]
    assert places == [CHECKED, CHECKED, NEW_PAGE]
    assets = [await place(bench, "/a.css", credentials=with_pass()) for _ in range(41)]
    assert assets.count(CHECKED) == 40
    bench.clock.now += 30
    assert await place(bench, credentials=with_pass()) == CHECKED


@pytest.mark.parametrize("shield", [True, False, {"challenge": "never"}])
async def test_a_rule_challenges_browsers_without_a_pass(fence, shield):
    bench = await fence(ROBOTS, CHALLENGE, shield=shield)
    for target in ("/blame", "/a/../blame", "/%62lame"):
        assert await action(bench, target) == "challenge"
    assert await action(bench, "/") == "allow"
    assert await action(bench, "/blame", credentials=with_pass()) == "allow"


async def test_a_challenge_rule_is_no_exception_for_crawlers(fence):
    bench = await fence(ROBOTS, {"match": {"path": "/"}, "action": "challenge"}, shield=True)
    assert await action(bench, "/diff", GPTBOT, VENDOR) == "deny"
    assert await action(bench, "/", GPTBOT, STRANGER) == "deny"
    assert await action(bench, "/", GOOGLEBOT, HIDDEN) == "allow"
    assert await action(bench, "/robots.txt") == "allow"


async def test_dropping_a_header_leads_to_one_shared_rate_in_the_spare_lane(fence):
    bench = await fence(ROBOTS, CHALLENGE, shield={"unchallenged_rate": "3/hour"})
    assert await place(bench, "/blame", "curl/8") == SPARE
    ways_round = [{"headers": {}}, {"method": "POST"}, {"agent": FEED_READER}, {"method": "HEAD"}]
    actions = [
        await action(bench, "/blame", ip=f"198.51.100.{number}", **way)
        for number, way in enumerate(ways_round)
    ]
    assert actions == ["allow", "allow", "throttle", "throttle"]
    assert await action(bench, "/blame", method="POST", credentials=with_pass()) == "allow"
    assert await action(bench, "/blame", GOOGLEBOT, VENDOR) == "allow"
    assert await place(bench, "/blame", GOOGLEBOT, VENDOR) == SEARCH


@pytest.mark.parametrize(
    ("target", "agent", "referer", "first"),
    [
        ("/blame/a.tar.gz", FIREFOX, "http://a.test/", "allow"),
        ("/blame/A.PDF?v=1", FIREFOX, "http://a.test/", "allow"),
        ("/blame/a.png", FIREFOX, "http://a.test/", "allow"),
        ("/blame/a?file=a.zip", FIREFOX, "http://a.test/", "challenge"),
        ("/blame/a.zip", FIREFOX, "http://other.test/", "challenge"),
        ("/blame/a.zip", CHROME, "http://a.test/", "challenge"),
    ],
)
async def test_firefoxs_link_to_a_file_is_challenged_only_in_the_place_of_a_refusal(
    fence, target, agent, referer, first
):
    bench = await fence(ROBOTS, CHALLENGE, shield={"unchallenged_rate": "1/hour"})
    sent = PAGE_LOAD | {"Referer": referer}
    actions = [await action(bench, target, agent, headers=sent) for _ in range(2)]
    assert actions == [first, "challenge"]


async def test_disallowed_paths_can_always_need_a_pass(fence):
    opened = {"match": {"path": "/diff/feed"}, "action": "allow"}
    bench = await fence(ROBOTS, opened, shield={"challenge": "disallowed"})
    assert [await action(bench, path) for path in ("/", "/diff", "/diff/feed")] == [
        "allow",
        "challenge",
        "allow",
    ]
    for credentials in (LOGIN, with_pass()):
        assert await action(bench, "/diff", credentials=credentials) == "allow"


async def test_logged_in_is_a_condition(fence):
    rule = {"match": {"path": "/blame", "not": {"logged_in": True}}, "action": "challenge"}
    bench = await fence(ROBOTS, rule, shield={"session_cookies": "id"})
    assert await action(bench, "/blame") == "challenge"
    assert await action(bench, "/blame", credentials=LOGIN) == "allow"
    assert await action(bench, "/blame", shown_headers={"user-agent"}) == "allow"


@pytest.mark.parametrize("where", ["site", "rule"])
async def test_an_observed_challenge_is_only_counted(fence, where):
    rule = CHALLENGE | {"mode": "observe" if where == "rule" else "enforce"}
    bench = await fence(ROBOTS, rule, shield=True, mode="observe" if where == "site" else "enforce")
    assert await action(bench, "/blame") == "would_challenge"


async def test_an_observed_rule_lowers_no_lane(fence):
    bench = await fence(ROBOTS, CHALLENGE | {"mode": "observe"}, shield=True)
    assert await place(bench, "/blame") == NEW_PAGE
    assert await place(bench, "/blame", credentials=LOGIN) == KNOWN
