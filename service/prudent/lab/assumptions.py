"""What a replay of this history has to take for granted, in sentences."""

from collections.abc import Iterator

import numpy as np

from prudent.core.game import Game
from prudent.lab.clock import unripe
from prudent.lab.history import History
from prudent.lab.seen import seen_by


def of_tuning(game: Game, history: History, delay: int) -> Iterator[str]:
    yield from _of_replay(game, history, delay)
    if seen := int(seen_by(game.model, history).sum()):
        yield (
            f"The game's context may have been fitted to {seen:,} of these observations. Where that flatters "
            "it, `game` is judged by a like fit that never saw their users."
        )


def of_backtest(game: Game, history: History, delay: int) -> Iterator[str]:
    yield from _of_replay(game, history, delay)
    if seen := int(seen_by(game.model, history).sum()):
        yield (
            f"The game's context was not fitted to the {seen:,} observations from its own period. If it was, "
            "`game` looks better than it is; `prudent tune` allows for that."
        )
    if recent := int(unripe(history).sum()):
        yield f"The latest {recent:,} offers are typical, though their slower outcomes seem yet to come."
    if game.budgets and history.observed_at is None:
        yield "With no times to go by, the users take turns and no budget refills."
    for name, budget in (game.budgets or {}).items():
        values = history.features.get(budget.by, np.full(history.observations, np.nan)) if budget.by else 0.0
        if lacking := int(np.isnan(values).sum()):
            yield f"The budget {name} does not apply to the {lacking:,} observations that lack {budget.by}."


def _of_replay(game: Game, history: History, delay: int) -> Iterator[str]:
    yield from _on_responses(game, history)
    yield _on_time(history, delay)
    stakes = "a stake of 1" if np.all(history.amounts == 1) else "its stake"
    yield f"Every observation is priced by the game's table at {stakes}."
    if game.explore:
        yield "No decision explores."


def _on_responses(game: Game, history: History) -> Iterator[str]:
    randomised = int(history.randomised.sum())
    if game.offer_matters and randomised:
        yield (
            f"Payoffs are doubly robust estimates, on the {randomised:,} randomised observations. "
            "Each choice starts from what the recorded offers had shown and booked, and does not look ahead."
        )
        return
    yield "Each response would have been the same whatever the offer."
    if game.offer_matters:
        yield (
            "That is false in this game, but no offer has a probability below 1, so nothing better can be "
            'said. Run a pilot with "explore".'
        )
    if np.any(history.weights != 1):
        yield "An observation stands for 1 / probability like it, except in the row `recorded`."


def _on_time(history: History, delay: int) -> str:
    if delay:
        return f"Each outcome is known {delay} of that user's offers later; open offers count as exposure."
    offered, observed = history.offered_at, history.observed_at
    if offered is not None and observed is not None and np.any(offered < observed):
        return "Each offer is made at its offered_at, from the outcomes known by then; the rest are exposure."
    return "Each outcome is known at once, before that user's next offer (give offered_at, or see --delay)."
