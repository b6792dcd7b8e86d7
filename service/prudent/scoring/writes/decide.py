"""Putting a recommendation on the record."""

import random
from dataclasses import replace

import orjson

from prudent.core.features import Values
from prudent.core.fields import DAY, NEVER, name_key
from prudent.errors import ConflictError, InvalidError, quoted
from prudent.schemas.repeats import same_features
from prudent.schemas.replies import Decided, Recommendation
from prudent.schemas.requests import NewDecision
from prudent.scoring.engine import presenting
from prudent.scoring.engine.advice import Question
from prudent.scoring.engine.ledger import Ledger
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.writes.identities import new_id, refuse_broken, refuse_erased
from prudent.store.rows import UNKNOWN, DecisionRow

# A caller who could foresee the draws could time their requests for a generous one.
_luck = random.SystemRandom().random


async def decide(ledger: Ledger, game: LiveGame, user_id: str, sent: NewDecision) -> tuple[Decided, bool]:
    """Returns the reply, and whether the decision is new."""
    key = game.id, user_id, sent.id or new_id()
    if row := ledger.decisions.get(key):
        _check_repeat(row, sent)
        return Decided(presenting.decision(row, ledger.now), presenting.as_given(row)), False
    if key in ledger.observations:
        raise ConflictError("id_conflict", f"An observation already has the id {quoted(key[2])}", field="id")
    refuse_broken(user_id)
    refuse_erased(ledger, ledger.profiles[key[:2]], sent.id, ledger.now)

    scorer, stake, values = game.scorer, sent.stake or 1.0, _features(game, sent)
    terms = None if sent.offers is None and stake == 1 else scorer.terms(sent.offers, stake)
    question = Question(terms, values, True, _luck() if game.rules.explore else None)
    given, probability = await ledger.recommend(game, user_id, question, binding=True)
    row = _row(ledger, game, key[2], given)
    row.stake, row.probability = stake, probability
    if given.offer is not None:
        row.exposure = scorer.exposure(given.offer, stake)
        row.forecast = given.forecast[scorer.responses.names[scorer.hostile]]
    if terms is not None and sent.offers is not None:
        allowed = zip(scorer.offers.names, terms.allowed, strict=True)
        row.offers = orjson.dumps([offer for offer, is_allowed in allowed if is_allowed]).decode()
    if values:
        row.features = orjson.dumps(values).decode()
    # An offer that the caller had ruled out anyway is no refusal.
    refusers = {
        by
        for offer, by in given.withheld_by.items()
        if terms is None or terms.allowed[scorer.offers.index(offer)]
    }
    ledger.add_decision(game, row, withheld=bool(refusers))
    for name in refusers.intersection(game.budgets):
        ledger.purse.note_refusal(game, name, values, ledger.actor)
    return Decided(presenting.decision(row, ledger.now), given), True


async def forestall(ledger: Ledger, game: LiveGame, user_id: str, row_id: str) -> DecisionRow:
    """Record an unknown id as void, so that a decision still on its way opens no exposure."""
    refuse_broken(user_id)
    refuse_erased(ledger, ledger.profiles[game.id, user_id], row_id, ledger.now)
    given, _ = await ledger.recommend(game, user_id)
    row = _row(ledger, game, row_id, replace(given, offer=None))
    row.status, row.closed_by = "void", ledger.actor
    row.closed_at = row.lapses_at = row.decided_at
    ledger.add_decision(game, row)
    return row


def _row(ledger: Ledger, game: LiveGame, row_id: str, given: Recommendation) -> DecisionRow:
    return DecisionRow(
        game_id=game.id,
        user_id=given.user_id,
        arrival=0,
        id=row_id,
        status="open",
        revision=game.revision,
        stake=1.0,
        exposure=0.0,
        decided_at=ledger.now,
        lapses_at=ledger.now + max(1, round(game.rules.decision_days * DAY)),
        closed_at=NEVER,
        recommendation=orjson.dumps(given).decode(),
        offer=given.offer,
        offers=None,
        probability=1.0,
        forecast=UNKNOWN,
        features=None,
        actor=ledger.actor,
    )


def _features(game: LiveGame, sent: NewDecision) -> Values | None:
    values = game.features.check(sent.features)
    for name, by in game.budgets_by.items():
        if by not in (values or ()):
            field = f"features.{by}"
            raise InvalidError("feature_required", f"{field}: The budget {name} needs it", field=field)
    return values


def _check_repeat(row: DecisionRow, sent: NewDecision) -> None:
    if row.lapses_at == row.decided_at:  # its void came first, so there are no terms to differ from
        return
    allowed = orjson.loads(row.offers) if row.offers else presenting.as_given(row).evaluations
    if sent.stake not in (None, row.stake):
        field = "stake"
    elif sent.offers is not None and set(map(name_key, sent.offers)) != set(map(name_key, allowed)):
        field = "offers"
    elif not same_features(sent.features or {}, presenting.features(row.features) or {}):
        field = "features"
    else:
        return
    raise ConflictError(
        "id_conflict", f"Decision {quoted(row.id)} was made with different {field}", field=field
    )
