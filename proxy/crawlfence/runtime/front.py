"""The listeners that face traffic, in this process."""

import asyncio
import logging
import ssl
from collections.abc import Iterator
from time import monotonic

from crawlfence.admin.public_path import PublicPath
from crawlfence.admin.server import AskAdmin
from crawlfence.core.metrics import Metric, Series
from crawlfence.runtime.sockets import Sockets
from crawlfence.services.surplus_marks import SurplusMarks
from crawlfence.services.wiring import Services
from crawlfence.settings.loading import Config
from crawlfence.settings.referrers import bundled_referrers
from crawlfence.shield.messages import Orders, Report
from crawlfence.shield.origins import OriginKey
from crawlfence.tasks import SharedTasks
from crawlfence.telemetry.output import LineWriter
from crawlfence.telemetry.recorder import Recorder
from crawlfence.web.descriptors import max_clients
from crawlfence.web.forward_auth import ForwardAuth
from crawlfence.web.gate import Gate
from crawlfence.web.guard import AskCapacity, Guards
from crawlfence.web.proxy import Proxy
from crawlfence.web.server.listener import Listener

_FEW_CONNECTIONS = 1000
log = logging.getLogger(__name__)


class LocalFront:
    """Serves the traffic in this process. `Supervisor` has the same methods, for workers."""

    def __init__(
        self,
        services: Services,
        sockets: Sockets,
        ask_admin: AskAdmin,
        ask: AskCapacity | None = None,
    ) -> None:
        """A worker gives `ask`, since the origins' capacities are in the main process."""
        self._services = services
        self._sockets = sockets
        self._tasks = SharedTasks()
        self._surplus = SurplusMarks(services.state, lambda: services.snapshot.pools.values())
        self._log = LineWriter(1, shared=services.config.settings.workers > 1)
        count = services.tally.count
        self._recorder = recorder = Recorder(
            services.tally,
            self._log.write,
            bundled_referrers(),
            lambda: services.snapshot.engine,
            visit_key=services.shield_memory.address_key,
        )
        self._gate = Gate(
            lambda: services.snapshot, services.robots.fetch_uncached, services.tdmrep.exists, count
        )
        self._max_clients = max_clients(sockets)
        self._guards = Guards(
            self._gate.current, ask or self._ask_own_capacity, services.tally, self._max_clients
        )
        self._proxy = Proxy(self._gate, self._guards, recorder, count)
        handlers = {
            "listen": self._proxy.handle,
            "forward_auth.listen": ForwardAuth(self._gate, recorder).handle,
        }
        self._listeners = {
            name: Listener(
                handlers[name],
                self._gate.current,
                count,
                services.batch,
                max_clients=self._max_clients,
                faces_visitors=name == "listen",
            )
            for name in sockets
        }
        self._public_path = PublicPath(self._gate.current, ask_admin, handlers["listen"])
        self._open_admin_path(services.config)
        services.tally.gauges.append(self._gauges)

    async def start(self) -> None:
        if self._max_clients < self._services.config.settings.limits.connections:
            log.log(
                logging.WARNING if self._max_clients < _FEW_CONNECTIONS else logging.INFO,
                "The limit on open files leaves room for %d connections; raise it for more.",
                self._max_clients,
            )
        await self._surplus.share()
        for name, listener in self._listeners.items():
            tls = self._services.config.tls if name == "listen" else None
            if tls is not None:
                tls.sni_callback = self._use_current_certificate
            await listener.open(self._sockets[name], tls)
        self._tasks.repeat(self._begin_second, every=1)
        self._tasks.repeat(self._surplus.share, every=1)

    def is_serving(self) -> bool:
        return True

    async def switch_to(self, config: Config) -> None:
        """Applies a configuration, or raises ConfigError and changes nothing."""
        self._open_admin_path(config)
        await self._services.apply(config)
        self._guards.update()

    async def collect(self) -> None:
        """Brings every count into this process's tally."""
        self._guards.catch_up()
        self._recorder.catch_up()
        dropped, self._log.dropped = self._log.dropped, 0
        self._services.tally.events[Metric.LOG_LINES_DROPPED,] += dropped

    async def release(self) -> None:
        """Lets the requests that wait for the application's start go on, and all later ones."""
        self._proxy.release()

    async def drain(self, seconds: float) -> None:
        await asyncio.gather(*(listener.drain(seconds) for listener in self._listeners.values()))
        await self._guards.close()
        await self._tasks.close()
        await self._surplus.share()
        self._recorder.catch_up()
        await asyncio.to_thread(self._log.close)

    async def _begin_second(self) -> None:
        self._recorder.begin_second()

    def _open_admin_path(self, config: Config) -> None:
        """Until a configuration has `admin.path`, requests go straight to the proxy."""
        if config.settings.admin.path is not None:
            self._listeners["listen"].handle = self._public_path.handle

    async def _ask_own_capacity(self, key: OriginKey, report: Report) -> Orders:
        return self._services.origins.hear(key, None, report, monotonic())

    def _use_current_certificate(
        self, handshake: ssl.SSLObject | ssl.SSLSocket, name: str | None, first: ssl.SSLContext
    ) -> None:
        handshake.context = self._services.config.tls or first

    def _gauges(self) -> Iterator[tuple[Series, float]]:
        yield (Metric.WORKERS,), 1
        yield (Metric.HELD_REQUESTS,), self._gate.held.total()
        if "listen" in self._listeners:
            yield from self._guards.gauges()
        for listener in self._listeners.values():
            yield (Metric.CONNECTIONS,), len(listener.clients)
