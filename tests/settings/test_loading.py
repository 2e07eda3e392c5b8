from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawlfence.core.rules.conditions.visitor import BotIs
from crawlfence.settings.loading import ConfigError, ConfigSource, load_config
from crawlfence.settings.schema import Settings

EVERYTHING = """\
listen: 127.0.0.1:8080
origin: http://127.0.0.1:3000
mode: enforce
admin: {listen: 127.0.0.1:9880}
trusted_proxies: [10.0.0.0/8, cloudflare, unix]
feeds: {cloudflare-v4: "https://mirror.example/v4"}
dns: {servers: ["127.0.0.1:5353"], timeout: 1.5}
bots:
  - {token: AcmeBot, purpose: training, ranges: [192.0.2.0/24, "https://acme.example/ips.json"]}
rules:
  - name: no-training
    match: {purpose: training, bot: [acmebot, GPTBOT]}
    action: deny
    reason: We license the archive.
    decided: 2027-01-02
  - {name: slow, match: {purpose: seo}, rate: 30/minute, burst: 10, crawl_delay: 5, mode: observe}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, **flags):
        path = tmp_path / "c.yaml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(ConfigSource(path.relative_to(tmp_path), flags, to_serve=True))

    return load


def problems(load, text):
    with pytest.raises(ConfigError) as caught:
        load(text)
    return caught.value.problems


def test_a_whole_configuration(load):
    config = load(EVERYTHING)
    deny, slow = config.policy.sites[0].rules.rules
    assert (set(deny.match.values(BotIs)), str(deny.decided)) == (
        {"AcmeBot", "GPTBot"},
        "2027-01-02",
    )
    assert slow.rate_limit.interval == 2
    assert slow.rate_limit.burst == 10
    assert slow.observe is True
    assert config.policy.catalog.identify("AcmeBot/2").purpose == "training"
    assert config.may_contact("https://acme.example/ips.json")
    assert not config.may_contact("https://openai.com/gptbot.json")


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + EVERYTHING.replace("\n", "\r\n\r\n")).encode(),
        EVERYTHING.encode("utf-16"),
        EVERYTHING.replace("deny", "Deny")
        .replace("cloudflare]", "Cloudflare]")
        .replace("seo", "SEO"),
        "---\n" + EVERYTHING + "sites:\nrobots:\n  # file: x\n",
    ],
    ids=["bom-crlf", "utf-16", "case", "blank-keys"],
)
def test_a_file_as_people_save_it(load, saved):
    assert load(saved).settings == load(EVERYTHING).settings


def test_a_name_may_have_decomposed_accents(load):
    rules = load(EVERYTHING.replace("slow", "cafe\u0301")).policy.sites[0].rules.rules
    assert rules[1].name == "cafe\u0301"


def test_every_error_is_reported_at_once_with_its_line(load):
    text = "orign: x\nbots: [{token: A1, ranges: [1.2.3]}]\nrules:\n"
    text += "  - match: {bot: [A1, GTPBot]}\n    rate: fast\n    acton: deny\n"
    text += "robots: {file: gone.txt}\n"
    assert problems(load, text) == [
        "c.yaml:1: orign: unknown key; did you mean origin?",
        "c.yaml:2: bots[0].ranges[0]: '1.2.3' is not a CIDR, a URL or a feed's name",
        "c.yaml:4: rules[0].match.bot[1]: unknown bot 'GTPBot'; did you mean GPTBot?",
        "c.yaml:5: rules[0].rate: expected a rate such as 30/minute, 5/second or 100/10m, or none",
        "c.yaml:6: rules[0].acton: unknown key; did you mean action?",
        "c.yaml:7: robots.file: cannot read gone.txt: No such file or directory",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mode: enforce\nmode: observe", "c.yaml:3: mode: given twice"),
        ("admin:\n\tlisten: x", "c.yaml:3: not valid YAML"),
        ("mode:\xa0observe\nworkers: 1", "no-break spaces"),
        (b"# caf\xe9\n", "c.yaml:2: not UTF-8"),
        ("# " + "x" * 2**20, "larger than 1024 kB"),
        ("a: " + "[" * 50_000, "nesting depth"),
        ("a: &a [*a]", "too large once YAML aliases"),
        (
            "".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9 if n else 'x'}]\n" for n in range(12)),
            "too large",
        ),
        ("rules: [{match: {bot: }, action: deny}]", "match.bot: is blank"),
        ("rules: [{match: {path: []}, action: deny}]", "match.path: needs a value"),
        ("rules: [{action: deny}]", "would refuse everyone"),
        ("rules: [{status: 402}]", "status needs action: deny"),
        ("rules: [{name: a}, {name: a}]", "another rule has this name"),
        ('rules: [{x_robots_tag: "a\\r\\nb: c"}]', "one line of ASCII"),
        ("rules: [{match: {operator: OpenAl}}]", "did you mean OpenAI?"),
        ("admin: {listen: 8080}", "is the address of listen"),
        ("listen: :3000", "is crawlfence's own listen"),
        ("listen: off", "so is forward_auth.listen"),
        ("workers: 2", "multiplies every limit"),
        ("traps: {paths: [/]}", "would ban every visitor"),
        ("traps: {paths: /t}\nrobots: {publish: no}", "robots.txt announces them"),
        ("sites: [{name: a}, {name: b}]", "only one site may have no hosts"),
        ("trusted_proxies: [cloudfare]", "did you mean cloudflare?"),
        ("store: redis://:hunter2/x@host", "expected memory"),
        ("networks: {Office: 10.0.0.1, office: 10.0.0.2}", "in another letter case"),
        ("rules: [{name: rule-2, rate: 1/s}, {rate: 2/s}]", "has this name, rule-2"),
        ("rules: [{name: default-crawlers, rate: 1/s}]", "has this name, default-crawlers"),
        ("rules: [{rate: 1/s}]\nsites: [{name: rule, rules: [{rate: 2/s}]}]", "this name, rule-1"),
        ("sites: [{name: a, hosts: hosts.txt}]", "a list's file"),
        ("bots: [{token: AcmeBot, rdns: suffixes.txt}]", "a list's file"),
        ("version: 2", "version"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_a_mistake_is_named(load, text, cause):
    text = text.encode() if isinstance(text, str) else text
    (problem,) = problems(load, b"origin: http://127.0.0.1:3000\n" + text)
    assert cause in problem
    assert "hunter2" not in problem


def test_flags_outrank_variables_which_outrank_the_file(load, monkeypatch):
    variables = {"MODE": "observe", "LISTEN": ":1", "TRUSTED_PROXIES": "10.0.0.0/8, unix"}
    variables |= {"ADMIN_TOKEN": "t", "RULES": "[{match: {bot: GPTBot}}]", "PORT": "tcp://k8s:80"}
    for name, value in variables.items():
        monkeypatch.setenv(f"CRAWLFENCE_{name}", value)
    got = load(EVERYTHING, listen="[::1]:2").settings
    assert got.mode == "observe"
    assert str(got.listen) == "[::1]:2"
    assert got.trusted_proxies == ("10.0.0.0/8", "unix")
    assert got.admin.listen.port == 9880
    assert got.admin.token.get_secret_value() == "t"
    assert len(got.rules) == 1
    monkeypatch.setenv("CRAWLFENCE_MAX_WAIT", "soon")
    assert problems(load, EVERYTHING)[0].startswith(
        "CRAWLFENCE_MAX_WAIT: max_wait: expected seconds"
    )


@pytest.mark.parametrize(
    ("authority", "name"),
    [
        ("a.test", "rest"),
        ("x.a.test", "wide"),
        ("B.a.test.:80", "wide"),
        ("x.y.b.a.test", "narrow"),
        ("c.b.a.test", "exact"),
        ("xa.test", "rest"),
        pytest.param("x." * 30_000 + "a.test", "wide", id="very long"),
    ],
)
def test_a_host_gets_the_site_that_names_it_most_closely(load, authority, name):
    text = (
        "origin: http://a:1\nsites: [{name: wide, hosts: '*.a.test'}, {name: rest},"
        " {name: narrow, hosts: '*.b.a.test'}, {name: exact, hosts: c.b.a.test}]"
    )
    assert load(text).policy.site_for(authority).name == name


def test_sites_inherit_from_the_top_level_and_aliases_work(load):
    text = (
        "origin: http://a:1\nrobots: {publish: yes}\nrules: [&r {name: top, rate: 1/s}]\nsites:\n"
    )
    text += "- {name: a, hosts: Bücher.test, robots: {refresh: 1m}, rules: [{<<: *r, name: own}]}\n"
    site = load(text).policy.site_for("xn--bcher-kva.test")
    assert str(site.origin) == "http://a:1"
    assert site.publish_robots is True
    assert site.robots_refresh == 60
    assert [(rule.name, str(rule.rate)) for rule in site.rules.rules] == [
        ("own", "1/s"),
        ("top", "1/s"),
    ]


keys = st.sampled_from(
    [*Settings.model_fields, "match", "bot", "token", "ranges", "rate", "file", "name", "<<"]
)
values = st.recursive(
    st.text(max_size=12)
    | st.sampled_from(["http://[", "1/0s", "~x", "unix:", "http://a..b", ":²"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary() | st.dictionaries(keys, values, max_size=3).map(repr))
def test_junk_raises_nothing_but_a_config_error(load, text):
    with suppress(ConfigError):
        assert load(text).policy.sites


def test_a_variable_that_names_the_release_is_not_the_files_version(monkeypatch):
    monkeypatch.setenv("CRAWLFENCE_VERSION", "0.1.0")
    assert load_config(ConfigSource()).settings.version == 1
