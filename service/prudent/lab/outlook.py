"""What a game does with a newcomer who behaves well, and what newcomers who do not can take."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from prudent.core import layout, money
from prudent.core.evidence import Evidence
from prudent.core.game import Game
from prudent.core.limits import Limits
from prudent.core.models import Adaptive, Component
from prudent.core.scorer import Scorer, Verdict

ROUNDS = 10_000
PROVEN = 20  # good responses
RING = 1000  # ids


@dataclass
class Outlook:
    """The offers along a history of nothing but good responses, each booked at the table's payoff."""

    good_response: str
    """The one with the table's highest payoff."""
    newcomer_offer: str | None
    unlocks: dict[str, int | None]
    """For each other offer, the good responses after which it is first recommended. None: not in ROUNDS."""
    passed_over: list[str]
    """Offers that a better one always hides. Their count is for beating the newcomer's offer."""
    stuck: bool
    """Whether no user gets anywhere, although some offer would pay more than the newcomer's."""
    one_id_can_take: float
    """At any stake, beyond what it has earned the game. Infinite if nothing bounds it."""
    ring_can_take: float
    """The same for RING ids together, before any refill."""
    ring_budget: str | None
    """The budget that bounds that."""
    exploring_costs: dict[str, float] | None
    """By the model's values, for each decision of a `newcomer`, and of a user `proven` by good responses."""
    needed_loss_limit: float | None = None
    """If stuck on the loss limit, the least that lets a newcomer have a better offer."""
    needed_budget: float | None = None
    """Likewise, the least that every budget must hold."""
    needed_model: Adaptive | None = None
    """If stuck on the model, one that trusts newcomers just enough for a better offer."""


class _Path(NamedTuple):
    first: str | None
    made: dict[str, int]
    """The round in which each offer is first made."""
    viable: dict[str, int]
    """The round in which each first beats the newcomer's offer."""
    verdicts: list[Verdict]
    """Up to round PROVEN."""


def outlook(game: Game) -> Outlook:
    """
    >>> from prudent.core.game import BANKING
    >>> ahead = outlook(BANKING)
    >>> ahead.newcomer_offer, ahead.unlocks, ahead.passed_over, ahead.ring_can_take
    ('safe', {'normal': 6, 'risky': 6}, ['normal'], 300000.0)
    """
    table, limit, budget = game.payoffs, game.limit, _smallest_budget(game)
    good = max(game.responses, key=lambda name: sorted((row[name] for row in table.values()), reverse=True))
    first, made, viable, verdicts = _play(game, good, limit, budget)
    unlocks = {offer: made.get(offer, viable.get(offer)) for offer in reversed(game.offers) if offer != first}
    better = [offer for offer in unlocks if first is None or table[offer][good] > table[first][good]]
    # An offer that earns nothing, or the same whatever the user does, is a refusal: no response comes of it.
    refusal = first is None or max(table[first].values()) <= 0 or len(set(table[first].values())) == 1
    explored = bool(game.explore) and not set(better) <= set(verdicts[0].withheld)
    stuck = bool(better) and not explored and (refusal or not made.keys() & better)
    costs = None
    if game.explore:
        costs = {
            "newcomer": _exploring_cost(game, verdicts[0]),
            "proven": _exploring_cost(game, verdicts[-1]),
        }
    passed_over = [offer for offer in viable if offer not in made]
    result = Outlook(good, first, unlocks, passed_over, stuck, *_takings(game), costs)
    if stuck:
        least = min(-min(table[offer].values()) for offer in better)
        if least > min(limit, budget):
            result.needed_loss_limit = least if least > limit else None
            result.needed_budget = least if least > budget else None
            limit, budget = max(limit, least), max(budget, least)
            first, made, _, _ = _play(game, good, limit, budget)
        if first not in better and (refusal or not made.keys() & better):
            result.needed_model = _trusting_model(game, good, better, Limits(0.0, 0.0, limit, budget))
    return result


def _smallest_budget(game: Game) -> float:
    return min((budget.amount for budget in (game.budgets or {}).values()), default=math.inf)


def _takings(game: Game) -> tuple[float, float, str | None]:
    """A budget by a feature bounds neither figure, as one id can bring many values."""
    if all(min(row.values()) >= 0 for row in game.payoffs.values()):
        return 0.0, 0.0, None
    limit = max(game.limit, game.trial_arm().limit)
    shared = [(budget.amount, name) for name, budget in (game.budgets or {}).items() if budget.by is None]
    most, name = min(shared, default=(math.inf, None))
    return min(limit, most), min(RING * limit, most), name if most <= RING * limit else None


def _exploring_cost(game: Game, verdict: Verdict) -> float:
    worth = dict(zip(game.offers, verdict.values[layout.HYBRID], strict=True))
    available = [value for offer, value in worth.items() if offer not in verdict.withheld]
    return (game.explore or 0) * max(0.0, worth[verdict.offer] - fmean(available)) if verdict.offer else 0.0


def _play(game: Game, response: str, loss_limit: float, budget: float) -> _Path:
    scorer = Scorer(game)
    state, limits = scorer.newcomer.copy(), Limits(0.0, 0.0, loss_limit, budget)
    path = _Path(scorer.recommend(state, limits).offer, {}, {}, [])
    for played in range(ROUNDS + 1):
        verdict = scorer.recommend(state, limits)
        if played <= PROVEN:
            path.verdicts.append(verdict)
        if path.first is None or verdict.offer is None:
            break
        path.made.setdefault(verdict.offer, played)
        worth = dict(zip(scorer.offers.names, verdict.values[layout.HYBRID], strict=True))
        for offer in worth:
            if worth[offer] > worth[path.first] and offer not in verdict.withheld:
                path.viable.setdefault(offer, played)
        scorer.learn(state, Evidence(response, verdict.offer))
        limits = limits._replace(balance=money.add(limits.balance, game.payoffs[verdict.offer][response]))
    return path


def _trusting_model(game: Game, good: str, better: list[str], limits: Limits) -> Adaptive | None:
    for count in (step * 10.0**power for power in range(12) for step in (1, 2, 5)):
        counts = {**dict.fromkeys(game.responses, 1.0), good: count}
        model = Adaptive(kind="adaptive", newcomers=[Component(weight=1, counts=counts)])
        scorer = Scorer(game.model_copy(update={"model": model}))
        if scorer.recommend(scorer.newcomer, limits).offer in better:
            return model
    return None
