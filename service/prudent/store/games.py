"""Games and their revisions."""

from collections.abc import Sequence

import sqlalchemy as sa

from prudent.store.backends.session import Lookup, Query, Session
from prudent.store.clauses import same
from prudent.store.rows import GameRow, RevisionRow
from prudent.store.tables import budgets, games, revisions, totals

_g, _r = games.c, revisions.c

_ALL = Query(sa.select(games))
_UNFINISHED = Query(sa.select(games).where(_g.name.is_(None) | (_g.refreshed < _g.revision)))
_REVISIONS = Lookup(revisions, ("game_id", "revision"))
_CREATED_AT = Lookup(revisions, ("game_id", "revision"), ("game_id", "revision", "created_at"))
_REVISION_AT = Query(
    sa.select(sa.func.max(_r.revision)).where(
        *same(revisions, "game_id"), _r.created_at <= sa.bindparam("moment")
    )
)
_RETIRE = Query(games.update().where(*same(games, "id")).values(name=sa.null()))
_MARK_REFRESHED = Query(games.update().where(*same(games, "id", "revision")).values(refreshed=_g.revision))
_DELETE = [
    *(Query(t.delete().where(*same(t, "game_id")), scan=True) for t in (budgets, totals, revisions)),
    Query(games.delete().where(_g.id == sa.bindparam("the_game_id"))),
]


async def every(session: Session) -> list[GameRow]:
    return [GameRow(*row) for row in await session.fetch(_ALL)]


async def unfinished(session: Session) -> list[GameRow]:
    """Those that are deleted but still have rows, and those whose profiles have not caught up."""
    return [GameRow(*row) for row in await session.fetch(_UNFINISHED)]


async def find_revisions(session: Session, keys: Sequence[tuple[int, int]]) -> list[RevisionRow]:
    return [RevisionRow(*row) for row in await session.find(_REVISIONS, keys)]


async def creation_times(session: Session, keys: Sequence[tuple[int, int]]) -> dict[tuple[int, int], int]:
    return {(game_id, revision): at for game_id, revision, at in await session.find(_CREATED_AT, keys)}


async def revision_at(session: Session, game_id: int, moment: int) -> int | None:
    """The revision that was in force then."""
    revision: int | None = (await session.fetch(_REVISION_AT, the_game_id=game_id, moment=moment))[0][0]
    return revision


def put(session: Session, game: GameRow, revision: RevisionRow) -> None:
    session.insert(games, [game], updating=("revision", "basis", "trial_since", "budgets_since"))
    session.insert(revisions, [revision])


def mark_refreshed(session: Session, game_id: int, revision: int) -> None:
    session.run(_MARK_REFRESHED, the_id=game_id, the_revision=revision)


def retire(session: Session, game_id: int) -> None:
    session.run(_RETIRE, the_id=game_id)


def delete(session: Session, game_id: int) -> None:
    """All but its users' rows, which must be gone."""
    for query in _DELETE:
        session.run(query, the_game_id=game_id)
