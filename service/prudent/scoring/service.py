"""Everything that can be asked of Prudent, whoever asks: a route, the console or a command."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import Any, TypeVar

from prudent.core.game import Game
from prudent.schemas.replies import (
    BatchCounts,
    Corrected,
    Decided,
    DecisionItem,
    HistoryItem,
    Observation,
    Page,
    Recommendation,
    Recorded,
    StoredGame,
    User,
)
from prudent.schemas.requests import (
    Correction,
    NewDecision,
    NewObservation,
    Paging,
    UserFilter,
    UserObservation,
)
from prudent.scoring import correct, cursors, decide, erasure, games, history, lists, record, views
from prudent.scoring.batcher import STRIDE, Batcher
from prudent.scoring.catalog import Catalog, Games, LiveGame
from prudent.scoring.folding import Bookmarks
from prudent.scoring.reader import Reader
from prudent.scoring.writer import Writer
from prudent.settings import Settings
from prudent.store.backends.database import Database, backend_for
from prudent.store.backends.session import Session

T = TypeVar("T")

# How long deleting a game waits for its rows to go, before leaving the rest to the background.
PURGE_SECONDS = 5.0


class Service:
    """One worker's view of a database. It connects on first use."""

    def __init__(self, settings: Settings) -> None:
        self.database = Database(backend_for(settings.database_url, settings.database_timeout))
        self.catalog = Catalog()
        self.bookmarks = Bookmarks()
        self.writer = Writer(self.database, self.catalog, self.bookmarks, limit=settings.queue_limit)
        self.reader = Reader(self.database, self.catalog, self.bookmarks, limit=settings.queue_limit)
        self.queues: list[Batcher[Any, Any]] = [self.writer.queue, *self.reader.lanes]

    async def close(self) -> None:
        for queue in self.queues:
            await queue.drain()
        await self.database.close()

    async def read(self, name: str, work: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Run `work(session, game, *arguments)` on one moment of the database."""

        async def read(session: Session) -> T:
            return await work(session, (await self.catalog.current(session))[name], *arguments)

        return await self.database.read(read)

    # Scoring

    async def recommend(
        self,
        name: str,
        user_ids: Sequence[str],
        offers: Sequence[str] | None = None,
        stake: float | None = None,
    ) -> list[Recommendation]:
        game, profiles = await self.reader.profiles(name, user_ids)
        terms = game.scorer.terms(offers, stake)
        recommendations = []
        for profile in profiles:
            recommendations.append(views.recommendation(game, profile, terms))
            if len(recommendations) % STRIDE == 0:
                await asyncio.sleep(0)
        return recommendations

    def record(self, name: str, user_id: str, sent: NewObservation) -> Awaitable[tuple[Recorded, bool]]:
        return self.writer.submit(name, [(user_id, sent.id)], record.record, user_id, sent)

    def record_batch(self, name: str, batch: Sequence[UserObservation]) -> Awaitable[BatchCounts]:
        return self.writer.submit(name, [(row.user_id, row.id) for row in batch], record.record_batch, batch)

    def decide(self, name: str, user_id: str, sent: NewDecision) -> Awaitable[tuple[Decided, bool]]:
        return self.writer.submit(name, [(user_id, sent.id)], decide.decide, user_id, sent)

    def correct(self, name: str, user_id: str, sent: Correction) -> Awaitable[Corrected]:
        return self.writer.submit(name, [(user_id, sent.id)], correct.correct, user_id, sent)

    def erase(self, name: str, user_id: str) -> Awaitable[None]:
        return self.writer.submit(name, [(user_id, None)], erasure.erase, user_id)

    # Lists

    def history(self, name: str, user_id: str, paging: Paging) -> Awaitable[Page[HistoryItem]]:
        return self.read(name, history.page, user_id, paging, self.bookmarks)

    def log(self, name: str, paging: Paging) -> Awaitable[Page[Observation]]:
        return self.read(name, lists.log, paging)

    def decisions(self, name: str, user_id: str | None, paging: Paging) -> Awaitable[Page[DecisionItem]]:
        return self.read(name, lists.decisions, user_id, paging)

    def users(self, name: str, wanted: UserFilter) -> Awaitable[Page[User]]:
        return self.read(name, lists.users, wanted)

    # Games

    def games(self) -> Awaitable[Games]:
        return self.database.look_up(self.catalog.current)

    async def list_games(self, paging: Paging) -> Page[StoredGame]:
        [after] = cursors.decode(paging.cursor, "games", [""])
        rows = [game for name, game in sorted((await self.games()).items()) if name > after]
        return await cursors.page(
            rows,
            paging.limit,
            "games",
            lambda g: [g.name],
            lambda g: games.stored(g.name, g.revision, g.scorer.game),
        )

    def get_game(self, name: str, revision: int | None = None) -> Awaitable[StoredGame]:
        async def get(session: Session, game: LiveGame) -> StoredGame:
            wanted = revision or game.revision
            return games.stored(name, wanted, (await game.scorer_at(session, wanted)).game)

        return self.read(name, get)

    def put_game(
        self,
        name: str,
        game: Game,
        *,
        if_match: Collection[str] | None = None,
        if_none_match: Collection[str] | None = None,
    ) -> Awaitable[tuple[StoredGame, bool]]:
        async def put(session: Session) -> tuple[StoredGame, bool]:
            current = await self.catalog.current(session)
            return await games.put(
                session, current, name, game, if_match=if_match, if_none_match=if_none_match
            )

        return self.database.write(put, alone=True)

    async def delete_game(self, name: str, confirm: str | None) -> None:
        async def retire(session: Session) -> int:
            return await games.retire(session, await self.catalog.current(session), name, confirm)

        await self.purge(await self.database.write(retire, alone=True), PURGE_SECONDS)

    async def purge(self, game_id: int, seconds: float = math.inf) -> None:
        """Delete a retired game's rows, a chunk a transaction."""
        deadline = time.monotonic() + seconds
        after: str | None = ""
        while after is not None and time.monotonic() < deadline:
            after = await self.database.write(partial(erasure.purge_chunk, game_id=game_id, after=after))
