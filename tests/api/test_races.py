"""Lapses, voids and budgets under many callers at once: two replicas of two workers, on one database."""

import os
import time
from itertools import cycle

import pytest

from tests.support.calls import Calls, at_once
from tests.support.databases import KINDS, empty_database
from tests.support.games import FEATURES, TRUSTING
from tests.support.processes import Server, prudent, wait_until

RING = 10_000 if os.environ.get("PRUDENT_TEST_LONG") else 400


@pytest.fixture(scope="module", params=KINDS)
def replicas(request, tmp_path_factory):
    with empty_database(request.param, tmp_path_factory.mktemp("races")) as url:
        settings = {"workers": 2, "database_timeout": 30}
        with Server(url, **settings) as one, Server(url, **settings) as other:
            yield one, other
        checked = prudent("check", database_url=url)
        assert checked.returncode == 0, checked.stdout


@pytest.fixture
def server(replicas):
    return replicas[0]


@pytest.fixture
def send(replicas, api):
    """Sends each (user, route, body) at once, to the replicas in turn. A body of None is a read."""

    def send(calls):
        replies = at_once(
            [
                ("GET" if body is None else "POST", f"{replica.url}{api.user(user_id)}/{route}", body)
                for (user_id, route, body), replica in zip(calls, cycle(replicas))
            ],
            connections=200,
        )
        assert [reply for status, reply in replies if status > 201] == []
        return [reply for _, reply in replies]

    return send


@pytest.mark.parametrize(
    ("rule", "account", "left"),
    [("hold", (0, 0, 100), 0), ("release", (0, 0, 0), 2000), ({"book": "cheat"}, (5, -100, 0), 0)],
)
def test_a_lapse_happens_once(api, send, rule, account, left):
    users = [f"u{n}" for n in range(20)]
    api.put(on_lapse=rule, decision_days=0.5 / 86400, budgets={"all": {"amount": 2000}})
    send([(u, "decisions", {"stake": 0.2, "offers": ["risky"]}) for u in users for _ in range(5)])
    time.sleep(0.45)  # so that writes, reads and every worker's sweep meet the lapses together
    for _ in range(2):
        pokes = [("corrections", {"id": "poke", "void": True}), ("observations", None), ("decisions", None)]
        send([(u, *poke) for u in users for poke in pokes * 2])
    wait_until(lambda: not api.items(api.game + "/decisions", status="open"))
    wait_until(lambda: {(u["observations"], u["balance"], u["exposure"]) for u in api.users()} == {account})
    assert api.left() == {"all": left}


def test_a_void_on_one_replica_forestalls_the_decision_on_another(replicas, game, api):
    api.put(model=TRUSTING)
    Calls(replicas[1], game).correct("u", "d", void=True).raise_for_status()
    assert api.decide("u", id="d").json()["decision"]["status"] == "void"
    assert api.recommend("u")["exposure"] == 0


def test_a_void_that_races_its_decision_always_wins(api, send):
    api.put(model=TRUSTING, budgets={"all": {"amount": 5000}})
    pair = [("decisions", {"id": "d"}), ("corrections", {"id": "d", "void": True})]
    send([(f"u{n}", *call) for n in range(100) for call in (pair if n % 2 else pair[::-1])])
    assert [d["status"] for d in api.items(api.game + "/decisions")] == ["void"] * 100
    assert {user["exposure"] for user in api.users()} == {0}
    assert api.left() == {"all": 5000}


def test_a_ring_takes_no_more_than_the_budgets_and_locks_out_nobody_who_is_covered(api, send):
    """Each id earns the least trust that unlocks a losing offer, and cheats. Twenty share each card."""
    amount, refill_seconds, cards = 5 * RING, 3600, RING // 20
    budgets = {"all": {"amount": amount, "refill_days": refill_seconds / 86400}}
    api.put(features=FEATURES, budgets=budgets | {"per-card": {"amount": 200, "by": "card"}})
    ring, covered = [f"ring-{n}" for n in range(RING)], [f"covered-{n}" for n in range(RING // 10)]
    rows = [{"user_id": u, "response": "accept", "offer": "safe"} for u in ring for _ in range(6)]
    for n, user_id in enumerate(covered):
        good = {"user_id": user_id, "response": "accept", "offer": "risky", "payoff": 100}
        rows += [good] * (1 + n % 9)
    for start in range(0, len(rows), 10_000):
        api.batch(rows[start : start + 10_000]).raise_for_status()
    alone = api.http.post(api.game + "/recommendations", json={"user_ids": covered}).json()["items"]
    assert {given["offer"] for given in alone} >= {"safe", "risky"}
    assert api.recommend(ring[0])["offer"] == "risky"

    everyone = [u for n, user_id in enumerate(covered) for u in (*ring[10 * n : 10 * n + 10], user_id)]
    started = time.monotonic()
    asks = [(u, "decisions", {"id": "d", "features": {"card": n % cards}}) for n, u in enumerate(everyone)]
    made = {reply["decision"]["user_id"]: reply["decision"] for reply in send(asks)}
    seconds = time.monotonic() - started
    outcomes = send([(u, "observations", {"id": "d", "response": "cheat"}) for u in ring])

    taken = dict.fromkeys(map(str, range(cards)), 0.0)
    for user_id, reply in zip(ring, outcomes, strict=True):
        taken[made[user_id]["features"]["card"]] += max(0, -reply["recommendation"]["balance"])
    assert amount - 27 < sum(taken.values()) <= amount * (1 + seconds / refill_seconds)
    assert max(taken.values()) <= 200
    assert [made[user_id]["offer"] for user_id in covered] == [given["offer"] for given in alone]
