"""How long the challenge's page and its proof of work take in Chromium."""

import os

from tests.benchmarks.rig import CHROME, LOAD_CORE, PROXY_CORE, crawlfence, table
from tests.support.browser import chromium
from tests.support.shield import ALWAYS

VISITS = 40
_TIMER = """addEventListener("DOMContentLoaded", () => {
  const [load] = performance.getEntriesByType("navigation");
  if (document.body.dataset.token) sessionStorage.took = performance.now() - load.responseStart;
})"""


def time_to_pass(folder, origin_port, seconds):
    rows = []
    # Chromium slows a page with a busy thread, which needs a core of its own.
    os.sched_setaffinity(0, {LOAD_CORE, PROXY_CORE})
    with crawlfence(folder, origin_port, rules=[ALWAYS]) as fence, chromium() as browser:
        for slowdown in (1, 4):
            urls = (f"{fence.url}/page?{slowdown}-{number}" for number in range(VISITS))
            times = sorted(_first_visit(browser, url, slowdown) for url in urls)
            rows.append([slowdown, times[VISITS // 2], times[VISITS * 95 // 100 - 1]])
    os.sched_setaffinity(0, {LOAD_CORE})
    table("The challenge in Chromium", ["CPU slowed by", "p50 ms", "p95 ms"], rows)


def _first_visit(browser, url, slowdown):
    """Milliseconds from the challenge's first byte until its proof is found."""
    with browser.new_context(user_agent=CHROME) as context:
        page = context.new_page()
        page.add_init_script(_TIMER)
        context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
        with page.expect_response(lambda response: response.status == 200):
            page.goto(url, wait_until="commit")
        return float(page.wait_for_function("!window.link && sessionStorage.took").json_value())
