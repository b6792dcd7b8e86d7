"""Keys, by their hashes."""

import sqlalchemy as sa

from prudent.store.backends.session import Query, Session
from prudent.store.clauses import same
from prudent.store.rows import KeyRow
from prudent.store.tables import keys

_ALL = Query(sa.select(keys))
_REVOKE = Query(keys.update().where(*same(keys, "digest")).values(revoked_at=sa.bindparam("now")))


async def every(session: Session) -> list[KeyRow]:
    """Revoked ones too."""
    return [KeyRow(*row) for row in await session.fetch(_ALL)]


def add(session: Session, key: KeyRow) -> None:
    session.insert(keys, [key])


def revoke(session: Session, digest: str, now: int) -> None:
    session.run(_REVOKE, the_digest=digest, now=now)
