"""A temporary database of simulated users, who were made the offers that Prudent recommended."""

import tempfile
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager

from prudent.console.demo.banking import ROUND, ROUNDS, Bank
from prudent.console.demo.shop import Shop
from prudent.scoring.service import Service
from prudent.settings import Settings
from prudent.store.rows import clock, set_clock_back
from prudent.store.schema import migrate

__all__ = ["ROUNDS", "play", "temporary_database"]


@contextmanager
def temporary_database() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="prudent-demo-") as folder:
        yield f"sqlite:///{folder}/demo.db"


async def play(database_url: str) -> AsyncGenerator[None]:
    """Fill an empty database, by living through the last seven weeks. Yields after each of ROUNDS."""
    service = Service(Settings.model_construct(database_url=database_url))
    migrate(service.database.backend)
    businesses = Bank(service), Shop(service)
    try:
        for round_ in range(ROUNDS):
            set_clock_back((ROUNDS - 1 - round_) * ROUND)
            for business in businesses:
                await business.play(round_, clock())
            await service.refresher.catch_up()
            yield
        await service.refresher.sweep()
    finally:
        set_clock_back(0)
        await service.close()
