"""Which responses and offers get a correction, and which inputs it may read."""

import numpy as np

from prudent.core.game import Game
from prudent.core.jit import Floats
from prudent.core.models import Input
from prudent.core.models.context import MAX_CATEGORIES, MAX_KNOTS
from prudent.core.models.inputs import WORDS, Fact
from prudent.lab.history import History

CORRECTED = 4  # responses, at most
FEWEST_RESPONSES = 10  # of one kind, for it to be corrected
FEWEST_ROWS = 3  # of a category, for it to be known
FEWEST_TRIES = 10  # of an offer, for its effect to be learnt
COMMON = 100  # rows of a category, for its rate to say where it lies among the others


def responses(game: Game, history: History) -> list[int]:
    """The hostile one last, after the commonest others. Of two, a correction to one is enough."""
    counts = np.bincount(history.responses, minlength=len(game.responses))
    hostile = game.responses.index(game.hostile)
    common = [int(b) for b in np.argsort(-counts, kind="stable") if counts[b] >= FEWEST_RESPONSES]
    chosen = [b for b in common if b != hostile][: CORRECTED - 1] + [hostile] * (hostile in common)
    return chosen if len(common) > 2 else chosen[1:]


def offers(game: Game, history: History) -> list[int]:
    """Those that were tried at random often enough, from the riskiest and dearest to the safest."""
    if not game.offer_matters:
        return []
    counts = np.bincount(history.made[history.randomised], minlength=len(game.offers))
    spans = [(min(row.values()), -max(row.values())) for row in game.payoffs.values()]
    tried = sorted(np.flatnonzero(counts >= FEWEST_TRIES).tolist(), key=spans.__getitem__)
    return tried if counts[tried].sum() >= 6 * FEWEST_TRIES else []


def inputs(game: Game, history: History, corrected: list[int], *, offers: bool) -> list[Input]:
    """Every feature and fact. Those that depend on the offer come last."""
    declared = {
        name: kind
        for name, kind in (game.features or {}).items()
        if kind != "id" and name in history.features
    }
    categories = [name for name, kind in declared.items() if kind == "category"]
    # A category takes a knot in each correction, and half of the knots are kept for numbers.
    room = min(MAX_CATEGORIES, MAX_KNOTS // (2 * len(corrected) * (1 + offers)))
    labels = _categories(history, categories, room, (history.responses == corrected[-1]).astype(np.float64))
    facts = [fact for fact in WORDS if offers or fact < Fact.OFFER]
    names = dict.fromkeys(fact.named(game.responses[b]) for fact in facts for b in corrected)
    return [
        *(Input(name=name, categories=labels.get(name)) for name in declared),
        *(Input(name=name) for name in names),
    ]


def _categories(history: History, names: list[str], room: int, hits: Floats) -> dict[str, list[str]]:
    """The commonest values, in an order that trees can split.

    A rare value's own rate would hand the trees its responses, so it goes by the average.
    """
    found = {}
    for done, name in enumerate(sorted(names, key=lambda name: len(history.labels[name]))):
        column, labels = history.features[name], history.labels[name]
        known = ~np.isnan(column)
        counts, sums = (
            np.bincount(column[known].astype(np.int64), w, len(labels)) for w in (None, hits[known])
        )
        kept = np.argsort(-counts, kind="stable")[: room // (len(names) - done)]
        kept = kept[counts[kept] >= FEWEST_ROWS]
        rates = np.where(counts[kept] >= COMMON, sums[kept] / counts[kept], hits.mean())
        found[name] = [labels[i] for i in kept[rates.argsort(kind="stable")]]
        room -= len(kept)
    return found
