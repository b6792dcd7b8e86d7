"""What each agent would have earned on a history, had it made the offers."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from prudent.core.game import Game
from prudent.core.jit import Floats, Integers
from prudent.lab.agents import STANDARD, Agent
from prudent.lab.history import History
from prudent.lab.intervals import per_observation
from prudent.lab.judging import Earnings, Judge
from prudent.lab.limit_costs import AtLimit, BudgetCost, LimitCosts
from prudent.lab.replay import Replay
from prudent.lab.threads import in_parallel

PIECE = 100_000
# Bands of the hostile response's forecast chance; narrow at the low end, where offers are decided.
BANDS = np.array([0.001, 0.003, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])


@dataclass(frozen=True)
class Band:
    """Observations whose forecasts of the hostile response were alike."""

    observations: int
    forecast: float
    observed: float


@dataclass(frozen=True)
class Result:
    agent: str
    payoff_per_observation: float
    payoff_margin: float
    """Half the width of the payoff's 95% interval over users; NaN for one user."""
    difference: float
    """From the game as configured, per observation."""
    margin: float
    """Of the difference."""
    log_loss: float
    """Bits per observation. The paper's models are judged by their profile. NaN with no forecast."""
    worst_loss: float
    """The furthest that any user's balance fell below zero. NaN where other offers' responses are unknown."""
    offers: dict[str, float]
    """Each offer's share. What is missing from 1 is where every offer was withheld."""
    thin: dict[str, float]
    """The part of `offers` that the history tried too seldom to judge."""
    calibration: list[Band]


@dataclass(frozen=True)
class Backtest:
    results: list[Result]
    """The game as configured, each standard agent, the best single offer, and what was recorded."""
    doubly_robust: bool
    loss_limits: list[AtLimit]
    budgets: BudgetCost | None


class _Part(NamedTuple):
    """One agent's replay of one piece of a history."""

    earnings: Earnings
    worst_loss: float
    bits: float = math.nan
    bands: Floats = np.zeros((4, len(BANDS) + 1))


def run(
    game: Game, history: History, delay: int = 0, advance: Callable[[float], None] = lambda share: None
) -> Backtest:
    agents, judge = {"game": Agent(game.model), **STANDARD}, Judge(game, history)
    single, costs = judge.best_single_offer(history), LimitCosts(game, history, judge)
    parts: defaultdict[str, list[_Part]] = defaultdict(list)
    own_offers: list[Integers] = []

    def play(replay: Replay, seed: int, name: str) -> _Part:
        piece, forecasts = replay.history, replay.forecast(agents[name], seed)
        books, mass = replay.settle(forecasts.scores), judge.mass(piece)
        if name == "game":
            own_offers.append(books.offers)
            costs.add(replay, forecasts.scores, books)
        band, came = BANDS.searchsorted(forecasts.hostile_chance), piece.responses == hostile
        sums = mass > 0, mass, mass * forecasts.hostile_chance, mass * came
        advance(piece.observations / history.observations / len(agents))
        return _Part(
            judge.earnings(piece, books.offers),
            books.worst_loss,
            judge.bits(piece, forecasts.chance).sum(),
            np.array([np.bincount(band, values, len(BANDS) + 1) for values in sums]),
        )

    hostile = game.responses.index(game.hostile)
    # Budgets tie every user to the others, so then the history is one piece.
    for seed, piece in enumerate(history.pieces(history.observations if game.budgets else PIECE)):
        replay = Replay(game, piece, delay)
        for name, part in zip(agents, in_parallel(partial(play, replay, seed), agents), strict=True):
            parts[name].append(part)
        books = replay.single(single, loss_limit="off", budgets=None)
        always = _Part(judge.earnings(piece, books.offers), books.worst_loss)
        parts[f"always-{game.offers[single]}"].append(always)

    own = Earnings.join(part.earnings for part in parts["game"])
    results = [_result(name, pieces, judge, own) for name, pieces in parts.items()]
    if history.payoffs is not None:
        results += _recorded(game, history, history.payoffs, judge, np.concatenate(own_offers))
    return Backtest(results, judge.doubly_robust, costs.at_limits, costs.budgets)


def _result(name: str, parts: list[_Part], judge: Judge, own: Earnings) -> Result:
    earned, bands = Earnings.join(part.earnings for part in parts), sum(part.bands for part in parts)
    return Result(
        name,
        *per_observation(earned.payoff, earned.mass),
        *earned.over(own),
        log_loss=float(sum(part.bits for part in parts) / earned.mass.sum()),
        worst_loss=math.nan if judge.doubly_robust else max(part.worst_loss for part in parts),
        offers=judge.mix(earned),
        thin=judge.thin(earned),
        calibration=[Band(int(n), f / mass, seen / mass) for n, mass, f, seen in np.transpose(bands) if n],
    )


def _recorded(game: Game, history: History, payoffs: Floats, judge: Judge, offers: Integers) -> list[Result]:
    """What the history itself booked, beside what the game's `offers` earn on the same rows."""
    mass, booked = judge.mass(history), np.nan_to_num(payoffs)
    counted = (mass > 0) & ~np.isnan(payoffs)
    if not counted.any():
        return []
    # The recorded offers are as common as they were, so no row stands for more than itself.
    own = judge.earnings(history, offers, counted / np.where(counted & (not judge.doubly_robust), mass, 1))
    earned = own._replace(payoff=history.totals(booked * counted))
    running = booked.cumsum()
    balances = running - (running - booked)[history.starts].repeat(history.lengths)
    made = history.made[counted]
    shares = np.bincount(made[made >= 0], minlength=len(game.offers)) / counted.sum()
    mix = dict(zip(game.offers, shares.tolist(), strict=True)) if shares.any() else {}
    figures = (*per_observation(earned.payoff, earned.mass), *earned.over(own))
    return [Result("recorded", *figures, math.nan, max(0.0, -float(balances.min())), mix, {}, [])]
