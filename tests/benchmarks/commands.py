"""Whole commands, from start to exit. Each figure is a median of five."""

import subprocess
import time
from statistics import median

from tests.benchmarks.rig import CHROME, crawlfence, robots_txt, table
from tests.support.agents import GOOGLEBOT
from tests.support.fence import COMMAND
from tests.support.wire import memory_of


def milliseconds(*arguments, stdin=""):
    times = []
    for _ in range(5):
        began = time.perf_counter()
        command = [*COMMAND, *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True)
        times.append((time.perf_counter() - began) * 1000)
        assert result.returncode in (0, 1) and result.stdout, result.stderr
    return median(times)


def whole_commands(folder, origin_port, seconds):
    starts = []
    for _ in range(5):
        began = time.perf_counter()
        with crawlfence(folder, origin_port) as fence:
            starts.append((time.perf_counter() - began) * 1000)
            resident = memory_of(fence.process.pid, "VmRSS")
    small, large = folder / "small.txt", folder / "large.txt"
    small.write_text(robots_txt(20))
    large.write_text(robots_txt(15_000))
    explain = "explain", "https://example.org/a", "-A", GOOGLEBOT, "--ip", "66.249.66.1", "--robots"
    agents = "".join(f"{CHROME if n % 2 else GOOGLEBOT} {n}\n" for n in range(100_000))
    groups, config = folder / "groups.txt", folder / "commands.yaml"
    groups.write_text("".join(f"User-agent: Bot{n}\nDisallow: /{n}\n" for n in range(13_000)))
    config.write_text("origin: http://127.0.0.1:1\nrules: [{match: {ai: true}, action: deny}]")
    robots = "robots", "-c", config, "--robots"

    def sitemap(count):
        urls = "".join(f"https://example.org/shop/page-{n}\n" for n in range(count))
        return milliseconds("sitemap", "--robots", large, stdin=urls)

    rows = [
        [f"`serve`, until ready ({resident:.0f} MB resident)", median(starts)],
        ["`--help`", milliseconds("--help")],
        ["`explain`, 20-rule robots.txt", milliseconds(*explain, small)],
        ["`explain`, 15,000 rules", milliseconds(*explain, large)],
        ["`identify`, one string", milliseconds("identify", GOOGLEBOT)],
        ["`identify`, 100,000 distinct strings", milliseconds("identify", "--json", stdin=agents)],
        ["`audit`, 20 rules", milliseconds("audit", small)],
        ["`audit`, 15,000 rules", milliseconds("audit", large)],
        ["`robots`, 20 rules", milliseconds(*robots, small)],
        ["`robots`, 15,000 rules", milliseconds(*robots, large)],
        ["`robots`, 13,000 groups", milliseconds(*robots, groups)],
        ["`sitemap`, 15,000 rules and 5,000 URLs", sitemap(5000)],
        ["`sitemap`, 15,000 rules and 50,000 URLs", sitemap(50_000)],
    ]
    table("Commands", ["Command", "ms"], rows)
