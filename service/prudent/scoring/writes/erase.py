"""Erasing users: one on request, for good, or some that are only idle."""

from collections.abc import Sequence

from prudent.errors import NotFoundError
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.store import decisions, erasures, events, log

# A retry may carry no date, so the ids of this many of the latest rows of each kind are marked too.
IDS_MARKED = 10_000


async def erase(ledger: Ledger, game: LiveGame, user_id: str, must_exist: bool) -> bool:
    """Leaves marks, so that nothing from before comes back. Returns whether anything was held."""
    user, session = (game.id, user_id), ledger.session
    known = bool(ledger.profiles[user].arrivals or ledger.profiles[user].override)
    if must_exist and not known:
        raise NotFoundError("unknown_user", "This game has no such user", field="user_id")
    await ledger.queue_logs()
    ids = {
        *await log.latest_ids(session, user, IDS_MARKED),
        *await decisions.latest_ids(session, user, IDS_MARKED),
    }
    digests = [game.digest("user", user_id), *(game.digest("row", user_id, row_id) for row_id in ids)]
    erasures.mark(session, digests, ledger.now)
    await forget(ledger, game, [user_id])
    ledger.profiles[user].erased_at = ledger.now
    ledger.erased_ids.update((*user, row_id) for row_id in ids)
    if known:
        ledger.journal.events.append(events.draft("user_erased", game.name, ledger.actor))
    return known


async def forget(ledger: Ledger, game: LiveGame, user_ids: Sequence[str]) -> None:
    """Remove users from every table. What they drew stays drawn, and the totals keep their past."""
    users = {(game.id, user_id): ledger.profiles[game.id, user_id] for user_id in user_ids}
    await ledger.queue_logs()
    if exposed := [key for key, profile in users.items() if profile.exposure]:
        today = ledger.journal.today(game, ledger.now)
        today.exposure -= sum(users[key].exposure for key in exposed)
        today.overdue -= sum(row[1] == "held" for row in await decisions.exposures(ledger.session, exposed))
    for user_id in user_ids:
        events.forget(ledger.session, game.name, user_id)
    ledger.journal.events = [
        event._replace(user_id=None, details=None)
        if event.game == game.name and (game.id, event.user_id) in users
        else event
        for event in ledger.journal.events
    ]
    await ledger.erase(users)
    for key, profile in users.items():
        ledger.profiles[key].erased_at = profile.erased_at
