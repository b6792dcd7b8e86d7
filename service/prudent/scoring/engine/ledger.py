"""The changes that a transaction can make to a user's money, each with all that follows from it."""

from collections.abc import Iterator

from msgspec.structs import replace

from prudent.core import evidence, money
from prudent.core.features import Values
from prudent.core.fields import FOREVER
from prudent.schemas.replies import Recommendation
from prudent.scoring.engine import advice, presenting
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.holdings import Holdings
from prudent.scoring.engine.journal import Journal, enrol
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.engine.purse import Purse, draws_of
from prudent.store import events, log
from prudent.store.backends.session import Session
from prudent.store.rows import (
    UNKNOWN,
    BucketKey,
    DecisionRow,
    ObservationRow,
    Position,
    Profile,
    StoredStatus,
)

# Folding more rows of a small game than this would hold up the other writes of a transaction.
LONG_FOLD = 10_000


class ColdLogError(Exception):
    """The write needs a long fold. It has changed nothing, and can come back once that is done outside."""

    def __init__(self, user_id: str, position: Position) -> None:
        self.user_id, self.position = user_id, position


class Ledger(Holdings):
    """A write checks everything before it changes anything, so a refusal leaves no trace."""

    def __init__(self, session: Session, games: dict[int, LiveGame], folds: Folds) -> None:
        super().__init__(session, games, folds)
        self.journal = Journal()
        self.purse = Purse(session, games)
        # Of the write in hand:
        self.actor: str | None = None
        self.patient = False  # it has been folded for once, so is not sent back again

    def is_cold(self, game: LiveGame, profile: Profile, changed: Position) -> bool:
        if profile.observations * game.weight <= LONG_FOLD:
            return False
        mark = self.folds.nearest(game, profile, changed)
        return (profile.observations - (mark.observations if mark else 0)) * game.weight > LONG_FOLD

    def require_warm(self, game: LiveGame, profile: Profile, changed: Position) -> None:
        if not self.patient and self.is_cold(game, profile, changed):
            raise ColdLogError(profile.user_id, changed)

    async def recommend(
        self, game: LiveGame, user_id: str, question: advice.Question = advice.PLAIN, *, binding: bool = False
    ) -> tuple[Recommendation, float]:
        """With the chance that the offer had. A `binding` one can count on the budgets that it sees."""
        key = game.id, user_id
        if key in self._unfolded:
            await self.refold()
        profile, budgets = self.profiles[key], None
        if (most := advice.most_drawn(game, profile, question.terms)) and binding:
            budgets = await self.purse.levels_to_draw_on(
                game, question.features, self.now, most, self._foreseen_buckets
            )
        elif most:
            budgets = await self.purse.levels(game, question.features, self.now)
        advised = advice.recommend(game, profile, self.now, question, budgets)
        given = advised[0]
        if question.is_plain and not (budgets and given.withheld):
            profile.offer, profile.confidence = given.offer, given.confidence
            profile.held = int(bool(given.withheld))
            self._summarised.add(key)
        return advised

    def add_observation(self, game: LiveGame, row: ObservationRow, features: Values | None = None) -> None:
        """`features` are the row's, for a forecast that no decision has made already."""
        key = game.id, row.user_id, row.id
        profile = self.profiles[key[:2]]
        before, latest = (profile.balance, profile.exposure), profile.last_observed_at
        row.arrival = self.next_arrival(profile)
        row.by_id = log.needs_index(self.session, row.arrival)
        self.observations[key] = row
        self._new_observations.append(row)
        # A late row is learnt here too, for its forecast and its payoff. The refold puts it in its place.
        scorer, outcome = game.scorer_for(row.user_id), log.evidence(row)
        if row.forecast == UNKNOWN:
            situation = advice.situation(game, profile, row.offered_at, features)
            row.forecast = evidence.add(scorer, profile, outcome, situation)
        else:
            evidence.add(scorer, profile, outcome)
        if row.observed_at < profile.log_ends_at:
            self._rewrite(profile, (row.observed_at, row.arrival))
            profile.last_observed_at = max(latest, row.observed_at)
        else:
            profile.log_ends_at = row.observed_at
        self.journal.count(game, profile, row, self._is_hostile(game, row), 1).new_users += row.arrival == 1
        if decision := self.decisions.get(key):
            self._close(profile, decision, "settled", row.actor)
        self.follow(game, profile, before, row)

    def start_log(self, game: LiveGame, profile: Profile, rows: list[ObservationRow]) -> None:
        """A new user's rows, in order, which are already folded into the profile. The game has no budgets."""
        profile.arrivals, profile.log_ends_at = len(rows), profile.last_observed_at
        by_id = log.needs_index(self.session, len(rows))
        hostile = game.scorer.responses.names[game.scorer.hostile]
        lowest = rough = 0.0
        for arrival, row in enumerate(rows, 1):
            row.arrival, row.by_id = arrival, by_id
            self.journal.count(game, profile, row, row.response == hostile, 1).new_users += arrival == 1
            if (rough := rough + row.payoff) < lowest:
                lowest = rough
        self._new_observations += rows
        self.touch(profile)
        if lowest < -0.99 * advice.loss_limit(game, profile, self.now):  # it may have been passed on the way
            profile.balance = 0.0
            for row in rows:
                before, profile.balance = profile.balance, money.add(profile.balance, row.payoff)
                self.follow(game, profile, (before, 0.0), row)

    def change_observation(self, game: LiveGame, old: ObservationRow, **changes: object) -> ObservationRow:
        key = game.id, old.user_id, old.id
        profile = self.profiles[key[:2]]
        row = self.observations[key] = self._changed_observations[key] = replace(old, **changes)
        before = profile.balance, profile.exposure
        for version, sign in (old, -1), (row, 1):
            if not version.void:
                profile.balance = money.add(profile.balance, sign * version.payoff)
                self.journal.count(game, profile, version, self._is_hostile(game, version), sign)
        self._rewrite(profile, (row.observed_at, row.arrival))
        self.follow(game, profile, before, row)
        return row

    def annotate(self, row: ObservationRow) -> None:
        """Store a change that no fold reads."""
        self._changed_observations[row.game_id, row.user_id, row.id] = row

    def add_decision(self, game: LiveGame, row: DecisionRow, *, withheld: bool = False) -> None:
        key = game.id, row.user_id, row.id
        profile = self.profiles[key[:2]]
        row.arrival = self.next_arrival(profile)
        self.decisions[key] = self._decision_writes[key] = row
        self._changed.add(key[:2])
        profile.last_decided_at = row.decided_at
        if row.status == "void":  # it is on record only to forestall its own decision
            return
        profile.open_decisions += 1
        profile.lapses_at = min(profile.lapses_at, row.lapses_at)
        if game.trial_since:
            enrol(game, profile)
        day = self.journal.on(row.decided_at, row)
        day.decisions += 1
        day.withheld += withheld
        day.new_users += row.arrival == 1
        if row.exposure:
            before = profile.balance, profile.exposure
            self._expose(profile, row, row.exposure, self.now)
            self.follow(game, profile, before, row)

    def end_decision(self, game: LiveGame, row: DecisionRow, status: StoredStatus) -> None:
        """Make it void, or let it lapse, with no outcome."""
        profile = self.profiles[game.id, row.user_id]
        before = profile.balance, profile.exposure
        self._close(profile, row, status, self.actor)
        self.follow(game, profile, before, row)

    async def store(self, stripes: int) -> None:
        """Rows that users share come last, and in a fixed order: budgets, totals, events."""
        await self._store_rows()
        self.journal.events += await self.purse.store(self.now)
        await self.journal.store(self.session, stripes)

    def _close(self, profile: Profile, row: DecisionRow, status: StoredStatus, actor: str | None) -> None:
        at = row.lapses_at if status in ("held", "lapsed") else self.now
        if row.status == "open":
            profile.open_decisions -= 1
            if not profile.open_decisions:
                profile.lapses_at = FOREVER
        if row.exposure and row.status in ("open", "held") and status != "held":
            self._expose(profile, row, -row.exposure, at)
        if "held" in (row.status, status):
            self.journal.on(at, row).overdue += 1 if status == "held" else -1
        if status in ("settled", "void"):
            row.closed_at, row.closed_by = at, actor
        row.status = status
        self._decision_writes[row.game_id, row.user_id, row.id] = row

    def _expose(self, profile: Profile, row: DecisionRow, amount: float, at: int) -> None:
        profile.exposure, profile.exposure_rest = money.accumulate(
            profile.exposure, profile.exposure_rest, amount
        )
        self.journal.on(at, row).exposure += amount

    def follow(
        self, game: LiveGame, profile: Profile, before: tuple[float, float], row: ObservationRow | DecisionRow
    ) -> None:
        """What follows from a change in a user's balance or exposure."""
        self.touch(profile)
        if game.budgets:
            self.purse.follow(game, profile, before, row.features, self.now, decided=type(row) is DecisionRow)
        if profile.balance < before[0] and profile.balance < 0:
            limit = advice.loss_limit(game, profile, self.now)
            if profile.balance < -limit <= before[0]:
                self.journal.on(self.now, row).limits_passed += 1
                details = {"balance": profile.balance, "loss_limit": limit}
                event = events.draft("limit_passed", game.name, self.actor, profile.user_id, **details)
                self.journal.events.append(event)

    def _is_hostile(self, game: LiveGame, row: ObservationRow) -> bool:
        table = self.table(game, row.revision)
        return table.responses.find(row.response) == table.hostile

    def _foreseen_buckets(self) -> Iterator[BucketKey]:
        for game in self.games.values():
            yield from game.buckets(None)
        for (game_id, _), profile in self.profiles.items():
            yield from draws_of(self.games[game_id], profile)
        for rows in (self.observations, self.decisions):
            for row in rows.values():
                if row.features and self.games[row.game_id].budgets:
                    yield from self.games[row.game_id].buckets(presenting.features(row.features))
