"""Cuts log files into blocks of whole lines, each of which can be parsed on its own."""

import bz2
import gzip
import lzma
import os
import stat
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from io import BufferedIOBase, BufferedReader
from typing import NamedTuple, cast

from crawlfence.errors import InputError
from crawlfence.reports.logs.w3c import FIELDS_MARK

BLOCK_BYTES = 4 * 1024 * 1024
"""The counts of each block are sent to the main process, so smaller ones are slower."""
_CHUNK_BYTES = 256 * 1024
MAX_BLOCK_BYTES = BLOCK_BYTES + _CHUNK_BYTES
MAX_LINE = 64 * 1024
STDIN = "-"
_COMPRESSIONS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZSTD = b"\x28\xb5\x2f\xfd"


class Block(NamedTuple):
    """Whole lines from one log file."""

    file: str
    data: bytes
    fields_line: str = ""
    """The W3C header that is in force where the block begins."""


class LogFiles:
    """The log files to read, which may be compressed."""

    def __init__(self, names: Sequence[str]) -> None:
        """A file that overlapping patterns name twice is read once."""
        found = {name: os.fstat(0) if name == STDIN else os.stat(name) for name in names}
        distinct = {(info.st_dev, info.st_ino): name for name, info in found.items()}
        self.names = list(distinct.values())
        sized = all(stat.S_ISREG(info.st_mode) for info in found.values())
        self.size = sum(found[name].st_size for name in self.names) if sized else None
        self.position = 0
        """How much of `size` has been read."""
        self.damaged: dict[str, str] = {}
        """Files that could not be read to their end, and why."""

    def blocks(self) -> Iterator[Block]:
        for name in self.names:
            with nullcontext(sys.stdin.buffer) if name == STDIN else open(name, "rb") as opened:
                file, start = cast(BufferedReader, opened), self.position
                for block in self._blocks_of("stdin" if name == STDIN else name, file):
                    self.position = start + file.tell() if self.size else 0
                    yield block

    def _blocks_of(self, name: str, file: BufferedReader) -> Iterator[Block]:
        fields_line = ""
        for data in _whole_lines(self._chunks(name, file)):
            yield Block(name, data, fields_line)
            if b"#" in data and FIELDS_MARK.encode() in data:
                # Anywhere but at the start of a line, it is a client's text.
                for line in data.decode("utf-8-sig", "replace").split("\n"):
                    if line.startswith(FIELDS_MARK):
                        fields_line = line

    def _chunks(self, name: str, file: BufferedReader) -> Iterator[bytes]:
        start = file.peek(8)
        if start.startswith(_ZSTD):
            raise InputError(f"{name} is in Zstandard: use `zstdcat FILE | crawlfence replay -`.")
        stream: BufferedIOBase = file
        for magic, decompressed in _COMPRESSIONS.items():
            if start.startswith(magic):
                stream = decompressed(file)  # type: ignore[operator]
        try:
            # Unlike `read`, this returns all the data before the damage in a truncated archive.
            while chunk := stream.read1(_CHUNK_BYTES):
                yield chunk
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            self.damaged[name] = str(error)


def _whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if len(pending) >= BLOCK_BYTES:
            if end := pending.rfind(b"\n") + 1 or pending.rfind(b"\r") + 1:
                yield bytes(memoryview(pending)[:end])
                del pending[:end]
            # Enough of an endless line is kept, at four bytes a character, to show it as too long.
            del pending[4 * (MAX_LINE + 1) :]
    if pending:
        yield bytes(pending)
