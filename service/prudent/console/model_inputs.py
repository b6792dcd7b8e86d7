"""What each input of a game's context does, with a drawing of its effect alone."""

import asyncio
import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from prudent.console import formats
from prudent.console.scales import Scale
from prudent.core.models import Model
from prudent.core.models.context import Curve, Input
from prudent.core.models.influence import Influence, influences
from prudent.core.models.inputs import Fact, parse
from prudent.scoring.engine.live import LiveGame

POINTS = 40


class Sketch(NamedTuple):
    """100 wide and high. For a category it runs through the values, from the safest to the riskiest."""

    path: str
    neutral: float  # the height at which it has no effect
    start: str
    end: str


Explained = list[tuple[Influence, Sketch | None]]

_known: WeakKeyDictionary[LiveGame, tuple[Explained, Explained]] = WeakKeyDictionary()


async def of_arms(game: LiveGame) -> tuple[Explained, Explained]:
    """For the game's model, and for a trial's own. The largest context takes too long for the event loop."""
    if game not in _known:
        rules = game.rules
        tried = rules.trial.model if rules.trial else None
        _known[game] = await asyncio.to_thread(
            lambda: (_explained(rules.model, rules.hostile), _explained(tried, rules.hostile))
        )
    return _known[game]


def _explained(model: Model | None, hostile: str) -> Explained:
    if model is None or not (context := model.context):
        return []
    curves = context.corrections[hostile].curves if hostile in context.corrections else []
    sketches = {
        input.name: _sketch(input, own)
        for place, input in enumerate(context.inputs)
        if (own := [curve for curve in curves if curve.input == place])
    }
    return [(influence, sketches.get(influence.name)) for influence in influences(context, hostile)]


def _sketch(input: Input, curves: list[Curve]) -> Sketch | None:
    knots = sorted({knot for curve in curves for knot in curve.knots})
    labels = input.categories or []
    # By the knots' order and not their distance, or one far value would flatten the rest.
    values = np.arange(len(labels)) if labels else np.array(knots)
    effects = np.sum([np.interp(values, curve.knots, curve.effects) for curve in curves], axis=0)
    if len(values) < 2 or not effects.any():
        return None
    order = effects.argsort() if labels else np.arange(len(values))
    drawn = effects[
        order[np.linspace(0, len(order) - 1, min(POINTS, len(order))).round().astype(int)]
    ].tolist()
    scale = Scale(min(0, *drawn), max(0, *drawn))
    path = "M" + "L".join(f"{100 * i / (len(drawn) - 1):.1f} {scale.y(y)}" for i, y in enumerate(drawn))
    start, end = (
        f"{labels[i] if labels else _value(input, knots[i])}: "
        f"\N{MULTIPLICATION SIGN}{formats.brief(float(f'{math.exp(effects[i]):.2g}'))}"
        for i in (order[0], order[-1])
    )
    return Sketch(path, scale.y(0), start, end)


def _value(input: Input, knot: float) -> str:
    match parse(input.name)[0]:
        case Fact.USER_FORECAST:  # its knots are log odds
            return formats.share((1 + math.tanh(knot / 2)) / 2)
        case Fact.USER_LAST | Fact.USER_SECOND_LAST | Fact.USER_THIRD_LAST:
            return "yes" if knot > 0.5 else "no"
    return formats.brief(knot)
