import bz2
import gzip
import lzma
import os

import pytest

from crawlfence.errors import InputError
from crawlfence.reports.logs.blocks import BLOCK_BYTES, MAX_BLOCK_BYTES, LogFiles
from crawlfence.reports.logs.parsing import parse_block

TEXT = b"".join(b"line %d\n" % number for number in range(BLOCK_BYTES // 5))


def files_of(tmp_path, data):
    (tmp_path / "log").write_bytes(data)
    return LogFiles([str(tmp_path / "log")])


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_blocks_hold_whole_lines_whatever_the_compression(tmp_path, compress):
    files = files_of(tmp_path, compress(TEXT))
    blocks = [block.data for block in files.blocks()]
    assert len(blocks) == 3
    assert all(block.endswith(b"\n") and len(block) <= MAX_BLOCK_BYTES for block in blocks)
    assert b"".join(blocks) == TEXT
    assert (files.position, files.damaged) == (files.size, {})


def test_a_cut_off_archive_gives_what_it_has(tmp_path):
    files = files_of(tmp_path, gzip.compress(TEXT)[:50_000])
    read = b"".join(block.data for block in files.blocks())
    assert len(read) > 100_000 and TEXT.startswith(read)
    assert list(files.damaged) == files.names


def test_an_endless_line_is_one_unreadable_line(tmp_path):
    files = files_of(tmp_path, b"# a\n" + "\U0001f600".encode() * 2 * BLOCK_BYTES + b"\n# b\n")
    blocks = list(files.blocks())
    counts = [parse_block(block)[1] for block in blocks]
    assert max(len(block.data) for block in blocks) <= MAX_BLOCK_BYTES
    assert sum(count.lines for count in counts) == 3
    assert [s.problem for count in counts for s in count.samples] == ["it is longer than 64 KiB"]


def test_w3c_fields_carry_over_from_block_to_block_and_no_client_can_set_them(tmp_path):
    header = b"#Fields: date time cs-uri-stem cs(User-Agent)\r\n"
    line = b"2026-03-09 12:00:07 /a #Fields:x\r\n"
    count = BLOCK_BYTES // len(line) + 10_000
    files = files_of(tmp_path, header + line * count)
    parsed = [parse_block(block)[0] for block in files.blocks()]
    assert len(parsed) > 1
    assert sum(map(len, parsed)) == count


def test_a_file_named_twice_is_read_once(tmp_path):
    [name] = files_of(tmp_path, b"a\n").names
    os.symlink(name, tmp_path / "current")
    assert len(list(LogFiles([name, name, str(tmp_path / "current")]).blocks())) == 1


def test_zstandard_names_the_way_out(tmp_path):
    with pytest.raises(InputError, match="zstdcat"):
        list(files_of(tmp_path, b"\x28\xb5\x2f\xfd....").blocks())
