"""Runs one proxy on one core, with the origin and the load on another, and measures its CPU."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.fence import Fence
from tests.support.servers import free_port, running

PROXY_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[0], sorted(os.sched_getaffinity(0))[-1]
CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/141.0.0.0 Safari/537.36"
)
BROWSER_HEADERS = {
    "Host": "example.org",
    "User-Agent": CHROME,
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8",
    "Accept-Language": "en-GB,en;q=0.9",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Referer": "https://example.org/",
    "Cookie": "session=5f2b6a1c9d8e4f70a3b1c2d3e4f5a6b7; theme=dark",
    "Sec-Fetch-Mode": "navigate",
}
_SCRIPT = """
wrk.method, wrk.path, wrk.body = "{method}", "{path}", {body}
{headers}
wrong, sent, threads = 0, 0, {{}}
function setup(thread) table.insert(threads, thread) end
{extra}
function done(summary)
  local e = summary.errors
  local failed = threads[1]:get("wrong") + e.connect + e.read + e.write + e.timeout
  print("RESULT", summary.requests, summary.duration, failed, e.status)
end
"""


class Work(NamedTuple):
    """What wrk sends, and the status that every response must have."""

    path: str = "/page"
    headers: dict | None = None
    status: int = 200
    upload: int = 0
    lua: str = ""
    connections: int = 32


class Cost(NamedTuple):
    cpu_us: float
    per_second: float


def tool(name):
    found = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    return found or sys.exit(f"The benchmarks need {name}.")


def on_core(core):
    return {"preexec_fn": lambda: os.sched_setaffinity(0, {core})}


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wrk_command(folder, port, work, seconds):
    headers = (BROWSER_HEADERS | (work.headers or {})).items()
    # Handing 1 MB bodies to Lua would make wrk the bottleneck; it counts their errors itself.
    check = f"function response(status) if status ~= {work.status} then wrong = wrong + 1 end end"
    script = folder / "work.lua"
    script.write_text(
        _SCRIPT.format(
            method="POST" if work.upload else "GET",
            path=work.path,
            body=f'string.rep("x", {work.upload})' if work.upload else "nil",
            headers="\n".join(f'wrk.headers["{name}"] = "{value}"' for name, value in headers),
            extra=("" if work.path == "/large" else check) + "\n" + work.lua,
        )
    )
    options = f"-t1 -c{work.connections} -d{seconds}s --timeout 10s -s {script}".split()
    return [tool("wrk"), *options, f"http://127.0.0.1:{port}"]


def measure(folder, port, pid, work, seconds):
    before = cpu_seconds(pid)
    command = wrk_command(folder, port, work, seconds)
    output = subprocess.run(command, capture_output=True, text=True, **on_core(LOAD_CORE))
    used = cpu_seconds(pid) - before
    result = re.search(r"RESULT(.*)", output.stdout)
    assert result, output.stderr
    requests, microseconds, failed, refused = map(float, result[1].split())
    assert failed == 0 and refused == (requests if work.status >= 400 else 0), output.stdout
    return Cost(used / requests * 1e6, requests / microseconds * 1e6)


@contextmanager
def nginx(folder, core, http):
    """`http` may use PORT. Yields the port and the process id."""
    port = free_port()
    temporary = "".join(
        f"{kind}_temp_path {folder}/temp;"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    config = folder / f"nginx-{port}.conf"
    config.write_text(
        f"daemon off; master_process off; pcre_jit on; pid {folder}/{port}.pid; error_log stderr;"
        f"events {{ worker_connections 8192; }} http {{ access_log off; {temporary}"
        "keepalive_requests 100000000; client_max_body_size 0;"
        f"{http.replace('PORT', str(port))} }}"
    )
    with running([tool("nginx"), "-e", "stderr", "-c", config], port, **on_core(core)) as process:
        yield port, process.pid


@contextmanager
def origin(folder):
    """Serves /page (10 kB) for any other path too, /large (1 MB) and /robots.txt.

    Under /chunked, the page has no length.
    """
    (folder / "page").write_bytes(os.urandom(5120).hex().encode())
    (folder / "large").write_bytes(os.urandom(1 << 20))
    # nginx answers a `return` before it has read the body, so uploads go through a second hop.
    server = f"""open_file_cache max=100; open_file_cache_valid 1s; server {{
        listen 127.0.0.1:PORT backlog=4096; root {folder};
        location / {{ try_files /page =404; }} location = /robots.txt {{ }}
        location /chunked {{ ssi on; ssi_types *; try_files /page =404; }}
        location = /large {{ sendfile on; }}
        location = /upload {{ client_body_buffer_size 2m; proxy_pass_request_body off;
          proxy_set_header Content-Length ""; proxy_pass http://unix:{folder}/sink; }} }}
        server {{ listen unix:{folder}/sink; return 200 ok; }}"""
    with nginx(folder, LOAD_CORE, server) as (port, _):
        yield port


@contextmanager
def crawlfence(folder, origin_port, **settings):
    """With the defaults: full catalog, metrics, and the decision log going to a file."""
    origin = f"http://127.0.0.1:{origin_port}"
    fence = Fence(
        folder / f"fence-{free_port()}",
        origin=origin,
        process_options=on_core(PROXY_CORE),
        **settings,
    )
    try:
        yield fence
    finally:
        fence.stop()
        shutil.rmtree(fence.config.parent)


def robots_txt(rules):
    """A mixture like that of large real files: mostly prefixes, with some wildcards."""
    forms = ["Disallow: /section-{}/", "Disallow: /shop/item-{}", "Allow: /help/{}/"]
    forms += ["Disallow: /*?filter{}=", "Disallow: /files/*/{}.pdf$"]
    lines = (forms[number % len(forms)].format(number) for number in range(rules))
    return "User-agent: *\nDisallow: /private\n" + "\n".join(lines)


def table(title, columns, rows):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        cells = (f"{cell:,.0f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
