"""What every serving process sets up for itself."""

import asyncio
import ctypes
import gc
import logging
import os
import platform
import sys
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvloop

from crawlfence.runtime.sockets import allow_many_files
from crawlfence.telemetry.output import LineWriter, MessageHandler

_M_ARENA_MAX = -8


def run_process(main: Coroutine[Any, Any, None]) -> None:
    allow_many_files()
    _share_one_heap()
    # Reloads, feeds and scrapes run in threads, and a request should not wait 5 ms for its turn.
    sys.setswitchinterval(0.0002)
    messages = LineWriter(2)
    logging.basicConfig(level=logging.WARNING, handlers=[MessageHandler(messages)], force=True)
    logging.getLogger("crawlfence").setLevel(logging.INFO)
    try:
        with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
            runner.get_loop().set_default_executor(
                ThreadPoolExecutor(4, initializer=_lower_priority)
            )
            runner.run(main)
    finally:
        messages.close()


def _share_one_heap() -> None:
    """glibc gives each thread a heap, and each heap keeps what its largest job has freed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _lower_priority() -> None:
    """Lowers this thread's priority. Outside Linux, that would slow the whole process."""
    if sys.platform == "linux":
        os.nice(10)


def tune_memory() -> None:
    """Stops the garbage collector from scanning the catalog and modules. Call after start-up."""
    gc.freeze()
    # Freeing one large block teaches glibc to keep such memory, not fault it in for every body.
    bytes(8 << 20)
    gc.set_threshold(10_000, 10, 10)
