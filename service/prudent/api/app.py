"""Putting a worker together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog

from prudent.api import meters, metrics
from prudent.api.gate import Gate
from prudent.api.routes import (
    audit,
    bulk_log,
    business,
    console,
    docs,
    games,
    history,
    keys,
    limits,
    operations,
    scoring,
)
from prudent.api.warm_up import warm_up
from prudent.errors import UnavailableError
from prudent.pace import calm_collector
from prudent.scoring.service import Service
from prudent.settings import Settings

# Tried in this order, so the busiest come first.
ROUTES = [
    *scoring.routes,
    *history.routes,
    *games.routes,
    *limits.routes,
    *bulk_log.routes,
    *business.routes,
    *audit.routes,
    *keys.routes,
    *operations.routes,
    *console.routes,
]
ROUTES += docs.routes_about(ROUTES)
# Their batches read the catalog anyway, and check the caller against it.
for route in scoring.routes:
    route.confirms_caller = route.takes_caller


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Gate]:
    """A worker. The database must have been migrated."""
    service = Service(settings)
    service.writer.on_commit = metrics.TRANSACTION_REQUESTS.observe
    gate = Gate(ROUTES, service, settings)
    warm_up()
    with suppress(UnavailableError):
        await service.games()
    calm_collector()
    tasks = [
        asyncio.create_task(work) for work in (service.refresher.run(), _watch(service), _share_metrics())
    ]
    structlog.get_logger().info("ready")
    yield gate
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    await service.close()


async def _watch(service: Service) -> None:
    while True:
        for queue in service.queues:
            queue.expire()
        metrics.QUEUE_DEPTH.set(len(service.writer.queue), ("write",))
        metrics.QUEUE_DEPTH.set(sum(map(len, service.reader.lanes)), ("read",))
        await asyncio.sleep(0.25)


async def _share_metrics() -> None:
    while meters.shared_folder():
        await meters.share()
        await asyncio.sleep(0.25)
