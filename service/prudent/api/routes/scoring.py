"""Recommending, deciding, recording and correcting."""

from collections.abc import AsyncIterator
from hashlib import sha256
from typing import Annotated

import orjson
from fastapi import Query

from prudent.api import metrics
from prudent.api.access import Access
from prudent.api.replies import Reply, json_reply
from prudent.api.routes.parameters import GAME, USER, CorrectionKey, GameName, IdempotencyKey, UserId
from prudent.api.routing import Calling, Routes, Scoring
from prudent.errors import InvalidError
from prudent.schemas.replies import BatchCounts, Corrected, Decided, Recommendation, Recommendations, Recorded
from prudent.schemas.requests import (
    ChoiceQuery,
    Correction,
    NewDecision,
    NewObservation,
    ObservationBatch,
    RecommendationBatch,
)

routes = Routes("Scoring")


@routes.add("GET", USER + "/recommendation", Access.ANY, response_model=Recommendation)
async def recommend(
    service: Scoring, caller: Calling, game: GameName, user_id: UserId, query: Annotated[ChoiceQuery, Query()]
) -> Reply:
    """The offer to make next. This never writes, and an unknown user gets a newcomer's answer."""
    recommendation = await service.recommend(game, user_id, query, caller)
    metrics.count_offers((recommendation,))
    return json_reply(recommendation)


@routes.add(
    "POST",
    USER + "/observations",
    Access.WRITE,
    response_model=Recorded,
    status_code=201,
    responses={200: {"model": Recorded, "description": "A repeat, which changed nothing"}},
)
async def record(
    service: Scoring,
    caller: Calling,
    game: GameName,
    user_id: UserId,
    body: NewObservation,
    idempotency_key: IdempotencyKey = None,
) -> Reply:
    """Report how a user responded. The reply comes once that is durable."""
    if idempotency_key is not None:
        body.id = _one_id(body.id, idempotency_key)
    recorded, created = await service.record(game, user_id, body, caller)
    return json_reply(recorded, 201 if created else 200)


@routes.add(
    "POST",
    USER + "/decisions",
    Access.WRITE,
    response_model=Decided,
    status_code=201,
    responses={200: {"model": Decided, "description": "A repeat, with the same recommendation"}},
)
async def decide(
    service: Scoring,
    caller: Calling,
    game: GameName,
    user_id: UserId,
    body: NewDecision,
    idempotency_key: IdempotencyKey = None,
) -> Reply:
    """Recommend, and put that on record. It is exposure until an observation with its id settles it."""
    if idempotency_key is not None:
        body.id = _one_id(body.id, idempotency_key)
    decided, created = await service.decide(game, user_id, body, caller)
    if created:
        metrics.count_offers([decided.recommendation])
    return json_reply(decided, 201 if created else 200)


@routes.add("POST", USER + "/corrections", Access.WRITE, response_model=Corrected)
async def correct(
    service: Scoring,
    caller: Calling,
    game: GameName,
    user_id: UserId,
    body: Correction,
    idempotency_key: CorrectionKey = None,
) -> Reply:
    """Relabel or cancel an observation, or cancel a decision, even one that has not arrived yet."""
    return json_reply(await service.correct(game, user_id, body, caller, idempotency_key))


@routes.add("POST", GAME + "/observations", Access.WRITE, response_model=BatchCounts)
async def record_batch(
    service: Scoring,
    caller: Calling,
    game: GameName,
    body: ObservationBatch,
    idempotency_key: IdempotencyKey = None,
) -> Reply:
    """Report many observations, all or nothing. An Idempotency-Key gives ids to the rows that have none."""
    if idempotency_key is not None:
        prefix = sha256(idempotency_key.encode()).hexdigest()[:24]
        for position, row in enumerate(body.observations):
            row.id = row.id or f"{prefix}-{position}"
    return json_reply(await service.record_batch(game, body.observations, caller))


@routes.add("POST", GAME + "/recommendations", Access.ANY, response_model=Recommendations)
async def recommend_batch(
    service: Scoring, caller: Calling, game: GameName, body: RecommendationBatch
) -> Reply:
    """The next offer for many users. This never writes."""
    steps = service.recommend_many(game, body, caller)
    # Any refusal comes now, while it can still be the reply.
    first: list[Recommendation] = await anext(steps, [])
    metrics.count_offers(first)
    if len(first) == len(body.user_ids):
        return json_reply(Recommendations(first))

    async def parts() -> AsyncIterator[bytes]:
        yield orjson.dumps(Recommendations(first))[:-2]
        async for step in steps:
            metrics.count_offers(step)
            yield b"," + orjson.dumps(step)[1:-1]
        yield b"]}"

    return Reply(200, parts())


def _one_id(in_body: str | None, in_header: str) -> str:
    if in_body not in (None, in_header):
        raise InvalidError("invalid_field", "id: Differs from the Idempotency-Key header", field="id")
    return in_header
