"""A trusted load balancer states the client's address before the first request."""

import re
import signal
import socket
import struct
import sys
from contextlib import suppress
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlfence.core.networks import parse_address
from crawlfence.web.server.proxy_protocol import read_greeting
from tests.support.crowd import Crowd
from tests.support.needs import program
from tests.support.servers import free_port, running, wait_until
from tests.support.wire import Peer, request, status_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs 127.0.0.x")
FORGED = request("GET / HTTP/1.1", "X-Forwarded-For: 198.51.100.66")
SIGNATURE = b"\r\n\r\n\0\r\nQUIT\n"


def text(address):
    return f"PROXY TCP{ip_address(address).version} {address} {address} 4000 80\r\n".encode()


def binary(address, extra=b"", command=0x21):
    packed = ip_address(address).packed
    body = packed + bytes(len(packed) + 4) + extra
    family = 0x11 if len(packed) == 4 else 0x21
    return SIGNATURE + struct.pack("!BBH", command, family, len(body)) + body


GREETINGS = [
    (text("192.0.2.1"), b"192.0.2.1"),
    (text("2001:db8::1"), b"2001:db8::1"),
    (binary("192.0.2.2"), b"192.0.2.2"),
    (binary("2001:db8::2"), b"2001:db8::2"),
    (binary("192.0.2.3", b"\x04\x10\x00" + bytes(4096)), b"192.0.2.3"),
    (b"PROXY UNKNOWN\r\n", None),
    (binary("192.0.2.4", command=0x20), None),
    (SIGNATURE + b"\x20\0\0\0", None),
    (SIGNATURE + b"\x21\0\0\0", None),
]
MALFORMED = [
    request(),
    b"PROXY TCP4 192.0.2.999 192.0.2.1 1 2\r\n",
    b"PROXY TCP4 192.0.2.1\r\n",
    b"PROXY UNKNOWN " + b"a" * 100,
    binary("192.0.2.1", command=0x22),
    binary("192.0.2.1", command=0x11),
    SIGNATURE + b"\x21\x11\0\4abcd",
]


@pytest.fixture(params=[False, True], ids=["plain", "tls"])
def crowd(tmp_path, request):
    with Crowd(tmp_path, tls=request.param) as crowd:
        yield crowd


@pytest.fixture
def start(start_fence, own_origin, crowd):
    usual = {"origin": own_origin.url, "proxy_protocol": True, **crowd.settings}
    return lambda **settings: start_fence(**usual | settings)


def client_seen(origin):
    found = re.search(rb"X-Forwarded-For: (.*)\r", origin.heads[-1])
    return found and found[1]


def answer_to(sent, opened):
    """All that comes back before the connection ends."""
    with suppress(ConnectionError), Peer(opened) as client:
        client.send(sent)
        return client.read()
    return b""


@given(st.ip_addresses().map(str), st.booleans(), st.binary(max_size=40), st.binary(max_size=200))
def test_a_greeting_is_read_exactly_wherever_it_is_cut(address, is_text, extra, following):
    greeting = text(address) if is_text else binary(address, extra)
    assert all(read_greeting(greeting[:cut]) is None for cut in range(len(greeting)))
    assert read_greeting(greeting + following) == (len(greeting), parse_address(address))


@given(st.sampled_from(GREETINGS), st.integers(0, 50), st.binary(max_size=4), st.binary())
def test_more_bytes_never_change_the_verdict_on_a_damaged_greeting(case, at, damage, following):
    def verdict(data):
        try:
            return read_greeting(data)
        except ValueError:
            return "refused"

    data = case[0][:at] + damage + case[0][at + 1 :]
    assert verdict(data) in (None, verdict(data + following))


def test_the_stated_client_counts_and_its_own_header_does_not(start, own_origin, crowd):
    fence = start()
    for greeting, stated in GREETINGS:
        client = crowd.peer(fence.port, greeting=greeting)
        for _ in range(2):
            assert client.ask(FORGED)[1] == b"ok"
            assert client_seen(own_origin) == stated


def test_a_greeting_may_be_split_across_reads(start, own_origin, crowd):
    fence = start()
    for greeting, stated in GREETINGS:
        opened = crowd.plain(fence.port)
        for piece in (greeting[:3], greeting[3:14], greeting[14:]):
            opened.sendall(piece)
            # The same event loop answers this, so it has read the piece by then.
            fence.admin("/healthz")
        if crowd.context:
            opened = crowd.context.wrap_socket(opened, server_hostname="site.test")
        with Peer(opened) as client:
            assert client.ask(FORGED)[1] == b"ok"
        assert client_seen(own_origin) == stated


def test_only_a_trusted_proxy_is_believed(start, own_origin, crowd):
    fence = start()
    for greeting in (text("192.0.2.1"), binary("192.0.2.1")):
        answer_to(greeting + FORGED, crowd.plain(fence.port, "127.0.0.2"))
    assert not own_origin.heads
    assert crowd.peer(fence.port, "127.0.0.2").ask(FORGED)[1] == b"ok"
    assert client_seen(own_origin) == b"127.0.0.2"


def test_a_malformed_missing_or_unfinished_greeting_ends_the_connection(start, own_origin, crowd):
    fence = start(limits={"head_timeout": 2, "drain_timeout": 0.1})
    for sent in MALFORMED:
        assert status_of(answer_to(sent, crowd.plain(fence.port))) == 400
    assert answer_to(b"PROXY TC", crowd.plain(fence.port)) == b""
    wait_until(lambda: fence.metric("connections") == 0)
    assert not own_origin.heads
    assert fence.messages.count("must send the PROXY protocol's greeting") == 1


@pytest.mark.parametrize("greeting", [text("192.0.2.1"), binary("192.0.2.1")], ids=["1", "2"])
def test_without_the_setting_a_greeting_logs_one_hint(start, own_origin, crowd, greeting):
    fence = start(proxy_protocol=False)
    for _ in range(3):
        answer_to(greeting + request(), crowd.plain(fence.port))
    fence.stop()
    assert not own_origin.heads
    assert fence.messages.count("set `proxy_protocol: true`") == 1


def test_a_connection_that_is_reset_before_it_is_accepted_is_dropped(start, own_origin, crowd):
    fence = start()
    fence.process.send_signal(signal.SIGSTOP)
    try:
        gone = Peer.to(fence.port)
        gone.send(binary("192.0.2.1") + request())
        gone.reset()
    finally:
        fence.process.send_signal(signal.SIGCONT)
    assert crowd.peer(fence.port, greeting=text("192.0.2.2")).ask(request())[1] == b"ok"
    fence.stop()
    assert len(own_origin.heads) == 1
    assert "PROXY protocol" not in fence.messages


def test_a_full_server_refuses_a_greeting_until_it_has_room(start, own_origin, crowd):
    fence = start(limits={"connections": 1, "drain_timeout": 0.1})
    own_origin.answer(b"")
    busy = crowd.peer(fence.port, greeting=text("192.0.2.1"))
    busy.send(request())
    wait_until(lambda: own_origin.heads)
    answer = b""
    # With TLS, the reset may come before `connect` returns.
    with suppress(ConnectionError):
        answer = answer_to(text("192.0.2.2") + request(), crowd.plain(fence.port))
    assert answer[9:12] == (b"" if crowd.context else b"503")
    busy.socket.shutdown(socket.SHUT_RDWR)
    wait_until(lambda: fence.metric("connections") == 0)
    own_origin.restart()
    assert crowd.peer(fence.port, greeting=text("192.0.2.2")).ask(request())[1] == b"ok"


@pytest.mark.parametrize("option", ["send-proxy", "send-proxy-v2 proxy-v2-options crc32c"])
def test_behind_haproxy(start, own_origin, crowd, tmp_path, option):
    haproxy, fence, port = program("haproxy"), start(), free_port()
    config = tmp_path / "haproxy.cfg"
    check = "check inter 100ms" + (" check-ssl verify none" if crowd.context else "")
    config.write_text(
        f"""
        listen site
            mode tcp
            timeout connect 20s
            timeout client 20s
            timeout server 20s
            timeout check 20s
            bind 127.0.0.1:{port}
            option httpchk GET /check
            server fence 127.0.0.1:{fence.port} {option} check-send-proxy {check}
        """.rstrip(" ")
    )
    with running([haproxy, "-db", "-f", config], port):
        wait_until(lambda: sum(b"GET /check" in head for head in own_origin.heads) >= 4)
        assert crowd.peer(port, "127.0.0.7").ask(FORGED)[1] == b"ok"
    (head,) = (head for head in own_origin.heads if head.startswith(b"GET / "))
    assert b"X-Forwarded-For: 127.0.0.7\r\n" in head
    assert "PROXY protocol" not in fence.messages
