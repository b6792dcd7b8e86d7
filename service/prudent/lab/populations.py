"""Simulated users of the banking game. Needs only NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prudent.errors import InvalidError, quoted

RESPONSES = ("accept", "cheat", "skip")
ACCEPT, CHEAT, SKIP = range(3)
HONEST = (8.0, 0.3, 2.0)  # the Dirichlet that honest policies are drawn from
FRAUDULENT = (0.05, 0.9, 0.05)
ALWAYS = np.eye(3)

Policies = NDArray[np.float64]
Random = np.random.Generator


class Temptation(NamedTuple):
    """How a population answers the offers that tempt it."""

    shares: tuple[float, float, float]
    """Of the users whom nothing tempts, only the riskiest offer, and every offer that can lose."""
    policy: tuple[float, float, float]


@dataclass(frozen=True)
class Users:
    """What some users do in each round. Responses are positions in `RESPONSES`.

    >>> users = draw("strategic", users=2, rounds=5, seed=0)
    >>> users.respond(0, 0, "safe"), users.respond(0, 0, "risky")
    ('accept', 'cheat')
    """

    policies: Policies
    """By user, round and response: the true probabilities, when the offer does not tempt them."""
    responses: NDArray[np.int64]
    """By user and round: one draw from each policy."""
    weakness: NDArray[np.int64]
    """By user. An offer tempts them when this and its lure add up to more than 2."""
    tempted_policy: Policies
    tempted_responses: NDArray[np.int64]
    changes_id: bool = False
    """Whether they drop an id once its cheat is known, and go on under a new one."""
    lures: Mapping[str | None, int] = field(default_factory=lambda: {"safe": 0, "risky": 2})
    """0 for an offer that cannot lose, 2 for the riskiest, and 1 for any other."""

    def facing(self, payoffs: Mapping[str, Mapping[str, float]]) -> Users:
        """The same users at another table than the banking game's."""
        worst = {offer: min(row.values()) for offer, row in payoffs.items()}
        lures: dict[str | None, int] = {None: 0}
        lures |= {offer: (w < 0) * (1 + (w == min(worst.values()))) for offer, w in worst.items()}
        return replace(self, lures=lures)

    def tempts(self, offer: str | None, user: int | slice = slice(None)) -> NDArray[np.bool_]:
        return self.weakness[user] + self.lures.get(offer, 1) > 2

    def respond(self, user: int, round_: int, offer: str | None) -> str:
        """A user's response to an offer, in any population."""
        responses = self.tempted_responses if self.tempts(offer, user) else self.responses
        return RESPONSES[int(responses[user, round_])]


def _random(random: Random, users: int) -> Policies:
    return random.dirichlet(np.ones(3), (users, 1))


def _fraudulent_between(random: Random, start: NDArray[np.int64], length: int, rounds: int) -> Policies:
    since = np.arange(rounds) - start[:, None]
    fraudulent = (since >= 0) & (since < length)
    return np.where(fraudulent[..., None], FRAUDULENT, random.dirichlet(HONEST, (len(start), 1)))


def _static(random: Random, users: int, rounds: int) -> Policies:
    return _random(random, users).repeat(rounds, axis=1)


def _stepping(random: Random, users: int, rounds: int) -> Policies:
    way = np.minimum(np.arange(rounds) // 30, 3)[:, None] / 3
    return (1 - way) * _random(random, users) + way * _random(random, users)


def _malicious(random: Random, users: int, rounds: int) -> Policies:
    policies = _static(random, users, rounds)
    policies[:, 30:] = ALWAYS[CHEAT]
    return policies


def _long_con(random: Random, users: int, rounds: int) -> Policies:
    return _fraudulent_between(random, random.integers(10, 100, users), rounds, rounds)


def _takeover(random: Random, users: int, rounds: int) -> Policies:
    return _fraudulent_between(random, random.integers(10, 100, users), 10, rounds)


def _mostly_honest(random: Random, users: int, rounds: int) -> Policies:
    kind = random.random(users)
    start = np.select([kind < 0.85, kind < 0.95], [rounds, random.integers(10, 100, users)], 0)
    return _fraudulent_between(random, start, rounds, rounds)


def _honest(random: Random, users: int, rounds: int) -> Policies:
    return random.dirichlet(HONEST, (users, 1)).repeat(rounds, axis=1)


def _strategic(random: Random, users: int, rounds: int) -> Policies:
    return np.tile(ALWAYS[ACCEPT], (users, rounds, 1))


POPULATIONS: dict[str, Callable[[Random, int, int], Policies]] = {
    "static": _static,
    "stepping": _stepping,
    "malicious": _malicious,
    "long-con": _long_con,
    "takeover": _takeover,
    "mostly-honest": _mostly_honest,
    "strategic": _strategic,
    "tempted": _honest,
    "ring": _strategic,
}
UNMOVED = Temptation((1, 0, 0), FRAUDULENT)
TEMPTATIONS = {
    "strategic": Temptation((0, 0, 1), (0, 1, 0)),
    "tempted": Temptation((0.6, 0.3, 0.1), FRAUDULENT),
    "ring": Temptation((0, 0, 1), (0, 1, 0)),
}


def check(population: str) -> str:
    """The name, if it is a population's."""
    if population not in POPULATIONS:
        raise InvalidError(
            "unknown_population",
            f"Unknown population {quoted(population)}; choose from {', '.join(POPULATIONS)}",
            field="population",
            choices=list(POPULATIONS),
        )
    return population


def draw(population: str, users: int, rounds: int, seed: int | np.random.SeedSequence) -> Users:
    """The same users for the same arguments. They take up to 40 bytes a round each."""
    random = np.random.default_rng(seed)
    policies = POPULATIONS[check(population)](random, users, rounds)
    luck = random.random((users, rounds))
    shares, policy = map(np.array, TEMPTATIONS.get(population, UNMOVED))
    weakness, responses = random.choice(3, users, p=shares), _responses(policies, luck)
    tempted = _responses(policy, luck) if weakness.any() else responses
    return Users(policies, responses, weakness, policy.astype(float), tempted, population == "ring")


def _responses(policies: Policies, luck: Policies) -> NDArray[np.int64]:
    return (luck >= policies[..., ACCEPT]).astype(np.int64) + (luck >= 1 - policies[..., SKIP])
