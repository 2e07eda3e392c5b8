"""`catalog_lists`, and lists in `user_agent` conditions, from files."""

import json

import pytest
import yaml

from crawlfence.core.bots.listed import operator_of, purpose_of
from crawlfence.core.overrides import Override
from crawlfence.core.request import Request
from crawlfence.core.robots.file import RobotsTxt
from crawlfence.publish.generate import generated_robots
from crawlfence.reports.advice.visitors import OTHER_BROWSERS, VISITORS
from crawlfence.settings.catalog import load_catalog
from crawlfence.settings.loading import ConfigError, ConfigSource, load_config
from crawlfence.simulation import ANY_ADDRESS, simulate
from tests.support.agents import BROWSER, GOOGLEBOT, GPTBOT, OAI_SEARCHBOT
from tests.support.needs import shared_data

TRAINS = {"function": "Scrapes data to train LLMs.", "operator": "[Acme](https://acme.example)"}
NO_AI = {"match": {"ai": True}, "action": "deny"}
NO_BAD_BOTS = {"match": {"user_agent": "./bad.txt"}, "action": "deny"}
WEB_VIEW = "Mozilla/5.0 (Linux; Android 14; K; wv) AppleWebKit/537.36 Chrome/140.0 Mobile"
WELCOME = [*OTHER_BROWSERS.values(), *(each.user_agent for each in VISITORS)]


@pytest.fixture
def load(tmp_path):
    def load(files=(), **settings):
        for name, content in dict(files).items():
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / name).write_text(text)
        (tmp_path / "crawlfence.yaml").write_text(yaml.safe_dump(settings))
        return load_config(ConfigSource(tmp_path / "crawlfence.yaml"))

    return load


@pytest.fixture
def with_catalog(load):
    return lambda records, **settings: load({"a.json": records}, catalog_lists="a.json", **settings)


@pytest.fixture
def with_bad_bots(load):
    return lambda text: load({"bad.txt": text}, rules=[NO_BAD_BOTS])


def decide(config, agent):
    return simulate(config.policy, Request("GET", "a.test", "/", agent, ANY_ADDRESS))


def refuses(config, agent):
    return decide(config, agent).status == 403


def notes(config):
    return "\n".join(config.name_lists.notes)


@pytest.mark.parametrize(
    ("function", "purpose"),
    [
        ("LLM training.", "training"),
        ("AI Data Scrapers", "training"),
        ("AI Search Crawlers", "search"),
        ("AI Assistants", "user"),
        ("Takes action based on user prompts.", "user"),
        ("Undocumented AI Agents", "crawler"),
        ("Unclear at this time.", "crawler"),
        ("Not used for training.", "crawler"),
        ("Isn't used to train models", "crawler"),
        ("Possibly training", "crawler"),
        ("Search, and training of models", "crawler"),
        ("AI research under constraints", "crawler"),
        ("", "crawler"),
    ],
)
def test_a_function_gives_a_purpose(function, purpose):
    assert purpose_of(function) == purpose


@pytest.mark.parametrize(
    ("text", "operator"),
    [
        ("[Webz.io](https://webz.io/)", "Webz.io"),
        ("Ai2, a non-profit AI research institute", "Ai2"),
        ("Moonshot AI that fetches web content", "Moonshot AI"),
        ("\uff21cme\uff0c a firm", "Acme"),
        ("Société Exemple", "Societe Exemple"),
        ("\uff1cscript\uff1e", "unknown"),
        ("Unclear at this time.", "unknown"),
        ("https://acme.example/bot", "unknown"),
        ("<script>alert(1)</script>", "unknown"),
        ("Acme\nDisallow: /", "unknown"),
    ],
)
def test_an_operator_is_a_plain_name(text, operator):
    assert operator_of(text) == operator


@pytest.mark.parametrize(
    "agent",
    [
        "Wombat/1.0",
        "wombat",
        "Mozilla/5.0 (compatible; Wombat/1.0)",
        f"{BROWSER} Wombat/2 (+https://acme.example)",
        "Wombat/1.0 python-requests/2.32",
    ],
)
def test_a_list_adds_a_bot(with_catalog, agent):
    bot = with_catalog({"Wombat/1.0": TRAINS}).policy.catalog.identify(agent)
    assert (bot.token, bot.operator, bot.purpose, bot.ai) == ("Wombat", "Acme", "training", True)
    assert bot.provenance == "list a.json"


@pytest.mark.parametrize(
    "agent",
    [
        f"{BROWSER} Wombat/1.0",
        f"{WEB_VIEW} Wombat/1.0 (+https://wombat.example)",
        "Wombat/1.0 CFNetwork/1410 Darwin/22.6.0",
        "Wombat/1.0 (Windows NT 10.0)",
        "Wombat/1.0 (Roku; TV)",
        "Wombat/1.0 (RSS reader; +https://wombat.example)",
        "HbbTV/1.1.1 (;;;;) Mozilla/5.0 (compatible; Wombat/3.0)",
        "curl/8.5 Wombat/3.0",
        f"Wombat/1.0 {GOOGLEBOT}",
    ],
)
def test_a_listed_word_takes_no_string_from_a_person_or_a_known_client(with_catalog, agent):
    assert not refuses(with_catalog({"Wombat": TRAINS}, rules=[NO_AI]), agent)


@pytest.mark.parametrize(
    "name",
    [
        *("Chrome", "Mozilla", "mozilla/5.0", "Mobile Safari", "Instagram", "AcmeBrowser"),
        *("Googlebot", "GOOGLEBOT/2.1", "Google-Bot", "Googlebot2", "Googlebot-New", "Google"),
        *("GPTBot", "GPT Bot", "Claude", "bot", "Spider", "compatible", "other", "none"),
        *(
            "",
            " ",
            "a",
            "*",
            ".*",
            "(a|b)",
            "x" * 5000,
            "<b>Acme</b>",
            "Acme\nDisallow: /",
            "Ä1bot",
        ),
    ],
    ids=lambda name: ascii(name[:20]),
)
def test_a_harmful_entry_changes_nothing_and_is_reported(with_catalog, name):
    config = with_catalog({name: TRAINS})
    assert config.policy.catalog.bots == load_catalog().bots
    assert ascii(name[:50]) in notes(config)


def test_the_published_file_names_a_listed_bot(with_catalog):
    policy = with_catalog({"Wombat": TRAINS}, rules=[NO_AI]).policy
    published = generated_robots(policy, policy.sites[0], RobotsTxt.parse(b""))
    assert b"User-agent: Wombat\n" in published


def test_the_first_list_wins_and_the_operator_wins_over_both(load):
    searches = {"function": "AI Search Crawlers"}
    files = {"a.json": {"Wombat": TRAINS, "Numbat": TRAINS}, "b.json": {"wombat": searches}}
    bots = [{"token": "Numbat", "purpose": "monitor"}]
    config = load(files, catalog_lists=list(files), bots=bots)
    assert config.policy.catalog.get("Wombat").purpose == "training"
    assert config.policy.catalog.get("Numbat").purpose == "monitor"
    assert "b.json has entries that got another purpose from a.json" in notes(config)


@pytest.mark.parametrize(
    ("match", "is_allowed"),
    [
        ({"purpose": "search"}, False),
        ({"operator": "Google"}, False),
        ({"purpose": "search", "verification": "unverifiable"}, False),
        ({"bot": "Wombat"}, True),
    ],
)
def test_a_list_grants_no_privilege(with_catalog, match, is_allowed):
    records = {"Wombat": {"function": "AI Search Crawlers", "operator": "Google"}}
    config = with_catalog(records, rules=[{"match": match, "action": "allow"}, NO_AI])
    assert refuses(config, "Wombat/1.0") is not is_allowed


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "it is empty"),
        ("<html>", "line 1: not valid JSON"),
        ('["Wombat"]', "expected robots.json"),
        ('{"error": {"code": 404}}', "expected robots.json"),
        ("[" * 100_000, "not valid JSON"),
        (json.dumps({f"Bot{n}": {} for n in range(100_000)}), "more than 10,000 entries"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_that_is_no_catalog_is_an_error(with_catalog, content, problem):
    with pytest.raises(ConfigError, match=rf"catalog_lists\[0\].*{problem}"):
        with_catalog(content)


def test_the_real_list_changes_no_bot_and_its_new_names_would_count(load, with_catalog):
    path = shared_data("catalogs/ai-robots-txt.robots.json")
    assert load(catalog_lists=str(path)).policy.catalog.bots == load_catalog().bots
    records = json.loads(path.read_bytes())
    renamed = {f"Wombat{number}x": fields for number, fields in enumerate(records.values())}
    listed = [bot for bot in with_catalog(renamed).policy.catalog.bots if bot.source == "list"]
    purposes = dict(zip(records, (bot.purpose for bot in listed), strict=True))
    assert (purposes["GPTBot"], purposes["OAI-SearchBot"]) == ("training", "search")
    assert (purposes["ChatGPT-User"], purposes["facebookexternalhit"]) == ("user", "crawler")


FORMS = {
    "plain": "# Bad bots\n\nWombat\r\nNumbat Walker  # since May\n",
    "escaped": "Wombat\nNumbat\\ Walker\n",
    "json": '["Wombat", "Numbat Walker"]',
    "json patterns": r'[{"pattern": "Wombat\\/"}, {"pattern": "[nN]umbat Walker"}]',
    "robots.json": '{"Wombat": {"function": ""}, "Numbat Walker": {}}',
    "robots.txt": "User-agent: Wombat\nUser-agent: Numbat Walker\nDisallow: /\n",
    "nginx map": r"""
        map $http_user_agent $bad_bot {
            default 0;
            "~*(?:\b)Quokka(?:\b)" 0;
            "~*(?:\b)Bilby(?:\b)" 2;
            "~*(?:\b)Wombat(?:\b)" 3;
            ~*Numbat\ Walker 3;
        }
        map $http_referer $bad_words {
            "~*Quokka" 3;
        }""",
    "nginx map with two digits": "~*Bilby 9;\n~*Wombat 10;\n~*Numbat 10;",
    "nginx if": 'set $block 0;\nif ($http_user_agent ~* "(Wombat|Numbat\\ Walker)") {\n'
    "set $block 1;\nreturn 403;\n}",
    "apache": r"""
        <IfModule mod_setenvif.c>
        BrowserMatchNoCase "(?:\b)Wombat(?:\b)" bad_bot
        BrowserMatchNoCase "(?:\b)Quokka(?:\b)" good_bot
        SetEnvIfNoCase User-Agent "^Numbat.*Walker" bad_bot
        SetEnvIfNoCase Referer "Bilby" spam
        </IfModule>""",
    "rewrite": r"""
        RewriteEngine On
        RewriteCond %{HTTP_USER_AGENT} !Quokka
        RewriteCond %{HTTP_USER_AGENT} ^.*(Wombat|Numbat\ Walker).*$ [NC]
        RewriteRule .* - [F]""",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_published_form_is_read(with_bad_bots, form):
    config = with_bad_bots(FORMS[form])
    agents = ("wombat/1.0", "Numbat Walker 2", "Quokka/1.0", "Bilby/1.0", BROWSER)
    assert [refuses(config, agent) for agent in agents] == [True, True, False, False, False]
    assert notes(config) == ""


@pytest.mark.parametrize(
    ("agent", "is_refused"),
    [
        ("Disco/1.0", True),
        ("DiscoBot/1.0", True),
        ("Discordbot/2.0", False),
        ("MegaHarvester/1.0", True),
        (f"{BROWSER} Disco/1.0", True),
        (f"{BROWSER} Discovery/1.0", False),
        ("Mozilla/5.0 (Linux; Android 14; Disco 5) Chrome/140.0 Mobile Safari/537.36", False),
        (f"{WEB_VIEW} Disco/1.0", False),
        ("Mozilla/5.0 (compatible; MSIE 10.0; Windows NT 6.2; Disco)", False),
        (GPTBOT, True),
        (OAI_SEARCHBOT, True),
    ],
)
def test_where_a_name_counts(with_bad_bots, agent, is_refused):
    assert refuses(with_bad_bots("Disco\nHarvester\nGPTBot\nOAI-SearchBot"), agent) is is_refused


@pytest.mark.parametrize(
    "entry",
    [
        "Mozilla",
        "Chrome/140",
        "MicroMessenger",
        "MQQBrowser",
        "Googlebot",
        "bot",
        "e",
        "^.+$",
        WEB_VIEW[:45],
    ],
)
def test_an_entry_that_would_match_people_or_search_is_ignored(with_bad_bots, entry):
    config = with_bad_bots(f"Wombat\nNumbat\n{entry}")
    assert not any(refuses(config, agent) for agent in WELCOME)
    assert entry in notes(config)
    assert refuses(config, "Wombat/1.0")


def test_an_enormous_expression_is_left_out_quietly(with_bad_bots, capfd):
    config = with_bad_bots("Wombat\nNumbat\na" + ".*" * 600_000 + "x")
    assert "cannot be part of a User-Agent" in notes(config)
    assert capfd.readouterr().err == ""


def test_a_list_of_exceptions_keeps_its_search_engines(load):
    rule = {"match": {"path": "/", "not": {"user_agent": "./good.txt"}}, "action": "deny"}
    config = load({"good.txt": "Googlebot\nFirefox"}, rules=[rule])
    assert [refuses(config, each) for each in (GOOGLEBOT, BROWSER, GPTBOT)] == [False, False, True]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "<!DOCTYPE html>\n<p>Hi",
        "404: Not Found",
        '["Wombat"',
        "[1, 2]",
        '// Bots\n["Wombat"]',
        "a\0b",
        "é\nü",
    ],
)
def test_a_file_that_is_no_list_is_an_error(with_bad_bots, content):
    with pytest.raises(ConfigError, match=r"bad\.txt: "):
        with_bad_bots(content)


@pytest.mark.parametrize("text", ["https://acme.example/bot.html", "acme.example/bot", "/Wombat"])
def test_text_that_only_looks_like_a_place_stays_text(load, text):
    config = load(rules=[{"match": {"user_agent": text}, "action": "deny"}])
    assert refuses(config, f"Acme (+{text})")
    assert config.name_lists.sources == {}


def test_a_rule_is_skipped_until_its_list_arrives(load):
    match = {"path": "/", "not": {"user_agent": {"list": "https://lists.example/SECRET"}}}
    config = load(rules=[{"match": match, "action": "deny"}])
    assert not refuses(config, BROWSER)
    assert "SECRET" not in str(list(config.policy.sites[0].rules.rules[0].match.describe()))


def test_a_download_cannot_allow(load):
    with pytest.raises(ConfigError, match="save it as a file"):
        load(rules=[{"match": {"user_agent": "https://lists.example/a.txt"}, "action": "allow"}])


def test_a_disabled_rule_reads_no_list(load):
    assert load(rules=[NO_BAD_BOTS | {"enabled": False}]).parsed_files == {}


@pytest.mark.parametrize(
    ("match", "problem"),
    [
        ({"bot": "wombat"}, None),
        ({"bot": "Wombta"}, "unknown bot 'Wombta'; did you mean Wombat?"),
        ({"user_agent": "./a.json"}, "only the configuration"),
        ({"not": {"user_agent": {"list": "http://127.0.0.1:1/x"}}}, "only the configuration"),
    ],
)
def test_an_override_knows_listed_names_but_reads_no_list(with_catalog, match, problem):
    override = Override(id="1", rule={"match": match, "action": "deny"}, site=None, added=0, ends=1)
    config = with_catalog({"Wombat": TRAINS}).with_overrides((override,))
    assert refuses(config, "Wombat/1.0") is (problem is None)
    assert (problem or "") in (config.overrides["1"].problem or "")
    assert config.name_lists.sources == {}
