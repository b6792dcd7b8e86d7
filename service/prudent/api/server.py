"""Running the workers."""

import os
import signal
import socket
import sys
import tempfile

import structlog
import uvicorn

from prudent.api import logs
from prudent.api.protocol import Protocol
from prudent.errors import InvalidError
from prudent.settings import Settings
from prudent.store.backends.database import backend_for
from prudent.store.schema import migrate


def run(settings: Settings) -> None:
    """Migrate, then serve until told to stop."""
    settings.refuse_open_port()
    _check_port(settings.host, settings.port)
    backend = backend_for(settings.database_url, settings.database_timeout)
    migrate(backend)
    logs.configure(settings.log_format)
    # Workers read their settings from the environment.
    os.environ["PRUDENT_DATABASE_URL"] = settings.database_url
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
    with tempfile.TemporaryDirectory(prefix="prudent-metrics-") as folder:
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            "prudent.api.app:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            lifespan="on",
            http=Protocol,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,  # longer than a proxy's usual 60 s, so that the proxy closes first
            timeout_graceful_shutdown=settings.shutdown_timeout,
            # Also how long a worker that dies during its check goes unreplaced, so keep it short.
            timeout_worker_healthcheck=10,
        )


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InvalidError(
            "cannot_listen", f"Cannot listen on {host}:{port}: {cause}. See --host and --port"
        ) from None
