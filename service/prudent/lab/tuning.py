"""Finding the model that earns most on a history, and keeping the current one unless the gain is proven."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from prudent.core.game import Budget, Game
from prudent.errors import InvalidError
from prudent.lab.agents import Agent
from prudent.lab.books import table_of
from prudent.lab.candidates import CANDIDATES, affordable
from prudent.lab.contest import FEWEST_USERS, SINGLE, Contest, Score
from prudent.lab.history import History
from prudent.lab.intervals import per_observation
from prudent.lab.limit_costs import size_budget
from prudent.lab.replay import Replay

COMPARE_SAMPLE = 1_000_000
BUDGET_NAME = "total"
ONE_ERROR = 0.68


@dataclass(frozen=True)
class Result:
    """One candidate, scored on held-out users."""

    agent: str
    payoff_per_observation: float
    difference: float
    """From the game as configured, per observation."""
    margin: float
    """Half the width of the difference's 95% interval over users."""
    log_loss: float
    proven: bool
    """Whether the gain is too large to be luck."""
    objection: str | None
    """Why it cannot win, whatever its gain."""
    thin: dict[str, float]


@dataclass(frozen=True)
class SingleOffer:
    offer: str
    payoff_per_observation: float
    """Within the loss limit."""


@dataclass(frozen=True)
class Latest:
    """The winner on the latest period, when fitted to what was known before it."""

    since: datetime
    difference: float
    margin: float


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
    return affordable(game, COMPARE_SAMPLE * 8 // (8 * looking_ahead + len(game.features or ())))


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
    contest, size = Contest(game, sample, delay), (sample.users, sample.observations)
    if (judged := np.count_nonzero(sample.totals(contest.judge.mass(sample)))) < FEWEST_USERS:
        which = " with randomised offers" if game.offer_matters else ""
        reason = f"Showing a gain takes at least {FEWEST_USERS} users{which}, and the history has {judged}."
        return Tuning(game, "game", reason, *size)

    scores = contest.on_other_users(lambda share: advance(0.7 * share))
    results = {name: _result(name, scores, contest) for name in CANDIDATES}
    chosen, latest = (choose, None) if choose else _winner(results, scores, contest)
    single = SingleOffer(game.offers[contest.single], scores[SINGLE].earnings.mean)
    reason = _reason(results, chosen, asked=bool(choose))
    found = Tuning(
        game, chosen, reason, *size, [*results.values()], contest.judge.doubly_robust, single, latest
    )
    if chosen == "game":
        return found
    model, importance = contest.trainer(sample).fit(chosen, contest.base)
    found = replace(found, game=game.bare(model=model), importance=importance)
    return _with_budget(found, Replay(found.game, sample, delay), (out_of or history.observations) / size[1])


def _result(name: str, scores: dict[str, Score], contest: Contest) -> Result:
    (earned, bits), current, judge = scores[name], scores["game"].earnings, contest.judge
    # Every candidate is one more chance to be lucky, so the interval that decides is wider (Bonferroni).
    gain, doubt = earned.over(current, level=1 - 0.05 / (len(CANDIDATES) - 1))
    # An interval knows nothing of a loss too rare to be in the sample. Allow for three (the rule of three).
    mass, history = judge.mass(contest.history), contest.history
    loss = max(0.0, -table_of(contest.game).worst.min()) * np.average(history.amounts, weights=mass)
    proven = gain > doubt + 3 * loss / np.count_nonzero(mass) + judge.unfounded(earned)
    objection = "behind a single offer" if _is_behind(scores[name], scores[SINGLE]) else None
    log_loss = float(bits.sum() / earned.mass.sum())
    return Result(
        name, earned.mean, *earned.over(current), log_loss, bool(proven), objection, judge.thin(earned)
    )


def _is_behind(score: Score, other: Score) -> bool:
    return sum(score.earnings.over(other.earnings)) < 0


def _winner(
    results: dict[str, Result], scores: dict[str, Score], contest: Contest
) -> tuple[str, Latest | None]:
    """The best that also holds on the latest period. Those that do not get an objection."""
    eligible = [result.agent for result in results.values() if result.proven and not result.objection]
    period = contest.latest_period() if eligible else None
    for name in _best_first(scores, eligible):
        if period is None:
            return name, None
        # Trees can learn what has since stopped being true, so they must also keep up with their own base.
        rivals = ["game", contest.base] if name == "context" else ["game"]
        late = contest.score(period.trainer, [name, *rivals], contest.history, period.counted)
        if not any(_is_behind(late[name], other) for other in late.values()):
            since = datetime.fromtimestamp(period.start // 1_000_000, UTC)
            return name, Latest(since, *late[name].earnings.over(late["game"].earnings))
        results[name] = replace(results[name], objection="behind on the latest period")
    return "game", None


def _best_first(scores: dict[str, Score], names: list[str]) -> Iterator[str]:
    """Payoffs are noisy. Of those level on payoff, the simplest within an error of the best log loss."""
    while names:
        richest = scores[max(names, key=lambda name: scores[name].earnings.mean)]
        level = [name for name in names if not _is_behind(scores[name], richest)]
        sharpest, mass = min((scores[name].bits for name in level), key=np.sum), richest.earnings.mass
        gaps = {name: per_observation(scores[name].bits - sharpest, mass, ONE_ERROR) for name in level}
        best = next(name for name, (gap, error) in gaps.items() if not gap > error)
        names.remove(best)
        yield best


def _reason(results: dict[str, Result], chosen: str, *, asked: bool) -> str:
    best = results[chosen]
    if chosen != "game":
        earns = f"On held-out users it earns {best.difference:+.3g} ± {best.margin:.2g} an observation"
        doubts = ["not proven"] * (not best.proven) + [best.objection] * bool(best.objection)
        return f"{earns} over the current model" + "".join(f", and is {doubt}" for doubt in doubts) + "."
    if not asked and any(result.proven for result in results.values()):
        return "Each model with a proven gain is behind a single offer, or behind on the latest period."
    return "As asked." if asked else "No other model shows a gain that is too large to be luck."


def _with_budget(found: Tuning, replay: Replay, scale: float) -> Tuning:
    """Ids are cheap, so where a newcomer can take something, a limit for each id bounds nothing."""
    game, scores = found.game, replay.forecast(Agent(found.game.model)).scores
    firsts = replay.settle(scores, budgets=None).offers[replay.first_rows]
    shares = np.bincount(firsts[firsts >= 0], minlength=len(game.offers)) / len(firsts)
    found = replace(found, first_offers=dict(zip(game.offers, shares.tolist(), strict=True)))
    if game.budgets or game.loss_limit == "off" or not shares[table_of(game).worst < 0].any():
        return found
    budget = size_budget(replay, scores, scale)
    return replace(found, game=game.bare(budgets={BUDGET_NAME: budget}), budget=budget)
