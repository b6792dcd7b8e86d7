"""What each input of a game's context does, with a drawing of its typical effect."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

from prudent.console import formats
from prudent.console.scales import Scale
from prudent.core.models import Model
from prudent.core.models.context import MAX_EFFECT
from prudent.core.models.influence import Influence, influences
from prudent.pace import aside
from prudent.scoring.engine.live import LiveGame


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
        _known[game] = await aside(
            lambda: (_explained(rules.model, rules.hostile), _explained(tried, rules.hostile))
        )
    return _known[game]


def _explained(model: Model | None, hostile: str) -> Explained:
    if model is None or not model.context:
        return []
    return [(influence, _sketch(influence.effects)) for influence in influences(model.context, hostile)]


def _sketch(points: list[tuple[float | str, float]]) -> Sketch | None:
    """The points are evenly spaced, or one far value would flatten the rest."""
    if len({effect for _, effect in points}) < 2:
        return None
    if isinstance(points[0][0], str):
        points = sorted(points, key=lambda point: point[1])
    effects = [effect for _, effect in points]
    scale = Scale(min(0, *effects), max(0, *effects))
    path = "L".join(f"{100 * i / (len(effects) - 1):.1f} {scale.y(y)}" for i, y in enumerate(effects))
    return Sketch(f"M{path}", scale.y(0), _label(*points[0]), _label(*points[-1]))


def _label(value: float | str, effect: float) -> str:
    factor = formats.brief(float(f"{math.exp(min(effect, MAX_EFFECT)):.2g}"))
    return f"{value if isinstance(value, str) else formats.brief(value)}: \N{MULTIPLICATION SIGN}{factor}"
