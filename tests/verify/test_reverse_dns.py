import asyncio
import re

import pytest

from crawlfence.core.networks import parse_address
from crawlfence.telemetry.tally import Tally
from crawlfence.verify import reverse_dns
from crawlfence.verify.reverse_dns import ReverseDns
from tests.support.clock import FakeClock
from tests.support.needs import program
from tests.support.servers import free_port, running

MASKS = ("crawl-*.googlebot.com", ".search.msn.com")
IP = "192.0.2.8"


@pytest.fixture
async def dns(resolver, monkeypatch):
    monkeypatch.setattr(reverse_dns, "MAX_CACHED", 3)
    checker = ReverseDns([resolver.address], 2, Tally().count, clock := FakeClock())
    checker.clock = clock
    yield checker
    await checker.close()


async def outcome(dns, ip=IP, masks=MASKS):
    return (await dns.confirm(parse_address(ip), masks)).outcome


@pytest.mark.parametrize(
    ("ip", "name", "resolves_to", "expected"),
    [
        (IP, "crawl-192-0-2-8.googlebot.com", None, "found"),
        (IP, "Bot.Search.MSN.com", ["192.0.2.7", IP], "found"),
        ("2001:db8::8", "crawl-x.googlebot.com", ["2001:0db8:0::8"], "found"),
        (IP, "crawl-192-0-2-8.googlebot.com", [], "not_found"),
        (IP, "crawl-192-0-2-8.googlebot.com", ["192.0.2.9"], "not_found"),
        (IP, "x.evilsearch.msn.com", None, "not_found"),
        (IP, "crawl-1.googlebot.com.evil.test", None, "not_found"),
        (IP, "crawl-1.customer.googlebot.com", None, "not_found"),
    ],
)
async def test_a_name_must_be_the_vendors_and_resolve_back(
    dns, resolver, ip, name, resolves_to, expected
):
    resolver.name(ip, name, resolves_to)
    assert await outcome(dns, ip) == expected


async def test_the_very_name_that_matched_must_resolve_back_and_few_are_tried(dns, resolver):
    resolver.name(IP, "mine.test")
    for number in range(9):
        resolver.name(IP, f"crawl-{number}.googlebot.com", [])
    assert await outcome(dns) == "not_found"
    tried = [name for name, _ in resolver.questions if re.match(r"crawl-\d\.", name)]
    assert len(tried) == reverse_dns.MAX_NAMES


@pytest.mark.parametrize("fault", ["silent", "SERVFAIL", "REFUSED"])
async def test_a_fault_is_no_evidence_and_is_soon_forgotten(dns, resolver, fault):
    resolver.name(IP, "crawl-1.googlebot.com")
    resolver.fault = fault
    assert await outcome(dns) == "failed"
    resolver.fault = None
    assert await outcome(dns) == "failed"
    dns.clock.now += 16
    assert await outcome(dns) == "found"


async def test_claims_from_one_address_share_a_look_up_that_outlives_its_first_caller(
    dns, resolver
):
    resolver.name(IP, "crawl-1.googlebot.com")
    first, *others = [asyncio.create_task(outcome(dns)) for _ in range(20)]
    await asyncio.sleep(0)
    first.cancel()
    assert set(await asyncio.gather(*others)) == {"found"}
    assert len(resolver.questions) == 2
    assert await outcome(dns, masks=(".yandex.com",)) == "not_found"


@pytest.mark.parametrize("fault", ["NXDOMAIN", "NOERROR", "referral"])
async def test_a_resolver_that_cannot_see_the_internet_convicts_no_one(
    dns, resolver, fault, caplog
):
    resolver.name(IP, "crawl-1.googlebot.com")
    assert await outcome(dns, "192.0.2.9") == "not_found"
    resolver.fault = fault
    dns.clock.now += reverse_dns.PROOF_LASTS + 1
    assert [await outcome(dns, ip) for ip in (IP, "192.0.2.10")] == ["failed"] * 2
    assert caplog.text.count("cannot confirm known crawler addresses") == 1

    # The wrong "no" is still in c-ares's cache, and must not be believed now.
    resolver.fault = None
    dns.clock.now += 16
    assert await outcome(dns) in ("failed", "found")
    dns.clock.now += 16
    assert [await outcome(dns, ip) for ip in (IP, "192.0.2.10")] == ["found", "not_found"]


@pytest.mark.parametrize("sinkhole", ["0.0.0.0", "127.0.0.1", "192.168.1.2"])
async def test_a_blocked_domain_is_no_evidence(dns, resolver, sinkhole):
    resolver.name(IP, "crawl-1.googlebot.com", [sinkhole])
    assert await outcome(dns) == "failed"


async def test_any_confirmed_address_shows_that_the_resolver_works(dns, resolver):
    resolver.records.clear()
    resolver.name(IP, "crawl-1.googlebot.com")
    assert [await outcome(dns, ip) for ip in (IP, "192.0.2.9")] == ["found", "not_found"]
    assert len(resolver.questions) == 3


async def test_a_flood_takes_neither_the_slots_nor_the_cache_of_real_crawlers(
    dns, resolver, monkeypatch
):
    monkeypatch.setattr(reverse_dns, "MAX_IN_FLIGHT", 4)
    neighbour, newcomer, other_vendor = "192.0.2.9", "198.51.100.1", "198.51.101.1"
    for number, ip in enumerate((IP, neighbour, newcomer)):
        resolver.name(ip, f"crawl-{number}.googlebot.com")
    resolver.name(other_vendor, "spider.yandex.com")
    assert await outcome(dns) == "found"

    one_network = [outcome(dns, f"203.0.113.{host}") for host in range(5)]
    found = await asyncio.gather(*one_network, outcome(dns, newcomer))
    assert found == ["not_found"] * 2 + ["failed"] * 3 + ["found"]

    many_networks = [outcome(dns, f"203.0.{block}.1") for block in range(6)]
    real = [outcome(dns, neighbour), outcome(dns, other_vendor, (".yandex.com",))]
    found = await asyncio.gather(*many_networks, *real)
    assert found == ["not_found"] * 4 + ["failed"] * 2 + ["found"] * 2
    assert (len(dns._unconfirmed), len(dns._confirmed)) == (3, 3)


async def test_forged_claims_cannot_fill_the_librarys_own_cache(dns, resolver, monkeypatch):
    monkeypatch.setattr("crawlfence.verify.reverse_dns.CHECKS_PER_RESOLVER", 3)
    # With other masks, only the library's cache can know the answer.
    for number in range(3):
        assert await outcome(dns, "203.0.113.9", (f".vendor{number}.test",)) == "not_found"
    assert resolver.questions.count(("9.113.0.203.in-addr.arpa", "PTR")) == 2


async def test_a_look_up_that_outlives_its_resolver_still_counts(dns, monkeypatch):
    monkeypatch.setattr("crawlfence.verify.reverse_dns.CHECKS_PER_RESOLVER", 3)
    found = await asyncio.gather(*(outcome(dns, f"203.0.{block}.1") for block in range(5)))
    assert found == ["not_found"] * 5


async def test_against_dnsmasq():
    port = free_port()
    command = [
        program("dnsmasq"),
        "--no-daemon",
        "--conf-file=/dev/null",
        "--no-resolv",
        "--no-hosts",
    ]
    command += ["--bind-interfaces", "--listen-address=127.0.0.1", f"--port={port}"]
    command += [f"--host-record=crawl-1.googlebot.com,{IP}", "--local=/2.0.192.in-addr.arpa/"]
    with running(command, port):
        dns = ReverseDns([f"127.0.0.1:{port}"], 5, Tally().count)
        found = [await outcome(dns, ip) for ip in (IP, "192.0.2.9", "11.0.0.1")]
        await dns.close()
    assert found == ["found", "not_found", "failed"]
