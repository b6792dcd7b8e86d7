"""What the service tells Prometheus."""

from collections.abc import Collection, Iterable
from types import SimpleNamespace
from typing import Any

from prometheus_client import REGISTRY, generate_latest

from prudent.api import meters, money_metrics
from prudent.api.meters import Counter, Gauge, Histogram
from prudent.schemas.replies import Recommendation
from prudent.scoring.service import Service

REQUEST_SECONDS = Histogram(
    "prudent_request_seconds",
    "Time to answer a request",
    ["method", "route", "status"],
    (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
FAULTS = Counter("prudent_faults", "Requests that failed by a fault in Prudent")
FAULTS.add(0)  # an alert sees no rise in a series that begins at 1
TRANSACTION_REQUESTS = Histogram(
    "prudent_transaction_requests", "Requests that shared a transaction", [], (1, 4, 16, 64, 256, 1024)
)
QUEUE_DEPTH = Gauge("prudent_queue_depth", "Requests waiting for a batch", ["queue"])
OFFERS = Counter("prudent_offers", "Offers recommended on request; empty for none", ["game", "offer"])
WITHHELD = Counter("prudent_withheld", "Offers that a limit ruled out", ["game", "offer"])
CONFIDENCE = Histogram(
    "prudent_confidence", "Confidence behind each recommendation", ["game"], (0.2, 0.4, 0.6, 0.8, 0.9, 1)
)


def count_offers(recommendations: Iterable[Recommendation]) -> None:
    for recommendation in recommendations:
        game = recommendation.game
        OFFERS.series[game, recommendation.offer or ""][0] += 1
        CONFIDENCE.observe(recommendation.confidence, (game,))
        for offer in recommendation.withheld:
            WITHHELD.series[game, offer][0] += 1


async def render(service: Service, games: Collection[str] | None = None) -> bytes:
    """With `games`, only their own series: the service's totals would tell of the others."""
    families = await money_metrics.families(service, games)
    for meter, series in await meters.totals():
        if games is None:
            families.append(meter.family(series))
        elif "game" in meter.labels:
            place = meter.labels.index("game")
            families.append(
                meter.family({key: cells for key, cells in series.items() if key[place] in games})
            )
    if games is None and not meters.shared_folder():
        families += REGISTRY.collect()  # this process's memory and processor time
    collector: Any = SimpleNamespace(collect=lambda: families)
    return generate_latest(collector)
