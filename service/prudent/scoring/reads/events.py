"""Reading the audit trail."""

from typing import Any, cast

import orjson

from prudent.core.fields import FOREVER, NEVER
from prudent.errors import InvalidError
from prudent.figures import amount
from prudent.schemas.audit import Event, EventFilter, EventPage
from prudent.schemas.replies import EventKind, Page
from prudent.schemas.values import to_time
from prudent.scoring.engine.catalog import Caller
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import cursors
from prudent.scoring.reads.reports import start_of
from prudent.store import events
from prudent.store.backends.session import Session
from prudent.store.rows import EventRow

EVENT_BYTES = 4000  # an override can name many offers


async def trail(session: Session, caller: Caller, wanted: EventFilter) -> EventPage:
    """Oldest first. Events become visible in that order, so none can turn up behind a cursor."""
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
    return EventPage(page.items, page.next_cursor, page.next_cursor or cursors.encode("events", [last]))


async def latest(
    session: Session, game: LiveGame, limit: int, cursor: str | None = None, user_id: str | None = None
) -> Page[Event]:
    """A game's, or one of its users', newest first."""
    [before] = cursors.decode(cursor, "events", [FOREVER])
    rows = await events.listed(
        session, range(before), limit + 1, games=[game.name], newest_first=True, user_id=user_id
    )
    return await cursors.page(rows, limit, "events", lambda row: [row.number], _event)


def _event(row: EventRow) -> Event:
    kind, details = cast(EventKind, row.kind), orjson.loads(row.details or "{}")
    cursor = cursors.encode("events", [row.number])
    summary = _in_words(kind, row.user_id or "an erased user", details)
    return Event(kind, to_time(row.at), row.game, row.actor, row.user_id, details, summary, cursor)


def _in_words(kind: EventKind, user: str, details: dict[str, Any]) -> str:
    """An erased user's events have lost their details."""
    match kind, details:
        case "game_changed", {"revision": revision, "changed": changed}:
            return f"Revision {revision} changed {', '.join(changed)}"
        case "key_created", {"name": name, "role": role}:
            return f"Created the {role} key {name}, for {', '.join(details.get('games') or ['every game'])}"
        case "key_revoked", {"name": name}:
            return f"Revoked the key {name}"
        case "override_set", {"reason": reason}:
            return f"{'Blocked' if details['offers'] == [] else 'Set an override for'} {user}: {reason}"
        case "budget_empty", {"budget": budget, "amount": full, "left": left}:
            return f"The budget {budget} ran out, with {_rough(left)} of {amount(full)} left"
        case "budget_refilled", {"budget": budget, "amount": full, "left": left}:
            return f"Refilled the budget {budget} from {_rough(left)} to {amount(full)}"
        case "limit_passed", {"balance": balance, "loss_limit": limit}:
            return f"The balance of {user} fell to {amount(balance)}, past the loss limit of {amount(limit)}"
    return {
        "game_deleted": "Deleted the game",
        "override_set": f"Set an override for {user}",
        "override_removed": f"Removed the override for {user}",
        "user_erased": "Erased a user",
        "limit_passed": f"The balance of {user} fell past the loss limit",
    }.get(kind, kind)


def _rough(left: float) -> str:
    """A refill leaves a budget at a figure of many digits."""
    return amount(round(left, 2) if left >= 0.1 else float(f"{left:.2g}"))
