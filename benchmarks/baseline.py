"""The yardsticks for speed, on Prudent's own two main routes.

    uvicorn benchmarks.baseline:bare           no framework, constant bytes: the most that uvicorn can serve
    uvicorn benchmarks.baseline:conventional   one ORM session and one durable commit a request

`conventional` reads BASELINE_DATABASE_URL. Run each with --no-access-log. Each has Prudent's tuning of the
garbage collector.
"""

import math
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import sqlalchemy as sa
from fastapi import FastAPI
from pydantic import BaseModel
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from prudent.pace import calm_collector

USER = "/v1/games/{game}/users/{user_id}"
RESPONSES = ["accept", "cheat", "skip"]
PAYOFFS = {"risky": (30, -100, 0.5), "normal": (10, -30, 0.5), "safe": (0.5, 0, 0.5)}
NEWCOMER = [0.0] * 5  # three counts, deviation, range


class Observation(BaseModel):
    response: str
    id: str


class Recommendation(BaseModel):
    offer: str
    confidence: float
    profile: dict[str, float]
    evaluations: dict[str, float]


class Base(DeclarativeBase):
    pass


class ProfileRow(Base):
    __tablename__ = "baseline_profiles"
    user_id: Mapped[str] = mapped_column(primary_key=True)
    state: Mapped[list[float]] = mapped_column(sa.JSON)


class ObservationRow(Base):
    __tablename__ = "baseline_observations"
    user_id: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    response: Mapped[str]
    observed_at: Mapped[float]


def forecast(state: list[float]) -> list[float]:
    return [(count + 1 / 3) / (sum(state[:3]) + 1) for count in state[:3]]


def learn(state: list[float], response: int) -> list[float]:
    profile = forecast(state)
    logs = [math.log2(p) for p in profile]
    counts = [count + (i == response) for i, count in enumerate(state[:3])]
    deviation = 0.9 * state[3] - logs[response] + sum(p * x for p, x in zip(profile, logs, strict=True))
    return [*counts, deviation, 0.9 * state[4] + max(logs) - min(logs)]


def recommend(state: list[float]) -> Recommendation:
    profile = forecast(state)
    confidence = 1 - abs(state[3]) / state[4] if state[4] else 0.0
    hybrid = {
        offer: confidence * sum(p * x for p, x in zip(profile, row, strict=True))
        + (1 - confidence) * min(row)
        for offer, row in PAYOFFS.items()
    }
    return Recommendation(
        offer=max(hybrid, key=hybrid.__getitem__),
        confidence=confidence,
        profile=dict(zip(RESPONSES, profile, strict=True)),
        evaluations=hybrid,
    )


@asynccontextmanager
async def tuned(_: Any = None) -> AsyncIterator[None]:
    calm_collector()
    yield


CONSTANT = recommend(NEWCOMER)
CONSTANT_BYTES = CONSTANT.model_dump_json().encode()
HEADERS = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(CONSTANT_BYTES))]


async def bare(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    if scope["type"] == "lifespan":
        async with tuned():
            return await send({"type": "lifespan.startup.complete"})
    await send({"type": "http.response.start", "status": 200, "headers": HEADERS})
    return await send({"type": "http.response.body", "body": CONSTANT_BYTES})


@asynccontextmanager
async def connect(app: FastAPI) -> AsyncIterator[None]:
    url = os.environ["BASELINE_DATABASE_URL"]
    if url.startswith("sqlite"):
        engine = sa.create_engine(url, pool_size=40, connect_args={"timeout": 30})

        @sa.event.listens_for(engine, "connect")
        def make_durable(connection: Any, _: Any) -> None:
            connection.execute("PRAGMA journal_mode=WAL")
            connection.execute("PRAGMA synchronous=FULL")

        app.state.insert = sqlite.insert
    else:
        engine = sa.create_engine(url, pool_size=40)
        app.state.insert = postgresql.insert
    Base.metadata.create_all(engine)
    app.state.engine = engine
    async with tuned():
        yield


conventional = FastAPI(lifespan=connect)


@conventional.post(USER + "/observations")
def record(game: str, user_id: str, observation: Observation) -> Recommendation:
    with Session(conventional.state.engine) as session, session.begin():
        # On SQLite this first write also takes the write lock.
        create = conventional.state.insert(ProfileRow).values(user_id=user_id, state=NEWCOMER)
        session.execute(create.on_conflict_do_nothing())
        row = session.get_one(ProfileRow, user_id, with_for_update=True)
        row.state = learn(row.state, RESPONSES.index(observation.response))
        session.add(ObservationRow(user_id=user_id, observed_at=time.time(), **observation.model_dump()))
        return recommend(row.state)


@conventional.get(USER + "/recommendation")
def look_up(game: str, user_id: str) -> Recommendation:
    with Session(conventional.state.engine) as session:
        row = session.get(ProfileRow, user_id)
        return recommend(row.state if row else NEWCOMER)
