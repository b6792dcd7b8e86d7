"""The rows that one write transaction holds, and the changes that it can make to them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from prudent.core import money
from prudent.core.scorer import Terms
from prudent.schemas.replies import DecisionStatus, Recommendation
from prudent.scoring import folding, views
from prudent.scoring.batcher import STRIDE
from prudent.scoring.catalog import LiveGame
from prudent.store import queries, tables
from prudent.store.backends.session import Row, Session
from prudent.store.rows import FOREVER, NEVER, DecisionRow, ObservationRow, Profile, clock

UserKey = tuple[int, str]  # game id, user id
RowKey = tuple[int, str, str]  # and the id of an observation or a decision

_profile_values = attrgetter(*tables.profiles.columns.keys())
_observation_values = attrgetter(*tables.observations.columns.keys())
_decision_values = attrgetter(*tables.decisions.columns.keys())
_PROFILE_FIELDS = tuple(tables.profiles.columns.keys()[2:])
_BLANK = _profile_values(Profile(0, ""))[2:]


class Ledger:
    """Loads what a batch of writes will need in a few queries, and stores their changes in a few more.

    A write checks everything before it changes anything, so a refusal leaves no trace.
    """

    def __init__(self, session: Session, games: dict[int, LiveGame], bookmarks: folding.Bookmarks) -> None:
        self.session = session
        self.now = 0
        self.profiles: dict[UserKey, Profile] = {}
        self.observations: dict[RowKey, ObservationRow] = {}
        self.decisions: dict[RowKey, DecisionRow] = {}
        self._games = games
        self._bookmarks = bookmarks
        self._blanks: list[UserKey] = []  # inserted only to be locked
        self._changed: set[UserKey] = set()
        self._summarised: set[UserKey] = set()  # `offer` and `confidence` are up to date
        self._unfolded: set[UserKey] = set()  # the log has changed other than at its end
        self._observation_writes: dict[RowKey, ObservationRow] = {}
        self._decision_writes: dict[RowKey, DecisionRow] = {}

    async def load(self, users: set[UserKey], ids: set[RowKey]) -> None:
        """Rows are read, locked and written in key order, to avoid deadlocks and visit each page once."""
        session = self.session
        for row in await session.lock(queries.PROFILES, sorted(users), _BLANK):
            if row[2]:
                self.profiles[row[:2]] = Profile(*row)
            else:
                self._blanks.append(row[:2])
        self.now = clock()  # read under the locks, so that a user's writes are in order of time
        for key, profile in self.profiles.items():
            if folding.is_outdated(self._games[key[0]], profile):
                self._rewrite(profile, folding.END)
            if profile.lapses_at <= self.now:
                session.run(queries.LAPSE, the_game_id=key[0], the_user_id=key[1], now=self.now)
                await folding.recount_exposure(session, profile, self.now)
                self.touch(profile)
        known = sorted(key for key in ids if key[:2] in self.profiles)
        for row in await session.find(queries.OBSERVATIONS, known):
            self.observations[row[0], row[1], row[4]] = ObservationRow(*row)
        decided = [key for key in known if self.profiles[key[:2]].last_decided_at != NEVER]
        for row in await session.find(queries.DECISIONS, decided):
            self.decisions[row[0], row[1], row[3]] = DecisionRow(*row)
        for key in users.difference(self.profiles):
            self._start_afresh(key)

    async def recommend(self, game: LiveGame, user_id: str, terms: Terms | None = None) -> Recommendation:
        key = game.id, user_id
        if key in self._unfolded:
            await self._refold()
        profile = self.profiles[key]
        recommendation = views.recommendation(game, profile, terms)
        if terms is None:
            profile.offer, profile.confidence = recommendation.offer, recommendation.confidence
            self._summarised.add(key)
        return recommendation

    def touch(self, profile: Profile) -> None:
        """Have the profile stored."""
        key = profile.game_id, profile.user_id
        self._changed.add(key)
        self._summarised.discard(key)

    def add_observation(self, game: LiveGame, row: ObservationRow) -> None:
        user = game.id, row.user_id
        key = game.id, row.user_id, row.id
        profile = self.profiles[user]
        row.arrival = profile.arrivals = profile.arrivals + 1
        self.observations[key] = self._observation_writes[key] = row
        if row.observed_at < profile.log_ends_at:
            self._rewrite(profile, (row.observed_at, row.arrival))
        elif user not in self._unfolded:
            state = folding.thaw(profile.state)
            game.scorer.learn(state, row.response)
            profile.state = state.tobytes()
            profile.observations += 1
            profile.balance = money.add(profile.balance, row.payoff)
        profile.last_observed_at = max(profile.last_observed_at, row.observed_at)
        profile.log_ends_at = max(profile.log_ends_at, row.observed_at)
        self.touch(profile)
        if key in self.decisions:
            self.close_decision(self.decisions[key], "settled")

    def change_observation(self, row: ObservationRow) -> None:
        self._observation_writes[row.game_id, row.user_id, row.id] = row
        self._rewrite(self.profiles[row.game_id, row.user_id], (row.observed_at, row.arrival))

    def add_decision(self, row: DecisionRow) -> None:
        key = row.game_id, row.user_id, row.id
        profile = self.profiles[key[:2]]
        row.arrival = profile.arrivals = profile.arrivals + 1
        profile.last_decided_at = row.decided_at
        self.decisions[key] = self._decision_writes[key] = row
        self._changed.add(key[:2])
        if row.exposure:
            profile.exposed += 1
            profile.exposure = money.add(profile.exposure, row.exposure)
            profile.lapses_at = min(profile.lapses_at, row.lapses_at)
            self.touch(profile)

    def close_decision(self, row: DecisionRow, status: DecisionStatus) -> None:
        profile = self.profiles[row.game_id, row.user_id]
        if row.status == "open" and row.exposure:
            profile.exposed -= 1
            profile.exposure = max(0.0, money.add(profile.exposure, -row.exposure))
            if not profile.exposed:
                profile.exposure, profile.lapses_at = 0.0, FOREVER
            self.touch(profile)
        row.status, row.closed_at = status, self.now
        self._decision_writes[row.game_id, row.user_id, row.id] = row

    def erase(self, game: LiveGame, user_ids: Iterable[str]) -> None:
        self.queue_logs()
        users = {(game.id, user_id) for user_id in user_ids}
        for key in sorted(users):
            for query in queries.ERASE_USER:
                self.session.run(query, the_game_id=game.id, the_user_id=key[1])
            self._start_afresh(key)
        self._changed -= users
        self._unfolded -= users
        self.observations = {key: row for key, row in self.observations.items() if key[:2] not in users}
        self.decisions = {key: row for key, row in self.decisions.items() if key[:2] not in users}

    async def store(self) -> None:
        if self._unfolded:
            await self._refold()
        self.queue_logs()
        if len(self._changed) > STRIDE:  # long enough for the database to write the logs meanwhile
            _, rows = await asyncio.gather(self.session.flush(), self._profile_rows())
        else:
            rows = await self._profile_rows()
        self.session.insert(tables.profiles, rows, updating=_PROFILE_FIELDS)
        for key in self._blanks:
            if key not in self._changed:
                self.session.run(queries.DELETE_PROFILE, the_game_id=key[0], the_user_id=key[1])

    async def _profile_rows(self) -> list[Row]:
        rows = []
        for count, key in enumerate(sorted(self._changed), 1):
            game, profile = self._games[key[0]], self.profiles[key]
            if key not in self._summarised:
                profile.offer, profile.confidence, _ = game.scorer.choose(
                    folding.thaw(profile.state), profile.balance, profile.exposure
                )
            profile.revision = game.revision
            rows.append(_profile_values(profile))
            if count % STRIDE == 0:
                await asyncio.sleep(0)
        return rows

    def _start_afresh(self, key: UserKey) -> None:
        game = self._games[key[0]]
        self.profiles[key] = folding.reset(game, Profile(*key))
        self._bookmarks.new_edition(game, self.profiles[key], folding.START)

    def _rewrite(self, profile: Profile, changed: folding.Position) -> None:
        self._bookmarks.new_edition(self._games[profile.game_id], profile, changed)
        self._unfolded.add((profile.game_id, profile.user_id))
        self.touch(profile)

    async def _refold(self) -> None:
        self.queue_logs()
        by_game = defaultdict(list)
        for key in self._unfolded:
            by_game[key[0]].append(self.profiles[key])
        for game_id, profiles in by_game.items():
            await folding.refold(self.session, self._games[game_id], profiles, self._bookmarks)
        self._unfolded.clear()

    def queue_logs(self) -> None:
        """Let the session's next read see the observations and decisions so far."""
        observations = sorted(map(_observation_values, self._observation_writes.values()))
        self.session.insert(
            tables.observations, observations, updating=("response", "payoff", "void", "replaced")
        )
        decisions = sorted(map(_decision_values, self._decision_writes.values()))
        self.session.insert(tables.decisions, decisions, updating=("status", "closed_at"))
        self._observation_writes.clear()
        self._decision_writes.clear()
