"""What a replay's offers would have earned, as far as the history can tell."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from prudent.core.game import Game
from prudent.core.jit import Floats, Integers, loop
from prudent.lab.books import table_of
from prudent.lab.history import History
from prudent.lab.intervals import per_observation

FEWEST_TRIES = 30  # of an offer where an agent makes it, in effect, for an interval to mean anything
PULL = 2.0  # observations that everyone's mean is worth, beside a user's own


class Earnings(NamedTuple):
    """Sums by user, which divide into a payoff per observation."""

    payoff: Floats
    mass: Floats
    """How many observations the user's rows stand for."""
    support: Floats
    """By offer: the mass that got it, the weight and squared weight of the rows that tried it there,
    and how far its payoff lies above its worst case."""

    @classmethod
    def join(cls, parts: Iterable[Earnings]) -> Earnings:
        payoffs, masses, supports = zip(*parts, strict=True)
        return cls(np.concatenate(payoffs), np.concatenate(masses), np.sum(supports, axis=0))

    @property
    def mean(self) -> float:
        return float(self.payoff.sum() / self.mass.sum())

    def over(self, other: Earnings, level: float = 0.95) -> tuple[float, float]:
        """The gain per observation, and its margin."""
        return per_observation(self.payoff - other.payoff, self.mass, level)


class Judge:
    """Prices offers by the responses that came, each weighed by one over its offer's probability.

    Where the offer matters, only a randomised row's own offer has a known response. The estimate is then
    doubly robust (Dudík, Langford and Li, 2011): a guess at the payoff, corrected by the rows that tried it.
    """

    def __init__(self, game: Game, history: History) -> None:
        self._offers, table = game.offers, table_of(game)
        # One more row, of zeros, for where no offer is made.
        self._payoffs = np.vstack([table.payoffs, np.zeros(len(game.responses))])
        self._certain = np.ptp(self._payoffs, axis=1) == 0
        tried = history.randomised
        self.doubly_robust = bool(game.offer_matters and tried.any())
        if self.doubly_robust:
            seen = np.zeros_like(self._payoffs)
            np.add.at(seen, (history.made[tried], history.responses[tried]), history.weights[tried])
            heard = seen.any(axis=1)
            # An offer such as "decline" may leave no row. The others' rows must then stand for its users.
            self._heard = int(heard.sum()) if (self._certain & ~heard)[:-1].any() else 0
            seen += seen.sum(axis=0) / seen.sum()
            self._usual = (seen * self._payoffs).sum(axis=1) / seen.sum(axis=1)

    def mass(self, history: History) -> Floats:
        """How many observations each row stands for."""
        if not self.doubly_robust:
            return history.weights
        return np.where(history.randomised, history.weights / self._heard if self._heard else 1.0, 0.0)

    def earnings(self, history: History, offers: Integers, counted: Floats | float = 1.0) -> Earnings:
        """`counted` is 0 for the rows to leave out."""
        stakes, mass, size = history.amounts, self.mass(history) * counted, len(self._payoffs)
        paid = self._payoffs[offers, history.responses] * stakes
        if self.doubly_robust:
            guess = stakes * _guesses(
                self._payoffs, self._usual, history.lengths, history.made, history.responses, offers
            )
            tries = (history.made == offers) * history.randomised * history.weights * counted
            paid = mass * guess + tries * (paid - guess)
        else:
            paid, tries = paid * mass, mass
        above = paid - mass * stakes * self._payoffs.min(axis=1)[offers]
        support = [np.bincount(offers % size, values, size) for values in (mass, tries, tries**2, above)]
        return Earnings(history.totals(paid), history.totals(mass), np.array(support))

    def bits(self, history: History, chance: Floats, counted: Floats | float = 1.0) -> Floats:
        """Each user's log loss, given the chance that each response had."""
        return history.totals(-np.log2(chance.clip(min=1e-300)) * self.mass(history) * counted)

    def best_single_offer(self, history: History) -> int:
        """With no limits, and among those that can be judged."""
        if not self.doubly_robust:
            amounts = np.bincount(
                history.responses, history.weights * history.amounts, self._payoffs.shape[1]
            )
            return int(np.argmax(self._payoffs[:-1] @ amounts))
        earned = [self.earnings(history, np.full(history.observations, i)) for i in range(len(self._offers))]
        return max(range(len(earned)), key=lambda i: (not self.thin(earned[i]), earned[i].mean))

    def mix(self, earnings: Earnings) -> dict[str, float]:
        """Each offer's share."""
        return dict(zip(self._offers, (earnings.support[0] / earnings.mass.sum()).tolist(), strict=False))

    def thin(self, earnings: Earnings) -> dict[str, float]:
        """The share of each offer that the history tried too seldom, where it is made, to judge it."""
        made, tries, squares, _ = earnings.support
        too_few = tries**2 <= FEWEST_TRIES * squares
        not_everywhere = 0.95 * made - tries > 3 * np.sqrt(squares)
        thin = (too_few | not_everywhere) & (made > 0) & ~self._certain & self.doubly_robust
        return {
            offer: share for (offer, share), it in zip(self.mix(earnings).items(), thin, strict=False) if it
        }

    def unfounded(self, earnings: Earnings) -> float:
        """How much less there would be per observation, if thin offers met their worst case where untried."""
        made, tries, squares, above = earnings.support[
            :, [self._offers.index(o) for o in self.thin(earnings)]
        ]
        founded = np.minimum(tries**2 / squares.clip(min=1) / FEWEST_TRIES, tries / made).clip(max=1)
        return float((1 - founded) @ above.clip(min=0) / earnings.mass.sum())


@loop
def _guesses(
    payoffs: Floats,
    usual: Floats,
    lengths: Integers,
    recorded: Integers,
    responses: Integers,
    offers: Integers,
) -> Floats:
    """Each offer's payoff, from the user's earlier rows. A poor guess only widens the interval."""
    found, sums, counts = np.empty(len(offers)), usual.copy(), usual.copy()
    for user, end in enumerate(lengths.cumsum()):
        for offer in range(len(usual)):
            sums[offer], counts[offer] = PULL * usual[offer], PULL
        for i in range(end - lengths[user], end):
            found[i] = sums[offers[i]] / counts[offers[i]]
            sums[recorded[i]] += payoffs[recorded[i], responses[i]]
            counts[recorded[i]] += 1
    return found
