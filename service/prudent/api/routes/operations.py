"""Probes and metrics."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import PlainTextResponse

from prudent.api import metrics
from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routing import Calling, Routes, Scoring
from prudent.schemas.replies import Health

routes = Routes("Operations")


@routes.add("GET", "/healthz", Access.PROBE, response_model=Health)
async def liveness(service: Scoring) -> Reply:
    """The process answers, whatever the state of the database."""
    return json_reply(Health("ok"))


@routes.add("GET", "/readyz", Access.PROBE, response_model=Health)
async def readiness(service: Scoring) -> Reply:
    """The database answers too, and takes writes."""
    await service.games()
    await service.database.require_writable()
    return json_reply(Health("ok"))


@routes.add("GET", "/metrics", Access.OVERSEE, needs_database=False, response_class=PlainTextResponse)
async def prometheus_metrics(service: Scoring, caller: Calling) -> Reply:
    """Metrics of all of this server's workers."""
    return Reply(200, await metrics.render(service, caller.games), CONTENT_TYPE_PLAIN_0_0_4.encode())
