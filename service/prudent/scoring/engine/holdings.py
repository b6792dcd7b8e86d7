"""The rows of the users that one transaction deals with: loading them, and storing what has changed."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from operator import attrgetter, itemgetter

from prudent.core import evidence
from prudent.core.fields import NEVER
from prudent.core.scorer import Scorer
from prudent.pace import slices
from prudent.scoring.engine import advice
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.live import LiveGame
from prudent.store import decisions, erasures, log, profiles
from prudent.store.backends.session import Session
from prudent.store.rows import START, DecisionRow, ObservationRow, Position, Profile, RowKey, UserKey, clock

ROWS_AT_ONCE = 256
READ_AHEAD = 4  # statements, so that PostgreSQL answers one while the next is made
# Rows go in the order of their users, to visit each page once. Plain text sorts far faster than whole keys.
_USER, _USER_IN_KEY = attrgetter("user_id"), itemgetter(1)


class Holdings:
    """Loads what a batch of writes will need in a few queries, and stores their changes in a few more."""

    def __init__(self, session: Session, games: dict[int, LiveGame], folds: Folds) -> None:
        self.session = session
        self.games = games
        self.folds = folds
        self.now = clock()
        self.profiles: dict[UserKey, Profile] = {}
        self.observations: dict[RowKey, ObservationRow] = {}
        self.decisions: dict[RowKey, DecisionRow] = {}
        self.named_ids: set[RowKey] = set()  # by any write of the transaction
        self.erased_ids: set[RowKey] = set()
        self._tables: dict[tuple[int, int], Scorer] = {}  # by game and revision, for the rows in hand
        self._blanks: list[UserKey] = []  # inserted only to be locked
        self._changed: set[UserKey] = set()
        self._summarised: set[UserKey] = set()  # what lists show is up to date
        self._unfolded: set[UserKey] = set()  # the log has changed other than at its end
        self._outgrown: list[UserKey] = []  # their logs have ceased to be short
        self._new_observations: list[ObservationRow] = []
        self._changed_observations: dict[RowKey, ObservationRow] = {}
        self._decision_writes: dict[RowKey, DecisionRow] = {}

    async def lock(self, users: set[UserKey]) -> None:
        session, found = self.session, self.profiles
        async for keys in slices(profiles.in_lock_order(session, users), READ_AHEAD * self._users_at_once):
            for profile in await profiles.lock(session, keys):
                if profile.revision:
                    found[profile.game_id, profile.user_id] = profile
                else:
                    self._blanks.append((profile.game_id, profile.user_id))
        self.now = clock()  # read under the locks, so that a user's writes are in order of time

    async def load(self, users: set[UserKey], ids: set[RowKey], *, erasing: bool) -> None:
        """Once they are locked."""
        session, found, self.named_ids = self.session, self.profiles, ids
        async for wanted in slices(sorted(ids, key=_USER_IN_KEY), READ_AHEAD * ROWS_AT_ONCE):
            known = {key: owner for key in wanted if (owner := found.get(key[:2]))}
            for row in await log.find(session, known):
                self.observations[row.game_id, row.user_id, row.id] = row
                await self.load_table(row)
            decided = [key for key, profile in known.items() if profile.last_decided_at != NEVER]
            for decision in await decisions.find(session, decided):
                self.decisions[decision.game_id, decision.user_id, decision.id] = decision
                await self.load_table(decision)
        if newcomers := list(users.difference(found)):
            async for keys in slices(newcomers, self._users_at_once):
                for key in keys:
                    self._start_afresh(key)
        if erasing:
            await self._load_marks(newcomers, ids)

    @property
    def _users_at_once(self) -> int:
        return max(1, ROWS_AT_ONCE // max((game.weight for game in self.games.values()), default=1))

    async def load_table(self, row: ObservationRow | DecisionRow) -> None:
        game = self.games[row.game_id]
        if row.revision != game.revision and (game.id, row.revision) not in self._tables:
            self._tables[game.id, row.revision] = await game.scorer_at(self.session, row.revision)

    def table(self, game: LiveGame, revision: int) -> Scorer:
        """The revision that priced a row in hand."""
        return game.scorer if revision == game.revision else self._tables[game.id, revision]

    def price(self, game: LiveGame, revision: int, stake: float, offer: str, response: str) -> float | None:
        """At that revision, or today's where that table lacks the offer or the response."""
        payoff = self.table(game, revision).price(offer, response, stake)
        return game.scorer.price(offer, response, stake) if payoff is None else payoff

    async def _load_marks(self, newcomers: Iterable[UserKey], ids: Iterable[RowKey]) -> None:
        users = {self.games[key[0]].digest("user", key[1]): key for key in newcomers}
        for digest, erased_at in (await erasures.find(self.session, users)).items():
            self.profiles[users[digest]].erased_at = erased_at
        returned = (key for key in ids if self.profiles[key[:2]].erased_at)
        rows = {self.games[key[0]].digest("row", *key[1:]): key for key in returned}
        self.erased_ids = {rows[digest] for digest in await erasures.find(self.session, rows)}

    def next_arrival(self, profile: Profile) -> int:
        if profile.arrivals == log.SHORT_LOG:
            self._outgrown.append((profile.game_id, profile.user_id))
        profile.arrivals += 1
        return profile.arrivals

    def touch(self, profile: Profile) -> None:
        """Have the profile stored."""
        key = profile.game_id, profile.user_id
        self._changed.add(key)
        self._summarised.discard(key)

    async def refold(self, users: Iterable[UserKey] = ()) -> None:
        """These users, and all whose logs have changed other than at their ends."""
        self._unfolded.update(users)
        if self._unfolded:
            await self.queue_logs()
            by_game = defaultdict(list)
            for key in sorted(self._unfolded, key=_USER_IN_KEY):
                by_game[key[0]].append(self.profiles[key])
                self.touch(self.profiles[key])
            for game_id, outdated in by_game.items():
                await self.folds.refold(self.session, self.games[game_id], outdated)
            self._unfolded.clear()

    async def erase(self, users: Collection[UserKey]) -> None:
        await self.queue_logs()
        for key in sorted(users):
            profiles.erase(self.session, key)
            self._start_afresh(key)
        self._changed.difference_update(users)
        self._unfolded.difference_update(users)
        self.observations = {key: row for key, row in self.observations.items() if key[:2] not in users}
        self.decisions = {key: row for key, row in self.decisions.items() if key[:2] not in users}

    async def queue_logs(self) -> None:
        """Let the session's next read see the observations and decisions so far."""
        async for rows in slices(sorted(self._new_observations, key=_USER), ROWS_AT_ONCE):
            log.add(self.session, rows)
        self._new_observations.clear()
        if self._changed_observations:
            async for rows in slices(list(self._changed_observations.values()), ROWS_AT_ONCE):
                log.change(self.session, rows)
            self._changed_observations.clear()
        while self._outgrown:
            log.index(self.session, self._outgrown.pop())
        if self._decision_writes:
            async for made in slices(sorted(self._decision_writes.values(), key=_USER), ROWS_AT_ONCE):
                decisions.put(self.session, made)
            self._decision_writes.clear()

    async def send_ahead(self) -> None:
        """Let a database server write a long batch's first rows while the rest are worked out."""
        if self.session.is_remote and len(self._new_observations) >= ROWS_AT_ONCE:
            await self.queue_logs()
            await self.session.flush()

    async def _store_rows(self) -> None:
        await self.refold()
        await self.queue_logs()
        await self._store_profiles()
        for key in self._blanks:
            if key not in self._changed:
                profiles.delete(self.session, key)

    async def _store_profiles(self) -> None:
        async for keys in slices(sorted(self._changed, key=_USER_IN_KEY), self._users_at_once):
            kept = []
            for key in keys:
                game, profile = self.games[key[0]], self.profiles[key]
                if not (profile.arrivals or profile.override):
                    profiles.delete(self.session, key)
                    continue
                if key not in self._summarised:
                    advice.summarise(game, profile, self.now)
                profile.revision = game.revision
                kept.append(profile)
            profiles.put(self.session, kept)
            if self.session.is_remote and len(keys) == ROWS_AT_ONCE:
                await self.session.flush()

    def _start_afresh(self, key: UserKey) -> None:
        game, profile = self.games[key[0]], Profile(*key)
        evidence.reset(game.scorer_for(key[1]), profile)
        self.folds.new_edition(game, profile, START)
        self.profiles[key] = profile

    def _rewrite(self, profile: Profile, changed: Position) -> None:
        self.folds.new_edition(self.games[profile.game_id], profile, changed)
        self._unfolded.add((profile.game_id, profile.user_id))
