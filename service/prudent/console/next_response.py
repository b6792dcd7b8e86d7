"""What each response would lead to, found by recording it in a ledger that is never stored."""

from dataclasses import dataclass

from msgspec.structs import replace

from prudent.errors import PrudentError
from prudent.pace import Pace
from prudent.schemas.replies import Decision, Recorded
from prudent.schemas.requests import NewObservation
from prudent.scoring.engine import presenting
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.writes.record import record
from prudent.store import decisions, user_record
from prudent.store.rows import DecisionRow, Profile

# Looked at, in case the first have lapsed a moment ago.
CANDIDATES = 5


@dataclass
class NextResponse:
    settles: Decision | None
    """The decision that the response answers. With none, it answers the current offer."""
    outcomes: dict[str, Recorded | PrudentError]


async def work_out(
    current: Ledger, game: LiveGame, profile: Profile, offer: str | None, decision_id: str | None
) -> NextResponse:
    """`current` has brought the profile up to date. By default the oldest open decision is settled."""
    decision = await _awaited(current, profile, decision_id)
    found = NextResponse(presenting.decision(decision, current.now) if decision else None, {})
    user, pace = (game.id, profile.user_id), Pace()
    for response in game.scorer.responses.names:
        ledger = Ledger(current.session, current.games, current.folds)
        # A void row at the log's end could make this one late, and a late row is stored to be folded.
        ledger.profiles[user] = replace(profile, log_ends_at=profile.last_observed_at)
        sent = NewObservation(response=response, offer=offer, learn_only=offer is None)
        if decision:
            ledger.decisions[*user, decision.id] = replace(decision)
            await ledger.load_table(decision)
            sent = NewObservation(response=response, id=decision.id)
        try:
            found.outcomes[response] = (await record(ledger, game, profile.user_id, sent))[0]
        except PrudentError as refusal:
            if refusal.status >= 500:
                raise
            found.outcomes[response] = refusal
        if pace.is_due():
            await pace.rest()
    return found


async def _awaited(current: Ledger, profile: Profile, decision_id: str | None) -> DecisionRow | None:
    if not (profile.open_decisions or profile.exposure):
        return None
    user = profile.game_id, profile.user_id
    rows = await decisions.find(current.session, [(*user, decision_id)]) if decision_id else []
    rows += await user_record.awaited(current.session, user, current.now, CANDIDATES)
    rows = [current.decisions.get((*user, row.id), row) for row in rows]
    return next((row for row in rows if row.status in ("open", "held") and row.offer is not None), None)
