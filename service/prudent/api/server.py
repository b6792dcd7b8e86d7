"""Running the workers."""

import os
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from typing import Any, cast

import structlog
import uvicorn
from uvicorn.supervisors import Multiprocess

from prudent.api import logs, meters
from prudent.api.protocol import Connection
from prudent.errors import InvalidError, PrudentError
from prudent.settings import Settings, load
from prudent.store.backends.database import backend_for
from prudent.store.schema import migrate
lazy from prudent.api import app  # the parent has no need of the compiler

FAILED_STARTS = 3  # for each worker, with none serving meanwhile
# libuv accepts one connection for each listener in a turn of the loop, and a busy turn takes milliseconds.
LISTENERS = 8


def run(settings: Settings) -> None:
    """Migrate, then serve until told to stop."""
    settings.refuse_open_port()
    _check_port(settings.host, settings.port)
    backend = backend_for(settings.database_url, settings.database_timeout)
    migrate(backend)
    logs.configure(settings.log_format)
    # Workers read their settings from the environment.
    for name in ("database_url", "host", "port", "workers"):
        os.environ[f"PRUDENT_{name.upper()}"] = str(getattr(settings, name))
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    structlog.get_logger().info(
        "starting",
        url=f"http://{host}:{settings.port}",
        database=str(backend),
        workers=settings.workers,
        access="by key"
        if settings.has_keys
        else "trusted network"
        if settings.trust_network
        else "local only",
    )
    # Uvicorn raises the signal again once it has shut down. A clean stop is a success.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    config = uvicorn.Config(
        f"{__name__}:worker",
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        interface="asgi3",
        lifespan="on",
        http=cast(Any, Connection),
        ws="none",
        loop="asyncio:SelectorEventLoop" if sys.platform == "win32" else "auto",  # as psycopg needs
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=settings.shutdown_timeout,
        # Also how long a worker that dies during its check goes unreplaced, so keep it short.
        timeout_worker_healthcheck=10,
    )
    listener = config.bind_socket()
    listeners = [listener, *(listener.dup() for _ in range(LISTENERS - 1))]
    with suppress(KeyboardInterrupt):
        if settings.workers == 1:
            uvicorn.Server(config).run(listeners)
        else:
            with _metrics_folder():
                _Supervisor(config, listeners).run()


async def worker(scope: Any, receive: Any, send: Any) -> None:
    """What Uvicorn runs: only a lifespan, since each connection takes its requests straight to the gate."""
    await receive()
    async with AsyncExitStack() as stack:
        try:
            settings = load()
            logs.configure(settings.log_format)
            scope["state"]["answer"] = (await stack.enter_async_context(app.running(settings))).answer
        except Exception as error:
            structlog.get_logger().exception("start_failed", cause=str(error))
            return await send({"type": "lifespan.startup.failed"})  # type: ignore[no-any-return]
        await send({"type": "lifespan.startup.complete"})
        await receive()
    return await send({"type": "lifespan.shutdown.complete"})  # type: ignore[no-any-return]


class _Supervisor(Multiprocess):
    """Replaces a worker that dies, but gives up, with a failure, on workers that cannot start."""

    _deaths = 0
    _failed = False

    def keep_subprocess_alive(self) -> None:
        before, stopping = set(self.processes), self.should_exit.is_set()
        super().keep_subprocess_alive()
        if self._deaths and any(process.is_ready(1) for process in before.intersection(self.processes)):
            self._deaths = 0
        self._deaths += len(before.difference(self.processes))
        if not stopping and (self.should_exit.is_set() or self._deaths >= FAILED_STARTS * len(before)):
            self._failed = True
            self.should_exit.set()

    def run(self) -> None:
        super().run()
        if self._failed:
            raise PrudentError("cannot_start", "The workers cannot start. See the log, and the memory limit")


@contextmanager
def _metrics_folder() -> Iterator[None]:
    """A container with a read-only root has no temporary folder, but it has shared memory."""
    with ExitStack() as stack:
        for place in (None, "/dev/shm"):
            with suppress(OSError):
                folder = tempfile.TemporaryDirectory(None, "prudent-metrics-", place, True)
                os.environ[meters.FOLDER_VARIABLE] = stack.enter_context(folder)
                break
        else:
            structlog.get_logger().warning("metrics_not_shared", cure="Set TMPDIR to a writable folder")
        yield


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InvalidError(
            "cannot_listen", f"Cannot listen on {host}:{port}: {cause}. See --host and --port"
        ) from None
