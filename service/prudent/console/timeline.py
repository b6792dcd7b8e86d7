"""A user's log cut into equal stretches, each summed up so that nothing brief gets lost."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from prudent.core import evidence
from prudent.core.fields import NEVER
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer
from prudent.pace import Pace
from prudent.scoring.engine.folds import TRAIL_BYTES, Bookmark, Folds
from prudent.scoring.engine.live import LiveGame
from prudent.store import user_record
from prudent.store.backends.session import Session
from prudent.store.rows import START, Position, Profile
from prudent.store.user_record import Step

MAX_STRETCHES = 200
# A burst is the most hostile responses among this many in a row.
BURST = 10
# Confidence is worked out this many times in a long stretch, and at the end of its burst.
SAMPLES = 16
# Rows of a small game that are read at a time.
READ = 256
PAUSE_SECONDS = 0.001
# A shorter log is folded again for each view.
WORTH_KEEPING = 1000


class Point(NamedTuple):
    """Where a user stood after the log's first `number` rows, void ones included."""

    number: int
    position: Position
    confidence: float | None  # None while it is undefined
    balance: float


@dataclass(slots=True)
class Stretch:
    start: Point
    end: Point
    began_at: int
    responses: Counter[str] = field(default_factory=Counter)
    offers: Counter[str] = field(default_factory=Counter)
    last_response: str | None = None
    corrected: int = 0
    burst: int = 0
    burst_at: int = 0  # the number of the row that completed it
    confidences: tuple[float, float] = (math.inf, -math.inf)  # the lowest and the highest
    balances: tuple[float, float] = (math.inf, -math.inf)

    @property
    def size(self) -> int:
        return self.end.number - self.start.number


@dataclass(slots=True)
class Leg(Bookmark):
    """Some stretches, and the fold at their end. The larger a state, the more stretches share one."""

    end: Point
    recent: int = 0  # a bit for each of the last BURST responses, set if it was hostile
    stretches: list[Stretch] = field(default_factory=list)

    def absorb(self, scorer: Scorer, rows: Sequence[Step], width: int) -> None:
        """Add rows to the last stretch, which must have room for them, or start one if it is full."""
        if not self.stretches or self.stretches[-1].size == width:
            self.stretches.append(Stretch(self.end, self.end, rows[0].observed_at))
        stretch, names = self.stretches[-1], scorer.responses
        cut = 0
        for count, row in enumerate(rows, 1):
            if not row.void:
                # By position, as the game may have changed the case of a name since the row was stored.
                self.recent = (self.recent << 1 | (names.find(row.response) == scorer.hostile)) % (1 << BURST)
                if self.recent & 1 and self.recent.bit_count() > stretch.burst:
                    stretch.burst, cut = self.recent.bit_count(), count
        if cut:
            stretch.burst_at = self.end.number + cut
        for part in filter(None, (rows[:cut], rows[cut:])):
            outcomes = [row.evidence for row in part if not row.void]
            balances = list(accumulate((outcome.payoff for outcome in outcomes), initial=self.balance))
            evidence.fold(scorer, self, outcomes)
            self.position, confidence = part[-1].position, confidence_in(scorer, self.state)
            stretch.end = self.end = Point(
                self.end.number + len(part), self.position, confidence, self.balance
            )
            stretch.confidences = _widened(stretch.confidences, [confidence or 0.0])
            stretch.balances = _widened(stretch.balances, [*balances[1:-1], self.balance])
            for response, count in Counter(outcome.response for outcome in outcomes).items():
                stretch.responses[names.names[names.index(response)]] += count
            if outcomes:
                stretch.last_response = outcomes[-1].response
            stretch.offers.update(outcome.offer for outcome in outcomes if outcome.offer is not None)
            stretch.corrected += sum(row.replaced is not None for row in part)


def confidence_in(scorer: Scorer, stored: bytes) -> float | None:
    """With no context. None if it is undefined, which the rule treats as 0."""
    state = np.frombuffer(stored)
    return scorer.confidence(state) or (0.0 if scorer.recommend(state, Limits()).confidence_defined else None)


def _widened(span: tuple[float, float], values: list[float]) -> tuple[float, float]:
    return min(span[0], *values), max(span[1], *values)


def width_for(rows: int) -> int:
    """
    >>> width_for(200), width_for(201), width_for(1_000_000)
    (1, 2, 8192)
    """
    return 1 << (max(0, rows - 1) // MAX_STRETCHES).bit_length()


class Timeline:
    """One user's log of `length` rows, on one snapshot."""

    def __init__(self, session: Session, game: LiveGame, profile: Profile, length: int) -> None:
        self._session, self._game, self._profile, self._length = session, game, profile, length
        self._scorer = scorer = game.scorer_for(profile.user_id)
        origin = Point(0, START, confidence_in(scorer, scorer.newcomer.tobytes()), 0.0)
        self._legs = [Leg(START, scorer.newcomer.tobytes(), 0, 0.0, NEVER, origin)]
        self._pace = Pace()

    async def whole(self, folds: Folds) -> list[Stretch]:
        """Only what is new since the last view gets folded."""
        width, legs = width_for(self._length), self._legs
        rows = width * math.ceil(MAX_STRETCHES * self._game.state_bytes / TRAIL_BYTES)
        # Another view may have kept legs that lie beyond this snapshot.
        kept = folds.trail(self._game, self._profile, (Leg, width))
        legs += (leg for leg in kept if leg.end.number <= self._length)
        while legs[-1].end.number < self._length:
            legs.append(await self._follow(legs[-1], min(self._length, legs[-1].end.number + rows), width))
        if self._length * self._game.weight >= WORTH_KEEPING and (full := legs[1 : 1 + self._length // rows]):
            folds.keep(self._game, self._profile, full, (Leg, width))
        return [stretch for leg in legs for stretch in leg.stretches]

    async def row_by_row(self, skipped: int, last: int) -> list[Stretch]:
        """The rows after the first `skipped`, up to number `last`. Call `whole` first."""
        start = next(leg for leg in reversed(self._legs) if leg.end.number <= skipped)
        start = await self._follow(start, skipped, SAMPLES * READ)
        return (await self._follow(start, last, 1)).stretches

    async def _follow(self, start: Leg, until: int, width: int) -> Leg:
        leg, user = replace(start, stretches=[]), (self._game.id, self._profile.user_id)
        # Powers of two, as widths are, so that neither a read nor a part straddles a stretch.
        read = max(16, READ >> (self._game.weight // 4).bit_length())
        part = min(read, max(1, width // SAMPLES))
        while leg.end.number < until:
            rows = await user_record.steps(
                self._session, user, leg.position, min(read, until - leg.end.number)
            )
            for at in range(0, len(rows), part):
                leg.absorb(self._scorer, rows[at : at + part], width)
                if self._pace.is_due():
                    await self._pace.rest()
            if len(rows) == read:
                # A real pause, not just a turn of the loop: a write takes several turns, and a thread.
                await asyncio.sleep(PAUSE_SECONDS)
        return leg
