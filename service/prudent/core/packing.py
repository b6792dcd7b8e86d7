"""Packing a game into the arrays that the compiled rule takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prudent.core import layout, learning
from prudent.core.features import MAX_FEATURES
from prudent.core.fields import name_key
from prudent.core.game import Game, Names
from prudent.core.jit import Floats
from prudent.core.models import Context, facts, families, trees
from prudent.core.models.inputs import Fact, parse


class Packed(NamedTuple):
    parameters: Floats
    newcomer: Floats
    shaping: object
    """Equal for two games when every user's state is."""
    work_size: int


class _Array:
    """One of the rule's arrays, as its parts are added."""

    def __init__(self, head: Floats, *parts: Floats) -> None:
        self._head, self._parts = head, list(parts)

    def add(self, at: int, values: Floats | Sequence[float]) -> None:
        self._head[at] = sum(map(len, self._parts))
        self._parts.append(np.asarray(values, np.float64))

    def whole(self) -> Floats:
        return np.concatenate(self._parts)


def pack(game: Game) -> Packed:
    offers, responses, context = game.offers, game.responses, game.model.context
    family, model = families.build(game.model, responses, game.hostile)
    head = np.zeros(layout.HEAD)
    head[layout.FAMILY], head[layout.HAS_AVERAGE_USER] = family, model.has_average_user
    head[layout.OFFERS], head[layout.RESPONSES] = len(offers), len(responses)
    head[layout.HOSTILE], head[layout.EXPLORE] = responses.index(game.hostile), game.explore or 0
    parameters = _Array(head, head, np.ravel([list(row.values()) for row in game.payoffs.values()]))
    state = _Array(head, model.newcomer)
    beliefs = (len(offers) - layout.PLAIN) * 3 * len(responses)
    work = _Array(head, np.zeros(MAX_FEATURES + layout.ROWS * len(offers) + beliefs))
    parameters.add(layout.MODEL_AT, model.settings)
    recorded = []
    # Only a default that is a distribution can be tilted. Facts are kept before any context needs them.
    if model.has_average_user:
        state.add(layout.FACTS_AT, facts.newcomer(len(responses)))
        if game.offer_matters:
            recorded = sorted(map(name_key, offers))
            state.add(layout.RECORD_AT, np.zeros(len(offers) * len(responses)))
            parameters.add(layout.SLOTS_AT, [recorded.index(name_key(offer)) for offer in offers])
    newcomer = state.whole()
    if context:
        _add_context(game, context, head, parameters, work)
    shaping = (family, model.shaping, newcomer.tobytes(), list(map(name_key, responses)), recorded)
    return Packed(parameters.whole(), newcomer, shaping, len(work.whole()))


def _add_context(game: Game, context: Context, head: Floats, parameters: _Array, work: _Array) -> None:
    offers, responses = game.offers, Names("response", game.responses)
    width, inputs, features = len(responses.names), len(context.inputs), list(context.features)
    recipe: list[float] = []
    for input in context.inputs:
        fact, response = parse(input.name)
        which = features.index(input.name) if fact is Fact.FEATURE else responses.find(response) or 0
        recipe += fact, which
    head[layout.INPUTS] = inputs
    parameters.add(layout.RECIPE_AT, recipe)
    parameters.add(layout.CONTEXT_AT, trees.build(context.corrections, game.responses))
    nodes = max((len(c.trees.input) for part in context.parts for c in part.values()), default=0)
    sizes = {
        layout.ROW_AT: 2 * (inputs + 1),
        layout.EFFECTS_AT: inputs + 1,
        layout.SHIFTS_AT: width,
        layout.ROOM_AT: nodes // 3 + 1,
    }
    if context.offers:
        if not head[layout.RECORD_AT]:
            raise ValueError("A context's part for offers needs offer_matters")
        tried = context.offers.tried
        head[layout.TRIED], head[layout.HORIZON] = len(tried), context.offers.horizon
        parameters.add(layout.RANKS_AT, [tried.index(offer) if offer in tried else -1 for offer in offers])
        parameters.add(layout.OFFER_PART_AT, trees.build(context.offers.corrections, game.responses))
        sizes[layout.SUMS_AT] = (len(tried) + 1) * (width + 1)
        sizes[layout.AHEAD_AT] = learning.room(len(offers), width)
    for at, size in sizes.items():
        work.add(at, np.zeros(size))


def cost(game: Game, state: int) -> float:
    """About the most microseconds that one recommendation takes. `benchmarks.context speed` checks it."""
    offers, responses, context = len(game.offers), len(game.responses), game.model.context
    total = 3 + 0.001 * state + 0.1 * offers + 0.005 * offers * responses
    if context is None:
        return total
    general, *by_offer = (
        0.01 * (len(context.inputs) + responses)
        + sum(0.0005 * len(c.trees.input) + 0.02 * len(c.curves) for c in part.values())
        for part in context.parts
    )
    imagined = min(learning.IMAGINED, responses) if context.offers and context.offers.horizon else 0
    return total + general + sum(by_offer) * offers * (1 + 3 * imagined)
