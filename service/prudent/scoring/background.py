"""What a worker does between requests: catching profiles up with their games, and purging deleted games."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

import structlog

from prudent.errors import NotFoundError, UnavailableError
from prudent.scoring.catalog import LiveGame
from prudent.scoring.erasure import CHUNK_USERS, first_chunk
from prudent.scoring.ledger import Ledger
from prudent.scoring.service import Service
from prudent.store import queries
from prudent.store.backends.session import Row, Session
from prudent.store.rows import clock

log = structlog.get_logger()

POLL_SECONDS = 0.5
# Finding lapsed decisions scans every profile, and only lists wait for it.
LAPSE_SWEEP_SECONDS = 3600.0


async def keep_up(service: Service) -> None:
    """Runs until cancelled. The state is in the database, so any worker finishes what another began."""
    sweep_at = time.monotonic() + POLL_SECONDS
    while True:
        await asyncio.sleep(POLL_SECONDS)
        try:
            sweep = time.monotonic() >= sweep_at
            await catch_up(service, every_game=sweep)
            if sweep:
                sweep_at = time.monotonic() + LAPSE_SWEEP_SECONDS
        except (UnavailableError, NotFoundError):
            continue  # the database is away, or the game was deleted meanwhile
        except Exception:
            log.exception("background_failed")
            await asyncio.sleep(60)


async def catch_up(service: Service, *, every_game: bool = False) -> None:
    rows = await service.database.look_up(lambda session: session.fetch(queries.UNFINISHED_GAMES))
    unfinished: dict[int, str | None] = dict(rows)
    for game_id, name in unfinished.items():
        if name is None:
            await service.purge(game_id)
    if unfinished or every_game:
        for game in (await service.games()).values():
            if every_game or game.id in unfinished:
                await _refresh(service, game)


async def _refresh(service: Service, game: LiveGame) -> None:
    after = ""
    while chunk := first_chunk(await service.database.read(partial(_outdated, game=game, after=after))):
        revision = await service.writer.submit(
            game.name, [(user_id, None) for user_id in chunk], _store, chunk
        )
        if revision != game.revision:
            return  # changed again: the next pass starts from the first user
        after = chunk[-1]

    async def finish(session: Session) -> None:
        session.run(queries.MARK_REFRESHED, the_id=game.id, the_revision=game.revision)

    await service.database.write(finish)


async def _outdated(session: Session, game: LiveGame, after: str) -> list[Row]:
    return await session.fetch(
        queries.OUTDATED_USERS,
        the_game_id=game.id,
        current=game.revision,
        now=clock(),
        after_user_id=after,
        limit=CHUNK_USERS,
    )


async def _store(ledger: Ledger, game: LiveGame, user_ids: Sequence[str]) -> int:
    for user_id in user_ids:
        profile = ledger.profiles[game.id, user_id]
        if 0 < profile.revision < game.revision:
            ledger.touch(profile)
    return game.revision
