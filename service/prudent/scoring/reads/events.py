"""Reading the audit trail."""

import base64

import orjson

from prudent.core.fields import NEVER
from prudent.errors import InvalidError
from prudent.schemas.audit import Event, EventFilter, EventPage
from prudent.scoring.engine.catalog import Caller
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import cursors
from prudent.scoring.reads.reports import start_of
from prudent.store import events
from prudent.store.backends.session import Session
from prudent.store.rows import EventRow, to_time

EVENT_BYTES = 4000  # an override can name many offers


async def trail(session: Session, caller: Caller, wanted: EventFilter) -> EventPage:
    """Oldest first. Events become visible in the order of their numbers, so none can turn up behind a cursor."""
    [after] = cursors.decode(wanted.cursor, "events", [0])
    last = await events.last_number(session)
    if after > last:
        raise InvalidError(
            "invalid_cursor",
            "cursor: Is past the last event, so it is from another database, or from before a restore",
            field="cursor",
        )
    limit = cursors.fitting(wanted.limit, EVENT_BYTES)
    rows = await events.listed(
        session,
        range(after + 1, last + 1),
        limit + 1,
        games=caller.games if wanted.game is None else list(filter(caller.sees, [wanted.game])),
        since=start_of(wanted.since) if wanted.since else NEVER,
        kind=wanted.kind,
        user_id=wanted.user_id,
    )
    page = await cursors.page(rows, limit, "events", lambda row: [row.number], _event)
    return EventPage(page.items, page.next_cursor, page.next_cursor or _cursor(last))


async def latest(session: Session, game: LiveGame, limit: int, user_id: str | None = None) -> list[Event]:
    """A game's, or one of its users', newest first."""
    numbers = range(await events.last_number(session) + 1)
    rows = await events.listed(session, numbers, limit, games=[game.name], newest_first=True, user_id=user_id)
    return list(map(_event, rows))


def _cursor(number: int) -> str:
    return base64.urlsafe_b64encode(orjson.dumps(["events", number])).decode().rstrip("=")


def _event(row: EventRow) -> Event:
    details = orjson.loads(row.details or "{}")
    return Event(row.kind, to_time(row.at), row.game, row.actor, row.user_id, details, _cursor(row.number))  # type: ignore[arg-type]
