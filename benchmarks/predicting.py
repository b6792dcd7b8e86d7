"""A conventional service with a model: it loads a row by ORM, and calls XGBoost's quickest `predict`.

    uvicorn benchmarks.predicting:conventional

It reads BASELINE_DATABASE_URL, and BASELINE_MODEL, the file of a booster with 20 features and 5 facts.
"""

import os
import time
from functools import cache

import numpy as np
import xgboost
from fastapi import FastAPI, Request
from pydantic import BaseModel
from sqlalchemy.orm import Mapped, Session, mapped_column

from benchmarks.baseline import NEWCOMER, USER, Base, ProfileRow, connect

NAMES = [f"f{n}" for n in range(1, 21)]


class Decision(BaseModel):
    id: str
    features: dict[str, float | str]


class Answer(BaseModel):
    offer: str
    chance: float


class DecisionRow(Base):
    __tablename__ = "baseline_decisions"
    user_id: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    offer: Mapped[str]
    features: Mapped[str]
    decided_at: Mapped[float]


@cache
def booster() -> xgboost.Booster:
    return xgboost.Booster({"nthread": 1}, model_file=os.environ["BASELINE_MODEL"])


def answer(row: ProfileRow | None, features: dict[str, float | str]) -> Answer:
    inputs = [float(str(features[name]).removeprefix("k")) for name in NAMES]
    chance = float(booster().inplace_predict(np.array([[*inputs, *(row.state if row else NEWCOMER)]]))[0])
    return Answer(offer="risky" if chance < 0.2 else "safe", chance=chance)


conventional = FastAPI(lifespan=connect)


@conventional.get(USER + "/recommendation")
def look_up(game: str, user_id: str, request: Request) -> Answer:
    with Session(conventional.state.engine) as session:
        features: dict[str, float | str] = {name: request.query_params[f"features[{name}]"] for name in NAMES}
        return answer(session.get(ProfileRow, user_id), features)


@conventional.post(USER + "/decisions")
def decide(game: str, user_id: str, sent: Decision) -> Answer:
    with Session(conventional.state.engine) as session, session.begin():
        given = answer(session.get(ProfileRow, user_id), sent.features)
        row = {"offer": given.offer, "features": sent.model_dump_json(), "decided_at": time.time()}
        session.add(DecisionRow(user_id=user_id, id=sent.id, **row))
        return given
