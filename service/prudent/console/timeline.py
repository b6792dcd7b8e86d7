"""A user's log cut into equal stretches, each summed up so that nothing brief gets lost."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from prudent.core import money
from prudent.core.scorer import Scorer
from prudent.scoring.catalog import LiveGame
from prudent.scoring.folding import START, Position, thaw
from prudent.store import console_queries
from prudent.store.backends.session import Row, Session

MAX_STRETCHES = 200
# A burst is the most hostile responses among this many in a row.
BURST = 10
# Rows read at a time: a power of two, as widths are, so that a read never straddles a stretch.
READ = 512
PAUSE_SECONDS = 0.001


class Mark(NamedTuple):
    """The fold of the log's first `number` rows, void ones included."""

    state: bytes
    confidence: float
    number: int = 0
    position: Position = START
    balance: float = 0.0
    recent: int = 0  # a bit for each of the last BURST responses, set if it was hostile


@dataclass
class Stretch:
    start: Mark
    end: Mark
    began_at: int
    responses: Counter[str] = field(default_factory=Counter)
    offers: Counter[str] = field(default_factory=Counter)
    corrected: int = 0
    burst: int = 0
    burst_at: int = 0  # the number of the row that completed it
    confidences: tuple[float, float] = (math.inf, -math.inf)  # the lowest and the highest
    balances: tuple[float, float] = (math.inf, -math.inf)

    @property
    def size(self) -> int:
        return self.end.number - self.start.number

    def absorb(self, scorer: Scorer, hostile: str, rows: Sequence[Row]) -> None:
        """Fold in rows of `console_queries.STEPS`."""
        stored, confidence, number, _, balance, recent = self.end
        state = thaw(stored)
        confidences, balances, responses, offers = [], [], [], []
        for _, _, response, offer, payoff, void, replaced in rows:
            number += 1
            self.corrected += replaced is not None
            if not void:
                # The game may have changed the case of a name since the row was stored.
                response = scorer.responses.names[scorer.responses.index(response)]
                scorer.learn(state, response)
                confidence, balance = scorer.confidence(state), money.add(balance, payoff)
                responses.append(response)
                if offer is not None:
                    offers.append(offer)
                recent = (recent << 1 | (response == hostile)) % (1 << BURST)
                if recent & 1 and recent.bit_count() > self.burst:
                    self.burst, self.burst_at = recent.bit_count(), number
            confidences.append(confidence)
            balances.append(balance)
        self.responses.update(responses)
        self.offers.update(offers)
        self.confidences = _widened(self.confidences, confidences)
        self.balances = _widened(self.balances, balances)
        self.end = Mark(state.tobytes(), confidence, number, rows[-1][:2], balance, recent)


def _widened(span: tuple[float, float], values: list[float]) -> tuple[float, float]:
    return min(span[0], *values), max(span[1], *values)


def width_for(rows: int) -> int:
    """
    >>> width_for(200), width_for(201), width_for(1_000_000)
    (1, 2, 8192)
    """
    return 1 << (max(0, rows - 1) // MAX_STRETCHES).bit_length()


def origin(game: LiveGame) -> Mark:
    return Mark(game.scorer.newcomer.tobytes(), game.scorer.confidence(game.scorer.newcomer))


async def follow(
    session: Session, game: LiveGame, user_id: str, mark: Mark, *, until: int, width: int
) -> list[Stretch]:
    """The log from `mark` up to row number `until`, which must exist."""
    stretches: list[Stretch] = []
    hostile = game.scorer.game.hostile
    while rows := await session.fetch(
        console_queries.STEPS,
        the_game_id=game.id,
        the_user_id=user_id,
        after_observed_at=mark.position[0],
        after_arrival=mark.position[1],
        limit=min(READ, until - mark.number),
    ):
        for at in range(0, len(rows), width):
            if not stretches or stretches[-1].size == width:
                stretches.append(Stretch(mark, mark, rows[at][0]))
            stretches[-1].absorb(game.scorer, hostile, rows[at : at + width])
            mark = stretches[-1].end
        # A real pause, not just a turn of the loop: a write takes several turns, and a thread.
        await asyncio.sleep(PAUSE_SECONDS)
    return stretches
