"""Working a profile out again from the log, which is the truth."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from prudent.core import evidence
from prudent.core.scorer import Scorer
from prudent.pace import Pace
from prudent.scoring.engine.live import LiveGame
from prudent.store import log
from prudent.store.backends.session import Session
from prudent.store.rows import END, START, Position, Profile

# Rows of a small game that are read at a time. Other requests run between reads.
PAGE = 1000
TRAILS_KEPT = 256
TRAIL_BYTES = 2_000_000
CACHE_BYTES = 8 * TRAIL_BYTES


class Mark(Protocol):
    """Anything worked out from a user's log as far as a position."""

    @property
    def position(self) -> Position: ...
    @property
    def state(self) -> bytes: ...


@dataclass(slots=True)
class Bookmark:
    position: Position
    state: bytes
    observations: int
    balance: float
    last_observed_at: int


def page_rows(game: LiveGame) -> int:
    return max(1, PAGE // min(game.weight, 50))


class Folds:
    """Marks along recently read long logs, so that the next fold starts near what it needs.

    They are kept by the log's edition, which changes with anything but an append. So they are never stale,
    and those of a transaction that rolls back are never found. A log has a trail for each kind of mark.
    """

    def __init__(self) -> None:
        self._logs: dict[tuple[int, int, str, int], dict[object, list[Any]]] = {}

    def trail(self, game: LiveGame, profile: Profile, kind: object = Bookmark) -> list[Any]:
        """A copy of the marks that were kept, oldest first."""
        return list(self._logs.get(_edition(game, profile), {}).get(kind, ()))

    def keep(self, game: LiveGame, profile: Profile, trail: Sequence[Mark], kind: object = Bookmark) -> None:
        key = _edition(game, profile)
        self._logs[key] = self._logs.pop(key, {}) | {kind: list(trail)}
        while len(self._logs) > TRAILS_KEPT or self._bytes() > CACHE_BYTES:
            del self._logs[next(iter(self._logs))]

    def new_edition(self, game: LiveGame, profile: Profile, changed: Position) -> None:
        """The log is changing from this position on."""
        trails = self._logs.pop(_edition(game, profile), None)
        profile.edition = random.getrandbits(62)
        if trails:
            self._logs[_edition(game, profile)] = {
                kind: [mark for mark in trail if mark.position < changed] for kind, trail in trails.items()
            }

    def nearest(self, game: LiveGame, profile: Profile, end: Position) -> Bookmark | None:
        return next((mark for mark in reversed(self.trail(game, profile)) if mark.position <= end), None)

    async def fold(self, session: Session, game: LiveGame, profile: Profile, end: Position = END) -> None:
        """Make the profile the fold of its log as far as `end`."""
        scorer, trail = game.scorer_for(profile.user_id), self.trail(game, profile)
        after: Position | None = START
        evidence.reset(scorer, profile)
        if mark := self.nearest(game, profile, end):
            after, profile.state, profile.observations = mark.position, mark.state, mark.observations
            profile.balance, profile.last_observed_at = mark.balance, mark.last_observed_at
        user, pace = (game.id, profile.user_id), Pace()
        while after:
            rows, after = await log.next_evidence(
                session, user, after, end, page_rows(game), terms=scorer.reads_terms
            )
            if rows.response:
                evidence.fold_each(scorer, [profile], [len(rows.response)], rows)
            if after and (not trail or trail[-1].position < after):
                tally = profile.state, profile.observations, profile.balance, profile.last_observed_at
                trail.append(Bookmark(after, *tally))
                if len(trail) * len(profile.state) > TRAIL_BYTES:  # most changes come near the end
                    del trail[1 : len(trail) * 2 // 3 : 2]
            if pace.is_due():
                await pace.rest()
        if trail:
            self.keep(game, profile, trail)

    async def refold(self, session: Session, game: LiveGame, profiles: Sequence[Profile]) -> None:
        """Fold each profile from its whole log. Short logs share a query."""
        short: list[Profile] = []
        size, page, pace = 0, page_rows(game), Pace()
        for profile in profiles:
            if profile.arrivals > page:
                await self.fold(session, game, profile)
                continue
            short.append(profile)
            if (size := size + profile.arrivals) >= page:
                await _fold_short(session, game, short)
                short, size = [], 0
                if pace.is_due():
                    await pace.rest()
        await _fold_short(session, game, short)

    def _bytes(self) -> int:
        trails = (trail for kinds in self._logs.values() for trail in kinds.values() if trail)
        return sum(len(trail) * (len(trail[0].state) + 300) for trail in trails)


def _edition(game: LiveGame, profile: Profile) -> tuple[int, int, str, int]:
    return game.id, game.changed_at, profile.user_id, profile.edition


async def _fold_short(session: Session, game: LiveGame, profiles: list[Profile]) -> None:
    arms: dict[Scorer, dict[str, Profile]] = defaultdict(dict)
    for profile in profiles:
        evidence.reset(scorer := game.scorer_for(profile.user_id), profile)
        arms[scorer][profile.user_id] = profile
    for scorer, arm in arms.items():
        users = [(game.id, user_id) for user_id in arm]
        lengths, rows = await log.whole_evidence(session, users, terms=scorer.reads_terms)
        if lengths:
            known = [arm[user_id] for user_id in lengths]
            confidences = evidence.fold_each(scorer, known, list(lengths.values()), rows)
            for profile, confidence in zip(known, confidences, strict=True):
                profile.confidence = confidence
