"""Programs that use the client of 0.1.0 keep working, as long as their game uses nothing newer.

That client needs each field below, and passes over others, except in a game, where it refuses them.
"""

from datetime import datetime
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, create_model

from prudent.core.game import BANKING_PAYOFFS


def shape(base=BaseModel, /, **fields):
    return create_model("Shape", __base__=base, **fields)


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


Shares, Text = dict[str, float], str | None
Mixture = list[shape(Closed, weight=float, counts=Shares)] | None
Track = shape(Closed, hazard=float, newcomers=(Mixture, None), changed=(Mixture, None))
Paper = shape(Closed, prior=Literal["uniform", "safe"] | Shares, prior_strength=float)
Model = (
    shape(Paper, kind=Literal["logloss"], decay=float)
    | shape(Paper, kind=Literal["wang"], k=float)
    | shape(Paper, kind=Literal["fixed"], confidence=float)
    | shape(Track, kind=Literal["adaptive"], after=(dict[str, Track] | None, None))
)
Game = shape(
    Closed, payoffs=dict[str, Shares], model=Model, loss_limit=float | Literal["off"], decision_days=float,
    name=str, revision=int,
)  # fmt: skip
Account = shape(user_id=str, offer=Text, confidence=float, observations=int, balance=float, exposure=float)
User = shape(Account, last_observed_at=datetime | None)
Recommendation = shape(
    Account, game=str, revision=int, confidence_defined=bool, profile=Shares, withheld=list[str],
    evaluations=dict[str, shape(profile=float, default=float, hybrid=float)],
)  # fmt: skip
Observation = shape(
    user_id=str, id=str, response=str, offer=Text, payoff=float | None, learn_only=bool, void=bool,
    observed_at=datetime, recorded_at=datetime,
    replaced=list[shape(response=str, payoff=float | None, corrected_at=datetime)],
)  # fmt: skip
Decision = shape(
    user_id=str, id=str, status=Literal["open", "settled", "void", "lapsed"], offer=Text, stake=float,
    offers=list[str] | None, revision=int, exposure=float, decided_at=datetime, lapses_at=datetime,
    closed_at=datetime | None,
)  # fmt: skip
Advised = shape(recommendation=Recommendation)


def parse(kind, reply):
    return kind.model_validate_json(reply.raise_for_status().content)


def page(api, path, kind):
    return parse(shape(items=list[kind], next_cursor=Text), api.http.get(path)).items


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "logloss", "prior": "safe", "prior_strength": 1.0, "decay": 0.9},
        {"kind": "wang"},
        {"kind": "fixed", "confidence": 1},
        {"kind": "adaptive", "hazard": 0.02, "newcomers": None, "changed": None, "after": {"cheat": {}}},
    ],
)
def test_a_game_shows_nothing_that_it_would_refuse(api, game, model):
    stored = parse(Game, api.put(model=model, loss_limit=None, decision_days=30.0))
    assert parse(Game, api.http.get(api.game)) == stored
    listed = next(item for item in api.items("/v1/games") if item["name"] == game)
    assert Game(**listed) == stored == parse(Game, api.http.put(api.game, json=stored.model_dump()))


def test_a_game_that_has_dropped_what_is_newer_can_be_read_again(api):
    api.put(features={"card": "id"}, budgets={"all": {"amount": 1}}, trial={"loss_limit": 1, "share": 0.5})
    assert parse(Game, api.put(features={}, budgets={}, trial={})).payoffs == BANKING_PAYOFFS


def test_every_other_reply_has_what_it_needs(api):
    corrected = shape(Advised, observation=Observation | None, decision=Decision | None)
    api.put(decision_days=1e-9)
    for id in "abc":
        parse(shape(Advised, decision=Decision), api.decide("u", id=id, offers=["normal"], stake=2))
    parse(shape(Advised, observation=Observation), api.observe("u", "accept", None, id="a"))
    parse(corrected, api.correct("u", "a", response="cheat"))
    parse(corrected, api.correct("u", "b", void=True))
    parse(
        shape(created=int, duplicates=int),
        api.batch([{"user_id": 7, "response": "skip", "learn_only": True}]),
    )
    parse(Recommendation, api.http.get(api.user("u") + "/recommendation?stake=9"))
    parse(
        shape(items=list[Recommendation]),
        api.http.post(api.game + "/recommendations", json={"user_ids": [7]}),
    )
    made = page(api, api.game + "/decisions", shape(Decision, recommendation=Recommendation))
    assert [decision.status for decision in made] == ["settled", "void", "lapsed"]
    assert (
        len(page(api, api.user("u") + "/observations", shape(Observation, confidence=float, balance=float)))
        == 1
    )
    assert (
        len(page(api, api.game + "/observations", Observation))
        == len(page(api, api.game + "/users", User))
        == 2
    )
