"""A user's recommendation: the rule, under their trial arm, their override and the budgets that apply."""

# ruff: noqa: B905, B912 (`strict` doubles the cost of a short zip, and these run for every request)

import math
from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from prudent.core import money
from prudent.core.evidence import Situation
from prudent.core.features import Values
from prudent.core.limits import LOSS_LIMIT
from prudent.core.scorer import Scorer, Terms
from prudent.schemas.replies import Evaluation, Margin, Reason, Recommendation
from prudent.schemas.values import to_micros
from prudent.scoring.engine import presenting
from prudent.scoring.engine.live import LiveGame
from prudent.store.rows import Profile


class Question(Struct, frozen=True, gc=False):
    """What a caller says of one offer."""

    terms: Terms | None = None
    features: Values | None = None
    explain: bool = False
    luck: float | None = None  # for a decision that may explore

    @property
    def is_plain(self) -> bool:
        return self.terms is None and self.features is None and self.luck is None


PLAIN = Question()


def situation(game: LiveGame, profile: Profile, now: int, features: Values | None) -> Situation | None:
    if not game.has_context:
        return None
    return Situation(now, profile.open_decisions, profile.last_decided_at, features)


def most_drawn(game: LiveGame, profile: Profile, terms: Terms | None) -> float:
    """A bound on what an offer can draw. It is 0 if the user's balance covers them all."""
    if not game.budgets:
        return 0.0
    worst = float((terms or game.scorer).worst[0])  # the riskiest offer comes first
    return -worst if worst < 0 and profile.balance - profile.exposure + worst < 0 else 0.0


def loss_limit(game: LiveGame, profile: Profile, now: int) -> float:
    return _overridden(game.scorer_for(profile.user_id), profile, now, None)[0]


def summarise(game: LiveGame, profile: Profile, now: int) -> None:
    """Set what lists show of a user: the answer to a plain question, apart from budgets."""
    scorer = game.scorer_for(profile.user_id)
    limit, terms, barred = _overridden(scorer, profile, now, None)
    limits = profile.balance, profile.exposure, limit, math.inf
    profile.offer, profile.confidence, held = scorer.choose(
        profile.state, limits, situation(game, profile, now, None), terms
    )
    profile.held = int(held or bool(barred))


def recommend(
    game: LiveGame,
    profile: Profile,
    now: int,
    question: Question = PLAIN,
    budgets: Mapping[str, float] | None = None,
) -> tuple[Recommendation, float]:
    """`budgets` has what is left in each that applies. Also returns the chance that the offer had."""
    arm = game.arm(profile.user_id)
    scorer = game.trial_scorer if arm == "trial" else game.scorer
    limit, terms, barred = _overridden(scorer, profile, now, question.terms)
    tightest = min(budgets, key=budgets.__getitem__) if budgets else ""
    budget = budgets[tightest] if budgets else math.inf
    verdict = scorer.recommend(
        profile.state,
        (profile.balance, profile.exposure, limit, budget),
        situation(game, profile, now, question.features),
        terms,
        explain=question.explain,
        luck=question.luck,
    )
    by: dict[str, str] = {}
    figures: dict[str, Margin] = {}
    if verdict.withheld or barred:
        own = money.add(profile.balance, -profile.exposure)
        for offer, worst in zip(scorer.offers.names, (terms or scorer).worst.tolist(), strict=True):
            if offer in barred:
                by[offer] = "override"
            elif verdict.withheld.get(offer) == LOSS_LIMIT:
                by[offer], figures[offer] = "loss_limit", Margin(-worst, max(0.0, money.add(own, limit)))
            elif offer in verdict.withheld:
                left = money.add(max(0.0, own), max(0.0, budget))
                by[offer], figures[offer] = tightest, Margin(-worst, left)
    responses = scorer.responses.names
    recommendation = Recommendation(
        game.name,
        game.revision,
        profile.user_id,
        verdict.offer,
        verdict.confidence,
        verdict.confidence_defined,
        profile.observations,
        dict(zip(responses, verdict.profile)),
        dict(zip(scorer.offers.names, map(Evaluation, *verdict.values))),
        profile.balance,
        profile.exposure,
        list(by),
        by,
        figures,
        dict(zip(responses, verdict.forecast)),
        None if verdict.reasons is None else [Reason(*reason) for reason in verdict.reasons],
        arm,
    )
    return recommendation, verdict.probability


def _overridden(
    scorer: Scorer, profile: Profile, now: int, terms: Terms | None
) -> tuple[float, Terms | None, tuple[str, ...]]:
    """The loss limit and the terms once any override is applied, and the offers that it bars."""
    if profile.override is None:
        return scorer.limit, terms, ()
    override = presenting.override(profile.user_id, profile.override)
    if override.until is not None and to_micros(override.until) <= now:
        return scorer.limit, terms, ()
    own = override.loss_limit
    limit = scorer.limit if own is None else math.inf if own == "off" else own
    if override.offers is None:
        return limit, terms, ()
    listed = set(map(scorer.offers.find, override.offers))
    permitted = [position in listed for position in range(len(scorer.offers.names))]
    terms = terms or scorer.terms()
    barred = tuple(offer for offer, ok in zip(scorer.offers.names, permitted, strict=True) if not ok)
    return limit, terms._replace(allowed=terms.allowed & np.array(permitted)), barred
