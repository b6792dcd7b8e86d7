"""Fitting the adaptive model to history, by the log loss of its forecasts."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from prudent.core.game import Game
from prudent.core.jit import Flags, Floats, Integers, loop
from prudent.core.models import Adaptive, Component, Track, adaptive
from prudent.lab.books import table_of
from prudent.lab.history import History

GROUPS = 5  # past this many responses, those of like payoff share their unknowns
HABITS = 3  # the most responses that get a track of their own
FEWEST = 50  # observations that such a track needs
SPREAD = 2.0  # how far the logarithm of an unknown is expected to lie from its first guess
STEPS = 12
# Merging makes the loss jump a little, so slopes are taken over a long step. Short ones stall the search.
NUDGE = 0.2


class _Examples(NamedTuple):
    """The responses that a track learns, and what it is asked to forecast just before each."""

    history: History
    targets: Integers
    weights: Floats

    def where(self, chosen: Flags) -> _Examples:
        return _Examples(self.history.where(chosen), self.targets[chosen], self.weights[chosen])


def weigh(history: History, chosen: Flags | slice = slice(None)) -> Floats:
    """What each row counts for, so that who got which offer no longer depends on who they are.

    A randomised row's weight is its offer's share over its probability (Robins's stabilised weight).
    Uneven weights carry less evidence than their sum, so they are scaled to their effective number.
    """
    weights, tried = history.weights, history.randomised
    if tried.any():
        offers, weights = history.made[tried], weights.copy()
        weights[tried] *= np.bincount(offers)[offers] / len(offers)
    weights = weights[chosen]
    scaled: Floats = weights * weights.sum() / (weights @ weights)
    return scaled


def fit(game: Game, history: History, delay: int = 0, *, habits: bool = False) -> Adaptive:
    """With `habits`, the commonest responses get a track for what follows them."""
    # With late outcomes, what is known now has to forecast the response `delay` places further on.
    last = (history.starts + history.lengths - 1).repeat(history.lengths)
    ahead = np.minimum(np.arange(len(last)) + delay, last)
    examples = _Examples(
        History(history.responses, history.lengths), history.responses[ahead], weigh(history)[ahead]
    )
    previous = np.roll(history.responses, 1)
    previous[history.starts] = -1
    followed = np.bincount(previous[previous >= 0], minlength=len(game.responses))
    common = [b for b in np.argsort(-followed, kind="stable")[:HABITS] if habits and followed[b] >= FEWEST]
    # No observation belongs to two tracks, so each is fitted alone.
    after = {game.responses[b]: _fit_track(game, examples.where(previous == b)) for b in sorted(common)}
    return Adaptive(**dict(_fit_track(game, examples.where(~np.isin(previous, common)))), after=after or None)


def _fit_track(game: Game, examples: _Examples) -> Track:
    names, hostile, groups = game.responses, game.hostile, _groups(game)
    history, targets, weights = examples
    # With one more of each response, so that none is ruled out.
    shares = (np.bincount(targets, weights, len(names)) + 1) / (weights.sum() + len(names))
    # A kind of user is a weight, then for each group the ratio of its counts to the responses' shares.
    ordinary = [0.9, *[3.0] * (groups.max() + 1)]
    cheat = [0.1, 3 / shares[names.index(hostile)], *[1.0] * groups.max()]
    guess = np.log([0.02, *ordinary, *cheat, *ordinary, *cheat])

    def mixture(kinds: Floats) -> list[Component]:
        sizes, counts = kinds[:, 0] / kinds[:, 0].sum(), kinds[:, 1 + groups] * shares
        return [
            Component(weight=_short(weight), counts=dict(zip(names, map(_short, row), strict=True)))
            for weight, row in zip(sizes, counts, strict=True)
        ]

    def track(shift: Floats) -> Track:
        odds, *kinds = np.exp(guess + shift)
        newcomers, changed = map(mixture, np.reshape(kinds, (2, 2, -1)))
        return Track(hazard=_short(odds / (1 + odds)), newcomers=newcomers, changed=changed)

    def residuals(shift: Floats) -> Floats:
        """Half their sum of squares is the log loss, plus a pull towards the first guess."""
        parameters, newcomer, _, _ = adaptive.build(Adaptive(**dict(track(shift))), names, hostile)
        found = chances(parameters, newcomer, len(names), history.responses, history.lengths, targets)
        return np.concatenate([np.sqrt(-2 * weights * np.log(found.clip(max=1))), shift / SPREAD])

    def slopes(shift: Floats) -> Floats:
        here = residuals(shift)
        return np.array([residuals(shift + nudge) - here for nudge in NUDGE * np.eye(len(shift))]).T / NUDGE

    best = least_squares(residuals, np.zeros_like(guess), slopes, bounds=(-9, 9), max_nfev=STEPS, ftol=1e-5)
    return track(best.x)


@loop
def chances(
    parameters: Floats,
    newcomer: Floats,
    width: int,
    responses: Integers,
    lengths: Integers,
    targets: Integers,
) -> Floats:
    """The probability that the model gives each target, before it learns the response beside it."""
    state, profile, default, found = newcomer.copy(), np.zeros(width), np.zeros(width), np.empty(len(targets))
    for user, end in enumerate(lengths.cumsum()):
        state[:] = newcomer
        for i in range(end - lengths[user], end):
            confidence = adaptive.forecast(parameters, state, profile, default)
            found[i] = confidence * profile[targets[i]] + (1 - confidence) * default[targets[i]]
            adaptive.learn(parameters, state, responses[i])
    return found


def _short(value: float) -> float:
    return float(f"{value:.5g}")


def _groups(game: Game) -> Integers:
    """Each response's group: 0 for the hostile one, and the rest by what they earn."""
    earnings = table_of(game).payoffs.sum(axis=0)
    earnings[game.responses.index(game.hostile)] = -np.inf
    ranks = earnings.argsort(kind="stable").argsort()
    shared = np.ceil(ranks * (GROUPS - 1) / (len(ranks) - 1)).astype(np.int64)
    groups: Integers = np.minimum(ranks, shared)
    return groups
