"""Reads a chunked response body, and its trailers."""

from collections.abc import Callable

from httptools import HttpParserError, HttpResponseParser

from crawlfence.web.headers import HOP_BY_HOP, lines_named

MAX_FRAMING_BYTES = 256 * 1024
_CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
_NOT_A_TRAILER = lines_named((*HOP_BY_HOP, "content-length", "transfer-encoding"))


class ChunkReader:
    """It has a parser of its own, because a callback for trailers would slow down every head."""

    def __init__(self, on_body: Callable[[bytes], None]) -> None:
        self.trailers = b""
        self.has_ended = False
        self.is_sloppy = False
        """A chunk's size was followed by spaces."""
        self.has_surplus = False
        self._on_body = on_body
        self._framing_bytes = 0
        self._parser: HttpResponseParser | None = _new_parser(self, forgives_spaces=True)
        # A parser skips the chunks' data, so a second one is quicker than a search for spaces.
        self._strict_parser = _new_parser(None, forgives_spaces=False)

    def feed(self, data: bytes) -> None:
        """Raises HttpParserError."""
        assert self._parser is not None
        self._framing_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except HttpParserError:
            if not self.has_ended:
                raise
            self.has_surplus = True
        if not (self.is_sloppy or self.has_surplus):
            try:
                self._strict_parser.feed_data(data)
            except HttpParserError:
                self.is_sloppy = True
        if self._framing_bytes > MAX_FRAMING_BYTES:
            raise HttpParserError(f"its trailers exceed {MAX_FRAMING_BYTES} bytes")
        if self.has_ended:
            # The parser refers to us, and the cycle would keep both until a collection.
            self._parser = None

    # Called by the parser.

    def on_message_begin(self) -> None:
        if self.has_ended:
            raise HttpParserError("bytes after the response")

    def on_header(self, name: bytes, value: bytes) -> None:
        if not _NOT_A_TRAILER.match(b"\r\n%b:" % name):
            self.trailers += b"%b: %b\r\n" % (name, value)

    def on_body(self, piece: bytes) -> None:
        self._framing_bytes = 0
        self._on_body(piece)

    def on_message_complete(self) -> None:
        self.has_ended = True


def _new_parser(reader: ChunkReader | None, *, forgives_spaces: bool) -> HttpResponseParser:
    parser = HttpResponseParser(reader)
    parser.set_dangerous_leniencies(
        lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=forgives_spaces
    )
    parser.feed_data(_CHUNKED_HEAD)
    return parser
