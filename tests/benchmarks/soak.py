"""`make soak`: two million varied requests and 100 reloads, in bounded memory and series."""

import asyncio
import os
import tempfile
from collections import Counter
from hashlib import md5
from pathlib import Path

import uvloop

from crawlfence.runtime.sockets import allow_many_files
from crawlfence.settings.catalog import load_catalog
from crawlfence.telemetry.tally import MAX_ROWS
from tests.benchmarks.latency import latency
from tests.benchmarks.rig import CHROME, LOAD_CORE, crawlfence, origin, robots_txt, table
from tests.support.agents import GOOGLEBOT
from tests.support.servers import Resolver
from tests.support.wire import Peer, memory_of

# The bounded tables take over a million to fill.
REQUESTS, DISTINCT, RELOADS, CONNECTIONS = 2_000_000, 100_000, 100, 32
MAX_MEGABYTES, MAX_SECONDS = 200, 1800
TOKENS = [bot.token for bot in load_catalog().bots]


def visitor(number):
    """Who sends it, and the request. Each has an address, a path and a query name of its own."""
    who = number * 7919 % DISTINCT
    agents = [f"{CHROME} Edg/{who}"] * 6 + [f"Made{who}Bot/1.0", f"{GOOGLEBOT} {who}"]
    agents += [f"{TOKENS[who // 10 % len(TOKENS)]}/1.{who}", f"Claude-User (claude-code/2.{who})"]
    is_person = who % 10 < 6
    kind = "people" if who % 10 < 4 else "scrapers" if is_person else "bots"
    word = md5(b"%d" % number).hexdigest()[:12]
    folders = [f"/{word}", "/search"] + ([] if is_person else ["/private", "/trap"])
    folders = ["/gate"] if kind == "scrapers" else folders
    folder = folders[(who // 10 + number // DISTINCT) % len(folders)]
    host = f"{who}.example.org" if is_person or number // DISTINCT % 2 else "example.org"
    return kind, (
        f"GET {folder}/{word}?{word}=1 HTTP/1.1\r\nHost: {host}\r\n"
        f"User-Agent: {agents[who % 10]}\r\nAccept: text/html\r\n"
        f"X-Forwarded-For: 2001:{number % 251:x}:{number >> 16:x}:{number & 0xFFFF:x}::1\r\n\r\n"
    ).encode()


def rules(turn):
    search = {"match": {"path": "/search"}, "per": "client", "rate": "100/hour"}
    gate = {"match": {"path": "/gate"}, "action": "challenge"}
    return [{"match": {"purpose": "seo"}, "action": "deny", "enabled": turn % 2 == 0}, search, gate]


async def soak(fence):
    numbers, outcomes, memory = iter(range(REQUESTS)), Counter(), []

    async def browse():
        reader, writer = await asyncio.open_connection("127.0.0.1", fence.port)
        for number in numbers:
            kind, request = visitor(number)
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"Content-Length: ")[2].split(b"\r")[0]))
            outcomes[kind, int(head[9:12])] += 1
            if number % (REQUESTS // RELOADS) == 0:
                turn = number // (REQUESTS // RELOADS)
                assert (await asyncio.to_thread(fence.reload, rules=rules(turn))).status == 200
            if (number + 1) % (REQUESTS // 10) == 0:
                memory.append(memory_of(fence.process.pid, "VmRSS"))
        writer.close()

    async with asyncio.timeout(MAX_SECONDS):
        await asyncio.gather(*(browse() for _ in range(CONNECTIONS)))
    return outcomes, memory


def latency_beside_slow_clients(folder, origin_port):
    with crawlfence(folder, origin_port) as fence:
        rows = [["none", *latency(fence.port, 5)]]
        # Takes the low descriptors, which select() needs, out of the slow clients' reach.
        reserved = [os.dup(0) for _ in range(300)]
        clients = [Peer.to(fence.port) for _ in range(5000)]
        for descriptor in reserved:
            os.close(descriptor)
        for client in clients[::2]:
            client.send(b"GET / HTTP/1.1\r\nX: ")
        assert fence.get("/page").status == 200
        rows.append(["5,000", *latency(fence.port, 5)])
    table("Latency beside idle and slow clients", ["Clients", "p50 µs", "p99 µs"], rows)


def main(folder):
    (folder / "robots.txt").write_text(robots_txt(1000))
    resolver = Resolver()
    settings = {"dns": {"servers": [resolver.address]}, "traps": {"paths": "/trap/"}, "max_wait": 0}
    with origin(folder) as port:
        with crawlfence(folder, port, rules=rules(1), shield=True, **settings) as fence:
            outcomes, memory = uvloop.run(soak(fence))
            samples, peak = fence.samples(), memory_of(fence.process.pid)
            reloads = fence.metric("reloads_total", outcome="success")
        resolver.stop()
        table(
            "Responses",
            ["To", "Status", "Count"],
            ([*key, n] for key, n in sorted(outcomes.items())),
        )
        print(f"\nResident MB after each tenth: {' '.join(f'{mb:.0f}' for mb in memory)}")
        print(f"Peak {peak:.0f} MB; {len(samples):,} series; {reloads:.0f} reloads.")
        latency_beside_slow_clients(folder, port)
    assert [status for who, status in outcomes if who == "people"] == [200]
    assert peak < MAX_MEGABYTES and memory[-1] < memory[-4] * 1.05
    assert len(samples) < 5 * MAX_ROWS


if __name__ == "__main__":
    allow_many_files()
    os.sched_setaffinity(0, {LOAD_CORE})
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
