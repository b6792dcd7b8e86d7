"""How large a budget a history needs."""

import numpy as np

from prudent.core.game import Budget
from prudent.core.jit import Floats
from prudent.lab.books import table_of
from prudent.lab.replay import Replay

ROOM = 2.0  # a new budget is this many times what the history needed
UNDATED_DAYS = 30.0


def size_budget(replay: Replay, scores: Floats, scale: float = 1.0) -> Budget:
    """A whole-game budget that these offers would never have emptied, in a history `scale` times as large."""
    history, days = replay.history, UNDATED_DAYS if replay.history.observed_at is None else 1.0
    free = replay.settle(scores, budgets=None).offers

    def suffices(amount: float) -> bool:
        budget = Budget(amount=amount, refill_days=days)
        books = replay.settle(scores, budgets={"": budget})
        return books.peaks[0] <= amount and np.array_equal(books.offers, free)

    # No less than one user's largest offer; then narrowed to within a fifth.
    least = amount = float((np.append(-table_of(replay.game).worst, 0)[free] * history.amounts).max())
    while amount < 1e14 and not suffices(amount):
        amount *= 4
    for factor in (2, 2**0.5, 2**0.25):
        if amount > least and suffices(amount / factor):
            amount /= factor
    return Budget(amount=min(float(f"{amount * scale * ROOM:.2g}"), 1e15), refill_days=days)
