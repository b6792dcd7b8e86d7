"""A worker's copy of the games and keys, checked against the database at each use."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from prudent.core.fields import NEVER
from prudent.errors import AccessError, NotFoundError, quoted
from prudent.scoring.engine.live import LiveGame
from prudent.store import catalog, games, keys
from prudent.store.backends.session import Session
from prudent.store.rows import CatalogRow, KeyRow


class Caller(NamedTuple):
    """Who is asking, as far as the worker's copy of the keys could tell."""

    name: str | None = None
    role: str = "admin"
    games: frozenset[str] | None = None  # None for all
    digest: str | None = None  # of a stored key
    keyless: bool = False  # let in only because the service had no keys

    def sees(self, game: str) -> bool:
        return self.games is None or game in self.games


# A command or a job that works straight on the database.
SYSTEM = Caller()


class Games(dict[str, LiveGame]):
    """The games by name, and the keys by hash, as of one change of the catalog."""

    def __init__(self, row: CatalogRow, live: Iterable[LiveGame] = (), stored: Iterable[KeyRow] = ()) -> None:
        super().__init__({game.name: game for game in live})
        self.stamp, self.changes, self.erasing = row.stamp, row.changes, row.erasing
        self.has_keys = False  # stays true when all are revoked
        self.callers: dict[str, Caller] = {}
        for key in stored:
            self.has_keys = True
            if key.revoked_at == NEVER:
                scope = None if key.games is None else frozenset(orjson.loads(key.games))
                self.callers[key.digest] = Caller(key.name, key.role, scope, key.digest)

    def confirm(self, caller: Caller) -> None:
        """Refuse a caller whom an older copy let in."""
        if caller.digest is not None and caller.digest not in self.callers:
            raise AccessError("unknown_key", "The key is not one of this service's", status=401)
        if caller.keyless and self.has_keys:
            raise AccessError("key_required", "Send a key, as Authorization: Bearer KEY", status=401)

    def open(self, name: str, caller: Caller) -> LiveGame:
        """A game that the caller may not see is unknown to them."""
        self.confirm(caller)
        if name in self and caller.sees(name):
            return self[name]
        raise self._unknown(name, caller)

    def __missing__(self, name: str) -> LiveGame:
        raise self._unknown(name, SYSTEM)

    def _unknown(self, name: str, caller: Caller) -> NotFoundError:
        choices = sorted(filter(caller.sees, self))[:100]
        known = f"the games are {', '.join(choices[:10])}" if choices else "there are no games"
        return NotFoundError(
            "unknown_game", f"Unknown game {quoted(name)}; {known}", field="game", choices=choices
        )


class Catalog:
    def __init__(self) -> None:
        self.cached = Games(CatalogRow(1, 0, -1, "", 0, erasing=False))

    async def current(self, session: Session) -> Games:
        if await catalog.stamp(session) == self.cached.stamp:
            return self.cached
        row = await catalog.read(session)
        heads = {(game.id, game.revision): game for game in await games.every(session) if game.name}
        # After a failover, one number can name two revisions. Their times tell them apart.
        times = await games.creation_times(session, list(heads))
        live = {
            key: game
            for game in self.cached.values()
            if times.get(key := (game.id, game.revision)) == game.changed_at
        }
        for revision in await games.find_revisions(session, list(heads.keys() - live)):
            key = revision.game_id, revision.revision
            live[key] = LiveGame(heads[key], revision, row.secret)
        self.cached = current = Games(row, live.values(), await keys.every(session))
        return current
