"""A history's rows as a context sees them."""

import numpy as np
from numpy.typing import NDArray

from prudent.core import rule
from prudent.core.game import Game
from prudent.core.jit import Floats, Integers, loop
from prudent.core.layout import HYBRID, PLAIN, ROW_AT, beliefs_in, part
from prudent.core.models import Adaptive
from prudent.core.scorer import Scorer
from prudent.lab import clock
from prudent.lab.history import History

Singles = NDArray[np.float32]


def encoded(scorer: Scorer, history: History) -> Floats:
    """A row per observation, with the features that the rule expects at the start of its `work`."""
    rows = np.full((history.observations, len(scorer.features)), np.nan)
    for place, (name, codes) in enumerate(scorer.features.items()):
        if (column := history.features.get(name)) is not None:
            if codes is not None:
                known = np.array([*(codes.get(label, np.nan) for label in history.labels[name]), np.nan])
                column = known[np.nan_to_num(column, nan=-1).astype(np.int64)]
            rows[:, place] = column
    return rows


def table(game: Game, model: Adaptive, history: History, delay: int = 0) -> tuple[Singles, Floats]:
    """For each observation, the context's inputs and the forecast without it, as when the offer was made.

    The service's own code fills them in. An input that is unknown, or of an offer not tried, is NaN.
    """
    scorer, plan = Scorer(game.model_copy(update={"model": model})), clock.schedule(history, delay)
    size, width = history.observations, len(model.context.inputs) if model.context else 0
    rows, forecasts = np.empty((size, width), np.float32), np.empty((size, len(game.responses)))
    _fill(
        scorer.parameters, scorer.newcomer, np.zeros(scorer.work_size), plan.events,
        *clock.situations(history, plan, game.decision_days), history.lengths, history.responses,
        history.made, history.amounts, encoded(scorer, history), rows, forecasts,
    )  # fmt: skip
    return rows, forecasts


@loop
def _fill(
    parameters: Floats, newcomer: Floats, work: Floats, events: Integers,
    now: Integers, open_decisions: Integers, last_decided_at: Integers, lengths: Integers,
    responses: Integers, offers: Integers, stakes: Floats, features: Floats, rows: Singles, forecasts: Floats,
) -> None:  # fmt: skip
    state, row, plain = newcomer.copy(), part(parameters, work, ROW_AT), beliefs_in(parameters, work, PLAIN)
    for user, end in enumerate(lengths.cumsum()):
        for place in range(len(state)):
            state[place] = newcomer[place]
        for i in events[2 * (end - lengths[user]) : 2 * end]:
            if i < 0:
                rule.learn(parameters, state, responses[~i], offers[~i], stakes[~i], now[~i])
                continue
            for place in range(features.shape[1]):
                work[place] = features[i, place]
            moment = (stakes[i], now[i], open_decisions[i], last_decided_at[i])
            rule.forecast(parameters, state, moment, offers[i], work)
            for place in range(rows.shape[1]):
                rows[i, place] = np.nan if row[2 * place] == -np.inf else row[2 * place]
            for b in range(forecasts.shape[1]):
                forecasts[i, b] = plain[HYBRID, b]
