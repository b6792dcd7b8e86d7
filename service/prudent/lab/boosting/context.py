"""A whole context: first what the situation says, and then what the offer adds."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

from prudent.core.game import Game
from prudent.core.jit import Flags, Floats
from prudent.core.models import Adaptive, Context, Input
from prudent.core.models.context import LEAF, MAX_CURVES, MAX_KNOTS, MAX_NODES
from prudent.core.models.inputs import Fact, parse
from prudent.lab.boosting import blending, choosing
from prudent.lab.boosting.problem import Problem
from prudent.lab.fitting import weigh
from prudent.lab.history import History
from prudent.lab.inputs import Singles, table
from prudent.lab.seen import fitted_until

FEWEST_ROWS = 60
OFFER_NODES = 5000  # looking ahead walks these many times
FORESIGHT = 0.3  # of the offers that a user has left; more finds no more, and pays for the trees' noise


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


def sample_size(game: Game, corrected: int = 0) -> int:
    """The number of observations that one fit gets through in about eight seconds."""
    corrected = corrected or (min(len(game.responses), choosing.CORRECTED) if len(game.responses) > 2 else 1)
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
    rows, forecasts = table(game, base.model_copy(update={"context": blank}), history, delay)
    first, second = _parts(
        _Fitter(game, history, every, rows, corrected, tried), np.log(forecasts.clip(min=1e-12))
    )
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
        "fitted_until": fitted_until(history),
    }
    model = base.model_copy(update={"context": Context.model_validate(context)})
    return Fitted(model, {input.name: input.importance or 0.0 for input in used})


class _Fitter(NamedTuple):
    game: Game
    history: History
    inputs: list[Input]
    rows: Singles
    corrected: list[int]
    tried: list[int]

    def fit(self, chosen: Flags, width: int, logs: Floats, nodes: int, rival: Floats, errors: float) -> _Part:
        """Correct `logs` from the first `width` inputs, if that beats `rival` by so many standard errors."""
        names, rows, users = self.game.responses, self.rows[chosen, :width], self.history.owners[chosen]
        responses, before, weights = self.history.responses[chosen], logs[chosen], weigh(self.history, chosen)
        after, corrections, sizes = before.copy(), {}, np.zeros(len(self.inputs))

        spare = sample_size(self.game, len(self.corrected)) / len(rows)

        def problem(b: int) -> Problem:
            """One response against the rest, as they are corrected so far."""
            log_odds = before[:, b] - logsumexp(np.delete(after, b, axis=1), axis=1)
            return Problem(self.inputs[:width], rows, responses == b, log_odds, weights, users, spare)

        for b in self.corrected[1:]:
            after[:, b] = before[:, b] + blending.rough(problem(b))
        shares = len(self.corrected) * (1 + bool(self.tried))
        room = blending.Room(nodes // len(self.corrected), MAX_KNOTS // shares, MAX_CURVES // shares)
        for b in self.corrected:
            anchor = [input.name for input in self.inputs].index(Fact.USER_FORECAST.named(names[b]))
            corrections[names[b]], shifts, own = blending.blend(problem(b), anchor, room)
            after[:, b], sizes[:width] = before[:, b] + shifts, sizes[:width] + own

        old, new = (
            log_softmax(one, axis=1)[np.arange(len(one)), responses] for one in (rival[chosen], after)
        )
        judged = np.any(problem(0).held_out(), axis=0)
        gains = np.bincount(users, judged * weights * (new - old))[np.unique(users[judged])]
        if not gains.sum() > errors * gains.std() * np.sqrt(len(gains)):
            return _Part({}, logs, 0 * sizes)
        logs = logs.copy()
        logs[chosen] = after
        return _Part(corrections, logs, sizes)


def _parts(fitter: _Fitter, logs: Floats) -> tuple[_Part, _Part]:
    """The corrections for every offer, and the further ones for those that were tried."""
    history, tried, width = fitter.history, fitter.tried, len(fitter.inputs)
    general = sum(parse(input.name)[0] < Fact.OFFER for input in fitter.inputs)
    nodes, nothing = MAX_NODES - OFFER_NODES * bool(tried), _Part({}, logs, np.zeros(width))
    first = fitter.fit(np.ones(len(logs), np.bool_), general, logs, nodes, logs, errors=0)
    if not tried:
        return first, nothing
    chosen = history.randomised & np.isin(history.made, tried)
    # Where the randomised rows have it all, a first part would only be something for the second to undo.
    alone = len(tried) == len(fitter.game.offers) and chosen.mean() > 0.5
    # A false effect would steer offers, and not just blur a forecast, so this part must be proven.
    second = fitter.fit(chosen, width, logs if alone else first.logs, OFFER_NODES, first.logs, errors=2)
    return nothing if alone and second.corrections else first, second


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
