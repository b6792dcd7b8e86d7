"""Deleting the rows of a game that is out of service."""

import math
import time
from functools import partial

from prudent.scoring.jobs.chunks import CHUNK_USERS, first_chunk
from prudent.store import games, profiles
from prudent.store.backends.database import Database
from prudent.store.backends.session import Session


async def purge(database: Database, game_id: int, seconds: float = math.inf) -> None:
    deadline = time.monotonic() + seconds
    after: str | None = ""
    while after is not None and time.monotonic() < deadline:
        after = await database.write(partial(_purge_chunk, game_id=game_id, after=after))


async def _purge_chunk(session: Session, game_id: int, after: str) -> str | None:
    """Delete some users and return the last, or else delete the game itself."""
    if chunk := first_chunk(await profiles.sizes(session, game_id, after, CHUNK_USERS)):
        profiles.erase_range(session, game_id, chunk[0], chunk[-1])
        return chunk[-1]
    games.delete(session, game_id)
    return None
