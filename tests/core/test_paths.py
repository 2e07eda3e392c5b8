import posixpath
import re
from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlfence.core.paths import canonical, decodings, may_be_under, readings, target_of


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/", "/"),
        ("/a/b.html?x=1&y=2", "/a/b.html?x=1&y=2"),
        ("/.well-known/a..b/...", "/.well-known/a..b/..."),
        ("/%70rivate/%7Ejo", "/private/~jo"),
        ("/caf%c3%a9", "/caf%C3%A9"),
        ("/café", "/caf%C3%A9"),
        ("/caf\udce9", "/caf%E9"),
        ("/\ud800", "/%EF%BF%BD"),
        ('/a b"|', "/a%20b%22%7C"),
        ("/*$^", "/%2A%24%5E"),
        ("/a%3fb%2cc,d", "/a%3Fb%2Cc,d"),
        ("/%252e%252e/a", "/%252e%252e/a"),
        ("/100%", "/100%"),
        ("/a?", "/a?"),
        ("/a;v=1/b", "/a;v=1/b"),
        ("/a?to=//b/../c%2fd", "/a?to=//b/../c%2Fd"),
        ("/a#/../b", "/a"),
        ("", "/"),
        ("?a", "/?a"),
    ],
)
def test_a_target_with_one_reading(target, expected):
    assert readings(target) == (expected,)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/a/../b", ("/a/../b", "/b")),
        ("/a/%2e%2E/b", ("/a/../b", "/b")),
        ("/../../b", ("/../../b", "/b")),
        ("/a/./b/.", ("/a/./b/.", "/a/b/")),
        ("/a/b/..?c=/../d", ("/a/b/..?c=/../d", "/a/?c=/../d")),
        ("//a///b", ("//a///b", "/a/b")),
        ("/a//../b", ("/a//../b", "/a/b", "/b")),
        ("/a%2fb", ("/a%2Fb",)),
        ("/a/..%2Fb", ("/a/..%2Fb", "/b")),
        ("/a\\..\\b", ("/a%5C..%5Cb", "/b")),
        ("/a/..;x=1/b", ("/a/..;x=1/b", "/b")),
        ("/a/../b/..%2Fc", ("/a/../b/..%2Fc", "/b/..%2Fc", "/c")),
    ],
)
def test_a_target_that_origins_read_differently(target, expected):
    assert readings(target) == expected


@pytest.mark.parametrize(
    ("url", "target"),
    [
        ("https://example.org:8443/a?b", "/a?b"),
        ("http://example.org?b=/c", "?b=/c"),
        ("http://[::1", ""),
        ("/go?to=http://example.org/a", "/go?to=http://example.org/a"),
        ("//a/b", "//a/b"),
    ],
)
def test_target_of(url, target):
    assert target_of(url) == target


def test_a_64_kb_target():
    assert readings("/a/.." * 13_000 + "/b")[-1] == "/b"


PARTS = ["/", "/", "/", ".", "..", "a", "b", "%2e", "%2F", "%5c", "\\", "%61", "%25", "é", "*", " "]
paths = st.lists(st.sampled_from(PARTS), max_size=14).map(lambda parts: "/" + "".join(parts))
anything = st.lists(
    st.sampled_from([*PARTS, ";", "?", "#", "%", "\ud800", "\udcff"]) | st.characters()
).map("".join)


@given(anything)
def test_readings_are_distinct_printable_paths_with_one_query(target):
    found = readings(target)
    assert len(set(found)) == len(found) > 0
    assert all(re.fullmatch(r"/[!-~]*", each) and not set(each) & set("*$^#\\") for each in found)
    assert len({each.partition("?")[1:] for each in found}) == 1
    assert not re.search(r"//|(/|%2F|%5C)\.\.?(/|%2F|%5C|;|$)", found[-1].partition("?")[0])


@pytest.mark.parametrize("form", ["/a{}b", "/a{}../b", "/a?b={}"])
def test_no_escape_is_read_differently_on_the_quick_path(form):
    for escape in (f"%{code:02{case}}" for code in range(256) for case in "Xx"):
        target = form.format(escape)
        # A fragment is dropped, but only on the slow path.
        assert readings(target) == readings(f"{target}#"), target


@pytest.mark.parametrize("delimiter", "/:@!&'()+,;=[]")
def test_each_escaped_delimiter_in_a_path_has_a_decoding(delimiter):
    assert decodings(f"/%C3%A9%{ord(delimiter):02X}b") == (f"/%C3%A9{delimiter}b",)


@given(paths)
def test_the_canonical_spelling_is_stable_and_keeps_the_bytes(path):
    spelt = canonical(path)
    assert canonical(spelt) == spelt == readings(path)[0]
    assert unquote_to_bytes(spelt) == unquote_to_bytes(path)


@given(paths)
def test_the_last_reading_is_the_file_that_a_lenient_server_opens(path):
    decoded = unquote_to_bytes(path).replace(b"\\", b"/")
    file = posixpath.normpath(b"/" + decoded.lstrip(b"/"))
    resolved = readings(path)[-1]
    opened = re.sub(rb"[/\\]+", b"/", unquote_to_bytes(resolved))
    assert opened.rstrip(b"/") == file.rstrip(b"/")
    assert readings(resolved) == (resolved,)


@pytest.mark.parametrize(
    "target",
    [
        "/ops/fence",
        "/ops/fence?x",
        "/OPS/Fence/x",
        "//ops///fence",
        "/ops\\fence\\x",
        "/%6Fps%2f%46ence",
        "/ops/%2525252566ence",
        "/ops/%25%36%36ence",
        "/ops;a/fence;b/x",
        "/;a%2Fb/ops/fence",
        "/;%5C.a%2Fops/fence",
        "/ops/fence%3Bx",
        "/ops/fence%3Fx",
        "/ops/fence%00.png",
        "/ops/fence.%20/x",
        "/./ops/./fence",
        "/a%2Fb/../ops/fence",
        "/a//../ops/b/..;/fence",
        "/ops/fence/../../page",
        "http://example.org/ops/fence",
    ],
)
def test_a_spelling_of_a_folder_is_under_it(target):
    assert may_be_under(target, "/ops/Fence")


@pytest.mark.parametrize(
    "target",
    [
        "*",
        "/ops",
        "/ops/fences",
        "/ops/fence.html",
        "/blog/ops/fence",
        "/blog/ops/fence;jsessionid=1",
        "/?next=/ops/fence",
        "/login?next=/../ops/fence",
        "http://ops/fence",
    ],
)
def test_a_neighbour_of_a_folder_is_not_under_it(target):
    assert not may_be_under(target, "/ops/fence")


@given(st.lists(st.sampled_from(["/", "/", "%2F", "%5C", ".", "..", "%2e", ";", "a", "b", "%62"])))
def test_whatever_a_rule_would_find_in_a_folder_is_under_it(parts):
    target = "/" + "".join(parts)
    spellings = [each for reading in readings(target) for each in (reading, *decodings(reading))]
    if any(f"{each}/".startswith("/b/") for each in spellings):
        assert may_be_under(target, "/b")
