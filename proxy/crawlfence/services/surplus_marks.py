"""Marks in the state folder for the origins that have sent surplus bytes.

With them, other workers and the next start need not risk a visitor's page to find that out again.
"""

import asyncio
from collections.abc import Callable, Collection
from hashlib import sha256

from crawlfence.state import StateFolder
from crawlfence.web.origin.pool import OriginPool

KEPT_FOR = 7 * 24 * 3600


class SurplusMarks:
    """Each origin has a file of its own, so workers cannot overwrite each other's marks."""

    def __init__(self, state: StateFolder, pools: Callable[[], Collection[OriginPool]]) -> None:
        self._state = state
        self._pools = pools
        self._marked: set[str] = set()

    async def share(self) -> None:
        """Saves what this process has seen, and follows what others have."""
        names = {pool: _name_of(pool) for pool in self._pools() if pool.origin.keep_alive}
        recent = await asyncio.to_thread(self._recent_among, names.values())
        self._marked |= recent
        for pool, name in names.items():
            if name in recent:
                pool.note_surplus()
            elif pool.has_sent_surplus and name not in self._marked:
                # Only once, so that a mark can grow old, and the operator can delete it.
                self._marked.add(name)
                await asyncio.to_thread(self._state.write, name, {"origin": str(pool.origin)})

    def _recent_among(self, names: Collection[str]) -> set[str]:
        return {name for name in names if self._state.age_of(name) < KEPT_FOR}


def _name_of(pool: OriginPool) -> str:
    return f"surplus/{sha256(ascii(str(pool.origin)).encode()).hexdigest()[:16]}"
