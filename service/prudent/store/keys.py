"""Keys, by their hashes."""

import sqlalchemy as sa

from prudent.store.backends.session import Query, Session
from prudent.store.rows import KeyRow
from prudent.store.tables import keys

_ALL = Query(sa.select(keys))


async def every(session: Session) -> list[KeyRow]:
    """Revoked ones too."""
    return [KeyRow(*row) for row in await session.fetch(_ALL)]
