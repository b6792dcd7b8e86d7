"""Random traffic through the service, on a clock that the test drives, and then through a replay."""

import asyncio
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from prudent.core.fields import DAY
from prudent.core.game import Game
from prudent.lab.agents import Agent
from prudent.lab.replay import Replay
from prudent.schemas.requests import NewDecision, NewObservation
from prudent.scoring.service import Service
from prudent.scoring.writes import decide
from prudent.settings import Settings
from prudent.store import rows
from prudent.store.schema import migrate
from tests.core import cases
from tests.lab.histories import START, in_fold_order

LABELS = {"country": ["DE", "FR", "XX", "de"], "card": ["1", "2", "3"]}


def random_game(random, kind):
    game = {**cases.game(random, kind), "features": cases.FEATURES, "decision_days": random.choice([2, 30])}
    payoffs = game["payoffs"]
    loss = max(1, -min(min(row.values()) for row in payoffs.values()))
    payoffs["nothing"] = dict.fromkeys(next(iter(payoffs.values())), 0)  # so that each decision has an offer
    game["loss_limit"], game["explore"] = 3 * loss, 0.3 if kind == "offers" else None
    if random.random() < 0.3:
        return Game(**game, on_lapse="release")
    budgets = {"all": {"amount": 4 * loss, "refill_days": 9}, "card": {"amount": 2.6 * loss, "by": "card"}}
    return Game(**game, budgets=budgets)


def random_orders(random, game, count=70):
    for i in range(count):
        offered_at = START + i * DAY // 4 + random.randrange(DAY // 8)
        features = {"score": random.uniform(-3, 10), "country": random.choice(LABELS["country"])}
        features = {name: value for name, value in features.items() if random.random() < 0.8}
        yield SimpleNamespace(
            id=str(i),
            user=random.randrange(8),
            response=random.choice(game.responses),
            stake=random.choice([1, 0.3, 2.55]),
            features={**features, "card": random.choice(LABELS["card"])},
            offered_at=offered_at,
            observed_at=offered_at + random.choice([0, random.randrange(6 * DAY)]),
        )


async def serve(service, name, orders, clock):
    events = [(order.offered_at, False, order) for order in orders]
    events += [(order.observed_at, True, order) for order in orders]
    for clock.now, is_outcome, order in sorted(events, key=lambda event: event[:2]):
        if is_outcome:
            await service.record(name, str(order.user), NewObservation(id=order.id, response=order.response))
        else:
            asked = NewDecision(id=order.id, stake=order.stake, features=order.features)
            order.reply, _ = await service.decide(name, str(order.user), asked)


def history_of(game, orders):
    def column(name):
        values = [order.features.get(name) for order in orders]
        return [LABELS[name].index(value) if value and name in LABELS else value for value in values]

    return in_fold_order(
        np.array([order.user for order in orders]),
        [game.responses.index(order.response) for order in orders],
        [order.observed_at for order in orders],
        {name: column(name) for name in cases.FEATURES},
        LABELS,
        offered_at=[order.offered_at for order in orders],
        stakes=[float(order.stake) for order in orders],
        offers=[game.offers.index(order.reply.decision.offer) for order in orders],
        probabilities=[order.reply.decision.probability if game.explore else 1.0 for order in orders],
    )


@pytest.mark.parametrize("kind", ["logloss", "habits", *cases.CONTEXTS])
def test_a_replay_gives_the_services_forecast_and_offer_for_every_row(kind, tmp_path, monkeypatch):
    clock, random = SimpleNamespace(now=START), Random(kind)
    monkeypatch.setattr(rows, "time", SimpleNamespace(time_ns=lambda: 1000 * clock.now))
    monkeypatch.setattr(decide, "_luck", Random(0).random)
    games = [random_game(random, kind) for _ in range(6)]
    traffic = [list(random_orders(random, game)) for game in games]

    async def serve_all():
        service = Service(Settings(database_url=f"sqlite:///{tmp_path}/prudent.db"))
        migrate(service.database.backend)
        try:
            for i, (game, orders) in enumerate(zip(games, traffic, strict=True)):
                await service.put_game(f"game-{i}", game)
                await serve(service, f"game-{i}", orders, clock)
        finally:
            await service.close()

    asyncio.run(serve_all())
    limits = set()
    for game, orders in zip(games, traffic, strict=True):
        replay = Replay(game, history_of(game, orders))
        forecasts = replay.forecast(Agent(game.model), look_ahead=True)
        books = replay.settle(forecasts.scores)
        for i, order in enumerate(sorted(orders, key=lambda order: (order.user, order.observed_at))):
            given = order.reply.recommendation
            assert forecasts.chance[i] == pytest.approx(given.forecast[order.response], rel=1e-9)
            assert forecasts.hostile_chance[i] == pytest.approx(given.forecast[game.hostile], rel=1e-9)
            assert [game.offers[offer] for offer in np.flatnonzero(~books.free[i])] == given.withheld
            was_drawn = game.explore and order.reply.decision.probability < 1 - game.explore
            assert (game.offers[books.offers[i]] == given.offer) != bool(was_drawn)
            limits |= set(given.withheld_by.values())
    assert limits > {"loss_limit"}
