"""Hands each line to its format, so one file or stream may mix several.

Every line is accounted for: it is a request, it is skipped because it holds none, or it is
unreadable.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import orjson

from crawlfence.reports.logs.blocks import MAX_LINE, Block
from crawlfence.reports.logs.bundled import FORMATS, why_unreadable
from crawlfence.reports.logs.entry import Entry, Lack, Unreadable
from crawlfence.reports.logs.haproxy import longest_agents
from crawlfence.reports.logs.json_lines import Record, read_record
from crawlfence.reports.logs.text_format import PlainReader, TextFormat
from crawlfence.reports.logs.w3c import FIELDS_MARK, field_names, read_w3c

MAX_SAMPLES = 10
_SAMPLE_LENGTH = 200
# Docker Compose, kubectl and syslog write a few words before the program's own line.
_JSON_START = re.compile(r'[^"{]{0,200}+(?=\{\s*")').match
_ISO_TIME = r"\d{4}-\d\d-\d\dT[\d:.+Z-]++"
_PREFIX = re.compile(
    r"(?:[\w.@-]++ ++\| |\[pod/\S++ )?+"  # Docker Compose, kubectl
    r"(?:<\d++>1 (?:\S++ ){5}- "  # RFC 5424
    rf"|(?:<\d++>)?(?:\w{{3}} ++\d++ [\d:]{{8}}|{_ISO_TIME}) (?:\S++ )??[^ :]++: "  # RFC 3164
    rf"|{_ISO_TIME} (?:std(?:out|err) F )?)?"  # Docker's --timestamps, containerd
)
_BYTE_ESCAPE = re.compile(r"(?<!\\)((?:\\\\)*+)\\x")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_CADDY_CONSOLE_TIME = re.compile(r"\d{4}/\d\d/\d\d [\d:.]+(?=\t)").search


class Sample(NamedTuple):
    """An example of an unreadable line, for the report."""

    file: str
    line: int
    problem: str
    text: str


@dataclass
class LineCount:
    """The number of lines that were read, skipped and unreadable."""

    lines: int = 0
    skipped: int = 0
    unreadable: int = 0
    unshown: int = 0
    """The requests that counted lines stand for, besides the one that each shows."""
    samples: list[Sample] = field(default_factory=list)
    lacking: Counter[Lack] = field(default_factory=Counter)
    """The lines that may leave out each thing."""
    longest_agents: set[str] = field(default_factory=set)
    """Of those that may be cut short."""

    @property
    def requests(self) -> int:
        return self.lines - self.skipped - self.unreadable + self.unshown

    def merge(self, other: "LineCount") -> None:
        self.lines += other.lines
        self.skipped += other.skipped
        self.unreadable += other.unreadable
        self.unshown += other.unshown
        self.lacking += other.lacking
        self.longest_agents = longest_agents(self.longest_agents | other.longest_agents)
        self.samples += other.samples[: MAX_SAMPLES - len(self.samples)]


def parse_block(
    block: Block, wanted: Collection[str] = (), text_format: TextFormat | None = None
) -> tuple[list[Entry], LineCount]:
    """The entries of a block, with the `wanted` headers where the format records them.

    With a `text_format`, no other is tried. Samples are numbered from the block's first line.
    """
    lines = _lines_of(block.data)
    entries: list[Entry] = []
    count = LineCount(len(lines))
    reader = _LineReader(block.fields_line, wanted, text_format)
    for number, line in enumerate(lines, 1):
        try:
            if len(line) > MAX_LINE:
                raise Unreadable(f"it is longer than {MAX_LINE // 1024} KiB")
            if entry := reader.read_plain(line) or reader.read(line):
                entries.append(entry)
        except Unreadable as problem:
            count.unreadable += 1
            if len(count.samples) < MAX_SAMPLES:
                why = "it is binary or UTF-16, not UTF-8 text" if "\0" in line else str(problem)
                count.samples.append(Sample(block.file, number, why, line[:_SAMPLE_LENGTH]))
    counts = [entry.count for entry in entries if not entry.referral]
    count.skipped = count.lines - count.unreadable - len(counts)
    count.unshown = sum(counts) - len(counts)
    lacking = [entry for entry in entries if entry.lacks]
    count.lacking.update([lack for entry in lacking for lack in entry.lacks])
    count.longest_agents = longest_agents({e.agent for e in lacking if "agent_end" in e.lacks})
    return entries, count


def _lines_of(data: bytes) -> list[str]:
    # Not `splitlines`, which also breaks at characters that a client can put in a JSON string.
    text = data.decode("utf-8-sig", "replace")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


class _LineReader:
    """Finds the format of each line. It tries that of the last line first."""

    def __init__(self, fields_line: str, wanted: Collection[str], given: TextFormat | None) -> None:
        self._wanted = wanted
        self._w3c_fields = field_names(fields_line)
        self._given = given
        self._formats = [given] if given else list(FORMATS)
        self._plain_reader_of = cache(lambda text_format: text_format.plain_reader(wanted))
        self._prefer(self._formats[0])

    def read(self, line: str) -> Entry | None:
        # Files that were joined bring their byte-order marks with them.
        line = line.strip("\r\n\ufeff")
        text = line.strip(" \t")
        if text[:1] in ("", "#"):
            if text.startswith(FIELDS_MARK):
                self._w3c_fields = field_names(text)
            return None
        if (inner := _inside_docker_record(text)) is not None:
            return self.read(inner)
        if self._given:
            # A value at the end may be empty, and then the space before it counts.
            return self._read_text(text, line)
        if text.startswith('{"'):
            return read_record(_parsed(text), self._wanted)
        if text in ("[", "{") or text.startswith(('[{"', '[{ "')):
            raise Unreadable("JSON needs one whole object on each line (use `jq -c`)")
        if start := _JSON_START(text):
            return self._read_json(start[0], text[start.end() :])
        if self._w3c_fields and '] "' not in text:
            return read_w3c(text, self._w3c_fields, self._wanted)
        return self._read_text(text)

    def _read_text(self, *spellings: str) -> Entry | None:
        if found := self._formats[0].match(spellings[0]):
            return self.read_plain(spellings[0]) or self._formats[0].read(found, self._wanted)
        bare = _PREFIX.sub("", spellings[0], count=1)
        texts = dict.fromkeys((*spellings, bare))
        for text_format in self._formats:
            for text in texts:
                if found := text_format.match(text):
                    if text_format is not self._formats[0]:
                        self._prefer(text_format)
                    return self.read_plain(text) or text_format.read(found, self._wanted)
        if self._given:
            raise Unreadable(f"it departs from --format {self._given.mismatch(bare)}")
        raise Unreadable(why_unreadable(bare))

    def _prefer(self, text_format: TextFormat) -> None:
        self.read_plain: PlainReader = self._plain_reader_of(text_format)
        self._formats.remove(text_format)
        self._formats.insert(0, text_format)

    def _read_json(self, prefix: str, text: str) -> Entry | None:
        record = _parsed(text)
        if prefix and (time := _CADDY_CONSOLE_TIME(prefix)):
            record |= {"ts": time[0].replace("/", "-"), "level": "", "msg": ""}
        return read_record(record, self._wanted)


def _inside_docker_record(text: str) -> str | None:
    """The program's own line, if this one is from Docker's log files."""
    if text[0] != "{" or '"stream"' not in text or '"log"' not in text:
        return None
    inner = _parsed(text).get("log")
    return inner if isinstance(inner, str) else None


def _parsed(text: str) -> Record:
    try:
        record: Record = orjson.loads(text)
    except orjson.JSONDecodeError:
        # nginx without `escape=json` writes `\x22`, which JSON lacks. It is undone later.
        if (mended := _BYTE_ESCAPE.sub(r"\1\\\\x", text)) != text:
            return _parsed(mended)
        raise Unreadable("it is not one whole JSON object") from None
    return record
