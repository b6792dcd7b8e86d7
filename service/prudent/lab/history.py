"""Many users' observations, as flat columns."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from prudent.core.jit import Flags, Floats, Integers

OPTIONAL = ("offers", "payoffs", "stakes", "offered_at", "observed_at", "probabilities")
FEWEST_SAMPLED = 200  # users, however long their histories are


@dataclass(frozen=True)
class History:
    """Observations user by user, in the order that the service folds them. A column that nobody has is None.

    >>> history = History.of_rounds(np.array([[2, 0], [1, 1]]))
    >>> history.responses.tolist(), history.lengths.tolist()
    ([2, 0, 1, 1], [2, 2])
    """

    responses: Integers
    """Positions among the game's responses."""
    lengths: Integers
    """How many observations each user has; at least one."""
    offers: Integers | None = None
    """Positions among the game's offers, or -1."""
    payoffs: Floats | None = None
    """As recorded, or NaN."""
    stakes: Floats | None = None
    offered_at: Integers | None = None
    """Microseconds since 1970. Only with `observed_at`, which a row repeats if it has no time of its own."""
    observed_at: Integers | None = None
    probabilities: Floats | None = None
    """The chance that the recorded offer had, or NaN."""
    features: Mapping[str, Floats] = field(default_factory=dict)
    """A number, or a position among the feature's `labels`, or NaN."""
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The values of each category or id."""

    @classmethod
    def of_rounds(cls, responses: Integers) -> Self:
        """From a row per user and a column per round."""
        return cls(responses.ravel(), np.full(len(responses), responses.shape[1]))

    @property
    def users(self) -> int:
        return len(self.lengths)

    @property
    def observations(self) -> int:
        return len(self.responses)

    @property
    def starts(self) -> Integers:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def owners(self) -> Integers:
        """Each observation's user."""
        return np.arange(self.users).repeat(self.lengths)

    @property
    def randomised(self) -> Flags:
        """The observations whose offer was left to chance, and so can show what an offer does."""
        if self.offers is None or self.probabilities is None:
            return np.zeros(self.observations, np.bool_)
        return (self.offers >= 0) & (self.probabilities < 1)

    @property
    def weights(self) -> Floats:
        """How many like it each observation stands for: one over its offer's probability."""
        if self.probabilities is None:
            return np.ones(self.observations)
        return 1 / np.nan_to_num(self.probabilities, nan=1.0)

    @property
    def amounts(self) -> Floats:
        """Each observation's stake."""
        return np.ones(self.observations) if self.stakes is None else self.stakes

    @property
    def made(self) -> Integers:
        """Each observation's offer, or -1."""
        return np.full(self.observations, -1) if self.offers is None else self.offers

    @property
    def offer_times(self) -> Integers | None:
        return self.observed_at if self.offered_at is None else self.offered_at

    def totals(self, values: Floats | Flags) -> Floats:
        """Each user's sum of a value that every observation has."""
        return np.add.reduceat(values, self.starts, dtype=np.float64)

    def select(self, users: Integers, longest: int = sys.maxsize) -> History:
        """These users, in this order, with at most their first `longest` observations."""
        lengths = self.lengths[users].clip(max=longest)
        shifts = self.starts[users] - (np.cumsum(lengths) - lengths)
        return self._take(np.arange(lengths.sum()) + shifts.repeat(lengths), lengths)

    def where(self, chosen: Flags) -> History:
        """These observations, and the users that have any of them."""
        lengths = np.bincount(self.owners[chosen])
        return self._take(chosen, lengths[lengths > 0])

    def pieces(self, observations: int) -> Iterator[History]:
        """Whole users in order, about this many observations at a time."""
        starts = np.append(self.starts, self.observations)
        firsts = np.unique(starts[:-1] // observations, return_index=True)[1].tolist()
        for first, end in zip(firsts, [*firsts[1:], self.users], strict=True):
            yield self._take(slice(starts[first], starts[end]), self.lengths[first:end])

    def sample(self, observations: int) -> History:
        """Users in a shuffled order, up to this many observations. Long histories are cut to fit 200."""
        users = np.random.default_rng(0).permutation(self.users)
        if self.observations <= observations:
            return self.select(users)
        longest = observations // min(self.users, FEWEST_SAMPLED)
        return self.select(users[self.lengths[users].clip(max=longest).cumsum() <= observations], longest)

    def _take(self, rows: Integers | Flags | slice, lengths: Integers) -> History:
        columns = {name: column[rows] for name in OPTIONAL if (column := getattr(self, name)) is not None}
        features = {name: column[rows] for name, column in self.features.items()}
        return replace(self, responses=self.responses[rows], lengths=lengths, features=features, **columns)
