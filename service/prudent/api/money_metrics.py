"""Money in the metrics. It is read from the database, so every worker and replica reports the same."""

import asyncio
from collections.abc import Collection, Iterator
from math import inf
from time import monotonic
from weakref import WeakKeyDictionary

import structlog
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric

from prudent.errors import UnavailableError
from prudent.scoring.reads.reports import open_exposure, row_of
from prudent.scoring.reads.standings import Standing, standings
from prudent.scoring.service import Service

PATIENCE_SECONDS = 3.0  # Prometheus gives a scrape 10
# A reading that took longer than the first of these serves for the second.
SLOW_SECONDS, KEPT_SECONDS = 0.1, 5.0

# Corrections and voids can lower some sums, so those are gauges.
_GAUGES = {
    "payoff": "The sum of all payoffs",
    "observations": "Observations that are not void",
    "hostile_forecast": "How many of them the model expected to be the hostile response",
    "hostile_seen": "How many of them were",
    "exposure": "The most that open and overdue decisions can lose",
    "overdue_decisions": "Decisions that have lapsed, and still count as exposure",
}
_COUNTERS = {
    "decisions": "Decisions made",
    "lapses": "Decisions that had no outcome in time",
    "limits_passed": "Times that a user's balance fell past their loss limit",
    "new_users": "Ids seen for the first time",
}
_BUDGETS = {
    "left": "What a budget holds; with `by`, for its emptiest value",
    "amount": "What a budget holds when full",
}


class _Reading:
    """Scrapes that overlap share one."""

    def __init__(self, service: Service) -> None:
        self.good_until = inf
        self.task = asyncio.create_task(self._read(service))

    async def _read(self, service: Service) -> dict[str, Standing] | None:
        started, found = monotonic(), None
        try:
            found = await service.database.read(lambda session: standings(session, service.catalog))
        except UnavailableError:
            pass
        except Exception:  # the other metrics are most needed when something is broken
            structlog.get_logger().exception("money_metrics_failed")
        slow = found is not None and monotonic() - started > SLOW_SECONDS
        self.good_until = monotonic() + KEPT_SECONDS * slow
        return found


_readings: WeakKeyDictionary[Service, _Reading] = WeakKeyDictionary()


async def families(service: Service, games: Collection[str] | None) -> list[Metric]:
    """Of these games, or of all. If the database does not answer, only `prudent_money_up`, which is 0."""
    if service not in _readings or _readings[service].good_until <= monotonic():
        _readings[service] = _Reading(service)
    task = _readings[service].task
    await asyncio.wait([task], timeout=PATIENCE_SECONDS)
    found = task.result() if task.done() else None
    up = GaugeMetricFamily(
        "prudent_money_up", "1 if the money metrics could be read", float(found is not None)
    )
    return [up, *_describe({name: s for name, s in (found or {}).items() if games is None or name in games})]


def _describe(games: dict[str, Standing]) -> Iterator[Metric]:
    values = {
        game: vars(row_of(sums)) | {"exposure": open_exposure(sums), "overdue_decisions": sums.overdue}
        for game, (sums, _) in games.items()
    }
    for kind, meanings in (GaugeMetricFamily, _GAUGES), (CounterMetricFamily, _COUNTERS):
        for name, meaning in meanings.items():
            family = kind(f"prudent_{name}", meaning, labels=["game"])
            for game, own in values.items():
                family.add_metric([game], own[name])
            yield family
    for name, meaning in _BUDGETS.items():
        family = GaugeMetricFamily(f"prudent_budget_{name}", meaning, labels=["game", "budget", "by"])
        for game, standing in games.items():
            for level in standing.budgets:
                family.add_metric([game, level.name, level.by or ""], getattr(level, name))
        yield family
