"""The one write path: every change to a user's rows goes through here, in a shared transaction."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from prudent.errors import InvalidError, PrudentError, UnavailableError
from prudent.pace import Pace
from prudent.scoring.engine import lapses
from prudent.scoring.engine.batcher import BATCH_ROWS
from prudent.scoring.engine.catalog import SYSTEM, Caller, Catalog, Games
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.ledger import ColdLogError, Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.nodes import NodeBatcher
from prudent.store import catalog, profiles
from prudent.store.backends.database import Database
from prudent.store.backends.session import Session
from prudent.store.rows import END, RowKey, UserKey

# A user id and, if the caller gave them, the id of an observation or decision, and its features.
Touch = tuple[str, str | None, Mapping[str, Any] | None]

# The most state that one write may hold, which bounds a worker's memory and the others' wait.
MAX_STATE_BYTES = 20 * 1024 * 1024
# Where transactions run side by side, each adds to one of this many rows of a day's totals.
STRIPES = 32


class _Write(Struct):
    game: str
    touches: Sequence[Touch]
    apply: Callable[..., Awaitable[Any]]
    arguments: tuple[Any, ...]
    caller: Caller
    patient: bool = False


class Writer:
    def __init__(self, database: Database, catalog: Catalog, folds: Folds, *, limit: int) -> None:
        self._database = database
        self._catalog = catalog
        self._folds = folds
        self._stripes = 1 if database.backend.writers == 1 else STRIPES
        self._warming = asyncio.Lock()
        self._returning: set[asyncio.Task[Any]] = set()
        self.queue = NodeBatcher[_Write, Any](
            database,
            self._commit,
            limit=limit,
            patience=database.backend.timeout * 2,
            width=database.backend.writers,
        )
        self.on_commit: Callable[[int], None] | None = None

    def submit[T](
        self,
        game: str,
        touches: Sequence[Touch],
        apply: Callable[..., Awaitable[T]],
        *arguments: Any,
        caller: Caller = SYSTEM,
    ) -> Awaitable[T]:
        """Run `apply(ledger, game, *arguments)` with the touched rows held. Answers once that is durable."""
        return self._enqueue(_Write(game, touches, apply, arguments, caller))

    def _enqueue(self, write: _Write) -> Awaitable[Any]:
        users, game = [touch[0] for touch in write.touches], self._catalog.cached.get(write.game)
        rows = min(BATCH_ROWS, len(users) * (game.weight if game else 1))
        return self.queue.lane(users).submit(write, rows or 1, users)

    async def _commit(self, database: Database, writes: list[_Write]) -> list[Any]:
        results = await database.write(lambda session: self._apply(session, writes, self._catalog.cached))
        if self.on_commit:
            self.on_commit(len(writes))
        for i, result in enumerate(results):
            if type(result) is ColdLogError:
                results[i] = task = asyncio.create_task(self._return_warm(writes[i], result))
                self._returning.add(task)
                task.add_done_callback(self._returning.discard)
        return results

    async def _return_warm(self, write: _Write, cold: ColdLogError) -> Any:
        """Fold the long log where it holds up no other write, for the bookmarks, and then queue again."""

        async def warm(session: Session) -> None:
            game = (await self._catalog.current(session)).open(write.game, write.caller)
            if profile := await profiles.get(session, game.id, cold.user_id):
                await self._folds.fold(session, game, profile, cold.position)

        async with self._warming:
            await self._database.read(warm)
        return await self._enqueue(replace(write, patient=True))

    async def _apply(self, session: Session, writes: list[_Write], games: Games) -> list[Any]:
        """`games` is seldom out of date, so that is checked in the round trip that takes the locks."""
        stamp = await session.fetch_ahead(catalog.STAMP)
        ledger = Ledger(session, {}, self._folds)
        ledger.purse.held = self._database.backend.writers == 1
        users: set[UserKey] = set()
        ids: set[RowKey] = set()
        results: list[Any] = []
        for write in writes:
            try:
                results.append(_admit(ledger, games, write, users, ids))
            except PrudentError as refusal:
                results.append(refusal)
        await ledger.lock(users)
        if await stamp() != [(games.stamp,)]:
            await session.rollback()
            await session.begin_write(alone=False)
            return await self._apply(session, writes, await self._catalog.current(session))
        await ledger.load(users, ids, erasing=games.erasing)
        cold, pace = await _catch_up(ledger, writes), Pace()
        for i, (write, game) in enumerate(zip(writes, results, strict=True)):
            if not isinstance(game, LiveGame):
                continue
            if game.weight > 1 and pace.is_due():
                await pace.rest()
            ledger.actor, ledger.patient = write.caller.name, write.patient
            try:
                for user_id, *_ in write.touches if cold else ():
                    if (game.id, user_id) in cold:
                        raise ColdLogError(user_id, END)
                results[i] = await write.apply(ledger, game, *write.arguments)
            except UnavailableError:
                raise
            except (PrudentError, ColdLogError) as refusal:
                results[i] = refusal
        await ledger.store(self._stripes)
        return results


def _admit(ledger: Ledger, games: Games, write: _Write, users: set[UserKey], ids: set[RowKey]) -> LiveGame:
    """Note what a write will need, unless its caller or its size rules it out."""
    game, touches = games.open(write.game, write.caller), write.touches
    most = MAX_STATE_BYTES // game.state_bytes
    if len(touches) > most and len({touch[0] for touch in touches}) > most:
        raise InvalidError(
            "batch_too_large", f"This game's profiles are large, so a batch takes {most:,} users", status=413
        )
    ledger.games[game.id] = game
    for user_id, row_id, sent in touches:
        users.add((game.id, user_id))
        if row_id is not None:
            ids.add((game.id, user_id, row_id))
        if sent and game.budgets_by:
            named = {by: sent[by] for by in game.budgets_by.values() if by in sent}
            with suppress(InvalidError):  # the write itself will say so
                ledger.purse.sent += game.buckets(game.features.check(named))
    return game


async def _catch_up(ledger: Ledger, writes: list[_Write]) -> set[UserKey]:
    """Returns the users who were left as they are, because a new model needs a long fold of their logs."""
    behind, cold = [], set()
    for key, profile in ledger.profiles.items():
        game = ledger.games[key[0]]
        if game.is_outdated(profile):
            awaited = (touch[0] for write in writes if write.patient for touch in write.touches)
            if ledger.is_cold(game, profile, END) and key[1] not in awaited:
                cold.add(key)
            else:
                behind.append(profile)
        elif profile.lapses_at <= ledger.now:
            behind.append(profile)
    if behind:
        await lapses.catch_up(ledger, behind)
    return cold
