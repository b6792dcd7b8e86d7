"""A whole context: first what the situation says, and then what the offer adds."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from prudent.core.game import Game
from prudent.core.jit import Flags, Floats
from prudent.core.models import Adaptive, Context, Input
from prudent.core.models.context import LEAF, MAX_CURVES, MAX_KNOTS, MAX_NODES
from prudent.core.models.inputs import Fact, parse
from prudent.lab import inputs
from prudent.lab.boosting import blending, choosing
from prudent.lab.boosting.problem import Problem
from prudent.lab.history import History

FEWEST_ROWS = 60
OFFER_NODES = 5000  # looking ahead walks these many times
FORESIGHT = 0.6  # of the offers that a user has left, as one step ahead overrates what it cannot try again


class Fitted(NamedTuple):
    model: Adaptive
    """With no context, if none helps on the users that its fit held out."""
    importance: dict[str, float]
    """Each input's share of all effects, largest first."""


class _Part(NamedTuple):
    corrections: dict[str, dict[str, Any]]
    logs: Floats
    """The logarithm of each row's corrected forecast, up to a constant."""
    sizes: Floats


def sample_size(game: Game) -> int:
    """The number of observations that one fit gets through in about eight seconds."""
    corrected = min(len(game.responses), choosing.CORRECTED) if len(game.responses) > 2 else 1
    width = len(game.features or ()) + 7 + 10 * corrected
    return int(5_000_000 / (width * corrected * (2 if game.offer_matters else 1)))


def fit(game: Game, base: Adaptive, history: History, delay: int = 0) -> Fitted:
    """An offer's effect is learnt only from randomised rows, and every row counts by its weight."""
    plain = Fitted(base.model_copy(update={"context": None}), {})
    corrected, tried = choosing.responses(game, history), choosing.offers(game, history)
    if not corrected or history.observations < FEWEST_ROWS:
        return plain
    offers: dict[str, Any] = {"tried": [game.offers[a] for a in tried], "corrections": {}}
    every = choosing.inputs(game, history, corrected, offers=bool(tried))
    blank = Context.model_validate({"inputs": every, "offers": offers if tried else None})
    rows, forecasts = inputs.table(game, base.model_copy(update={"context": blank}), history, delay)
    examples = Problem(every, rows, history.responses > 0, forecasts[:, 0], history.weights, history.owners)
    general = sum(parse(input.name)[0] < Fact.OFFER for input in every)
    fitter = _Fitter(game, history, examples, corrected, parts=1 + bool(tried))
    everyone, logs = np.ones(len(rows), np.bool_), np.log(forecasts.clip(min=1e-12))
    first = fitter.fit(everyone, general, logs, MAX_NODES - OFFER_NODES * bool(tried), errors=0)
    second = _Part({}, logs, np.zeros(len(every)))
    if tried and history.offers is not None:
        # A false effect would steer offers, and not just blur a forecast, so this part must be proven.
        chosen = history.randomised & np.isin(history.offers, tried)
        second = fitter.fit(chosen, len(every), first.logs, OFFER_NODES, errors=2)
    if not first.corrections and not second.corrections:
        return plain
    left = float((history.lengths * (history.lengths - 1.0)).sum() / (2 * history.observations))
    offers |= {"corrections": second.corrections, "horizon": min(round(FORESIGHT * left, 1), 1e6)}
    used = _keep_used(
        every, first.sizes + second.sizes, [*first.corrections.values(), *second.corrections.values()]
    )
    context = {
        "inputs": used,
        "corrections": first.corrections,
        "offers": offers if second.corrections else None,
    }
    model = base.model_copy(update={"context": Context.model_validate(context)})
    return Fitted(model, {input.name: input.importance or 0.0 for input in used})


class _Fitter:
    def __init__(
        self, game: Game, history: History, examples: Problem, corrected: list[int], parts: int
    ) -> None:
        self._names, self._responses, self._examples = game.responses, history.responses, examples
        self._corrected, self._shares = corrected, parts * len(corrected)

    def fit(self, chosen: Flags, width: int, logs: Floats, nodes: int, errors: float) -> _Part:
        """Corrections from the first `width` inputs, if they gain more than so many standard errors."""
        every, rows, _, _, weights, users = self._examples
        responses, before, weights = self._responses[chosen], logs[chosen], weights[chosen]
        # Uneven weights carry less evidence than their sum, so they are scaled to their effective number.
        weights, users, rows = (
            weights * weights.sum() / (weights @ weights),
            users[chosen],
            rows[chosen, :width],
        )
        after, corrections, sizes = before.copy(), {}, np.zeros(len(every))

        def problem(b: int) -> Problem:
            """One response against the rest, as they are corrected so far."""
            log_odds = before[:, b] - logsumexp(np.delete(after, b, axis=1), axis=1)
            return Problem(every[:width], rows, responses == b, log_odds, weights, users)

        for b in self._corrected[1:]:
            after[:, b] = before[:, b] + blending.rough(problem(b))
        room = blending.Room(
            nodes // len(self._corrected), MAX_KNOTS // self._shares, MAX_CURVES // self._shares
        )
        for b in self._corrected:
            anchor = [input.name for input in every].index(Fact.USER_FORECAST.named(self._names[b]))
            corrections[self._names[b]], shifts, own = blending.blend(problem(b), anchor, room)
            after[:, b], sizes[:width] = before[:, b] + shifts, sizes[:width] + own

        old, new = (softmax(both, axis=1)[np.arange(len(both)), responses] for both in (before, after))
        judged = np.any(problem(0).held_out(), axis=0)
        gains = np.bincount(users, judged * weights * np.log(new / old))[np.unique(users[judged])]
        if not gains.sum() > errors * gains.std() * np.sqrt(len(gains)):
            return _Part({}, logs, 0 * sizes)
        logs = logs.copy()
        logs[chosen] = after
        return _Part(corrections, logs, sizes)


def _keep_used(every: list[Input], sizes: Floats, corrections: list[dict[str, Any]]) -> list[Input]:
    """The inputs that are read, the most important first. The corrections are renumbered to match."""
    read = {
        i for c in corrections for i in (*c["trees"]["input"], *(curve["input"] for curve in c["curves"]))
    }
    order = sorted(read - {LEAF}, key=lambda i: -sizes[i])
    places = {LEAF: LEAF} | {old: new for new, old in enumerate(order)}
    for correction in corrections:
        correction["trees"]["input"] = [places[i] for i in correction["trees"]["input"]]
        for curve in correction["curves"]:
            curve["input"] = places[curve["input"]]
    shares = (sizes / (sizes[order].sum() or 1)).round(4).tolist()
    return [every[i].model_copy(update={"importance": shares[i]}) for i in order]
