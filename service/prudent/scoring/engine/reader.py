"""Reading profiles and budgets for recommendations. Nothing here writes."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from prudent.core import evidence
from prudent.errors import PrudentError
from prudent.scoring.engine import lapses
from prudent.scoring.engine.batcher import Batcher
from prudent.scoring.engine.catalog import Caller, Catalog, Games
from prudent.scoring.engine.folds import Folds, page_rows
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.nodes import NodeBatcher
from prudent.store import budgets, profiles
from prudent.store.backends.database import Database
from prudent.store.backends.session import Session
from prudent.store.rows import Bucket, BucketKey, Profile, UserKey, clock

Found = tuple[LiveGame, list[Profile]]
Buckets = dict[BucketKey, Bucket]


class _Ask(Struct):
    game: str
    user_ids: Sequence[str]
    caller: Caller


class Reader:
    """Reads that wait together share a query. Outdated profiles take slower lanes, to hold up no others."""

    def __init__(self, database: Database, catalog: Catalog, folds: Folds, *, limit: int) -> None:
        self._database = database
        self._catalog = catalog
        self._folds = folds
        patience = database.backend.timeout * 2
        self._stored = NodeBatcher[_Ask, Found](database, self._look_up, limit=limit, patience=patience)
        self._short_refolds, self._long_refolds = (
            Batcher[_Ask, Found](self._work_out, limit=limit, patience=patience) for _ in range(2)
        )
        self.buckets = Batcher[Sequence[BucketKey], Buckets](self._buckets, limit=limit, patience=patience)
        self.lanes: list[Batcher[Any, Any]] = [
            self._stored,
            self._short_refolds,
            self._long_refolds,
            self.buckets,
        ]

    async def profiles(self, name: str, user_ids: Sequence[str], caller: Caller) -> Found:
        """The game, and each user's profile as it is now. An unknown user gets a newcomer's."""
        ask, known = _Ask(name, user_ids, caller), self._catalog.cached.get(name)
        rows = len(user_ids) * (known.weight if known else 1) or 1
        game, found = await self._stored.lane(user_ids).submit(ask, rows)
        now, work = clock(), 0
        for profile in found:
            if game.is_outdated(profile):
                work += profile.arrivals or 1
            elif profile.lapses_at <= now:
                work += 1
        if not work:
            return game, found
        return await (self._long_refolds if work > page_rows(game) else self._short_refolds).submit(ask, rows)

    async def _look_up(self, database: Database, asks: list[_Ask]) -> list[Found | Exception]:
        async def look_up(session: Session) -> list[Found | Exception]:
            games = self._catalog.cached
            while True:
                found, stamp = await profiles.find_with_stamp(session, _keys(games, asks))
                if stamp == games.stamp:  # so no profile is newer than its game
                    return _hand_out(games, found, asks)
                games = await self._catalog.current(session)

        return await database.look_up(look_up)

    async def _work_out(self, asks: list[_Ask]) -> list[Found | Exception]:
        async def work_out(session: Session) -> list[Found | Exception]:
            games = await self._catalog.current(session)
            found = await profiles.find(session, _keys(games, asks))
            involved = [games[ask.game] for ask in asks if ask.game in games]
            await bring_up_to_date(session, involved, found, self._folds)
            return _hand_out(games, found, asks)

        return await self._database.read(work_out)

    async def _buckets(self, asks: list[Sequence[BucketKey]]) -> list[Buckets]:
        keys = list({key for ask in asks for key in ask})
        found = await self._database.look_up(lambda session: budgets.find(session, keys))
        return [{(bucket.game_id, bucket.name, bucket.value): bucket for bucket in found}] * len(asks)


async def bring_up_to_date(
    session: Session, games: Sequence[LiveGame], found: list[Profile], folds: Folds
) -> Ledger:
    """Make the profiles what a write would find, in a ledger that is never stored."""
    ledger = Ledger(session, {game.id: game for game in games}, folds)
    ledger.profiles = {(profile.game_id, profile.user_id): profile for profile in found}
    await lapses.catch_up(ledger, found)
    return ledger


def _keys(games: Games, asks: list[_Ask]) -> list[UserKey]:
    return list({(games[ask.game].id, user) for ask in asks if ask.game in games for user in ask.user_ids})


def _hand_out(games: Games, stored: list[Profile], asks: list[_Ask]) -> list[Found | Exception]:
    found = {(profile.game_id, profile.user_id): profile for profile in stored}
    results: list[Found | Exception] = []
    for ask in asks:
        try:
            game = games.open(ask.game, ask.caller)
        except PrudentError as error:
            results.append(error)
        else:
            results.append((game, [found.get((game.id, u)) or _newcomer(game, u) for u in ask.user_ids]))
    return results


def _newcomer(game: LiveGame, user_id: str) -> Profile:
    profile = Profile(game.id, user_id)
    evidence.reset(game.scorer_for(user_id), profile)
    return profile
