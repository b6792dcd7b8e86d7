"""What the console reads, rationed so that looking never crowds out scoring.

It uses two connections at most: one for brief reads, and one on which long reads take turns.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from prudent.errors import NotFoundError, UnavailableError
from prudent.schemas.replies import User
from prudent.scoring import census, dossier
from prudent.scoring.catalog import LiveGame
from prudent.scoring.census import Outliers, Totals
from prudent.scoring.service import Service
from prudent.store.backends.session import Session

T = TypeVar("T")
Scan = Callable[[Session, LiveGame], Awaitable[T]]

# A read of up to this many users, or rows of one user, is brief. Its result is never kept.
BRIEF = 5000
# A long scan's result is good for this many times what it took. After that it is shown once more while
# the next scan runs, unless it is too old to be of use.
KEPT_PER_SECOND = 20
TOO_OLD_SECONDS = 600
WAIT_SECONDS = 30


class Aged(NamedTuple, Generic[T]):
    value: T
    seconds: float = 0.0


@dataclass
class _Kept:
    value: Any = None
    taken_at: float = -float("inf")
    good_for: float = 0.0
    renewal: asyncio.Task[None] | None = None


class Oversight:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._brief, self._long = asyncio.Lock(), asyncio.Lock()
        self._kept: dict[tuple[int, int, Scan[Any]], _Kept] = {}
        self._dossiers = dossier.Dossiers()

    async def games(self) -> list[tuple[LiveGame, Aged[Totals]]]:
        listed = []
        for _, game in sorted((await self._service.games()).items()):
            try:
                listed.append((game, await self._scan(game, census.add_up)))
            except NotFoundError:
                continue  # deleted meanwhile
        return listed

    async def game(self, name: str) -> tuple[LiveGame, Aged[Totals], Outliers[User]]:
        """The age is that of the totals, or of the choice of outliers if that is older."""
        game = (await self._service.games())[name]
        totals, ids = await self._scan(game, census.add_up), await self._scan(game, census.find_outliers)
        outliers = await self._read(self._brief, name, census.look_up, ids.value)
        return game, Aged(totals.value, max(totals.seconds, ids.seconds)), outliers

    async def identify(self, name: str, text: str) -> str | None:
        return await self._read(self._brief, name, census.identify, text)

    async def search(self, name: str, prefix: str, first: str) -> tuple[list[User], str | None]:
        return await self._read(self._brief, name, census.search, prefix, first)

    async def user(
        self, name: str, user_id: str, until: int | None, decided_before: int | None
    ) -> dossier.Dossier:
        profile = await self._read(self._brief, name, dossier.find, user_id)
        turn = self._long if profile.arrivals > BRIEF else self._brief
        return await self._read(turn, name, self._dossiers.read, user_id, until, decided_before)

    async def _read(
        self, turn: asyncio.Lock, name: str, work: Callable[..., Awaitable[T]], *arguments: Any
    ) -> T:
        try:
            async with asyncio.timeout(WAIT_SECONDS if turn is self._long else self._patience):
                await turn.acquire()
        except TimeoutError:
            raise UnavailableError("overloaded", "The console is busy with other pages") from None
        try:
            return await self._service.read(name, work, *arguments)
        finally:
            turn.release()

    @property
    def _patience(self) -> float:
        return 2 * self._service.database.backend.timeout

    async def _scan(self, game: LiveGame, scan: Scan[T]) -> Aged[T]:
        if not await self._read(self._brief, game.name, census.has_more_users, BRIEF):
            return Aged(await self._read(self._brief, game.name, scan))
        live = {(other.id, other.revision) for other in self._service.catalog.cached.values()}
        self._kept = {key: kept for key, kept in self._kept.items() if key[:2] in live}
        kept = self._kept.setdefault((game.id, game.revision, scan), _Kept())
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
        async def timed(session: Session, current: LiveGame) -> None:
            started = time.monotonic()
            kept.value = await scan(session, current)
            kept.taken_at, kept.good_for = started, KEPT_PER_SECOND * (time.monotonic() - started)

        await self._read(self._long, game.name, timed)
