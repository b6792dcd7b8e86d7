"""How a running trial stands."""

from prudent.core import comparison
from prudent.core.fields import DAY
from prudent.errors import NotFoundError
from prudent.schemas.business import ArmResult, TrialResult, Verdict
from prudent.schemas.values import to_time
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads.reports import tidy
from prudent.store import games, totals, trials
from prudent.store.backends.session import Session


async def result(session: Session, game: LiveGame) -> TrialResult:
    if game.rules.trial is None:
        raise NotFoundError("no_trial", f"The game {game.name} has no trial running")
    arms = await trials.arms(session, game.id, game.trial_since)
    margin = comparison.margin(arms[0][0], arms[1][0], await _outcomes(session, game))
    control, trial = (
        ArmResult(sample.users, tidy(sample.total), tidy(sample.mean), tidy(exposure))
        for sample, exposure in arms
    )
    difference = tidy(trial.payoff_per_user - control.payoff_per_user)
    verdict: Verdict = "too_early" if margin is None else "undecided"
    could_overturn = False
    if margin is not None and abs(difference) > margin:
        verdict, leader = ("better", trial) if difference > 0 else ("worse", control)
        could_overturn = abs(difference) - leader.exposure / leader.users <= margin
    share = game.rules.trial.share or 0.0
    found = TrialResult(
        to_time(game.trial_since), share, control, trial, difference, margin, verdict, could_overturn, ""
    )
    found.summary = _in_words(found)
    return found


async def _outcomes(session: Session, game: LiveGame) -> int:
    """Of offers since the start."""
    first = await games.revision_at(session, game.id, game.trial_since) or 0
    sums = await totals.grouped(session, game.id, ("revision",), game.trial_since // DAY)
    return sum(own.observations for (revision,), own in sums.items() if revision >= first)


def _in_words(found: TrialResult) -> str:
    if found.margin is None:
        return (
            f"Too early to tell. Each arm needs {comparison.LEAST_USERS} users with an offer; "
            f"the trial has {found.trial.users:,} and the control {found.control.users:,}."
        )
    gap = f"{_figure(abs(found.difference))} {'less' if found.difference < 0 else 'more'} a user"
    gap += f" than the control, give or take {_figure(found.margin)}"
    if found.verdict == "undecided":
        return f"No clear difference yet. The trial has earned {gap}, so that could be chance."
    words = f"The trial is {found.verdict}{' so far' * found.could_overturn}: it has earned {gap}."
    name, leader = ("trial", found.trial) if found.verdict == "better" else ("control", found.control)
    if found.could_overturn:
        at_risk = _figure(leader.exposure / leader.users)
        words += f" Open exposure could still overturn this, as the {name} can yet lose {at_risk} a user."
    elif leader.exposure:
        words += f" That would hold even if the {name} lost all of its open exposure."
    return words


def _figure(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 0.1 else f"{amount:.2g}"
