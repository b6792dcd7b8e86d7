"""Which gains are too large to be luck, and which candidate then wins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from prudent.lab.books import table_of
from prudent.lab.candidates import CANDIDATES
from prudent.lab.contest import SINGLE, Contest, Score
from prudent.lab.intervals import per_observation
from prudent.lab.judging import Earnings

# Every candidate is one more chance to be lucky, so the interval that decides is wider (Bonferroni).
DECIDING = 1 - 0.05 / (len(CANDIDATES) - 1)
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
    capped_difference: float
    capped_margin: float
    """The same, with the largest stakes capped."""
    log_loss: float
    proven: bool
    """Whether the gain is too large to be luck."""
    objection: str | None
    """Why it cannot win, whatever its gain."""
    thin: dict[str, float]


@dataclass(frozen=True)
class Latest:
    """The winner on the latest period, when fitted to the offers before it."""

    since: datetime
    difference: float
    margin: float


def assess(name: str, scores: dict[str, Score], contest: Contest) -> Result:
    own, current, judge = scores[name], scores["game"], contest.judge
    # An interval knows nothing of a loss too rare to be in the sample. Allow for three (the rule of three).
    mass = judge.mass(contest.history)
    loss = max(0.0, -table_of(contest.game).worst.min()) * np.average(contest.history.amounts, weights=mass)
    unseen = float(3 * loss / np.count_nonzero(mass))

    def is_clear(earned: Earnings, other: Earnings) -> bool:
        gain, doubt = earned.over(other, DECIDING)
        return gain > doubt + unseen + judge.unfounded(earned)

    gain, margin = own.earnings.over(current.earnings)
    return Result(
        name,
        own.earnings.mean,
        gain,
        margin,
        *own.capped.over(current.capped),
        log_loss=float(own.bits.sum() / mass.sum()),
        proven=is_clear(own.earnings, current.earnings)
        or (gain > 0 and is_clear(own.capped, current.capped)),
        objection="behind a single offer" if _is_behind(own, scores[SINGLE]) else None,
        thin=judge.thin(own.earnings),
    )


def _is_behind(score: Score, other: Score) -> bool:
    return sum(score.earnings.over(other.earnings)) < 0


def winner(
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
