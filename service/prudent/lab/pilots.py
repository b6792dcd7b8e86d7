"""The loop for offers that change behaviour, on simulated users: a randomised pilot, and then `tune`."""

import numpy as np

from prudent.core.game import Game
from prudent.lab import populations, tuning
from prudent.lab.agents import Agent
from prudent.lab.arena import Player
from prudent.lab.history import History

EXPLORE = 0.5  # the share of a pilot's offers that are random
STREAM = 1000  # apart from every experiment's seeds, so that no pilot meets the users that it is judged on


def pilot(game: Game, population: str, users: int, rounds: int, seed: int, delay: int = 0) -> History:
    """The log of a game that explores."""
    for_users, for_luck = np.random.SeedSequence([seed, STREAM]).spawn(2)
    drawn = populations.draw(population, users, rounds, for_users)
    return Player(game, Agent(game.model), delay).play(drawn, for_luck).history()


def tuned(
    game: Game,
    population: str,
    users: int,
    rounds: int,
    seed: int,
    *,
    explore: float = EXPLORE,
    delay: int = 0,
) -> Game:
    """The game that goes live after a pilot, with its exploring turned off again."""
    game = game.bare(offer_matters=True)
    history = pilot(game.bare(explore=explore), population, users, rounds, seed, delay)
    return tuning.tune(game, history, delay).game
