"""What a transaction adds to the business's records: daily totals, trial results and events."""

import random
from collections import defaultdict

from prudent.core import money
from prudent.core.fields import DAY
from prudent.scoring.engine.live import LiveGame
from prudent.store import events, totals
from prudent.store.backends.session import Session
from prudent.store.rows import UNKNOWN, DecisionRow, EventRow, ObservationRow, Profile, Totals


class Journal:
    def __init__(self) -> None:
        self.events: list[EventRow] = []
        self.totals: dict[totals.TotalsKey, Totals] = defaultdict(Totals)

    def on(self, moment: int, row: ObservationRow | DecisionRow) -> Totals:
        """The totals of that day, for the row's revision and offer."""
        return self.totals[row.game_id, moment // DAY, row.revision, row.offer or ""]

    def today(self, game: LiveGame, now: int) -> Totals:
        return self.totals[game.id, now // DAY, game.revision, ""]

    def count(
        self, game: LiveGame, profile: Profile, row: ObservationRow, hostile: bool, sign: int
    ) -> Totals:
        """Add an observation, or with a sign of -1 take it out again."""
        day = self.totals[row.game_id, row.observed_at // DAY, row.revision, row.offer or ""]
        day.observations += sign
        day.payoff += sign * row.payoff
        if row.forecast != UNKNOWN:
            day.hostile_forecast += sign * row.forecast
            day.hostile_seen += sign * hostile
        if game.trial_since and row.offered_at >= game.trial_since:
            enrol(game, profile)
            profile.trial_payoff = money.add(profile.trial_payoff, sign * row.payoff)
        return day

    async def store(self, session: Session, stripes: int) -> None:
        totals.add(session, self.totals, random.randrange(stripes))
        await events.append(session, self.events)


def enrol(game: LiveGame, profile: Profile) -> None:
    """A user takes part in a trial from their first offer since it started."""
    if abs(profile.trial) != game.trial_since:
        in_trial = game.arm(profile.user_id) == "trial"
        profile.trial, profile.trial_payoff = game.trial_since if in_trial else -game.trial_since, 0.0
