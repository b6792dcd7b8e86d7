"""Who changed a game, when, and in what."""

from prudent.core.fields import FOREVER
from prudent.core.game import Game
from prudent.schemas.audit import Revision
from prudent.schemas.replies import Page
from prudent.schemas.requests import Paging
from prudent.schemas.values import to_time
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import cursors
from prudent.store import revisions
from prudent.store.backends.session import Session
from prudent.store.rows import RevisionRow

MOST_AT_ONCE = 50  # a definition with a context is large


async def listed(session: Session, game: LiveGame, paging: Paging) -> Page[Revision]:
    """Newest first."""
    [before] = cursors.decode(paging.cursor, "revisions", [FOREVER])
    limit = min(paging.limit, MOST_AT_ONCE)
    rows = await revisions.newest_first(session, game.id, before, limit + 1)
    definitions = {row.revision: row.definition for row in rows}

    def describe(row: RevisionRow) -> Revision:
        old, new = (_parts(definitions.get(number)) for number in (row.revision - 1, row.revision))
        changed = [part for part in Game.model_fields if old.get(part) != new.get(part)]
        return Revision(row.revision, to_time(row.created_at), row.actor, changed)

    return await cursors.page(rows, limit, "revisions", lambda row: [row.revision], describe)


def _parts(definition: str | None) -> dict[str, object]:
    """Read as a game, since one that an earlier release stored spells its defaults differently."""
    return dict(Game.model_validate_json(definition)) if definition else {}
