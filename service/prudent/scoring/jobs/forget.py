"""Erasing a person from every game, and from the files."""

from contextlib import suppress

from prudent.errors import NotFoundError
from prudent.schemas.audit import Erasure
from prudent.scoring.engine.catalog import Caller
from prudent.scoring.service import Service
from prudent.store import games, profiles, traces
from prudent.store.backends.session import Session
from prudent.store.backends.sqlite import SQLite


async def forget(service: Service, user_id: str, caller: Caller, *, vacuum: bool) -> Erasure:
    """Games that never knew the user get a mark too, as their history may have yet to be imported."""

    async def from_deleted_games(session: Session) -> None:
        for game in await games.unfinished(session):
            if game.name is None:  # its rows are still being purged
                profiles.erase(session, (game.id, user_id))

    held = []
    for name in sorted(filter(caller.sees, await service.games())):
        with suppress(NotFoundError):  # deleted meanwhile
            if await service.erase(name, user_id, caller, must_exist=False):
                held.append(name)
    await service.database.write(from_deleted_games)
    # PostgreSQL vacuums by itself, and no vacuum there overwrites the old rows.
    if not vacuum or not isinstance(file := service.database.backend, SQLite):
        return Erasure(held, vacuumed=False)
    # Deleted rows are zeroed, but a page that once split can keep a stale copy. Rewriting the whole file
    # holds up every write, so it is done only if the id is still there.
    await service.database.vacuum(whole=False)
    await service.database.vacuum(whole=await traces.may_hold(file.path, user_id))
    return Erasure(held, vacuumed=True)
