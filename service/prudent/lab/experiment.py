"""The paper's experiments: agents against simulated users of the banking game."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.core.jit import Floats
from prudent.errors import from_validation
from prudent.lab import populations
from prudent.lab.agents import SIMULATED, Agent
from prudent.lab.arena import Player
from prudent.lab.intervals import margin
from prudent.lab.threads import in_parallel

# Observations in one piece of work. It must not depend on the machine, for each piece has its own seed.
PIECE = 50_000


@dataclass(frozen=True)
class Result:
    """One agent against one population."""

    population: str
    agent: str
    payoff: float
    """A user's mean total, each offer valued at its expected payoff under the user's true policy."""
    margin: float
    """Half the width of the payoff's 95% interval; NaN for one user."""
    worst_loss: float
    """The furthest that any user's balance fell below zero, by the responses that were drawn."""
    rounds: Floats
    """The mean payoff, confidence and accurateness in each round, as three rows."""


def banking(loss_limit: float | None = None) -> Game:
    """The paper's game, with no loss limit unless one is given."""
    try:
        return Game(payoffs=BANKING_PAYOFFS, loss_limit="off" if loss_limit is None else loss_limit)
    except ValidationError as error:
        raise from_validation(error) from None


def run(
    population: str,
    users: int,
    rounds: int = 100,
    seed: int = 0,
    *,
    game: Game | None = None,
    agents: Mapping[str, Agent] = SIMULATED,
    delay: int = 0,
    decisions: bool = True,
    workers: int | None = None,
    advance: Callable[[float], None] = lambda users: None,
) -> list[Result]:
    """Every agent meets the same users. The results depend on the seed, and not on `workers`."""
    game = game or banking()
    stream = list(populations.POPULATIONS).index(populations.check(population))
    players = [Player(game, agent, delay, decisions) for agent in agents.values()]
    at_once = max(1, PIECE // rounds)

    def play(first: int) -> tuple[int, Floats, Floats, Floats]:
        count = min(at_once, users - first)
        for_users, for_agents = np.random.SeedSequence([seed, stream, first]).spawn(2)
        drawn = populations.draw(population, count, rounds, for_users)
        sums, squares, lowest = [], [], []
        for player in players:
            played = player.play(drawn, for_agents)
            series = played.expected, played.confidence, played.accurateness
            sums.append([values.sum(axis=0) for values in series])
            squares.append(np.square(series[0].sum(axis=1)).sum())
            lowest.append(played.balance.min())
        return count, np.array(sums), np.array(squares), np.array(lowest)

    sums = np.zeros((len(players), 3, rounds))
    squares, lowest = np.zeros((2, len(players)))
    for count, *piece in in_parallel(play, range(0, users, at_once), workers):
        sums, squares, lowest = sums + piece[0], squares + piece[1], np.minimum(lowest, piece[2])
        advance(count)

    results = []
    for i, agent in enumerate(agents):
        mean = float(sums[i, 0].sum() / users)
        error = math.sqrt(max(0.0, squares[i] / users - mean**2) / (users - 1)) if users > 1 else math.nan
        results.append(
            Result(population, agent, mean, margin(error, users), abs(float(lowest[i])), sums[i] / users)
        )
    return results
