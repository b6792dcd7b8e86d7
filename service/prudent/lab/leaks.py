"""Features that all but give away the response, as those recorded after it do."""

import numpy as np
from scipy.special import entr

from prudent.core.game import Game
from prudent.core.jit import Flags, Floats, Integers
from prudent.lab.history import History

SUSPECT = 0.7  # the share of the doubt about a response that one feature removes
FEWEST = 20  # rows with the response, and without it
SAMPLE = 200_000
QUANTILES = np.linspace(0, 1, 17)


def giveaways(game: Game, history: History) -> dict[str, str]:
    """Each such feature, with the response that it gives away."""
    history = history.sample(SAMPLE)
    odd, found = history.owners % 2 == 1, {}
    counts = np.bincount(history.responses, minlength=len(game.responses))
    common = np.flatnonzero(np.minimum(counts, history.observations - counts) >= FEWEST)
    # With two responses, either gives away the other.
    common = common[common == game.responses.index(game.hostile)] if len(counts) == 2 else common
    for name, column in history.features.items():
        if (kind := (game.features or {}).get(name)) not in ("number", "category"):
            continue
        for response in common:
            came = history.responses == response
            if _doubt_removed(_cells(column, came, ordered=kind == "number"), came, odd) > SUSPECT:
                found[name] = game.responses[response]
    return found


def _cells(column: Floats, came: Flags, *, ordered: bool) -> Integers:
    """Each row's group of like values; 0 if unknown. A rare response's values get groups of their own."""
    known = ~np.isnan(column)
    if not ordered:
        return np.where(known, column + 1, 0).astype(np.int64)
    sides = [side for rows in (came, ~came) if len(side := column[known & rows][:10_000])]
    edges = np.unique([np.quantile(side, QUANTILES, method="nearest") for side in sides])
    return np.where(known, 1 + edges.searchsorted(column) + edges.searchsorted(column, "right"), 0)


def _doubt_removed(cells: Integers, came: Flags, odd: Flags) -> float:
    """Half of the users forecast the other half, so that a feature of many values earns nothing by it."""
    counts = np.bincount(4 * cells + 2 * odd + came, minlength=4 * cells.max() + 4).reshape(-1, 2, 2)
    usual = np.array([1 - came.mean(), came.mean()])
    chances = (counts + usual) / (counts.sum(axis=2, keepdims=True) + 1)
    return float(1 + (counts[:, ::-1] * np.log(chances)).sum() / len(cells) / entr(usual).sum())
