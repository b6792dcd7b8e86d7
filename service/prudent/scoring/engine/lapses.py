"""What becomes of a decision that has no outcome in time."""

from prudent.core.fields import MAX_PAYOFF, NEVER
from prudent.core.game import Booking
from prudent.pace import Pace
from prudent.schemas.replies import LAPSE
from prudent.scoring.engine import presenting
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.store import decisions
from prudent.store.rows import DecisionRow, ObservationRow, Profile

PAGE = 500


async def catch_up(ledger: Ledger, profiles: list[Profile]) -> None:
    """Allow for a changed model, and for decisions whose time is up.

    A write does this under the user's lock, so it happens once. A read does the same and stores nothing.
    """
    games = ledger.games
    await ledger.refold((p.game_id, p.user_id) for p in profiles if games[p.game_id].is_outdated(p))
    for profile in profiles:
        if profile.lapses_at <= ledger.now:
            await _lapse_all(ledger, games[profile.game_id], profile)


async def _lapse_all(ledger: Ledger, game: LiveGame, profile: Profile) -> None:
    session, user, pace = ledger.session, (game.id, profile.user_id), Pace()
    ledger.actor, after = LAPSE, (NEVER, 0)
    while True:
        due = await decisions.due(session, user, ledger.now, after, PAGE)
        for row in due:
            await _lapse(ledger, game, profile, ledger.decisions.setdefault((*user, row.id), row))
            if pace.is_due():
                await pace.rest()
        if len(due) < PAGE:
            break
        after = due[-1].lapses_at, due[-1].arrival
    profile.lapses_at = await decisions.next_lapse(session, user, ledger.now)
    ledger.touch(profile)


async def _lapse(ledger: Ledger, game: LiveGame, profile: Profile, row: DecisionRow) -> None:
    # The rule of that moment, so that the result does not depend on when this runs.
    rule = (await game.rules_at(ledger.session, row.lapses_at)).on_lapse
    ledger.journal.on(row.lapses_at, row).lapses += 1
    if isinstance(rule, Booking) and row.offer is not None:
        await ledger.load_table(row)
        position = game.scorer.responses.find(rule.book)
        payoff = ledger.price(game, row.revision, row.stake, row.offer, rule.book)
        if position is not None and payoff is not None and abs(payoff) <= MAX_PAYOFF:
            booked = _booking(row, game.scorer.responses.names[position], payoff, profile, ledger.now)
            return ledger.add_observation(game, booked, presenting.features(row.features))
    return ledger.end_decision(game, row, "held" if row.exposure and rule != "release" else "lapsed")


def _booking(row: DecisionRow, response: str, payoff: float, profile: Profile, now: int) -> ObservationRow:
    return ObservationRow(
        game_id=row.game_id,
        user_id=row.user_id,
        observed_at=max(row.lapses_at, profile.log_ends_at),  # always an append, so nothing is folded again
        arrival=0,
        id=row.id,
        response=response,
        payoff=payoff,
        revision=row.revision,
        stake=row.stake,
        recorded_at=now,
        void=False,
        offer=row.offer,
        replaced=None,
        offered_at=row.decided_at,
        probability=row.probability,
        forecast=row.forecast,
        features=row.features,
        actor=LAPSE,
    )
