"""The paper's game under two models. The same users play both, so that the models can be compared."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prudent.core.fields import DAY
from prudent.core.game import BANKING
from prudent.core.models import Adaptive
from prudent.lab import populations
from prudent.schemas.requests import (
    Correction,
    NewDecision,
    NewObservation,
    RecommendationBatch,
    UserObservation,
)
from prudent.schemas.values import to_time
from prudent.scoring.service import Service

GAMES = {"banking": BANKING, "banking-adaptive": BANKING.model_copy(update={"model": Adaptive()})}
USERS_EACH = 30
ROUNDS = 100
ROUND = DAY // 2
SEED = 1


class _Player(NamedTuple):
    user_id: str
    population: populations.Users
    number: int
    joins: int  # the first round played, so that some users are still new

    def respond(self, round_: int, offer: str | None) -> str:
        return self.population.respond(self.number, round_ - self.joins, offer)


class Bank:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._players = list(_players())

    async def play(self, round_: int, now: int) -> None:
        for name, game in GAMES.items():
            if round_ == 0:
                await self._service.put_game(name, game)
            if round_ < ROUNDS - 1:
                await self._observe(name, round_, now)
            else:
                await asyncio.gather(*(self._decide(name, player) for player in self._players))

    async def _observe(self, game: str, round_: int, now: int) -> None:
        playing = [player for player in self._players if player.joins <= round_]
        asked = RecommendationBatch(user_ids=[player.user_id for player in playing])
        offers = [given.offer async for part in self._service.recommend_many(game, asked) for given in part]
        ages = np.random.default_rng([SEED, round_]).integers(ROUND, size=len(playing)).tolist()
        batch = [
            UserObservation(
                user_id=player.user_id,
                id=_order(round_),
                offer=offer,
                response=player.respond(round_, offer),
                observed_at=to_time(now - age),
            )
            for player, offer, age in zip(playing, offers, ages, strict=True)
        ]
        await self._service.record_batch(game, batch)

    async def _decide(self, game: str, player: _Player) -> None:
        """The last offer goes on record. Some stay open, and some earlier orders turn out wrong."""
        service, user_id, last = self._service, player.user_id, ROUNDS - 1
        if player.number % 10 == 2:  # a chargeback
            await service.correct(game, user_id, Correction(id=_order(last - 2), response="cheat"))
        if player.number % 10 == 5:  # entered by mistake
            await service.correct(game, user_id, Correction(id=_order(last - 1), void=True))
        decided, _ = await service.decide(game, user_id, NewDecision(id=_order(last)))
        if player.number % 4 != 2:
            response = player.respond(last, decided.decision.offer)
            await service.record(game, user_id, NewObservation(id=_order(last), response=response))


def _players() -> Iterator[_Player]:
    seeds, early = np.random.SeedSequence(SEED).spawn(len(populations.POPULATIONS)), USERS_EACH // 3
    for name, seed in zip(populations.POPULATIONS, seeds, strict=True):
        population = populations.draw(name, USERS_EACH, ROUNDS, seed)
        for number in () if population.changes_id else range(USERS_EACH):  # a ring goes to the shop
            joins = max(0, number + 1 - early) * (ROUNDS - 3) // (USERS_EACH - early)
            yield _Player(f"{name}-{number + 1:02}", population, number, joins)


def _order(round_: int) -> str:
    return f"order-{round_ + 1}"
