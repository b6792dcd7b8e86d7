"""Reading profiles for recommendations. Nothing here writes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from prudent.errors import NotFoundError
from prudent.scoring import folding
from prudent.scoring.batcher import Batcher
from prudent.scoring.catalog import Catalog, Games, LiveGame
from prudent.scoring.ledger import UserKey
from prudent.store import queries
from prudent.store.backends.database import Database
from prudent.store.backends.session import Session
from prudent.store.rows import Profile, clock

Found = tuple[LiveGame, list[Profile]]


class _Ask(NamedTuple):
    game: str
    user_ids: Sequence[str]


class Reader:
    """Reads that wait together share a query. Outdated profiles take slower lanes, to hold up no others."""

    def __init__(
        self, database: Database, catalog: Catalog, bookmarks: folding.Bookmarks, *, limit: int
    ) -> None:
        self._database = database
        self._catalog = catalog
        self._bookmarks = bookmarks
        patience = database.backend.timeout * 2
        self.lanes = self._stored, self._short_refolds, self._long_refolds = [
            Batcher[_Ask, Found](serve, limit=limit, patience=patience)
            for serve in (self._look_up, self._work_out, self._work_out)
        ]

    async def profiles(self, name: str, user_ids: Sequence[str]) -> Found:
        """The game, and each user's profile as it is now. An unknown user gets a newcomer's."""
        ask = _Ask(name, user_ids)
        game, profiles = await self._stored.submit(ask, len(user_ids) or 1)
        now = clock()
        work = 0
        for profile in profiles:
            if profile.lapses_at <= now or folding.is_outdated(game, profile):
                work += profile.arrivals
        if not work:
            return game, profiles
        lane = self._long_refolds if work > folding.PAGE else self._short_refolds
        return await lane.submit(ask, len(user_ids))

    async def _look_up(self, asks: list[_Ask]) -> list[Found | Exception]:
        async def look_up(session: Session) -> list[Found | Exception]:
            while True:
                games = self._catalog.cached
                profiles = await _find(session, games, asks)
                # Checked afterwards: no profile can then be newer than its game.
                if (await self._catalog.current(session)).version == games.version:
                    return _hand_out(games, profiles, asks)

        return await self._database.look_up(look_up)

    async def _work_out(self, asks: list[_Ask]) -> list[Found | Exception]:
        async def work_out(session: Session) -> list[Found | Exception]:
            games = await self._catalog.current(session)
            profiles = await _find(session, games, asks)
            by_game = defaultdict(list)
            for profile in profiles.values():
                by_game[profile.game_id].append(profile)
            for game in games.values():
                if game.id in by_game:
                    await _bring_up_to_date(session, game, by_game[game.id], self._bookmarks)
            return _hand_out(games, profiles, asks)

        return await self._database.read(work_out)


async def _bring_up_to_date(
    session: Session, game: LiveGame, profiles: Sequence[Profile], bookmarks: folding.Bookmarks
) -> None:
    """Allow, in memory, for a changed model and for decisions that have lapsed."""
    outdated = [profile for profile in profiles if folding.is_outdated(game, profile)]
    await folding.refold(session, game, outdated, bookmarks)
    now = clock()
    for profile in profiles:
        if profile.lapses_at <= now:
            await folding.recount_exposure(session, profile, now)


async def _find(session: Session, games: Games, asks: list[_Ask]) -> dict[UserKey, Profile]:
    keys = {(games[name].id, user_id) for name, user_ids in asks if name in games for user_id in user_ids}
    return {row[:2]: Profile(*row) for row in await session.find(queries.PROFILES, list(keys))}


def _hand_out(games: Games, profiles: dict[UserKey, Profile], asks: list[_Ask]) -> list[Found | Exception]:
    results: list[Found | Exception] = []
    for name, user_ids in asks:
        try:
            game = games[name]
        except NotFoundError as error:
            results.append(error)
        else:
            found = [profiles.get((game.id, u)) or folding.reset(game, Profile(game.id, u)) for u in user_ids]
            results.append((game, found))
    return results
