"""Packing a game into the arrays that the compiled rule takes."""

from typing import NamedTuple

import numpy as np

from prudent.core import layout
from prudent.core.game import Game
from prudent.core.jit import Floats
from prudent.core.models import facts, families


class Packed(NamedTuple):
    parameters: Floats
    newcomer: Floats
    shaping: object
    """Whatever shapes a state, apart from the newcomer's and the names of the responses."""
    work_size: int


def pack(game: Game) -> Packed:
    offers, responses = game.offers, game.responses
    family, model = families.build(game.model, responses, game.hostile)
    payoffs = [payoff for row in game.payoffs.values() for payoff in row.values()]
    head, newcomer = np.zeros(layout.HEAD), model.newcomer
    head[layout.FAMILY], head[layout.HAS_AVERAGE_USER] = family, model.has_average_user
    head[layout.OFFERS], head[layout.RESPONSES] = len(offers), len(responses)
    head[layout.HOSTILE], head[layout.EXPLORE] = responses.index(game.hostile), game.explore or 0
    head[layout.MODEL_AT] = layout.HEAD + len(payoffs)
    # Only a default that is a distribution can be tilted. Facts are kept before any context needs them.
    if model.has_average_user:
        head[layout.FACTS_AT] = len(newcomer)
        newcomer = np.append(newcomer, facts.newcomer(len(responses)))
    parameters = np.concatenate([head, payoffs, model.settings])
    return Packed(
        parameters, newcomer, (family, model.shaping), layout.work_size(len(offers), len(responses))
    )
