"""What a worker does between requests: lapses, catching profiles up with their games, and clearing away."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import structlog

from prudent.core.fields import NEVER
from prudent.errors import NotFoundError, UnavailableError
from prudent.schemas.values import to_micros
from prudent.scoring.engine import presenting
from prudent.scoring.engine.catalog import Catalog
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.writer import Writer
from prudent.scoring.jobs.chunks import SIDE_BY_SIDE, first_chunk, users_at_once
from prudent.scoring.jobs.compact import compact
from prudent.scoring.jobs.purge import purge
from prudent.store import budgets, decisions, games, profiles
from prudent.store.backends.database import Database
from prudent.store.backends.session import Session
from prudent.store.rows import clock

log = structlog.get_logger()

Find = Callable[..., Awaitable[list[tuple[str, int]]]]

POLL_SECONDS = 0.5
# Looking for lapses scans the open decisions, so it rests this many times as long as it took, within bounds.
REST_FACTOR = 50
LONGEST_REST_SECONDS = 60.0
TIDY_SECONDS = 3600.0


class Refresher:
    """All that it goes by is in the database, so any worker finishes what another began."""

    def __init__(self, database: Database, catalog: Catalog, writer: Writer) -> None:
        self._database = database
        self._catalog = catalog
        self._writer = writer
        self._expired_until = NEVER

    async def run(self) -> None:
        """Until cancelled."""
        await asyncio.gather(
            _repeat(self.catch_up, POLL_SECONDS),
            _repeat(self.sweep, POLL_SECONDS, REST_FACTOR),
            _repeat(self.expire_overrides, 10 * POLL_SECONDS, REST_FACTOR),
            _repeat(self._tidy, TIDY_SECONDS),
        )

    def store(self, name: str, user_ids: Sequence[str]) -> Awaitable[int]:
        """Store these users as they are now. Gives the game's revision."""
        return self._writer.submit(name, [(user_id, None, None) for user_id in user_ids], _store, user_ids)

    async def catch_up(self) -> None:
        """Finish the changes and deletions of games."""
        for row in await self._database.look_up(games.unfinished):
            if row.name is None:
                await purge(self._database, row.id)
                continue
            with suppress(NotFoundError):  # deleted meanwhile
                game = (await self._database.look_up(self._catalog.current))[row.name]
                if await self._store_all(
                    game, partial(profiles.outdated, revision=game.revision), game.weight
                ):
                    await self._database.write(partial(_mark_refreshed, game=game))

    async def sweep(self) -> None:
        """Store the lapses of users who have not written since."""
        for game in list((await self._database.look_up(self._catalog.current)).values()):
            with suppress(NotFoundError):
                await self._store_all(game, partial(decisions.users_due, now=clock()), 1)

    async def expire_overrides(self) -> None:
        """Let lists catch up with the overrides that have run out since the last look."""
        since, now = self._expired_until, clock()

        def has_expired(user_id: str, stored: str) -> bool:
            until = presenting.override(user_id, stored).until
            return until is not None and since < to_micros(until) <= now

        for game in list((await self._database.look_up(self._catalog.current)).values()):
            after, find = "", partial(profiles.overrides, game_id=game.id, limit=users_at_once(game))
            while rows := await self._database.read(partial(find, after=after)):
                after = rows[-1][0]
                if expired := [row[0] for row in rows if has_expired(*row)]:
                    with suppress(NotFoundError):
                        await self.store(game.name, expired)
        self._expired_until = now

    async def _store_all(self, game: LiveGame, find: Find, weight: int) -> bool:
        """False if the game changed again, so that the next pass must start from the first user."""
        chunks, turn = self._chunks(game, find, weight), asyncio.Lock()

        async def store_some() -> bool:
            while True:
                async with turn:
                    chunk = await anext(chunks, None)
                if chunk is None or await self.store(game.name, chunk) != game.revision:
                    return chunk is None

        return all(await asyncio.gather(*(store_some() for _ in range(SIDE_BY_SIDE))))

    async def _chunks(self, game: LiveGame, find: Find, weight: int) -> AsyncIterator[list[str]]:
        after, find = "", partial(find, game_id=game.id, limit=users_at_once(game))
        while users := await self._database.read(partial(find, after=after)):
            more, after = len(users) == users_at_once(game), users[-1][0]
            while chunk := first_chunk(users, weight):
                yield chunk
                del users[: len(chunk)]
            if not more:
                return

    async def _tidy(self) -> None:
        """Drop the rows of budgets that are full again, and merge past days' totals."""

        async def drop_full(session: Session) -> None:
            for game in (await self._catalog.current(session)).values():
                for name, budget in game.budgets.items():
                    if budget.by is not None:
                        budgets.drop_full(session, game.id, name, budget.rate, clock())

        await self._database.write(drop_full)
        for game in list((await self._database.look_up(self._catalog.current)).values()):
            await compact(self._database, game.id, clock())


async def _repeat(job: Callable[[], Awaitable[None]], seconds: float, rest_factor: float = 0) -> None:
    rest = seconds
    while True:
        await asyncio.sleep(rest)
        started, rest = time.monotonic(), seconds
        try:
            await job()
            rest = max(seconds, min(LONGEST_REST_SECONDS, rest_factor * (time.monotonic() - started)))
        except UnavailableError:
            continue
        except Exception:
            log.exception("background_failed")
            rest = max(seconds, LONGEST_REST_SECONDS)


async def _store(ledger: Ledger, game: LiveGame, user_ids: Sequence[str]) -> int:
    for user_id in user_ids:
        profile = ledger.profiles[game.id, user_id]
        if profile.revision not in (0, game.revision) or profile.override:
            ledger.touch(profile)
    return game.revision


async def _mark_refreshed(session: Session, game: LiveGame) -> None:
    games.mark_refreshed(session, game.id, game.revision)
