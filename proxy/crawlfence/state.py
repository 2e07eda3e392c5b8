"""The state folder: copies of lists and robots.txt files, the shield's memory, bans and overrides.

A write is all or nothing, and no fault here stops the proxy.
"""

import logging
import math
import os
import shutil
import time
from collections.abc import Container
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import orjson

FORMAT = 1
_ABANDONED_AFTER = 600
_CHECKSUM_BYTES = 32
log = logging.getLogger(__name__)


class Instance(NamedTuple):
    """What tells one of a user's proxies from another."""

    name: str
    """Its configuration file, or else its origin."""
    listen: str


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".", suffix=".tmp", delete=False) as file:
        try:
            file.write(data)
            file.flush()
            os.fchmod(file.fileno(), 0o600 if private else 0o644)
            os.fsync(file.fileno())
            os.replace(file.name, path)
        finally:
            Path(file.name).unlink(missing_ok=True)


class StateFolder:
    """Reads and writes named JSON records in the state folder. A write says if it succeeded."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path = path
        self.failing = False
        self._read_only = read_only

    def prepare(self, instance: Instance) -> None:
        """Reports an unwritable folder now, and clears away what a killed process left."""
        self.write("format", {"instance": list(instance)})
        with suppress(OSError):
            for leftover in self.path.glob("**/.*.tmp"):
                if leftover.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                    leftover.unlink()

    def part_for(self, instance: Instance) -> Path:
        """Where one of several instances keeps its own files. The first keeps them at the top."""
        own = self.path / "instances" / sha256(os.fsencode(instance.name)).hexdigest()[:16]
        # One of the two may change, and it is still the same instance.
        first = (self.read("format") or {}).get("instance")
        is_first = not isinstance(first, list) or any(each in first for each in instance)
        return self.path if is_first and not os.path.exists(own) else own

    def read(self, name: str) -> dict[str, Any] | None:
        try:
            record = orjson.loads(self._file(name).read_bytes())
        except OSError:
            return None
        except ValueError:
            record = None
        if isinstance(record, dict) and record.get("format") == FORMAT:
            return record
        self.report_damage(name)
        return None

    def read_packed(self, name: str) -> tuple[dict[str, Any], memoryview] | None:
        """The record and the data that `write_packed` saved."""
        try:
            content = self._file(name, "bin").read_bytes()
        except OSError:
            return None
        view = memoryview(content)
        if sha256(view[_CHECKSUM_BYTES:]).digest() == content[:_CHECKSUM_BYTES]:
            end = content.index(b"\n", _CHECKSUM_BYTES)
            record = orjson.loads(view[_CHECKSUM_BYTES:end])
            if record["format"] == FORMAT:
                return record, view[end + 1 :]
        self.report_damage(name, "bin")
        return None

    def report_damage(self, name: str, kind: str = "json") -> None:
        file = self._file(name, kind)
        log.warning("Ignoring %s, which is damaged; it will be replaced.", file)

    def keep_copy(self, name: str) -> None:
        """Keeps a damaged record beside its place, since it may hold what the operator typed."""
        if not self._read_only:
            with suppress(OSError):
                shutil.copy(self._file(name), self._file(name, "damaged"))

    def write(self, name: str, record: dict[str, Any], *, private: bool = False) -> bool:
        return self._write(self._file(name), orjson.dumps({"format": FORMAT, **record}), private)

    def write_packed(self, name: str, record: dict[str, Any], data: bytes) -> bool:
        """Saves a checksum, a record, and data that is too large for JSON, in one file."""
        line = orjson.dumps({"format": FORMAT, **record}) + b"\n"
        checksum = sha256(line)
        checksum.update(data)
        return self._write(self._file(name, "bin"), b"".join((checksum.digest(), line, data)))

    def _write(self, file: Path, content: bytes, private: bool = False) -> bool:
        if self._read_only:
            return False
        try:
            write_atomically(file, content, private=private)
        except OSError as error:
            if not self.failing:
                log.warning(
                    "Cannot write to the state folder %s: %s. Address lists, robots.txt and the "
                    "shield's memory will not outlive this process; set state_dir to a writable "
                    "folder.",
                    self.path,
                    error.strerror,
                )
            self.failing = True
            return False
        self.failing = False
        return True

    def has(self, name: str) -> bool:
        return os.path.exists(self._file(name))

    def age_of(self, name: str) -> float:
        """Seconds since a record was written. It is infinite if there is none."""
        try:
            return time.time() - self._file(name).stat().st_mtime
        except OSError:
            return math.inf

    def write_if_room(self, name: str, record: dict[str, Any], room: int) -> bool:
        """Replaces a record, or adds it if its folder holds fewer than `room`."""
        with suppress(OSError):
            if not self.has(name) and len(os.listdir(self._file(name).parent)) >= room:
                return False
        return self.write(name, record)

    def keep_newest(self, folder: str, count: int, protected: Container[str]) -> None:
        """Deletes all but a folder's `count` newest records. Protected ones are always kept."""
        if self._read_only:
            return
        with suppress(OSError):
            files = (self.path / folder).glob("*.json")
            others = [file for file in files if f"{folder}/{file.stem}" not in protected]
            if len(others) > count:
                for file in sorted(others, key=lambda file: file.stat().st_mtime)[:-count]:
                    file.unlink()

    def _file(self, name: str, kind: str = "json") -> Path:
        return self.path / f"{name}.{kind}"
