"""Recommending, deciding, recording and correcting."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from prudent.client.drivers import single
from prudent.client.parts import game_path, id_or_new, idempotency_key, several, user_path
from prudent.client.protocol import Call
from prudent.errors import InvalidError
from prudent.schemas.replies import BatchCounts, Corrected, Decided, Recommendation, Recommendations, Recorded
from prudent.schemas.requests import UserObservation

Features = Mapping[str, float | str | None]


class ScoringMethods:
    @single
    def recommend(
        self,
        game: str,
        user_id: str | int,
        *,
        offers: Sequence[str] | None = None,
        stake: float | None = None,
        features: Features | None = None,
        explain: bool = False,
    ) -> Call[Recommendation]:
        """The offer to make now, among `offers` and with the table scaled by `stake`. Stores nothing."""
        query = _terms(offers, stake) | {"explain": explain or None}
        query |= {f"features[{name}]": value for name, value in (features or {}).items()}
        return Call("GET", user_path(game, user_id) + "/recommendation", Recommendation, query)

    @single
    def recommend_many(
        self,
        game: str,
        user_ids: Iterable[str | int],
        *,
        offers: Sequence[str] | None = None,
        stake: float | None = None,
        features: Mapping[str, Features] | Mapping[int, Features] | None = None,
        explain: bool = False,
    ) -> Call[Recommendations]:
        """For up to 10,000 users, as `.items` in the order asked. `features` go by user id."""
        body = {"user_ids": several(user_ids), **_terms(offers, stake), "explain": explain or None}
        if features:
            body["features"] = {str(user_id): dict(own) for user_id, own in features.items()}
        return Call("POST", game_path(game) + "/recommendations", Recommendations, body=body)

    @single
    def decide(
        self,
        game: str,
        user_id: str | int,
        *,
        id: str | int | None = None,
        offers: Sequence[str] | None = None,
        stake: float | None = None,
        features: Features | None = None,
    ) -> Call[Decided]:
        """Recommend, and put that on record. An observation with the decision's `id` settles it."""
        body = {"id": id_or_new(id), **_terms(offers, stake), "features": dict(features or {}) or None}
        return Call("POST", user_path(game, user_id) + "/decisions", Decided, body=body)

    @single
    def observe(
        self,
        game: str,
        user_id: str | int,
        response: str,
        *,
        offer: str | None = None,
        payoff: float | None = None,
        id: str | int | None = None,
        observed_at: datetime | str | None = None,
        learn_only: bool | None = None,
        stake: float | None = None,
        offered_at: datetime | str | None = None,
        probability: float | None = None,
        features: Features | None = None,
        override: bool = False,
    ) -> Call[Recorded]:
        """Record a response. It needs its `offer`, the `id` of a decision, or `learn_only=True`.

        With `override` it settles that decision although another offer was made.
        """
        body = {
            "response": response,
            "offer": offer,
            "payoff": payoff,
            "id": id_or_new(id),
            "observed_at": observed_at,
            "learn_only": learn_only,
            "stake": stake,
            "offered_at": offered_at,
            "probability": probability,
            "features": dict(features or {}) or None,
            "override": override or None,
        }
        return Call("POST", user_path(game, user_id) + "/observations", Recorded, body=body)

    @single
    def observe_many(
        self, game: str, observations: Iterable[UserObservation | Mapping[str, Any]]
    ) -> Call[BatchCounts]:
        """Record up to 10,000 observations, each with its `user_id`, all or nothing."""
        rows = (dict(row) if isinstance(row, Mapping) else _fields(row) for row in observations)
        named = [row if row.get("id") is not None else row | {"id": id_or_new()} for row in rows]
        return Call("POST", game_path(game) + "/observations", BatchCounts, body={"observations": named})

    @single
    def correct(
        self,
        game: str,
        user_id: str | int,
        id: str | int,
        response: str,
        *,
        payoff: float | None = None,
        key: str | int | None = None,
    ) -> Call[Corrected]:
        """Relabel an observation. Without `payoff` the table prices it.

        `key` names this correction, so that sending it again cannot undo a later one.
        """
        body = {"id": id, "response": response, "payoff": payoff}
        path = user_path(game, user_id) + "/corrections"
        return Call("POST", path, Corrected, body=body, headers=idempotency_key(key))

    @single
    def void(self, game: str, user_id: str | int, id: str | int) -> Call[Corrected]:
        """Cancel an observation or a decision, even a decision that has not arrived yet."""
        path = user_path(game, user_id) + "/corrections"
        return Call("POST", path, Corrected, body={"id": id, "void": True}, headers=idempotency_key(None))


def _fields(row: UserObservation) -> dict[str, Any]:
    """Not by `asdict`, whose deep copy takes longer than all the rest."""
    return {field.name: getattr(row, field.name) for field in fields(row)}


def _terms(offers: Sequence[str] | None, stake: float | None) -> dict[str, Any]:
    allowed = None if offers is None else several(offers)
    if allowed == []:  # a query cannot say "none", and leaving it out would allow every offer
        raise InvalidError("invalid_field", "offers: Should name at least one offer", field="offers")
    return {"offers": allowed, "stake": stake}
