"""Made-up histories with amounts, times and features."""

import numpy as np

from prudent.core.fields import DAY
from prudent.core.game import Game
from prudent.lab.history import History

START = 19_000 * DAY
SHOP = Game(
    payoffs={"invoice": {"paid": 0.25, "unpaid": -1}, "prepay": {"paid": 0.05, "unpaid": 0}},
    features={"score": "number", "country": "category", "noise": "number", "card": "id"},
    loss_limit=500,
)
COUNTRIES = ["at", "de", "fr", "nl"]


def in_fold_order(owners, responses, observed_at, features=None, labels=None, **columns):
    order = np.lexsort([observed_at, owners])
    lengths = np.unique(owners, return_counts=True)[1]
    columns = {name: np.asarray(column)[order] for name, column in columns.items()}
    features = {name: np.asarray(column, float)[order] for name, column in (features or {}).items()}
    responses, observed_at = np.asarray(responses, np.int64)[order], np.asarray(observed_at)[order]
    return History(
        responses, lengths, observed_at=observed_at, features=features, labels=labels or {}, **columns
    )


def orders(seed, size=6000, users=4000, risk=lambda score, country, day: 2.5 * -score + (country == 2) - 2):
    """A year of orders at `SHOP`. `risk` gives the log odds that one goes unpaid."""
    random = np.random.default_rng(seed)
    owners, day = random.integers(users, size=size), random.uniform(0, 365, size)
    score, country = random.normal(size=size), random.integers(4, size=size)
    unpaid = random.logistic(size=size) < risk(score, country, day)
    offered_at = START + (day * DAY).astype(np.int64)
    return in_fold_order(
        owners,
        unpaid,
        offered_at + random.integers(30, size=size) * DAY,
        {"score": score, "country": country, "noise": random.normal(size=size), "card": owners},
        {"country": COUNTRIES, "card": [f"card{i}" for i in range(users)]},
        offered_at=offered_at,
        stakes=random.uniform(10, 100, size).round(2),
    )


def timeline(*rows, **features):
    """From rows of a user, a response, the days of the offer and of the outcome, and a stake."""
    owners, responses, offered, observed, stakes = zip(*rows, strict=True)
    offered_at, observed_at = (
        START + (np.array(days) * DAY).astype(np.int64) for days in (offered, observed)
    )
    return in_fold_order(
        np.array(owners),
        responses,
        observed_at,
        features,
        offered_at=offered_at,
        stakes=np.array(stakes, float),
    )
