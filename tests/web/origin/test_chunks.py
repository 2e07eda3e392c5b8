"""Spaces after a chunk's size end the reuse of a connection. Spaces in its data do not."""

import pytest

from crawlfence.web.origin.chunks import ChunkReader

LIKE_A_SIZE = b"\r\nabc \r\n"


@pytest.mark.parametrize(
    ("sent", "is_sloppy"),
    [
        (b"8\r\n%b\r\n0\r\n\r\n", False),
        (b"0008;name=value\r\n%b\r\n0\r\n\r\n", False),
        (b"8 \r\n%b\r\n0\r\n\r\n", True),
        (b"8\r\n%b\r\n0  \r\n\r\n", True),
    ],
)
def test_only_the_framing_can_be_sloppy_wherever_a_read_ends(sent, is_sloppy):
    sent %= LIKE_A_SIZE
    for cut in range(len(sent)):
        pieces = []
        reader = ChunkReader(pieces.append)
        reader.feed(sent[:cut])
        reader.feed(sent[cut:])
        assert (b"".join(pieces), reader.is_sloppy) == (LIKE_A_SIZE, is_sloppy)
        assert reader.has_ended
