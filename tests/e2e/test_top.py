"""`crawlfence top` on a real proxy: readers come first, and then a fleet."""

import json
import os
import pty
import select
import signal
import subprocess
import termios
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
import yaml

from tests.support.agents import BROWSER
from tests.support.fence import COMMAND, crawlfence, fetch
from tests.support.fleet import (
    ENOUGH_FOR_DENY,
    FLEET,
    READER,
    proxy_before_a_costly_page,
    send_fleet,
    send_readers,
    top,
    top_with_suggestions,
)
from tests.support.redis_server import RedisServer
from tests.support.servers import free_port, wait_until

pytestmark = pytest.mark.slow

SHAPE = "GET /history?rev=*"
PRIVATE = {
    "/unlisted-draft": 1,
    "/reset/hunter2": 30,
    "/about?ticket=opensesame": 30,
    "/history?rev=1&signature=swordfish": 30,
}
"""How often one visitor asks for each."""
SECRETS = ["unlisted-draft", "reset", "hunter2", "ticket", "opensesame", "signature", "swordfish"]
HOME = "\x1b[H"


def admin_of(fence):
    return f"127.0.0.1:{fence.admin_port}"


def printed(fence, *options):
    result = crawlfence("top", "--admin", admin_of(fence), *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def after_a_fleet(fence, get=None, **fleet):
    send_readers(get or fence.get)
    send_fleet(get or fence.get, **fleet)
    return top_with_suggestions(fence)


@pytest.fixture
def start(tmp_path):
    return lambda **settings: proxy_before_a_costly_page(tmp_path / "fence", **settings)


@pytest.fixture(scope="module")
def flooded(tmp_path_factory):
    """It has no shield. Its figures last for a minute, so the tests that share it come first."""
    with proxy_before_a_costly_page(tmp_path_factory.mktemp("flooded")) as fence:
        send_readers(fence.get, *ENOUGH_FOR_DENY)
        fence.in_the_calm = top(fence)
        fence.gauge_in_the_calm = fence.metric("unusual_load_share", site="default")
        send_fleet(fence.get)
        top_with_suggestions(fence)
        yield fence


class Terminal:
    """`crawlfence top` in a pseudo-terminal."""

    def __init__(self, process, screen):
        self.process, self._screen, self._received = process, screen, b""

    def read(self):
        """All that it has written."""
        # Reading fails once the program has ended.
        with suppress(OSError):
            while select.select([self._screen], [], [], 0)[0]:
                if not (more := os.read(self._screen, 65536)):
                    break
                self._received += more
        return self._received.decode(errors="replace")

    def frames(self):
        return [frame for frame in self.read().split(HOME) if "Shape" in frame]

    def press_ctrl_c(self):
        self.process.send_signal(signal.SIGINT)
        return self.wait()

    def wait(self):
        wait_until(lambda: self.read() and self.process.poll() is not None)
        return self.process.returncode


def obey_ctrl_c():
    """A background job ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def in_a_terminal(fence, size=(24, 80)):
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, size)
    inherited = {name: v for name, v in os.environ.items() if name not in ("COLUMNS", "LINES")}
    command = [*COMMAND, "top", "--admin", admin_of(fence)]
    streams = {"stdin": device, "stdout": device, "stderr": device}
    env = inherited | {"TERM": "xterm"}
    with subprocess.Popen(command, env=env, preexec_fn=obey_ctrl_c, **streams) as process:
        os.close(device)
        try:
            terminal = Terminal(process, screen)
            wait_until(terminal.frames)
            yield terminal
        finally:
            process.kill()
            os.close(screen)


def test_readers_alone_are_not_unusual(flooded):
    assert flooded.in_the_calm["suggestions"] == []
    assert not any(row["is_unusual"] for row in flooded.in_the_calm["shapes"])


def test_the_fleets_shape_leads_without_a_shield(flooded):
    answer = json.loads(printed(flooded, "--json"))
    first = answer["shapes"][0]
    assert answer["ranked_by"] == "origin_time"
    assert first["shape"] == SHAPE
    assert first["share"] > 0.8
    assert first["usual_share"] == 0
    assert first["askers"] == {"strangers": 1}
    assert first["is_unusual"]


def test_the_metric_rises(flooded):
    assert flooded.gauge_in_the_calm == 0
    assert flooded.metric("unusual_load_share", site="default") > 0.8


def test_a_pipe_gets_the_table_and_the_rule_once(flooded):
    text = printed(flooded)
    assert text.count(SHAPE) == 1
    assert f"  {top(flooded)['suggestions'][0]['rule']}" in text.splitlines()
    assert "\x1b" not in text


def test_a_terminal_is_redrawn_until_ctrl_c(flooded):
    with in_a_terminal(flooded) as terminal:
        wait_until(lambda: len(terminal.frames()) >= 2)
        assert terminal.press_ctrl_c() == 0
        assert "Traceback" not in terminal.read()
        assert "\x1b[?25h" in terminal.read(), "the cursor is shown again"


def test_ctrl_c_leaves_the_rule_unbroken_in_a_narrow_terminal(flooded):
    rule = top(flooded)["suggestions"][0]["rule"]
    with in_a_terminal(flooded, size=(24, len(rule) - 5)) as terminal:
        terminal.press_ctrl_c()
        assert rule in terminal.read()


def test_the_pasted_rule_refuses_the_fleet_but_no_reader(flooded, start):
    rule = next(line for line in printed(flooded).splitlines() if line.startswith("  - "))
    with start() as fence:
        fence.config.write_text(f"{fence.config.read_text()}rules:\n{rule}\n")
        assert fence.admin("/-/reload", method="POST").status == 200
        assert fence.get("/history?rev=999", FLEET, "2001:db8:9999::1").status == 403
        assert fence.get("/about", BROWSER, READER).status == 200


def test_shapes_give_way_to_the_suggestion_in_a_low_terminal(flooded, site):
    answer = top(flooded)
    answer["shapes"] *= 12
    site.pages["/-/top"] = (200, json.dumps(answer), {"Content-Type": "application/json"})
    with in_a_terminal(SimpleNamespace(admin_port=site.port), size=(14, 100)) as terminal:
        wait_until(lambda: "Suggestion 1" in terminal.frames()[0])


def test_what_observe_mode_lets_through_is_load(start):
    with start(mode="observe", rules=[{"match": {"path": "/history"}, "action": "deny"}]) as fence:
        first = after_a_fleet(fence)["shapes"][0]
    assert first["shape"] == SHAPE
    assert first["is_unusual"]


def test_what_the_shield_keeps_from_a_full_origin_is_counted(start):
    with start(shield={"capacity": 1}) as fence:
        send_readers(fence.get)
        replies = send_fleet(fence.get)
        assert sum(reply.status != 200 for reply in replies) > 50
        wait_until(lambda: top(fence)["shapes"][0]["requests"] > 160)
        answer = top_with_suggestions(fence)
    assert answer["shapes"][0]["shape"] == SHAPE
    assert answer["shapes"][0]["is_unusual"]
    assert answer["suggestions"][0]["covers"] > 0.9


def test_the_requests_of_three_workers_are_added_up(start, tmp_path):
    with RedisServer(tmp_path) as store, start(workers=3, store=store.url) as fence:
        after_a_fleet(fence)
        wait_until(lambda: top(fence)["shapes"][0]["requests"] > 160)
        assert top(fence)["shapes"][0]["shape"] == SHAPE
        assert top(fence)["shapes"][0]["requests"] < 240
        assert 0.8 < fence.metric("unusual_load_share") <= 1


def test_forward_auth_ranks_by_requests_and_says_so(start):
    def ask(target, agent, ip, headers):
        stated = {"User-Agent": agent, "X-Forwarded-For": ip, "X-Forwarded-Uri": target}
        stated |= {"X-Forwarded-Host": "example.org", "X-Forwarded-Method": "GET"}
        return fetch(fence.auth_port, "/auth", headers | stated)

    with start(listen="off", forward_auth={"listen": "127.0.0.1:0"}) as fence:
        answer = after_a_fleet(fence, ask)
        assert "ranked by requests" in printed(fence)
    assert answer["ranked_by"] == "requests"
    assert answer["shapes"][0]["shape"] == SHAPE


def test_a_fleet_from_the_start_still_leads_the_table(start):
    with start() as fence:
        assert "There are no requests to show." in printed(fence)
        send_fleet(fence.get)
        first = wait_until(lambda: top(fence)["shapes"])[0]
    assert first["shape"] == SHAPE
    assert first["usual_share"] is None


@pytest.fixture(scope="module")
def said_about_one_visitor(tmp_path_factory):
    """The JSON and the text: once the visitor alone is the surge, and once a fleet has joined."""
    with proxy_before_a_costly_page(tmp_path_factory.mktemp("private")) as fence:
        send_readers(fence.get)
        for target, times in PRIVATE.items():
            for _ in range(times):
                fence.get(target, ip="203.0.113.7")
        wait_until(lambda: sum(row["requests"] for row in top(fence)["shapes"]) > 70)
        said = printed(fence, "--json") + printed(fence)
        send_fleet(fence.get)
        wait_until(lambda: top(fence)["shapes"][0]["requests"] > 160)
        return said + printed(fence, "--json") + printed(fence)


@pytest.mark.parametrize("secret", SECRETS)
def test_one_visitors_urls_never_appear(said_about_one_visitor, secret):
    assert secret not in said_about_one_visitor


@pytest.mark.parametrize(
    ("fleet", "shown"),
    [
        ({"target": "/about?{}", "agent": f"{FLEET} [/bold] [red]x <b>y"}, "[/bold] [red]x <b>y"),
        ({"target": "/about?[red]<b>x={}", "agent": BROWSER}, "[red]<b>x"),
        ({"target": "/%1B]0;owned%07?%1B]0;owned%07={}", "agent": BROWSER}, "Suggestion 1"),
        # The parser refuses ESC itself. This is the one-character form of ESC ], in UTF-8.
        ({"agent": f"{FLEET} \x9d0;owned\u202e".encode()}, "Suggestion 1"),
    ],
    ids=["markup in the agent", "markup in the URL", "escapes in the URL", "escapes in the agent"],
)
def test_a_fleets_text_stays_text(start, fleet, shown):
    with start() as fence:
        after_a_fleet(fence, **fleet)
        with in_a_terminal(fence, size=(50, 200)) as terminal:
            assert terminal.press_ctrl_c() == 0
            text = terminal.read()
    assert shown in text
    assert "\x1b]" not in text
    assert set(text).isdisjoint("\x07\x9d\u202e")


def test_the_last_view_stays_when_the_proxy_stops(start):
    with start() as fence:
        fence.get("/")
        wait_until(lambda: top(fence)["shapes"])
        with in_a_terminal(fence) as terminal:
            fence.stop()
            assert terminal.wait() == 2
            last = terminal.read().rpartition("\x1b[?1049l")[2]
    assert "Shape" in last
    assert "No crawlfence answers" in last


def test_a_unix_socket_is_found_in_the_configuration(start, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "admin"
    with start(admin={"listen": f"unix:{path}"}) as fence:
        fence.get("/")
        wait_until(lambda: "GET /" in crawlfence("top", "-c", fence.config).stdout)


def test_the_token_is_found_in_the_configuration(start):
    admin = {"listen": f"127.0.0.1:{free_port()}", "token": "a-long-enough-admin-token"}
    with start(admin=admin) as fence:
        assert crawlfence("top", "-c", fence.config).returncode == 0


def test_the_token_is_sent(site, tmp_path):
    config = tmp_path / "crawlfence.yaml"
    admin = {"listen": f"127.0.0.1:{site.port}", "token": "a-long-enough-admin-token"}
    config.write_text(yaml.safe_dump({"admin": admin}))
    crawlfence("top", "-c", config)
    assert site.seen[0].headers["Authorization"] == f"Bearer {admin['token']}"


@pytest.mark.parametrize("is_unix", [False, True])
def test_one_line_says_that_nothing_is_running(tmp_path, is_unix):
    address = f"unix:{tmp_path}/absent" if is_unix else f"127.0.0.1:{free_port()}"
    result = crawlfence("top", "--admin", address)
    assert result.returncode == 2
    assert f"No crawlfence answers at {address}" in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(("status", "body"), [(404, '{"detail": 1}'), (200, "{")])
def test_one_line_says_that_another_program_has_the_address(site, status, body):
    site.pages["/-/top"] = (status, body, {"Content-Type": "application/json"})
    result = crawlfence("top", "--admin", f"127.0.0.1:{site.port}")
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1
