"""Stored rows, as replies."""

from typing import Any

import orjson
from pydantic import TypeAdapter

from prudent.core.features import Values
from prudent.core.fields import NEVER
from prudent.schemas.replies import (
    Decision,
    DecisionItem,
    DecisionStatus,
    Observation,
    Override,
    Recommendation,
    Replaced,
    User,
)
from prudent.schemas.values import to_time
from prudent.store.rows import UNKNOWN, DecisionRow, ListedUser, ObservationRow, Profile

_RECOMMENDATION = TypeAdapter(Recommendation)
_OVERRIDE = TypeAdapter(Override)


def features(stored: str | None) -> Values | None:
    return None if stored is None else orjson.loads(stored)


def corrections(row: ObservationRow) -> list[list[Any]]:
    """[response, payoff, corrected_at, actor, key] for each. Schema 0001 wrote the first three."""
    return [] if row.replaced is None else [[*entry, None, None][:5] for entry in orjson.loads(row.replaced)]


def _payoff(row: ObservationRow, payoff: float) -> float | None:
    return None if row.offer is None and not payoff else payoff


def observation(row: ObservationRow) -> Observation:
    payoff, observed_at = _payoff(row, row.payoff), to_time(row.observed_at)
    return Observation(
        row.user_id,
        row.id,
        row.response,
        row.offer,
        payoff,
        payoff is None,
        observed_at,
        observed_at if row.recorded_at == row.observed_at else to_time(row.recorded_at),
        bool(row.void),
        [
            Replaced(response, _payoff(row, old), to_time(at), actor)
            for response, old, at, actor, _ in corrections(row)
            if response is not None
        ],
        row.stake,
        observed_at if row.offered_at in (row.observed_at, NEVER) else to_time(row.offered_at),
        None if row.probability == UNKNOWN else row.probability,
        features(row.features),
        row.actor,
    )


def status(row: DecisionRow, now: int) -> DecisionStatus:
    if row.status == "held" or (row.status == "open" and row.lapses_at <= now):
        return "lapsed"
    return row.status


def decision(row: DecisionRow, now: int) -> Decision:
    return Decision(
        row.user_id,
        row.id,
        status(row, now),
        row.offer,
        None if row.offers is None else orjson.loads(row.offers),
        row.stake,
        row.revision,
        row.exposure,
        to_time(row.decided_at),
        to_time(row.lapses_at),
        None if row.closed_at == NEVER else to_time(row.closed_at),
        row.probability,
        features(row.features),
        row.actor,
        row.closed_by,
    )


def as_given(row: DecisionRow) -> Recommendation:
    given = orjson.loads(row.recommendation)
    if "forecast" not in given:  # as schema 0001 stored it
        by = dict.fromkeys(given["withheld"], "loss_limit")
        given |= {"withheld_by": by, "withheld_at": {}, "forecast": {}, "reasons": None, "arm": None}
    return _RECOMMENDATION.validate_python(given)


def decision_item(row: DecisionRow, now: int) -> DecisionItem:
    return DecisionItem(**vars(decision(row, now)), recommendation=as_given(row))


def override(user_id: str, stored: str) -> Override:
    return _OVERRIDE.validate_python({"user_id": user_id, **orjson.loads(stored)})


def user(profile: Profile | ListedUser) -> User:
    return User(
        profile.user_id,
        profile.offer,
        profile.confidence,
        profile.observations,
        profile.balance,
        profile.exposure,
        None if profile.last_observed_at == NEVER else to_time(profile.last_observed_at),
    )
