"""Runs the logs through worker processes, and merges their counts."""

import asyncio
import gc
import mmap
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field

from crawlfence.errors import InputError
from crawlfence.reports.logs.blocks import MAX_BLOCK_BYTES, LogFiles
from crawlfence.reports.logs.parsing import LineCount
from crawlfence.reports.traffic.counts import Counts, SomeCounts
from crawlfence.reports.traffic.evaluator import Options
from crawlfence.reports.traffic.partitions import PARTITIONS
from crawlfence.reports.traffic.spool import Piece, Spool
from crawlfence.reports.traffic.worker import Worker
from crawlfence.services.wiring import Services
from crawlfence.settings.loading import Config
from crawlfence.verify.feeds.copies import FeedCopy

# Beyond this, the one process that reads the files cannot keep the others busy.
MAX_DEFAULT_JOBS = 8
Progress = Callable[[str, int, int | None], None]
"""Takes the stage, how much of it is done, and out of how much."""


@dataclass
class Run:
    """One pass over the logs."""

    files: LogFiles
    options: Options
    jobs: int | None
    lines: LineCount = field(default_factory=LineCount)
    failed_lists: list[str] = field(default_factory=list)
    """The address lists that could not be updated."""

    def count(self, configs: Sequence[Config], new_counts: Callable[[], SomeCounts]) -> SomeCounts:
        """Reads the logs, and returns the counts of all their lines."""
        settings = configs[0].settings
        if self.options.dns and settings.offline and not settings.dns.servers:
            raise InputError("Offline, --dns needs `dns.servers` in the configuration.")
        jobs = self.jobs or min(os.cpu_count() or 1, MAX_DEFAULT_JOBS)
        total = new_counts()
        with _progress_bar() as progress, tempfile.TemporaryFile() as file:
            progress("Updating address lists", 0, None)
            lists, self.failed_lists = asyncio.run(current_lists(configs))
            pairs = zip(configs, lists, strict=True)
            configs = [config.with_latest_names(copies.get) for config, copies in pairs]
            buffers = [mmap.mmap(-1, MAX_BLOCK_BYTES) for _ in range(2 * jobs)]
            worker = Worker(configs, lists, self.options, new_counts, Spool(file), buffers)
            # What is loaded stays, and what is counted has no cycles, so collecting is wasted work.
            gc.freeze()
            gc.set_threshold(100_000)
            pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), worker.start)
            try:
                partitions = _read(self, pool, worker, total, progress)
                _replay(partitions, pool, worker, total, progress)
                total.finish(worker.spool, configs[0])
            except BrokenExecutor:
                raise InputError("A worker process was killed. Try fewer --jobs.") from None
            finally:
                worker.spool.is_abandoned.value = True
                pool.shutdown(cancel_futures=True)
        return total


async def current_lists(configs: Sequence[Config]) -> tuple[list[dict[str, FeedCopy]], list[str]]:
    """Each configuration's address lists, and the names of those that could not be updated."""
    copies: list[dict[str, FeedCopy]] = []
    failed: set[str] = set()
    for config in configs:
        async with Services(config) as services:
            feeds = services.feeds
            for name, copy in copies[0].items() if copies else ():
                if not copy.is_seed:
                    feeds.adopt(name, copy)
            await asyncio.gather(*feeds.refresh_due())
            copies.append({name: held for name in feeds.sources if (held := feeds.copy(name))})
            failed.update(feeds.errors)
    return copies, sorted(failed)


def _read(
    run: Run, pool: Executor, worker: Worker[SomeCounts], total: Counts, progress: Progress
) -> list[list[Piece]]:
    """Has the workers read every block. Returns the pieces of each partition."""
    running: deque[tuple[str, Future[tuple[LineCount, SomeCounts, list[list[Piece]]]]]] = deque()
    partitions: list[list[Piece]] = [[] for _ in range(PARTITIONS)]
    lines_in: Counter[str] = Counter()

    def collect() -> None:
        file, reading = running.popleft()
        lines, counts, spooled = reading.result()
        lines.samples = [each._replace(line=lines_in[file] + each.line) for each in lines.samples]
        lines_in[file] += lines.lines
        run.lines.merge(lines)
        total.merge(counts)
        for number, pieces in enumerate(spooled):
            partitions[number] += pieces
        progress(f"Reading: {run.lines.lines:,} lines", run.files.position, run.files.size)

    for number, (file, data, fields_line) in enumerate(run.files.blocks()):
        buffer = number % len(worker.buffers)
        worker.buffers[buffer][: len(data)] = data
        running.append((file, pool.submit(worker.read, file, buffer, len(data), fields_line)))
        if len(running) == len(worker.buffers):
            collect()
    while running:
        collect()
    return partitions


def _replay(
    partitions: list[list[Piece]],
    pool: Executor,
    worker: Worker[SomeCounts],
    total: Counts,
    progress: Progress,
) -> None:
    """Has the workers replay every partition. The longest go first, so that all end together."""
    spooled_bytes = sum(size for pieces in partitions for _, _, size in pieces)
    longest_first = sorted(filter(None, partitions), key=len, reverse=True)
    running = deque(pool.submit(worker.replay, pieces) for pieces in longest_first)
    while running:
        if wait([running[0]], timeout=0.1).done:
            total.merge(running.popleft().result())
        progress("Replaying in order of time", worker.spool.bytes_read.value, spooled_bytes)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    import rich.progress
    from rich.console import Console

    # Redrawn in `update`, because rich's refresh thread would not survive the fork.
    bar = rich.progress.Progress(console=Console(stderr=True), auto_refresh=False, transient=True)
    task, drawn_at = bar.add_task("Starting", total=None), 0.0

    def update(stage: str, done: int, total: int | None) -> None:
        nonlocal drawn_at
        if time.monotonic() - drawn_at > 0.1:
            drawn_at = time.monotonic()
            bar.update(task, description=stage, completed=done, total=total, refresh=True)

    with bar:
        yield update
