"""What a simulation is asked to do."""

from dataclasses import dataclass, field, replace
from math import isfinite
from secrets import token_hex
from typing import Self

from prudent.core.game import Game
from prudent.errors import InvalidError
from prudent.lab import populations

OWN_GAME = "simulation"
MAX_ROUNDS = 10_000_000  # over all users; each takes about 100 bytes here


@dataclass(frozen=True)
class Plan:
    users: int
    rounds: int
    population: str
    concurrency: int
    seed: int
    game: str = OWN_GAME
    rate: float | None = None
    """Requests a second. None sends each as soon as the last is answered."""
    delay: int | None = None
    """How many offers late each outcome is reported. None uses no decisions."""
    prefix: str = field(default_factory=lambda: f"sim-{token_hex(6)}-")
    """Not seeded, so that two runs never share a user."""

    def __post_init__(self) -> None:
        populations.check(self.population)
        if self.users * self.rounds > MAX_ROUNDS:
            raise InvalidError("invalid_field", f"Users times rounds should be at most {MAX_ROUNDS:,}")
        if self.rate is not None and not (self.rate > 0 and isfinite(self.rate)):
            raise InvalidError("invalid_field", "The rate should be a number above 0", field="rate")

    @property
    def lag(self) -> int:
        return min(self.delay or 0, self.rounds)

    @property
    def steps(self) -> int:
        """Step `i` is the offer of round `i`, and then the outcome of round `i - lag`."""
        return self.rounds + self.lag

    def user_id(self, user: int, since: int = 0) -> str:
        """`since` is the round in which the user took this id."""
        return f"{self.prefix}{user}.{since}" if since else f"{self.prefix}{user}"

    def fitted_to(self, game: Game) -> Self:
        """Budgets and exploring act on decisions, and only a decision tells the time that a context saw."""
        needs_decisions = game.budgets or game.explore or game.model.context or game.trial_arm().model.context
        return replace(self, delay=0) if needs_decisions and self.delay is None else self
