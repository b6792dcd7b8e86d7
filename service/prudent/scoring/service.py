"""Everything that can be asked of Prudent, whoever asks: a route, the console or a command."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from prudent.core.game import Game
from prudent.errors import UnavailableError
from prudent.schemas import replies, requests
from prudent.schemas.replies import Page, Recommendation, StoredGame
from prudent.scoring.engine.batcher import Batcher
from prudent.scoring.engine.catalog import SYSTEM, Caller, Catalog, Games
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.reader import Reader
from prudent.scoring.engine.writer import Writer
from prudent.scoring.jobs import purge, refresh
from prudent.scoring.reads import cursors, listings, recommend
from prudent.scoring.writes import correct, decide, erase, games, overrides, record
from prudent.scoring.writes.games import UNGUARDED, Guard
from prudent.settings import Settings
from prudent.store import catalog, profiles
from prudent.store.backends.database import Database, backend_for
from prudent.store.backends.session import Session
from prudent.store.rows import clock

# How long deleting a game waits for its rows to go, before leaving the rest to the background.
PURGE_SECONDS = 5.0
_NO_TERMS = requests.ChoiceQuery()


class Service:
    """One worker's view of a database. It connects on first use."""

    def __init__(self, settings: Settings) -> None:
        self.database = Database(backend_for(settings.database_url, settings.database_timeout))
        self.catalog = Catalog()
        self.folds = Folds()
        self.writer = Writer(self.database, self.catalog, self.folds, limit=settings.queue_limit)
        self.reader = Reader(self.database, self.catalog, self.folds, limit=settings.queue_limit)
        self.refresher = refresh.Refresher(self.database, self.catalog, self.writer)
        self.queues: list[Batcher[Any, Any]] = [self.writer.queue, *self.reader.lanes]

    async def close(self) -> None:
        for queue in self.queues:
            await queue.drain()
        await self.database.close()

    async def read[T](self, name: str, work: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Run `work(session, game, *arguments)` on one moment of the database."""

        async def read(session: Session) -> T:
            return await work(session, (await self.catalog.current(session))[name], *arguments)

        return await self.database.read(read)

    async def change[T](self, caller: Caller, work: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Run `work(session, games, caller, *arguments)` as the only writer, to change a game or a key."""

        async def change(session: Session) -> T:
            current = await self.catalog.current(session)
            current.confirm(caller)
            return await work(session, current, caller, *arguments)

        return await self.database.write(change, alone=True)

    # Scoring

    def recommend(
        self, name: str, user_id: str, asked: requests.ChoiceQuery = _NO_TERMS, caller: Caller = SYSTEM
    ) -> Awaitable[Recommendation]:
        return recommend.one(self.reader, name, user_id, asked, caller)

    def recommend_many(
        self, name: str, asked: requests.RecommendationBatch, caller: Caller = SYSTEM
    ) -> AsyncIterator[list[Recommendation]]:
        return recommend.many(self.reader, name, asked, caller)

    def record(
        self, name: str, user_id: str, sent: requests.NewObservation, caller: Caller = SYSTEM
    ) -> Awaitable[tuple[replies.Recorded, bool]]:
        touches = ((user_id, sent.id, sent.features),)
        return self.writer.submit(name, touches, record.record, user_id, sent, caller=caller)

    def record_batch(
        self, name: str, batch: Sequence[requests.UserObservation], caller: Caller = SYSTEM
    ) -> Awaitable[replies.BatchCounts]:
        touches = [(row.user_id, row.id, row.features) for row in batch]
        return self.writer.submit(name, touches, record.record_batch, batch, caller=caller)

    def decide(
        self, name: str, user_id: str, sent: requests.NewDecision, caller: Caller = SYSTEM
    ) -> Awaitable[tuple[replies.Decided, bool]]:
        touches = ((user_id, sent.id, sent.features),)
        return self.writer.submit(name, touches, decide.decide, user_id, sent, caller=caller)

    def correct(
        self,
        name: str,
        user_id: str,
        sent: requests.Correction,
        caller: Caller = SYSTEM,
        key: str | None = None,
    ) -> Awaitable[replies.Corrected]:
        touches = ((user_id, sent.id, None),)
        return self.writer.submit(name, touches, correct.correct, user_id, sent, key, caller=caller)

    # Users

    async def erase(
        self, name: str, user_id: str, caller: Caller = SYSTEM, *, must_exist: bool = True
    ) -> bool:
        """Returns whether anything was held on the user."""
        if not self.catalog.cached.erasing:
            await self.change(caller, _start_erasing, name)
        touches = ((user_id, None, None),)
        return await self.writer.submit(name, touches, erase.erase, user_id, must_exist, caller=caller)

    def put_override(
        self, name: str, user_id: str, sent: requests.NewOverride, caller: Caller = SYSTEM
    ) -> Awaitable[tuple[replies.Override, bool]]:
        return self.writer.submit(name, ((user_id, None, None),), overrides.put, user_id, sent, caller=caller)

    def remove_override(self, name: str, user_id: str, caller: Caller = SYSTEM) -> Awaitable[None]:
        return self.writer.submit(name, ((user_id, None, None),), overrides.remove, user_id, caller=caller)

    async def get_override(self, name: str, user_id: str) -> replies.Override:
        return overrides.of(
            await self.read(name, lambda session, game: profiles.get(session, game.id, user_id))
        )

    async def history(self, name: str, user_id: str, paging: requests.Paging) -> Page[replies.HistoryItem]:
        await self._store_lapses(name, user_id)
        return await self.read(name, listings.history, user_id, paging, self.folds)

    async def decisions(
        self, name: str, user_id: str | None, wanted: requests.DecisionFilter
    ) -> Page[replies.DecisionItem]:
        if user_id is not None:
            await self._store_lapses(name, user_id)
        return await self.read(name, listings.decided, user_id, wanted)

    async def _store_lapses(self, name: str, user_id: str) -> None:
        """So that a user's lists never lag behind their recommendation."""

        async def is_due(session: Session) -> bool:
            game = (await self.catalog.current(session))[name]
            profile = await profiles.get(session, game.id, user_id)
            return profile is not None and profile.lapses_at <= clock()

        if await self.database.look_up(is_due):
            with suppress(UnavailableError):  # reads go on when writes cannot
                await self.refresher.store(name, [user_id])

    # Games

    def games(self) -> Awaitable[Games]:
        return self.database.look_up(self.catalog.current)

    async def list_games(self, paging: requests.Paging, caller: Caller = SYSTEM) -> Page[StoredGame]:
        [after] = cursors.decode(paging.cursor, "games", [""])
        rows = [
            game for name, game in sorted((await self.games()).items()) if name > after and caller.sees(name)
        ]
        return await cursors.page(
            rows,
            paging.limit,
            "games",
            lambda g: [g.name],
            lambda g: games.stored(g.name, g.revision, g.rules),
        )

    def get_game(self, name: str, revision: int | None = None) -> Awaitable[StoredGame]:
        async def get(session: Session, game: LiveGame) -> StoredGame:
            wanted = revision or game.revision
            return games.stored(name, wanted, (await game.scorer_at(session, wanted)).game)

        return self.read(name, get)

    def put_game(
        self, name: str, game: Game, caller: Caller = SYSTEM, guard: Guard = UNGUARDED
    ) -> Awaitable[tuple[StoredGame, bool]]:
        return self.change(caller, games.put, name, game, guard)

    async def delete_game(
        self, name: str, confirm: str | None, caller: Caller = SYSTEM, guard: Guard = UNGUARDED
    ) -> None:
        await purge.purge(
            self.database, await self.change(caller, games.retire, name, confirm, guard), PURGE_SECONDS
        )


async def _start_erasing(session: Session, current: Games, caller: Caller, name: str) -> None:
    """Tell every worker to look for marks from now on, before there is a first one to miss."""
    current.open(name, caller)
    if not current.erasing:
        catalog.start_erasing(session)
