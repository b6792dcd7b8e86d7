"""The list of a game's revisions."""

import sqlalchemy as sa

from prudent.store.backends.session import Query, Session
from prudent.store.clauses import LIMIT, same
from prudent.store.rows import RevisionRow
from prudent.store.tables import revisions

_r = revisions.c

_BEFORE = Query(
    sa.select(revisions)
    .where(*same(revisions, "game_id"), _r.revision < sa.bindparam("before"))
    .order_by(_r.revision.desc())
    .limit(LIMIT),
    scan=True,
)
_TIMES = Query(
    sa.select(_r.revision, _r.created_at, _r.actor).where(*same(revisions, "game_id")).order_by(_r.revision),
    scan=True,
)


async def times(session: Session, game_id: int) -> list[tuple[int, int, str | None]]:
    """Each revision, when it was made, and by whom."""
    return await session.fetch(_TIMES, the_game_id=game_id)


async def newest_first(session: Session, game_id: int, before: int, limit: int) -> list[RevisionRow]:
    rows = await session.fetch(_BEFORE, the_game_id=game_id, before=before, limit=limit)
    return [RevisionRow(*row) for row in rows]
