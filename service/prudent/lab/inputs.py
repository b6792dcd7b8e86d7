"""A history's rows as a context sees them."""

import numpy as np

from prudent.core.jit import Floats
from prudent.core.scorer import Scorer
from prudent.lab.history import History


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
