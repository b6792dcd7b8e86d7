"""The recipe in docs/integration.md for sending again what a restored backup lacks."""

import random

import pytest

from tests.support.calls import Calls

RESPONSES = ["accept"] * 9 + ["cheat", "accept", "skip", "accept", "cheat"]


def live(api):
    """Returns the writes that a caller would send again: in any order, and then the corrections."""
    writes = []
    for id, response in enumerate([*RESPONSES, None, None]):
        decision = api.decide("u", id=id, stake=0.2 + id / 100).json()["decision"]
        terms = {"id": id, "stake": decision["stake"]}
        writes.append(("decisions", terms | {"offers": [decision["offer"]]}))
        if response:
            row = api.observe("u", response, None, id=id).json()["observation"]
            kept = ("response", "offer", "payoff", "offered_at", "observed_at")
            writes.append(("observations", terms | {name: row[name] for name in kept} | {"override": True}))
    api.correct("u", 15, void=True)
    api.correct("u", 8, response="cheat")
    return [*writes, ("corrections", {"id": 15, "void": True})], [
        ("corrections", {"id": 8, "response": "cheat"})
    ]


@pytest.mark.parametrize("seed", range(4))
def test_the_same_money_is_booked_in_any_order(server, game, api, seed):
    writes, corrections = live(api)
    restored = Calls(server, game + "-restored")
    restored.put()
    in_backup = writes[: 5 * seed]
    for route, body in in_backup + random.Random(seed).sample(writes, len(writes)) + corrections:
        reply = restored.http.post(f"{restored.user('u')}/{route}", json=body)
        assert reply.is_success or (route, reply.json()["code"]) == ("decisions", "id_conflict"), reply.text
    before, after = api.recommend("u"), restored.recommend("u")
    assert {row["offer"] for row in api.history("u")} > {"safe"}
    assert after == before | {"game": after["game"]}
    assert [row["payoff"] for row in restored.history("u")] == [row["payoff"] for row in api.history("u")]
