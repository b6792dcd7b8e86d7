"""Running seeded scenarios against a service in this process."""

import asyncio
import random
from decimal import Decimal

from prudent.schemas.requests import RecommendationBatch, UserObservation
from prudent.scoring.jobs.check import check
from prudent.scoring.service import Service
from prudent.settings import Settings
from prudent.store.schema import migrate


def play(database_url, scenario, seeds=1):
    """Each seed gets a game's name of its own. Afterwards every profile must equal its log."""

    async def run():
        service = Service(Settings(database_url=database_url))
        migrate(service.database.backend)
        try:
            for seed in range(seeds):
                await scenario(service, f"game-{seed}", random.Random(seed))
            await service.refresher.catch_up()
            report = await check(service, lambda _: None)
        finally:
            await service.close()
        assert (report.differences, report.outdated) == ([], 0)
        assert report.observations > 0

    asyncio.run(run())


async def recommend(service, name, user_ids):
    steps = service.recommend_many(name, RecommendationBatch(user_ids=user_ids))
    return [given async for step in steps for given in step]


def trust(user_ids, times=60):
    return [
        UserObservation(user_id=u, response="accept", learn_only=True) for u in user_ids for _ in range(times)
    ]


def total(amounts):
    return float(sum(Decimal(repr(amount)) for amount in amounts))
