"""Keep-alive connections to one origin. A request takes an idle one or opens a new one."""

import asyncio
import logging
import os
import ssl

from crawlfence.core.policy import Origin
from crawlfence.settings.schema import LimitSettings
from crawlfence.web.batch import Batch
from crawlfence.web.buffers import SmallReads
from crawlfence.web.origin.addresses import OriginAddresses
from crawlfence.web.origin.connection import OriginConnection, OriginError
from crawlfence.web.outbox import Outbox

MAX_IDLE = 512
IDLE_SECONDS = 30.0
TICK = 0.25
# Origins close idle connections after as little as two seconds, and a request that meets such a
# close is lost unless it can be sent again.
_SURELY_ALIVE = 1.0
log = logging.getLogger(__name__)


class OriginPool:
    """Opens, reuses and times out the connections to one origin."""

    def __init__(
        self, origin: Origin, limits: LimitSettings, batch: Batch, *, clients_use_tls: bool = False
    ) -> None:
        self.origin = origin
        self.limits = limits
        self.max_idle = MAX_IDLE
        self.reuses = origin.keep_alive
        self.has_sent_surplus = False
        self._addresses = OriginAddresses(origin.host)
        if origin.command is not None:
            self._addresses = OriginAddresses.loopbacks()
        self._tls = None
        if origin.scheme == "https":
            self._tls = ssl.create_default_context(cadata=origin.ca_certificates)
        self._needs_small_reads = clients_use_tls or self._tls is not None
        self._loop = batch.loop
        self._outbox = Outbox(batch)
        self._idle: list[OriginConnection] = []
        self._all: set[OriginConnection] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._keeps_idle = True

    def take(self, can_retry: bool) -> OriginConnection | None:
        idle = self._idle
        while idle and (can_retry or idle[-1].idle_seconds < _SURELY_ALIVE):
            connection = idle.pop()
            if connection.open and not connection.transport.is_closing():
                return connection
        return None

    async def dial(self) -> OriginConnection:
        try:
            async with asyncio.timeout(self.limits.connect_timeout):
                if self.origin.scheme == "unix":
                    path = self.origin.host
                    _, protocol = await self._loop.create_unix_connection(self._protocol, path)
                else:
                    protocol = await self._dial_tcp()
        except TimeoutError:
            raise OriginError("timeout", "connecting timed out") from None
        except ssl.SSLError as error:
            cause = getattr(error, "verify_message", None) or error.reason
            raise OriginError("connect", f"TLS failed: {cause}") from None
        except OSError as error:
            known = error.errno is not None and error.errno > 0
            cause = os.strerror(error.errno or 0) if known else error.strerror or str(error)
            raise OriginError("connect", cause or "the connection was closed") from None
        connection = protocol.protocol if isinstance(protocol, SmallReads) else protocol
        connection.on_surplus = self.note_surplus
        self._all.add(connection)
        if self._timer is None:
            self._timer = self._loop.call_later(TICK, self._tick)
        return connection

    def give_back(self, connection: OriginConnection) -> None:
        connection.is_in_doubt = False
        if connection.reusable and len(self._idle) < self.max_idle and self._keeps_idle:
            connection.used = True
            connection.idle_seconds = 0.0
            self._idle.append(connection)
        else:
            connection.close()
            self._all.discard(connection)

    def retire(self) -> None:
        """Closes idle connections now, and the others when their exchanges end."""
        self._keeps_idle = False
        while self._idle:
            self._idle.pop().close()

    def note_surplus(self) -> None:
        """Stops using connections again. The next surplus might come too late to be seen."""
        if self.has_sent_surplus:
            return
        log.warning(
            "The origin %s sent bytes after the end of a response, so one visitor could get "
            "another's. Each request gets a new connection. Set `origin_keep_alive: false`. Or "
            "correct the origin's Content-Length, delete `surplus` in state_dir, and restart.",
            self.origin,
        )
        self.distrust()
        for connection in self._all:
            if connection.is_in_doubt:
                connection.discard_response()

    def distrust(self) -> None:
        self.has_sent_surplus, self.reuses = True, False
        self.retire()

    def _protocol(self) -> OriginConnection | SmallReads[OriginConnection]:
        connection = OriginConnection(self._loop, self._outbox)
        return SmallReads(connection) if self._needs_small_reads else connection

    async def _dial_tcp(self) -> OriginConnection | SmallReads[OriginConnection]:
        origin, addresses = self.origin, await self._addresses.get()
        name = (origin.server_name or origin.host) if self._tls else None
        while True:
            address = addresses.pop(0)
            try:
                _, protocol = await self._loop.create_connection(
                    self._protocol, address, origin.port, ssl=self._tls, server_hostname=name
                )
                return protocol
            except (OSError, asyncio.CancelledError) as error:
                self._addresses.failed(address)
                if not addresses or isinstance(error, asyncio.CancelledError):
                    raise

    def _tick(self) -> None:
        """Checks every connection's time-out. This costs far less than a timer per request."""
        self._all = {connection for connection in self._all if connection.open}
        self._idle = [connection for connection in self._idle if connection.open]
        for connection in self._idle:
            connection.idle_seconds += TICK
            if connection.idle_seconds > IDLE_SECONDS:
                connection.close()
        limits = self.limits
        # A failure resumes its exchange at once, and that changes the set.
        for connection in list(self._all):
            if connection.progress.waiter is not None:
                connection.idle_seconds += TICK
                timeout = limits.stream_timeout if connection.status else limits.origin_timeout
                if connection.idle_seconds > timeout:
                    connection.fail("timeout", f"it was silent for {timeout:g} s")
        self._timer = self._loop.call_later(TICK, self._tick) if self._all else None
