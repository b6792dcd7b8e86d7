"""The console's reads, rationed so that looking never crowds out scoring.

They use two connections at most: one for brief reads, and one on which long reads take turns.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from prudent.errors import UnavailableError
from prudent.scoring.engine.catalog import SYSTEM, Caller
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.service import Service
from prudent.store import game_scans
from prudent.store.backends.session import Session

type Scan[T] = Callable[[Session, LiveGame, Folds], Awaitable[T]]

# A read of up to this many users, or rows of one user, is brief. Its result is never kept.
BRIEF = 5000
# A long scan's result is good for this many times what it took. After that it is shown once more while
# the next scan runs, unless it is too old to be of use.
KEPT_PER_SECOND = 20
TOO_OLD_SECONDS = 600
WAIT_SECONDS = 30


class Aged[T](NamedTuple):
    value: T
    seconds: float = 0.0


@dataclass
class _Kept:
    value: Any = None
    taken_at: float = -float("inf")
    good_for: float = 0.0
    renewal: asyncio.Task[None] | None = None


class Rations:
    """One for each worker."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self._brief, self._long = asyncio.Lock(), asyncio.Lock()
        self._kept: dict[tuple[int, int, Scan[Any]], _Kept] = {}

    async def games(self, caller: Caller) -> list[LiveGame]:
        games = await self.service.games()
        games.confirm(caller)
        return [games[name] for name in sorted(games) if caller.sees(name)]

    async def read[T](
        self,
        caller: Caller,
        name: str,
        work: Callable[..., Awaitable[T]],
        *arguments: Any,
        long: bool = False,
    ) -> T:
        """Run `work(session, game, *arguments)` on one moment of the database, once it has its turn."""

        async def read(session: Session) -> T:
            games = await self.service.catalog.current(session)
            return await work(session, games.open(name, caller), *arguments)

        turn = self._long if long else self._brief
        try:
            async with asyncio.timeout(WAIT_SECONDS if long else 2 * self.service.database.backend.timeout):
                await turn.acquire()
        except TimeoutError:
            raise UnavailableError("overloaded", "The console is busy with other pages") from None
        try:
            return await self.service.database.read(read)
        finally:
            turn.release()

    async def is_large(self, caller: Caller, game: LiveGame) -> bool:
        return await self.read(
            caller, game.name, lambda session, _: game_scans.exceeds(session, game.id, BRIEF // game.weight)
        )

    async def scan[T](self, caller: Caller, game: LiveGame, scan: Scan[T]) -> Aged[T]:
        """A read of all of a game's users, or for a large game a recent one."""
        if not await self.is_large(caller, game):
            return Aged(await self.read(caller, game.name, scan, self.service.folds))
        live = {(other.id, other.changed_at) for other in self.service.catalog.cached.values()}
        self._kept = {key: kept for key, kept in self._kept.items() if key[:2] in live}
        kept = self._kept.setdefault((game.id, game.changed_at, scan), _Kept())
        age = time.monotonic() - kept.taken_at
        if age > kept.good_for:
            if kept.renewal is None or kept.renewal.done():
                kept.renewal = asyncio.create_task(self._renew(kept, game, scan))
                # If nobody waits for it, a failure shows as figures that grow old, and then as an error.
                kept.renewal.add_done_callback(lambda task: task.cancelled() or task.exception())
            if age > TOO_OLD_SECONDS:
                await asyncio.shield(kept.renewal)
        return Aged(kept.value, time.monotonic() - kept.taken_at)

    async def _renew(self, kept: _Kept, game: LiveGame, scan: Scan[Any]) -> None:
        # Callers share this, so it runs as none of them, and no refusal of it may name another game.
        async def timed(session: Session, current: LiveGame) -> None:
            started = time.monotonic()
            kept.value = await scan(session, current, self.service.folds)
            kept.taken_at, kept.good_for = started, KEPT_PER_SECOND * (time.monotonic() - started)

        await self.read(SYSTEM._replace(games=frozenset([game.name])), game.name, timed, long=True)
