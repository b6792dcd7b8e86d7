"""Finding the model that earns most on a history, and keeping the current one unless the gain is proven."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from prudent.core.game import Budget, Game
from prudent.errors import InvalidError
from prudent.lab.agents import Agent
from prudent.lab.books import table_of
from prudent.lab.budget_size import size_budget
from prudent.lab.candidates import CANDIDATES, affordable
from prudent.lab.clock import unripe
from prudent.lab.contest import CAPPED, FEWEST_USERS, SINGLE, Contest
from prudent.lab.history import History
from prudent.lab.proof import Latest, Result, assess, winner
from prudent.lab.replay import Replay

COMPARE_SAMPLE = 1_000_000
BUDGET_NAME = "total"


@dataclass(frozen=True)
class SingleOffer:
    offer: str
    payoff_per_observation: float
    """Within the loss limit."""


@dataclass(frozen=True)
class Tuning:
    game: Game
    """With the chosen model and `budget`, and otherwise as it was."""
    chosen: str
    """One of `CANDIDATES`; `game` keeps the current model."""
    reason: str
    users: int
    observations: int
    """In the sample that was compared on."""
    too_recent: int
    """Left out of it, as their slower outcomes are still to come."""
    results: list[Result] = field(default_factory=list)
    doubly_robust: bool = False
    single_offer: SingleOffer | None = None
    latest: Latest | None = None
    importance: dict[str, float] = field(default_factory=dict)
    """Each input's share in the chosen context, largest first."""
    first_offers: dict[str, float] = field(default_factory=dict)
    """The share of the users whose first offer is each, under the chosen model."""
    budget: Budget | None = None


def sample_size(game: Game) -> int:
    """The most observations that `tune` looks at."""
    looking_ahead = 1 + len(game.offers) if game.offer_matters else 1
    return affordable(game, COMPARE_SAMPLE * 5 // (5 * looking_ahead + len(game.features or ())))


def tune(
    game: Game,
    history: History,
    delay: int = 0,
    advance: Callable[[float], None] = lambda share: None,
    *,
    choose: str | None = None,
    out_of: int | None = None,
) -> Tuning:
    """`choose` takes that candidate, proven or not. `out_of` counts the observations, if this is a sample."""
    if game.offer_matters and not history.randomised.any():
        raise InvalidError(
            "no_probabilities",
            'The game has "offer_matters", but no observation has an offer with a probability below 1. '
            "Good users got the good offers, so a fit would find effects that are not there. "
            'Run a pilot: set "explore": 0.1 and ask with decisions, or give the file a probability column. '
            'Or set "offer_matters": false',
        )
    sample = history.sample(sample_size(game))
    scale = (out_of or history.observations) / sample.observations
    sample = sample.where(~(too_recent := unripe(sample)))
    contest, size = Contest(game, sample, delay), (sample.users, sample.observations, int(too_recent.sum()))
    if (judged := np.count_nonzero(sample.totals(contest.judge.mass(sample)))) < FEWEST_USERS:
        which = " with randomised offers" if game.offer_matters else ""
        reason = f"Showing a gain takes at least {FEWEST_USERS} users{which}, and the history has {judged}."
        return Tuning(game, "game", reason, *size)

    scores = contest.on_other_users(lambda share: advance(0.7 * share))
    results = {name: assess(name, scores, contest) for name in CANDIDATES}
    chosen, latest = (choose, None) if choose else winner(results, scores, contest)
    single = SingleOffer(game.offers[contest.single], scores[SINGLE].earnings.mean)
    reason = _reason(results, chosen, asked=bool(choose))
    found = Tuning(
        game, chosen, reason, *size, [*results.values()], contest.judge.doubly_robust, single, latest
    )
    if chosen == "game":
        return found
    model, importance = contest.trainer(sample).fit(chosen, contest.base)
    found = replace(found, game=game.bare(model=model), importance=importance)
    return _with_budget(found, Replay(found.game, sample, delay), scale)


def _reason(results: dict[str, Result], chosen: str, *, asked: bool) -> str:
    best = results[chosen]
    if chosen == "game":
        if not asked and any(result.proven for result in results.values()):
            return "Each model with a proven gain is behind a single offer, or behind on the latest period."
        return "As asked." if asked else "No other model shows a gain that is too large to be luck."
    reason = f"On held-out users it gains {best.difference:.3g} ± {best.margin:.2g} an observation"
    if best.capped_margin < 0.7 * best.margin:
        capped = f"{best.capped_difference:.3g} ± {best.capped_margin:.2g}"
        reason += f", or {capped} with the largest {CAPPED:.0%} of stakes capped"
    if not best.proven:
        reason += ". That is not proven"
    if best.objection:
        reason += f". It is {best.objection}"
    return reason + "."


def _with_budget(found: Tuning, replay: Replay, scale: float) -> Tuning:
    """Ids are cheap, so where a newcomer can take something, a limit for each id bounds nothing."""
    game, scores = found.game, replay.forecast(Agent(found.game.model), look_ahead=True).scores
    firsts = replay.settle(scores, budgets=None).offers[replay.first_rows]
    shares = np.bincount(firsts[firsts >= 0], minlength=len(game.offers)) / len(firsts)
    found = replace(found, first_offers=dict(zip(game.offers, shares.tolist(), strict=True)))
    if game.budgets or game.loss_limit == "off" or not shares[table_of(game).worst < 0].any():
        return found
    budget = size_budget(replay, scores, scale)
    return replace(found, game=game.bare(budgets={BUDGET_NAME: budget}), budget=budget)
